"""Truncation as arithmetic: which tokens of each sequence stand in which window."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tokfw._components import Slot, Special
from tokfw._errors import InputError
from tokfw._options import Truncation


class Windows(NamedTuple):
    """A sequence of `length` tokens, in windows of `keep` that overlap by `stride`."""

    length: int
    keep: int
    stride: int = 0
    from_left: bool = False

    @property
    def windows(self) -> int:
        if self.length <= self.keep:
            return 1
        if not self.keep:  # nothing fits: an empty window, and the whole overflows
            return 2
        return 1 - (self.keep - self.length) // (self.keep - self.stride)

    def window(self, number: int) -> range:
        if not self.keep:
            return range(self.length if number else 0)
        start = number * (self.keep - self.stride)
        end = min(start + self.keep, self.length)
        return range(self.length - end, self.length - start) if self.from_left else range(start, end)


def cut(lengths: Sequence[int], truncation: Truncation | None, added: int) -> list[Windows]:
    """How to cut one or two sequences so that they fit beside `added` template tokens."""
    if truncation is None:
        return [Windows(length, length) for length in lengths]
    room, stride = truncation.max_length - added, truncation.stride
    if room < 0:
        raise InputError(f"max_length {truncation.max_length} is less than the template's {added} tokens")
    keeps = lengths if sum(lengths) <= room else _shares(lengths, room, truncation)
    for length, keep in zip(lengths, keeps, strict=True):
        # In tokenizers a text of a pair may be left no room at all, whatever the stride.
        if stride and keep < length and stride >= keep and (keep or len(lengths) == 1):
            raise InputError(
                f"the stride {stride} must be less than the {keep} tokens that max_length "
                f"{truncation.max_length} leaves for the sequence"
            )
    from_left = truncation.direction == "left"
    return [Windows(n, min(keep, n), stride, from_left) for n, keep in zip(lengths, keeps, strict=True)]


def _shares(lengths: Sequence[int], room: int, truncation: Truncation) -> list[int]:
    if not room:
        return [0] * len(lengths)
    if truncation.strategy == "longest_first":
        if len(lengths) == 1:
            return [room]
        shorter = min(*lengths, room // 2)
        return [room - shorter, shorter] if lengths[0] > lengths[1] else [shorter, room - shorter]
    target, keeps = int(truncation.strategy == "only_second"), list(lengths)
    if target >= len(lengths):
        raise InputError('the strategy "only_second" needs a pair, but a single sequence is too long')
    other = sum(lengths) - lengths[target]
    if other >= room:
        raise InputError(
            f'max_length {truncation.max_length} cannot be met with "{truncation.strategy}": '
            f"the other sequence has {other} tokens, and there is room for {room}"
        )
    keeps[target] = room - other
    return keeps


def _order(template: Sequence[Special | Slot]) -> list[int]:
    """The sequences that a template holds, in its order."""
    return list(dict.fromkeys(part.sequence for part in template if isinstance(part, Slot)))


def overflow_count(cuts: Sequence[Windows], template: Sequence[Special | Slot]) -> int:
    return math.prod(cuts[sequence].windows for sequence in _order(template)) - 1


def overflow_numbers(cuts: Sequence[Windows], position: int, template: Sequence[Special | Slot]) -> list[int]:
    """Which window of each sequence stands in an overflow window, in the order of tokenizers."""
    numbers = [0] * len(cuts)
    outer, *inner = _order(template)
    first, second = divmod(position, cuts[inner[0]].windows if inner else 1)
    if first + 1 < cuts[outer].windows:
        numbers[outer] = first + 1
    else:  # the outer sequence's first window comes last, beside all but the first of the other
        second += 1
    if inner:
        numbers[inner[0]] = second
    return numbers
