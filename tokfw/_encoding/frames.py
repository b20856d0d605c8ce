"""Makes the fields of an `Encoding`, by putting its sequences' tokens in the template and padding them."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from tokfw._components import Slot, Special
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import Excerpt, OffsetUnit, Reader, Source, seed_of
from tokfw._encoding.templates import sequences_in
from tokfw._encoding.truncation import overflow_count, overflow_numbers
from tokfw._errors import InputError, PluginError
from tokfw._pipeline.pipeline import Text

_T = TypeVar("_T")
_NOWHERE = (0, 0)


class Frame:
    """All that an `Encoding` needs to make its fields: its input, and how many tokens each sequence keeps.

    The masks and the type ids follow from those counts. Tokens, offsets and words need `excerpts`, which
    are read from the input when one of them is first asked for. `seed` is that of the input's first word.
    `numbers` is for an overflow window, and says which window of each sequence it holds.
    """

    __slots__ = ("_excerpts", "kept", "layout", "numbers", "padded_to", "reader", "seed", "template", "texts")

    def __init__(
        self,
        reader: Reader,
        layout: Layout,
        texts: Sequence[Text],
        seed: int,
        kept: Sequence[int],
        padded_to: int,
        excerpts: Sequence[Excerpt] | None = None,
        numbers: Sequence[int] | None = None,
    ) -> None:
        self.reader, self.layout, self.template = reader, layout, layout.templates[len(kept)]
        self.texts, self.seed, self.kept, self.padded_to = texts, seed, kept, padded_to
        self._excerpts, self.numbers = excerpts, numbers

    @property
    def length(self) -> int:
        """The number of tokens without the padding."""
        length = 0
        for part in self.template:
            length += self.kept[part.sequence] if isinstance(part, Slot) else 1
        return length

    def full(self) -> "Frame":
        """The frame itself. The kernel's stand-in for a frame makes one when this is called."""
        return self

    # The fields

    def _field(self, special: Callable[[Special], _T], run: Callable[[Slot], list[_T]]) -> list[_T]:
        """A value for each token, padding included. `run` gives a new list for a sequence's tokens."""
        values: list[_T] = []
        for part in self.template:
            if not isinstance(part, Slot):
                values.append(special(part))
            elif len(values) < self.kept[part.sequence]:  # copy the shorter list into the longer
                before, values = values, run(part)
                values[:0] = before
            else:
                values += run(part)
        if len(values) >= self.padded_to:
            return values
        return self._padded(values, special(self.layout.pad_token))

    def _padded(self, values: list[_T], filler: _T) -> list[_T]:
        padding = [filler] * (self.padded_to - len(values))
        return padding + values if self.layout.pads_left else values + padding

    def ids(self, kept_ids: Sequence[list[int]]) -> list[int]:
        return self._field(lambda special: special.id, lambda slot: kept_ids[slot.sequence][:])

    def tokens(self) -> list[str]:
        return self._field(
            lambda special: special.token, lambda slot: self.reader.tokens(self.excerpts[slot.sequence])
        )

    def offsets(self) -> list[tuple[int, int]]:
        if self.reader.unit is OffsetUnit.NOTHING:
            return self._padded([_NOWHERE] * self.length, _NOWHERE)
        return self._field(lambda _: _NOWHERE, lambda slot: self.reader.offsets(self.excerpts[slot.sequence]))

    def word_ids(self) -> list[int | None]:
        def run(slot: Slot) -> list[int | None]:
            excerpt = self.excerpts[slot.sequence]
            return list(excerpt.of(excerpt.source.trace.words))

        return self._field(lambda _: None, run)

    def type_ids(self) -> list[int]:
        return self._field(
            lambda special: special.type_id, lambda slot: [slot.type_id] * self.kept[slot.sequence]
        )

    def special_tokens_mask(self) -> list[int]:
        return self._field(lambda _: 1, lambda slot: [0] * self.kept[slot.sequence])

    def attention_mask(self) -> list[int]:
        return self._padded([1] * self.length, 0)

    def sequence_ranges(self) -> dict[int, range]:
        """The positions of each sequence's tokens."""
        ranges = {}
        at = max(self.padded_to - self.length, 0) if self.layout.pads_left else 0
        for part in self.template:
            if isinstance(part, Slot):
                ranges[part.sequence] = range(at, at := at + self.kept[part.sequence])
            else:
                at += 1
        if self.layout.has_template:
            return ranges
        # With no post-processor, tokenizers records the ranges only of a pair, and of its first windows.
        numbers = self.numbers or [0] * len(ranges)
        return {i: span for i, span in ranges.items() if len(ranges) > 1 and not numbers[i]}

    # Reading the input again

    @property
    def excerpts(self) -> Sequence[Excerpt]:
        if self._excerpts is None:
            # One token more than is kept shows whether the text still has as many as when its ids were read.
            mosts = [None if self.layout.cuts_left else keep + 1 for keep in self.kept]
            self._take_excerpts([self._read(sequence, most) for sequence, most in enumerate(mosts)])
        assert self._excerpts is not None
        return self._excerpts

    def _read(self, sequence: int, most: int | None) -> Source:
        return self.reader.source(self.texts[sequence], most, seed_of(sequence, self.seed))

    def _take_excerpts(self, sources: Sequence[Source]) -> None:
        from_left, may_be_cut = self.layout.cuts_left, self._may_be_cut
        excerpts = []
        for source, keep in zip(sources, self.kept, strict=True):
            if len(source) < keep or (len(source) > keep and not may_be_cut):
                raise _not_repeatable()
            excerpts.append(source.shortened(keep, from_left).excerpt(keep, from_left))
        self._excerpts = excerpts

    @property
    def _may_be_cut(self) -> bool:
        """Truncation fills all the room, so an input that leaves some is whole."""
        return self.layout.truncation is not None and sum(self.kept) == self.layout.room(len(self.kept))

    def overflow(self) -> "Overflow | None":
        """The windows that truncation has cut off, if there can be any. This reads the input to its end."""
        if self.numbers is not None or not self._may_be_cut:
            return None
        if not self.reader.is_repeatable:  # its excerpts have kept all the tokens of the one run
            return Overflow(self, [excerpt.source for excerpt in self.excerpts])
        sources = [self._read(sequence, None) for sequence in range(len(self.texts))]
        if self._excerpts is None:
            self._take_excerpts(sources)
        for source, kept in zip(sources, self.excerpts, strict=True):
            again = source.excerpt(len(kept.window), self.layout.cuts_left)
            if again.of(source.trace.ids) != kept.of(kept.source.trace.ids):
                raise _not_repeatable()
        return Overflow(self, sources)


