"""Sets of code points as inclusive ranges, pinned to Unicode 16 whatever Python knows."""

import functools
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

from tokfw._errors import InputError

Ranges = tuple[tuple[int, int], ...]

CODE_POINTS = 0x110000

WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B)))
WHITE_SPACE += "\u2028\u2029\u202f\u205f\u3000"
"""Unicode's White_Space. `str.isspace` also takes U+001C to U+001F."""


@functools.cache
def ranges(name: str) -> Sequence[tuple[int, int]]:
    """The sorted, inclusive ranges of a general category ("L", "Lu") or of "White_Space" in Unicode 16."""
    from tokfw.text._category_table import CATEGORIES

    if name not in CATEGORIES:
        raise InputError(f"{name!r} is not a class of characters. The classes: {', '.join(CATEGORIES)}.")
    return unpack(CATEGORIES[name])


def class_table(classes: Iterable[tuple[int, Iterable[tuple[int, int]]]], other: int = 0) -> bytes:
    """Each code point's class, for `str.translate`, from (class, ranges) pairs. The last pair wins."""
    table = bytearray([other]) * CODE_POINTS
    for value, members in classes:
        byte = bytes([value])
        for first, last in members:
            table[first : last + 1] = byte * (last + 1 - first)
    return bytes(table)


def unpack(steps: str) -> Ranges:
    """Reads a generated table, in which each number is the step to the next start or end of a range."""
    ends = accumulate(map(int, steps.split()))
    return tuple(zip(ends, ends, strict=True))


def union(*sets: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(chain(*sets)):
        if not merged or first > merged[-1][1] + 1:
            merged.append((first, last))
        elif last > merged[-1][1]:
            merged[-1] = (merged[-1][0], last)
    return tuple(merged)


def complement(members: Ranges) -> Ranges:
    firsts = [0, *(last + 1 for _, last in members)]
    lasts = [*(first - 1 for first, _ in members), CODE_POINTS - 1]
    return tuple((first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last)


def intersection(*sets: Ranges) -> Ranges:
    return sets[0] if len(sets) == 1 else complement(union(*map(complement, sets)))


def ranges_of(characters: Iterable[str]) -> Ranges:
    return union((code, code) for code in map(ord, characters))
