"""Finds the tokens that the assistant says.

Without `{% generation %}`, the conversation is rendered again with a one-letter answer in each of the
assistant's turns. What lies between one end marker and the next answer is a frame. The real text must
have the same frames in the same order, and what lies between them is the assistant's.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from tokfw import Tokenizer
from tokfw._errors import InputError
from tokfw.chat._labels import ASSISTANT, GENERATED, TYPED, USER, union
from tokfw.chat._markers import Marker, Span, Tokens
from tokfw.chat._messages import SPOKEN, Message

Encode = Callable[[list[Message], bool], Tokens]
"""Encodes other messages as the conversation was encoded, with or without a generation prompt."""


class _Frame(NamedTuple):
    text: str
    labels: bytes

    def is_at(self, tokens: Tokens, position: int) -> bool:
        text, labels, _ = tokens.rendering
        return text.startswith(self.text, position) and labels.startswith(self.labels, position)


def _inexact(reason: str) -> InputError:
    return InputError(
        f"the assistant mask cannot be worked out exactly: {reason}. In the chat template, put "
        "{% generation %} and {% endgeneration %} around what the assistant says."
    )


def tagged_mask(tokens: Tokens) -> list[int]:
    """1 for each token that overlaps a `{% generation %}` block."""
    _, labels, tracer = tokens.rendering
    if tracer.generation_blurred:
        raise InputError(
            "the assistant mask cannot be worked out exactly: the chat template changes the text of a "
            "{% generation %} block together with the text around it"
        )
    return [
        int(bool(union(labels[start : max(end, start + 1)]) & GENERATED)) for start, end in tokens.offsets
    ]


def derived_mask(
    tok: Tokenizer, tokens: Tokens, messages: list[Message], prompt: bool, encode: Encode, header: str
) -> list[int]:
    """`header` is the template's generation prompt, or empty."""
    turns = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
    if not turns:
        return [0] * len(tokens.ids)
    question, answer = _shaped("user", messages[0]), _shaped("assistant", messages[turns[0]])
    outline = [_shaped("assistant", m, keep=True) if m["role"] == "assistant" else m for m in messages]
    try:
        sample, plain = encode([question, answer] * 2, False), encode(outline, prompt)
    except InputError as error:
        raise _inexact(f"with plain answers in the assistant's turns, {error}") from None
    openers = _openers(tok, sample)
    _frames(sample, [1, 3], openers)
    return _covering(tokens, _spans(tokens, _frames(plain, turns, openers), turns, header))


def _shaped(role: str, like: Message, keep: bool = False) -> Message:
    """A message of one letter. Some templates take only strings as content, and some only lists."""
    content = [{"type": "text", "text": "x"}] if isinstance(like.get("content"), list | tuple) else "x"
    kept = {key: value for key, value in like.items() if keep and key not in SPOKEN}
    return kept | {"role": role, "content": content}


def _openers(tok: Tokenizer, sample: Tokens) -> set[int]:
    """The markers that begin a turn. Where one follows an answer, the template has no end marker."""
    first_typed = sample.rendering.labels.find(USER)
    ids = [m.id for m in sample.markers if m.end <= first_typed and m.id != tok.bos_token_id]
    return {*ids[:1], *ids[-1:]} - {tok.eos_token_id}


def _markers_from(tokens: Tokens, position: int) -> range:
    return range(bisect_left(tokens.markers, position, key=attrgetter("start")), len(tokens.markers))


def _frames(plain: Tokens, turns: list[int], openers: set[int]) -> list[_Frame]:
    """What stands before the first answer, between answers, and after the last."""
    text, labels, _ = plain.rendering
    answers = [match.start() for match in re.finditer(b"[^\0%c]" % USER, labels)]
    if len(answers) != len(turns) or any(labels[i] != ASSISTANT for i in answers):
        raise _inexact("the template does not write each of the assistant's messages once, as it is")
    frames, done = [], 0
    for turn, answer in zip(turns, answers, strict=True):
        end: Marker | None = next((plain.markers[i] for i in _markers_from(plain, answer)), None)
        if end is None or text[answer + 1 : end.start].strip() or end.id in openers:
            raise _inexact("no added token follows the assistant's words as their end marker")
        if answer < done:
            raise _inexact(f"messages[{turn}] shares its end marker with another")
        frames.append(_Frame(text[done:answer], labels[done:answer]))
        done = end.end
    return [*frames, _Frame(text[done:], labels[done:])]


def _after(frame: _Frame, tokens: Tokens, position: int, header: str) -> int | None:
    """Where an answer starts, if its frame is at this position."""
    if frame.is_at(tokens, position):
        return position + len(frame.text)
    # A frame may go on after the header, as with Qwen3's empty <think> block. A turn that has something
    # else there starts where the generation prompt would end.
    cut = frame.text.rfind(header) + len(header) if header and header in frame.text else 0
    short = _Frame(frame.text[:cut], frame.labels[:cut])
    if cut and not union(frame.labels[cut:]) & TYPED and short.is_at(tokens, position):
        return position + cut
    return None


def _spans(tokens: Tokens, frames: list[_Frame], turns: list[int], header: str) -> list[Span]:
    text, labels, _ = tokens.rendering
    spans, start = [], _after(frames[0], tokens, 0, header)
    for turn, frame in zip(turns, frames[1:], strict=True):
        if start is None:
            raise _inexact(f"the text before messages[{turn}] depends on what the assistant says")
        for end in (tokens.markers[i].end for i in _markers_from(tokens, start)):
            if turn == turns[-1]:
                following = end if end + len(frame.text) == len(text) and frame.is_at(tokens, end) else None
            else:
                following = _after(frame, tokens, end, header)
            if following is not None:
                break
        else:
            raise _inexact(
                f"messages[{turn}] has no end marker, or the text after it depends on what it says"
            )
        if union(labels[start:end]) & USER:
            raise _inexact(f"the template mixes messages[{turn}] with text that the assistant did not say")
        spans.append((start, end))
        start = following
    return spans


def _covering(tokens: Tokens, spans: list[Span]) -> list[int]:
    """1 for the tokens of the spans. One may reach over an edge by white space, as "▁Hi" does."""
    text, said = tokens.rendering.text, bytearray(len(tokens.rendering.text))
    for start, end in spans:
        said[start:end] = b"\1" * (end - start)
    mask = []
    for id_, (start, end) in zip(tokens.ids, tokens.offsets, strict=True):
        flags = said[start : max(end, start + 1)]
        if 0 in flags and 1 in flags:
            visible = {said[i] for i in range(start, end) if not text[i].isspace()}
            if 0 in visible and (1 in visible or not tokens.is_added(id_)):
                raise _inexact(f"the one token {text[start:end]!r} reaches into an assistant's turn")
            mask.append(int(0 not in visible))
        else:
            mask.append(int(1 in flags))
    return mask
