"""tokenizers' `DecodeStream`.

Programs depend on exactly when its steps give None, so it follows that library's rule. tokfw's own
stream gives each character as soon as it is whole.
"""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import tokfw
from tokfw.integrations.tokenizers._errors import ID_LIMIT, WrongType, checked_ids
from tokfw.integrations.tokenizers._tokenizer import Tokenizer

_UNFINISHED = "\ufffd"
# For each detokenizer, the results of `_fixed_text` so far. All its streams share them.
_fixed_texts: WeakKeyDictionary[object, dict[int, str | None]] = WeakKeyDictionary()


class DecodeStream:
    """Gives the text of ids as they come. `ids` is a prompt, whose own text is left out."""

    def __init__(self, ids: Iterable[int] | None = None, skip_special_tokens: bool | None = False) -> None:
        self._skip_special = bool(skip_special_tokens)
        # A token's text can depend on what stands before it. So the ids that wait are decoded behind
        # the ids that gave the last text, and what those give alone is taken off the front.
        # The lists are replaced and never changed, so that `copy.copy` gives a stream of its own.
        self._context: list[int] = []
        self._context_text: str | None = ""  # None until it is needed
        self._waiting = [] if ids is None else checked_ids(ids)

    def step(self, tokenizer: Any, id: int | Iterable[int]) -> str | None:
        """The text that one or more ids add. None if there is none, or if it ends inside a character.

        `tokenizer` is a `Tokenizer` of this module, of tokfw or of tokenizers.
        """
        if type(id) is not int or not 0 <= id < ID_LIMIT:
            return self._decode_more(tokenizer, _as_ids(id))
        follows_whole_text = self._context_text != "" and not self._waiting
        if follows_whole_text and isinstance(tokenizer, Tokenizer):
            tok = tokenizer._running()
            if tok is not None and id not in tokenizer._once_special and (text := _fixed_text(tok, id)):
                self._context, self._context_text = [id], None
                return text
        return self._decode_more(tokenizer, [id])

    def _decode_more(self, tokenizer: Any, new: list[int]) -> str | None:
        # The class's own method: transformers replaces `decode` on CLIP's backend, and streams ignore that.
        decode = _decode_leniently if isinstance(tokenizer, tokfw.Tokenizer) else type(tokenizer).decode
        if self._context_text is None:
            self._context_text = decode(tokenizer, self._context, self._skip_special)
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
        self._context, self._context_text, self._waiting = waiting, None, []
        return text[len(known) :]


def _fixed_text(tok: tokfw.Tokenizer, id_: int) -> str | None:
    """What a token adds after any whole character. None if only decoding it in its context can tell.

    Nearly every step is such a token, and a look-up is several times as fast as decoding twice.
    """
    detokenizer = tok._detokenizer
    texts = _fixed_texts.get(detokenizer)
    if texts is None:
        texts = _fixed_texts.setdefault(detokenizer, {})
    if id_ not in texts and id_ in detokenizer.tokens:
        # Decoders that run after the tokens are joined may take one space off the start, and do no more.
        is_plain = detokenizer.speller.tail_reach in (0, 1) and id_ not in detokenizer.special_ids
        text = detokenizer.speller.text(detokenizer.tokens[id_]) if is_plain else None
        texts[id_] = None if text is None or text.endswith(_UNFINISHED) else text
    return None if tok.strip_segment_space else texts.get(id_)


def _as_ids(value: Any) -> list[int]:
    is_list = isinstance(value, Iterable) and getattr(value, "ndim", None) != 0
    try:
        return checked_ids(value if is_list else [value])
    except OverflowError as error:
        raise WrongType(str(error)) from None


def _decode_leniently(tok: tokfw.Tokenizer, ids: list[int], skip_special: bool) -> str:
    return tok.decode(ids, skip_special, skip_unknown_ids=True)
