"""What `Chat.encode` gives."""

import contextlib
import functools
from collections.abc import Callable
from itertools import chain
from typing import Any

from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw._tokenizer import Tokenizer
from tokfw.chat._answers import Answers
from tokfw.chat._conversation import Conversation
from tokfw.chat._framing import Framing
from tokfw.chat._labels import MOST_MESSAGES
from tokfw.chat._layout import Layout
from tokfw.chat._markers import Span
from tokfw.chat._mask import covering_mask, tagged_mask
from tokfw.chat._spans import message_spans
from tokfw.chat._template import Rendering
from tokfw.chat._tokens import Tokens


class ChatEncoding:
    """The tokens of a conversation. Only `Chat.encode` makes one."""

    def __init__(
        self,
        ids: list[int],
        text: str,
        make_mask: Callable[[], list[int]],
        make_spans: Callable[[], list[Span]] | None = None,
    ) -> None:
        self.ids = ids
        """The ids to give to the model."""
        self.text = text
        """What `Chat.render` gives."""
        self._make_mask = make_mask
        self._make_spans = make_spans or functools.partial(_refuse, "this encoding has no message spans")

    @lazy
    def assistant_mask(self) -> list[int]:
        """1 for each token that the model writes, else 0. It raises InputError if it cannot be exact."""
        return self._make_mask()

    @lazy
    def message_spans(self) -> list[Span]:
        """For each message, the (start, end) of its ids, with its header and its end marker."""
        return self._make_spans()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ChatEncoding):
            return NotImplemented
        return (self.ids, self.text) == (other.ids, other.text)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        shown = ", ".join(map(str, self.ids[:12]))
        return f"ChatEncoding({len(self)} tokens, ids=[{shown}{', ...' if len(self) > 12 else ''}])"

    def __reduce__(self) -> tuple[Any, ...]:
        """Holds each field or its error, so that the tokenizer is not pickled along."""
        return ChatEncoding, (
            self.ids,
            self.text,
            self._settled("assistant_mask"),
            self._settled("message_spans"),
        )

    def _settled(self, field: str) -> Callable[[], list[Any]]:
        try:
            return functools.partial(list, getattr(self, field))
        except InputError as error:
            return functools.partial(_refuse, str(error))


def _refuse(message: str) -> list[Any]:
    raise InputError(message)


class Analysis:
    """Works out the mask and the spans of one conversation. A server never asks, and so never pays."""

    def __init__(
        self,
        tok: Tokenizer,
        conversation: Conversation,
        tokens: Tokens,
        encode: Callable[[Rendering], Tokens],
    ) -> None:
        self._tok, self._conversation, self._tokens, self._encode = tok, conversation, tokens, encode

    @lazy
    def _layout(self) -> Layout:
        if len(self._conversation.messages) > MOST_MESSAGES:
            raise InputError(f"a mask and message spans are made for up to {MOST_MESSAGES:,} messages")
        return Layout(self._tokens.rendering)

    @lazy
    def _answers(self) -> dict[int, list[Span]]:
        framing = Framing(self._conversation, self._encode, self._tok.stop_token_ids)
        return Answers(self._conversation, self._tokens, self._layout, framing).find()

    def mask(self) -> list[int]:
        if self._conversation.template.has_generation:
            return tagged_mask(self._tokens)
        return covering_mask(self._tokens, chain.from_iterable(self._answers.values()))

    def spans(self) -> list[Span]:
        layout, answers = self._layout, {}
        with contextlib.suppress(InputError):  # a template with no end marker has no mask, but has spans
            answers = {i: (spans[0][0], spans[-1][1]) for i, spans in self._answers.items()}
        count = len(self._conversation.messages)
        return message_spans(self._tokens, layout, count, answers, self._tok.bos_token_id)
