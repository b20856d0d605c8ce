"""Patterns that are compiled to tables, and the time limit of those that are not."""

import pickle
import random
import time

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from patterns import check_automaton, check_starts, long_text, random_pattern, random_texts, scan

import tokfw
from tokfw import InputError, LoadError
from tokfw.kernel import is_compiled
from tokfw.text import _regex_scanner, _time_limit, compile_pattern
from tokfw.text._patterns import AutomatonScanner
from tokfw_plugins.normalizers import Replace
from tokfw_plugins.pre_tokenizers import Split
from tokfw_plugins.wordlevel import WordLevel

ANY_WORD = WordLevel({"?": 0}, "?")
# A backreference keeps a pattern on `regex`. This one takes exponential time on a run of "a" before a "b".
ENDLESS = r"(x?)(?:a|aa)+\1$"

# These mean the same to Oniguruma and to `regex`, so `regex` can judge them with no help from tokfw's parser.
atoms = st.sampled_from(["a", "b", "é", " ", "[ab]", "[^a]", ".", r"\s", r"\S", r"\p{L}"])
looks = st.sampled_from(["", "", "", "(?=a)", r"(?!\S)", "(?!ab+ )", "(?<=b)", "(?<!a)", "(?<=ab| )"])
repeats = st.sampled_from(["+", "+?", "++", "{2}", "{1,3}", "{2,}"])
shared_syntax = st.recursive(
    atoms,
    lambda part: st.one_of(
        st.builds("{}{}{}".format, looks, part, looks),
        st.builds("(?:{}){}{}".format, part, st.sampled_from(["", "?", "*", "??", "*?", "?+"]), atoms),
        st.builds("(?:{}|{})".format, part, part),
        st.builds("(?>{}|{}){}".format, part, part, part),
        st.builds("(?:{}{}){}".format, part, atoms, repeats),
    ),
    max_leaves=6,
)


@given(shared_syntax, st.lists(st.text("aab é\n", max_size=12), min_size=3, max_size=3))
def test_matches_are_those_of_regex(pattern, texts):
    try:
        scanner = compile_pattern({"Regex": pattern})
    except LoadError:
        return
    for text in texts:
        assert list(scanner.scan(text)) == [match.span() for match in regex.finditer(pattern, text)]


def test_tables_and_kernel_agree_with_backtracking_on_random_patterns(monkeypatch):
    monkeypatch.setattr(_time_limit, "BASE_SECONDS", 0.02)
    rng, compiled = random.Random(2), 0
    for _ in range(300):
        try:
            compiled += check_automaton(random_pattern(rng), ["", *random_texts(rng)[:3], long_text(rng)])
        except LoadError:
            continue
    assert compiled > 120


@pytest.mark.parametrize(
    "pattern",
    [
        " {2,}",
        "[0-9][0-9][0-9]",
        r"\s+$",
        r"(?<!\s)\s+\z",
        r"(?<!\n)^",
        r"(?<=ab)\s|中+",
        r"\b\w+\b",
        r" ?\w+|\s*[\r\n]+|\s{512}(?!\S)|\s{128}(?!\S)|\s{32}(?!\S)|\s{1,2}(?!\S)|\s",
        r"\d{1,3}(?=(?:\d{3})*\b)",
        r"[^\r\n\p{L}\p{N}]?\p{Lu}*\p{Ll}+|\p{N}{1,4}| ?[^\s\p{L}\p{N}]{1,6}|\s*[\r\n]|\s+(?!\S)|\s+",
    ],
)
def test_long_texts_are_cut_alike_wherever_the_kernel_skips_or_ends_a_block(pattern):
    rng = random.Random(0)
    texts = [long_text(rng) for _ in range(20)]
    assert check_automaton(pattern, [*texts, "".join(texts), "x" * 70 + "é", "\ud800 1"])


