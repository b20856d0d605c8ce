"""Reads one sequence of the input through the pipeline, and gives the fields of its tokens."""

import enum
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

from tokfw._components import Place, PostProcessor, defines
from tokfw._errors import InputError, PluginError
from tokfw._lazy import lazy
from tokfw._pipeline.pipeline import Pipeline, Text
from tokfw._pipeline.traces import Trace, within
from tokfw._pipeline.whole_words import trace_whole_words
from tokfw._sampling import as_seed, first_seed, takes_random_numbers
from tokfw.kernel import kernel_of
from tokfw.sequences import members

Trim = Callable[[list[str], "array[int]", "array[int]"], None]
"""Given a window's tokens, changes their starts and ends in place."""


class InputKind(enum.IntEnum):
    """What the caller gives as one sequence."""

    TEXT = 0
    AFTER_ADDED = 1
    """Text that follows an added token."""
    CONTINUED_TEXT = 2
    """Text that follows an ordinary token."""
    WORDS = 3
    """Words that the pre-tokenizer cuts again."""
    WHOLE_WORDS = 4
    """Words that go to the model uncut."""


class OffsetUnit(enum.IntEnum):
    """What offsets count."""

    NOTHING = 0
    CHARACTERS = 1
    BYTES = 2


_PLACES = {InputKind.AFTER_ADDED: Place.INSIDE, InputKind.CONTINUED_TEXT: Place.CONTINUING}


class Source:
    """A sequence, and a run of its tokens with their offsets and words.

    `marks` is for whole words. By position, it has how many characters at a token's front are a word mark.
    """

    def __init__(self, text: Text, trace: Trace, marks: dict[int, int]) -> None:
        self.text, self.trace, self.marks = text, trace, marks

    def __len__(self) -> int:
        return len(self.trace.ids)

    def excerpt(self, keep: int, from_left: bool) -> "Excerpt":
        """The window that truncation keeps."""
        start = len(self) - keep if from_left and keep else 0  # an empty window is at 0, as in `Windows`
        return Excerpt(self, range(start, start + keep))

    def shortened(self, keep: int, from_left: bool) -> "Source":
        """Without the tokens that truncation cuts off, except for one, which shows that there are more."""
        if len(self) <= keep + 1:
            return self
        window = self.excerpt(keep + 1, from_left).window
        return Source(self.text, self.trace.part(window), within(self.marks, window))

    def in_bytes(self, positions: "array[int]", window: range) -> "array[int]":
        """Positions in characters, one for each token of a window, as positions in UTF-8."""
        if not isinstance(self.text, str):
            words = map(self.text.__getitem__, self.trace.words[window.start : window.stop])
            return array("I", map(self._byte_in_word, words, positions))
        if self.text.isascii() or not positions:
            return positions
        first, table = self._byte_table
        return array("I", [table[position - first] for position in positions])

    @lazy
    def _byte_table(self) -> tuple[int, "array[int]"]:
        """The first character that these tokens cover, and from there the byte at which each one starts."""
        assert isinstance(self.text, str)
        bounds = self.trace.starts + self.trace.ends
        first, last = min(bounds), max(bounds)
        return first, _byte_positions(self.text[first:last], len(self.text[:first].encode()))

    @lazy
    def _word_tables(self) -> dict[str, "array[int]"]:
        return {}

    def _byte_in_word(self, word: str, position: int) -> int:
        if word.isascii():
            return position
        if word not in self._word_tables:
            self._word_tables[word] = _byte_positions(word, 0)
        return self._word_tables[word][position]


def _byte_positions(text: str, start: int) -> "array[int]":
    return array("I", accumulate(map(len, map(str.encode, text)), initial=start))


class Excerpt(NamedTuple):
    """The tokens of a source that stand in one `Encoding`."""

    source: Source
    window: range

    def of(self, column: "array[int]") -> "array[int]":
        """A copy of its part of one of the trace's arrays."""
        return column[self.window.start : self.window.stop]


