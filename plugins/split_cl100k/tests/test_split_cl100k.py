import pytest
from patterns import check_scanner, patterns_in, scan

from tokfw.text import to_oniguruma
from tokfw_plugins.split_cl100k import _VARIANTS, tokfw_scanner


@pytest.mark.parametrize("pattern", _VARIANTS, ids=range(len(_VARIANTS)))
def test_matches_are_those_of_regex_and_of_tokenizers(pattern):
    check_scanner(tokfw_scanner(pattern), pattern)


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
