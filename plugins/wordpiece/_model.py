"""The WordPiece model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import attrs

from tokfw import InputError, LoadError, Model, Token
from tokfw.vocab import copy_vocab


@attrs.frozen
class WordPiece(Model):
    """Takes the longest piece again and again: "unhappy" gives "un", "##happy".

    A word that cannot be covered so, or that is too long, is one `unk_token`.
    """

    vocab: dict[str, int] = attrs.field(factory=dict, converter=copy_vocab, repr=False)
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.max_input_chars_per_word < 0:
            raise LoadError(
                f"max_input_chars_per_word must be 0 or more, not {self.max_input_chars_per_word}"
            )

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.vocab), default=0)

    def tokenize(self, word: str) -> list[Token]:
        if len(word) > self.max_input_chars_per_word:
            return self._unknown(word)
        tokens, start = [], 0
        while start < len(word):
            token = self._longest_piece(word, start)
            if token is None:
                return self._unknown(word)
            tokens.append(token)
            start = token.end
        return tokens

    def _longest_piece(self, word: str, start: int) -> Token | None:
        prefix = self.continuing_subword_prefix if start else ""
        for end in range(min(len(word), start + self._longest), start, -1):
            if (id_ := self.vocab.get(prefix + word[start:end])) is not None:
                return Token(id_, start, end)
        return None

    def _unknown(self, word: str) -> list[Token]:
        if self.unk_token not in self.vocab:
            raise InputError(
                f"{word!r:.60} is unknown, and the unk_token {self.unk_token!r} is not in the vocabulary"
            )
        return [Token(self.vocab[self.unk_token], 0, len(word))]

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
        from tokfw_plugins.wordpiece._training import train

        return train(self, word_counts, vocab_size, reserved, alphabet, min_frequency, max_token_length)

    @property
    def needs_whole_words(self) -> bool:
        return True

    def get_fallback_tokens(self) -> list[str]:
        return [self.unk_token] if self.unk_token in self.vocab else []

    def with_tokens(self, tokens: Sequence[str]) -> Self:
        return attrs.evolve(self, vocab={token: id_ for id_, token in enumerate(tokens)})

    def spellings_of(self, character: str) -> list[str]:
        return [character, self.continuing_subword_prefix + character]

    def kernel(self) -> object:
        from tokfw_plugins.wordpiece._kernel import WordPieceKernel

        return WordPieceKernel(self)
