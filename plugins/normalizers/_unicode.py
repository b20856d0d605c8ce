"""The Unicode data that the normalizers of tokenizers use, whichever version of Unicode Python has."""

from bisect import bisect_right
from collections.abc import Iterator

from tokfw_plugins.normalizers import _tables


class CharacterSet:
    """Code points, given in hexadecimal as "41-5A 5F" and read on first use."""

    def __init__(self, ranges: str) -> None:
        self._spelling = ranges
        self._bounds: list[int] = []

    @property
    def ranges(self) -> list[tuple[int, int]]:
        """The members as sorted, inclusive ranges."""
        parts = (word.partition("-") for word in self._spelling.split())
        return [(int(first, 16), int(last or first, 16)) for first, _, last in parts]

    def __contains__(self, char: str) -> bool:
        if not self._bounds:
            self._bounds = [bound for first, last in self.ranges for bound in (first, last + 1)]
        return bisect_right(self._bounds, ord(char)) % 2 == 1

    def __iter__(self) -> Iterator[str]:
        return (chr(code) for first, last in self.ranges for code in range(first, last + 1))

    def __str__(self) -> str:
        """The set as it stands between the brackets of a regular expression."""
        return "".join(rf"\U{first:08X}-\U{last:08X}" for first, last in self.ranges)


# Normal forms are those of Unicode 9. Unicode never changes how an assigned character normalizes,
# so Python's data is right for the characters of these two sets, and all others stay as they are.
DECOMPOSABLE = CharacterSet(_tables.DECOMPOSABLE)
COMBINING = CharacterSet(_tables.COMBINING)
"""What may be reordered or composed with the character before it, in any normal form."""

MARKS = CharacterSet(_tables.MARKS)
NONSPACING_MARKS = CharacterSet(_tables.NONSPACING_MARKS)
OTHER = CharacterSet(_tables.OTHER)
"""What BERT cleans out: U+FFFD, and control, format and private characters but for tab and line ends."""

_NEWER_LOWERCASE = {
    chr(int(upper, 16)): chr(int(lower, 16))
    for upper, lower in (word.split(":") for word in _tables.NEWER_LOWERCASE.split())
}


def lowercase(char: str) -> str:
    return _NEWER_LOWERCASE.get(char) or char.lower()


def lowercase_table() -> dict[str, str]:
    """What `lowercase` makes of each character that it changes."""
    return {char: lowercase(char) for char in CharacterSet(_tables.CAPITALS)}
