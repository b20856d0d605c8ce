import pytest
from patterns import check_scanner, patterns_in, scan

from tokfw_plugins.split_deepseek import _VARIANTS, tokfw_scanner


@pytest.mark.parametrize("pattern", _VARIANTS, ids=range(len(_VARIANTS)))
def test_matches_are_those_of_regex_and_of_tokenizers(pattern):
    check_scanner(tokfw_scanner(pattern), pattern)


def test_han_ends_at_u9fa5():
    assert scan("[\u4e00-\u9fa5\u3040-\u30ff]+", "\u303f\u3040\u30ff\u4e00\u9fa5\u9fa6") == [(1, 5)]


def test_all_three_patterns_of_the_real_file_are_claimed():
    parts = [tokfw_scanner(pattern).part for pattern in patterns_in("deepseek-v3")]
    assert parts == ["numbers", "han_and_kana", "words"]
