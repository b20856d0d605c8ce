"""The BPE model: from a word to its first symbols, through the merges of `_merging`, to tokens."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Self

import attrs

from tokfw import InputError, LoadError, Model, Token
from tokfw.kernel import kernel_of
from tokfw.vocab import BYTE_TOKENS, byte_ids, copy_vocab
from tokfw_plugins.bpe_bytelevel._merge_list import MergeList, as_merge_list
from tokfw_plugins.bpe_bytelevel._merging import Merges, Symbol, merge, merge_by_queue

# The plain algorithm takes quadratic time, so a word with more symbols than this goes to the queue.
_SHORT_WORD = 8


@attrs.frozen
class BPE(Model):
    """Starts from a word's characters, and joins neighbours by `merges`, the earliest in the list first.

    With the merges "l o" and "lo w", the word "lower" gives "low", "e", "r".
    """

    vocab: dict[str, int] = attrs.field(factory=dict, converter=copy_vocab, repr=False)
    merges: MergeList = attrs.field(default=(), converter=as_merge_list, repr=False)  # type: ignore[assignment]
    dropout: float | None = None
    """The probability that a merge is skipped, so that a word is not always split in the same way."""
    unk_token: str | None = None
    """Stands for a character that the vocabulary lacks. Without it, such a character is left out."""
    continuing_subword_prefix: str | None = None
    """Marks each token but the first of its word, as "##" does."""
    end_of_word_suffix: str | None = None
    """Marks the last token of a word, as "</w>" does."""
    fuse_unk: bool = False
    """Whether a run of unknown characters is one `unk_token`."""
    byte_fallback: bool = False
    """Whether a character that the vocabulary lacks is spelt in `<0xNN>` tokens."""
    ignore_merges: bool = False
    """Whether a word that is in the vocabulary is one token, even if no merges lead to it."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not 0 <= (self.dropout or 0) <= 1:
            raise LoadError(f"dropout must be between 0 and 1, not {self.dropout}")
        # A bad merge must be refused on loading. Building the kernel checks the merges, and so does this.
        if self.merges and kernel_of(self) is None:
            _ = self._ranks

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    def get_fallback_tokens(self) -> list[str]:
        tokens = [self.unk_token, *(BYTE_TOKENS if self.byte_fallback else ())]
        return [token for token in tokens if token in self.vocab]

    # Encoding

    def tokenize(self, word: str) -> list[Token]:
        if self.dropout:
            from random import random

            return self.tokenize_at_random(word, random)
        if self.ignore_merges and word in self.vocab:
            return [Token(self.vocab[word], 0, len(word))]
        return _tokens(word, self._merged(self._symbols(word)))

    def _merged(self, symbols: list[Symbol]) -> list[Symbol]:
        return (merge if len(symbols) <= _SHORT_WORD else merge_by_queue)(symbols, self._ranks)

    def _symbols(self, word: str, starts_word: bool = True, ends_word: bool = True) -> list[Symbol]:
        """The symbols that merging starts from. Each character is itself, its bytes, unknown or left out."""
        symbols: list[Symbol] = []
        # As in tokenizers, an unknown token is held back, and byte tokens that follow it overtake it.
        held: list[Symbol] = []
        for character, spelling in zip(word, self._with_marks(word, starts_word, ends_word), strict=True):
            size = len(character.encode())
            if spelling in self.vocab:
                symbols += [*held, Symbol(self.vocab[spelling], size)]
                held = []
            elif self.byte_fallback and (ids := byte_ids(spelling, self.vocab)):
                symbols += [Symbol(id_, 1) for id_ in ids]
            elif self.fuse_unk and held:
                held = [Symbol(held[0].id, held[0].size + size)]
            elif self.unk_token is not None:
                symbols += held
                held = [Symbol(self._unknown_id(character), size)]
        return symbols + held

    def _with_marks(self, word: str, starts_word: bool = True, ends_word: bool = True) -> Sequence[str]:
        """The characters as the vocabulary spells them: "ab" may be "a", "##b", or "a", "b</w>"."""
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        if not (word and (prefix or suffix)):
            return word
        spellings = [prefix + character for character in word]
        if starts_word:
            spellings[0] = word[0]
        if ends_word:
            spellings[-1] += suffix
        return spellings

    def _unknown_id(self, character: str) -> int:
        if self.unk_token not in self.vocab:
            raise InputError(
                f"{character!r} is unknown, and the unk_token {self.unk_token!r} is not in the vocabulary"
            )
        return self.vocab[self.unk_token]

    @cached_property
    def _ranks(self) -> Merges:
        vocab, prefix_length, ranks = self.vocab, len(self.continuing_subword_prefix or ""), {}
        for rank, (left, right) in enumerate(self.merges):
            try:
                ranks[vocab[left], vocab[right]] = rank, vocab[left + right[prefix_length:]]
            except KeyError as error:
                raise LoadError(
                    f"merges[{rank}] joins {left!r:.60} and {right!r:.60}, "
                    f"but {error.args[0]!r:.60} is not in the vocabulary"
                ) from None
        return ranks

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
        """The tokens under dropout. As in tokenizers, `ignore_merges` does not apply."""
        dropout = self.dropout or 0
        return _tokens(word, merge_by_queue(self._symbols(word), self._ranks, lambda: random() < dropout))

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
        from tokfw_plugins.bpe_bytelevel._training import train

        return train(self, word_counts, vocab_size, reserved, alphabet, min_frequency, max_token_length)

    @property
    def needs_whole_words(self) -> bool:
        return bool(self.continuing_subword_prefix or self.end_of_word_suffix)

    def extend(
        self,
        word_counts: Mapping[str, int],
        count: int,
        added: Mapping[str, int],
        *,
        min_frequency: int = 1,
        max_token_length: int | None = None,
    ) -> Self:
        from tokfw_plugins.bpe_bytelevel._training import extend

        return extend(self, word_counts, count, added, min_frequency, max_token_length)

    def split_token(self, token: str) -> list[int]:
        return [symbol.id for symbol in self._merged(self._symbols_of_token(token))]

    def _symbols_of_token(self, token: str) -> list[Symbol]:
        """The symbols of a token's text. Its marks tell whether it starts a word, and whether it ends one."""
        rest = token.removeprefix(self.continuing_subword_prefix or "") or token
        text = rest.removesuffix(self.end_of_word_suffix or "") or rest
        return self._symbols(text, starts_word=rest == token, ends_word=text != rest)

    # Pruning

    def with_tokens(self, tokens: Sequence[str]) -> Self:
        vocab = {token: id_ for id_, token in enumerate(tokens)}
        prefix_length = len(self.continuing_subword_prefix or "")
        merges = [
            (left, right)
            for left, right in self.merges
            if left in vocab and right in vocab and left + right[prefix_length:] in vocab
        ]
        return attrs.evolve(self, vocab=vocab, merges=merges)

    def parts_of(self, token: str) -> list[str]:
        """The halves that its last merge joins. Several merges may make it, but only one is ever reached."""
        halves = merge(self._symbols_of_token(token), self._ranks, down_to=2)
        if len(halves) != 2 or (halves[0].id, halves[1].id) not in self._ranks:
            return []
        return [self._tokens_by_id[half.id] for half in halves]

    @cached_property
    def _tokens_by_id(self) -> Mapping[int, str]:
        return self.get_tokens()

    def spellings_of(self, character: str) -> list[str]:
        # The character stands alone, and then at the start, in the middle and at the end of a word.
        return list(dict.fromkeys([*self._with_marks(character), *self._with_marks(character * 3)]))

    # The compiled copy

    def kernel(self) -> object:
        return self._kernel

    @cached_property
    def _kernel(self) -> object:
        from tokfw_plugins.bpe_bytelevel._kernel import BPEKernel

        if self.dropout:
            from tokfw.kernel.dropout import DropoutKernel

            plain = attrs.evolve(self, dropout=None, ignore_merges=False).kernel()
            return plain and DropoutKernel(plain, self.dropout, retries=True)
        try:
            return BPEKernel(self)
        except (KeyError, TypeError, OverflowError):
            # The model is too large for the kernel, or has a bad merge, which `_ranks` then reports.
            return None


def _tokens(word: str, symbols: list[Symbol]) -> list[Token]:
    """Gives each symbol its span in characters.

    As in tokenizers, the spans come from adding up the symbols' sizes in bytes. So a character that was left
    out shifts the spans after it.
    """
    character_at = [position for position, character in enumerate(word) for _ in character.encode()]
    last, ends = len(character_at) - 1, itertools.accumulate(symbol.size for symbol in symbols)
    return [
        Token(id_, character_at[min(end - size, last)], character_at[min(end - 1, last)] + 1)
        for (id_, size), end in zip(symbols, ends, strict=True)
    ]
