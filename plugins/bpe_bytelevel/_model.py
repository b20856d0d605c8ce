"""The BPE model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from heapq import heapify, heappop, heappush
from itertools import accumulate, repeat
from typing import Self

import attrs

from tokfw import InputError, LoadError, Model, Token
from tokfw.kernel import kernel_of
from tokfw_plugins.bpe_bytelevel._merge_list import MergeList, as_merge_list


def _copied(vocab: Mapping[str, int]) -> dict[str, int]:
    return dict(vocab)


@attrs.frozen
class BPE(Model):
    """Starts from a word's characters, and joins neighbours by `merges`: the earliest in the list first.

    A character that the vocabulary lacks becomes its bytes (`byte_fallback`), else `unk_token`, else nothing.
    With `ignore_merges`, a word that is a token is that token. `dropout` skips each merge at random.
    """

    vocab: dict[str, int] = attrs.field(factory=dict, converter=_copied, repr=False)
    merges: MergeList = attrs.field(default=(), converter=as_merge_list, repr=False)  # type: ignore[assignment]
    dropout: float | None = None
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not 0 <= (self.dropout or 0) <= 1:
            raise LoadError(f"dropout must be between 0 and 1, not {self.dropout}")
        if self.merges and kernel_of(self) is None:
            _ = self._ranks  # a bad merge is refused now

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    @property
    def cacheable(self) -> bool:
        return not self.dropout

    @cached_property
    def _ranks(self) -> dict[tuple[int, int], tuple[int, int]]:
        """For each pair of ids that merges: its rank, and the id that it makes."""
        vocab, skip, ranks = self.vocab, len(self.continuing_subword_prefix or ""), {}
        for rank, (left, right) in enumerate(self.merges):
            try:
                ranks[vocab[left], vocab[right]] = rank, vocab[left + right[skip:]]
            except (KeyError, TypeError) as error:
                missing = f"{error.args[0]!r:.60}" if isinstance(error, KeyError) else "a part"
                raise LoadError(
                    f"merges[{rank}] joins {left!r:.60} and {right!r:.60}, "
                    f"but {missing} is not in the vocabulary"
                ) from None
        return ranks

    def tokenize(self, word: str) -> list[Token]:
        if self.ignore_merges and not self.dropout and word in self.vocab:
            return [Token(self.vocab[word], 0, len(word))]
        ids, sizes = self._symbols(word)
        self._merge(ids, sizes)
        # As in tokenizers, offsets add up the symbols' sizes in bytes, so a dropped character shifts them.
        owner = range(len(word)) if word.isascii() else [i for i, c in enumerate(word) for _ in c.encode()]
        last = len(owner) - 1
        return [
            Token(id_, owner[min(end - size, last)], owner[min(end - 1, last)] + 1)
            for id_, size, end in zip(ids, sizes, accumulate(sizes), strict=True)
            if size
        ]

    def _symbols(self, word: str, starts: bool = True, ends: bool = True) -> tuple[list[int], list[int]]:
        """The ids that merging starts from, and their sizes in bytes. The flags are for part of a word."""
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        symbols: list[tuple[int, int]] = []
        unknown = 0  # the bytes of an unknown token that the next character may still join
        for i, character in enumerate(word):
            size = len(character.encode())
            spelling = (
                (prefix if i or not starts else "") + character + suffix * (ends and i == len(word) - 1)
            )
            if spelling in self.vocab:
                symbols += [(self._unknown(character), unknown)] if unknown else []
                symbols.append((self.vocab[spelling], size))
                unknown = 0
            elif self.byte_fallback and (byte_ids := self._byte_ids(spelling)):
                symbols += zip(byte_ids, repeat(1))
            elif self.unk_token is not None:
                id_ = self._unknown(character)
                symbols += [(id_, unknown)] if unknown and not self.fuse_unk else []
                unknown = size + unknown * self.fuse_unk
        symbols += [(self._unknown(word), unknown)] if unknown else []
        return [id_ for id_, _ in symbols], [size for _, size in symbols]

    def _byte_ids(self, spelling: str) -> list[int]:
        names = [f"<0x{byte:02X}>" for byte in spelling.encode()]
        return [self.vocab[name] for name in names] if all(name in self.vocab for name in names) else []

    def _unknown(self, text: str) -> int:
        if self.unk_token not in self.vocab:
            raise InputError(
                f"{text!r:.60} is unknown, and the unk_token {self.unk_token!r} is not in the vocabulary"
            )
        return self.vocab[self.unk_token]

    def _merge(self, ids: list[int], sizes: list[int]) -> None:
        """Merges in place. A symbol that has joined the one before it is left with the size 0."""
        ranks, count = self._ranks, len(ids)
        before, after = list(range(-1, count)), list(range(1, count + 1))

        def candidate(left: int) -> tuple[int, int, int] | None:
            merge = ranks.get((ids[left], ids[after[left]])) if left >= 0 and after[left] < count else None
            return merge and (merge[0], left, merge[1])

        queue = list(filter(None, map(candidate, range(count))))
        heapify(queue)
        while top := self._next(queue):
            _, left, merged = top
            if not sizes[left] or not (current := candidate(left)) or current[2] != merged:
                continue
            right = after[left]
            ids[left], sizes[left], sizes[right] = merged, sizes[left] + sizes[right], 0
            after[left], before[after[right]] = after[right], left
            for new in filter(None, (candidate(before[left]), candidate(left))):
                heappush(queue, new)

    def _next(self, queue: list[tuple[int, int, int]]) -> tuple[int, int, int] | None:
        """The best merge that dropout spares. Those that it drops get another chance after this one."""
        if not self.dropout:
            return heappop(queue) if queue else None
        from random import random

        dropped = []
        while queue and random() < self.dropout:
            dropped.append(heappop(queue))
        if not queue:
            return None
        top = heappop(queue)
        for merge in dropped:
            heappush(queue, merge)
        return top

    def train(
        self,
        word_counts: Mapping[str, int],
        vocab_size: int,
        reserved: Sequence[str] = (),
        alphabet: str = "",
    ) -> Self:
        from tokfw_plugins.bpe_bytelevel._training import train

        return train(self, word_counts, vocab_size, reserved, alphabet)

    @property
    def needs_whole_words(self) -> bool:
        return bool(self.continuing_subword_prefix or self.end_of_word_suffix)

    def extend(self, word_counts: Mapping[str, int], count: int, added: Mapping[str, int]) -> Self:
        from tokfw_plugins.bpe_bytelevel._training import extend

        return extend(self, word_counts, count, added)

    def split_token(self, token: str) -> list[int]:
        if self.dropout:
            return self._without_dropout.split_token(token)
        rest = token.removeprefix(self.continuing_subword_prefix or "") or token
        text = rest.removesuffix(self.end_of_word_suffix or "") or rest
        ids, sizes = self._symbols(text, starts=rest == token, ends=text != rest)
        self._merge(ids, sizes)
        return [id_ for id_, size in zip(ids, sizes, strict=True) if size]

    @cached_property
    def _without_dropout(self) -> "BPE":
        return attrs.evolve(self, dropout=None)

    def kernel(self) -> object:
        return None if self.dropout else self._kernel

    @cached_property
    def _kernel(self) -> object:
        from tokfw_plugins.bpe_bytelevel._kernel import BPEKernel

        try:
            return BPEKernel(self)
        except (KeyError, TypeError, OverflowError):  # too large, or bad, which `_ranks` then explains
            return None