class Reader:
    """Reads sequences of one kind, with a call's options.

    Tracking offsets takes time that most callers do not need to spend. So a sequence is normally read for
    its ids alone, and read again if a field needs more. `reads_once` is true where that is not possible.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        processor: PostProcessor | None,
        kind: InputKind,
        unit: OffsetUnit,
        split_special: bool,
    ) -> None:
        self.pipeline, self.kind, self.unit, self.split_special = pipeline, kind, unit, split_special
        self.place = _PLACES.get(kind, Place.START)
        self.takes_words = kind >= InputKind.WORDS
        self._processor = processor
        self.samples = not pipeline.model.cacheable and takes_random_numbers(pipeline.model)
        # Whether a second run gives the same tokens. With a model that samples it does, given the same seed.
        self.is_repeatable = (self.samples or pipeline.model.cacheable) and all(
            stage.cacheable for stage in pipeline.components
        )
        # A stage in Python is too slow to run twice, and may be random without saying so.
        in_python = not all(defines(stage, "kernel") for stage in pipeline.components)
        self.reads_once = not self.is_repeatable or in_python or kind is InputKind.WHOLE_WORDS

    def ids(self, text: Text, most: int | None, seed: int) -> list[int]:
        return self.pipeline.ids(text, self.split_special, self.place, most, seed)

    def source(self, text: Text, most: int | None, seed: int) -> Source:
        """The tokens of a sequence. With `most`, it may have only that many of the first ones."""
        if self.kind is InputKind.WHOLE_WORDS:
            trace, joined, marks = trace_whole_words(self.pipeline, text, self.split_special, seed)
            return Source(joined, trace, marks)
        return Source(text, self.pipeline.trace(text, self.split_special, self.place, None, most, seed), {})

    def first_seed(self, seed: int | None, sequences: Sequence[Text]) -> int:
        """The seed for the first word of an input, given the caller's. It is 0 if the model takes none."""
        if not self.samples:
            return 0
        texts = chain.from_iterable(text if isinstance(text, tuple) else (text,) for text in sequences)
        return first_seed(seed, texts)

    def as_seed(self, seed: object) -> int | None:
        """Checks a call's `seed`, which is refused where it would not make the call repeatable."""
        if seed is None:
            return None
        for stage in self.pipeline.components:
            if not stage.cacheable:
                raise InputError(
                    f"a seed cannot repeat this call: {stage.type_name} is random, and takes none"
                )
        number = as_seed(seed, self.pipeline.model)
        return number if self.samples else None

    def ids_of(self, excerpt: Excerpt) -> list[int]:
        return self.pipeline.lists.ids(excerpt.of(excerpt.source.trace.ids))

    def tokens(self, excerpt: Excerpt) -> list[str]:
        trace = excerpt.source.trace
        tokens = self.pipeline.lists.spellings(excerpt.of(trace.ids))
        for position, text in within(trace.texts, excerpt.window).items():
            tokens[position] = text
        return tokens

    def offsets(self, excerpt: Excerpt) -> list[tuple[int, int]]:
        source, window = excerpt
        starts, ends = excerpt.of(source.trace.starts), excerpt.of(source.trace.ends)
        if self._trims:
            tokens = self.tokens(excerpt)
            for position, mark in within(source.marks, window).items():
                tokens[position] = tokens[position][mark:]  # a mark covers no text, so there is none to trim
            for trim in self._trims:
                trim(tokens, starts, ends)
        if self.unit is OffsetUnit.BYTES:
            starts, ends = source.in_bytes(starts, window), source.in_bytes(ends, window)
        return self.pipeline.lists.offsets(starts, ends)

    @lazy
    def _trims(self) -> list[Trim]:
        trimming: Iterable[PostProcessor] = (member for member in members(self._processor) if member.trims)
        return [getattr(kernel_of(one), "trim_spans", None) or partial(trim_spans, one) for one in trimming]


def seed_of(sequence: int, first: int) -> int:
    """The seed for the first word of one of an input's sequences. No text has 2**32 words."""
    return (first + (sequence << 32)) % (1 << 64)


def trim_spans(processor: PostProcessor, tokens: list[str], starts: "array[int]", ends: "array[int]") -> None:
    """Asks a post-processor for each token's offsets, and checks them."""
    for i, (token, start, end) in enumerate(zip(tokens, starts, ends, strict=True)):
        # As in tokenizers, each token that starts at 0 counts as a first one.
        match span := processor.trim(token, start, end, i == 0 or start == 0):
            case (int(new_start), int(new_end)) if start <= new_start <= new_end <= end:
                starts[i], ends[i] = new_start, new_end
            case _:
                name = type(processor).__name__
                raise PluginError(f"{name}.trim returned {span!r:.60}, out of the bounds ({start}, {end})")
