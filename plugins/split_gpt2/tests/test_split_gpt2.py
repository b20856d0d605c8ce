import pytest
from patterns import check_scanner, scan
from tiktoken_ext.openai_public import r50k_pat_str

from tokfw.text import to_oniguruma
from tokfw_plugins.split_gpt2 import _SPELLINGS, tokfw_scanner


@pytest.mark.parametrize("pattern", _SPELLINGS, ids=range(len(_SPELLINGS)))
def test_matches_are_those_of_regex_and_of_tokenizers(pattern):
    check_scanner(tokfw_scanner(pattern), pattern)


def test_last_space_of_a_run_goes_to_the_next_word():
    assert scan(_SPELLINGS[0], "a   b") == [(0, 1), (1, 3), (3, 5)]


def test_pattern_of_tiktoken_is_claimed():
    assert tokfw_scanner(to_oniguruma(r50k_pat_str)) is not None


def test_longer_pattern_is_not_claimed():
    assert tokfw_scanner("x|" + _SPELLINGS[0]) is None
