"""Truncation as arithmetic on lengths: which tokens of each sequence stand in which window."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tokfw._errors import InputError
from tokfw._options import Truncation


class Windows(NamedTuple):
    """A sequence of `length` tokens, in windows of `keep` tokens that overlap by `stride`.

    `Windows(5, 3, stride=1)` has the windows `range(0, 3)` and `range(2, 5)`.
    """

    length: int
    keep: int
    stride: int = 0
    from_left: bool = False

    @property
    def windows(self) -> int:
        """How many there are."""
        if self.length <= self.keep:
            return 1
        if not self.keep:  # nothing fits: the first window is empty, and the second holds all the tokens
            return 2
        return 1 + _divided_up(self.length - self.keep, self.keep - self.stride)

    def window(self, number: int) -> range:
        """The positions of a window's tokens. Window 0 is the one that is kept."""
        if not self.keep:
            return range(self.length if number else 0)
        start = number * (self.keep - self.stride)
        end = min(start + self.keep, self.length)
        return range(self.length - end, self.length - start) if self.from_left else range(start, end)


def cut(lengths: Sequence[int], truncation: Truncation | None, added: int) -> list[Windows]:
    """How to cut sequences of these lengths so that they fit beside a template's `added` tokens."""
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
    return [Windows(n, keep, stride, from_left) for n, keep in zip(lengths, keeps, strict=True)]


def _shares(lengths: Sequence[int], room: int, truncation: Truncation) -> list[int]:
    """How many tokens each sequence keeps, where they do not all fit. The shares add up to `room`."""
    keeps = list(lengths)
    if truncation.strategy == "longest_first" or not room:
        # From the shortest to the longest, each takes at most an equal part of the room that is left.
        for done, sequence in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
            keeps[sequence] = min(lengths[sequence], room // (len(lengths) - done))
            room -= keeps[sequence]
        return keeps
    target = int(truncation.strategy == "only_second")
    if target >= len(lengths):
        raise InputError('the strategy "only_second" needs a pair, but a single sequence is too long')
    other = sum(lengths) - lengths[target]
    if other >= room:
        others = "sequence has" if len(lengths) == 2 else "sequences have"
        raise InputError(
            f'max_length {truncation.max_length} cannot be met with "{truncation.strategy}": '
            f"the other {others} {other} tokens, and there is room for {room}"
        )
    keeps[target] = room - other
    return keeps


def overflow_count(cuts: Sequence[Windows], order: Sequence[int]) -> int:
    """Each combination of the sequences' windows overflows, except that of their first windows.

    `order` has the numbers of the sequences, in the template's order.
    """
    return math.prod(cuts[sequence].windows for sequence in order) - 1


def overflow_numbers(cuts: Sequence[Windows], order: Sequence[int], position: int) -> list[int]:
    """Which window of each sequence stands in the overflow window at this position.

    The order is that of tokenizers. For a pair with two windows each it is (1, 0), (1, 1), (0, 1): the
    numbers count up like digits, and the combinations with the first sequence's first window come last.
    """
    numbers = [0] * len(cuts)
    outer, *inner = order
    first, rest = divmod(position, math.prod(cuts[sequence].windows for sequence in inner))
    if first + 1 < cuts[outer].windows:
        numbers[outer] = first + 1
    else:
        rest += 1  # all zeros is the window that is kept
    for sequence in reversed(inner):
        rest, numbers[sequence] = divmod(rest, cuts[sequence].windows)
    return numbers


def _divided_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
