"""tokenizers' `DecodeStream`.

Programs depend on exactly when its steps give None, so it follows that library's rule. tokfw's own
stream gives each character as soon as it is whole.
"""

from collections.abc import Iterable
from typing import Any

import tokfw
from tokfw.integrations.tokenizers._errors import ID_LIMIT, WrongType, checked_ids

_UNFINISHED = "\ufffd"


class DecodeStream:
    """Gives the text of ids as they come. `ids` is a prompt, whose own text is left out."""

    def __init__(self, ids: Iterable[int] | None = None, skip_special_tokens: bool | None = False) -> None:
        self._skip_special = bool(skip_special_tokens)
        # A token's text can depend on what stands before it. So the ids that wait are decoded behind
        # the ids that gave the last text, and what those give alone is taken off the front.
        # The lists are replaced and never changed, so that `copy.copy` gives a stream of its own.
        self._context: list[int] = []
        self._context_text = ""
        self._waiting = [] if ids is None else checked_ids(ids)

    def step(self, tokenizer: Any, id: int | Iterable[int]) -> str | None:
        """The text that one or more ids add. None if there is none, or if it ends inside a character.

        `tokenizer` is a `Tokenizer` of this module, of tokfw or of tokenizers.
        """
        new = [id] if type(id) is int and 0 <= id < ID_LIMIT else _as_ids(id)
        # The class's own method: transformers replaces `decode` on CLIP's backend, and streams ignore that.
        decode = _decode_leniently if isinstance(tokenizer, tokfw.Tokenizer) else type(tokenizer).decode
        if self._waiting and not self._context_text:
            # The prompt, or ids with no text yet, become the context once their last character is whole.
            text: str = decode(tokenizer, self._context + self._waiting, self._skip_special)
            if not text.endswith(_UNFINISHED):
                self._context, self._context_text, self._waiting = self._context + self._waiting, text, []
        waiting = self._waiting = self._waiting + new
        known, text = self._context_text, decode(tokenizer, self._context + waiting, self._skip_special)
        if text == known or text.endswith(_UNFINISHED):
            return None
        if not text.startswith(known):
            if len(text.encode()) <= len(known.encode()):
                return None
            # vLLM knows this error by its first words, and starts a new stream.
            raise tokfw.TokfwError(
                f"Invalid prefix encountered while decoding stream: after the ids {waiting}, "
                f"the text {known[-40:]!r} has become {text[-40:]!r}"
            )
        self._context, self._waiting = waiting, []
        self._context_text = decode(tokenizer, waiting, self._skip_special)
        return text[len(known) :]


def _as_ids(value: Any) -> list[int]:
    try:
        return checked_ids(value if isinstance(value, Iterable) and getattr(value, "ndim", 1) else [value])
    except OverflowError as error:
        raise WrongType(str(error)) from None


def _decode_leniently(tok: tokfw.Tokenizer, ids: list[int], skip_special: bool) -> str:
    return tok.decode(ids, skip_special, skip_unknown_ids=True)
