"""Chooses each chunk: the tokens of the text suggest a cut, and a count of the slice itself proves it."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from tokfw._errors import InputError
from tokfw._inputs import as_id, as_text
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.chunking._cuts import Window, end_of_grapheme

# The last tokens of a window may belong to a word that it cuts through.
_SPARE_TOKENS = 4
_SPACES = re.compile(r"\s*")


class Chunk(NamedTuple):
    """`text` is the slice from `start` to `end` of the whole text."""

    text: str
    start: int
    end: int


def chunk(tok: Tokenizer, text: str, max_tokens: int, overlap: int = 0) -> list[Chunk]:
    """Slices that cover the text. Each, encoded by itself with the template, has at most `max_tokens`.

    Cuts prefer the ends of paragraphs, then those of sentences, lines and words.
    A chunk repeats up to `overlap` tokens of the one before it. With no overlap, chunks join to the text.
    """
    check_tokenizer(tok)
    text = as_text(text, "the text")
    max_tokens, overlap = as_id(max_tokens, "max_tokens"), as_id(overlap, "overlap")
    template = tok.count("")
    if max_tokens <= template:
        beside = f" beside the template's {template} tokens" if template else ""
        raise InputError(f"max_tokens {max_tokens} leaves no room for text{beside}")
    room = max_tokens - template
    if not 0 <= overlap < room:
        raise InputError(
            f"overlap must be from 0 to {room - 1}, not {overlap}: "
            f"max_tokens {max_tokens} leaves {room} tokens for the text"
        )
    return _Chunker(tok, text, room, template, overlap).chunks()


class _Chunker:
    """Positions count from the start of the chunk at hand, and tokens leave out the template's."""

    def __init__(self, tok: Tokenizer, text: str, room: int, template: int, overlap: int) -> None:
        self._tok, self._text, self._room, self._template, self._overlap = tok, text, room, template, overlap
        self._width = room + _SPARE_TOKENS
        self._surplus = 0.0  # how many tokens the chunks so far hold beyond half of their room

    def chunks(self) -> list[Chunk]:
        chunks: list[Chunk] = []
        start = done = 0
        while done < len(self._text):
            window, shared = self._window(start), done - start
            is_rest = start + len(window.text) == len(self._text)
            if is_rest and self._count(window.text) <= self._room:
                return [*chunks, Chunk(window.text, start, len(self._text))]
            end = self._end(window, shared)
            if shared and not window.text[shared : end or 0].strip():  # the overlap leaves no room for more
                start = done
                continue
            end = first_choice = end or self._end_inside_grapheme(window, start)
            if window.text[shared:end].strip() and self._strands_space(start + end):
                end = self._end_that_strands_none(window, start, shared) or end
            done = start + end
            chunks.append(Chunk(window.text[:end], start, done))
            start += self._next_start(window, end)
            if end < first_choice and start < done and not self._takes_the_space(start):
                start = done  # the next chunk needs the overlap's room for the white space
        return chunks

    def _count(self, text: str) -> int:
        return self._tok.count(text) - self._template

    def _window(self, start: int) -> Window:
        """A little more text than fits, or all the rest. Its width follows the text's density."""
        wanted = self._room + _SPARE_TOKENS
        while True:
            text = self._text[start : start + self._width]
            encoding = self._tok.encode(text, add_special_tokens=False, truncation=None, padding=None)
            if len(encoding) > wanted:
                self._width = max(encoding.offsets[wanted][0] * 5 // 4, wanted)
            elif start + len(text) < len(self._text):
                self._width *= 2
                continue
            return Window(text, encoding)

    def _end(self, window: Window, shared: int) -> int | None:
        """The best end after the `shared` characters that the last chunk has too, or None if none fits."""
        old = window.tokens_before(shared)
        free = self._room - old
        if free > 0 and len(window.offsets) > self._room:
            # Full chunks pay for short ones, so a paragraph can stand alone while the average holds.
            least = math.ceil(min(max(free / 2 - self._surplus, free / 4), free * 3 / 4))
            low, high = window.offsets[old + least - 1][1], window.offsets[self._room][0]
            for end in window.ends(max(low, _after_spaces(window.text, shared) + 1), high):
                if (count := self._count(window.text[:end])) <= self._room:
                    self._surplus += count - old - free / 2
                    return end
        return self._longest(window, [end for end in window.graphemes()[:-1] if end > shared])

    # Embedding services refuse a chunk of white space alone. The next three methods avoid one by giving the
    # white space to the text before it, or by leaving some of that text for the chunk with the white space.

    def _strands_space(self, position: int) -> bool:
        """Whether a chunk that starts at this position of the whole text could hold only white space."""
        after = _after_spaces(self._text, position)
        if after == position:
            return False
        needed = self._text[position : end_of_grapheme(self._text, after)]
        return after == len(self._text) or self._count(needed) > self._room

    def _takes_the_space(self, start: int) -> bool:
        """Whether the longest chunk from this position of the whole text strands no white space."""
        window = self._window(start)
        if start + len(window.text) == len(self._text) and self._count(window.text) <= self._room:
            return True
        end = self._longest(window, window.graphemes()[:-1]) or 0
        return window.text[end - 1 : end].isspace() and not self._strands_space(start + end)

    def _end_that_strands_none(self, window: Window, start: int, shared: int) -> int | None:
        """A later end if that is enough, or else an earlier one. None if the white space is too long."""
        ends = [end for end in window.graphemes()[:-1] if end > shared]
        longest = self._longest(window, ends)
        if longest is None or not self._strands_space(start + longest):
            return longest
        first, last = _after_spaces(window.text, shared) + 1, len(window.text[:longest].rstrip()) - 1
        latest = max((end for end in ends if first <= end <= last), default=None)
        if latest is None or not self._takes_the_space(start + latest):
            return None
        for end in chain(window.ends(max(first, last // 3), last), [latest]):
            if self._count(window.text[:end]) <= self._room and self._takes_the_space(start + end):
                return end
        return None

    def _end_inside_grapheme(self, window: Window, start: int) -> int:
        end = self._longest(window, range(1, len(window.text) + 1))
        if end is None:
            character = window.text[0]
            raise InputError(
                f"max_tokens {self._room + self._template} is too small: the character {character!r} "
                f"at position {start} needs {self._tok.count(character)} tokens by itself"
            )
        return end

    def _longest(self, window: Window, ends: Sequence[int]) -> int | None:
        return _last_fitting(ends, lambda end: self._count(window.text[:end]) <= self._room)

    def _next_start(self, window: Window, end: int) -> int:
        def fits(start: int) -> bool:
            return self._count(window.text[start:end]) <= self._overlap

        if not self._overlap:
            return end
        if tokens := window.tokens_before(end):
            low = window.offsets[max(tokens - self._overlap, 0)][0]
            high = window.offsets[max(tokens - (self._overlap + 1) // 2, 0)][1]
            if start := next(filter(fits, window.starts(max(low, 1), min(high, end - 1))), None):
                return start
        return _last_fitting([start for start in reversed(window.graphemes()) if start < end], fits) or end


def _after_spaces(text: str, position: int) -> int:
    return _SPACES.match(text, position).end()  # type: ignore[union-attr]


def _last_fitting(cuts: Sequence[int], fits: Callable[[int], bool]) -> int | None:
    """A late cut that fits, by bisection. More text can have fewer tokens, so only a tried cut counts."""
    low, high, found = 0, len(cuts), None
    while low < high:
        middle = (low + high) // 2
        if fits(cuts[middle]):
            low, found = middle + 1, cuts[middle]
        else:
            high = middle
    return found
