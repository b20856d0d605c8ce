"""One window of the input, in its template and with its padding: the fields of an `Encoding`."""

import enum
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import itemgetter, not_
from typing import NamedTuple, TypeVar

from tokfw._components import PostProcessor, Slot, Special
from tokfw._encoding.sources import Source
from tokfw._encoding.truncation import Windows
from tokfw._errors import PluginError
from tokfw.kernel import kernel_of
from tokfw.sequences import members

_T = TypeVar("_T")


class OffsetUnit(enum.IntEnum):
    """What offsets count."""

    NOTHING = 0
    CHARACTERS = 1
    BYTES = 2


class Pad(NamedTuple):
    """Fills a window up to `length` tokens."""

    token: Special
    length: int
    on_left: bool


class Frame(NamedTuple):
    """`numbers` says which window of each source this is."""

    template: Sequence[Special | Slot]
    processor: PostProcessor | None
    unit: OffsetUnit
    sources: Sequence[Source]
    cuts: Sequence[Windows]
    numbers: Sequence[int]
    pad: Pad | None = None

    def window(self, slot: Slot) -> range:
        return self.cuts[slot.sequence].window(self.numbers[slot.sequence])

    @property
    def length(self) -> int:
        """The number of tokens without the padding."""
        return sum(len(self.window(part)) if isinstance(part, Slot) else 1 for part in self.template)

    def field(
        self, special: Callable[[Special], _T], run: Callable[[Slot, range], list[_T]], padding: _T
    ) -> list[_T]:
        """A value for each token: for the template's, for those of a sequence's window, and for padding."""
        values: list[_T] = []
        for part in self.template:
            more = run(part, self.window(part)) if isinstance(part, Slot) else [special(part)]
            if len(values) < len(more):  # each list is new, and the longer is not copied
                more[:0] = values
                values = more
            else:
                values += more
        if self.pad is None:
            return values
        filler = [padding] * (self.pad.length - len(values))
        return filler + values if self.pad.on_left else values + filler

    def flags(self, special: _T, ordinary: _T, padding: _T) -> list[_T]:
        return self.field(lambda _: special, lambda _, window: [ordinary] * len(window), padding)

    def ids(self, sequences: Sequence[list[int]]) -> list[int]:
        def run(slot: Slot, window: range) -> list[int]:
            return sequences[slot.sequence][window.start : window.stop]

        return self.field(lambda special: special.id, run, self.pad.token.id if self.pad else 0)

    def tokens(self) -> list[str]:
        def run(slot: Slot, window: range) -> list[str]:
            return self.sources[slot.sequence].tokens(window)

        return self.field(lambda special: special.token, run, self.pad.token.token if self.pad else "")

    def type_ids(self) -> list[int]:
        padding = self.pad.token.type_id if self.pad else 0
        return self.field(lambda special: special.type_id, lambda slot, w: [slot.type_id] * len(w), padding)

    def word_ids(self) -> list[int | None]:
        def run(slot: Slot, window: range) -> list[int | None]:
            return list(self.sources[slot.sequence].trace.words[window.start : window.stop])

        return self.field(lambda _: None, run, None)

    def offsets(self) -> list[tuple[int, int]]:
        if self.unit is OffsetUnit.NOTHING:
            return self.flags((0, 0), (0, 0), (0, 0))
        return self.field(lambda _: (0, 0), self._offsets, (0, 0))

    def _offsets(self, slot: Slot, window: range) -> list[tuple[int, int]]:
        source = self.sources[slot.sequence]
        offsets = source.trace.offsets
        if len(self.template) > 1 or len(window) < len(offsets):  # else nothing reads or changes them again
            offsets = offsets[window.start : window.stop]
        if self.processor is not None and self.processor.trims:
            tokens = source.tokens(window)
            if source.marks:  # a mark takes no room, so there is none to trim
                tokens = [token[source.marks[i] :] for i, token in zip(window, tokens, strict=True)]
            offsets = _trimmed(self.processor, tokens, offsets)
        return source.in_bytes(window, offsets) if self.unit is OffsetUnit.BYTES else offsets

    def sequence_ranges(self) -> dict[int, range]:
        """Where each sequence stands. With no post-processor, only those that tokenizers keeps."""
        ranges, at = {}, 0
        for part in self.template:
            size = len(self.window(part)) if isinstance(part, Slot) else 1
            if isinstance(part, Slot):
                ranges[part.sequence] = range(at, at + size)
            at += size
        if self.processor is None:
            ranges = {i: ranges[i] for i, number in enumerate(self.numbers) if len(ranges) > 1 and not number}
        shift = max(self.pad.length - at, 0) if self.pad and self.pad.on_left else 0
        return {i: range(span.start + shift, span.stop + shift) for i, span in ranges.items()}


def _trimmed(
    processor: PostProcessor, tokens: list[str], offsets: list[tuple[int, int]]
) -> list[tuple[int, int]]:
    for member in members(processor):
        if not member.trims:
            continue
        firsts = {0, *compress(count(), map(not_, map(itemgetter(0), offsets)))}  # and all that start at 0
        if kernel := kernel_of(member):
            offsets = kernel.trim_all(tokens, offsets, firsts)
        else:
            offsets = [_trim(member, token, *offsets[i], i in firsts) for i, token in enumerate(tokens)]
    return offsets


def _trim(processor: PostProcessor, token: str, start: int, end: int, first: bool) -> tuple[int, int]:
    match span := processor.trim(token, start, end, first):
        case (int(new_start), int(new_end)) if start <= new_start <= new_end <= end:
            return new_start, new_end
    name = type(processor).__name__
    raise PluginError(f"{name}.trim returned {span!r:.60}, out of the bounds ({start}, {end})")
