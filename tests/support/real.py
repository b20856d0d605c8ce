"""Real vocabularies and text for the tests. A test that cannot have them is skipped, except in CI."""

import functools
import json
import lzma
import os
import sysconfig
from pathlib import Path

import pytest

DATA = Path(os.environ.get("TOKFW_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tokfw-tests"

HUB = {
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "bert-multi": "google-bert/bert-base-multilingual-cased",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
LOCAL = ["deepseek-v3", "gemma3", "gpt-3.5-turbo", "gpt-oss", "llama3", "llm-jp-v2.2", "mistral-v1", "qwen3"]
NAMES = [*HUB, *LOCAL]


def unavailable(reason):
    """Skips the test, or fails it where everything must run."""
    if os.environ.get("TOKFW_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason)


def data_file(name):
    """A file of the test data, such as "vocab/qwen3/tokenizer.json", unpacked if it is stored as .xz."""
    plain, packed, unpacked = DATA / name, DATA / f"{name}.xz", CACHE / name
    if plain.exists():
        return plain
    if not packed.exists():
        unavailable(f"needs {name} from the test data; TOKFW_TEST_DATA names its folder")
    if not unpacked.exists():
        unpacked.parent.mkdir(parents=True, exist_ok=True)
        partial = unpacked.with_suffix(f".{os.getpid()}")
        partial.write_bytes(lzma.decompress(packed.read_bytes()))
        partial.replace(unpacked)
    return unpacked


@functools.cache
def hub_file(repo, name):
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repo, name)
    try:
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(repo, name))
    except Exception as error:
        unavailable(f"needs {repo}/{name} from the hub: {type(error).__name__}")


def tokenizer_json(name):
    return hub_file(HUB[name], "tokenizer.json") if name in HUB else data_file(f"vocab/{name}/tokenizer.json")


@functools.lru_cache(maxsize=8)
def ours(name):
    """tokfw's tokenizer for one of NAMES, from its bare tokenizer.json."""
    import tokfw

    return tokfw.load(tokenizer_json(name))


def theirs(name):
    """A new tokenizer of the reference library, with no truncation or padding."""
    import tokenizers

    reference = tokenizers.Tokenizer.from_file(str(tokenizer_json(name)))
    reference.no_truncation()
    reference.no_padding()
    return reference


@functools.cache
def documents(corpus):
    """The texts of "en" (24 MB), "multi" (8 MB in 13 languages) or "code" (Python's own library)."""
    if corpus == "code":
        paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        return [path.read_text(encoding="utf-8") for path in paths]
    with data_file(f"corpus/{corpus}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]
