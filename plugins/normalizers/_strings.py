"""Normalizers that do plain string work."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import attrs

from tokfw import Edit, Normalizer, Place
from tokfw.kernel import kernel_of
from tokfw.text import WHITE_SPACE, Scanner, as_pattern, compile_pattern

# Patterns that match at the start of a text and nowhere else. The second is LLM-jp's.
_START_OF_TEXT = (r"\A", r"(?<!\n)^", "(?<!\n)^")


@attrs.frozen
class Strip(Normalizer):
    """Drops white space at the ends of the text."""

    strip_left: bool = True
    strip_right: bool = True

    def normalize(self, text: str) -> Iterator[Edit]:
        start = len(text) - len(text.lstrip(WHITE_SPACE)) if self.strip_left else 0
        end = max(len(text.rstrip(WHITE_SPACE)), start) if self.strip_right else len(text)
        if start > 0:
            yield Edit(0, start, "")
        if end < len(text):
            yield Edit(end, len(text), "")

    def kernel(self) -> object:
        from tokfw_plugins.normalizers._string_kernels import StripKernel

        return StripKernel(self.strip_left, self.strip_right)


@attrs.frozen
class Prepend(Normalizer):
    """Puts a mark in front of each stretch of text between added tokens: "a" gives "▁a"."""

    prepend: str = "▁"

    def normalize(self, text: str) -> list[Edit]:
        if not self.prepend:  # tokenizers then counts the first character as inserted
            return [Edit(0, 0, text[0]), Edit(0, 1, "")]
        return [Edit(0, 1, self.prepend + text[0])]

    def at(self, place: Place) -> Normalizer | None:
        return None if place is Place.CONTINUING else self

    def kernel(self) -> object:
        from tokfw_plugins.normalizers._string_kernels import PrependKernel

        return PrependKernel(self.prepend)


@attrs.frozen
class Replace(Normalizer):
    """Replaces each match: `Replace(" ", "▁")`, or `Replace({"Regex": " +"}, " ")`.

    In offsets, the content stands for the last character of the match.
    """

    pattern: dict[str, str] = attrs.field(converter=as_pattern, hash=False)
    content: str

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if "Regex" in self.pattern:
            _ = self._scanner  # a bad pattern is refused now

    @cached_property
    def _scanner(self) -> Scanner:
        return compile_pattern(self.pattern)

    def normalize(self, text: str) -> Iterable[Edit]:
        for start, end in self._scanner.scan(text):
            last = max(start, end - 1)
            if start < last:
                yield Edit(start, last, "")
            if text[last:end] != self.content:
                yield Edit(last, end, self.content)

    def at(self, place: Place) -> Normalizer | None:
        regex = self.pattern.get("Regex", "")
        if place is not Place.CONTINUING or not re.search(r"\\A|(?<!\[)\^", regex):
            return self
        return None if regex in _START_OF_TEXT else _Unmarked(self)

    def kernel(self) -> object:
        return self._kernel(marks_start=True)

    def _kernel(self, marks_start: bool) -> object:
        from tokfw_plugins.normalizers._string_kernels import ReplaceByteKernel, ReplaceKernel

        literal = self.pattern.get("String", "")
        if len(literal.encode()) == 1 and len(self.content.encode()) <= 4:
            return ReplaceByteKernel(literal, self.content)
        scanner = kernel_of(self._scanner)
        return scanner and ReplaceKernel(scanner, self.content, marks_start)


class _Unmarked(Normalizer):
    """Runs a Replace on text that continues a sequence, and leaves out what it would insert at the start."""

    def __init__(self, replace: Replace) -> None:
        self._replace = replace

    def normalize(self, text: str) -> Iterable[Edit]:
        return (edit for edit in self._replace.normalize(text) if edit.end > 0)

    def kernel(self) -> object:
        # A subclass of Replace may have changed what it does.
        return self._replace._kernel(marks_start=False) if type(self._replace) is Replace else None
