"""The WordLevel model."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs

from tokfw import InputError, Model, Token
from tokfw.vocab import copy_vocab


@attrs.frozen
class WordLevel(Model):
    """Looks each word up. One that the vocabulary lacks is `unk_token`."""

    vocab: dict[str, int] = attrs.field(factory=dict, converter=copy_vocab, repr=False)
    unk_token: str = "<unk>"

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    def tokenize(self, word: str) -> list[Token]:
        id_ = self.vocab.get(word, self.vocab.get(self.unk_token))
        if id_ is None:
            raise InputError(
                f"{word!r:.60} is unknown, and the unk_token {self.unk_token!r} is not in the vocabulary"
            )
        return [Token(id_, 0, len(word))]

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
        """Keeps the most frequent words. Of equally frequent ones, the first in code point order."""
        tokens = dict.fromkeys([*reserved, self.unk_token, *alphabet])
        words = [
            word
            for word, count in word_counts.items()
            if word not in tokens and count >= min_frequency and len(word) <= (max_token_length or len(word))
        ]
        words.sort(key=lambda word: (-word_counts[word], word))
        return self.with_tokens([*tokens, *words[: max(vocab_size - len(tokens), 0)]])

    @property
    def needs_whole_words(self) -> bool:
        return True

    def get_fallback_tokens(self) -> list[str]:
        return [self.unk_token] if self.unk_token in self.vocab else []

    def with_tokens(self, tokens: Sequence[str]) -> Self:
        return attrs.evolve(self, vocab={token: id_ for id_, token in enumerate(tokens)})

    def spellings_of(self, character: str) -> list[str]:
        """None, since it never spells a word out."""
        return []

    def kernel(self) -> object:
        from tokfw_plugins.wordlevel._kernel import WordLevelKernel

        return WordLevelKernel(self)
