import pytest
from hypothesis import given
from patterns import SHORT_TEXTS, disagreements, patterns_in, regex_matches, scan
from samples import ADVERSARIAL, awkward_text, fuzzed

from tokfw.text import to_oniguruma
from tokfw_plugins.split_cl100k import _VARIANTS, tokfw_scanner

each_spelling = pytest.mark.parametrize("pattern", _VARIANTS, ids=range(len(_VARIANTS)))


@each_spelling
@given(text=awkward_text)
def test_matches_are_those_of_regex(pattern, text):
    assert list(tokfw_scanner(pattern).scan(text)) == regex_matches(pattern, text)


@each_spelling
def test_matches_are_those_of_tokenizers(pattern):
    assert disagreements(pattern, [*ADVERSARIAL, *SHORT_TEXTS, *fuzzed(500)]) == []


LLAMA3 = next(iter(_VARIANTS))
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


def test_long_s_makes_a_contraction():
    assert scan(LLAMA3, "it'ſa") == [(0, 2), (2, 4), (4, 5)]


def test_only_tiktoken_keeps_final_white_space_whole():
    assert list(tokfw_scanner(to_oniguruma(CL100K)).scan("a\n ")) == [(0, 1), (1, 3)]
    assert scan(LLAMA3, "a\n ") == [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize("name", ["llama3", "qwen3", "gpt-3.5-turbo"])
def test_pattern_of_a_real_file_is_claimed(name):
    (pattern,) = patterns_in(name)
    assert tokfw_scanner(pattern) is not None
