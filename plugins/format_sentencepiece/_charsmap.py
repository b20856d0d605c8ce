"""SentencePiece's table of replacements: a double-array trie over UTF-8, then the texts that it points to."""

import base64
import re
import sys
from array import array
from collections.abc import Collection, Iterator

from tokfw import Edit, LoadError

# sentencepiece's own rules have keys of at most four characters. A damaged trie may have a cycle.
LONGEST_KEY = 256


class Charsmap:
    """Finds the longest key at each place of a text, and passes over the pieces that are spared."""

    def __init__(self, encoded: str, spared: Collection[str] = ()) -> None:
        try:
            table = base64.b64decode(encoded, validate=True)
        except ValueError as error:
            raise LoadError(f"the charsmap is not base64: {error}") from None
        size = int.from_bytes(table[:4], "little")
        if table and (size % 4 or not 0 < size < len(table) - 4 or table[-1]):
            raise LoadError(f"the charsmap is damaged: a trie of {size} bytes does not fit its {len(table)}")
        self.units = array("I", table[4 : 4 + size] or bytes(4))
        if sys.byteorder == "big":
            self.units.byteswap()
        self.root = _offset(self.units[0])
        self.replacements = table[4 + size :]
        try:
            self.replacements.decode()
        except UnicodeDecodeError:
            raise LoadError("the charsmap is damaged: its replacements are not UTF-8") from None
        self._spared = frozenset(spared)
        self._spared_lengths: dict[str, list[int]] = {}
        for initial, length in sorted({(piece[0], len(piece)) for piece in spared if piece}, reverse=True):
            self._spared_lengths.setdefault(initial, []).append(length)
        self._candidate: re.Pattern[str] | None = None  # the kernel does not need it

    def matches(self, text: str) -> Iterator[Edit]:
        """An edit for each key, and one that changes nothing for each other space and each spared piece."""
        at, self._candidate = 0, self._candidate or self._compile_candidate()
        while candidate := self._candidate.search(text, at):
            start = candidate.start()
            match = self._spared_at(text, start) or self._key_at(text, start)
            if match or text[start] == " ":
                yield match or Edit(start, start + 1, text[start])
            at = match.end if match else start + 1

    def _spared_at(self, text: str, start: int) -> Edit | None:
        for length in self._spared_lengths.get(text[start], ()):
            if (piece := text[start : start + length]) in self._spared:
                return Edit(start, start + len(piece), piece)
        return None

    def _key_at(self, text: str, start: int) -> Edit | None:
        node, end, leaf = self.root, start, 0
        for at in range(start, min(len(text), start + LONGEST_KEY)):
            step = self._step(node, text[at])
            if step is None:
                break
            node, ends_key = step
            if ends_key:
                end, leaf = at + 1, node
        return Edit(start, end, self.replacement(leaf)) if end > start else None

    def _step(self, node: int, character: str) -> tuple[int, bool] | None:
        """The node after a character, and whether a key ends there."""
        units, unit = self.units, 0
        for byte in character.encode():
            node ^= byte
            if not byte or node >= len(units) or (unit := units[node]) & 0x800000FF != byte:
                return None
            node ^= _offset(unit)
        return node, bool(unit & 0x100)

    def replacement(self, leaf: int) -> str:
        """The text for the key that ends at this node."""
        try:
            start = self.units[leaf] & 0x7FFFFFFF
            return self.replacements[start : self.replacements.index(0, start)].decode()
        except (IndexError, ValueError):
            raise LoadError(f"the charsmap is damaged: its node {leaf} has no replacement") from None

    def _compile_candidate(self) -> re.Pattern[str]:
        """Finds where a match may start. Most letters start a key only if a combining mark follows."""
        ascii_ = [chr(code) for code in range(128)]
        plain = ""
        for character in ascii_:
            step = self._step(self.root, character)
            keyed = step and (step[1] or any(self._step(step[0], following) for following in ascii_))
            if not (keyed or character == " " or character in self._spared_lengths):
                plain += character
        return re.compile(rf"[^{re.escape(plain)}]|.(?=[^\0-\x7f])" if plain else ".", re.DOTALL)


def _offset(unit: int) -> int:
    return (unit >> 10) << (8 if unit & 0x200 else 0)
