"""What sentencepiece does to a text before its model sees it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import attrs

from tokfw import Edit, Normalizer, Place

if TYPE_CHECKING:
    from tokfw_plugins.format_sentencepiece._charsmap import Charsmap


def _to_pieces(values: Sequence[str]) -> tuple[str, ...]:
    """attrs takes several milliseconds to read the signature of `tuple` itself."""
    return tuple(values)


@attrs.frozen
class SentencePieceNormalizer(Normalizer):
    """Applies a charsmap and marks the spaces. By default " a  b " gives "▁a▁b".

    At each place the longest key of the charsmap is replaced, where `Precompiled` goes by graphemes.
    """

    precompiled_charsmap: str = attrs.field(default="", repr=False)
    """In base64."""
    spared: Sequence[str] = attrs.field(default=(), converter=_to_pieces, repr=False)
    """Pieces that the charsmap leaves as they are."""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        _ = self._charsmap  # a damaged one is refused now

    def normalize(self, text: str) -> Iterator[Edit]:
        return self._normalize(text, continuing=False)

    def at(self, place: Place) -> Normalizer:
        return _Continuing(self) if place is Place.CONTINUING else self

    def kernel(self) -> object:
        return self._kernel(continuing=False)

    def _kernel(self, continuing: bool) -> object:
        from tokfw_plugins.format_sentencepiece._normalizer_kernel import NormalizerKernel

        return NormalizerKernel(self, continuing)

    def _normalize(self, text: str, continuing: bool) -> Iterator[Edit]:
        edits = (
            edit for edit in self._replacements(text, continuing) if edit.new != text[edit.start : edit.end]
        )
        yield from _without_final(self._space, edits, text) if self.remove_extra_whitespaces else edits
        if self.add_dummy_prefix and self.treat_whitespace_as_suffix and not self._vanishes(text):
            yield Edit(len(text), len(text), self._space)

    def _replacements(self, text: str, continuing: bool) -> Iterator[Edit]:
        if self.add_dummy_prefix and not self.treat_whitespace_as_suffix and not continuing:
            yield Edit(0, 0, self._space)
        after_space, done = not continuing, 0
        for start, end, new in self._charsmap.matches(text):
            after_space = after_space and start == done
            if after_space and self.remove_extra_whitespaces:
                new = new.lstrip(" ")
            after_space, done = new.endswith(" ") if new else after_space, end
            yield Edit(start, end, new.replace(" ", self._space))

    def _vanishes(self, text: str) -> bool:
        """Whether the text is nothing but extra spaces."""
        done = 0
        for start, end, new in self._charsmap.matches(text):
            if start > done or new != " ":
                return False
            done = end
        return self.remove_extra_whitespaces and done == len(text)

    @property
    def _space(self) -> str:
        return "▁" if self.escape_whitespaces else " "

    @cached_property
    def _charsmap(self) -> "Charsmap":
        from tokfw_plugins.format_sentencepiece._charsmap import Charsmap

        return Charsmap(self.precompiled_charsmap, self.spared)


class _Continuing(Normalizer):
    """For text that goes on from a word: it gets no prefix, and a space at its start is not extra."""

    def __init__(self, normalizer: SentencePieceNormalizer) -> None:
        self._normalizer = normalizer

    def normalize(self, text: str) -> Iterator[Edit]:
        return self._normalizer._normalize(text, continuing=True)

    def kernel(self) -> object:
        is_own = type(self._normalizer) is SentencePieceNormalizer  # a subclass may have changed what it does
        return self._normalizer._kernel(continuing=True) if is_own else None


def _without_final(space: str, edits: Iterable[Edit], text: str) -> Iterator[Edit]:
    """Changes the edits of a text so that the result does not end in `space`."""
    held: list[Edit] = []  # the last edits; after the first of them, the result has only spaces so far
    for edit in edits:
        if held and (edit.new.strip(space) or text[held[-1].end : edit.start].strip(space)):
            yield from held
            held = []
        if held and not edit.new and not held[-1].new:  # so that a long run of extra spaces takes no memory
            edit = Edit(held.pop().start, edit.end, "") if held[-1].end == edit.start else edit
        held.append(edit)
    end = len(text.rstrip(space))
    if not held or end > held[-1].end:
        yield from held
    elif kept := held[0].new.rstrip(space):
        yield held[0]._replace(new=kept)
        end = held[0].end
    else:
        end = len(text[: held[0].start].rstrip(space))
    if end < len(text):
        yield Edit(end, len(text), "")
