"""GPT-2's byte alphabet: one visible character for each of the 256 bytes."""

import codecs

_VISIBLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]

BYTE_ALPHABET = "".join(chr(b if b in _VISIBLE else 0x100 + _HIDDEN.index(b)) for b in range(256))
"""`BYTE_ALPHABET[byte]` is the character that stands for a byte: "Ġ" for a space."""

_BYTES = {ord(character): byte for byte, character in enumerate(BYTE_ALPHABET)}


def to_alphabet(data: bytes) -> str:
    """Spells bytes in the byte alphabet: b" a" gives "Ġa"."""
    return codecs.charmap_decode(data, "strict", BYTE_ALPHABET)[0]


def from_alphabet(token: str) -> bytes | None:
    """The bytes that a token spells, or None if it has a character outside the alphabet."""
    try:
        return codecs.charmap_encode(token, "strict", _BYTES)[0]
    except UnicodeEncodeError:
        return None
