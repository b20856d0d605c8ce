"""A corpus whose inputs are added, changed, reordered or dropped between runs."""

import contextlib
import gzip
import itertools
import json
import os
import shutil
from pathlib import Path

import fsspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shards import as_a_trainer_reads, contents, identities, jsonl, some_texts

import tokfw
from tokfw._documents._stores import Disk
from tokfw.corpus import Corpus, tokenize

TOK = tokfw.load("demo")
RELEASE = Path(__file__).resolve().parents[1] / "stored" / "0.1"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")


def write(name, count, seed=0, tail=b""):
    content = jsonl(f"{name} {text}" for text in some_texts(count, seed)) + tail
    Path("in", name).write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def run(folder="out", inputs="in", **options):
    return tokenize(TOK, inputs, folder, **{"shard_size": 2000, "workers": 1, "skip_bad": True} | options)


def assert_as_a_fresh_run(inputs="in"):
    shutil.rmtree("fresh", ignore_errors=True)
    run("fresh", inputs)
    assert contents(Path("out")) == contents(Path("fresh"))


def files_as_they_are():
    return set(identities(Path("out")).values())


@pytest.mark.parametrize("name", ["a.jsonl", "c.jsonl.gz", "e.jsonl"])
def test_a_new_file_anywhere_keeps_every_shard_and_gives_the_bytes_of_a_fresh_run(name):
    write("b.jsonl", 80, tail=b"broken")
    write("d.jsonl.gz", 80, tail=b"broken")
    first, before = run(), files_as_they_are()
    write(name, 80, tail=b"broken")
    second = run()
    assert (second.reused_shards, second.skipped) == (first.shards, 3)
    assert second.input_bytes < first.input_bytes * 0.6
    assert before < files_as_they_are()
    assert_as_a_fresh_run()


@pytest.mark.parametrize("count", [50, 80, 200])
def test_a_changed_file_loses_its_shards_and_no_other_does(count):
    for name in ("a.jsonl", "b.jsonl", "c.jsonl"):
        write(name, 80, tail=b"broken")
    first = run()
    write("b.jsonl", count, seed=1)
    assert run().reused_shards == first.shards * 2 // 3
    assert_as_a_fresh_run()


