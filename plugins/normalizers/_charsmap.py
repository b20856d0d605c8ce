"""SentencePiece's table of replacements: a double-array trie over UTF-8, then the texts that it points to."""

import array
import binascii
import sys

from tokfw import LoadError

_LABEL = 0x800000FF  # with the top bit, which only a unit that holds a value has
_ENDS_KEY = 0x100
_VALUE = 0x7FFFFFFF


def _offset(unit: int) -> int:
    return (unit >> 10) << (8 if unit & 0x200 else 0)


def _damaged(fault: str) -> LoadError:
    return LoadError(f"Precompiled.precompiled_charsmap is damaged: {fault}. Get the file again.")


class Charsmap:
    """Reads the table from base64. A trie that leads outside the table is refused where it does."""

    def __init__(self, encoded: str) -> None:
        try:
            data = binascii.a2b_base64(encoded + "=" * (-len(encoded) % 4), strict_mode=True)
        except ValueError:
            raise _damaged("it is not base64") from None
        size = int.from_bytes(data[:4], "little")
        if size == 0 or size % 4 or 4 + size > len(data):
            raise _damaged(f"its {len(data)} bytes cannot hold a trie of {size}")
        self.units = array.array("I", data[4 : 4 + size])
        if sys.byteorder == "big":
            self.units.byteswap()
        self.texts = data[4 + size :]
        try:
            self.texts.decode()
        except UnicodeDecodeError:
            raise _damaged("its replacements are not UTF-8") from None
        self.root = _offset(self._unit(0))
        self._unit(self.root | 0xFF)

    def shortest_match(self, key: bytes) -> str | None:
        """The replacement for the shortest start of `key` that has one."""
        node = self.root
        for byte in key:
            unit = self._unit(node ^ byte)
            if byte == 0 or unit & _LABEL != byte:
                break
            node ^= byte ^ _offset(unit)
            if unit & _ENDS_KEY:
                return self._text(self._unit(node) & _VALUE)
        return None

    def _unit(self, index: int) -> int:
        if index >= len(self.units):
            raise _damaged("its trie leads outside itself")
        return self.units[index]

    def _text(self, start: int) -> str:
        if start > len(self.texts) or b"\x80" <= self.texts[start : start + 1] < b"\xc0":
            raise _damaged("its trie leads to no replacement")
        end = self.texts.find(0, start)
        return self.texts[start : end if end >= 0 else None].decode()
