"""The model."""

from functools import cached_property

import attrs

from tokfw import InputError, Model, Token


@attrs.frozen
class RWKV(Model):
    """Takes the longest token again and again. Words and tokens are spelt in the byte alphabet."""

    vocab: dict[str, int] = attrs.field(repr=False)

    @cached_property
    def _prefixes(self) -> dict[str, int | None]:
        """A trie as one dict: each token with its id, and each other prefix of a token with None."""
        prefixes = (token[:end] for token in self.vocab for end in range(1, len(token)))
        return {**dict.fromkeys(prefixes), **self.vocab}

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    def tokenize(self, word: str) -> list[Token]:
        tokens, start = [], 0
        while start < len(word):
            tokens.append(self._longest_at(word, start))
            start = tokens[-1].end
        return tokens

    def _longest_at(self, word: str, start: int) -> Token:
        prefixes, found, found_end = self._prefixes, None, start
        for end in range(start + 1, len(word) + 1):
            if (piece := word[start:end]) not in prefixes:
                break
            if prefixes[piece] is not None:
                found, found_end = prefixes[piece], end
        if found is None:
            raise InputError(f"no token starts with {word[start]!r}. RWKV needs a ByteLevel pre-tokenizer.")
        return Token(found, start, found_end)
