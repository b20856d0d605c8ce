"""Tells the markers that a template wrote from those that were typed into a message."""

from collections.abc import Mapping
from typing import NamedTuple

from tokfw._added import AddedToken
from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw.chat._labels import BLURRED, TYPED, USER, flags_in, labelled
from tokfw.chat._template import Rendering
from tokfw.chat._tracing import own_text

Span = tuple[int, int]


class Marker(NamedTuple):
    """An added token in a text, without the white space that it may have swallowed."""

    id: int
    start: int
    end: int

    @classmethod
    def at(cls, id_: int, text: str, start: int, end: int) -> "Marker":
        covered = text[start:end]
        if covered.isspace():
            return cls(id_, start, end)
        return cls(id_, end - len(covered.lstrip()), start + len(covered.rstrip()))


class Guard:
    """Judges the added tokens of one rendering. `known` is text that the template can write elsewhere."""

    def __init__(self, rendering: Rendering, added: Mapping[int, AddedToken], known: str) -> None:
        self._rendering, self._added, self._known = rendering, added, known
        self._is_written: dict[int, bool] = {}

    def keeps_any_as_text(self, markers: list[Marker], offset: int) -> bool:
        """`keeps_as_text` for the markers of a part of the text that starts at `offset`."""
        return any(self.keeps_as_text(id_, offset + start, offset + end) for id_, start, end in markers)

    def keeps_as_text(self, id_: int, start: int, end: int) -> bool:
        """Whether an added token must stay plain text here. One typed character in it is enough."""
        flags, token = flags_in(self._rendering.labels[start:end]), self._added[id_]
        if not flags & TYPED or not (token.special or (flags & USER and self._template_writes(id_))):
            return False
        if flags & BLURRED and any(token.content in text for text in self._rendering.tracer.blurred):
            raise InputError(
                f"the chat template mixes its own {token.content!r} with the messages' text in a way that "
                "cannot be traced, so typed markers cannot be told from real ones. "
                "If the messages are safe, use trust_content=True."
            )
        return True

    def _template_writes(self, id_: int) -> bool:
        if id_ not in self._is_written:
            content = self._added[id_].content  # Gemma's line ends are added tokens, yet no markers
            self._is_written[id_] = not content.isspace() and content in self._written
        return self._is_written[id_]

    @lazy
    def _written(self) -> str:
        return self._known + "\0" + own_text(labelled(self._rendering.text, self._rendering.labels))
