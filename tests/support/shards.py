"""For the tests of tokfw.corpus: small inputs, a reader that shares no code with it, and a plugin."""

import json
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import numpy
import pyarrow
import real

LOOPBACK_ONLY = Path(__file__).resolve().parents[2] / "scripts" / "loopback-only"
COMMAND = [sys.executable, "-P", "-m", "tokfw", "corpus"]

PLUGIN = '''
import os, pathlib, signal, time
import attrs, tokfw

@attrs.frozen
class Tripwire(tokfw.Model):
    """A character's id is its code. The first process to meet KILL dies, and WAIT waits for a file."""

    def get_vocab(self):
        return {chr(code): code for code in range(128)}

    def tokenize(self, word):
        signs = pathlib.Path(__file__).parent
        if word == "KILL" and not (signs / "killed").exists():
            (signs / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        while word == "WAIT" and not (signs / "go").exists():
            (signs / "waiting").touch()
            (signs / f"waiting-{os.getpid()}").touch()
            time.sleep(0.01)
        return [tokfw.Token(min(ord(c), 127), i, i + 1) for i, c in enumerate(word)]

@tokfw.hookimpl
def tokfw_components():
    return [Tripwire]
'''


def needs_loopback_only():
    trial = subprocess.run(["sh", LOOPBACK_ONLY, "true"], capture_output=True, text=True)
    if trial.returncode:
        real.unavailable(f"needs a network namespace with only loopback: {trial.stderr.strip()}")


def install_plugin(folder):
    """Its tokenizer's file, and the environment in which a command finds it."""
    info = folder / "tripwire-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tripwire\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tokfw]\ntripwire = tripwire\n")
    (folder / "tripwire.py").write_text(PLUGIN)
    spec = {"version": "1.0", "model": {"type": "Tripwire"}, "pre_tokenizer": {"type": "WhitespaceSplit"}}
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return folder / "tokenizer.json", os.environ | {"PYTHONPATH": path}


def plugin_ids(texts):
    return [[min(ord(c), 127) for c in "".join(text.split())] for text in texts]


def some_texts(count, seed=0):
    rng, words = random.Random(seed), ["the", "cat", "sat", "on", "a", "mat", "é", "語", "\n", '"']
    return [f"{i} " + " ".join(rng.choices(words, k=rng.randrange(30))) for i in range(count)]


def jsonl(texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts).encode()


def as_a_trainer_reads(folder):
    """The documents of all the shards, in the order of their names."""
    documents = []
    for path in sorted(folder.glob("*.bin")):
        index = path.with_suffix(".idx").read_bytes()
        assert index[:17] == b"MMIDIDX\0\0\1\0\0\0\0\0\0\0"
        dtype = {4: "<i4", 8: "<u2"}[index[17]]
        count, bounds = struct.unpack("<QQ", index[18:34])
        lengths = numpy.frombuffer(index, "<i4", count, 34)
        starts = numpy.frombuffer(index, "<i8", count, 34 + 4 * count)
        assert bounds == count + 1
        assert numpy.frombuffer(index, "<i8", offset=34 + 12 * count).tolist() == list(range(bounds))
        ids = numpy.memmap(path, dtype, "r")
        assert len(ids) == lengths.sum()
        documents += [ids[s // ids.itemsize :][:n].tolist() for s, n in zip(starts, lengths, strict=True)]
    return documents


def contents(folder):
    """All that a folder holds, hidden files too."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def identities(folder):
    """What changes when a shard is written again."""
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("shard-*")}


def arrow(texts):
    """An Arrow stream, as `datasets` saves one, with two rows in each batch."""
    table, sink = pyarrow.table({"text": texts}), pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, 2)
    return sink.getvalue().to_pybytes()
