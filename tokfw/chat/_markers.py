"""Encodes a rendered chat so that only the template's own markers become marker tokens."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tokfw import Tokenizer
from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw._pipeline.pipeline import Trace
from tokfw._pipeline.steps import normalize
from tokfw.chat._labels import BLURRED, TYPED, USER, labelled, union
from tokfw.chat._template import Rendering
from tokfw.chat._tracing import own_text

Span = tuple[int, int]


class Marker(NamedTuple):
    """An added token that the template wrote, without the white space that it may have swallowed."""

    id: int
    start: int
    end: int


class Tokens:
    """The tokens of a rendering. `known` gives text that the template can write, here or elsewhere."""

    def __init__(self, tok: Tokenizer, rendering: Rendering, known: Callable[[], str], trust: bool) -> None:
        self.rendering, self._known = rendering, known
        self._pipeline, self._added = tok._pipeline, tok._vocabulary.added
        self._is_written: dict[int, bool] = {}
        trace = self._pipeline.trace(rendering.text, False)
        self.ids, self.offsets = list(trace.ids), trace.offsets
        if not trust and any(self._suspects(trace)):
            self._keep_as_text()

    def _suspects(self, trace: Trace) -> Iterator[bool]:
        for id_, span in zip(trace.ids, trace.offsets, strict=True):
            if id_ in self._added:
                yield self._is_typed(id_, *self._bare(*span))

    def _bare(self, start: int, end: int) -> Span:
        text = self.rendering.text[start:end]
        if text.isspace():
            return start, end
        return end - len(text.lstrip()), start + len(text.rstrip())

    def _is_typed(self, id_: int, start: int, end: int) -> bool:
        """Whether an added token must stay plain text here. One typed character in it is enough."""
        label, token = union(self.rendering.labels[start:end]), self._added[id_]
        if not label & TYPED or not (token.special or (label & USER and self._writes(id_))):
            return False
        if label & BLURRED and any(token.content in text for text in self.rendering.tracer.blurred):
            raise InputError(
                f"the chat template mixes its own {token.content!r} with the messages' text in a way that "
                "cannot be traced, so typed markers cannot be told from real ones. "
                "If the messages are safe, use trust_content=True."
            )
        return True

    def _writes(self, id_: int) -> bool:
        if id_ not in self._is_written:
            content = self._added[id_].content  # Gemma's line ends are added tokens, yet no markers
            self._is_written[id_] = not content.isspace() and content in self._written
        return self._is_written[id_]

    @lazy
    def _written(self) -> str:
        return self._known() + "\0" + own_text(labelled(self.rendering.text, self.rendering.labels))

    def _keep_as_text(self) -> None:
        trace = self._pipeline.trace(self.rendering.text, False, veto=self._is_typed)
        self.ids, self.offsets = [], []
        for id_, span in zip(trace.ids, trace.offsets, strict=True):
            typed = id_ in self._added and self._is_typed(id_, *self._bare(*span))
            ids = self._spelt_out(id_, span) if typed else [id_]
            self.ids += ids
            self.offsets += [span] * len(ids)

    def _spelt_out(self, id_: int, span: Span) -> list[int]:
        """A model may have the marker as a piece of its own, as T5's has "</s>"."""
        spelling, typed = self._added[id_].content, self.rendering.text[span[0] : span[1]]
        if spelling not in typed and spelling not in normalize(self._pipeline.normalizers, typed):
            return [id_]  # the unknown token, in its own role
        if len(spelling) == 1:
            raise InputError(
                f"a message holds the marker {spelling!r}, which this tokenizer cannot encode as plain text. "
                "Take it out, or use trust_content=True."
            )
        return [token.id for character in spelling for token in self._pipeline.tokenize(character)]

    @lazy
    def markers(self) -> list[Marker]:
        spans = zip(self.ids, self.offsets, strict=True)
        found = [Marker(id_, *self._bare(*span)) for id_, span in spans if id_ in self._added]
        text, labels, _ = self.rendering
        return [
            m for m in found if text[m.start : m.end].strip() and not union(labels[m.start : m.end]) & TYPED
        ]

    def is_added(self, id_: int) -> bool:
        return id_ in self._added
