"""Runs that are killed, run out of space, meet each other, or find that something has changed."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import attrs
import pytest
import real
from shards import (
    COMMAND,
    as_a_trainer_reads,
    contents,
    identities,
    install_plugin,
    jsonl,
    plugin_ids,
    some_texts,
)

import tokfw
from tokfw.corpus import Corpus, tokenize
from tokfw_plugins import normalizers

TEXTS = some_texts(300)
TOK = tokfw.load("demo")


@attrs.frozen
class Meddling(tokfw.Normalizer):
    """Changes no text, but adds a line to a file when it meets the text "meddle"."""

    path: str

    def normalize(self, text):
        if text == "meddle":
            with open(self.path, "ab") as file:
                file.write(b"\n")
        return ()


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(tmp_path):
    """Starts the command with the plugin's tokenizer, and ends it if the test does not."""
    source, environment = install_plugin(tmp_path / "plugin")
    started = []

    def start(folder, *options):
        arguments = [*COMMAND, source, "in.jsonl", "-o", folder, "--shard-size", "2kB", "--json", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(arguments, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")
def test_after_a_kill_the_same_command_keeps_the_shards_and_ends_with_the_same_bytes(tmp_path, command, pack):
    texts = [*TEXTS[:200], "KILL", *TEXTS[200:]]
    (tmp_path / "in.jsonl").write_bytes(pack(b"broken\n" + jsonl(texts) + b"broken"))
    assert command("out", "--skip-bad", "--workers", "1").wait() == -signal.SIGKILL
    early, before = as_a_trainer_reads(tmp_path / "out"), identities(tmp_path / "out")
    assert 150 < len(early) <= 200
    assert early == plugin_ids(texts[: len(early)])

    summary = json.loads(command("out", "--skip-bad").communicate()[0])
    assert (summary["reused_shards"], summary["skipped"]) == (len(before) // 2, 2)
    assert before.items() <= identities(tmp_path / "out").items()
    assert command("unbroken", "--skip-bad").wait() == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")
    assert as_a_trainer_reads(tmp_path / "out") == plugin_ids(texts)


def test_a_second_run_into_the_same_folder_is_refused_and_harms_nothing(tmp_path, command):
    texts = [*TEXTS, "WAIT"]
    (tmp_path / "in.jsonl").write_bytes(jsonl(texts))
    first = command("out")
    wait_for(tmp_path / "plugin/waiting", first)
    second = command("out")
    assert "another run is writing to" in second.communicate()[1]
    (tmp_path / "plugin/go").touch()
    assert (first.wait(), second.returncode) == (0, 1)
    assert as_a_trainer_reads(tmp_path / "out") == plugin_ids(texts)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's namespaces")
def test_after_a_full_disk_the_same_command_goes_on(tmp_path):
    own_mounts = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    (tmp_path / "disk").mkdir()
    mount = [*own_mounts, "mount", "-t", "tmpfs", "tmpfs", "disk"]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True).returncode:
        real.unavailable("needs a mount namespace, to make a small disk")
    (tmp_path / "in.jsonl").write_bytes(jsonl(TEXTS))
    script = """
        mount -t tmpfs -o size=80k tmpfs disk
        "$@"; echo $?; cp -r disk/out full
        mount -o remount,size=10m disk
        "$@" && cp -r disk/out out
    """
    arguments = [*COMMAND, "demo", "in.jsonl", "-o", "disk/out", "--shard-size", "2kB", "--json"]
    result = subprocess.run(
        [*own_mounts, "sh", "-c", script, "sh", *arguments], capture_output=True, text=True
    )
    assert "No space left on device. When that is mended, the same command goes on" in result.stderr
    assert "Traceback" not in result.stderr
    status, summary = result.stdout.splitlines()
    assert status == "1"

    tokenize(TOK, "in.jsonl", "unbroken", shard_size="2kB")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")
    early = {name: data for name, data in contents(tmp_path / "full").items() if name.startswith("shard")}
    assert early.items() <= contents(tmp_path / "out").items()
    assert 0 < len(early) // 2 == json.loads(summary)["reused_shards"]
    assert not list(tmp_path.glob("full/**/*.partial"))


def run(tok=TOK, inputs=("a.jsonl", "b.jsonl"), **options):
    return tokenize(tok, inputs, "out", **{"shard_size": 2000, "workers": 1} | options)


@pytest.fixture(params=["finished", "stopped"])
def earlier(request, tmp_path):
    """The folder of a run that finished, or that stopped at a last bad line."""
    (tmp_path / "a.jsonl").write_bytes(jsonl(TEXTS[:50]))
    (tmp_path / "b.jsonl").write_bytes(jsonl(TEXTS[50:100]) + b"broken")
    if request.param == "finished":
        run(skip_bad=True)
    else:
        with pytest.raises(tokfw.InputError, match="line 51"):
            run()
    return tmp_path / "out"


def assert_refused(folder, message, **changes):
    before = contents(folder)
    with pytest.raises(tokfw.InputError, match=f"holds another run: {message}"):
        run(**{"skip_bad": True} | changes)
    assert contents(folder) == before


def assert_goes_on(folder, **changes):
    summary = run(**{"skip_bad": True} | changes)
    assert list(Corpus(folder)) == [TOK.encode(text).ids for text in TEXTS[:100]]
    assert not list(folder.glob(".*"))
    return summary


def test_a_run_that_stopped_at_bad_input_goes_on_with_skip_bad(earlier):
    before = identities(earlier)
    assert assert_goes_on(earlier).reused_shards == len(before) // 2 > 0
    assert before.items() <= identities(earlier).items()
    assert_refused(earlier, "the option skip_bad", skip_bad=False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tok": TOK.with_added_tokens(["cat"])}, "the tokenizer has changed"),
        ({"tok": TOK.replace(normalizer=normalizers.Replace("cat sat", "x"))}, "the tokenizer has changed"),
        ({"add_eos": True}, r"the option eos_token_id \(--add-eos\) was null"),
        ({"field": "body"}, r'the option field \(--field\) was "text" and is now "body"'),
        ({"shard_size": "1MB"}, "the option shard_size"),
        ({"add_special_tokens": False}, "the option add_special_tokens"),
        ({"split_special_tokens": True}, "the option split_special_tokens"),
        ({"inputs": ["a.jsonl"]}, r"the input \S*b\.jsonl is gone"),
        ({"chat": True, "template": "chatml"}, ".*it lacked --chat"),
    ],
)
def test_a_change_is_refused_and_named(earlier, changes, message):
    assert_refused(earlier, message, **changes)


def test_inputs_may_be_moved_and_the_tokenizer_spelt_otherwise(tmp_path, earlier):
    shutil.copyfile("a.jsonl", "copy.jsonl")
    same = TOK.replace(normalizer=normalizers.Replace("cat", "cat"))
    assert_goes_on(earlier, inputs=["copy.jsonl", "b.jsonl"], tok=same, workers=3)


def test_lost_and_damaged_shards_are_made_again(earlier):
    (earlier / "shard-000000-000000.idx").unlink()
    damaged = earlier / "shard-000002-000000.bin"
    damaged.write_bytes(damaged.read_bytes()[::-1])
    sound = {name: found for name, found in identities(earlier).items() if "000001-" in name}
    assert_goes_on(earlier)
    assert sound.items() < identities(earlier).items()


def test_a_run_that_left_no_shard_binds_nobody(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"body": "a"}')
    with pytest.raises(tokfw.InputError, match="is missing"):
        run(inputs="a.jsonl")
    assert run(inputs="a.jsonl", field="body").documents == 1


def test_an_input_that_changes_during_the_run_stops_it(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(jsonl(["meddle"]))
    with pytest.raises(tokfw.InputError, match=r"a\.jsonl changed during the run"):
        run(TOK.replace(normalizer=Meddling("a.jsonl")), "a.jsonl")
    assert not identities(tmp_path / "out")


@pytest.mark.parametrize("name", ["other.bin", "manifest.json", "shard-000000-000000.idx"])
def test_files_of_other_programs_are_left_alone(tmp_path, name):
    (tmp_path / "a.jsonl").write_bytes(jsonl(["a"]))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(tokfw.InputError, match=name):
        run(inputs="a.jsonl")
    assert contents(tmp_path / "out") == {name: b"{}"}
