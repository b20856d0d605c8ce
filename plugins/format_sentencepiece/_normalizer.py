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

    def _normalize(self, text: str, continuing: bool) -> Iterator[Edit]:
        edits = self._replacements(text, continuing)
        if self.remove_extra_whitespaces:
            edits = _without_final(self._space, edits, len(text))
        yield from (edit for edit in edits if edit.new != text[edit.start : edit.end])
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


def _without_final(space: str, edits: Iterable[Edit], length: int) -> Iterator[Edit]:
    """Drops the spaces that the result would end in. Each space of the result must come from an edit."""
    held: list[Edit] = []  # edits that touch, of which all but the first give only spaces
    for edit in edits:
        if held and (edit.start > held[-1].end or edit.new.strip(space)):
            yield from held
            held = []
        if held and not edit.new and not held[-1].new:
            edit = Edit(held.pop().start, edit.end, "")
        held.append(edit)
    if held and held[-1].end == length:
        start, end, new = held[0]
        held = [Edit(start, end, new.rstrip(space)), Edit(end, length, "")]
    yield from held
