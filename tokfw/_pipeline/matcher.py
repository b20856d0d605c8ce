"""Finds the added tokens in a text."""

import functools
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping

from tokfw._added import AddedToken
from tokfw.text import WHITE_SPACE, ranges


@functools.cache
def _word_bounds() -> list[int]:
    # Unicode's \w. Its Alphabetic property has four runs of enclosed letters beyond these categories.
    spans = [span for name in ("L", "M", "Nd", "Nl", "Pc") for span in ranges(name)]
    spans += [(0x200C, 0x200D), (0x24B6, 0x24E9), (0x1F130, 0x1F149), (0x1F150, 0x1F169), (0x1F170, 0x1F189)]
    return sorted(bound for first, last in spans for bound in (first, last + 1))


def is_word_character(code: int) -> bool:
    return bisect_right(_word_bounds(), code) % 2 == 1


class Matcher:
    """Finds added tokens by their spellings: the leftmost first, and there the longest."""

    def __init__(self, tokens: Mapping[str, AddedToken]) -> None:
        self.tokens = tokens
        lengths: dict[str, set[int]] = {}
        for spelling in tokens:
            lengths.setdefault(spelling[0], set()).add(len(spelling))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def _candidates(self, text: str) -> Iterator[tuple[int, int, AddedToken]]:
        end = 0
        for first in re.finditer(f"[{re.escape(''.join(self._lengths))}]", text) if self.tokens else ():
            start = first.start()
            for length in self._lengths[first[0]] if start >= end else ():
                if token := self.tokens.get(spelling := text[start : start + length]):
                    end = start + len(spelling)
                    yield start, end, token
                    break

    def split(
        self, text: str, refused: Callable[[AddedToken, int, int], bool]
    ) -> Iterator[tuple[int, int, AddedToken | None]]:
        """The spans of the added tokens, and with None those of the text between them."""
        done = 0
        for start, end, token in self._candidates(text):
            neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
            if token.single_word and any(is_word_character(ord(c)) for c in neighbours):
                continue
            if refused(token, start, end):
                continue
            if token.lstrip:
                start = max(start, done)
                while start > done and text[start - 1] in WHITE_SPACE:
                    start -= 1
            if token.rstrip:
                end = max(end, done)  # the token before it has swallowed that far
                while end < len(text) and text[end] in WHITE_SPACE:
                    end += 1
            if done < start:
                yield done, start, None
            if start < end:
                yield start, end, token
            done = end
        if done < len(text):
            yield done, len(text), None
