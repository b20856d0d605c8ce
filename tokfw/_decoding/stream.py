"""Decoding id by id.

Most tokens have a spelling of their own, which is all that a step has to give. The others go through
a `Window`: it decodes the last few tokens again, and gives what the new one has added to their text.
"""

import re
from collections import deque
from collections.abc import Reversible
from itertools import pairwise
from typing import Any, SupportsIndex

from tokfw._components import Decoder, defines
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._decoding.stop_strings import StopStrings, as_stop_strings
from tokfw._errors import InputError, PluginError
from tokfw._inputs import as_id

# A character has up to four bytes, so no more tokens than this bear on what the next byte means.
_CONTEXT = 4

# The starts of characters that more bytes can still finish (Unicode, table 3-7).
_UNFINISHED = re.compile(
    rb"(?:[\xc2-\xf4]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf]"
    rb"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]?)\Z"
)
_MOST_UNFINISHED = 3
_REPLACEMENT = "\ufffd"

# A window that has grown long keeps its first and its last tokens.
_HEAD, _TAIL = 4, 8
# Drop byte tokens in multiples of 12, so that characters of 2, 3 or 4 bytes are never cut.
_DROP = 12
# A decoder such as Strip counts what it takes off the start, so drop little until some text has come.
_ROOM_BEFORE_TEXT = 256


class DecodeStream:
    """Gives the text of ids as they come. Its steps and `flush()`, joined, equal `decode`.

    It holds back only an unfinished character, and text that may be the start of a stop string.
    A stream belongs to one thread. Only `Tokenizer.decode_stream` makes one.
    """

    def __init__(
        self,
        detokenizer: Detokenizer,
        prompt_ids: Any,
        skip_special: bool,
        skip_unknown: bool,
        strip_segment_space: bool,
        stop: object = None,
    ) -> None:
        self._detokenizer = detokenizer
        self._skip_special, self._skip_unknown = skip_special, skip_unknown
        self._strip_segment_space = strip_segment_space
        self._stop_strings = StopStrings(strings) if (strings := as_stop_strings(stop)) else None
        self._steps = 0
        try:
            ids = detokenizer.known(prompt_ids, skip_special, skip_unknown)
        except InputError as error:
            raise InputError(f"the prompt: {error}") from None
        ends_a_segment = not ids or (strip_segment_space and ids[-1] in detokenizer.special_ids)
        self._segment = _Segment(
            detokenizer, [] if ends_a_segment else [*detokenizer.segments(ids, strip_segment_space)][-1]
        )
        # An unfinished character that ends the prompt, or that was flushed, has been shown as U+FFFD.
        self._shown = self._segment.held()

    @property
    def stopped(self) -> str | None:
        """The stop string that was met, or None. Once there is one, the stream gives no more text."""
        return self._stop_strings.met if self._stop_strings else None

    def step(self, id: SupportsIndex) -> str:
        """The text that this id adds, which may be empty."""
        text = self._decode(id if type(id) is int else as_id(id, f"the id at position {self._steps}"))
        return self._stop_strings.push(text) if self._stop_strings else text

    def flush(self) -> str:
        """What is held back, with U+FFFD for an unfinished character. Call it after the last id."""
        text = self._end_character()
        return self._stop_strings.push(text) + self._stop_strings.release() if self._stop_strings else text

    def _decode(self, id_: int) -> str:
        token = self._detokenizer.tokens.get(id_)
        if token is None and not self._skip_unknown:
            raise self._detokenizer.unknown(id_, self._steps)
        self._steps += 1
        if token is None:
            return ""
        if id_ in self._detokenizer.special_ids:
            if self._skip_special:
                return ""
            if self._strip_segment_space:
                text = self._end_character() + self._detokenizer.text([token])
                self._segment, self._shown = _Segment(self._detokenizer, []), ""
                return text
        text = self._segment.push(token)
        return self._without_shown(text) if self._shown else text

    def _end_character(self) -> str:
        self._segment.check()
        shown, self._shown = self._shown, self._segment.held()
        return self._shown[shared_length(shown, self._shown) :]

    def _without_shown(self, text: str) -> str:
        same = shared_length(self._shown, text)
        self._shown = self._shown[same:] if same == len(text) else ""
        return text[same:]


