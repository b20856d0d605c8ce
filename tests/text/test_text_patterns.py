import random

import pytest
import tiktoken
from patterns import disagreements, random_pattern, random_texts, scan
from samples import ADVERSARIAL, fuzzed
from tokenizers import Regex, normalizers

from tokfw import LoadError
from tokfw.text import as_pattern, compile_pattern, to_oniguruma

KIMI_HEAD = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
KIMI_TAIL = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
KIMI = (
    rf"[\p{{Han}}]+|[^\r\n\p{{L}}\p{{N}}]?{KIMI_HEAD}*{KIMI_TAIL}+(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    rf"|[^\r\n\p{{L}}\p{{N}}]?{KIMI_HEAD}+{KIMI_TAIL}*(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
REAL = {
    "bloom": r" ?[^(\s|[.,!?…。，、।۔،])]+",
    "clip": r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
    "falcon": r"[\p{P}\$\+<=>\^~\|`]+|[0-9][0-9][0-9]",
    "deepseek-llm": r"\s?[!-/:-~！-／：-～‘-‟　-。]+|\s+$|[一-龥ࠀ-一가-퟿]+",
    "kimi": KIMI,
    "llm-jp": r"(?<!\n)^ ?",
    "t5": " {2,}",
    "command-r": r"\d{1,3}(?=(?:\d{3})*\b)",
    "doubled": r"(\w)\1+",
    "many-symbols": "|".join(map(chr, range(0x4E00, 0x4F80))) + r"|\p{L}+",
}


def replaced(pattern, text):
    for start, end in reversed(scan(pattern, text)):
        text = f"{text[:start]}_{text[end:]}"
    return text


def tiktoken_matches(pattern, text):
    """With every part of the text in the vocabulary, each match is one token."""
    parts = {text[i:j].encode() for j in range(len(text) + 1) for i in range(j)}
    ranks = {part: rank for rank, part in enumerate(parts)}
    encoding = tiktoken.Encoding("parts", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [token.decode() for token in encoding.decode_tokens_bytes(encoding.encode_ordinary(text))]


def test_plain_string_is_a_literal():
    assert as_pattern("a.") == {"String": "a."}
    assert list(compile_pattern({"String": "a."}).scan("ab a.a.")) == [(3, 5), (5, 7)]


@pytest.mark.parametrize(
    "value", [None, b"a", {}, {"Regex": 1}, {"Glob": "a"}, {"String": "a", "Regex": "a"}, "\ud800"]
)
def test_anything_else_is_no_pattern(value):
    with pytest.raises(LoadError, match="pattern"):
        as_pattern(value)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\d{1,3}+", "1234567", "_"),
        ("^a|b$", "ab\nab", "__\n__"),
        (r"\h", "0f x", "__ x"),
        ("^", "a\nb\n", "_a\n_b\n"),
        ("a*", "baab", "_b_b_"),
        ("|a", "aa", "_a_a_"),
        ("a(?i)b|c", "aC c", "_ c"),
        ("(?x) a + # comment", "aa b", "_ b"),
    ],
)
def test_dialect_is_onigurumas(pattern, text, expected):
    assert replaced(pattern, text) == expected == normalizers.Replace(Regex(pattern), "_").normalize_str(text)


@pytest.mark.parametrize("name", REAL)
def test_real_pattern_matches_as_in_tokenizers(name):
    assert disagreements(REAL[name], [*ADVERSARIAL, *fuzzed(300)]) == []


def test_random_pattern_is_refused_or_matches_as_in_tokenizers():
    rng = random.Random(0)
    accepted = 0
    for _ in range(1000):
        pattern = random_pattern(rng)
        try:
            compile_pattern({"Regex": pattern})
        except LoadError:
            continue
        accepted += 1
        reference = normalizers.Replace(Regex(pattern), "_")
        for text in random_texts(rng):
            assert replaced(pattern, text) == reference.normalize_str(text), (pattern, text)
    assert accepted > 400


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"a\Kb", r"\K"),
        (r"\X", r"\X"),
        (r"\p{Klingon}", "Klingon"),
        ("(?~a)", "(?~"),
        ("(?i)class", "'ss', which also matches 'ß'"),
        ("(a*)*", "* after something that can be empty"),
        (r"(?<=\b\s?)a", "word boundary in a lookbehind"),
        (r"\xe9", "raw byte"),
        ("(a", "( is not closed"),
        ("a)", ") closes nothing"),
        ("[a", "[ is not closed"),
        ("[b-a]", "is empty"),
        ("*a", "nothing to repeat"),
        ("a\\", "ends too early"),
        ("a{100001}", "over 100,000"),
        ("(a{1000}){1000}", "unroll"),
        (r"(a)\1\w{90000}", "too long for classes so large"),
        pytest.param("(" * 1000, "nests", id="deep"),
        pytest.param("a|" * 30_000, "longer than", id="long"),
        pytest.param(r"[\w]" * 1000, "too many", id="wide"),
    ],
)
def test_refusal_names_its_cause(pattern, cause):
    with pytest.raises(LoadError) as refusal:
        compile_pattern({"Regex": pattern})
    assert cause in str(refusal.value).partition("cannot be run")[2]


@pytest.mark.parametrize(
    ("fancy", "oniguruma"),
    [
        (r"\p{N}{1,3}+", r"(?>\p{N}{1,3})"),
        (r"x(a|[)]){2,}+", r"x(?>(a|[)]){2,})"),
        (r"^a|\s++$|[$^]", r"\Aa|\s++\z|[$^]"),
        (r"(?s:.)\pL\xe9(?P<n>a){2}?", r"(?m:.)\p{L}\x{e9}(?<n>a){2}"),
        (KIMI, KIMI),
    ],
)
def test_tiktokens_dialect_is_rewritten_only_where_it_differs(fancy, oniguruma):
    assert to_oniguruma(fancy) == oniguruma


@pytest.mark.parametrize(
    "fancy", ["(?U)a+", "[a-z--b]", "[[:alpha:]]", r"\<a", r"(?i)\p{Lu}", "a(?i)b|c", "(a"]
)
def test_what_cannot_be_rewritten_is_refused(fancy):
    with pytest.raises(LoadError, match="cannot be run"):
        to_oniguruma(fancy)


def test_random_pattern_is_refused_or_matches_as_in_tiktoken():
    rng = random.Random(1)
    accepted = 0
    for _ in range(300):
        fancy = f"(?:{random_pattern(rng)})."  # tiktoken cannot take an empty match
        try:
            pattern = to_oniguruma(fancy)
        except LoadError:
            continue
        accepted += 1
        for text in random_texts(rng)[:3]:
            assert [text[a:b] for a, b in scan(pattern, text)] == tiktoken_matches(fancy, text), (fancy, text)
    assert accepted > 80
