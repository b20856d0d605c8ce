"""Parses an Oniguruma pattern, as tokenizers reads it, into the tree of `_syntax`.

Every class, anchor and ignored case is spelt out as sets of code points. A construct that Oniguruma
treats differently from a plain backtracking engine is refused.
"""

import re
from typing import NamedTuple

from tokfw.text import _properties
from tokfw.text._classes import ClassReader
from tokfw.text._syntax import (
    Atomic,
    Backreference,
    Capture,
    Choice,
    Lookaround,
    OneOf,
    Repeat,
    Sequence,
    Syntax,
    Tree,
)
from tokfw.text._unicode import Ranges, complement, ranges_of

# `regex` unrolls the least count of a repeat, so the limit on size counts each copy.
MAX_REPEAT = 100_000
MAX_SIZE = 100_000

_NEWLINE = ranges_of("\n")
_QUANTIFIER = r"([?*+])([?+]?)|\{(?=,?[0-9])([0-9]*+)(,?)([0-9]*+)\}"
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


class _Part(NamedTuple):
    """A tree, and what the parser must know about it to refuse what cannot be run."""

    tree: Tree
    can_be_empty: bool = False
    size: int = 1
    repeat: str = ""
    """"greedy" or "lazy" if the part as a whole is a repeat."""
    is_anchor: bool = False
    """Whether it, or one of its alternatives, is an anchor or a lookaround."""


def parse(pattern: str) -> Syntax:
    """Raises a LoadError that names the construct if there is no exact translation."""
    parser = _Parser(pattern)
    whole = parser.alternatives(frozenset())
    if parser.position < len(pattern):
        parser.refuse("a ) closes nothing")
    if parser.has_backreference and parser.has_unstable_group:
        parser.unsupported("a backreference beside a group that is named, or in a repeat or lookaround,")
    return Syntax(whole.tree, list(parser.sets), whole.size, parser.has_backreference)


