"""Finds all that the model writes in each of the assistant's turns.

The `Layout` shows where a turn's words are, and the `Framing` what the template writes around them:

    Hi<|im_end|>\\n<|im_start|>assistant\\n<think>Hm.</think>Hello<|im_end|>\\n<|im_start|>user
      |------------ the prompt ----------|      |- the words -||- end -|
                                         |------- the answer ---------|
"""

from tokfw.chat._conversation import Conversation
from tokfw.chat._framing import Ending, Framing
from tokfw.chat._headers import EMPTY_BLOCK, end_of_header, end_of_prompt
from tokfw.chat._labels import ASSISTANT, BLURRED
from tokfw.chat._layout import Layout, Words
from tokfw.chat._markers import Marker, Span
from tokfw.chat._mask import inexact
from tokfw.chat._messages import REASONING, RESULTS, Message, has_calls
from tokfw.chat._tokens import Tokens

# No turn is closed by more. The bound keeps each of many empty messages from searching all that follows.
_MOST_CLOSING_MARKERS = 64


class Answers:
    """Walks through a conversation once. Wherever an answer's edge is in doubt, it raises InputError."""

    def __init__(self, conversation: Conversation, tokens: Tokens, layout: Layout, framing: Framing) -> None:
        self._conversation, self._messages = conversation, conversation.messages
        self._tokens, self._text = tokens, tokens.rendering.text
        self._layout, self._framing = layout, framing
        # The earlier messages' words end here, so the next prompt cannot begin sooner.
        self._done = 0

    def find(self) -> dict[int, list[Span]]:
        """By the position of each of the assistant's messages, the text that the model writes for it.

        That is one span, or two where tools' results stand within the turn.
        """
        layout, answers = self._layout, {}
        if any(words.label & ASSISTANT for words in layout.words_of(None)):
            raise inexact("the template mixes the assistant's words with other messages")
        for i, message in enumerate(self._messages):
            if message["role"] != "assistant":
                self._pass_over(i)
                continue
            said = [words for words in layout.words_of(i) if words.label & ASSISTANT]
            # An earlier turn may be left out on purpose. The last would teach an empty answer.
            if not said and i == len(self._messages) - 1 and _has_text(message):
                raise inexact(f"the template does not write the content of messages[{i}]")
            if said or i in layout.blocks or not layout.blocks:
                answers[i] = self._turn(i, said)
        return answers

    def _pass_over(self, i: int) -> None:
        role, words = self._messages[i]["role"], self._layout.words_of(i)
        if words:
            # A system message may stand far from its place, in the last of the user's turns.
            self._done = self._done if role == "system" else max(self._done, words[-1].end)
        elif i in self._layout.blocks:
            self._done = max(self._done, self._layout.blocks[i][0])
        elif role == "tool" and self._framing.writes_result(i):
            raise inexact(f"messages[{i}] holds no text, and so its place among the answers is not known")

    def _turn(self, i: int, said: list[Words]) -> list[Span]:
        lower, upper = self._gap_before(i, said)
        earlier = self._layout.words_before(upper, but=i)
        prompt = self._framing.prompt_before(i, after_answer=bool(earlier and earlier.label & ASSISTANT))
        start = self._start(i, said, prompt, lower, upper)
        limit = self._layout.start_of_words_after(start, but=i)
        first = [words for words in said if words.end <= limit]
        # Words that come again later are the template's doing, as a tool's name before its result.
        known = {self._text[words.start : words.end] for words in first}
        later = [words for words in said[len(first) :] if self._text[words.start : words.end] not in known]
        expected = self._framing.end_markers(self._ending_after(i, said, is_interrupted=bool(later)))
        spans = [self._answer(i, first, start, expected, is_interrupted=bool(later))]
        return [*spans, self._answer_after_results(i, later)] if later else spans

    def _answer_after_results(self, i: int, said: list[Words]) -> Span:
        """A template may write a message's calls, then their results, and only then its content."""
        prompt = self._framing.prompt_after_results(i) if has_calls(self._messages[i]) else None
        lower = self._layout.end_of_words_before(said[0].start, but=i)
        start = end_of_prompt(prompt, self._text, lower, said[0].start) if prompt else None
        if start is None or self._layout.start_of_words_after(start, but=i) < said[-1].end:
            raise inexact(f"the template mixes messages[{i}] with text that the assistant did not say")
        expected = self._framing.end_markers(self._framing.usual_ending)
        return self._answer(i, said, start, expected, is_interrupted=False)

    def _answer(
        self, i: int, said: list[Words], start: int, expected: list[int], is_interrupted: bool
    ) -> Span:
        """The text from `start` through the end marker, without an empty block at its start."""
        is_last = i == len(self._messages) - 1 and not is_interrupted
        if is_last and self._conversation.open_field is not None:
            self._done = end = len(self._text)
        else:
            _, self._done, end = self._end_marker(i, start, said[-1].end if said else start, expected)
        empty = EMPTY_BLOCK.match(self._text, start, said[0].start if said else self._done)
        return empty.end() if empty else start, end

    # The start of an answer

    def _start(self, i: int, said: list[Words], prompt: Ending, lower: int, upper: int) -> int:
        start = end_of_prompt(prompt, self._text, lower, upper)
        if start is not None:
            return start
        # A turn that no question precedes may have no header at all. It starts with its own block then.
        if i == 0 or self._messages[i - 1]["role"] == "assistant":
            lower = min(max(lower, self._layout.blocks.get(i, (0, 0))[0]), upper)
        start = end_of_header(prompt, self._tokens, lower, upper)
        if not self._can_start_answer(i, said, start, upper):
            raise inexact(f"what the template writes before messages[{i}] is not its generation prompt")
        return start

    def _gap_before(self, i: int, said: list[Words]) -> Span:
        """The template's own text in which the prompt for `messages[i]` must stand."""
        layout = self._layout
        if said:
            return max(self._done, layout.end_of_words_before(said[0].start, but=i)), said[0].start
        block_start, block_end = layout.blocks.get(i, (self._done, layout.length))
        previous = [words.end for words in layout.words_of(i - 1)[-1:]]
        lower = max(self._done, layout.end_of_words_before(block_start), *previous)
        return lower, min(layout.start_of_words_after(lower, but=i), block_end)

    def _can_start_answer(self, i: int, said: list[Words], start: int, upper: int) -> bool:
        """Whether the text from `start` to the words is the model's, and not the rest of another header."""
        if said and said[0].label & BLURRED:
            return False
        message, rest = self._messages[i], self._text[start:upper]
        # Calls and reasoning have tags of their own before their words.
        if not said or has_calls(message) or any(message.get(key) for key in REASONING):
            return True
        if not rest.strip() or EMPTY_BLOCK.fullmatch(rest):
            return True
        # After a header that fits, the prompt may open a reasoning block where the turn opens its answer.
        is_after_header = self._layout.blocks.get(i, (start, start))[0] < start
        return is_after_header and bool(self._tokens.markers_in(start, start + 1))

    # The end of an answer

    def _ending_after(self, i: int, said: list[Words], is_interrupted: bool) -> Ending | None:
        """What follows the turn's words, if the conversation stops there."""
        if not said:
            return self._framing.usual_ending
        stops_here = i == len(self._messages) - 1 and not self._conversation.prompt
        if stops_here and RESULTS not in self._messages[i]:
            return Ending.of(self._tokens, self._layout)
        return self._framing.ending_after(i, with_content=not is_interrupted)

    def _end_marker(self, i: int, start: int, end_of_words: int, expected: list[int]) -> Marker:
        """`expected` has the ids of the markers that follow the words, if the conversation stops there."""
        limit = min(self._layout.start_of_words_after(start, but=i), self._end_of_next_block(i))
        own = self._own_end_marker(i, start, end_of_words, limit, expected)
        end = own.end if own else end_of_words
        following = self._tokens.markers_in(end, limit, most=1)
        adjoining = following[0] if following and not self._text[end : following[0].start].strip() else None
        if own and own.id in self._framing.stop_ids:
            return own
        if adjoining and adjoining.id in self._framing.stop_ids:
            # Some models stop by writing the next turn's header, as GLM does with "<|user|>".
            next_start, next_end = self._layout.blocks.get(i + 1, (0, 0))
            if not own or next_start <= adjoining.start < next_end:
                return adjoining
        if adjoining and not own and expected and i not in self._layout.blocks:
            return adjoining
        # If the turn's own text goes on after its last marker, that marker does not end it.
        block_end = self._layout.blocks.get(i, (0, 0))[1]
        if not own or (block_end <= limit and self._text[end:block_end].strip()):
            raise inexact(f"no added token follows the words of messages[{i}] as their end marker")
        return own

    def _own_end_marker(
        self, i: int, start: int, end_of_words: int, limit: int, expected: list[int]
    ) -> Marker | None:
        """The last marker that the template writes for the turn."""
        following = self._tokens.markers_in(end_of_words, limit, _MOST_CLOSING_MARKERS)
        block_end = self._layout.blocks.get(i, (0, -1))[1]
        if matches := [marker for marker in following if marker.id in expected[-1:]]:
            matches = matches[: expected.count(expected[-1])]
        elif end_of_words <= block_end <= limit:
            # Only the last turn may have the expected marker, as "<|return|>" where others have "<|end|>".
            matches = [marker for marker in following if marker.end <= block_end]
        else:
            # A template may write a tool's result within the turn, and repeat the call's name before it.
            matches = [m for m in self._tokens.markers_in(start, end_of_words) if m.id in expected[-1:]]
        return matches[-1] if matches else None

    def _end_of_next_block(self, i: int) -> int:
        """An end marker comes no later than this, also where the next message has no words."""
        blocks = self._layout.blocks
        is_in_order = i in blocks and i + 1 in blocks and blocks[i][1] <= blocks[i + 1][0]
        return blocks[i + 1][1] if is_in_order else self._layout.length


def _has_text(message: Message) -> bool:
    content = message.get("content")
    parts = content if isinstance(content, list | tuple) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return any(isinstance(text, str) and text.strip() for text in texts)
