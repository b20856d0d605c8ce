"""Encodes a rendered chat so that only the template's own markers become marker tokens."""

import functools
import operator
import sys
from bisect import bisect_left
from itertools import compress, count

from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw._pipeline.pipeline import Pipeline, Veto
from tokfw._pipeline.steps import normalize
from tokfw._pipeline.traces import Trace
from tokfw._sampling import first_seed
from tokfw.chat._labels import TYPED, flags_in
from tokfw.chat._markers import Guard, Marker, Span
from tokfw.chat._template import Rendering
from tokfw.chat._turns import Turn, TurnMemory


class Tokens:
    """The tokens of a rendering. With no `guard`, typed markers become tokens too."""

    def __init__(
        self, pipeline: Pipeline, rendering: Rendering, guard: Guard | None, memory: TurnMemory
    ) -> None:
        self.rendering, self._pipeline, self._guard = rendering, pipeline, guard
        self._added = pipeline.vocabulary.added
        self._parts = memory.parts(rendering)
        self._ids_by_part: list[list[int]] = []
        # By a part's start, what this call has found. A model that samples would not give it again.
        self._traces: dict[int, Trace] = {}
        self._guarded_offsets: dict[int, list[Span]] = {}
        for start, end in self._parts:
            text = rendering.text[start:end]
            turn = memory.recall(text)
            if turn is None:
                turn = self._encode(text, start)
                memory.remember(text, turn)
            is_as_before = turn.labels is not None and rendering.labels.startswith(turn.labels, start)
            if is_as_before or guard is None or not guard.keeps_any_as_text(turn.markers, start):
                self._ids_by_part.append(turn.ids)
            else:
                self._ids_by_part.append(self._encode_guarded(guard, text, start))

    def new_ids(self) -> list[int]:
        """The ids, in a list that the caller may change."""
        return functools.reduce(operator.iadd, self._ids_by_part, [])

    @lazy
    def ids(self) -> list[int]:
        return self.new_ids()

    def _trace(self, text: str, veto: Veto | None = None) -> Trace:
        seed = first_seed(None, ()) if self._pipeline.is_random else 0
        return self._pipeline.trace(text, False, veto=veto, seed=seed)

    def _encode(self, text: str, start: int) -> Turn:
        trace = self._traces[start] = self._trace(text)
        ids = self._pipeline.lists.ids(trace.ids)
        positions = compress(count(), map(self._added.__contains__, ids))
        markers = [Marker.at(ids[i], text, trace.starts[i], trace.ends[i]) for i in positions]
        labels = self.rendering.labels[start : start + len(text)]
        any_typed = flags_in("".join([labels[first:last] for _, first, last in markers])) & TYPED
        return Turn(ids, markers, None if any_typed else labels)

    def _encode_guarded(self, guard: Guard, text: str, start: int) -> list[int]:
        """Encodes a part again, with its typed markers as plain text."""

        def is_typed(id_: int, first: int, last: int) -> bool:
            return guard.keeps_as_text(id_, start + first, start + last)

        trace = self._trace(text, veto=is_typed)
        ids: list[int] = []
        offsets = self._guarded_offsets[start] = []
        for id_, (first, last) in zip(trace.ids, trace.offsets, strict=True):
            typed = id_ in self._added and is_typed(*Marker.at(id_, text, first, last))
            spelt = self._spelt_out(id_, text[first:last]) if typed else [id_]
            ids += spelt
            offsets += [(first, last)] * len(spelt)
        return ids

    def _spelt_out(self, id_: int, typed: str) -> list[int]:
        """A model may have the marker as a piece of its own, as T5's has "</s>"."""
        spelling = self._added[id_].content
        if spelling not in typed and spelling not in normalize(self._pipeline.normalizers, typed):
            return [id_]  # the unknown token, in its own role
        if len(spelling) == 1:
            raise InputError(
                f"a message holds the marker {spelling!r}, which this tokenizer cannot encode as plain text. "
                "Take it out, or use trust_content=True."
            )
        return [token.id for character in spelling for token in self._pipeline.tokenize(character)]

    @lazy
    def offsets(self) -> list[Span]:
        """Each token's place in the rendering."""
        offsets: list[Span] = []
        for start, end in self._parts:
            spans = self._guarded_offsets.get(start)
            if spans is None:
                trace = self._traces.get(start) or self._trace(self.rendering.text[start:end])
                spans = trace.offsets
            offsets += [(start + first, start + last) for first, last in spans]
        return offsets

    @lazy
    def markers(self) -> list[Marker]:
        """The added tokens that the template wrote, but for those of white space."""
        text, labels = self.rendering.text, self.rendering.labels
        spans = zip(self.ids, self.offsets, strict=True)
        found = [Marker.at(id_, text, *span) for id_, span in spans if id_ in self._added]
        return [
            m
            for m in found
            if text[m.start : m.end].strip() and not flags_in(labels[m.start : m.end]) & TYPED
        ]

    def markers_in(self, start: int, end: int, most: int = sys.maxsize) -> list[Marker]:
        """Those that start in this range of the text, or the first `most` of them."""
        first, last = (
            bisect_left(self.markers, bound, key=operator.attrgetter("start")) for bound in (start, end)
        )
        return self.markers[first : min(last, first + most)]

    def is_added(self, id_: int) -> bool:
        return id_ in self._added
