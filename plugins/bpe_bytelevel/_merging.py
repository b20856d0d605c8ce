"""The BPE algorithm: join the two neighbours whose merge comes first in the list, until no merge applies.

With the merges "l o", "lo w" and "e r", the word "lower" goes through

    l o w e r  >  lo w e r  >  low e r  >  low er

`merge` says just that. `merge_by_queue` gives the same result faster for a long word, and can drop merges.
"""

from collections.abc import Callable, Mapping
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import NamedTuple


class Symbol(NamedTuple):
    """A token of a word that is being merged, and the number of the word's bytes that it covers."""

    id: int
    size: int


Merges = Mapping[tuple[int, int], tuple[int, int]]
"""For each pair of ids that merges: its rank in the list of merges, and the id that it makes."""

# A merge that can be made: its rank, the position of its left symbol, and the id that it makes.
_Candidate = tuple[int, int, int]


def merge(symbols: list[Symbol], merges: Merges, down_to: int = 1) -> list[Symbol]:
    """Applies the merge of the lowest rank, at its leftmost place, again and again."""
    while len(symbols) > down_to:
        pairs = [(left.id, right.id) for left, right in pairwise(symbols)]
        best = min(filter(merges.__contains__, pairs), key=merges.__getitem__, default=None)
        if best is None:
            break
        at, (_, merged_id) = pairs.index(best), merges[best]
        merged = Symbol(merged_id, symbols[at].size + symbols[at + 1].size)
        symbols = [*symbols[:at], merged, *symbols[at + 2 :]]
    return symbols


def merge_by_queue(
    symbols: list[Symbol], merges: Merges, drops: Callable[[], bool] | None = None
) -> list[Symbol]:
    """As `merge`, in n log n steps: the candidates wait in a heap, so no step searches the whole word.

    Under dropout, `drops` is asked about each candidate whose turn has come.
    """
    ids, sizes, count = [symbol.id for symbol in symbols], [symbol.size for symbol in symbols], len(symbols)
    # The symbols form a linked list. One that has joined its left neighbour is left with the size 0.
    before, after = list(range(-1, count)), list(range(1, count + 1))

    def candidate_at(left: int) -> _Candidate | None:
        if left < 0 or not sizes[left] or after[left] == count:
            return None
        found = merges.get((ids[left], ids[after[left]]))
        return found and (found[0], left, found[1])

    queue = list(filter(None, map(candidate_at, range(count))))
    heapify(queue)
    while best := _pop(queue, drops):
        _, left, merged_id = best
        if candidate_at(left) != best:  # An earlier merge has taken one of its two symbols.
            continue
        right = after[left]
        ids[left], sizes[left], sizes[right] = merged_id, sizes[left] + sizes[right], 0
        after[left], before[after[right]] = after[right], left
        for new in filter(None, (candidate_at(before[left]), candidate_at(left))):
            heappush(queue, new)
    return [Symbol(id_, size) for id_, size in zip(ids, sizes, strict=True) if size]


def _pop(queue: list[_Candidate], drops: Callable[[], bool] | None) -> _Candidate | None:
    """Takes the best candidate that is not dropped. As in tokenizers, the dropped ones go back for later."""
    dropped = []
    while queue and drops and drops():
        dropped.append(heappop(queue))
    if not queue:
        return None
    best = heappop(queue)
    for candidate in dropped:
        heappush(queue, candidate)
    return best
