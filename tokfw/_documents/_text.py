"""Decodes users' text files. A byte-order mark is no part of the text, and line ends are kept."""

import codecs
import os
from pathlib import Path

from tokfw._display import escaped
from tokfw._errors import InputError, warn
from tokfw._inputs import as_text
from tokfw.files import codec_of

# This error handler puts a lone surrogate in the place of bad bytes, which spoils their record and no other.
SPOIL, SPOILT = "tokfw-spoil", "\udcff"
codecs.register_error(SPOIL, lambda error: (SPOILT, error.end))


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
        b"    ".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r:.60} is no text encoding. Some are utf-8, utf-16-le, cp1252, latin-1 and shift_jis."
        ) from None


def may_be_utf_16(head: bytes, encoding: str | None) -> bool:
    """Whether bytes are read as UTF-8 only by default, and have NULs, as UTF-16 with no mark does."""
    return encoding is None and codec_of(head) == "utf-8" and b"\0" in head


def warn_of_nuls(name: str) -> None:
    warn(f"{name} has NUL bytes, and is read as UTF-8. If it is UTF-16, say so: --encoding utf-16-le.")


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text of a file's content. Errors call it `name`."""
    if encoding is not None:
        check_encoding(encoding)
    codec = codec_of(data, encoding)
    label = codec.upper().removesuffix("-SIG")
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        at = error.start + len(data) - len(error.object)  # the mark counts too
        line = data[:at].decode(codec, "replace").count("\n") + 1
        is_marked = codec_of(data, "ascii") != "ascii"
        cure = "It is cut off or damaged." if is_marked else "Name its encoding, as in --encoding cp1252."
        raise InputError(
            f"{name} is not {label}: byte {at} (0x{data[at]:02X}, in line {line}) is invalid. {cure}"
        ) from None
    except UnicodeError as error:
        raise InputError(f"{name} is not {label}: {error}") from None
    if may_be_utf_16(data, encoding):
        warn_of_nuls(name)
    return text if encoding in (None, "utf-8") else as_text(text, name)  # some codecs make lone surrogates


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    name = escaped(os.fspath(path))
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    return decode_text(data, name, encoding)
