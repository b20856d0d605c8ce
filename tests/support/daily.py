"""One real tokenizer of each family, and a way to run the command on them."""

import functools

import real
from click.testing import CliRunner

import tokfw
from tokfw.cli import main

FAMILIES = ["gpt2", "bert", "xlmr", "gguf"]


def path(name):
    return real.data_file("gguf/ggml-vocab-llama-spm.gguf") if name == "gguf" else real.tokenizer_json(name)


@functools.cache
def tokenizer(name):
    return tokfw.load(path(name))


def run(monkeypatch, *arguments, stdin=None, **sources):
    """Runs `tokfw`. A family's name, or a keyword's, is a SOURCE that need not be loaded again."""
    load = tokfw.Tokenizer.from_file

    def load_once(source, **options):
        return sources.get(source) or (tokenizer(source) if source in FAMILIES else load(source))

    for name in set(FAMILIES).intersection(arguments):
        tokenizer(name)
    with monkeypatch.context() as patch:
        if set(arguments) & {*FAMILIES, *sources}:
            patch.setattr(tokfw, "load", load_once)
        return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
