r"""The vocabulary file. A line holds an id, Python's `repr` of a str or of bytes, and a size in bytes.

    11 '\n' 1
    129 b'\x80' 1
    20000 ' Gü' 4

RWKV runs each literal as code. Here it is only matched, so a file can run nothing.
"""

import re

from tokfw import LoadError
from tokfw.text import BYTE_ALPHABET, to_alphabet

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"""
_LINE = re.compile(rf"""([0-9]{{1,9}}) (b?)(['"])((?:{_ESCAPE}|(?!\3)[^\\])+)\3 ([0-9]{{1,9}})""")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
# The model keeps every prefix of a token, which takes the square of its length. The longest real one has 128.
_MAX_TOKEN_BYTES = 1024


def is_vocabulary(head: bytes) -> bool:
    """Whether a file that starts so is one."""
    return bool(re.match(rb"""\s*[0-9]+ b?(['"]).+\1 [0-9]+\s""", head))


def read_vocabulary(text: str) -> dict[str, int]:
    """Each token, spelt in the byte alphabet, and its id."""
    vocab: dict[str, int] = {}
    for number, line in enumerate(re.split("\r\n|\r|\n", text), 1):
        if not line.strip():
            continue
        try:
            token, id_ = _entry(line.strip())
        except ValueError as error:
            raise LoadError(f"line {number} ({line!r:.60}): {error}. Get the file again.") from None
        if vocab.setdefault(token, id_) != id_:
            raise LoadError(f"line {number} ({line!r:.60}) repeats the token of the id {vocab[token]}")
    for byte, token in enumerate(BYTE_ALPHABET):
        if token not in vocab:
            raise LoadError(f"the byte {byte:#04x} has no token. The file is cut off: get it again.")
    return vocab


def _entry(line: str) -> tuple[str, int]:
    match = _LINE.fullmatch(line)
    if match is None:
        raise ValueError("this is not an id, a quoted token and a size")
    id_, is_bytes, _, body, size = match.groups()
    data = re.sub(_ESCAPE, _unescaped, body).encode("latin-1" if is_bytes else "utf-8")
    if len(data) != int(size) or len(data) > _MAX_TOKEN_BYTES:
        raise ValueError(f"the token has {len(data)} bytes, and must have {size}, at most {_MAX_TOKEN_BYTES}")
    return to_alphabet(data), int(id_)


def _unescaped(escape: re.Match[str]) -> str:
    letter, digits = escape[0][1], escape[0][2:]
    if digits and int(digits, 16) > 0x10FFFF:
        raise ValueError(f"{escape[0]} is no character")
    return chr(int(digits, 16)) if digits else _LETTERS.get(letter, letter)
