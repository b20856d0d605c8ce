"""The readers in tokfw.files."""

import pytest

from tokfw import LoadError, Tokenizer
from tokfw.files import codec_of, parse_json

TEXT = "Tide at noon: 5 m, 潮\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_wins_over_the_named_encoding_and_is_dropped(codec):
    data = ("\ufeff" + TEXT).encode(codec)
    assert data.decode(codec_of(data, "cp1252")) == data.decode(codec_of(data)) == TEXT


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_without_a_mark_only_utf_16_is_guessed(codec):
    assert codec_of(TEXT.encode(codec)) == codec
    assert codec_of(TEXT.encode(codec), "cp1252") == "cp1252"


@pytest.mark.parametrize("data", [b"", b"\0", b"a\0", b"\0" * 99, b"one\0two\0six\0" * 50, b"a" + b"\0" * 99])
def test_other_text_with_nuls_is_utf_8(data):
    assert codec_of(data) == "utf-8"


@pytest.mark.parametrize("text", ["hello", " gpt2", "t", "", "path/to/tokenizer.json"])
def test_text_that_is_not_json_is_called_so(text):
    with pytest.raises(LoadError, match="the text is not JSON"):
        Tokenizer.from_str(text)


@pytest.mark.parametrize("text", ["{hello", "[a, b", "{'a': 1", '{"a": True'])
def test_bad_json_is_not_called_cut_off(text):
    with pytest.raises(LoadError, match="is not valid JSON"):
        parse_json(text, "it")


def test_json_that_ends_anywhere_early_is_called_cut_off():
    text = r'{"a": [true, false, null, -1.5e-3, "\u00e9\ud83e\udda9\n"], "b": {}}'
    for end in range(1, len(text)):
        with pytest.raises(LoadError, match="is cut off"):
            parse_json(text[:end], "it")
