"""The inputs that each target starts from, under its name. All are made here, and are small."""

import base64
import functools
import json
import random
import struct

import attrs
import samples
import toys
from pipelines import BYTE_TOKENS, RULES, SCANNED, Composer
from pipelines import charsmap as table_of

import tokfw
from tokfw._storage.saving import serialize
from tokfw_plugins import normalizers, pre_tokenizers, split_cl100k, split_deepseek, split_o200k, spm_gguf
from tokfw_plugins.spm_gguf._gguf.container import write_metadata
from tokfw_plugins.unigram import Unigram

PIECES = ["<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "▁ab", "<go>", "猫"]
SCORES = [0.0, 0.0, 0.0, -5.0, -6.0, -7.0, -1.0, -2.0, 0.0, -3.0]
TYPES = [2, 3, 3, 1, 1, 1, 1, 1, 4, 5]
TABLE = table_of({"\x01": "", "\n": " "})


def gguf():
    common = {"tokens": PIECES, "scores": SCORES, "token_type": TYPES, "bos_token_id": 1}
    common |= {"add_bos_token": True, "unknown_token_id": 0, "seperator_token_id": 2}
    merges = {"merges": ["a b", "▁ ab"]}
    kinds = {"llama": {}, "bert": {}, "t5": {"precompiled_charsmap": TABLE}, "gemma4": merges}
    for model, keys in (kinds | {"gpt2": merges | {"pre": "llama-bpe"}}).items():
        values = {f"tokenizer.ggml.{key}": value for key, value in ({"model": model} | common | keys).items()}
        yield write_metadata({"general.name": "x", "tokenizer.chat_template": "{{ 1 }}"} | values)


def field(number, content):
    size = len(content)
    return bytes([number << 3 | 2, *([size] if size < 0x80 else [size & 0x7F | 0x80, size >> 7])]) + content


def sentencepiece():
    pieces = b"".join(
        field(1, field(1, piece.encode()) + struct.pack("<BfBB", 0x15, score, 0x18, kind))
        for piece, score, kind in zip(PIECES, SCORES, TYPES, strict=True)
    )
    for algorithm, normalizer in [(1, field(2, TABLE)), (2, b"\x20\0"), (4, b"\x18\0\x28\0")]:
        yield pieces + field(2, bytes([0x18, algorithm])) + field(3, normalizer)


def ranks():
    tokens = [b"a", b"b", b" ", b"ab", b" ab", b"\xe7", b"\x8c", b"\xe7\x8c"]
    yield b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))


@functools.cache
def json_text():
    """A file for each kind of component, in both versions of the format where it fits them."""
    draw, files = Composer(0), []
    tables = [draw.normalizers(), draw.pre_tokenizers(), draw.decoders()]
    tables[0]["Precompiled"] = {"precompiled_charsmap": base64.b64encode(TABLE).decode()}
    models = [
        {"type": "BPE", "vocab": toys.numbered(*PIECES), "merges": ["a b"], "unk_token": "<unk>"},
        {"type": "Unigram", "vocab": [*zip(PIECES, SCORES, strict=True)], "unk_id": 0},
        {"type": "WordPiece", "vocab": toys.numbered(*PIECES), "unk_token": "<unk>"},
        {"type": "WordLevel", "vocab": toys.numbered(*PIECES)},
    ]
    for i in range(max(map(len, tables))):
        spec = {"model": models[i % len(models)], "post_processor": draw.post_processor()}
        for slot, table in zip(("normalizer", "pre_tokenizer", "decoder"), tables, strict=True):
            name = list(table)[i % len(table)]
            spec[slot] = {"type": name, **table[name]}
        shaping = {"truncation": draw.truncation(), "padding": attrs.evolve(draw.padding(), pad_token="<s>")}
        files.append(tokfw.Tokenizer.from_spec(spec).replace(added_tokens=toys.special("<s>"), **shaping))
    files = [tok.to_str().encode() for tok in files]
    files += [serialize(tok.to_spec(), "json-2.0") for tok in (toys.bert(), toys.roberta(), toys.llama())]
    return [json.dumps(json.loads(file), separators=",:").encode() for file in files]


def charsmap():
    return [TABLE, table_of({"e\u0301": "é", "½": "1⁄2"})]


def choices(count, size):
    return [random.Random(seed).randbytes(size) for seed in range(count)]


def json_values():
    return [bytes([i]) + bytes(63) for i in range(len(json_text()))]


def pipelines():
    return choices(30, 1500)


def byte_merges():
    return choices(10, 300)


def common_tokenizers():
    """One of each family, and then each scanner and each normalizer with a model that shows their work."""
    yield from (toys.bert(), toys.roberta(add_prefix_space=True), toys.llama(), tokfw.load("demo"))
    for algorithm in ("merge", "unigram"):
        yield spm_gguf.from_vocab(
            PIECES + BYTE_TOKENS, SCORES + [0.0] * 256, TYPES + [6] * 256, algorithm=algorithm
        )
    showing = Unigram([("?", 0.0)], 0)
    for pattern in [SCANNED[0], *split_cl100k._VARIANTS, *split_o200k._VARIANTS, *split_deepseek._VARIANTS]:
        yield tokfw.Tokenizer(showing, pre_tokenizer=pre_tokenizers.Split({"Regex": pattern}, "Isolated"))
    for normalizer in (normalizers.NFC(), normalizers.NFKD(), normalizers.Precompiled(table_of(RULES))):
        yield tokfw.Tokenizer(showing, normalizer=normalizer, pre_tokenizer=pre_tokenizers.Metaspace())


def texts():
    return [bytes([i]) + text.encode() for i, text in enumerate([*samples.ADVERSARIAL, "ab" * 600])]


def training():
    return [b"", b"aaaaaaaaaaaaaaaaaaaaaaa abab ab c", *choices(3, 40)]


def records():
    return [rb'{"id": -1.5e3, "text": "a\n\u00e9\ud83d\ude42", "more": [true, null, {}]}', "é猫🙂".encode()]


def folders():
    return [bytes([source, 0]) for source in range(5)]


def renumbered():
    return ["ab é語▁ab 🦩a".encode()]
