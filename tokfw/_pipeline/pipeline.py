"""From one text to its tokens. This is the definition; `_engine` is its compiled copy."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tokfw._added import AddedToken
from tokfw._components import Model, Place, Token
from tokfw._components.contract import checked_tokens
from tokfw._growth import Budget
from tokfw._pipeline.aligned import Aligned
from tokfw._pipeline.matcher import Matcher
from tokfw._pipeline.steps import Step, in_alphabet
from tokfw._pipeline.vocabulary import Vocabulary

_CACHED_WORDS = 1 << 16
_LONGEST_CACHED = 64

Veto = Callable[[int, int, int], bool]
"""Given an added token's id and its span in the original text: whether it stays plain text there."""


class Trace(NamedTuple):
    """A text's tokens, with all that an `Encoding` shows of them."""

    ids: list[int]
    offsets: list[tuple[int, int]]
    words: "array[int]"
    texts: dict[int, str]
    """By position, the text of each token that is not spelt as in the model's vocabulary."""

    @classmethod
    def empty(cls) -> "Trace":
        return cls([], [], array("I"), {})


class Word(NamedTuple):
    """A piece of text on its way to the model, or an added token, which passes it by."""

    piece: Aligned
    added_id: int | None = None


class TextPass:
    """One text on its way through the stages. Each takes words and yields words."""

    def __init__(self, split_special: bool, place: Place = Place.START, veto: Veto | None = None) -> None:
        self._split_special, self._veto = split_special, veto
        self._first_place = place
        self._first_origin = 0

    def place(self, piece: Aligned) -> Place:
        return self._first_place if piece.starts[0] <= self._first_origin else Place.INSIDE

    def match(self, words: Iterable[Word], matcher: Matcher) -> Iterator[Word]:
        for word in words:
            if word.added_id is None and matcher.tokens:
                yield from self._match(word.piece, matcher)
            else:
                yield word

    def _match(self, piece: Aligned, matcher: Matcher) -> Iterator[Word]:
        def refused(token: AddedToken, start: int, end: int) -> bool:
            if token.special and self._split_special:
                return True
            return self._veto is not None and self._veto(token.id or 0, *piece.origin(start, end))

        for start, end, token in matcher.split(piece.text, refused):
            yield Word(piece.cut(start, end), token.id if token else None)

    def apply(self, words: Iterable[Word], step: Step, budget: Budget) -> Iterator[Word]:
        for word in words:
            if word.added_id is not None:
                yield word
                continue
            place = self.place(word.piece)
            piece = step.rewrite(word.piece, place, budget)
            if step.keeps_start and place is not Place.INSIDE and piece.text:
                self._first_origin = piece.starts[0]
            for part in step.split(piece, place):
                yield Word(in_alphabet(part) if step.byte_level else part)


class Pipeline:
    """Added tokens, normalizers, added tokens again, pre-tokenizers and the model."""

    def __init__(
        self, vocabulary: Vocabulary, normalizers: list[Step], pre_tokenizers: list[Step], model: Model
    ) -> None:
        self.vocabulary, self.model = vocabulary, model
        self.normalizers, self.pre_tokenizers = normalizers, pre_tokenizers
        self.stages: list[Matcher | Step] = [
            vocabulary.raw,
            *normalizers,
            vocabulary.normalized,
            *pre_tokenizers,
        ]
        self._cache: dict[str, list[Token]] = {}

    def words(self, text: str, reading: TextPass, stages: Iterable[Matcher | Step]) -> Iterable[Word]:
        """What these stages make of a text."""
        words: Iterable[Word] = [Word(Aligned.of(text))] if text else []
        for stage in stages:
            if isinstance(stage, Matcher):
                words = reading.match(words, stage)
            else:
                words = reading.apply(words, stage, Budget(text))
        return words

    def tokenize(self, word: str, seed: int = 0) -> list[Token]:
        """The model's tokens for a word, checked."""
        return checked_tokens(self.model, self.model.tokenize(word), word, self.vocabulary.model_tokens)

    def tokens_of(self, word: Word) -> list[Token]:
        text = word.piece.text
        if word.added_id is not None:
            return [Token(word.added_id, 0, len(text), text)]
        tokens = self._cache.get(text)
        if tokens is None:
            tokens = self.tokenize(text)
            if len(text) <= _LONGEST_CACHED and self.model.cacheable:
                if len(self._cache) >= _CACHED_WORDS:
                    self._cache = {}
                self._cache[text] = tokens
        return tokens

    def record(self, trace: Trace, word: Word, word_id: int) -> None:
        for id_, start, end, text in self.tokens_of(word):
            if text is not None:
                trace.texts[len(trace.ids)] = text
            trace.ids.append(id_)
            trace.offsets.append(word.piece.origin(start, end))
            trace.words.append(word_id)

    def ids(self, text: str, split_special: bool, place: Place = Place.START) -> list[int]:
        text.encode()  # raises on a lone surrogate
        words = self.words(text, TextPass(split_special, place), self.stages)
        return [token.id for word in words for token in self.tokens_of(word)]

    def trace(
        self, text: str, split_special: bool, place: Place = Place.START, veto: Veto | None = None
    ) -> Trace:
        text.encode()
        trace = Trace.empty()
        for i, word in enumerate(self.words(text, TextPass(split_special, place, veto), self.stages)):
            self.record(trace, word, i)
        return trace

    def flat(
        self, texts: list[str], split_special: bool, before: Sequence[int], after: Sequence[int], threads: int
    ) -> tuple["array[int]", "array[int]"]:
        """The ids of all the texts end to end, each between `before` and `after`, and their bounds."""
        ids, bounds = array("I"), array("q", [0])
        for text in texts:
            ids.extend([*before, *self.ids(text, split_special), *after])
            bounds.append(len(ids))
        return ids, bounds

    def lists(self, texts: list[str], split_special: bool, threads: int) -> list[list[int]]:
        return [self.ids(text, split_special) for text in texts]

    def count_words(self, texts: list[str]) -> dict[str, int]:
        """How often the model would see each word, in the order of their first occurrence."""
        counts: Counter[str] = Counter()
        for text in texts:
            text.encode()
            words = self.words(text, TextPass(split_special=False), self.stages)
            counts.update(word.piece.text for word in words if word.added_id is None)
        return counts
