import pytest
from hypothesis import given
from patterns import SHORT_TEXTS, disagreements, patterns_in, regex_matches, scan
from samples import ADVERSARIAL, awkward_text, fuzzed

from tokfw_plugins.split_deepseek import _VARIANTS, tokfw_scanner

each_spelling = pytest.mark.parametrize("pattern", _VARIANTS, ids=range(len(_VARIANTS)))


@each_spelling
@given(text=awkward_text)
def test_matches_are_those_of_regex(pattern, text):
    assert list(tokfw_scanner(pattern).scan(text)) == regex_matches(pattern, text)


@each_spelling
def test_matches_are_those_of_tokenizers(pattern):
    assert disagreements(pattern, [*ADVERSARIAL, *SHORT_TEXTS, *fuzzed(500)]) == []


def test_han_ends_at_u9fa5():
    assert scan("[\u4e00-\u9fa5\u3040-\u30ff]+", "\u303f\u3040\u30ff\u4e00\u9fa5\u9fa6") == [(1, 5)]


def test_all_three_patterns_of_the_real_file_are_claimed():
    parts = [tokfw_scanner(pattern).part for pattern in patterns_in("deepseek-v3")]
    assert parts == ["numbers", "han_and_kana", "words"]
