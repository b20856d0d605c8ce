"""Where each message stands in a rendering, as far as its trace shows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from tokfw.chat._labels import GENERATED, UNLABELLED, message_of
from tokfw.chat._markers import Span
from tokfw.chat._template import Rendering

_TYPED_TEXT = re.compile(f"[^{UNLABELLED}{chr(GENERATED)}]+")


class Words(NamedTuple):
    """A stretch of text that the caller gave. `message` is None for a variable, such as `tools`."""

    start: int
    end: int
    message: int | None
    label: int


class Layout:
    """Two things show a message's place: its words, and the block of text that its round of a loop wrote.

    Either may be missing. A message may be empty, and a template may write it outside any loop.
    """

    def __init__(self, rendering: Rendering) -> None:
        self.length = len(rendering.text)
        self.blocks: dict[int, Span] = {}
        for (start, message), (end, _) in pairwise(rendering.rounds):
            known = self.blocks.get(message, (0, 0)) if message is not None else (0, 0)
            if message is not None and end - start > known[1] - known[0]:
                self.blocks[message] = start, end
        found = list(_words_in(rendering.labels))
        at_home = {words.message for words in found if self._is_in_own_block(words)}
        # A template may repeat a message's words in another turn, as a tool's name before its result.
        self.words = [
            words for words in found if words.message not in at_home or self._is_in_own_block(words)
        ]
        self._by_message: dict[int | None, list[Words]] = {}
        for words in self.words:
            self._by_message.setdefault(words.message, []).append(words)

    def _is_in_own_block(self, words: Words) -> bool:
        start, end = (0, 0) if words.message is None else self.blocks.get(words.message, (0, 0))
        return start <= words.start < end

    def words_of(self, message: int | None) -> list[Words]:
        return self._by_message.get(message, [])

    def words_before(self, position: int, but: int | None = -1) -> Words | None:
        """The last words before this position, leaving out those of the message `but`."""
        for i in reversed(range(bisect_right(self.words, position, key=attrgetter("end")))):
            if self.words[i].message != but:
                return self.words[i]
        return None

    def end_of_words_before(self, position: int, but: int | None = -1) -> int:
        words = self.words_before(position, but)
        return words.end if words else 0

    def start_of_words_after(self, position: int, but: int | None = -1) -> int:
        """Where the next words start, leaving out those of the message `but`."""
        for i in range(bisect_left(self.words, position, key=attrgetter("start")), len(self.words)):
            if self.words[i].message != but:
                return self.words[i].start
        return self.length


def _words_in(labels: str) -> Iterator[Words]:
    for typed in _TYPED_TEXT.finditer(labels):
        start = typed.start()
        # Nearly always, the template writes something between two messages.
        is_one_run = typed[0].count(typed[0][0]) == len(typed[0])
        runs = [(typed[0][0], len(typed[0]))] if is_one_run else _runs(typed[0])
        for label, length in runs:
            yield Words(start, start + length, message_of(ord(label)), ord(label))
            start += length


def _runs(labels: str) -> list[tuple[str, int]]:
    return [(label, len(list(run))) for label, run in groupby(labels)]
