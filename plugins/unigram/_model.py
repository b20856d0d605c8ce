"""The Unigram model."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Self

import attrs

from tokfw import InputError, LoadError, Model, Token
from tokfw.vocab import BYTE_TOKENS, byte_ids, copy_ids, copy_scored_vocab

# An uncovered character must lose to any real piece; sentencepiece and tokenizers both use 10.
UNKNOWN_PENALTY = 10.0
# Past this, sentencepiece starts its float32 sums from zero again, before they lose their digits.
REBASE_BEYOND = 100_000.0
_UNKNOWN = -1
# Long before this, sampling always gives the best split.
_LARGEST_ALPHA = 1000


def _float32(value: float) -> float:
    return array("f", [value])[0]


def _path(starts: list[int], ids: list[int]) -> list[Token]:
    """Follows the pieces back from the word's end. The one that ends at `end` starts at `starts[end]`."""
    path, end = [], len(starts) - 1
    while end:
        path.append(Token(ids[end], starts[end], end))
        end = starts[end]
    return path[::-1]


@attrs.frozen
class Unigram(Model):
    """Finds, among all splits of a word into pieces, the one whose scores have the highest sum.

    `vocab` holds (piece, score) in the order of the ids. A run of characters that no piece covers
    becomes its bytes (`byte_fallback`), or else one `unk_id`.

    Three fields are not in tokenizer.json, and give sentencepiece's behaviour: `float32` sums in single
    precision, and the ids in `unmatched` never match text. With `alpha`, a split is drawn at random, with a
    probability in proportion to exp(alpha * the sum of its scores).
    """

    vocab: Sequence[tuple[str, float]] = attrs.field(default=(), converter=copy_scored_vocab, repr=False)
    unk_id: int | None = None
    byte_fallback: bool = False
    float32: bool = attrs.field(default=False, metadata={"omit_default": True})
    unmatched: Sequence[int] = attrs.field(
        default=(), converter=copy_ids, repr=False, metadata={"omit_default": True}
    )
    alpha: float | None = attrs.field(default=None, kw_only=True, metadata={"omit_default": True})

    def __getattr__(self, name: str) -> None:
        """A model that release 0.1 pickled lacks the field `alpha`, which is then None."""
        if name != "alpha":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not 0 <= (self.alpha or 0) <= _LARGEST_ALPHA:
            raise LoadError(f"alpha must be between 0 and {_LARGEST_ALPHA}, not {self.alpha}")
        for id_ in [*self.unmatched, *([] if self.unk_id is None else [self.unk_id])]:
            if not 0 <= id_ < len(self.vocab):
                name = "unk_id" if id_ == self.unk_id else "the unmatched id"
                raise LoadError(f"{name} {id_} is not in the vocabulary, which has {len(self.vocab)} pieces")
        try:
            sound = math.isfinite(sum(map(itemgetter(1), self.vocab)))
        except (OverflowError, TypeError, IndexError):
            sound = False
        if not sound:
            raise LoadError("each entry of the vocabulary must be a piece and a finite score")

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(map(itemgetter(0), self.vocab), range(len(self.vocab)), strict=True))

    def get_vocab(self) -> dict[str, int]:
        return self._ids

    def get_tokens(self) -> dict[int, str]:
        return dict(enumerate(map(itemgetter(0), self.vocab)))

    def get_fallback_tokens(self) -> list[str]:
        unknown = [] if self.unk_id is None else [self.vocab[self.unk_id][0]]
        return unknown + [token for token in BYTE_TOKENS if self.byte_fallback and token in self._ids]

    @cached_property
    def _unknown_score(self) -> float:
        unmatched = set(self.unmatched)
        scores = (score for id_, (_, score) in enumerate(self.vocab) if id_ not in unmatched)
        lowest = min(scores if unmatched else map(itemgetter(1), self.vocab), default=0.0)
        return _float32(lowest - UNKNOWN_PENALTY) if self.float32 else lowest - UNKNOWN_PENALTY

    @cached_property
    def _prefixes(self) -> dict[str, int | None]:
        """Each piece that can match, with its id, and each other prefix of one, with None."""
        unmatched = set(self.unmatched)
        pieces = {piece: id_ for id_, (piece, _) in enumerate(self.vocab) if id_ not in unmatched}
        return {**dict.fromkeys(piece[:end] for piece in pieces for end in range(1, len(piece))), **pieces}

    def _pieces_at(self, word: str, start: int) -> Iterator[tuple[int, int, float]]:
        """The end, id and score of each way to go on from `start`."""
        prefixes = self._prefixes
        for end in range(start + 1, len(word) + 1):
            if word[start:end] not in prefixes:
                break
            if (id_ := prefixes[word[start:end]]) is not None:
                yield end, id_, self.vocab[id_][1]
        if prefixes.get(word[start]) is None:
            yield start + 1, _UNKNOWN, self._unknown_score

    def _best_path(self, word: str) -> list[Token]:
        """Viterbi. Of two equal sums the first found wins, which is the one with the longer last piece."""
        sums, starts, ids = [0.0] * (len(word) + 1), [-1] * (len(word) + 1), [0] * (len(word) + 1)
        reached = 0
        for start in range(len(word)):
            if self.float32 and abs(base := sums[start]) > REBASE_BEYOND:
                sums[start : reached + 1] = [_float32(value - base) for value in sums[start : reached + 1]]
            for end, id_, score in self._pieces_at(word, start):
                total = _float32(sums[start] + score) if self.float32 else sums[start] + score
                if starts[end] < 0 or total > sums[end]:
                    if id_ == _UNKNOWN and self.unk_id is None:
                        raise InputError(f"no piece covers {word[start]!r}, and the model has no unk_id")
                    sums[end], starts[end], ids[end] = total, start, id_
                reached = max(reached, end)
        return _path(starts, ids)

    def _random_path(self, word: str, random: Callable[[], float]) -> list[Token]:
        """As Viterbi, but a way to a position wins by chance, in proportion to its weight.

        `sums[end]` is the logarithm of the weights of all the splits of `word[:end]` that were found so far.
        A new piece takes the place of the last one with the probability of its share in that sum.
        """
        sums, starts, ids = [0.0] * (len(word) + 1), [-1] * (len(word) + 1), [0] * (len(word) + 1)
        for start in range(len(word)):
            for end, id_, score in self._pieces_at(word, start) if start == 0 or starts[start] >= 0 else ():
                if id_ == _UNKNOWN and self.unk_id is None:
                    continue
                total = sums[start] + (self.alpha or 0) * score
                if starts[end] < 0:
                    sums[end], starts[end], ids[end] = total, start, id_
                    continue
                # Dividing both weights by the larger one keeps them within the range of a float.
                is_larger, smaller = total > sums[end], math.exp(-abs(total - sums[end]))
                if random() * (1 + smaller) < (1 if is_larger else smaller):
                    starts[end], ids[end] = start, id_
                sums[end] = (total if is_larger else sums[end]) + math.log1p(smaller)
        # Where no split covers the word, Viterbi names the character that is to blame.
        return _path(starts, ids) if starts[-1] >= 0 else self._best_path(word)

    def tokenize(self, word: str) -> list[Token]:
        if self.alpha is not None:
            from random import random

            return self.tokenize_at_random(word, random)
        return self._tokens(word, self._best_path(word))

    def tokenize_at_random(self, word: str, random: Callable[[], float]) -> list[Token]:
        return self._tokens(word, self._random_path(word, random))

    @property
    def cacheable(self) -> bool:
        return self.alpha is None

    def with_sampling(self, strength: float) -> Self:
        """This model with `strength` as its `alpha`. At 0, all splits are equally likely."""
        if not 0 <= strength <= _LARGEST_ALPHA:
            raise InputError(
                f"the strength of Unigram's sampling is from 0 to {_LARGEST_ALPHA}, not {strength}"
            )
        return attrs.evolve(self, alpha=strength)

    def _tokens(self, word: str, path: list[Token]) -> list[Token]:
        """The pieces of a path, with each run of unknown characters as its bytes or as one unknown token."""
        tokens: list[Token] = []
        for unknown, group in groupby(path, lambda token: token.id in (_UNKNOWN, self.unk_id)):
            run = list(group)
            tokens += self._uncovered(word, run[0].start, run[-1].end) if unknown else run
        return tokens

    def _uncovered(self, word: str, start: int, end: int) -> Iterable[Token]:
        text = word[start:end]
        if (id_ := self._prefixes.get(text)) is not None:
            return [Token(id_, start, end)]
        if self.byte_fallback and (ids := byte_ids(text, self._ids)):
            return [Token(id_, start, end) for id_ in ids]
        return [Token(self.unk_id or 0, start, end, text)]

    def train(
        self,
        word_counts: Mapping[str, int],
        vocab_size: int,
        reserved: Sequence[str] = (),
        alphabet: str = "",
        *,
        min_frequency: int = 1,
        max_token_length: int | None = None,
    ) -> Self:
        from tokfw_plugins.unigram._training import train

        return train(self, word_counts, vocab_size, reserved, alphabet, min_frequency, max_token_length)

    def with_tokens(self, tokens: Sequence[str]) -> Self:
        new_ids = {self._ids[token]: id_ for id_, token in enumerate(tokens)}
        return attrs.evolve(
            self,
            vocab=[self.vocab[id_] for id_ in new_ids],
            unk_id=None if self.unk_id is None else tokens.index(self.vocab[self.unk_id][0]),
            unmatched=[new_ids[id_] for id_ in self.unmatched if id_ in new_ids],
        )

    def kernel(self) -> object:
        from tokfw_plugins.unigram._kernel import SamplingKernel, UnigramKernel

        return UnigramKernel(self) if self.alpha is None else SamplingKernel(self)