class _Segment:
    """Tokens that are decoded together: first by the speller's head, and then by its tail, as one text."""

    def __init__(self, detokenizer: Detokenizer, prompt: list[str]) -> None:
        self._detokenizer, speller = detokenizer, detokenizer.speller
        self._chain = Chain(detokenizer, speller.head)
        start = self._start_of_context(prompt)
        later = [token for before, token in pairwise(prompt[start:]) if not self._is_void(token, before)]
        prompt = prompt[start : start + 1] + later
        # A token that depends on its neighbours may change any that follow, so it ends all look-ups.
        self._looks_up = speller.applies and not (prompt and self._chain.spell(prompt[0], first=True) is None)
        self._recent = deque(prompt, _CONTEXT)
        # Tokens go through a window at the start, within a character, and wherever neighbours matter.
        self._window: Window | None = Window(self._chain, prompt)
        # The tail has a window of its own, until the text is past what the tail can change.
        self._joined: Window | None = None
        self._joined_length = 0
        if speller.tail and start == 0:
            text = self._window.given()
            context = [text[:1], *text[1:]] if prompt else []
            self._joined = Window(Chain(detokenizer, speller.tail, joined=True), context)
            self._joined_length = len(text)

    def _start_of_context(self, prompt: list[str]) -> int:
        """The position of the prompt's last token that is whole text. Nothing before it matters any more."""
        speller = self._detokenizer.speller
        if speller.applies and speller.tail_reach is not None:
            for i in reversed(range(len(prompt))):
                text = speller.text(prompt[i])
                if text and len(text) >= speller.tail_reach and speller.spell(prompt[i], first=True):
                    return i
        return 0

    def _is_void(self, token: str, before: str) -> bool:
        """Whether a token adds no bytes, after one whose own bytes do not depend on what follows.

        Such tokens are passed over. A run of them would push the start of a character out of the context.
        """
        spell = self._detokenizer.speller.spell
        return spell(token, first=False) == b"" and spell(before, first=False) is not None

    def _can_look_up(self) -> bool:
        """Whether the next token stands after a whole character, where its spelling is its text."""
        within_character = self._window is not None and self._chain.unfinished(self._recent)
        return self._looks_up and bool(self._recent) and not within_character

    def needs_no_context(self) -> bool:
        """Whether the text goes on with the spellings of the next tokens, and nothing else."""
        return self._joined is None and self._can_look_up()

    def skip(self, last_tokens: list[str]) -> None:
        """Goes on after tokens whose text the kernel has given out. It needs only the last few."""
        self._recent.extend(last_tokens)
        within_character = self._chain.unfinished(self._recent)
        self._window = Window(self._chain, list(self._recent)) if within_character else None

    def push(self, token: str) -> str:
        text = self._detokenizer.speller.text(token) if self._can_look_up() else None
        if not text and self._recent and self._is_void(token, self._recent[-1]):
            return ""
        if text is None:
            text = self._push_to_window(token)
        else:
            self._window = None
        self._recent.append(token)
        if self._joined is not None and (text or self._joined.is_empty()):
            return self._push_to_tail(self._joined, text)
        return text

    def _push_to_window(self, token: str) -> str:
        if self._window is None:
            self._window = Window(self._chain, list(self._recent))
        text = self._window.push(token)
        self._looks_up = self._looks_up and self._chain.spell(token, first=not self._recent) is not None
        return text

    def _push_to_tail(self, joined: "Window", text: str) -> str:
        self._joined_length += len(text)
        text, reach = joined.push(text), self._detokenizer.speller.tail_reach
        if reach is not None and self._joined_length >= reach and not joined.held([]):
            self._joined = None
        return text

    def held(self) -> str:
        """What `decode` has beyond the text that was given out."""
        text = self._window.held([]) if self._window else ""
        return self._joined.held([text] if text else []) if self._joined else text

    def check(self) -> None:
        for window in (self._window, self._joined):
            if window:
                window.check()


class Chain:
    """Decoders in a row. With `joined`, they get the tokens end to end, as one."""

    def __init__(self, detokenizer: Detokenizer, decoders: list[Decoder], joined: bool = False) -> None:
        self._detokenizer, self._decoders, self._joined = detokenizer, decoders, joined
        self._spellers = [decoder.spell if defines(decoder, "spell") else None for decoder in decoders]
        self._gives_bytes = not joined or None in self._spellers or any(d.byte_level for d in decoders)
        self.name = " > ".join(type(decoder).__name__ for decoder in decoders)

    def __deepcopy__(self, memo: object) -> "Chain":
        """It never changes, so the copies of a stream can share it."""
        return self

    def text(self, tokens: list[str]) -> str:
        return self._detokenizer.text(
            ["".join(tokens)] if self._joined and tokens else tokens, self._decoders
        )

    def spell(self, token: str, first: bool) -> str | bytes | None:
        """The token's text, or its bytes as soon as a decoder makes any. None if its neighbours matter."""
        for speller in self._spellers:
            spelling = speller(token, first) if speller else None
            if not isinstance(spelling, str):
                return spelling
            token = spelling
        return token

    def unfinished(self, tokens: Reversible[str]) -> list[bytes]:
        """The bytes of a character that the tokens leave unfinished: some for each of the last tokens."""
        parts: list[bytes] = []
        for token in reversed(tokens):
            spelling = self.spell(token, first=False)
            if not isinstance(spelling, bytes):
                break
            parts.insert(0, spelling)
            data = b"".join(parts)
            if match := _UNFINISHED.search(data, max(len(data) - _MOST_UNFINISHED, 0)):
                return [spelling[match.start() :], *parts[1:]]
            if len(data) >= _MOST_UNFINISHED:
                break
        return []

    def settled(self, tokens: list[str]) -> str:
        """The text without its unfinished character."""
        if not tokens or not self._gives_bytes:
            return self.text(tokens)
        tokens = ["".join(tokens)] if self._joined else tokens
        if parts := self.unfinished(tokens):
            return self._before(tokens[: len(tokens) - len(parts) + 1], parts[0])
        text = self.text(tokens)
        unexplained = text.endswith(_REPLACEMENT) and not tokens[-1].endswith(_REPLACEMENT)
        if unexplained and self.spell(tokens[-1], first=False) is None:
            return _without_replacements(text, _MOST_UNFINISHED)  # only the next tokens can tell
        return text

    def _before(self, tokens: list[str], start: bytes) -> str:
        """The text before the start of a character, with which the last token ends."""
        data = self.spell(tokens[-1], first=False)
        if data == start or not isinstance(data, bytes):
            return self.text(tokens[:-1])
        # Decoders differ: the start gives one U+FFFD, or one for each byte.
        only_one = len(start) == 1 or self.text(tokens[-1:]) == data.decode(errors="replace")
        return _without_replacements(self.text(tokens), 1 if only_one else len(start))


