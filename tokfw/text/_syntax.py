"""A parsed regular expression: a tree over sets of characters, in no particular dialect.

Classes, letters in any case and anchors have all become sets and lookarounds by now, so whatever runs
the tree needs no knowledge of Unicode.
"""

from collections import defaultdict
from typing import NamedTuple

from tokfw.text._unicode import CODE_POINTS, Ranges, class_table

# A symbol is one byte.
MAX_SYMBOLS = 256


class OneOf(NamedTuple):
    """One character out of `Syntax.sets[number]`."""

    number: int


class Sequence(NamedTuple):
    parts: tuple["Tree", ...]


class Choice(NamedTuple):
    """The first of the options with which the whole pattern matches."""

    options: tuple["Tree", ...]


class Repeat(NamedTuple):
    """The parser lets the body match the empty string only if `most` is 1."""

    body: "Tree"
    least: int
    most: int | None
    lazy: bool


class Atomic(NamedTuple):
    """The body's first match, whether or not the rest of the pattern can follow it."""

    body: "Tree"


class Lookaround(NamedTuple):
    """Inside a lookbehind, the parser allows no atomic group, and a lookahead only at one character."""

    body: "Tree"
    behind: bool
    negated: bool = False


class Capture(NamedTuple):
    body: "Tree"


class Backreference(NamedTuple):
    group: int


Tree = OneOf | Sequence | Choice | Repeat | Atomic | Lookaround | Capture | Backreference


class Syntax(NamedTuple):
    """A whole pattern."""

    tree: Tree
    sets: list[Ranges]
    size: int
    """How many parts the tree has when the required copies of each repeat are written out."""
    has_backreference: bool


class Symbols(NamedTuple):
    r"""Characters that a pattern cannot tell apart share one symbol.

    ` ?\p{L}+` has three: the space, the letters, and everything else.
    """

    of_code_point: bytes
    """A table for `str.translate`."""
    sets: list[int]
    """For each symbol, the sets that hold it. Bit i stands for `Syntax.sets[i]`."""


def symbols_of(sets: list[Ranges]) -> Symbols | None:
    """Groups the code points by the sets that hold them. Returns None if that takes too many symbols."""
    toggled: dict[int, int] = defaultdict(int, {CODE_POINTS: 0})
    for number, members in enumerate(sets):
        bit = 1 << number
        for first, last in members:
            toggled[first] ^= bit
            toggled[last + 1] ^= bit
    alike = defaultdict(list)
    first = bits = 0
    for boundary in sorted(toggled):
        if boundary > first:
            alike[bits].append((first, boundary - 1))
        if len(alike) > MAX_SYMBOLS:
            return None
        first, bits = boundary, bits ^ toggled[boundary]
    return Symbols(class_table(enumerate(alike.values())), list(alike))
