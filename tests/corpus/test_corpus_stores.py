"""Inputs and outputs in object stores."""

import gzip
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import fsspec
import pyarrow
import pyarrow.parquet
import pytest
import real
import s3_server
from click.testing import CliRunner
from fsspec.implementations.memory import MemoryFile
from shards import (
    COMMAND,
    LOOPBACK_ONLY,
    arrow,
    contents,
    install_plugin,
    jsonl,
    needs_loopback_only,
    plugin_ids,
    some_texts,
)

import tokfw
from tokfw.cli import main
from tokfw.corpus import Corpus, tokenize

TEXTS = some_texts(300)


def parquet(texts):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), sink, compression="none")
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("output", ["nosuchscheme://bucket/x", "s3:/bucket/x", "gs://bucket/x"])
def test_a_url_never_becomes_a_local_folder(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    result = CliRunner().invoke(main, ["corpus", "demo", "-", "-o", output], input="text")
    assert (result.exit_code, result.stderr[:6], os.listdir()) == (1, "Error:", [])


@pytest.mark.parametrize("failure", [RuntimeError("the driver gave up"), None], ids=["error", "short read"])
@pytest.mark.parametrize("pack", [jsonl, lambda texts: gzip.compress(jsonl(texts)), parquet, arrow])
def test_a_failure_of_the_network_is_never_skipped_as_damage(tmp_path, monkeypatch, pack, failure):
    url, read = f"memory://{tmp_path.name}/a", MemoryFile.read
    fsspec.filesystem("memory").pipe(url, pack(TEXTS))

    def failing(file, size=-1):
        if not (tmp_path / "out/.progress/run.json").exists():  # until the shards are begun
            return read(file, size)
        if failure:
            raise failure
        return read(file, size - 1)

    monkeypatch.setattr(MemoryFile, "read", failing)
    with pytest.raises(tokfw.InputError, match=f"cannot read {url}: the (driver gave up|store sent)"):
        tokenize(tokfw.load("demo"), url, tmp_path / "out", skip_bad=True)


@pytest.mark.slow
def test_s3_gives_the_bytes_of_a_local_run_through_dropped_connections_a_kill_and_a_new_file(tmp_path):
    """Runs `on_s3` below, where the only network is loopback."""
    weed = os.environ.get("TOKFW_WEED") or shutil.which("weed")
    if not weed or importlib.util.find_spec("s3fs") is None:
        real.unavailable("needs s3fs, and SeaweedFS: `weed` on the PATH, or its path in TOKFW_WEED")
    needs_loopback_only()
    environment = os.environ | {"PYTHONPATH": str(Path(s3_server.__file__).parent)}
    command = ["sh", LOOPBACK_ONLY, sys.executable, "-P", __file__, weed]
    subprocess.run(
        command, cwd=tmp_path, env=environment | s3_server.environment(s3_server.SERVER_PORT), check=True
    )


def on_s3():
    source, environment = install_plugin(Path("plugin").absolute())
    s3, proxy = fsspec.filesystem("s3", use_listings_cache=False), s3_server.FlakyProxy(every=4)
    s3.mkdir("bucket")
    Path("in").mkdir()

    def add(name, content):
        Path("in", name).write_bytes(content)
        s3.pipe(f"bucket/in/{name}", content)

    def run(root):
        command = [*COMMAND, source, f"{root}in", "-o", f"{root}out", "--shard-size", "8kB", "--workers", "1"]
        flaky = environment | s3_server.environment(s3_server.PROXY_PORT)
        return subprocess.run([*command, "--skip-bad", "--json"], env=flaky, stdout=subprocess.PIPE)

    def stored():
        """The files in the store, with the inputs' URLs spelt as their local paths."""
        files = {key.removeprefix("bucket/out/"): s3.cat(key) for key in s3.find("bucket/out")}
        return {name: data.replace(b"s3://bucket", os.getcwdb()) for name, data in files.items()}

    add("b.jsonl", jsonl(TEXTS) + b"broken")
    add("c.jsonl.gz", gzip.compress(jsonl([*TEXTS, "KILL"])))
    add("d.parquet", parquet(TEXTS))
    assert run("s3://bucket/").returncode == -signal.SIGKILL
    early = s3.glob("bucket/out/*.idx")
    resumed = json.loads(run("s3://bucket/").stdout)
    assert 2 < len(early) == resumed["reused_shards"] < resumed["shards"]

    add("a.csv", b"id,text\n1,Rain\n")
    assert json.loads(run("s3://bucket/").stdout)["reused_shards"] == resumed["shards"]
    assert run("").returncode == 0
    assert stored() == contents(Path("out"))
    assert all(proxy.dropped.values()), proxy.dropped

    corpus, expected = Corpus("s3://bucket/out"), plugin_ids(["Rain", *TEXTS, *TEXTS, "KILL", *TEXTS])
    assert (list(corpus), corpus[400]) == (expected, expected[400])
    corpus.merge("s3://bucket/all")
    Corpus("out").merge("all")
    assert [s3.cat(f"bucket/all{s}") for s in (".bin", ".idx")] == [
        Path(f"all{s}").read_bytes() for s in (".bin", ".idx")
    ]


if __name__ == "__main__":
    with s3_server.server(sys.argv[1], Path("store").absolute()):
        on_s3()
