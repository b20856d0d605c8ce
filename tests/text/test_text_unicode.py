import pytest
from patterns import EVERY_CHARACTER, scan
from tokenizers import Regex, normalizers

from tokfw import InputError
from tokfw.text import WHITE_SPACE, class_table, ranges, scanning


def reference_members(pattern, text=EVERY_CHARACTER):
    return normalizers.Replace(Regex(f"(?:(?!{pattern})\\O)+"), "").normalize_str(text)


def characters(name):
    return "".join(chr(code) for first, last in ranges(name) for code in range(first, last + 1))


@pytest.mark.parametrize("name", ["L", "Lu", "Mn", "N", "S", "White_Space"])
def test_ranges_are_those_of_tokenizers(name):
    assert characters(name) == reference_members(rf"\p{{{name}}}")


def test_white_space_is_the_property():
    assert characters("White_Space") == WHITE_SPACE


def test_unknown_class_is_an_error_that_lists_the_known():
    with pytest.raises(InputError, match=r"'Letters'.* Lu,"):
        ranges("Letters")


def test_last_class_wins_in_a_table():
    table = class_table([(ord("x"), [(97, 99)]), (ord("y"), [(98, 98)])], other=ord("."))
    assert "abcd\U0010ffff".translate(table) == "xyx.."


def test_scanners_know_unicode_16_and_no_later():
    assert list(scanning.classify("\U0001fae9\U0001faea")) == [scanning.SIGN, scanning.OTHER, 0]


@pytest.mark.parametrize(
    "pattern",
    [r"\w", r"[\w]", r"\d", r"\h", r"[[:punct:]]", r"\p{Han}", r"[\p{L}&&[^\p{Hani}]]", r"(?i:[a-z])"],
)
def test_class_in_a_pattern_has_the_members_it_has_in_tokenizers(pattern):
    ours = "".join(EVERY_CHARACTER[start:end] for start, end in scan(f"{pattern}+", EVERY_CHARACTER))
    assert ours == reference_members(pattern)
