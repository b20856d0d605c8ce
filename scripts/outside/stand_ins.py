"""A pytest plugin that puts tokfw in the place of the library that a suite was written for.

`--stand-in` is "reference" for no change, or else "patch", "TokfwTokenizer", "tokenizers" or "tiktoken".
"""

import os
import sys

import huggingface_hub
import pytest

# The tests of tokenizers name files and models of their own. These public ones have the same vocabularies.
SAME_FILES = {
    "roberta-base-vocab.json": ("FacebookAI/roberta-base", "vocab.json"),
    "roberta-base-merges.txt": ("FacebookAI/roberta-base", "merges.txt"),
    "bert-base-uncased-vocab.txt": ("google-bert/bert-base-uncased", "vocab.txt"),
}
SAME_MODELS = {
    "gpt2": "openai-community/gpt2",
    "bert-base-cased": "google-bert/bert-base-cased",
    "t5-base": "google-t5/t5-small",
    "hf-internal-testing/gpt-oss-20b": "openai-community/gpt2",  # any vocabulary will do for its tests
}
# It compares timings, on 2,048 threads.
LEFT_OUT = "test_performance_comparison"

objects_made = []


def pytest_addoption(parser):
    parser.addoption("--stand-in", default="reference")


def pytest_configure(config):
    stand_in = os.environ["STAND_IN"] = config.getoption("--stand-in")
    download = huggingface_hub.hf_hub_download

    def download_the_same(repo_id, filename, **options):
        if filename in SAME_FILES:
            return download(*SAME_FILES[filename])
        return download(SAME_MODELS.get(repo_id, repo_id), filename, **options)

    huggingface_hub.hf_hub_download = download_the_same
    if stand_in == "patch":
        from tokfw.integrations.transformers import patch

        patch()
    elif stand_in == "tiktoken":
        from tokfw.integrations import tiktoken

        sys.modules["tiktoken"] = tiktoken
    elif stand_in == "tokenizers":
        replace_tokenizers()


def replace_tokenizers():
    """Its components and trainers stay, since programs hand those to tokfw's shell."""
    import tokenizers.implementations

    from tokfw.integrations import tokenizers as shell

    for name, module in list(sys.modules.items()):
        for member in ("Tokenizer", "Encoding", "DecodeStream") if name.startswith("tokenizers") else ():
            if hasattr(module, member):
                setattr(module, member, getattr(shell, member))
    assert tokenizers.Tokenizer is shell.Tokenizer
    init = shell.Tokenizer.__init__

    def counted_init(self, model):
        objects_made.append(None)
        init(self, model)

    shell.Tokenizer.__init__ = counted_init


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.name != LEFT_OUT]


@pytest.fixture(autouse=True)
def _mark_tests_of_components_alone(request):
    """Many tests of tokenizers never make a `Tokenizer`, so that they pass says nothing of tokfw."""
    before = len(objects_made)
    yield
    shares_a_tokenizer = "encodings" in request.fixturenames or hasattr(request.instance, "tokenizer")
    if os.environ["STAND_IN"] == "tokenizers" and len(objects_made) == before and not shares_a_tokenizer:
        request.node.user_properties.append(("unrelated", True))
