"""Reads the parts of an Oniguruma pattern that stand for one character: escapes and brackets."""

import contextlib
import re
from collections.abc import Iterator
from typing import NoReturn

from tokfw._errors import LoadError
from tokfw.text import _properties
from tokfw.text._unicode import CODE_POINTS, Ranges, complement, intersection, ranges_of, union

# Real patterns are under 1,000 characters long, nest 3 deep, and name about 20,000 ranges in all.
MAX_LENGTH = 50_000
MAX_DEPTH = 50
MAX_RANGES = 500_000

_CONTROLS = {"a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class ClassReader:
    """A position in a pattern. A class is read as its ranges, and a single character as a str."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self._depth = 0
        self._ranges_read = 0
        if len(pattern) > MAX_LENGTH:
            self.refuse(f"it is longer than {MAX_LENGTH:,} characters")

    def refuse(self, reason: str) -> NoReturn:
        raise LoadError(f"the regex {self.pattern!r:.80} cannot be run: {reason} (at {self.position})")

    def unsupported(self, construct: str) -> NoReturn:
        self.refuse(f"{construct} has no exact translation. Spell it another way, or add a scanner plugin")

    def sees(self, syntax: str) -> re.Match[str] | None:
        return re.compile(syntax, re.DOTALL).match(self.pattern, self.position)

    def take(self, syntax: str) -> re.Match[str] | None:
        if found := self.sees(syntax):
            self.position = found.end()
        return found

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self.refuse(f"it nests more than {MAX_DEPTH} deep")
        yield
        self._depth -= 1

    def counted(self, members: Ranges, work: int = 0) -> Ranges:
        self._ranges_read += len(members) + work
        if self._ranges_read > MAX_RANGES:
            self.refuse("its classes are too many and too large")
        return members

    def character(self, in_brackets: bool) -> str | Ranges:
        """Reads a plain character or an escape."""
        if found := self.take(r"\\([dhswDHSW])"):
            members = _properties.shorthand(found[1].lower(), in_brackets)
            return self.counted(complement(members) if found[1].isupper() else members)
        if found := self.take(r"\\([pP])\{(\^?)([^}]*)\}"):
            members = self._property(found[3], in_brackets)
            return self.counted(complement(members) if (found[1] == "P") != bool(found[2]) else members)
        if found := self.take(r"\\x\{([0-9a-fA-F]{1,8})\}|\\u([0-9a-fA-F]{4})"):
            code = int(found[1] or found[2], 16)
            if code >= CODE_POINTS or 0xD800 <= code < 0xE000:
                self.refuse(f"{found[0]} is not a character")
            return chr(code)
        if found := self.take(r"\\x([0-9a-fA-F]{1,2})|\\(0[0-7]{0,2})"):
            code = int(found[1], 16) if found[1] else int(found[2], 8)
            return chr(code) if code < 0x80 else self.unsupported(f"the raw byte {found[0]}")
        if found := self.take(r"\\([0-9a-zA-Z])"):
            return _CONTROLS.get(found[1]) or self.unsupported(found[0])
        found = self.take(r"\\(.)|([^\\])") or self.refuse("it ends too early")
        return found[1] or found[2]

    def _property(self, name: str, in_brackets: bool) -> Ranges:
        members = _properties.named(name) or self.unsupported(f"the property \\p{{{name:.40}}}")
        is_word = members == _properties.shorthand("w", in_brackets=True)
        return _properties.shorthand("w", in_brackets) if is_word else members

    def brackets(self, ignore_case: bool = False) -> Ranges:
        """Reads from after a `[` to after its `]`."""
        negated = self.take(r"\^")
        with self.nested():
            operands = [self._operand(first=True)]
            while self.take("&&"):
                operands.append(self._operand(first=False))
        self.position += 1
        members = intersection(*operands)
        if ignore_case:
            if not negated:
                self._refuse_long_folds(members)
            members = self.counted(_properties.in_any_case(members), work=1000)
        return self.counted(complement(members) if negated else members)

    def _refuse_long_folds(self, members: Ranges) -> None:
        for character, folded in _properties.long_folds().items():
            if _properties.holds(members, character):
                self.unsupported(f"ignoring the case of {character!r}, which also matches {folded!r},")

    def _operand(self, first: bool) -> Ranges:
        items: list[Ranges] = []
        while not self.sees(r"&&" if first and not items else r"&&|\]"):  # a leading ] is a member
            if self.position == len(self.pattern):
                self.refuse("a [ is not closed")
            items.append(self._item())
        return union(*items) if items else self.unsupported("an empty side of &&")

    def _item(self) -> Ranges:
        low = self._member()
        if not self.take(r"-(?!\]|&&)"):
            return ranges_of(low) if isinstance(low, str) else low
        high = self._member()
        if not (isinstance(low, str) and isinstance(high, str)):
            self.unsupported("a - beside a class")
        if low > high:
            self.refuse(f"the range from {low!r} to {high!r} is empty")
        return ((ord(low), ord(high)),)

    def _member(self) -> str | Ranges:
        if found := self.take(rf"\[:(\^?)({'|'.join(_properties.POSIX_NAMES)}):\]"):
            members = _properties.posix(found[2])
            return self.counted(complement(members) if found[1] else members)
        if found := self.sees(r"\[:[^\]]*:\]"):
            self.unsupported(f"the POSIX class {found[0]:.40}")
        return self.brackets() if self.take(r"\[") else self.character(in_brackets=True)
