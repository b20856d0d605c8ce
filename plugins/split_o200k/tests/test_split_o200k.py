import pytest
from patterns import check_scanner, patterns_in, scan

from tokfw.text import to_oniguruma
from tokfw_plugins.split_o200k import _VARIANTS, tokfw_scanner


@pytest.mark.parametrize("pattern", _VARIANTS, ids=range(len(_VARIANTS)))
def test_matches_are_those_of_regex_and_of_tokenizers(pattern):
    check_scanner(tokfw_scanner(pattern), pattern)


O200K, TEKKEN = _VARIANTS


def test_word_ends_where_a_capital_follows_a_small_letter():
    assert scan(O200K, "parseXMLFile") == [(0, 5), (5, 12)]


def test_capitals_after_a_caseless_letter_are_a_word_of_their_own():
    assert scan(O200K, "A中BC") == [(0, 2), (2, 4)]


def test_tekken_cuts_off_contractions_and_each_digit():
    assert scan(TEKKEN, "don't12") == [(0, 3), (3, 5), (5, 6), (6, 7)]


def test_pattern_of_gpt_oss_is_claimed_in_both_dialects():
    (pattern,) = patterns_in("gpt-oss")
    assert to_oniguruma(pattern) == pattern == O200K
