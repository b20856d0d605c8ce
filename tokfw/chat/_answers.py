"""Finds all that the model writes in each of the assistant's turns.

A turn starts where the generation prompt ends, and goes on through the marker that ends it. The trace
shows where the turn's words are. What the template writes around them is read from the same
conversation, cut short: before the turn it ends with the generation prompt, and after the turn with
the end marker. That is done once for each kind of turn, and so the cost is linear in the number of turns.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw.chat._conversation import Conversation
from tokfw.chat._labels import ASSISTANT, BLURRED
from tokfw.chat._layout import Layout, Words
from tokfw.chat._markers import Marker, Span
from tokfw.chat._messages import CALLS, REASONING, Message, checked_messages
from tokfw.chat._template import Rendering
from tokfw.chat._tokens import Tokens

# A pair of tags with nothing between them, or the second alone where the prompt has written the first.
_EMPTY_BLOCK = re.compile(r"\s*(?:[<\[][^\s/<>\[\]]+[>\]]\s*)?[<\[]/[^\s<>\[\]]+[>\]]\s*")
# Roles are free text, so the kinds of turn that get a rendering of their own are limited.
_MOST_PROMPTS = 8


def inexact(reason: str) -> InputError:
    return InputError(
        f"the assistant mask cannot be worked out exactly: {reason}. In a copy of the chat template, put "
        "{% generation %} and {% endgeneration %} around what the assistant says, and give it to Chat."
    )


class _Ending(NamedTuple):
    """What a template writes after the last words of a conversation."""

    text: str
    markers: list[Marker]
    after_loop: str
    """The part of the text that comes after the loop over the messages."""


class Answers:
    """`encode` gives the tokens of any rendering. `stop_ids` are those at which the model stops."""

    def __init__(
        self,
        conversation: Conversation,
        tokens: Tokens,
        layout: Layout,
        encode: Callable[[Rendering], Tokens],
        stop_ids: tuple[int, ...],
    ) -> None:
        self._conversation, self._messages = conversation, conversation.messages
        self._tokens, self._text, self._layout = tokens, tokens.rendering.text, layout
        self._encode, self._stop_ids = encode, stop_ids
        self._prompts: dict[str | None, _Ending] = {}
        self._end_markers: dict[bool, list[int]] = {}

    def find(self) -> dict[int, Span]:
        """By the position of each of the assistant's messages, the text that the model writes for it."""
        if any(words.label & ASSISTANT for words in self._layout.words_of(None)):
            raise inexact("the template mixes the assistant's words with other messages")
        spans: dict[int, Span] = {}
        # All that was said before a turn lies before `done`, and the turn's prompt cannot begin earlier.
        done = 0
        for i, message in enumerate(self._messages):
            if message["role"] == "assistant":
                self._refuse_if_dropped(i)
                if self._said(i) or i in self._layout.blocks or not self._layout.blocks:
                    spans[i], done = self._turn(i, done)
            elif words := self._layout.words_of(i):
                # A system message may stand far from its place, in the last of the user's turns.
                done = done if message["role"] == "system" else max(done, words[-1].end)
            elif i in self._layout.blocks:
                done = max(done, self._layout.blocks[i][0])
        return spans

    def _turn(self, i: int, done: int) -> tuple[Span, int]:
        """The turn's text, and where its end marker starts."""
        layout, said = self._layout, self._said(i)
        if said:
            lower, upper = max(done, layout.end_of_words_before(said[0].start, but=i)), said[0].start
        else:
            lower = max(done, layout.end_of_words_before(layout.blocks.get(i, (done, 0))[0]))
            lower = max([lower, *(words.end for words in layout.words_of(i - 1)[-1:])])
            upper = min(
                layout.start_of_words_after(lower, but=i), layout.blocks.get(i, (0, layout.length))[1]
            )
        start = self._start(i, lower, upper)
        limit = layout.start_of_words_after(start, but=i)
        end_of_words = self._end_of_words(i, said, start, limit)
        if self._conversation.open_field is not None and i == len(self._messages) - 1:
            last = Marker(-1, len(self._text), len(self._text))
        else:
            last = self._end_marker(i, start, end_of_words, limit)
        empty = _EMPTY_BLOCK.match(self._text, start, said[0].start if said else last.start)
        return (empty.end() if empty else start, last.end), last.start

    def _said(self, i: int) -> list[Words]:
        return [words for words in self._layout.words_of(i) if words.label & ASSISTANT]

    def _refuse_if_dropped(self, i: int) -> None:
        """An earlier turn may lose its reasoning on purpose. The last would teach an empty answer."""
        content = self._messages[i].get("content")
        is_last = i == len(self._messages) - 1
        if is_last and isinstance(content, str) and content.strip() and not self._said(i):
            raise inexact(f"the template does not write the content of messages[{i}]")

    def _end_of_words(self, i: int, said: list[Words], start: int, limit: int) -> int:
        within = [words for words in said if words.end <= limit]
        texts = {self._text[words.start : words.end] for words in within}
        if any(self._text[words.start : words.end] not in texts for words in said[len(within) :]):
            raise inexact(f"the template mixes messages[{i}] with text that the assistant did not say")
        return within[-1].end if within else start

    # The start of a turn

    def _start(self, i: int, lower: int, upper: int) -> int:
        """Where the generation prompt ends, in the template's text between `lower` and `upper`."""
        prompt, text = self._prompt_before(i), self._text
        # The prompt's ending begins with what closes the message before it, which may be otherwise here.
        for cut in [0, *(marker.start for marker in prompt.markers)] if prompt.text.strip() else ():
            piece = prompt.text[cut:]
            found = text.find(piece.rstrip(), lower, upper)
            if found >= 0:
                return found + _shared_length(piece, text[found:upper])
        if not prompt.text.strip():
            return lower + _shared_length(prompt.text, text[lower:upper])
        return self._start_without_whole_prompt(i, prompt, lower, upper)

    def _start_without_whole_prompt(self, i: int, prompt: _Ending, lower: int, upper: int) -> int:
        """A prompt may go on after the header, as with "<think>", where a finished turn does not."""
        text, markers = self._text, self._tokens.markers_in(lower, upper)
        starts = [(0, lower)] + [(p.start, m.start) for p in prompt.markers for m in markers if p.id == m.id]
        # A prompt that turns reasoning off ends with an empty block. A turn that reasons opens its own.
        blocks = (block for block in _EMPTY_BLOCK.finditer(prompt.text) if block.end() == len(prompt.text))
        header = prompt.text[: next((block.end() - len(block[0].lstrip()) for block in blocks), None)]
        shared, start = max((_shared_length(header[p:], text[at:upper]), -at) for p, at in starts)
        start = shared - start
        # "<think>" and "<tool_call>" have "<t" in common, which is no part of the header.
        start = next((m.start for m in markers if m.start < start < m.end), start)
        start -= len(tag[0]) if (tag := re.search(r"<[^\s<>]*\Z", text[lower:start])) else 0
        rest, message = text[start:upper], self._messages[i]
        is_plain_answer = self._said(i) and not any(message.get(key) for key in (*CALLS, *REASONING))
        # After a header that fits, the prompt may open a reasoning block where the turn opens its answer.
        other_marker = (
            any(m.start == start for m in markers) and self._layout.blocks.get(i, (start,))[0] < start
        )
        is_blurred = any(words.label & BLURRED for words in self._said(i)[:1])
        if not is_blurred and (
            not rest.strip() or _EMPTY_BLOCK.fullmatch(rest) or other_marker or not is_plain_answer
        ):
            return start
        raise inexact(f"what the template writes before messages[{i}] is not its generation prompt")

    def _prompt_before(self, i: int) -> _Ending:
        """A prompt may depend on who spoke last: a user, or a tool."""
        role = self._messages[i - 1]["role"] if i else None
        if role not in self._prompts:
            ending = (
                self._ending(self._messages[:i], prompt=True) if len(self._prompts) < _MOST_PROMPTS else None
            )
            ending = ending or self._usual_prompt
            header = None if self._conversation.template.has_prompt else self._header
            # A template that never asks whether a prompt is wanted may always write one.
            always = header and _first_word(ending.after_loop) == _first_word(header.after_loop)
            self._prompts[role] = ending if always or header is None else header
        return self._prompts[role]

    @lazy
    def _usual_prompt(self) -> _Ending:
        ending = self._ending(self._sample("user"), prompt=True)
        if ending is None:
            raise inexact("the template refuses the conversation when it is cut before an answer")
        return ending

    @lazy
    def _header(self) -> _Ending | None:
        """A template that is only for training has no generation prompt. Its header stands in for one.

        A header names the role, or starts as the user's does. Other text before an answer is the model's.
        """
        tokens = self._tokens_for(self._sample("user", "assistant"), prompt=False)
        layout = Layout(tokens.rendering) if tokens else None
        if not (tokens and layout and layout.words_of(1) and layout.blocks.keys() == {0, 1}):
            return None
        start, end = layout.blocks[1][0], layout.words_of(1)[0].start
        first, other = tokens.markers_in(start, end)[:1], tokens.markers_in(layout.blocks[0][0], start)[:1]
        starts_alike = first and other and first[0].id == other[0].id
        if not (starts_alike or "assistant" in tokens.rendering.text[start:end].lower()):
            return None
        return _ending_of(tokens, layout.end_of_words_before(end), end, start)

    # The end of a turn

    def _end_marker(self, i: int, start: int, end_of_words: int, limit: int) -> Marker:
        expected, following = self._expected_end_markers(i), self._tokens.markers_in(end_of_words, limit)
        matches = [marker for marker in following if marker.id in expected[-1:]]
        if matches:
            return matches[: expected.count(expected[-1])][-1]
        block_end = self._layout.blocks.get(i, (0, -1))[1]
        if end_of_words <= block_end <= limit:
            # Only the last turn may have the expected marker, as "<|return|>" where others have "<|end|>".
            matches = [marker for marker in following if marker.end <= block_end]
        else:
            # A template may write a tool's result within the turn, and repeat the call's name before it.
            matches = [m for m in self._tokens.markers_in(start, end_of_words) if m.id in expected[-1:]]
        if matches:
            return matches[-1]
        # Some templates close a turn only when the next one comes.
        adjoins = following and not self._text[end_of_words : following[0].start].strip()
        if adjoins and (following[0].id in self._stop_ids or (expected and block_end < 0)):
            return following[0]
        raise inexact(f"no added token follows the words of messages[{i}] as their end marker")

    def _expected_end_markers(self, i: int) -> list[int]:
        """The ids of the markers that follow the turn's words, if the conversation stops there."""
        said = bool(self._said(i))
        if said and i == len(self._messages) - 1 and not self._conversation.prompt:
            return self._end_markers_in(_after_last_words(self._tokens, self._layout), i)
        calls = said and any(self._messages[i].get(key) for key in CALLS)
        if calls not in self._end_markers:
            messages = self._messages[: i + 1] if said else self._sample("user", "assistant")
            self._end_markers[calls] = self._end_markers_in(self._ending(messages, prompt=False), i)
        return self._end_markers[calls]

    def _end_markers_in(self, ending: _Ending | None, i: int) -> list[int]:
        if ending is None:
            return []
        # Some templates write a generation prompt that nobody asked for.
        prompt, length = self._prompt_before(i), len(ending.text)
        header = prompt.after_loop or (prompt.text[prompt.markers[0].end :] if prompt.markers else "")
        if header.strip() and ending.text.endswith(header):
            length -= len(header)
        ids = [marker.id for marker in ending.markers if marker.end <= length]
        # Some close the whole conversation with an EOS, after the marker that has ended the turn.
        ends_turns = {*self._stop_ids, *(marker.id for marker in prompt.markers[:1])}
        has_extra_eos = len(ids) > 1 and ids[-1] in self._stop_ids[:1] and ids[-2] in ends_turns
        return ids[:-1] if has_extra_eos and ending.after_loop.strip() else ids

    # Other renderings

    def _tokens_for(self, messages: list[Message], prompt: bool) -> Tokens | None:
        try:
            return self._encode(self._conversation.render_with(messages, prompt))
        except InputError:
            return None

    def _ending(self, messages: list[Message], prompt: bool) -> _Ending | None:
        tokens = self._tokens_for(messages, prompt)
        return _after_last_words(tokens, Layout(tokens.rendering)) if tokens else None

    def _sample(self, *roles: str) -> list[Message]:
        """Messages of one letter. Some templates take only strings as content, and some only lists."""
        has_parts = isinstance(self._messages[0].get("content"), list | tuple)
        content = [{"type": "text", "text": "x"}] if has_parts else "x"
        return checked_messages([{"role": role, "content": content} for role in roles], traced=True)


def _after_last_words(tokens: Tokens, layout: Layout) -> _Ending:
    end_of_loop = max((end for _, end in layout.blocks.values()), default=layout.length)
    return _ending_of(tokens, layout.end_of_words_before(layout.length), layout.length, end_of_loop)


def _ending_of(tokens: Tokens, start: int, end: int, end_of_loop: int) -> _Ending:
    text = tokens.rendering.text
    markers = [Marker(id_, first - start, last - start) for id_, first, last in tokens.markers_in(start, end)]
    return _Ending(text[start:end], markers, text[max(start, end_of_loop) : end])


def _first_word(text: str) -> list[str]:
    return re.findall(r"\w+", text)[:1]


def _shared_length(a: str, b: str) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
