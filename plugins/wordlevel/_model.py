"""The WordLevel model."""

import attrs

from tokfw import InputError, Model, Token


@attrs.frozen
class WordLevel(Model):
    """Looks each word up. One that the vocabulary lacks is `unk_token`."""

    vocab: dict[str, int] = attrs.field(factory=dict, repr=False)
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
