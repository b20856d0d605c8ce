"""Keeps a model's merges in one string. A tuple for each merge would take most of a tokenizer's memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, overload

from tokfw import LoadError

Pair = tuple[str, str]

# A list uses the first of these that is in none of its tokens. The last, a lone surrogate, is not text.
_SEPARATORS = (" ", "\0", "\udc00")


class MergeList(Sequence[Pair]):
    """A read-only list of pairs. For [("a", "b"), ("ab", "c")], `text` is "a b ab c"."""

    # The pairs as objects, which only indexing needs.
    _pairs: tuple[Pair, ...] | None = None

    def __init__(self, text: str, separator: str, count: int) -> None:
        self.text, self.separator, self._count = text, separator, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pair]:
        parts = iter(self.text.split(self.separator) if self._count else ())
        return zip(parts, parts, strict=True)

    @overload
    def __getitem__(self, index: int) -> Pair: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Pair]: ...
    def __getitem__(self, index: int | slice) -> Pair | Sequence[Pair]:
        if self._pairs is None:
            self._pairs = tuple(self)
        return self._pairs[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, MergeList) and other.separator == self.separator:
            return other.text == self.text
        return isinstance(other, list | tuple | MergeList) and list(other) == list(self)

    def __repr__(self) -> str:
        return repr(list(self))


def as_merge_list(merges: Any) -> MergeList:
    """Converts a list of pairs, or of strings such as "a b"."""
    if isinstance(merges, MergeList):
        return merges
    if isinstance(merges, str | dict) or not isinstance(merges, Iterable):
        raise LoadError(f"merges must be a list, not {merges!r:.60}")
    merges = merges if isinstance(merges, list | tuple) else list(merges)
    # A model has up to half a million merges, so the two usual shapes are checked without a Python loop.
    kinds = set(map(type, merges))
    if kinds <= {str} and set(map(str.count, merges, repeat(" "))) <= {1}:
        return MergeList(" ".join(merges), " ", len(merges))
    is_plain = kinds <= {list, tuple} and set(map(len, merges)) == {2}
    parts = list(chain.from_iterable(merges)) if is_plain else []
    if set(map(type, parts)) != {str}:
        parts = list(chain.from_iterable(map(_as_pair, merges, range(len(merges)))))
    for separator in _SEPARATORS:
        if (text := separator.join(parts)).count(separator) < len(parts):
            return MergeList(text, separator, len(merges))
    raise LoadError("the merges hold a lone surrogate")


def _as_pair(merge: Any, rank: int) -> Pair:
    match merge.split(" ") if isinstance(merge, str) else merge:
        case [str(left), str(right)]:
            return left, right
    raise LoadError(f"merges[{rank}] must be two tokens, not {merge!r:.60}")
