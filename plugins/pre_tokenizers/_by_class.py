"""Pre-tokenizers that cut where the class of the characters changes.

The classes are those of tokenizers, which takes each from a different version of Unicode. So methods such
as `str.isnumeric` would give other cuts.
"""

import functools
import re
from collections.abc import Iterable, Iterator

import attrs

from tokfw import PreTokenizer
from tokfw.text import class_table, ranges
from tokfw_plugins.pre_tokenizers._behavior import Behavior, Span, as_behavior, cut, cut_kernel


@functools.cache
def table_of(name: str) -> bytes:
    """Each code point's letter: "m" for a member of the class, "s" for white space, and "o" for others."""
    from tokfw_plugins.pre_tokenizers import _tables

    return class_table([(ord("m"), getattr(_tables, name)), (ord("s"), ranges("White_Space"))], ord("o"))


@functools.cache
def script_table() -> bytes:
    """Each code point's script as a number, or 0 if it goes with any script."""
    from tokfw_plugins.pre_tokenizers._tables import SCRIPTS

    return class_table(enumerate(SCRIPTS, start=1))


def find(shape: str, text: str, name: str) -> Iterator[Span]:
    """The matches of a regular expression over the letters of `table_of(name)`."""
    return map(re.Match.span, re.finditer(shape, text.translate(table_of(name))))


def _class_kernel(name: str, members: str) -> object:
    from tokfw.kernel.base import PreTokenizerKernel
    from tokfw_plugins.pre_tokenizers._kernel import ByClass

    return PreTokenizerKernel(splitter=ByClass(table_of(name), members))


def _runs_kernel(name: str, most: int | None, behavior: Behavior) -> object:
    from tokfw.kernel.splitting import Runs
    from tokfw_plugins.pre_tokenizers import _tables

    return cut_kernel(Runs(getattr(_tables, name), most), behavior)


@attrs.frozen
class Whitespace(PreTokenizer):
    """Keeps runs of word characters and runs of signs: "Hi, you?!" gives "Hi", ",", "you", "?!"."""

    def split(self, text: str) -> Iterable[Span]:
        return find("m+|o+", text, "WORD")

    def kernel(self) -> object:
        return _class_kernel("WORD", members="in runs")


@attrs.frozen
class WhitespaceSplit(PreTokenizer):
    """Cuts at white space, and drops it: "Hi, you" gives "Hi,", "you"."""

    def split(self, text: str) -> Iterable[Span]:
        return find("[^s]+", text, "PUNCTUATION")

    def kernel(self) -> object:
        return _class_kernel("PUNCTUATION", members="as others")


@attrs.frozen
class BertPreTokenizer(PreTokenizer):
    """Drops white space and sets each punctuation mark apart: "Hi you?!" gives "Hi", "you", "?", "!"."""

    def split(self, text: str) -> Iterable[Span]:
        return find("m|o+", text, "PUNCTUATION")

    def kernel(self) -> object:
        return _class_kernel("PUNCTUATION", members="apart")


@attrs.frozen
class Punctuation(PreTokenizer):
    """Cuts at each punctuation mark and ASCII symbol: "a+b c" gives "a", "+", "b c"."""

    behavior: Behavior = attrs.field(default="Isolated", converter=as_behavior)

    def split(self, text: str) -> Iterable[Span]:
        return cut(len(text), find("m", text, "PUNCTUATION"), self.behavior)

    def kernel(self) -> object:
        return _runs_kernel("PUNCTUATION", 1, self.behavior)


@attrs.frozen
class Digits(PreTokenizer):
    """Cuts digits off from the text around them: "ab12" gives "ab", "12"."""

    individual_digits: bool = False

    def split(self, text: str) -> Iterable[Span]:
        return find("m|[^m]+" if self.individual_digits else "m+|[^m]+", text, "NUMERIC")

    def kernel(self) -> object:
        return _runs_kernel("NUMERIC", 1 if self.individual_digits else None, "Isolated")


@attrs.frozen
class UnicodeScripts(PreTokenizer):
    """Cuts where the script changes, with kana counted as Han: "to 東京へ" gives "to ", "東京へ".

    A space or a character of no known script joins the word before it. At the start it is dropped.
    """

    def split(self, text: str) -> Iterator[Span]:
        start, current = 0, "\0"
        for position, script in enumerate(text.translate(script_table())):
            if script not in ("\0", current):
                if current != "\0":
                    yield start, position
                start, current = position, script
        if current != "\0":
            yield start, len(text)

    def kernel(self) -> object:
        from tokfw.kernel.base import PreTokenizerKernel
        from tokfw_plugins.pre_tokenizers._kernel import ByScript

        return PreTokenizerKernel(splitter=ByScript(script_table()))