def test_a_change_is_seen_even_with_the_old_size_and_time():
    path = Path("in/a.jsonl")
    path.write_bytes(jsonl(["cat"]))
    status = path.stat()
    run()
    path.write_bytes(jsonl(["dog"]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    run()
    assert list(Corpus("out")) == [TOK.encode("dog").ids]


def test_inputs_in_another_order_keep_their_shards():
    write("a.jsonl", 80, tail=b"broken")
    write("b.jsonl", 120)
    first, swapped = run(), ["in/b.jsonl", "in/a.jsonl"]
    assert (run(inputs=swapped).reused_shards, run(inputs=swapped).input_bytes) == (first.shards, 0)
    assert_as_a_fresh_run(swapped)


def test_small_files_keep_the_shard_that_they_share():
    for name in "abde":
        write(f"{name}.jsonl", 12)
    assert run().shards == 2
    write("c.jsonl", 2)
    assert (run().reused_shards, run().shards) == (2, 3)
    run("fresh")
    assert as_a_trainer_reads(Path("out")) == list(Corpus("out")) == list(Corpus("fresh"))


def test_an_input_that_is_gone_loses_its_shards_only_when_that_is_asked_for():
    write("a.jsonl", 80, tail=b"broken")
    write("b.jsonl", 80)
    first, before = run(), contents(Path("out"))
    with pytest.raises(tokfw.InputError, match=r"a\.jsonl is gone.*--drop-missing"):
        run(inputs="in/b.jsonl")
    assert contents(Path("out")) == before
    assert run(inputs="in/b.jsonl", drop_missing=True).reused_shards == first.shards // 2
    assert_as_a_fresh_run("in/b.jsonl")


@pytest.mark.parametrize("cure", ["mend", "delete"])
def test_a_run_that_stopped_at_a_bad_file_goes_on_when_that_is_mended_or_deleted(cure):
    write("b.jsonl", 80)
    Path("in/c.jsonl").write_text("broken")
    with pytest.raises(tokfw.InputError, match=r"c\.jsonl, line 1"):
        run(skip_bad=False)
    before = files_as_they_are()
    write("a.jsonl", 80)
    write("c.jsonl", 80) if cure == "mend" else os.remove("in/c.jsonl")
    assert run().reused_shards == len(before) // 2 > 0
    assert before < files_as_they_are()
    assert_as_a_fresh_run()


class Killed(BaseException):
    pass


@pytest.mark.slow
def test_an_update_that_is_killed_at_any_step_is_finished_by_the_next_run(monkeypatch):
    write("b.jsonl", 40, tail=b"broken")
    write("c.jsonl", 50, tail=b"broken")
    run("first")
    write("a.jsonl", 30)
    write("b.jsonl", 30, seed=1)
    run("fresh")
    for last_step in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("first", "out")
        steps = itertools.count()

        def mortal(method, steps=steps, last_step=last_step):
            def call(*arguments):
                if next(steps) >= last_step:
                    raise Killed
                method(*arguments)

            return call

        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            for name in ("put", "move", "remove"):
                patch.setattr(Disk, name, mortal(getattr(Disk, name)))
            run()
            break
        run()
        assert contents(Path("out")) == contents(Path("fresh"))
    assert last_step > 15


FILES = st.dictionaries(
    st.sampled_from(["a.jsonl", "b.jsonl", "c.jsonl.gz", "d.jsonl", "e.jsonl"]),
    st.tuples(st.sampled_from([2, 12, 60]), st.booleans()),
    min_size=1,
)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(FILES, min_size=2, max_size=4))
def test_any_history_of_finished_and_stopped_runs_ends_with_a_fresh_run_s_documents(history):
    for folder in ("in", "out", "fresh"):
        shutil.rmtree(folder, ignore_errors=True)
    os.mkdir("in")
    for files in history:
        for name, (count, is_broken) in files.items():
            write(name, count, tail=b"broken" * is_broken)
        with contextlib.suppress(tokfw.InputError):
            run(skip_bad=False)
    run(), run("fresh")
    assert as_a_trainer_reads(Path("out")) == list(Corpus("out")) == list(Corpus("fresh"))
    assert contents(Path("out")).get("skipped.jsonl") == contents(Path("fresh")).get("skipped.jsonl")


def test_a_corpus_behind_a_url_grows_as_one_on_a_disk_does(tmp_path):
    url = f"memory://{tmp_path.name}/out"
    for name in ("b.jsonl", "a.jsonl"):
        write(name, 80, tail=b"broken")
        remote, local = run(url), run()
    assert remote.reused_shards == local.reused_shards > 0
    fs, key = fsspec.core.url_to_fs(url)
    assert {name.removeprefix(f"{key}/"): fs.cat(name) for name in fs.find(key)} == contents(Path("out"))
    assert list(Corpus(url)) == list(Corpus("out"))


def as_release_0_1_left_it(folder, names, formats):
    """Strips a manifest of what 0.1 did not record, and puts in the formats that 0.1 saw."""
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    for entry, name, format in zip(manifest["inputs"], names, formats, strict=True):
        del entry["task"]
        entry.update(path=str(Path("in", name).resolve()), format=format)
    Path(folder, "manifest.json").write_text(json.dumps(manifest))


def test_a_corpus_of_release_0_1_keeps_its_rules_until_its_inputs_change():
    Path("in/README.txt").write_text("About")
    Path("in/a.txt").write_text("id,text\n1,Rain\n")
    write("b.jsonl", 80)
    with pytest.warns(tokfw.TokfwWarning, match="one document"):
        run(inputs=["in/README.txt", "in/a.txt", "in/b.jsonl"])
    os.rename("in/a.txt", "in/a.csv")
    as_release_0_1_left_it("out", ["README.txt", "a.csv", "b.jsonl"], ["text", "text", "jsonl"])
    before = contents(Path("out"))
    os.remove("out/shard-000000-000000.bin")
    with pytest.warns(tokfw.TokfwWarning, match=r"0\.1 began this corpus.*README"):
        first = run()
    assert contents(Path("out")) == before

    write("c.jsonl", 80)
    with pytest.warns(tokfw.TokfwWarning, match="left out"):
        assert run().reused_shards == first.shards - 1
        assert_as_a_fresh_run()
    assert Corpus("out")[0] == TOK.encode("Rain").ids


@pytest.mark.parametrize(("state", "reused"), [("finished", 4), ("stopped", 2)])
def test_the_release_s_stored_corpus_takes_a_new_file_in_front(state, reused):
    expected = json.loads((RELEASE / "expected_corpus.json").read_text())
    shutil.copytree(RELEASE / state, "out")
    Path("new.jsonl").write_bytes((RELEASE / "documents.jsonl").read_bytes().splitlines()[0])
    tok, inputs = tokfw.load(RELEASE / "byte_level"), ["new.jsonl", RELEASE / "documents.jsonl"]
    summary = tokenize(tok, inputs, "out", **expected["options"])
    assert (summary.reused_shards, summary.skipped) == (reused, 1)
    assert as_a_trainer_reads(Path("out")) == [expected["ids"][0], *expected["ids"]]


def test_new_shards_have_the_dtype_of_the_earlier_ones():
    write("a.jsonl", 80)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tokfw.corpus._settings.dtype_for", lambda largest: "int32")
        run()
    write("b.jsonl", 80)
    run(), run("fresh")
    assert (Corpus("out").manifest["dtype"], list(Corpus("out"))) == ("int32", list(Corpus("fresh")))
