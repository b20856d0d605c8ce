"""Turns a batch of documents, either texts or conversations, into the ids that a shard stores."""

from array import array
from collections.abc import Sequence
from operator import sub
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from tokfw._components import PostProcessor, Slot, Special
from tokfw._documents._batches import Bad, Batch
from tokfw._encoding.templates import template_of
from tokfw._errors import InputError
from tokfw._inputs import as_text
from tokfw._lazy import lazy
from tokfw._pipeline.pipeline import Pipeline
from tokfw._tokenizer import Tokenizer
from tokfw.corpus._manifest import Options

if TYPE_CHECKING:
    from tokfw.chat import Chat


class Encoded(NamedTuple):
    """The ids of a batch's documents end to end, the length of each, and the input that gave none."""

    ids: "array[int]"
    lengths: "array[int]"
    bad: list[Bad]
    mask: bytes = b""
    """For conversations, a byte for each id: 1 where the model is to learn to write it, else 0."""


@attrs.frozen
class _Framing(PostProcessor):
    """Puts fixed tokens around a text."""

    parts: tuple[Special | Slot, ...]

    def template(self, pair: bool) -> Sequence[Special | Slot]:
        return self.parts


@attrs.frozen(slots=False)
class TextEncoder:
    """Encodes texts as the options ask."""

    tok: Tokenizer
    options: Options

    @property
    def takes_utf8(self) -> bool:
        """Whether a text may be the engine's `Utf8`, which only the compiled pipeline takes."""
        return type(self._framed._pipeline) is not Pipeline

    def encode(self, batch: Batch, threads: int) -> Encoded:
        try:
            return self._encode(batch.texts, batch.bad, threads)
        except InputError:  # the tokenizer refuses some text, and only trying each tells them all
            pass
        texts, bad = [], list(batch.bad)
        for line, text in zip(batch.lines, map(str, batch.texts), strict=True):
            try:
                self._encode([as_text(text, "the text")], [], 1)
                texts.append(text)
            except InputError as error:
                bad.append(Bad(line, str(error).removeprefix("item 0 of the batch: ")))
        return self._encode(texts, sorted(bad), threads)

    def _encode(self, texts: list[Any], bad: list[Bad], threads: int) -> Encoded:
        split = self.options.split_special_tokens
        ids, bounds = self._framed.encode_batch_flat(texts, threads=threads, split_special_tokens=split)
        try:
            return Encoded(ids, array("i", map(sub, bounds[1:], bounds)), bad)
        except OverflowError:
            raise InputError("the text has more tokens than Megatron's index can count") from None

    @lazy
    def _framed(self) -> Tokenizer:
        """The tokenizer with a template that does what the options ask, so that ids need no second pass."""
        options, template = self.options, template_of(self.tok.post_processor, pair=False)
        parts = tuple(part for part in template if options.add_special_tokens or isinstance(part, Slot))
        if options.eos_token_id is not None:
            parts += (Special(options.eos_token_id, self.tok.id_to_token(options.eos_token_id) or ""),)
        return self.tok if parts == template else self.tok.replace(post_processor=_Framing(parts))


@attrs.frozen
class ChatEncoder:
    """Encodes conversations, with the assistant's mask."""

    tok: Tokenizer
    chat: "Chat"
    takes_utf8 = False

    @classmethod
    def of(cls, tok: Tokenizer, template: str | None) -> "ChatEncoder":
        from tokfw.chat import Chat  # importing Jinja takes time that a run on texts need not spend

        return cls(tok, Chat(tok, template))

    def encode(self, batch: Batch, threads: int) -> Encoded:
        ids, lengths, mask, bad = array("I"), array("i"), bytearray(), list(batch.bad)
        for line, arguments in zip(batch.lines, batch.texts, strict=True):
            try:
                encoding = self.chat.encode(**arguments)
                mask.extend(encoding.assistant_mask)
            except InputError as error:
                bad.append(Bad(line, str(error)))
            else:
                ids.extend(encoding.ids)
                lengths.append(len(encoding.ids))
        return Encoded(ids, lengths, sorted(bad), bytes(mask))
