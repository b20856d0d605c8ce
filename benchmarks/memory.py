"""Measures resident memory: of a loaded tokenizer, over 1 GB of distinct words, and of a flat batch.

Each figure has a process of its own. The exit status is 1 if one misses its bound. Linux only.
"""

import importlib
import random
import re
import subprocess
import sys
from pathlib import Path

NAMES = ["gpt2", "qwen3", "llama3", "mistral-v1", "gemma3", "bert", "t5", "xlmr"]


def megabytes(field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def loaded(library, path):
    """What importing, loading and a first encoding add."""
    before = megabytes()
    tok = importlib.import_module(library).Tokenizer.from_file(path)
    tok.encode("One")
    return [megabytes() - before]


def distinct_words(path):
    """The process after 100 MB and after 1 GB of random words."""
    import tokfw

    tok, rng, sizes = tokfw.load(path), random.Random(0), []
    letters = bytes(b" "[0] if value < 24 else b"a"[0] + value % 26 for value in range(256))
    for _ in range(1000):
        tok.count(rng.randbytes(1_000_000).translate(letters).decode())
        sizes.append(megabytes())
    return [sizes[99], sizes[-1]]


def flat_batch(path):
    """The size of the output, and how far the call raises the peak."""
    import tokfw

    tok, texts = tokfw.load(path), real().documents("en") * 20
    tok.encode("One")
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = megabytes()
    buffers = tok.encode_batch_flat(texts)
    return [sum(len(buffer) * buffer.itemsize for buffer in buffers) / 1e6, megabytes("VmHWM") - before]


def real():
    """The test data. It imports pytest, which must not count towards a library's memory."""
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
    return importlib.import_module("real")


def apart(measure, *arguments):
    output = subprocess.check_output([sys.executable, __file__, measure.__name__, *arguments])
    return [float(figure) for figure in output.split()]


def main():
    holds, gpt2 = True, real().tokenizer_json("gpt2")
    print("| Loaded | tokfw | tokenizers 0.23.3 |\n|---|---|---|")
    for name in NAMES:
        (ours,), (theirs,) = (
            apart(loaded, lib, real().tokenizer_json(name)) for lib in ("tokfw", "tokenizers")
        )
        print(f"| {name} | {ours:.0f} MB | {theirs:.0f} MB |", flush=True)
        holds &= ours <= theirs
    early, late = apart(distinct_words, gpt2)
    print(f"\nDistinct words: {early:.0f} MB after 100 MB of text, and {late:.0f} MB after 1 GB.")
    output, added = apart(flat_batch, gpt2)
    print(f"encode_batch_flat: {added:.0f} MB at its peak, for an output of {output:.0f} MB.")
    return not (holds and late < 1.1 * early and added < 2 * output)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    print(*globals()[sys.argv[1]](*sys.argv[2:]))
