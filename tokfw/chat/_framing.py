"""Finds out what a template writes around an answer, by rendering the conversation cut short.

Cut before an answer, the text ends with the generation prompt. Cut after it, the text ends with the
end marker. Each kind of turn is looked at once, so the number of renderings does not grow with the turns.
"""

import re
from collections.abc import Callable, Hashable
from itertools import takewhile
from typing import NamedTuple

from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw.chat._conversation import Conversation
from tokfw.chat._labels import USER, all_labelled, message_bits
from tokfw.chat._layout import Layout
from tokfw.chat._markers import Marker
from tokfw.chat._mask import inexact
from tokfw.chat._messages import RESULTS, Message, checked_messages, has_calls
from tokfw.chat._template import Rendering
from tokfw.chat._tokens import Tokens

# Roles are free text, so the kinds of turn that get a rendering of their own are limited.
_MOST_PROMPTS = 8


class Ending(NamedTuple):
    """What a template writes after the last words of a conversation.

    For ChatML with a generation prompt, that is "<|im_end|>\\n<|im_start|>assistant\\n".
    """

    text: str
    markers: list[Marker]
    after_loop: str
    """The end of the text that comes after the loop over the messages: "<|im_start|>assistant\\n"."""

    @property
    def in_loop(self) -> str:
        return self.text.removesuffix(self.after_loop)

    @classmethod
    def between(cls, tokens: Tokens, start: int, end: int, end_of_loop: int) -> "Ending":
        text, found = tokens.rendering.text, tokens.markers_in(start, end)
        markers = [Marker(id_, first - start, last - start) for id_, first, last in found]
        return cls(text[start:end], markers, text[max(start, end_of_loop) : end])

    @classmethod
    def of(cls, tokens: Tokens, layout: Layout) -> "Ending":
        last_block, end_of_loop = max(layout.blocks.values(), default=(0, layout.length))
        # A last message that has no words is known only by its block.
        start = max(layout.end_of_words_before(layout.length), last_block)
        return cls.between(tokens, start, layout.length, end_of_loop)


