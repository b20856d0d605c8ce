"""The Ray engine, on a real Ray. It starts only under scripts/loopback-only, which says why."""

import gzip
import importlib.util
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import real
from shards import (
    COMMAND,
    LOOPBACK_ONLY,
    as_a_trainer_reads,
    contents,
    install_plugin,
    jsonl,
    needs_loopback_only,
    plugin_ids,
    some_texts,
)

TEXTS = some_texts(200)


@pytest.fixture(autouse=True)
def _isolation(tmp_path, monkeypatch):
    if importlib.util.find_spec("ray") is None:
        real.unavailable("needs Ray")
    needs_loopback_only()
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.chdir(tmp_path)


def listening_addresses(pid):
    """Those of all TCP servers in a process's network namespace, in the kernel's hex."""
    tables = "".join(path.read_text() for path in Path(f"/proc/{pid}/net").glob("tcp*"))
    rows = [line.split() for line in tables.splitlines()]
    return {row[1].partition(":")[0] for row in rows if row[3] == "0A"}


@pytest.mark.slow
def test_a_local_ray_binds_to_loopback_outlives_a_worker_and_writes_the_bytes_of_threads(tmp_path):
    source, environment = install_plugin(tmp_path / "plugin")
    texts = [*TEXTS[:100], "KILL", *TEXTS[100:], "WAIT"]
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(jsonl(texts)))
    (tmp_path / "b.jsonl").write_bytes(jsonl(TEXTS) + b"broken")
    command = [*COMMAND, source, "a.jsonl.gz", "b.jsonl", "--shard-size", "2kB", "--skip-bad", "--json"]
    on_ray = ["sh", LOOPBACK_ONLY, *command, "-o", "on-ray", "--engine", "ray", "--workers", "2"]
    with subprocess.Popen(on_ray, env=environment, stdout=subprocess.PIPE) as driver:
        try:
            while not (tmp_path / "plugin/waiting").exists():
                assert driver.poll() is None
                time.sleep(0.05)
            addresses = listening_addresses(driver.pid)
        finally:
            (tmp_path / "plugin/go").touch()
        summary = json.loads(driver.communicate()[0])

    assert addresses and addresses <= {"0100007F", "0000000000000000FFFF00000100007F"}  # 127.0.0.1
    assert int((tmp_path / "plugin/killed").read_text()) != driver.pid
    assert (summary["documents"], summary["skipped"]) == (402, 1)
    assert as_a_trainer_reads(tmp_path / "on-ray") == plugin_ids(texts + TEXTS)
    subprocess.run([*command, "-o", "on-threads"], env=environment, check=True, capture_output=True)
    assert contents(tmp_path / "on-ray") == contents(tmp_path / "on-threads")


CLUSTER = """
import json, os, subprocess, sys
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
import attrs, ray, tokfw, tokfw.corpus

@attrs.frozen
class Lengths(tokfw.Model):
    def get_vocab(self):
        return {str(i): i for i in range(500)}

    def tokenize(self, word):
        return [tokfw.Token(len(word), 0, len(word))]

address = ray.init("local", num_cpus=2, include_dashboard=False).address_info["gcs_address"]
try:
    tokfw.corpus.tokenize(tokfw.Tokenizer(Lengths()), "a.jsonl", "lengths", engine="ray", shard_size="4kB")
    results = {"connected": ray.is_initialized()}
    for name, arguments in json.loads(sys.argv[1]).items():
        arguments += ["--engine", "ray", "--address", address]
        run = subprocess.run(arguments, capture_output=True, text=True)
        results[name] = run.returncode, run.stderr
    json.dump(results, open("results.json", "w"))
finally:
    ray.shutdown()
"""


