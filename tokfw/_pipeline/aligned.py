"""Text that remembers where each of its characters came from."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple


class Aligned(NamedTuple):
    """Character `i` of `text` stands for `original[starts[i]:ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]
    base: int
    """Where the piece began in the original when it was cut out. Text inserted in front gets this offset."""

    @classmethod
    def of(cls, text: str, at: int = 0) -> "Aligned":
        """Unchanged text that begins at this position of the original."""
        return cls(text, range(at, at + len(text)), range(at + 1, at + len(text) + 1), at)

    def cut(self, start: int, end: int) -> "Aligned":
        """The piece `text[start:end]`."""
        base = self.starts[start] if start < len(self.text) else self.base
        return Aligned(self.text[start:end], self.starts[start:end], self.ends[start:end], base)

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """The span of the original that `text[start:end]` stands for."""
        if start < end:
            return self.starts[start], self.ends[end - 1]
        at = self.starts[start] if start < len(self.text) else self.ends[-1]
        return at, at

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Aligned":
        """The text after these edits.

        Each new character stands for all that its edit replaces. An insertion replaces nothing, and stands
        for the character before it.
        """
        parts: list[str] = []
        starts, ends, done = array("I"), array("I"), 0
        for start, end, new in edits:
            parts += self.text[done:start], new
            starts.extend(self.starts[done:start])
            ends.extend(self.ends[done:start])
            first, last = self.origin(min(start, end - 1), end) if end else (self.base, self.base)
            starts.extend(repeat(first, len(new)))
            ends.extend(repeat(last, len(new)))
            done = end
        if not parts:
            return self
        starts.extend(self.starts[done:])
        ends.extend(self.ends[done:])
        return Aligned("".join(parts) + self.text[done:], starts, ends, self.base)
