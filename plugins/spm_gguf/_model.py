"""SentencePiece's BPE, which has a score for each piece and no list of merges."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import attrs

from tokfw import InputError, LoadError, Model, Token


def _to_ids(values: Sequence[int]) -> tuple[int, ...]:
    """attrs takes several milliseconds to read the signature of `tuple` itself."""
    return tuple(values)


@attrs.frozen
class MergeByScore(Model):
    """Starts from characters, and joins the two neighbours that spell the highest-scoring piece.

    It goes on until no two neighbours spell a piece. Of equal scores the leftmost wins. A character
    that is no piece becomes `<0xNN>` tokens under `byte_fallback`, and else a run of them is one `unk_id`.
    """

    vocab: Sequence[tuple[str, float]] = attrs.field(repr=False)
    """Each piece and its score. The index is the id."""
    unk_id: int | None = None
    byte_fallback: bool = False
    unmatched: Sequence[int] = attrs.field(default=(), converter=_to_ids, repr=False)
    """Pieces that never match text."""
    whole: Sequence[int] = attrs.field(default=(), converter=_to_ids, repr=False)
    """Pieces that are cut out first, leftmost and then longest, and that join nothing."""
    unused: Sequence[int] = attrs.field(default=(), converter=_to_ids, repr=False)
    """Pieces that can be joined further, but that fall back into their halves if they are not."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        named = [] if self.unk_id is None else [self.unk_id]
        for id_ in (*named, *self.unmatched, *self.whole, *self.unused):
            if not 0 <= id_ < len(self.vocab):
                raise LoadError(f"MergeByScore names the id {id_}, but has {len(self.vocab)} pieces")
        for id_, (piece, score) in enumerate(self.vocab):
            if not piece or not -math.inf < score < math.inf:
                raise LoadError(f"piece {id_} must have text and a finite score, not {piece!r} and {score}")
            if self._ids[piece] != id_:
                raise LoadError(f"the piece {piece!r} has two ids, {id_} and {self._ids[piece]}")

    def get_vocab(self) -> dict[str, int]:
        return self._ids

    def tokenize(self, word: str) -> list[Token]:
        tokens: list[Token] = []
        after_unknown = False
        for start, end in self._merge(word):
            text = word[start:end]
            if text in self._scores and text not in self._unused:
                ids = [self._ids[text]]
            else:
                ids = self._byte_ids(text)
            if ids:
                tokens += [Token(id_, start, end) for id_ in ids]
            elif self.unk_id is None:
                raise InputError(f"the vocabulary has no piece for {text!r}, and no unknown token")
            else:
                tokens.append(Token(self.unk_id, tokens.pop().start if after_unknown else start, end))
            after_unknown = not ids
        return tokens

    def _merge(self, word: str) -> Iterator[tuple[int, int]]:
        done = 0
        for start, end in self._whole_spans(word):
            yield from self._merge_between(word, done, start)
            yield start, end
            done = end
        yield from self._merge_between(word, done, len(word))

    def _whole_spans(self, word: str) -> Iterator[tuple[int, int]]:
        pieces, lengths = self._whole
        start = 0
        while pieces and start < len(word):
            fitting = (n for n in lengths.get(word[start], ()) if start + n <= len(word))
            length = next((n for n in fitting if word[start : start + n] in pieces), 0)
            if length:
                yield start, start + length
            start += length or 1

    def _merge_between(self, word: str, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The spans of the symbols that `word[first:last]` ends up in."""
        text, scores = word[first:last], self._scores
        # The symbol that starts at i ends at ends[i], which is 0 once it has joined the one at before[i].
        ends, before = list(range(1, len(text) + 1)), list(range(-1, len(text)))
        queue: list[tuple[float, int, int, int]] = []
        halves: dict[tuple[int, int], int] = {}

        def offer(start: int, middle: int) -> None:
            if start >= 0 and middle < len(text):
                score = scores.get(text[start : ends[middle]])
                if score is not None:
                    heapq.heappush(queue, (-score, start, middle, ends[middle]))

        for start in range(len(text)):
            offer(start, start + 1)
        while queue:
            _, start, middle, end = heapq.heappop(queue)
            if ends[start] == middle and ends[middle] == end:
                ends[start], ends[middle], before[end] = end, 0, start
                if self._unused and text[start:end] in self._unused:
                    halves[start, end] = middle
                offer(before[start], start)
                offer(start, end)

        pending = [(start, end) for start, end in enumerate(ends) if end][::-1]
        while pending:
            start, end = pending.pop()
            if middle := halves.get((start, end), 0):
                pending += [(middle, end), (start, middle)]
            else:
                yield first + start, first + end

    def _byte_ids(self, text: str) -> list[int]:
        """The tokens of a text's bytes, or none if it cannot be spelt so."""
        names = [f"<0x{byte:02X}>" for byte in text.encode()] if self.byte_fallback else []
        return [self._ids[name] for name in names] if all(name in self._ids for name in names) else []

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: id_ for id_, (piece, _) in enumerate(self.vocab)}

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

    def kernel(self) -> object:
        from tokfw_plugins.spm_gguf._kernel import MergeByScoreKernel

        try:
            return MergeByScoreKernel(self)
        except OverflowError:
            return None
