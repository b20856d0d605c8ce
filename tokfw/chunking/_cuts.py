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
_NO_BREAK_SPACES = "\u00a0\u2007\u202f"

# A sentence's last mark, with the quotes and brackets that close after it. Where a space follows, any quote
# is a closing one: German closes with “ and «. French sets its » off with a space.
_STOP = (
    r"""(?:[\p{Sentence_Terminal}…]|(?<=\p{Greek})[;\u037e])[\p{Pe}\p{Pf}\p{Pi}"'*_]{0,3}+"""
    rf"(?:[ {_NO_BREAK_SPACES}]»(?=\s))?+"
)
# Most other stops, such as 。 and ।, need no space after them. There, “ opens the next sentence.
_UNSPACED_STOP = (
    r"(?:(?![.!?．․﹒])[\p{Sentence_Terminal}\u0f0d]|[!?．](?=[\p{Han}\p{Hiragana}\p{Katakana}]))"
    r"""[\p{Pe}\p{Pf}"'*_]{0,3}+"""
)

# The kinds of gaps, from the best to the worst. Group 1 is the white space in a gap, which may be empty.
_BETWEEN_WORDS = [
    regex.compile(r"(\s++)"),
    regex.compile(r"[\u200b\u0f0b\u1361]()"),  # a zero-width space, and the dividers of Tibetan and Ethiopic
    regex.compile(r"()(?=\p{Logical_Order_Exception})"),  # these Thai and Lao vowels start a syllable
]
_GAPS = [
    regex.compile(rf"(?<!\s)(?={_LINE_END}{_LINE_END}|[\f\u2029])(\s++)"),  # between paragraphs
    regex.compile(rf"(?|(?<!\b\d\d?){_STOP}(\s++)(?!\p{{Ll}})|{_UNSPACED_STOP}(\s*+))"),  # between sentences
    regex.compile(rf"{_STOP}(\s++)"),  # the same, unless this is an abbreviation or an ordinal, as in 3. Mai
    regex.compile(rf"(?<!\s)(?={_LINE_END})(\s++)"),  # between lines
    regex.compile(r"[，、；：､](\s*+)"),  # between clauses of Chinese and Japanese, which have no spaces
    *_BETWEEN_WORDS,
]

# It matches where a reader would not part the text on the left from that on the right.
_BOUND = regex.compile(
    rf"""
    # after an opening bracket or quote, a Thai or Lao vowel that precedes its consonant, or a joining sign
      (?<=[\p{{Ps}}\p{{Pi}}¿¡\p{{Logical_Order_Exception}}\p{{InSC=Invisible_Stacker}}\u200c\u2060]) \S
    # before closing punctuation, a mark, a small kana, or a Thai or Lao vowel that follows its consonant
    | (?<=\S) [\p{{Pe}}\p{{Pf}}\p{{Terminal_Punctuation}}…\p{{M}}\p{{lb=CJ}}\p{{lb=NS}}\u0f0b\u2060ะาๅๆະາໆ]
    # at a no-break space, and at the spaces that French sets inside its punctuation
    | (?<=[{_NO_BREAK_SPACES}]) \S | (?<=\S) [{_NO_BREAK_SPACES}]
    | (?<=\S[ ]?) [ ]? (?:[!?:;»](?!\w)|\u0f0d) | (?<=(?<!\S)«[ ]?) [ ]?\S
    # between a Japanese quotation and the particle that says who spoke
    | (?<=」) [とっ]
    # after an initial or a title, and after the number or sign that opens a list item or a heading
    | (?<=(?<![\w'’])(?:\p{{LC}}|Dr|Mrs?|Ms|Prof|St|Fig|vs)\.[ ]?) [ ]?\S
    | (?<=^[ \t]{{0,16}}(?:\d{{1,3}}[.)]|[-*•]|\#{{1,6}})[ ]?) [ ]?\S
    """,
    regex.VERBOSE | regex.MULTILINE,
)
_GRAPHEME = regex.compile(r"\X")


def end_of_grapheme(text: str, position: int) -> int:
    """The end of the character, as a reader sees it, that starts at `position`."""
    match = _GRAPHEME.match(text, position)
    return match.end() if match else position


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
        for pattern in _BETWEEN_WORDS:
            yield from self._first((self._after(*gap) for gap in self._gaps(pattern, low, high)), low, high)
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
        words, starts = self._encoding.word_ids, dict.fromkeys(self.offsets[i][0] for i in tokens)
        yield from self._first((self.offsets[i][0] for i in tokens if words[i] != words[i - 1]), low, high)
        yield from self._first(starts, low, high)
        yield from self._first(starts, low, high, at_any_cost=True)

    def _first(self, cuts: Iterable[int], low: int, high: int, at_any_cost: bool = False) -> Iterator[int]:
        """The first few of the cuts that part no character and, unless `at_any_cost`, nothing bound."""
        possible = (cut for cut in cuts if low <= cut <= high and self._parts_no_character(cut))
        return islice((cut for cut in possible if at_any_cost or not _BOUND.match(self.text, cut)), _TRIES)

    def _parts_no_character(self, cut: int) -> bool:
        match = _GRAPHEME.match(self.text, cut - 1, cut + 1)
        return cut < len(self.text) and match is not None and match.end() == cut
