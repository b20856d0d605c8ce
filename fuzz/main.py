"""Runs one target under atheris: main.py TARGET CORPUS [LIBFUZZER_ARGUMENT...]. `run` calls it."""

import contextlib
import importlib
import random
import sys
import warnings
from pathlib import Path

import atheris


def random_seeds():
    """For a target that composes its input from the bytes, where any bytes will do."""
    return [random.Random(size).randbytes(size) for size in range(20, 400, 20)]


with atheris.instrument_imports(include=["tokfw", "tokfw_plugins"]):
    import seeds

    import tokfw

    def test_one(data):
        with contextlib.suppress(tokfw.TokfwError):
            target(data)

    # Readers are imported at their first use, so the whole run stays in this block.
    _, name, corpus, *arguments = sys.argv
    files = Path(__file__).parent.glob("targets*.py")
    (file,) = [file for file in files if f"def fuzz_{name}(" in file.read_text(encoding="utf-8")]
    module = importlib.import_module(file.stem)
    target = getattr(module, f"fuzz_{name}")
    make_seeds = getattr(module, f"seeds_{name}", None) or getattr(seeds, name, random_seeds)
    assert tokfw.accelerated()
    warnings.simplefilter("ignore", tokfw.TokfwWarning)
    for number, seed in enumerate(make_seeds()):
        if make_seeds is not random_seeds:
            target(seed)  # mutants of a file that is refused would not get far
        Path(corpus, f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, *arguments], test_one)
    atheris.Fuzz()
