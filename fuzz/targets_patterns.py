"""Targets for compiled patterns, and for the kernels of normalizers and pre-tokenizers."""

import base64
import functools

from composing import ByteComposer
from patterns import COMBINING_ATOMS, check_automaton, check_starts, long_text, random_pattern, random_texts
from pipelines import BEHAVIORS, RULES, charsmap
from samples import ATOMS
from twins import Twins

import tokfw
from tokfw.specs import GPT2_PATTERN
from tokfw.text import _time_limit
from tokfw_plugins import normalizers, pre_tokenizers
from tokfw_plugins.format_sentencepiece import SentencePieceNormalizer
from tokfw_plugins.unigram import Unigram

# Its tokens are the words themselves.
SHOWING = Unigram([("?", 0.0)], 0)
TABLE = charsmap(RULES | {"e\u0301": "", "¨": " \u0308", "ab": "ab ", "\u200d": "<>", "क": "k", "\r": "▁"})
# The reference may take exponential time, and is then left out.
_time_limit.BASE_SECONDS = 0.2


def check_stages(texts, **stages):
    tok = tokfw.Tokenizer(SHOWING, **stages)
    twins = Twins(tok)
    for text, place in zip(texts, [*tokfw.Place] * len(texts), strict=False):
        twins.encode(text, place=place)
        check_starts(tok, text[:40])


def fuzz_patterns(data):
    """A generated pattern: its tables, their kernel and `regex` agree, and so do Split and Replace."""
    draw = ByteComposer(data)
    behavior, invert = draw.choice(BEHAVIORS), draw.random() < 0.5
    pattern = random_pattern(draw)
    texts = [long_text(draw), *random_texts(draw)[:3]]
    if check_automaton(pattern, texts):
        check_stages(texts, pre_tokenizer=pre_tokenizers.Split({"Regex": pattern}, behavior, invert))
        replace = normalizers.Replace({"Regex": pattern}, "_" * invert)
        check_stages(texts, normalizer=replace, pre_tokenizer=pre_tokenizers.FixedLength(1))


def seeds_patterns():
    return [bytes([128] * 10 + [first]) * 20 for first in (0, 100, 110)] + [bytes([100]) * 200]


def fuzz_pattern_text(data):
    """Any text as a pattern, and after a NUL the text to scan."""
    pattern, _, text = data.decode(errors="ignore").partition("\0")
    check_automaton(pattern, [text, text * 9])


def seeds_pattern_text():
    patterns = [GPT2_PATTERN, r"(?<!\n)^ ?| {2,}", r"(?i:é|\d{1,3}+)(?=(?:a*?b)+\b)|(?>a|ab)$"]
    return [f"{pattern}\0It's  12 aab É\n猫 ".encode() for pattern in patterns]


@functools.cache
def normalizer_twins(number, flags):
    by_flags = [
        normalizers.BertNormalizer(*flags),
        SentencePieceNormalizer(base64.b64encode(TABLE).decode(), ["a b", "½▁"], *flags),
    ]
    plain = [normalizers.NFC, normalizers.NFD, normalizers.NFKC, normalizers.NFKD, normalizers.Lowercase]
    plain += [normalizers.StripAccents, normalizers.Nmt, normalizers.ByteLevel]
    choices = [*by_flags * 3, *[normalizers.Precompiled(TABLE)] * 2, *(kind() for kind in plain)]
    return Twins(
        tokfw.Tokenizer(SHOWING, normalizer=choices[number], pre_tokenizer=pre_tokenizers.FixedLength(1))
    )


def fuzz_one_normalizer(data):
    """One normalizer, on characters that affect their neighbours and on any other text."""
    draw = ByteComposer(data)
    twins = normalizer_twins(draw.randrange(16), tuple(draw.random() < 0.5 for _ in range(4)))
    place, atoms = draw.choice(list(tokfw.Place)), [*COMBINING_ATOMS, *ATOMS, "plain ASCII"]
    for text in ("".join(atoms[byte % len(atoms)] for byte in data[6:200]), data[6:].decode(errors="ignore")):
        twins.encode(text, place=place)
        check_starts(twins.tok, text[:30])


def fuzz_one_pre_tokenizer(data):
    draw = ByteComposer(data)
    name, options = draw.choice([*draw.pre_tokenizers().items()])
    spec = {"model": {"type": "WordLevel", "vocab": {}}, "pre_tokenizer": {"type": name, **options}}
    texts = [data[20:].decode(encoding, errors="ignore") for encoding in ("utf-8", "ascii")]
    check_stages(texts, pre_tokenizer=tokfw.Tokenizer.from_spec(spec).pre_tokenizer)
