"""Pre-tokenizers that cut where they are told to: at a pattern, at a character or by length."""

import functools
from collections.abc import Iterable

import attrs

from tokfw import LoadError, PreTokenizer
from tokfw.kernel import kernel_of
from tokfw.text import Scanner, as_pattern, compile_pattern
from tokfw_plugins.pre_tokenizers._behavior import Behavior, Span, as_behavior, cut, cut_kernel


def check_character(where: str, value: str) -> None:
    if len(value) != 1 or "\ud800" <= value <= "\udfff":
        raise LoadError(f"{where} must be one character, not {value!r:.60}")


def positions_of(character: str, text: str) -> Iterable[Span]:
    start = text.find(character)
    while start >= 0:
        yield start, start + 1
        start = text.find(character, start + 1)


@attrs.frozen
class Split(PreTokenizer):
    """Cuts at the matches of a pattern: `Split("-", "MergedWithNext")` makes "a", "-b" of "a-b"."""

    pattern: dict[str, str] = attrs.field(converter=as_pattern, hash=False)
    behavior: Behavior = attrs.field(converter=as_behavior)
    invert: bool = False

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        _ = self._scanner  # a bad pattern fails here, not on the first text

    @functools.cached_property
    def _scanner(self) -> Scanner:
        return compile_pattern(self.pattern)

    def split(self, text: str) -> Iterable[Span]:
        return cut(len(text), self._scanner.scan(text), self.behavior, self.invert)

    def kernel(self) -> object:
        return cut_kernel(kernel_of(self._scanner), self.behavior, self.invert)


@attrs.frozen
class CharDelimiterSplit(PreTokenizer):
    """Cuts at a character, and drops it: with ",", "a,b" gives "a", "b"."""

    delimiter: str

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        check_character("CharDelimiterSplit.delimiter", self.delimiter)

    def split(self, text: str) -> Iterable[Span]:
        return cut(len(text), positions_of(self.delimiter, text), "Removed")

    def kernel(self) -> object:
        return cut_kernel(kernel_of(compile_pattern({"String": self.delimiter})), "Removed")


@attrs.frozen
class FixedLength(PreTokenizer):
    """Cuts after every `length` characters: with 2, "abcde" gives "ab", "cd", "e"."""

    length: int = 5

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.length < 1:
            raise LoadError(f"FixedLength.length must be at least 1, not {self.length}")

    def split(self, text: str) -> Iterable[Span]:
        return ((start, min(start + self.length, len(text))) for start in range(0, len(text), self.length))

    def kernel(self) -> object:
        from tokfw.kernel.base import PreTokenizerKernel
        from tokfw_plugins.pre_tokenizers._kernel import ByLength

        return PreTokenizerKernel(splitter=ByLength(self.length))
