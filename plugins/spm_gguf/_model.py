"""SentencePiece's BPE, which has a score for each piece and no list of merges."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Self

import attrs

from tokfw import InputError, LoadError, Model, Token
from tokfw.vocab import BYTE_TOKENS, byte_ids, copy_ids, copy_scored_vocab

# Asked before each join under dropout: whether to skip it.
_Drops = Callable[[], bool] | None


@attrs.frozen
class MergeByScore(Model):
    """Starts from characters, and joins the two neighbours that spell the highest-scoring piece.

    It goes on until no two neighbours spell a piece. Of equal scores the leftmost wins. A character
    that is no piece becomes `<0xNN>` tokens under `byte_fallback`, and else a run of them is one `unk_id`.
    """

    vocab: Sequence[tuple[str, float]] = attrs.field(default=(), converter=copy_scored_vocab, repr=False)
    """Each piece and its score. The index is the id."""
    unk_id: int | None = None
    byte_fallback: bool = False
    unmatched: Sequence[int] = attrs.field(default=(), converter=copy_ids, repr=False)
    """Pieces that never match text."""
    whole: Sequence[int] = attrs.field(default=(), converter=copy_ids, repr=False)
    """Pieces that are cut out first, leftmost and then longest, and that join nothing."""
    unused: Sequence[int] = attrs.field(default=(), converter=copy_ids, repr=False)
    """Pieces that can be joined further, but that fall back into their halves if they are not."""
    dropout: float | None = attrs.field(default=None, kw_only=True, metadata={"omit_default": True})
    """The probability that a join is skipped. As in sentencepiece, it then gets no second chance."""

    def __getattr__(self, name: str) -> None:
        """A model that release 0.1 pickled lacks the field `dropout`, which is then None."""
        if name != "dropout":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not 0 <= (self.dropout or 0) <= 1:
            raise LoadError(f"dropout must be between 0 and 1, not {self.dropout}")
        named = [] if self.unk_id is None else [self.unk_id]
        for id_ in (*named, *self.unmatched, *self.whole, *self.unused):
            if not 0 <= id_ < len(self.vocab):
                raise LoadError(f"MergeByScore names the id {id_}, but has {len(self.vocab)} pieces")
        # Checking whole columns is quick. Only a vocabulary that fails is searched for the entry to blame.
        is_finite = all(-math.inf < score < math.inf for _, score in self.vocab)
        if not is_finite or "" in self._ids or len(self._ids) < len(self.vocab):
            self._check_each_piece()

    def _check_each_piece(self) -> None:
        for id_, (piece, score) in enumerate(self.vocab):
            if not piece or not -math.inf < score < math.inf:
                raise LoadError(f"piece {id_} must have text and a finite score, not {piece!r} and {score}")
            if self._ids[piece] != id_:
                raise LoadError(f"the piece {piece!r} has two ids, {id_} and {self._ids[piece]}")

    def get_vocab(self) -> dict[str, int]:
        return self._ids

    def get_fallback_tokens(self) -> list[str]:
        unknown = [] if self.unk_id is None else [self.vocab[self.unk_id][0]]
        return unknown + [token for token in BYTE_TOKENS if self.byte_fallback and token in self._ids]

    # Encoding

    def tokenize(self, word: str) -> list[Token]:
        if self.dropout:
            from random import random

            return self.tokenize_at_random(word, random)
        return self._tokens(word, None)

    def _tokens(self, word: str, drops: _Drops) -> list[Token]:
        tokens: list[Token] = []
        after_unknown = False
        for start, end in self._merge(word, drops):
            text = word[start:end]
            if text in self._scores and text not in self._unused:
                ids = [self._ids[text]]
            else:
                ids = byte_ids(text, self._ids) if self.byte_fallback else []
            if ids:
                tokens += [Token(id_, start, end) for id_ in ids]
            elif self.unk_id is None:
                raise InputError(f"the vocabulary has no piece for {text!r}, and no unknown token")
            else:
                tokens.append(Token(self.unk_id, tokens.pop().start if after_unknown else start, end))
            after_unknown = not ids
        return tokens

    def _merge(self, word: str, drops: _Drops) -> Iterator[tuple[int, int]]:
        """The spans of the symbols that a word ends up in."""
        ends = self._first_symbols(word)
        unused_halves = {}
        for start, middle, end in self._joins(word, ends, drops):
            if self._unused and word[start:end] in self._unused:
                unused_halves[start, end] = middle
        pending = list(ends.items())[::-1]
        while pending:
            start, end = pending.pop()
            if middle := unused_halves.get((start, end), 0):
                pending += [(middle, end), (start, middle)]
            else:
                yield start, end

    def _first_symbols(self, word: str) -> dict[int, int]:
        """The end of each symbol, by its start. A symbol is a character, or a piece that stays whole."""
        pieces, lengths = self._whole
        ends, start = {}, 0
        while start < len(word):
            fitting = (n for n in lengths.get(word[start], ()) if start + n <= len(word))
            ends[start] = start + next((n for n in fitting if word[start : start + n] in pieces), 1)
            start = ends[start]
        return ends

    def _joins(self, word: str, ends: dict[int, int], drops: _Drops) -> Iterator[tuple[int, int, int]]:
        """Makes each join in `ends`, and yields it: of `word[start:middle]` with `word[middle:end]`."""
        scores, (whole, _) = self._scores, self._whole
        starts = {end: start for start, end in ends.items()}
        frozen = {start for start, end in ends.items() if word[start:end] in whole} if whole else ()
        queue: list[tuple[float, int, int, int]] = []

        def offer(middle: int) -> None:
            """Queues the join of the two symbols that meet here, if they spell a piece."""
            if 0 < middle < len(word) and middle not in frozen and (start := starts[middle]) not in frozen:
                score = scores.get(word[start : ends[middle]])
                if score is not None:
                    heapq.heappush(queue, (-score, start, middle, ends[middle]))

        for middle in ends:
            offer(middle)
        while queue:
            _, start, middle, end = heapq.heappop(queue)
            if ends.get(start) == middle and ends[middle] == end and not (drops and drops()):
                ends[start], starts[end] = ends.pop(middle), start
                yield start, middle, end
                offer(start)
                offer(end)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(map(itemgetter(0), self.vocab), range(len(self.vocab)), strict=True))

    @cached_property
    def _scores(self) -> dict[str, float]:
        """The pieces that match text."""
        scores = dict(self.vocab)
        for id_ in {*self.unmatched} - {*self.whole}:
            del scores[self.vocab[id_][0]]
        return scores

    @cached_property
    def _unused(self) -> frozenset[str]:
        return frozenset(self.vocab[id_][0] for id_ in self.unused)

    @cached_property
    def _whole(self) -> tuple[frozenset[str], dict[str, list[int]]]:
        """The pieces that stay whole, and their lengths by first character, the longest first."""
        pieces = frozenset(self.vocab[id_][0] for id_ in self.whole)
        lengths: dict[str, list[int]] = {}
        for initial, length in sorted({(piece[0], len(piece)) for piece in pieces}, reverse=True):
            lengths.setdefault(initial, []).append(length)
        return pieces, lengths

    # Dropout

    @property
    def cacheable(self) -> bool:
        return not self.dropout

    def with_sampling(self, strength: float) -> Self:
        """This model with `strength` as its `dropout`."""
        if not 0 <= strength <= 1:
            raise InputError(f"the strength of BPE dropout is a probability from 0 to 1, not {strength}")
        return attrs.evolve(self, dropout=strength or None)

    def tokenize_at_random(self, word: str, random: Callable[[], float]) -> list[Token]:
        dropout = self.dropout or 0
        return self._tokens(word, lambda: random() < dropout)

    # Training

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
        from tokfw_plugins.spm_gguf._training import train

        return train(self, word_counts, vocab_size, reserved, alphabet, min_frequency, max_token_length)

    def extend(
        self,
        word_counts: Mapping[str, int],
        count: int,
        added: Mapping[str, int],
        *,
        min_frequency: int = 1,
        max_token_length: int | None = None,
    ) -> Self:
        from tokfw_plugins.spm_gguf._training import extend

        return extend(self, word_counts, count, added, min_frequency, max_token_length)

    def split_token(self, token: str) -> list[int]:
        return [part.id for part in self._tokens(token, None)]

    # Pruning

    def with_tokens(self, tokens: Sequence[str]) -> Self:
        new_ids = {self._ids[token]: id_ for id_, token in enumerate(tokens)}

        def kept(ids: Sequence[int]) -> list[int]:
            return [new_ids[id_] for id_ in ids if id_ in new_ids]

        return attrs.evolve(
            self,
            vocab=[self.vocab[id_] for id_ in new_ids],
            unk_id=None if self.unk_id is None else new_ids[self.unk_id],
            unmatched=kept(self.unmatched),
            whole=kept(self.whole),
            unused=kept(self.unused),
        )

    def parts_of(self, token: str) -> list[str]:
        """The halves that are joined last when the token is a word by itself."""
        joins = self._joins(token, self._first_symbols(token), None)
        cuts = [middle for start, middle, end in joins if end - start == len(token)]
        return [half for cut in cuts for half in (token[:cut], token[cut:]) if half in self._ids]

    # The compiled copy

    def kernel(self) -> object:
        from tokfw_plugins.spm_gguf._kernel import MergeByScoreKernel

        try:
            plain = MergeByScoreKernel(self)
        except OverflowError:
            return None
        if not self.dropout:
            return plain
        from tokfw.kernel.dropout import DropoutKernel

        return DropoutKernel(plain, self.dropout, retries=False)