class Overflow:
    """Makes the ids and the frame of each window that was cut off from `first`. They share its sources."""

    def __init__(self, first: Frame, sources: Sequence[Source]) -> None:
        self._first, self._sources = first, sources
        self._cuts = first.layout.cut([len(source) for source in sources])
        self._order = sequences_in(first.template)
        self.count = overflow_count(self._cuts, self._order)
        if self.count > sys.maxsize:  # more than `len` can give
            raise InputError(
                "so many sequences are cut that the combinations of their windows cannot be listed. "
                'Cut only one of them, with the strategy "only_first" or "only_second".'
            )

    def window(self, position: int) -> tuple[list[int], Frame]:
        first, numbers = self._first, overflow_numbers(self._cuts, self._order, position)
        excerpts = [
            Excerpt(source, cut.window(number))
            for source, cut, number in zip(self._sources, self._cuts, numbers, strict=True)
        ]
        kept = [len(excerpt.window) for excerpt in excerpts]
        frame = Frame(
            first.reader, first.layout, first.texts, first.seed, kept, first.padded_to, excerpts, numbers
        )
        return frame.ids([first.reader.ids_of(excerpt) for excerpt in excerpts]), frame


def _not_repeatable() -> PluginError:
    return PluginError(
        "the same text gave other tokens when it was read again. "
        "A component whose results are random must set cacheable to False."
    )
