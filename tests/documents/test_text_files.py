import codecs

import pytest

import tokfw
from tokfw._documents._text import decode_text, read_text

TEXT = "Grüße\r\nto all\r🦩\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_picks_the_encoding_and_line_ends_are_kept(encoding, tmp_path):
    (tmp_path / "a").write_bytes(("\ufeff" + TEXT).encode(encoding))
    assert read_text(tmp_path / "a") == TEXT
    assert read_text(tmp_path / "a", "cp1252") == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_latin_text_needs_no_mark(encoding):
    assert decode_text(TEXT.encode(encoding), "a") == TEXT


def test_a_few_nuls_are_too_little_to_guess_utf_16_from():
    text = "привет всем " * 9
    with pytest.warns(tokfw.TokfwWarning, match="a has NUL bytes.*--encoding utf-16-le"):
        decode_text(text.encode("utf-16-le"), "a")
    assert decode_text(text.encode("utf-16-le"), "a", "utf-16-le") == text


@pytest.mark.parametrize("text", ["\0", "a\0b", "one\0two\0three\0", "\0" * 50, "seven b\0" * 99], ids=len)
def test_utf_8_may_hold_nul(text):
    with pytest.warns(tokfw.TokfwWarning, match="NUL"):
        assert decode_text(text.encode(), "a") == text


def test_another_encoding_is_an_error_until_it_is_named():
    data = "ok\ncafé au lait".encode("cp1252")
    with pytest.raises(tokfw.InputError, match=r"menu is not UTF-8: byte 6 \(0xE9, in line 2\).*--encoding"):
        decode_text(data, "menu")
    assert decode_text(data, "menu", "cp1252") == "ok\ncafé au lait"


def test_the_byte_in_an_error_counts_the_mark():
    with pytest.raises(tokfw.InputError, match="byte 4 "):
        decode_text(codecs.BOM_UTF16_LE + b"a\0b", "a")


@pytest.mark.parametrize("name", ["klingon", "hex", "rot13", "", "a\0"])
def test_only_a_text_encoding_is_taken(name):
    with pytest.raises(tokfw.InputError, match="is no text encoding"):
        decode_text(b"ab", "a", name)
