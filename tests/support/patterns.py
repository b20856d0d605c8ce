"""What the reference libraries find with a pattern."""

import itertools
import json

import real
import regex
from hypothesis import given
from samples import ADVERSARIAL, awkward_text, fuzzed
from tokenizers import Regex, pre_tokenizers

from tokfw.text import compile_pattern

EVERY_CHARACTER = "".join(map(chr, itertools.chain(range(0xD800), range(0xE000, 0x110000))))

# One or two characters of each class that a scanner tells apart.
CLASS_SAMPLES = "1aSǅ中\u0301!'/ \t\n\x00"
SHORT_TEXTS = ["".join(text) for text in itertools.product(CLASS_SAMPLES, repeat=3)]


def scan(pattern, text):
    return list(compile_pattern({"Regex": pattern}).scan(text))


def tokenizers_matches(pattern, texts):
    """For each text, the matches that are not empty."""
    finder = pre_tokenizers.Split(Regex(pattern), "removed", invert=True)
    return [[span for _, span in finder.pre_tokenize_str(text)] for text in texts]


def regex_matches(pattern, text):
    return [match.span() for match in regex.finditer(pattern.replace(r"\z", r"\Z"), text)]


def disagreements(pattern, texts):
    """The texts in which tokfw finds other matches than tokenizers does."""
    scanner = compile_pattern({"Regex": pattern})
    pairs = zip(texts, tokenizers_matches(pattern, texts), strict=True)
    return [text for text, spans in pairs if [(a, b) for a, b in scanner.scan(text) if a < b] != spans]


def check_scanner(scanner, pattern):
    """Fails unless a hand-written scanner finds what `regex` and tokenizers find with the pattern."""
    texts = [*ADVERSARIAL, *SHORT_TEXTS, *fuzzed(500)]
    for text, spans in zip(texts, tokenizers_matches(pattern, texts), strict=True):
        assert list(scanner.scan(text)) == spans, text

    @given(awkward_text)
    def agrees_with_regex(text):
        assert list(scanner.scan(text)) == regex_matches(pattern, text)

    agrees_with_regex()


def patterns_in(name):
    """The regexes of a real tokenizer's pre-tokenizers."""
    members = json.loads(real.tokenizer_json(name).read_bytes())["pre_tokenizer"]["pretokenizers"]
    return [member["pattern"]["Regex"] for member in members if member["type"] == "Split"]
