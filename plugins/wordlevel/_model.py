"""The WordLevel model."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs

from tokfw import InputError, Model, Token


def _copied(vocab: Mapping[str, int]) -> dict[str, int]:
    return dict(vocab)


@attrs.frozen
class WordLevel(Model):
    """Looks each word up. One that the vocabulary lacks is `unk_token`."""

    vocab: dict[str, int] = attrs.field(factory=dict, converter=_copied, repr=False)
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
    ) -> Self:
        """Keeps the most frequent words. Of equally frequent ones, the first in code point order."""
        tokens = dict.fromkeys([*reserved, self.unk_token, *alphabet])
        words = sorted(word_counts.keys() - tokens.keys(), key=lambda word: (-word_counts[word], word))
        kept = [*tokens, *words[: max(vocab_size - len(tokens), 0)]]
        return attrs.evolve(self, vocab={token: id_ for id_, token in enumerate(kept)})

    @property
    def needs_whole_words(self) -> bool:
        return True

    def kernel(self) -> object:
        from tokfw_plugins.wordlevel._kernel import WordLevelKernel

        return WordLevelKernel(self)
