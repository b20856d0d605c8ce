"""Users' text files. A byte-order mark picks the encoding and is no part of the text; line ends are kept."""

import codecs
import os
from pathlib import Path

from tokfw._display import escaped
from tokfw._errors import InputError
from tokfw._inputs import as_text

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SAMPLE = 4096
_MANY_NULS = 16


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
        b"    ".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r:.60} is no text encoding. Some are utf-8, utf-16-le, cp1252, latin-1 and shift_jis."
        ) from None


def encoding_of(head: bytes, encoding: str | None = None) -> tuple[str, int]:
    """The encoding of a file that starts with `head`, and the length of its byte-order mark.

    A mark wins over `encoding`, so that one option serves a mix of old files and marked ones.
    """
    if encoding is not None:
        check_encoding(encoding)
    for mark, marked in _MARKS.items():
        if head.startswith(mark):
            return marked, len(mark)
    return encoding or _unmarked_utf_16(head[:_SAMPLE]) or "utf-8", 0


def _unmarked_utf_16(head: bytes) -> str | None:
    """UTF-16 is often valid UTF-8 too, but its NULs give it away: they are all at even or at odd bytes."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    most, fewest = max(even, odd), min(even, odd)
    if most <= min(max(len(head) // 4, 1), _MANY_NULS) or fewest * 8 > most:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text of a file's content. Errors call it `name`."""
    codec, mark = encoding_of(data, encoding)
    try:
        text = data[mark:].decode(codec)
    except UnicodeDecodeError as error:
        at = mark + error.start
        line = data[mark:at].decode(codec, "replace").count("\n") + 1
        cure = "It is cut off or damaged." if mark else "Name its encoding, as in --encoding cp1252."
        raise InputError(
            f"{name} is not {codec.upper()}: byte {at} (0x{data[at]:02X}, in line {line}) is invalid. {cure}"
        ) from None
    except UnicodeError as error:
        raise InputError(f"{name} is not {codec.upper()}: {error}") from None
    return text if encoding is None else as_text(text, name)  # some codecs can make lone surrogates


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    name = escaped(os.fspath(path))
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    return decode_text(data, name, encoding)