@pytest.mark.slow
def test_a_running_cluster_is_used_and_left_running(tmp_path):
    source, environment = install_plugin(tmp_path / "plugin")
    (tmp_path / "a.jsonl").write_bytes(jsonl(TEXTS))
    (tmp_path / "bad.jsonl").write_bytes(jsonl(TEXTS[:150]) + b"broken\n" + jsonl(TEXTS[150:]) + b"broken")
    with_plugin = ["env", f"PYTHONPATH={environment['PYTHONPATH']}", *COMMAND, str(source)]
    good = [*COMMAND, "demo", "a.jsonl", "--shard-size", "4kB", "-o"]
    runs = {
        "bad": [*COMMAND, "demo", "bad.jsonl", "--shard-size", "2kB", "-o", "bad"],
        "plugin": [*with_plugin, "a.jsonl", "-o", "no-plugin"],
        "good": [*good, "on-ray"],
    }
    subprocess.run(["sh", LOOPBACK_ONLY, sys.executable, "-c", CLUSTER, json.dumps(runs)], check=True)
    results = json.loads((tmp_path / "results.json").read_text())

    assert results["connected"]
    assert as_a_trainer_reads(tmp_path / "lengths") == [[len(text)] for text in TEXTS]
    assert [results[name][0] for name in runs] == [1, 1, 0]
    assert "bad.jsonl, line 151: the line is not valid JSON" in results["bad"][1]
    assert "No module named 'tripwire'. Install its plugins there." in results["plugin"][1]
    assert not any("Traceback" in results[name][1] for name in runs)
    subprocess.run([*good, "on-threads"], check=True, capture_output=True)
    assert contents(tmp_path / "on-ray") == contents(tmp_path / "on-threads")


TWO_NODES = """
import os, pathlib, subprocess, sys, time
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
from ray.cluster_utils import Cluster

def is_running(pid):
    try:
        return "zombie" not in pathlib.Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False

small = {"object_store_memory": 80_000_000}
quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
head = {"num_cpus": 0, "include_dashboard": False, "_system_config": quick_to_notice}
cluster = Cluster(initialize_head=True, head_node_args=head | small)
try:
    nodes = [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
    with subprocess.Popen(sys.argv[1:], env=os.environ | {"RAY_ADDRESS": cluster.address}) as driver:
        try:
            while len(list(pathlib.Path("plugin").glob("waiting-*"))) < 2:  # each node is inside a task
                assert driver.poll() is None
                time.sleep(0.05)
            assert list(pathlib.Path("on-ray").glob("*.idx"))
            cluster.remove_node(nodes[0], allow_graceful=False)
            workers = [sign.name.split("-")[1] for sign in pathlib.Path("plugin").glob("waiting-*")]
            while all(map(is_running, workers)):  # the node's worker outlives it for a moment
                time.sleep(0.05)
        finally:
            pathlib.Path("plugin/go").touch()
finally:
    cluster.shutdown()
sys.exit(driver.returncode)
"""


@pytest.mark.slow
def test_two_nodes_at_ray_address_write_the_bytes_of_threads_though_one_is_killed(tmp_path):
    source, environment = install_plugin(tmp_path / "plugin")
    texts = [*TEXTS[:80], "WAIT", *TEXTS[80:160], "WAIT", *TEXTS[160:]]
    (tmp_path / "a.jsonl").write_bytes(jsonl(texts))
    command = [*COMMAND, source, "a.jsonl", "--shard-size", "2kB", "-o"]
    on_ray = ["sh", LOOPBACK_ONLY, sys.executable, "-c", TWO_NODES, *command, "on-ray", "--engine", "ray"]
    subprocess.run(on_ray, env=environment, check=True)
    subprocess.run([*command, "on-threads"], env=environment, check=True, capture_output=True)
    assert contents(tmp_path / "on-ray") == contents(tmp_path / "on-threads")
    assert as_a_trainer_reads(tmp_path / "on-ray") == plugin_ids(texts)


def test_an_address_where_nothing_listens_is_an_error(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(jsonl(["a"]))
    command = [*COMMAND, "demo", "a.jsonl", "-o", "out", "--engine", "ray", "--address", "127.0.0.1:6379"]
    result = subprocess.run(["sh", LOOPBACK_ONLY, *command], capture_output=True, text=True)
    assert result.returncode == 1
    assert "Error: cannot join the Ray cluster at 127.0.0.1:6379" in result.stderr