class _Parser(ClassReader):
    """Reads a pattern by recursive descent.

    The `flags` that its methods pass down are Oniguruma's options i, m and x. Inside a lookbehind they also
    hold the characters that opened it: "<", and "=" or "!".
    """

    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.sets: dict[Ranges, int] = {}
        self.has_backreference = False
        self.has_unstable_group = False
        self._groups: list[_Part | None] = []
        self._folded_before = ""

    def alternatives(self, flags: frozenset[str]) -> _Part:
        with self.nested():
            parts = [self._sequence(flags)]
            while self.take(r"\|"):
                self._folded_before = ""
                parts.append(self._sequence(flags))
        whole = self._join(Choice, parts, any(part.can_be_empty for part in parts))
        return whole._replace(is_anchor=any(part.is_anchor for part in parts))

    def _sequence(self, flags: frozenset[str]) -> _Part:
        parts = []
        self._skip_comments(flags)
        while not self.sees(r"[|)]|\Z"):
            parts.append(self._repeated(flags))
        return self._join(Sequence, parts, all(part.can_be_empty for part in parts))

    def _join(self, kind: type[Choice | Sequence], parts: list[_Part], can_be_empty: bool) -> _Part:
        if len(parts) == 1:
            return parts[0]
        size = self._checked_size(1 + sum(part.size for part in parts))
        return _Part(kind(tuple(part.tree for part in parts)), can_be_empty, size)

    def _checked_size(self, size: int) -> int:
        return size if size <= MAX_SIZE else self.refuse(f"its repeats unroll to over {MAX_SIZE:,} parts")

    def _skip_comments(self, flags: frozenset[str]) -> None:
        comment = r"\(\?#(?:[^\\)]|\\.)*\)"
        self.take(rf"(?:{comment}|[ \t\n\r\f]|#[^\n]*)*" if "x" in flags else f"(?:{comment})*")

    def _repeated(self, flags: frozenset[str]) -> _Part:
        groups_before = len(self._groups)
        part = self._atom(flags)
        self._skip_comments(flags)
        for _ in range(3):
            if found := self.take(_QUANTIFIER):
                part = self._repeat(part, found, flags)
                self.has_unstable_group |= len(self._groups) > groups_before
                self._skip_comments(flags)
        return part

    def _repeat(self, part: _Part, quantifier: re.Match[str], flags: frozenset[str]) -> _Part:
        least, most, mode = self._counts(quantifier)
        # The engines leave a loop over nothing at different moments, and Oniguruma repeats no anchor.
        if part.can_be_empty and (most != 1 or part.is_anchor):
            self.unsupported(f"{quantifier[0]} after something that can be empty")
        repeat = "lazy" if mode == "?" else "greedy"
        if part.repeat and "lazy" in (repeat, part.repeat):  # Oniguruma merges them, and not faithfully
            self.unsupported("a lazy repeat directly inside or around another repeat")
        tree: Tree = Repeat(part.tree, least, most, lazy=mode == "?")
        size = self._checked_size(1 + part.size * (least + (least != most)))
        if mode == "+":
            self._refuse_behind("a possessive repeat", flags)
            tree, repeat = Atomic(tree), ""
        return _Part(tree, part.can_be_empty or least == 0, size, repeat)

    def _counts(self, quantifier: re.Match[str]) -> tuple[int, int | None, str]:
        """The least and the most copies, and "?" if lazy or "+" if possessive."""
        sign, mode, low, comma, high = quantifier.groups()
        if sign:
            return *_COUNTS[sign], mode
        if any(len(digits) > 9 or int(digits or 0) > MAX_REPEAT for digits in (low, high)):
            self.refuse(f"a repeat count is over {MAX_REPEAT:,}")
        least = int(low or 0)
        if not comma:  # a ? after {n} is a quantifier of its own, as a + is after any braces
            return least, least, ""
        if high and int(high) < least:
            self.unsupported(f"the reversed count {quantifier[0]}")
        return least, int(high) if high else None, "?" if self.take(r"\?") else ""

    def _atom(self, flags: frozenset[str]) -> _Part:
        if found := self.sees(_QUANTIFIER):
            self.refuse(f"{found[0]} has nothing to repeat")
        if self.take(r"\("):
            return self._group(flags)
        if found := self.take(r"[$^]|\\[AZzbB]"):
            return self._anchor(found[0], flags)
        if found := self.take(r"\\([1-9])(?![0-9])"):
            return self._backreference(int(found[1]), flags)
        if self.take(r"\\R"):
            self._refuse_behind(r"\R", flags)
            cr, lf, other = (self._set(ranges_of(s)).tree for s in ("\r", "\n", "\n\v\f\r\x85\u2028\u2029"))
            return _Part(Atomic(Choice((Sequence((cr, lf)), other))), size=4)
        if found := self.take(r"\.|\\[NO]"):
            takes_newline = found[0] == r"\O" or (found[0] == "." and "m" in flags)
            return self._set(complement(() if takes_newline else _NEWLINE))
        members = self.brackets("i" in flags) if self.take(r"\[") else self.character(in_brackets=False)
        if isinstance(members, str):
            return self._set(self._in_any_case(members) if "i" in flags else ranges_of(members))
        self._folded_before = ""
        return self._set(members)

    def _set(self, members: Ranges) -> _Part:
        return _Part(OneOf(self.sets.setdefault(members, len(self.sets))))

    def _in_any_case(self, character: str) -> Ranges:
        ending = self._folded_before = self._folded_before[-2:] + character.casefold()
        for single, folded in _properties.long_folds().items():
            if ending.endswith(folded):
                self.unsupported(f"ignoring the case of {folded!r}, which also matches {single!r},")
        return _properties.in_any_case(ranges_of(character))

    def _anchor(self, anchor: str, flags: frozenset[str]) -> _Part:
        if anchor in (r"\Z", r"\z"):
            self._refuse_behind(anchor, flags)
        if anchor in (r"\b", r"\B"):
            return _Part(self._word_boundary(negated=anchor == r"\B"), True, 8, is_anchor=True)
        return _Part(self._edge(anchor), True, 4, is_anchor=True)

    def _word_boundary(self, negated: bool) -> Tree:
        word = self._set(self.counted(_properties.shorthand("w", in_brackets=False))).tree
        after_word = Lookaround(word, behind=True), Lookaround(word, behind=False, negated=not negated)
        elsewhere = (
            Lookaround(word, behind=True, negated=True),
            Lookaround(word, behind=False, negated=negated),
        )
        return Choice((Sequence(after_word), Sequence(elsewhere)))

    def _edge(self, anchor: str) -> Tree:
        """The start or the end of the text or of a line."""
        anything = self._set(complement(())).tree
        start, end = (Lookaround(anything, behind, negated=True) for behind in (True, False))
        if anchor in (r"\A", r"\z"):
            return start if anchor == r"\A" else end
        newline = self._set(_NEWLINE).tree
        if anchor == "^":  # no line starts after a newline that ends the text
            after_newline = Lookaround(newline, behind=True), Lookaround(anything, behind=False)
            return Choice((start, Sequence(after_newline)))
        return Choice((end, Lookaround(newline if anchor == "$" else Sequence((newline, end)), behind=False)))

    def _backreference(self, number: int, flags: frozenset[str]) -> _Part:
        self._refuse_behind("a backreference", flags)
        group = self._groups[number - 1] if number <= len(self._groups) else None
        if group is None or "i" in flags:
            self.unsupported(f"\\{number}, before the end of its group or with case ignored,")
        self.has_backreference = True
        return _Part(Backreference(number), group.can_be_empty)

    def _group(self, flags: frozenset[str]) -> _Part:
        if found := self.take(r"\?(?=[imx-])([imx]*)(?:-([imx]*))?([:)])"):
            flags = flags.union(found[1]).difference(found[2] or "")
            # Bare flags open a group that ends with the one around it: a(?i)b|c is a(?i:b|c).
            return self._body(flags) if found[3] == ":" else self.alternatives(flags)
        if self.take(r"\?:"):
            return self._body(flags)
        if self.take(r"\?>"):
            self._refuse_behind("an atomic group", flags)
            inner = self._body(flags)
            return inner._replace(tree=Atomic(inner.tree))
        if found := self.take(r"\?(<[=!])|\?[=!]"):
            return self._lookaround(found[0], flags, behind=found[1] or "")
        return self._capture(flags)

    def _lookaround(self, opening: str, flags: frozenset[str], behind: str) -> _Part:
        self._refuse_behind("a lookaround", flags)
        start, groups_before = self.position, len(self._groups)
        inner = self._body(flags.union(behind))
        self.has_unstable_group |= len(self._groups) > groups_before
        # At the start of a text, Oniguruma gets (?<=\b\s?) wrong.
        if behind and inner.can_be_empty and re.search(r"\\[bB]", self.pattern[start : self.position]):
            self.unsupported("a word boundary in a lookbehind that can be empty")
        look = Lookaround(inner.tree, behind=bool(behind), negated=opening.endswith("!"))
        return _Part(look, True, inner.size + 1, is_anchor=True)

    def _capture(self, flags: frozenset[str]) -> _Part:
        if self.take(r"\?<[A-Za-z_]\w*>|\?'[A-Za-z_]\w*'"):
            self.has_unstable_group = True  # a name takes the numbers away from the other groups
        elif found := self.sees(r"[?*].?"):
            self.unsupported(f"the group ({found[0]}")
        if "!" in flags:
            self.refuse("a negative lookbehind cannot capture; use (?:...)")
        index = len(self._groups)
        self._groups.append(None)
        inner = self._groups[index] = self._body(flags)
        return inner._replace(tree=Capture(inner.tree), size=inner.size + 1, is_anchor=False)

    def _body(self, flags: frozenset[str]) -> _Part:
        inner = self.alternatives(flags)
        return inner if self.take(r"\)") else self.refuse("a ( is not closed")

    def _refuse_behind(self, construct: str, flags: frozenset[str]) -> None:
        if "<" in flags:
            self.unsupported(f"{construct} in a lookbehind")
