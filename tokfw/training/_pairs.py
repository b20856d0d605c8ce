"""Counts pairs of neighbours while they merge. This is the definition; `_pairs_kernel` is its copy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

NOTHING = -1
"""The symbol between two words, and in the place of one that has joined its left neighbour."""


class Pairs:
    """Words end to end, as a linked list. A merge visits only the places where its pair stands."""

    def __init__(self, words: Iterable[tuple[Sequence[int], int]]) -> None:
        self._symbols, self._weights = [NOTHING], [0]
        for symbols, weight in words:
            self._symbols += [*symbols, NOTHING]
            self._weights += [weight] * (len(symbols) + 1)
        size = len(self._symbols)
        self._before, self._after = list(range(-1, size - 1)), list(range(1, size + 1))
        self._counts: Counter[tuple[int, int]] = Counter()
        self._places: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        self._unqueued: set[tuple[int, int]] = set()
        self._queue: list[tuple[int, int, int]] = []
        for place in range(size - 1):
            self._add(place)

    def pop(self) -> tuple[int, int, int] | None:
        """The most frequent pair not yet given, and its count. Of equal ones, that of the lowest symbols."""
        for pair in self._unqueued:
            if self._counts[pair]:
                heappush(self._queue, (-self._counts[pair], *pair))
        self._unqueued.clear()
        while self._queue:  # a queued count can only have fallen, so it is corrected when it comes up
            queued, left, right = heappop(self._queue)
            count = self._counts[left, right]
            if count == -queued:
                return left, right, count
            if count:
                heappush(self._queue, (-count, left, right))
        return None

    def merge(self, left: int, right: int, new: int) -> None:
        """Joins the pair that `pop` gave last into a symbol not used before, from left to right."""
        for place in self._places.pop((left, right)):
            if self._pair(place) != (left, right):
                continue
            before, joined = self._before[place], self._after[place]
            for old in (before, place, joined):
                self._remove(old)
            self._symbols[place], self._symbols[joined] = new, NOTHING
            self._after[place], self._before[self._after[joined]] = self._after[joined], place
            self._add(before)
            self._add(place)

    def _pair(self, place: int) -> tuple[int, int]:
        return self._symbols[place], self._symbols[self._after[place]]

    def _add(self, place: int) -> None:
        if NOTHING not in (pair := self._pair(place)):
            self._counts[pair] += self._weights[place]
            self._places[pair].append(place)
            self._unqueued.add(pair)

    def _remove(self, place: int) -> None:
        if NOTHING not in (pair := self._pair(place)):
            self._counts[pair] -= self._weights[place]
