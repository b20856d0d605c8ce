"""One input sequence: its ids at once, and its offsets and words when they are first needed."""

import enum
from array import array
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from tokfw._components import Place
from tokfw._pipeline.pipeline import Pipeline, Trace
from tokfw._pipeline.whole_words import trace_whole_words


class InputKind(enum.IntEnum):
    """What the caller gives as one sequence."""

    TEXT = 0
    AFTER_ADDED = 1
    CONTINUED_TEXT = 2
    WORDS = 3
    """Words that are split again."""
    WHOLE_WORDS = 4


_PLACES = {
    InputKind.TEXT: Place.START,
    InputKind.AFTER_ADDED: Place.INSIDE,
    InputKind.CONTINUED_TEXT: Place.CONTINUING,
}


class Source:
    """The tokens of a text or of a list of words, before truncation."""

    def __init__(
        self,
        pipeline: Pipeline,
        given: str | Sequence[str],
        form: InputKind,
        split_special: bool,
        on_trace: Callable[[], None],
    ) -> None:
        self._on_trace = on_trace
        self._pipeline, self._given, self._form, self._split_special = pipeline, given, form, split_special
        self._trace: Trace | None = None
        self._byte_positions: dict[int, array[int]] = {}
        self.marks: Mapping[int, int] = {}
        if form is InputKind.WHOLE_WORDS:
            self._trace, self._given, self.marks = trace_whole_words(pipeline, given, split_special)

    def ids(self, trace_now: bool = False) -> list[int]:
        # With a model that is not cacheable, a second run might not give the same tokens.
        if trace_now or self._trace or not (isinstance(self._given, str) and self._pipeline.model.cacheable):
            return self._traced().ids
        return self._pipeline.ids(self._given, self._split_special, _PLACES[self._form])

    @property
    def trace(self) -> Trace:
        self._on_trace()
        return self._traced()

    def _traced(self) -> Trace:
        if self._trace is None:
            if isinstance(self._given, str):
                self._trace = self._pipeline.trace(self._given, self._split_special, _PLACES[self._form])
            else:
                self._trace = self._trace_words()
        return self._trace

    def _trace_words(self) -> Trace:
        whole = Trace.empty()
        for word_id, word in enumerate(self._given):
            trace = self._pipeline.trace(word, self._split_special)
            whole.texts.update((len(whole.ids) + i, text) for i, text in trace.texts.items())
            whole.ids.extend(trace.ids)
            whole.offsets.extend(trace.offsets)
            whole.words.extend([word_id] * len(trace.ids))
        return whole

    def tokens(self, window: range) -> list[str]:
        ids, _, _, texts = self.trace
        spellings = self._pipeline.vocabulary.model_tokens
        if not texts:
            return list(map(spellings.__getitem__, ids[window.start : window.stop]))
        return [texts[i] if i in texts else spellings[ids[i]] for i in window]

    def in_bytes(self, window: range, offsets: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """A window's offsets, counted in UTF-8 bytes."""
        if isinstance(self._given, str):
            if self._given.isascii():
                return offsets
            at = self._positions(0, self._given)
            return [(at[start], at[end]) for start, end in offsets]
        tables = (self._positions(w, self._given[w]) for w in self.trace.words[window.start : window.stop])
        return [(at[start], at[end]) for at, (start, end) in zip(tables, offsets, strict=True)]

    def _positions(self, key: int, text: str) -> "array[int]":
        if key not in self._byte_positions:
            self._byte_positions[key] = array("q", accumulate(map(len, map(str.encode, text)), initial=0))
        return self._byte_positions[key]
