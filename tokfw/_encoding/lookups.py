"""Finds the token at a character, and the tokens of a word, in logarithmic time.

Offsets nearly always rise from token to token, but they restart in each of a list of words, and a
normalizer may reorder marks. So a binary search runs over their running maximum, which always rises.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate


class SpanIndex:
    """The offsets of the tokens at some positions."""

    def __init__(self, offsets: Sequence[tuple[int, int]], positions: range) -> None:
        self._spans, self._first = offsets[positions.start : positions.stop], positions.start
        self._highest_ends = list(accumulate((end for _, end in self._spans), max))
        # For each token, the lowest start from there on. An empty span covers nothing, and does not count.
        starts = (start if start < end else float("inf") for start, end in reversed(self._spans))
        self._lowest_starts = list(accumulate(starts, min))[::-1]

    def token_at(self, character: int) -> int | None:
        """The position of the first token that covers a character."""
        # No token before this one reaches the character. If offsets rise, the loop ends in its first round.
        for i in range(bisect_right(self._highest_ends, character), len(self._spans)):
            if self._lowest_starts[i] > character:
                break
            start, end = self._spans[i]
            if start <= character < end:
                return self._first + i
        return None


class WordIndex:
    """The word ids of the tokens at some positions."""

    def __init__(self, word_ids: Sequence[int | None], positions: range) -> None:
        self._positions = array("q", (i for i in positions if word_ids[i] is not None))
        self._words = [word for word in word_ids[positions.start : positions.stop] if word is not None]
        self._highest_words = list(accumulate(self._words, max))

    def tokens_of(self, word: int) -> tuple[int, int] | None:
        """The position of a word's first token, and the one after its last, before any later word."""
        first, stop = bisect_left(self._highest_words, word), bisect_right(self._highest_words, word)
        if first == stop:
            return None
        last = next(i for i in reversed(range(first, stop)) if self._words[i] == word)
        return self._positions[first], self._positions[last] + 1
