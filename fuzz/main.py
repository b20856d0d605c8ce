"""Runs one target under atheris: main.py TARGET CORPUS [LIBFUZZER_ARGUMENT...]. `run` calls it."""

import contextlib
import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tokfw", "tokfw_plugins"]):
    import seeds
    import targets

    import tokfw

    def test_one(data):
        with contextlib.suppress(tokfw.TokfwError):
            target(data)

    # Readers are imported at their first use, so the whole run stays in this block.
    _, name, corpus, *arguments = sys.argv
    target = getattr(targets, f"fuzz_{name}")
    assert tokfw.accelerated()
    warnings.simplefilter("ignore", tokfw.TokfwWarning)
    for number, seed in enumerate(getattr(seeds, name)()):
        target(seed)  # mutants of a seed that is refused would not get far
        Path(corpus, f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, *arguments], test_one)
    atheris.Fuzz()
