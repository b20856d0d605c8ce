"""Each `fuzz_` function takes any bytes, and may only return or raise a TokfwError."""

import base64
import functools
import json
import tempfile
from array import array
from pathlib import Path

import seeds
from composing import ByteComposer
from toys import numbered
from twins import Twins, outcome

import tokfw
from tokfw._documents import _records_kernel
from tokfw._documents._records import parse_records
from tokfw._storage.saving import serialize
from tokfw.corpus import _megatron_kernel
from tokfw.text import BYTE_ALPHABET, to_alphabet
from tokfw.training import _pairs, _pairs_kernel
from tokfw_plugins import format_sentencepiece, normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.unigram import Unigram, _training_kernel, _training_lattice

TEXT = " ab<s>abc  e\u0301ｶﾞ\x01½ the 12\n猫🙂"
ANY_TEXT = Unigram([("?", 0.0)], 0)
FOLDER = tempfile.TemporaryDirectory()
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2**24, 2**31, 2**64, 10**400, 0.5, 1e39, float("nan")),
    *("", " ", "a", "ab", "▁", "\ud800", "(", "a b", "Sequence", [], [[]], [None], ["a", 0], [["a", "b"]]),
    *({}, {"": 0}, {"type": "Sequence"}, {"String": ""}, {"Regex": ""}),
]


def use(tok):
    Twins(tok).encode(TEXT)
    outcome(lambda: tok.encode(TEXT, "a", padding=None).offsets)
    outcome(tok.decode_stream().step, 1)
    for format_ in ("json", "json-2.0", "gguf"):
        outcome(serialize, tok.to_spec(), format_)


def load_and_use(data, **options):
    path = Path(FOLDER.name, "tokenizer")
    path.write_bytes(data)
    use(tokfw.load(path, **options))


def fuzz_gguf(data):
    load_and_use(b"GGUF" + data[4:])


def fuzz_sentencepiece(data):
    load_and_use(data)


def fuzz_ranks(data):
    load_and_use(data, pattern=r" ?\w+|.", special_tokens={"<s>": 300})


def fuzz_json_text(data):
    load_and_use(data)


def fuzz_json_values(data):
    """Changes a file's values, as few mutants of its text are still JSON."""
    draw = ByteComposer(data)
    spec = json.loads(draw.choice(seeds.json_text()))
    for _ in range(draw.randrange(4)):
        holder, key = somewhere_in(spec, draw)
        other, other_key = somewhere_in(spec, draw)
        if draw.random() < 0.15 and len(holder) > 1:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(draw.choice([other[other_key]] * 8 + ODD_VALUES)))
    use(tokfw.Tokenizer.from_str(json.dumps(spec)))


def somewhere_in(holder, draw):
    key = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if holder[key] and isinstance(holder[key], dict | list) and draw.random() < 0.85:
        return somewhere_in(holder[key], draw)
    return holder, key


def fuzz_charsmap(data):
    """A kernel looks up more keys than one text holds, so only it may find the damage."""
    for kind in (normalizers.Precompiled, format_sentencepiece.SentencePieceNormalizer):
        if isinstance(normalizer := outcome(kind, base64.b64encode(data).decode()), kind):
            tok = tokfw.Tokenizer(ANY_TEXT, normalizer=normalizer)
            if isinstance(outcome(tok.encode, TEXT), tokfw.Encoding):
                Twins(tok).encode(TEXT)


def fuzz_pipelines(data):
    draw = ByteComposer(data)
    split_special, place = draw.random() < 0.2, draw.choice(list(tokfw.Place))
    ids, options = draw.choices(range(-1, 300), k=4), [draw.random() < 0.5 for _ in range(3)]
    tok, texts = draw.compose()
    twins = Twins(tok)
    for text in texts:
        twins.encode(text, split_special, place)
    twins.batch(texts)
    twins.decode(ids, *options)


def fuzz_byte_merges(data):
    """Merges within and across wide characters, in any order: the byte kernel must tell which it can skip."""
    draw = ByteComposer(data)
    letters = draw.sample("aé©Ã猫狗🙂 ", draw.randint(1, 4))
    texts = ["".join(draw.choices(letters, k=draw.randint(1, 6))) for _ in range(6)]
    rows, merges = [list(to_alphabet(text.encode())) for text in [*texts, *letters, *letters]], []
    for _ in range(draw.randrange(40)):
        row = draw.choice(rows)
        if len(row) > 1:
            at = draw.randrange(len(row) - 1)
            merges.insert(draw.choice([len(merges), draw.randint(0, len(merges))]), row[at : at + 2])
            row[at : at + 2] = [row[at] + row[at + 1]]
    vocab = numbered(*dict.fromkeys([*BYTE_ALPHABET, *map("".join, merges)]))
    model = BPE(vocab, merges, ignore_merges=draw.random() > 0.8)
    twins = Twins(tokfw.Tokenizer(model, pre_tokenizer=pre_tokenizers.ByteLevel(False, use_regex=False)))
    for text in [*texts, "".join(texts)]:
        twins.encode(text)


@functools.cache
def common_twins():
    return [Twins(tok) for tok in seeds.common_tokenizers()]


def fuzz_texts(data):
    """Any text, for tokenizers whose caches fill up over the run."""
    twins = common_twins()[len(data) and data[0] % len(common_twins())]
    twins.encode(data[1:].decode(errors="ignore"))


def fuzz_records(data):
    for line in (data, b'{"text":"%s"}' % data, b'{"a":%s,"text":""}' % data):
        if texts := _records_kernel.texts_of([line], b"text"):
            assert [*map(str, texts)] == parse_records([line], 1, "utf-8", "text").texts


def fuzz_training(data):
    words = [[byte % 4 for byte in word] for word in data[:100].split()]
    counts = [1 + sum(word) for word in words]
    assert merges_of(_pairs_kernel, words, counts) == merges_of(_pairs, words, counts)
    assert pieces_of(_training_kernel, words, counts) == pieces_of(_training_lattice, words, counts)
    assert _megatron_kernel.low_halves(data) == b"".join(data[i : i + 2] for i in range(0, len(data) - 3, 4))


def merges_of(module, words, counts):
    pairs, merges = module.Pairs(zip(words, counts, strict=True)), []
    while best := pairs.pop():
        pairs.merge(*best[:2], 4 + len(merges))
        merges.append(best)
    return merges


def pieces_of(module, words, counts):
    characters = array("i", [character for word in words for character in word])
    lattice = module.Lattice(characters, [*map(len, words)], counts)
    size = max(characters, default=-1) + 1
    for _ in range(_training_lattice.LONGEST_PIECE - 1):
        if chosen := sorted(lattice.candidates())[:8]:
            lattice.grow(chosen)
            size += len(chosen)
    return lattice.expected_counts([0.0 if piece > 3 and piece % 5 == 0 else 0.1 for piece in range(size)])
