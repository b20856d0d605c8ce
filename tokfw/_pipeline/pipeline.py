"""From one text to its tokens. This is the definition; `_engine` is its compiled copy."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tokfw._added import AddedToken
from tokfw._components import Model, Place, Token
from tokfw._components.contract import checked_tokens
from tokfw._growth import Budget
from tokfw._pipeline.aligned import Aligned
from tokfw._pipeline.matcher import Matcher
from tokfw._pipeline.steps import Step, in_alphabet
from tokfw._pipeline.traces import Lists, Trace
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw._sampling import tokenize_seeded

_CACHED_WORDS = 1 << 16
_LONGEST_CACHED = 64

Text = str | tuple[str, ...]
"""A text, or a list of words, each of which goes through the stages as a text of its own."""

Veto = Callable[[int, int, int], bool]
"""Given an added token's id and its span in the original text: whether it stays plain text there."""


class Word(NamedTuple):
    """A piece of text on its way to the model. With `added_id` it is an added token, and skips the stages."""

    piece: Aligned
    added_id: int | None = None


class TextPass:
    """One text on its way through the stages. Each stage takes words and yields words.

    It keeps track of which piece is the first of the text, since that one may get a prefix space.
    """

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
    """Added tokens, normalizers, added tokens again, pre-tokenizers and the model.

    In the calls below, `split_special` reads special tokens as plain text, and `place` says where the text
    stands. With `most`, a call gives only the first tokens, and may leave the rest of the text unread.
    A model that samples gets `seed` for the first word, and the next number for each later one.
    """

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
        self.components = [step.component for step in normalizers + pre_tokenizers]
        # Whether a second run on the same text may give other tokens.
        self.is_random = not (model.cacheable and all(stage.cacheable for stage in self.components))
        self.lists = Lists(vocabulary)
        self._cache: dict[str, list[Token]] = {}

    def ids(
        self,
        text: Text,
        split_special: bool,
        place: Place = Place.START,
        most: int | None = None,
        seed: int = 0,
    ) -> list[int]:
        words = self._tokenized(text, split_special, place, None, seed)
        return list(islice((token.id for _, _, tokens in words for token in tokens), most))

    def trace(
        self,
        text: Text,
        split_special: bool,
        place: Place = Place.START,
        veto: Veto | None = None,
        most: int | None = None,
        seed: int = 0,
    ) -> Trace:
        """The ids with their offsets and words. In a list of words, offsets restart in each."""
        trace = Trace.empty()
        for word_id, word, tokens in self._tokenized(text, split_special, place, veto, seed):
            record(trace, word_id, word, tokens)
            if most is not None and len(trace.ids) >= most:
                return trace.part(range(most))
        return trace

    def _tokenized(
        self, text: Text, split_special: bool, place: Place, veto: Veto | None, seed: int
    ) -> Iterator[tuple[int, Word, list[Token]]]:
        """Each word with its number and its tokens. The stages run only as far as this is read."""
        is_list = isinstance(text, tuple)
        parts = text if isinstance(text, tuple) else (text,)
        for part in parts:
            part.encode()  # raises on a lone surrogate
        for position, part in enumerate(parts):
            for number, word in enumerate(
                self.words(part, TextPass(split_special, place, veto), self.stages)
            ):
                yield position if is_list else number, word, self.tokens_of(word, seed)
                seed += word.added_id is None

    def words(self, text: str, reading: TextPass, stages: Iterable[Matcher | Step]) -> Iterable[Word]:
        """What these stages make of a text."""
        words: Iterable[Word] = [Word(Aligned.of(text))] if text else []
        for stage in stages:
            if isinstance(stage, Matcher):
                words = reading.match(words, stage)
            else:
                words = reading.apply(words, stage, Budget(text))
        return words

    def tokens_of(self, word: Word, seed: int = 0) -> list[Token]:
        """The one token of an added token, or else the model's, which are kept for the next time."""
        text = word.piece.text
        if word.added_id is not None:
            return [Token(word.added_id, 0, len(text), text)]
        tokens = self._cache.get(text)
        if tokens is None:
            tokens = self.tokenize(text, seed)
            if len(text) <= _LONGEST_CACHED and self.model.cacheable:
                if len(self._cache) >= _CACHED_WORDS:
                    self._cache = {}
                self._cache[text] = tokens
        return tokens

    def tokenize(self, word: str, seed: int = 0) -> list[Token]:
        """The model's tokens for a word, checked."""
        model = self.model
        tokens = model.tokenize(word) if model.cacheable else tokenize_seeded(model, word, seed)
        return checked_tokens(model, tokens, word, self.vocabulary.model_tokens)

    def count_words(self, texts: list[str]) -> dict[str, int]:
        """How often the model would see each word, in the order of their first occurrence."""
        counts: Counter[str] = Counter()
        for text in texts:
            text.encode()
            words = self.words(text, TextPass(split_special=False), self.stages)
            counts.update(word.piece.text for word in words if word.added_id is None)
        return counts


def record(trace: Trace, word_id: int, word: Word, tokens: Iterable[Token]) -> None:
    """Adds a word's tokens to a trace, with their spans in the original text."""
    for id_, start, end, text in tokens:
        if text is not None:
            trace.texts[len(trace.ids)] = text
        start, end = word.piece.origin(start, end)
        trace.ids.append(id_)
        trace.starts.append(start)
        trace.ends.append(end)
        trace.words.append(word_id)
