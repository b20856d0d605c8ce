"""Tekken's files, the keys of GGUF files with Ollama's repairs, and assets in a spec."""

import base64
import io
import json

import seeds
from composing import ByteComposer
from targets import ODD_VALUES, load_and_use

from tokfw._storage.assets import pack_asset, read_asset
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins.spm_gguf._gguf.container import header_bytes, write_metadata
from tokfw_plugins.spm_gguf._gguf.split_patterns import PRES

TOKENS = ["<unk>", "<s>", "</s>", *BYTE_ALPHABET, "ab", "\\x00", "[PAD261]", "▁"]
GGUF_VALUES = [True, False, 0, 1, 258, 999, "", "first", "a", [0, -1, 999], [1.5], ["a b"], ["A"] * 8, b"\1"]
GGUF_KEYS = """
    bos_token_id eos_token_id eot_token_id unknown_token_id mask_token_id eos_token_ids add_bos_token merges
    add_sep_token normalizer.nfc normalizer.lowercase metaspace.prepend_scheme suppress_tokens token_type pre
    precompiled_charsmap token_type_count tokens
""".split()  # noqa: SIM905
KINDS = ["gpt2", "llama", "gemma4", "whitespace", "rwkv", "t5", "bert"]
ARCHITECTURES = ["llama", "gptoss", "glm4moelite", "gemma3", "gemma3n", "gemma4", "bert", "mistral3"]


def fuzz_tekken(data):
    """Changes a file's values, as few mutants of its text are still JSON."""
    draw = ByteComposer(data)
    config = {"pattern": ".+", "default_vocab_size": 5, "default_num_special_tokens": 2, "version": "v3"}
    vocab = [
        {"rank": i, "token_bytes": base64.b64encode(t).decode()} for i, t in enumerate([b"a", b"b", b"ab"])
    ]
    controls = [{"rank": 0, "token_str": "<s>"}]
    document = {"config": config, "vocab": vocab, "special_tokens": controls}
    for _ in range(draw.randrange(4)):
        part = draw.choice([document, config, *vocab, controls[0]])
        part[draw.choice(list(part))] = draw.choice(ODD_VALUES)
    load_and_use(json.dumps(document).encode())


def fuzz_gguf_keys(data):
    draw = ByteComposer(data)
    keys = {
        "model": draw.choice(KINDS),
        "pre": draw.choice(sorted(PRES)),
        "tokens": TOKENS,
        "merges": ["a b"],
    }
    architecture = draw.choice(ARCHITECTURES)
    keys |= {draw.choice(GGUF_KEYS): draw.choice(GGUF_VALUES) for _ in range(draw.randrange(4))}
    metadata = {f"tokenizer.ggml.{key}": value for key, value in keys.items()}
    load_and_use(write_metadata({"general.architecture": architecture} | metadata))


def fuzz_gguf_header(data):
    """A header that is cut from a stream is whole in itself."""
    header = header_bytes(io.BytesIO(b"GGUF" + data[4:]))
    assert (b"GGUF" + data[4:]).startswith(header)
    assert header_bytes(io.BytesIO(header)) == header


def fuzz_asset(data):
    name, *paths = data.decode(errors="ignore").split("\n")
    files = {f"{name}{path}": "YQ==" for path in paths or [""]}
    packed = {"asset": name, "files": files}
    assert pack_asset(read_asset(packed, "asset")) == packed


def seeds_tekken():
    return [b""]


def seeds_gguf_keys():
    return [b""]


def seeds_gguf_header():
    return seeds.gguf()


def seeds_asset():
    return [b"words", b"words\n/a.txt\n/b/c.txt"]