def shared_length(a: str, b: str) -> int:
    """The length of the start that two texts have in common."""
    if b.startswith(a):
        return len(a)
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(b))


def _without_replacements(text: str, most: int) -> str:
    return text[:-most] + text[-most:].rstrip(_REPLACEMENT)


class Window:
    """The tokens that bear on what comes next, and their text as far as it has been given out."""

    def __init__(self, chain: Chain, context: list[str]) -> None:
        self._chain, self._tokens = chain, list(context)
        self._text = chain.settled(context)
        self._all_tokens, self._all_text = list(context), [self._text]
        self._head, self._waits, self._unchecked = _HEAD, 0, False
        self._shorten()

    def is_empty(self) -> bool:
        return not self._tokens

    def given(self) -> str:
        return "".join(self._all_text)

    def push(self, token: str) -> str:
        self._tokens.append(token)
        self._all_tokens.append(token)
        self._unchecked = True
        text = self._chain.settled(self._tokens)
        if not text.startswith(self._text):
            self._wait()
            return ""
        new, self._text, self._waits = text[len(self._text) :], text, 0
        self._all_text.append(new)
        self._shorten()
        return new

    def _wait(self) -> None:
        """Allows a few steps with no text: some decoders spoil a run of bytes until its last one comes."""
        text = self._chain.text(self._tokens)
        if not text.startswith(self._text):
            self._waits += 1
            if self._waits > _MOST_UNFINISHED or not text.endswith(_REPLACEMENT):
                raise self._rewrote(self._text, text)

    def _shorten(self) -> None:
        """Drops tokens from the middle, so that a step takes constant time."""
        tokens = self._tokens
        spare = len(tokens) - self._head - _TAIL
        if spare < _DROP or (not self._text and len(tokens) <= _ROOM_BEFORE_TEXT):
            return
        short = tokens[: self._head] + tokens[self._head + spare - spare % _DROP :]
        text = self._chain.settled(short)
        if self._chain.text(short)[len(text) :] != self._chain.text(tokens)[len(self._text) :]:
            return  # a token in the middle has begun a character that is still unfinished
        if self._latest(short, text) == self._latest(tokens, self._text):
            self._tokens, self._text = short, text
        else:  # the decoder looks further back, so it keeps more tokens, and steps get slower
            self._head += _DROP

    def _latest(self, tokens: list[str], text: str) -> str:
        """What the last tokens have added to the text."""
        earlier = self._chain.settled(tokens[: -_TAIL // 2])
        return text[shared_length(earlier, text) :]

    def held(self, last: list[str]) -> str:
        """The text that is yet to be given out, if these were the last tokens."""
        text = self._chain.text(self._tokens + last)
        if not text.startswith(self._text):
            raise self._rewrote(self._text, text)
        return text[len(self._text) :]

    def check(self) -> None:
        """Decodes all the tokens at once, since a window cannot see what a decoder does from afar."""
        if self._unchecked and len(self._tokens) < len(self._all_tokens):
            given, whole = self.given() + self.held([]), self._chain.text(self._all_tokens)
            if given != whole:
                raise self._rewrote(given, whole)
            self._unchecked = False

    def _rewrote(self, given: str, text: str) -> PluginError:
        start = max(shared_length(given, text) - 10, 0)
        return PluginError(
            f"the decoder {self._chain.name} changed text that the stream has given out: "
            f"{given[start : start + 40]!r} became {text[start : start + 40]!r}. "
            "It cannot be streamed; use decode."
        )
