"""The merges of a model, as one string. A tuple for each would take most of a tokenizer's memory."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any, overload

from tokfw import LoadError

Pair = tuple[str, str]

# The last is a lone surrogate, which no token has.
_SEPARATORS = (" ", "\0", "\udc00")


class MergeList(Sequence[Pair]):
    """A read-only list of pairs. `text` holds all their parts, with `separator` between."""

    def __init__(self, text: str, separator: str, count: int) -> None:
        self.text, self.separator, self._count = text, separator, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pair]:
        parts = iter(self.text.split(self.separator) if self._count else ())
        return zip(parts, parts, strict=True)

    @cached_property
    def _pairs(self) -> tuple[Pair, ...]:
        return tuple(self)

    @overload
    def __getitem__(self, index: int) -> Pair: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Pair]: ...
    def __getitem__(self, index: int | slice) -> Pair | Sequence[Pair]:
        return self._pairs[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, MergeList) and other.separator == self.separator:
            return other.text == self.text
        return isinstance(other, list | tuple | MergeList) and list(other) == list(self)

    def __repr__(self) -> str:
        return repr(list(self))


def as_merge_list(merges: Any) -> MergeList:
    """Takes pairs, or strings such as "a b"."""
    if isinstance(merges, MergeList):
        return merges
    if isinstance(merges, str | dict) or not isinstance(merges, Iterable):
        raise LoadError(f"merges must be a list, not {merges!r:.60}")
    merges = merges if isinstance(merges, list | tuple) else list(merges)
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
