"""Where a stretch of text can be cut, from the best places to the worst."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

import regex

from tokfw._encoding.encoding import Encoding

# Each proposal costs an encoding of the chunk, so a bound on their number keeps the time linear.
_TRIES = 3

_BREAKS = "\n\r\v\f\x85\u2028\u2029"
_LINE_END = rf"[^\S{_BREAKS}]*+(?>\r\n|[{_BREAKS}])"
_CLOSER = r"""[\p{Pe}\p{Pf}"'“*_]"""
_STOP = rf"[\p{{Sentence_Terminal}}…]{_CLOSER}{{0,3}}+"
_WIDE_STOP = rf"[。｡！？]{_CLOSER}{{0,3}}+(?![。｡！？])"  # needs no space after it

# Group 1 is the white space between two paragraphs, sentences, lines or words.
_SPACES = regex.compile(r"(\s++)")
_GAPS = [
    regex.compile(rf"(?<!\s)(?={_LINE_END}{_LINE_END}|[\f\u2029])(\s++)"),
    regex.compile(rf"(?|{_STOP}(\s++)(?!\p{{Ll}})|{_WIDE_STOP}(\s*+))"),
    regex.compile(rf"{_STOP}(\s++)"),  # a sentence in lower case follows, or this was an abbreviation
    regex.compile(rf"(?<!\s)(?={_LINE_END})(\s++)"),
    _SPACES,
]
_GRAPHEME = regex.compile(r"\X")


class Window:
    """Text that starts where a chunk does, with its tokens. These only suggest cuts: a slice has its own."""

    def __init__(self, text: str, encoding: Encoding) -> None:
        self.text, self._encoding = text, encoding
        self.offsets = encoding.offsets

    def tokens_before(self, position: int) -> int:
        return bisect_left(self.offsets, (position, 0))

    def ends(self, low: int, high: int) -> Iterator[int]:
        """A few places from `low` to `high` at which a chunk could end."""
        for pattern in _GAPS:
            gaps = self._gaps(pattern, low, high)[::-1]
            yield from self._first((self._after(*gap) for gap in gaps), low, high)
            yield from self._first((start for start, _ in gaps), low, high)
        tokens = range(self.tokens_before(low), self.tokens_before(high + 1))
        yield from self._between(tokens[::-1], low, high)

    def starts(self, low: int, high: int) -> Iterator[int]:
        """A few places from `low` to `high` at which an overlap could start."""
        gaps = self._gaps(_SPACES, low, high)
        yield from self._first((self._after(*gap) for gap in gaps), low, high)
        yield from self._between(range(self.tokens_before(low), self.tokens_before(high + 1)), low, high)

    def graphemes(self) -> list[int]:
        """The end of each character as a reader sees it, such as a letter with its accents, or a flag."""
        return list(accumulate(map(len, _GRAPHEME.findall(self.text))))

    def _gaps(self, pattern: "regex.Pattern[str]", low: int, high: int) -> list[tuple[int, int]]:
        spans = (match.span(1) for match in pattern.finditer(self.text))
        return [(start, end) for start, end in spans if start <= high and low <= end]

    def _after(self, start: int, end: int) -> int:
        """White space stays with the text before it, but indentation with its line."""
        last_break = max(self.text.rfind(character, start, end) for character in _BREAKS)
        return end if last_break < 0 else last_break + 1

    def _between(self, tokens: range, low: int, high: int) -> Iterator[int]:
        """Where the tokenizer's words start, and then where any of these tokens do."""
        words = self._encoding.word_ids
        yield from self._first((self.offsets[i][0] for i in tokens if words[i] != words[i - 1]), low, high)
        yield from self._first(dict.fromkeys(self.offsets[i][0] for i in tokens), low, high)

    def _first(self, cuts: Iterable[int], low: int, high: int) -> Iterator[int]:
        return islice((cut for cut in cuts if low <= cut <= high and self._is_clean(cut)), _TRIES)

    def _is_clean(self, cut: int) -> bool:
        match = _GRAPHEME.match(self.text, cut - 1, cut + 1)
        return cut < len(self.text) and match is not None and match.end() == cut