@pytest.mark.parametrize(
    ("pattern", "unit"), [("(a|aa)+$", "a"), ("a*a*a*c", "a"), (r"\s+$", " "), ("a(?=.*c)", "a")]
)
def test_what_is_exponential_or_quadratic_with_backtracking_is_linear(pattern, unit):
    assert scan(pattern, unit * 200_000 + "b") == []


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
@pytest.mark.parametrize("pattern", [r"\w+|\s*", "", r"\b", r"(?<=a)b*"])
def test_split_and_replace_are_compiled_even_if_a_match_can_be_empty(pattern):
    assert is_compiled(Split({"Regex": pattern}, "MergedWithNext"))
    assert all(is_compiled(Replace({"Regex": "^|" + pattern}, "_").at(place)) for place in tokfw.Place)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
)
def test_empty_matches_give_the_same_words_in_the_kernel(behavior, invert):
    for pattern in [r"\s*", r"\b", "", r"^|\d+|$", "a|(?=b)", "(?m:.)"]:
        split = Split({"Regex": pattern}, behavior, invert)
        tok = tokfw.Tokenizer(ANY_WORD, pre_tokenizer=split)
        for text in ["a", "b", " ", "aab 12  é\nb1", " bb a "]:
            assert tok.encode(text).offsets == [(a, b) for a, b in split.split(text) if a < b], (
                pattern,
                text,
            )


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
def test_start_of_a_text_gives_the_start_of_its_words():
    rng, settled = random.Random(3), 0
    for _ in range(150):
        behavior = rng.choice(["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"])
        try:
            split = Split({"Regex": random_pattern(rng)}, behavior, rng.random() < 0.5)
        except LoadError:
            continue
        settled += check_starts(tokfw.Tokenizer(ANY_WORD, pre_tokenizer=split), "".join(random_texts(rng)))
    assert settled > 300


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        pytest.param(r"(\w)\1", "abba", [(1, 3)], id="backreference"),
        pytest.param("[ab]{30}a", "b" * 31 + "a", [(1, 32)], id="too many rows"),
        pytest.param("|".join(map(chr, range(0x4E00, 0x4F80))), "a一", [(1, 2)], id="too many symbols"),
    ],
)
def test_pattern_that_no_tables_hold_runs_on_regex(pattern, text, expected):
    assert not isinstance(compile_pattern({"Regex": pattern}), AutomatonScanner)
    assert scan(pattern, text) == expected


def test_scanner_pickles_as_its_pattern():
    data = pickle.dumps(compile_pattern({"Regex": r"\p{L}{2}"}))
    assert len(data) < 200
    assert pickle.loads(data).scan("abc dé") == [(0, 2), (4, 6)]


@pytest.mark.parametrize("pattern", [ENDLESS, ENDLESS + "|"])
def test_endless_backtracking_is_stopped(pattern, monkeypatch):
    monkeypatch.setattr(_time_limit, "BASE_SECONDS", 0.05)
    with pytest.raises(InputError, match="backtracks too much"):
        scan(pattern, "a" * 80 + "b")


@pytest.fixture
def slow_clock(monkeypatch):
    """Each look at this thread's clock costs a tenth of a second, so one scan takes about half a second."""
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "thread_time", lambda: next(ticks) / 10)
    yield
    _time_limit.restart_time_limit()


def test_time_limit_holds_for_all_the_pieces_of_a_call_together(slow_clock):
    tok = tokfw.Tokenizer(
        ANY_WORD, pre_tokenizer=Split({"Regex": ENDLESS}, "Isolated"), added_tokens=[tokfw.AddedToken("|")]
    )
    with pytest.raises(InputError, match="backtracks too much"):
        tok.count("ab|" * 30)
    with pytest.raises(InputError, match="backtracks too much"):
        tok.encode_batch(["ab"] * 30)
    for call in (tok.encode, tok.encode_fast, tok.encode_with_byte_offsets):
        assert [len(call("ab|ab")) for _ in range(30)] == [3] * 30


def test_timeout_that_other_threads_cause_loses_no_match_and_refuses_nothing():
    class Crowded:
        """A compiled pattern whose timeout strikes after every two matches."""

        def finditer(self, text, position, **options):
            for count, match in enumerate(compiled.finditer(text, position)):
                if count == 2:
                    raise TimeoutError
                yield match

    scanner = _regex_scanner.regex_scanner(r"(a)\1|\b")
    expected, compiled = scanner.scan("aa b aaaa ab"), scanner._compiled
    scanner._compiled = Crowded()
    assert (
        scanner.scan("aa b aaaa ab")
        == expected
        == [(0, 2), (3, 3), (4, 4), (5, 7), (7, 9), (10, 10), (12, 12)]
    )
