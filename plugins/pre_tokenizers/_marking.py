"""Pre-tokenizers that keep spaces as part of the words, and may put one in front of the text."""

import functools
from collections.abc import Iterable, Iterator
from typing import Literal, Self

import attrs

from tokfw import Edit, Place, PreTokenizer
from tokfw.kernel import kernel_of
from tokfw.specs import GPT2_PATTERN
from tokfw.text import Scanner, compile_pattern
from tokfw_plugins.pre_tokenizers._behavior import Span, cut
from tokfw_plugins.pre_tokenizers._split import check_character, positions_of


@attrs.frozen
class ByteLevel(PreTokenizer):
    """Cuts as GPT-2 does, and has the words spelt in the byte alphabet: "Hi you" gives "ĠHi", "Ġyou"."""

    byte_level = True

    add_prefix_space: bool = True
    trim_offsets: bool = True
    """Files hold it, but only the post-processor of this name acts on it."""
    use_regex: bool = True

    @functools.cached_property
    def _scanner(self) -> Scanner:
        return compile_pattern({"Regex": GPT2_PATTERN})

    def at(self, place: Place) -> Self:
        is_unmarked = self.add_prefix_space and place is Place.CONTINUING
        return attrs.evolve(self, add_prefix_space=False) if is_unmarked else self

    def rewrite(self, text: str) -> Iterator[Edit]:
        if self.add_prefix_space and text and text[0] != " ":
            yield Edit(0, 1, " " + text[0])

    def split(self, text: str) -> Iterable[Span]:
        return self._scanner.scan(text) if self.use_regex else [(0, len(text))]

    def kernel(self) -> object:
        from tokfw.kernel.base import PreTokenizerKernel
        from tokfw_plugins.pre_tokenizers._kernel import Marking

        splitter = kernel_of(self._scanner) if self.use_regex else None
        if self.use_regex and splitter is None:
            return None
        return PreTokenizerKernel(Marking(" ", prepends=True) if self.add_prefix_space else None, splitter)


@attrs.frozen
class Metaspace(PreTokenizer):
    """Writes spaces as a mark, and starts a word at each: "Hi you" gives "▁Hi", "▁you"."""

    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    _split: bool = True
    """Named `split` in files and in the constructor."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        check_character("Metaspace.replacement", self.replacement)

    def at(self, place: Place) -> Self:
        unmarked = {"always": [Place.CONTINUING], "first": [Place.INSIDE, Place.CONTINUING], "never": []}
        return attrs.evolve(self, prepend_scheme="never") if place in unmarked[self.prepend_scheme] else self

    def rewrite(self, text: str) -> Iterator[Edit]:
        if self.prepend_scheme != "never" and text and text[0] not in (" ", self.replacement):
            yield Edit(0, 1, self.replacement + text[0])
        for start, end in positions_of(" ", text):
            yield Edit(start, end, self.replacement)

    def split(self, text: str) -> Iterable[Span]:
        marks = positions_of(self.replacement, text) if self._split else ()
        return cut(len(text), marks, "MergedWithNext")

    def kernel(self) -> object:
        from tokfw.kernel.base import PreTokenizerKernel
        from tokfw.kernel.splitting import Literal
        from tokfw_plugins.pre_tokenizers._kernel import Cut, Marking

        splitter = Cut(Literal(self.replacement), "MergedWithNext") if self._split else None
        return PreTokenizerKernel(Marking(self.replacement, self.prepend_scheme != "never"), splitter)
