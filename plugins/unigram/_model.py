"""The Unigram model."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Self

import attrs

from tokfw import InputError, LoadError, Model, Token

# An uncovered character must lose to any real piece; sentencepiece and tokenizers both use 10.
UNKNOWN_PENALTY = 10.0
# Past this, sentencepiece starts its float32 sums from zero again, before they lose their digits.
REBASE_BEYOND = 100_000.0
_UNKNOWN = -1


def _to_entries(vocab: Sequence[tuple[str, float]]) -> tuple[tuple[str, float], ...]:
    return tuple(map(tuple, vocab))  # type: ignore[arg-type]


def _to_ids(ids: Sequence[int]) -> tuple[int, ...]:
    return tuple(ids)


def _float32(value: float) -> float:
    return array("f", [value])[0]


@attrs.frozen
class Unigram(Model):
    """Finds, among all splits of a word into pieces, the one whose scores have the highest sum.

    `vocab` holds (piece, score) in the order of the ids. A run of characters that no piece covers
    becomes its bytes (`byte_fallback`), or else one `unk_id`.

    Two fields are not in tokenizer.json, and give sentencepiece's behaviour: `float32` sums in single
    precision, and the ids in `unmatched` never match text.
    """

    vocab: Sequence[tuple[str, float]] = attrs.field(default=(), converter=_to_entries, repr=False)
    unk_id: int | None = None
    byte_fallback: bool = False
    float32: bool = attrs.field(default=False, metadata={"omit_default": True})
    unmatched: Sequence[int] = attrs.field(
        default=(), converter=_to_ids, repr=False, metadata={"omit_default": True}
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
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
        path, end = [], len(word)
        while end:
            path.append(Token(ids[end], starts[end], end))
            end = starts[end]
        return path[::-1]

    def tokenize(self, word: str) -> list[Token]:
        tokens: list[Token] = []
        for unknown, group in groupby(
            self._best_path(word), lambda token: token.id in (_UNKNOWN, self.unk_id)
        ):
            run = list(group)
            tokens += self._uncovered(word, run[0].start, run[-1].end) if unknown else run
        return tokens

    def _uncovered(self, word: str, start: int, end: int) -> Iterable[Token]:
        text = word[start:end]
        if (id_ := self._prefixes.get(text)) is not None:
            return [Token(id_, start, end)]
        names = [f"<0x{byte:02X}>" for byte in text.encode()] if self.byte_fallback else []
        if names and all(name in self._ids for name in names):
            return [Token(self._ids[name], start, end) for name in names]
        return [Token(self.unk_id or 0, start, end, text)]

    def train(
        self,
        word_counts: Mapping[str, int],
        vocab_size: int,
        reserved: Sequence[str] = (),
        alphabet: str = "",
    ) -> Self:
        from tokfw_plugins.unigram._training import train

        return train(self, word_counts, vocab_size, reserved, alphabet)

    def kernel(self) -> object:
        from tokfw_plugins.unigram._kernel import UnigramKernel

        return UnigramKernel(self)
