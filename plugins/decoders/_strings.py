"""Decoders that do plain string work."""

import re
from functools import cached_property

import attrs

from tokfw import Decoder, LoadError
from tokfw.text import Scanner, as_pattern, compile_pattern

# In Oniguruma, `^` matches at the start of each line, so files also spell "at the start" as `(?<!\n)^`.
_LITERAL_AT_START = re.compile(r"(?:\\A|\(\?<!\\n\)\^)(?P<literal>[^\\.^$|?*+()\[\]{}]+)")


@attrs.frozen
class Fuse(Decoder):
    """Joins all tokens into one, so that later decoders see the whole text."""

    joins = True
    only_joins = True

    def decode(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]

    def spell(self, token: str, first: bool) -> str:
        return token


@attrs.frozen
class Replace(Decoder):
    """Replaces each match in each token: `Replace("▁", " ")`, or `Replace({"Regex": " +"}, " ")`."""

    pattern: dict[str, str] = attrs.field(converter=as_pattern, hash=False)
    content: str

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if "Regex" in self.pattern:
            _ = self._scanner  # a bad pattern is refused now

    @cached_property
    def _scanner(self) -> Scanner:
        return compile_pattern(self.pattern)

    def decode(self, tokens: list[str]) -> list[str]:
        return [self.spell(token, False) for token in tokens]

    def spell(self, token: str, first: bool) -> str:
        if not token:
            return token
        if "String" in self.pattern:
            return token.replace(self.pattern["String"], self.content)
        kept, position = [], 0
        for start, end in self._scanner.scan(token):
            kept.append(token[position:start])
            position = end
        return self.content.join([*kept, token[position:]])

    def added_length(self, tokens: list[str]) -> int:
        if "String" in self.pattern:
            literal = self.pattern["String"]
            gain = len(self.content) - len(literal)
            return gain * sum(token.count(literal) for token in tokens if token) if gain > 0 else 0
        if not self.content:
            return 0
        matches = (match for token in tokens if token for match in self._scanner.scan(token))
        return sum(len(self.content) - (end - start) for start, end in matches)

    def reach(self) -> int | None:
        at_start = _LITERAL_AT_START.fullmatch(self.pattern.get("Regex", ""))
        return len(at_start["literal"]) if at_start else None


@attrs.frozen
class Strip(Decoder):
    """Takes up to `start` of the character `content` off each token's start, and up to `stop` off its end."""

    content: str = " "
    start: int = 0
    stop: int = 0

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if len(self.content) != 1:
            raise LoadError(f"Strip.content must be one character, not {self.content!r:.60}")
        if self.start < 0 or self.stop < 0:
            raise LoadError(f"Strip.start and Strip.stop must be 0 or more, not {self.start} and {self.stop}")

    def decode(self, tokens: list[str]) -> list[str]:
        return [self.spell(token, False) for token in tokens]

    def spell(self, token: str, first: bool) -> str:
        token = token[: self.start].lstrip(self.content) + token[self.start :]
        tail = max(len(token) - self.stop, 0)
        return token[:tail] + token[tail:].rstrip(self.content)

    def reach(self) -> int | None:
        return None if self.stop else self.start
