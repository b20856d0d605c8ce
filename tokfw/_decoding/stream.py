"""Decoding id by id."""

from collections import deque
from typing import Any, SupportsIndex

from tokfw._components import Decoder, offers
from tokfw._decoding.detokenizer import Decoding
from tokfw._errors import InputError
from tokfw._inputs import as_id
from tokfw._stream_window import Chain, Window, shared_length

# A character has up to four bytes, so no more tokens than this bear on what the next byte means.
_CONTEXT = 4


class DecodeStream:
    """Gives the text of ids as they come. Its steps and `flush()`, joined, equal `decode`.

    It holds back an unfinished character and nothing more. A stream belongs to one thread.
    Only `Tokenizer.decode_stream` makes one.
    """

    def __init__(
        self, decoding: Decoding, prompt_ids: Any, skip_special: bool, skip_unknown: bool, apart: bool
    ) -> None:
        self._decoding, self._tokens, self._special_ids = decoding, decoding.tokens, decoding.special_ids
        self._skip_special, self._skip_unknown, self._apart = skip_special, skip_unknown, apart
        self._steps = 0
        try:
            ids = decoding.known(prompt_ids, skip_special, skip_unknown)
        except InputError as error:
            raise InputError(f"the prompt: {error}") from None
        ends_a_segment = not ids or (apart and ids[-1] in self._special_ids)
        self._segment = _Segment(decoding, [] if ends_a_segment else [*decoding.segments(ids, apart)][-1])
        # What `decode` makes of an unfinished character that the prompt, or a flush, has shown already.
        self._shown = self._segment.held()

    def step(self, id: SupportsIndex) -> str:
        """The text that this id adds, which may be empty."""
        number = id if type(id) is int else as_id(id, f"the id at position {self._steps}")
        token = self._tokens.get(number)
        if token is None and not self._skip_unknown:
            raise self._decoding.unknown(number, self._steps)
        self._steps += 1
        if token is None:
            return ""
        if number in self._special_ids:
            if self._skip_special:
                return ""
            if self._apart:
                text = self.flush() + self._decoding.text([token])
                self._segment, self._shown = _Segment(self._decoding, []), ""
                return text
        text = self._segment.push(token)
        return self._without_shown(text) if self._shown else text

    def flush(self) -> str:
        """What is held back: U+FFFD for an unfinished character. Call it after the last id."""
        self._segment.check()
        shown, self._shown = self._shown, self._segment.held()
        return self._shown[shared_length(shown, self._shown) :]

    def _without_shown(self, text: str) -> str:
        same = shared_length(self._shown, text)
        self._shown = self._shown[same:] if same == len(text) else ""
        return text[same:]


class _Segment:
    """Tokens that are decoded together. The decoders after one that joins see a single growing text."""

    def __init__(self, decoding: Decoding, prompt: list[str]) -> None:
        decoders: list[Decoder] = [*decoding.decoders]
        cut = next((i + 1 for i, d in enumerate(decoders) if d.joins and offers(d, "spell")), len(decoders))
        self._chain = Chain(decoding, decoders[:cut])
        self._plain: dict[str, str | None] = {}
        self._by_table = self._chain.spells
        if self._by_table and not decoders[cut:]:
            prompt = prompt[self._last_plain(prompt) :]
        if prompt and self._chain.spell(prompt[0], first=True) is None:
            self._by_table = False
        self._recent = deque(prompt, _CONTEXT)
        # Tokens go through a window at the start, within a character, and wherever neighbours matter.
        self._window: Window | None = Window(self._chain, prompt)
        self._joined: Window | None = None
        if decoders[cut:]:
            text = self._window.given()
            context = [text[:1], *text[1:]] if prompt else []
            self._joined = Window(Chain(decoding, decoders[cut:], joined=True), context)

    def _last_plain(self, tokens: list[str]) -> int:
        """Where the part of a prompt begins that can bear on what follows."""
        for i in reversed(range(len(tokens))):
            if self._text_of(tokens[i]) and self._chain.spell(tokens[i], first=True):
                return i
        return 0

    def _text_of(self, token: str) -> str | None:
        """The token's text after a whole character, if its neighbours cannot change it."""
        if token not in self._plain:
            self._plain[token] = self._chain.plain(token)
        return self._plain[token]

    def push(self, token: str) -> str:
        text = self._plain.get(token) if self._window is None else None
        if text is None:
            text = self._push_slowly(token)
        self._recent.append(token)
        if self._joined is not None and (text or self._joined.is_empty()):
            return self._joined.push(text)
        return text

    def _push_slowly(self, token: str) -> str:
        first = not self._recent
        within_character = self._window is not None and self._chain.unfinished(self._recent)
        if self._by_table and not first and not within_character:
            text = self._text_of(token)
            if text is not None:
                self._window = None
                return text
        if self._by_table and self._chain.spell(token, first) is None:
            self._by_table = False
        if self._window is None:
            self._window = Window(self._chain, list(self._recent))
        return self._window.push(token)

    def held(self) -> str:
        """What `decode` has beyond the text that was given out."""
        text = self._window.held([]) if self._window else ""
        return self._joined.held([text] if text else []) if self._joined else text

    def check(self) -> None:
        for window in (self._window, self._joined):
            if window:
                window.check()
