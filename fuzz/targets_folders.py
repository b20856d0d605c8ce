"""Model folders: each family under an odd config, and the kernels that loading uses against their twins."""

import json
import tempfile
from pathlib import Path

import seeds
from targets import ODD_VALUES, TEXT
from twins import Twins, outcome

import tokfw
from tokfw import families, specs
from tokfw.files import parse_json
from tokfw_plugins.format_json import _parsing
from tokfw_plugins.format_json._scores import read_decimal

TOKENS = ["<unk>", "</s>", "<s>", "[UNK]", "a", "b", "ab", "<spare>"]
VOCAB = {token: id_ for id_, token in enumerate(TOKENS)}
MODEL = next(seeds.sentencepiece())
PIECES = {"type": "Unigram", "vocab": [[token, -1.0] for token in TOKENS], "unk_id": 0}
WORDS = {"type": "WordLevel", "vocab": VOCAB, "unk_token": "<unk>"}
SOURCES = [
    {"tokenizer.json": {"model": WORDS, "added_tokens": [specs.added_token("<x>", 8)]}},
    {"tokenizer.json": {"model": PIECES, "pre_tokenizer": specs.metaspace()}},
    {"vocab.json": VOCAB, "merges.txt": b"a b"},
    {"vocab.txt": "\n".join(TOKENS).encode()},
    {"sentencepiece.bpe.model": MODEL, "source.spm": MODEL, "vocab.json": VOCAB},
]
SIDE_FILES = ["tokenizer_config.json"] * 4 + ["config.json", "generation_config.json"]
SIDE_FILES += ["special_tokens_map.json", "added_tokens.json", "chat_template.json"]
KEYS = [
    *("bos_token", "eos_token", "unk_token", "pad_token", "cls_token", "image_token", "word_delimiter_token"),
    *(
        "added_tokens_decoder",
        "additional_special_tokens",
        "extra_special_tokens",
        "stop_tokens",
        "model_roles",
    ),
    *(
        "add_bos_token",
        "add_prefix_space",
        "do_lower_case",
        "strip_accents",
        "legacy",
        "extra_ids",
        "language",
    ),
    *("src_lang", "target_lang", "language_codes", "side", "split_special_tokens", "strip_segment_space"),
    *(
        "tokenizer_class",
        "model_type",
        "auto_map",
        "text_config",
        "eos_token_id",
        "vocab_size",
        "chat_template",
    ),
]
VALUES = [
    *ODD_VALUES,
    *("<new>", "<spare>", "qwen2", "target", 7, [1, 99], ["<new>", {"content": "a"}], {"role": "<new>"}),
    *({"content": "<new>", "lstrip": 1}, {"content": None}, {"eos_token_id": [1]}),
    *({str(id_): {"content": content}} for id_ in (1, 7, 8, 20) for content in ("<new>", "<x>", "")),
]


def fuzz_folders(data):
    """The first two bytes choose the files and the class, and each three after them set a key."""
    first, second, *rest = data[:32].ljust(2, b"\0")
    classes = [None, *(family.classes[0] for family in families.installed() if family.classes)]
    files = SOURCES[first % len(SOURCES)] | {
        SIDE_FILES[0]: {"tokenizer_class": classes[second % len(classes)]}
    }
    for file, key, value in zip(rest[::3], rest[1::3], rest[2::3], strict=False):
        name = SIDE_FILES[file % len(SIDE_FILES)]
        files[name] = files.get(name, {}) | {KEYS[key % len(KEYS)]: VALUES[value % len(VALUES)]}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(
                content if isinstance(content, bytes) else json.dumps(content).encode()
            )
        tok = tokfw.load(folder)
        Twins(tok).encode(TEXT)
        tok.save(f"{folder}/copy/")
        copy = outcome(tokfw.load, f"{folder}/copy")
        assert isinstance(copy, tokfw.Tokenizer), copy
        assert (copy.get_vocab(), copy.named_tokens) == (tok.get_vocab(), tok.named_tokens)


def fuzz_renumbered(data):
    """The text's own pairs of characters are the pieces, and some of them have no new id."""
    text = data.decode(errors="ignore")
    pieces = dict.fromkeys(["<unk>", *text[::3], *(text[i : i + 2] for i in range(0, len(text), 5))])
    scored = [[piece, -1.0 - id_ % 7] for id_, piece in enumerate(pieces)]
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys([*list(pieces)[::2], *text[::4]]))}
    for kind in ("Unigram", "MergeByScore"):
        inner = {"type": kind, "vocab": scored, "unk_id": 0}
        Twins(
            tokfw.Tokenizer.from_spec({"model": {"type": "Renumbered", "model": inner, "vocab": vocab}})
        ).encode(text)


def fuzz_pairs(data):
    """The kernel that parses merges and scored pieces, against `json`. Half the bytes stand for JSON."""
    pieces = ['["a","b"],', '["é","\\n"],', '["a",-0.5],', '["a",', "\\u00e9", "]}}", *'[],"\\ \n🦩']
    merges = "".join(pieces[byte % len(pieces)] if byte > 127 else chr(byte) for byte in data)
    text = f'{{"model": {{"type": "BPE", "merges": [["a", "b"], {merges}["c", "d"]]}}}}'

    def result(parse):
        try:
            return json.dumps(parse(text, "the text"))
        except tokfw.LoadError as error:
            return str(error)

    assert result(_parsing.parse) == result(lambda *given: parse_json(*given, read_decimal))