class Framing:
    """`encode` gives the tokens of any rendering. The model stops at `stop_ids`, of which EOS is first."""

    def __init__(
        self, conversation: Conversation, encode: Callable[[Rendering], Tokens], stop_ids: tuple[int, ...]
    ) -> None:
        self._conversation, self._messages = conversation, conversation.messages
        self._encode, self.stop_ids = encode, stop_ids
        self._prompts: dict[tuple[str, bool], Ending] = {}
        self._endings: dict[Hashable, Ending | None] = {}
        self._writes_results: bool | None = None

    # Before an answer

    def prompt_before(self, i: int, after_answer: bool) -> Ending:
        """The ending that asks for `messages[i]`. It may depend on who spoke last: a user, or a tool.

        `after_answer` says that the last words before it in the text are the assistant's.
        """
        # Many templates write no prompt where nobody has asked anything, and yet the turn has its header.
        if i == 0 or self._messages[i - 1]["role"] == "assistant":
            return self._usual_prompt
        kind = self._messages[i - 1]["role"], after_answer
        if kind not in self._prompts:
            is_allowed = len(self._prompts) < _MOST_PROMPTS
            prompt = self._ending(self._messages[:i], prompt=True) if is_allowed else None
            self._prompts[kind] = self._or_header(prompt) if prompt else self._usual_prompt
        return self._prompts[kind]

    def prompt_after_results(self, i: int) -> Ending | None:
        """The ending that asks for the content of `messages[i]`, where that follows its calls' results."""
        if "results" not in self._endings:
            results = takewhile(lambda message: message["role"] == "tool", self._messages[i + 1 :])
            messages = [*self._messages[:i], self._messages[i] | {"content": ""}, *results]
            self._endings["results"] = self._ending(messages, prompt=True)
        return self._endings["results"]

    @lazy
    def _usual_prompt(self) -> Ending:
        prompt = self._ending(self._sample("user"), prompt=True)
        if prompt is None:
            raise inexact("the template refuses the conversation when it is cut before an answer")
        return self._or_header(prompt)

    def _or_header(self, prompt: Ending) -> Ending:
        """A template that is only for training has no generation prompt. Its header stands in for one."""
        header = None if self._conversation.template.has_prompt else self._header
        # A template that never asks whether a prompt is wanted may also write one always.
        if header is None or _first_word(prompt.after_loop) == _first_word(header.after_loop):
            return prompt
        return header

    @lazy
    def _header(self) -> Ending | None:
        """The text between a question and its answer, if it is a header and not the model's own text.

        A header names the role, or starts with the same marker as the user's.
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
        return Ending.between(tokens, layout.end_of_words_before(end), end, start)

    # After an answer

    def ending_after(self, i: int, with_content: bool) -> Ending | None:
        """The ending of a conversation that stops with an answer like `messages[i]`."""
        answer = {key: value for key, value in self._messages[i].items() if key != RESULTS}
        answer = answer if with_content else answer | {"content": ""}
        kind = has_calls(answer), bool(answer.get("content"))
        if kind not in self._endings:
            self._endings[kind] = self._ending([*self._messages[:i], answer], prompt=False)
        return self._endings[kind]

    @lazy
    def usual_ending(self) -> Ending | None:
        """The ending of a conversation that stops with a plain answer."""
        return self._ending(self._sample("user", "assistant"), prompt=False)

    def end_markers(self, ending: Ending | None) -> list[int]:
        """The ids of the markers with which an ending closes its last turn."""
        if ending is None:
            return []
        prompt = self._prompts.get(("user", False)) or self._usual_prompt
        length = len(ending.text) - len(_unasked_prompt(ending, prompt))
        markers = [marker for marker in ending.markers if marker.end <= length]
        ids = [marker.id for marker in markers]
        # If visible text follows the last marker, the real end marker is no added token.
        if markers and ending.text[markers[-1].end : length].strip() and ids[-1] not in self.stop_ids:
            return []
        # Some templates close the whole conversation with an EOS, after the marker that has ended the turn.
        ends_turns = {*self.stop_ids, *(marker.id for marker in prompt.markers[:1])}
        has_extra_eos = len(ids) > 1 and ids[-1] in self.stop_ids[:1] and ids[-2] in ends_turns
        return ids[:-1] if has_extra_eos and ending.after_loop.strip() else ids

    def writes_result(self, i: int) -> bool:
        """Whether the template would write the tool's result `messages[i]`, if that were text."""
        if self._writes_results is None:
            result = self._messages[i] | {"content": all_labelled("x", USER | message_bits(i))}
            tokens = self._tokens_for([*self._messages[:i], result], prompt=False)
            self._writes_results = tokens is None or bool(Layout(tokens.rendering).words_of(i))
        return self._writes_results

    # Other renderings

    def _tokens_for(self, messages: list[Message], prompt: bool) -> Tokens | None:
        try:
            return self._encode(self._conversation.render_with(messages, prompt))
        except InputError:
            return None

    def _ending(self, messages: list[Message], prompt: bool) -> Ending | None:
        tokens = self._tokens_for(messages, prompt)
        return Ending.of(tokens, Layout(tokens.rendering)) if tokens else None

    def _sample(self, *roles: str) -> list[Message]:
        """Messages of one letter. Some templates take only strings as content, and some only lists."""
        has_parts = isinstance(self._messages[0].get("content"), list | tuple)
        content = [{"type": "text", "text": "x"}] if has_parts else "x"
        return checked_messages([{"role": role, "content": content} for role in roles], traced=True)


def _unasked_prompt(ending: Ending, prompt: Ending) -> str:
    """The generation prompt, or the start of it, that some templates write although nobody asked for one."""
    # Where the loop closes the turns, what comes after it closes nothing.
    are_closed_in_loop = prompt.in_loop.strip() and ending.in_loop.strip()
    if are_closed_in_loop and ending.after_loop.strip() and prompt.after_loop.startswith(ending.after_loop):
        return ending.after_loop
    header = prompt.after_loop or (prompt.text[prompt.markers[0].end :] if prompt.markers else "")
    return header if header.strip() and ending.text.endswith(header) else ""


def _first_word(text: str) -> list[str]:
    return re.findall(r"\w+", text)[:1]
