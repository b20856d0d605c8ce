"""For the tests of patterns and normalizers: awkward inputs, and what the reference libraries find."""

import contextlib
import itertools
import json
import random

import real
import regex
from hypothesis import given
from samples import ADVERSARIAL, awkward_text, fuzzed
from tokenizers import Regex, pre_tokenizers

import tokfw
from tokfw.text import compile_pattern
from tokfw.text._patterns import AutomatonScanner, compile_regex
from tokfw.text._regex_scanner import regex_scanner
from tokfw_plugins.pre_tokenizers import Split
from tokfw_plugins.wordlevel import WordLevel

EVERY_CHARACTER = "".join(map(chr, itertools.chain(range(0xD800), range(0xE000, 0x110000))))

# One or two characters of each class that a scanner tells apart.
CLASS_SAMPLES = "1aSǅ中\u0301!'/ \t\n\x00"
SHORT_TEXTS = ["".join(text) for text in itertools.product(CLASS_SAMPLES, repeat=3)]

# Marks of many classes and ages, what they compose with, and each class of the rules for graphemes.
COMBINING_ATOMS = [
    *"aeosAIİΣ \t\r\n\0\x01\x7f\xad\u200b\ufffd½ﬁǆẛệÅ\u212bᾂ猫\uf900\U0002f800\U0002b820ｶﾞかが\u3099",
    *"\u0301\u0301\u0302\u0308\u0307\u0323\u0327\u0334\u0344\u0345\u05b0\u0f71\u0f73\u0f77\u0f80\u302e",
    *"\u1100\u1161\u11a8가각ㄱㅏ\u0b47\u0b3e\u0dd9\u0dcf\u0dca\u0ddd\U0001d15f\U0001d165\U0001d16e",
    *"\u08d4\u1df6\u07fd\u0898\u32ff\U00011935\U00011930\U000105d2\U0001e030\U00016d67\ua7cb\u1c89",
    *"कष\u0958\u094d\u094d\u093c\u093f\u0e33\u0600\u0d4e\u200c\u200d\u200d©™🙂\ufe0f\U0001f3fb🇧🇷",
    *["\r\n", "क\u094d", "©\u200d", "\u0958\u0301", "™\u0301", "\u1100가"],
]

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


def showing(normalizer):
    """A tokenizer with a token for each character of the normalized text, which shows that character."""
    model = {"type": "Unigram", "vocab": [["<unk>", 0.0]], "unk_id": 0}
    spec = {"model": model, "pre_tokenizer": {"type": "FixedLength", "length": 1}}
    return tokfw.Tokenizer.from_spec(spec).replace(normalizer=normalizer)


def check_starts(tok, text, shortest=0):
    """Fails unless each start of the text gives a start of its tokens. Returns the most that any gives."""
    whole, most = tok._pipeline.trace(text, False, tokfw.Place.START), 0
    for end in range(shortest, len(text)):
        start = tok._pipeline.runner.trace_start(text[:end], False, tokfw.Place.START)
        assert start == whole.part(range(len(start.ids))), (text[:end], text[end:])
        most = max(most, len(start.ids))
    return most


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
    if tokfw.accelerated():
        tok = tokfw.Tokenizer(WordLevel({"?": 0}, "?"), pre_tokenizer=Split({"Regex": pattern}, "Isolated"))
        rng, atoms = random.Random(0), [*CLASS_SAMPLES, *"  \n''lre", "ll"]
        for _ in range(200):
            check_starts(tok, "".join(rng.choices(rng.sample(atoms, 4), k=10)))


def patterns_in(name):
    """The regexes of a real tokenizer's pre-tokenizers."""
    members = json.loads(real.tokenizer_json(name).read_bytes())["pre_tokenizer"]["pretokenizers"]
    return [member["pattern"]["Regex"] for member in members if member["type"] == "Split"]
