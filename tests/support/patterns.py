"""Random patterns, and what the reference libraries find with a pattern."""

import contextlib
import itertools
import json

import real
import regex
from hypothesis import given
from samples import ADVERSARIAL, awkward_text, fuzzed
from tokenizers import Regex, pre_tokenizers

import tokfw
from tokfw.text import compile_pattern
from tokfw.text._patterns import AutomatonScanner, compile_regex
from tokfw.text._regex_scanner import regex_scanner

EVERY_CHARACTER = "".join(map(chr, itertools.chain(range(0xD800), range(0xE000, 0x110000))))

# One or two characters of each class that a scanner tells apart.
CLASS_SAMPLES = "1aSǅ中\u0301!'/ \t\n\x00"
SHORT_TEXTS = ["".join(text) for text in itertools.product(CLASS_SAMPLES, repeat=3)]

ATOMS = [
    *"aabsk é.^$", "ſ", r"\n", r"\w", r"\W", r"\d", r"\s", r"\h", r"\b", r"\B", r"\A",
    r"\p{L}", r"\P{Lu}", r"\x61", r"\u00e9", "[ab]", r"[^\s1]", r"[\w&&[^a-c]]",
    r"\z", r"\Z", r"\R", r"\1", "[]a-]", "[[:^upper:]]", "(?i)", "(?m)",
]  # fmt: skip
OPENINGS = ["(", "(?:", "(?>", "(?=", "(?!", "(?<=", "(?<!", "(?i:", "(?m:"]
REPEATS = ["?", "*", "+", "??", "*?", "+?", "?+", "++", "{2}", "{,2}", "{2,}", "{1,2}?", "{2}?", "{1,2}+"]


def random_pattern(rng, depth=0):
    def item():
        is_group = depth < 2 and rng.random() < 0.25
        atom = f"{rng.choice(OPENINGS)}{random_pattern(rng, depth + 1)})" if is_group else rng.choice(ATOMS)
        return atom + (rng.choice(REPEATS) if rng.random() < 0.3 else "")

    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))


def random_texts(rng):
    return ["".join(rng.choices("aaabbsSKſ  \n\n\r1²é中]\u200d", k=rng.randint(1, 8))) for _ in range(10)]


def long_text(rng):
    """Long enough for the kernel to skip and to work in blocks, with runs that cross from one to the next."""
    atoms = rng.sample([*"aabsSKſ  \n\r1²é中🙂]", "ab", "a b"], rng.randint(2, 6))
    return "".join(
        rng.choice(atoms) * rng.choice([1] * 20 + [2, 3, 40, 150]) for _ in range(rng.randint(1, 60))
    )


def check_automaton(pattern, texts):
    """Fails unless the tables, their kernel and `regex` agree. Returns whether tables hold the pattern."""
    scanner = compile_regex(pattern)
    if not isinstance(scanner, AutomatonScanner):
        return False
    backtracking = regex_scanner(pattern)
    for text in texts:
        matches = scanner.automaton.scan(text)
        assert scanner.scan(text) == matches, (pattern, text)
        with contextlib.suppress(tokfw.InputError):  # the reference may take exponential time
            assert backtracking.scan(text) == matches, (pattern, text)
    return True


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
