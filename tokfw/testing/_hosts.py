"""Plain tokenizers in which to try a component, as kernels and streams run only inside one."""

import warnings
from collections.abc import Iterable

import attrs

from tokfw._added import AddedToken
from tokfw._components import Component, Decoder, Model, Token
from tokfw._tokenizer import Tokenizer
from tokfw.text import BYTE_ALPHABET

# Text after it stands at `Place.INSIDE`.
ADDED = "<added>"
_ADDED = AddedToken(ADDED, normalized=False)


@attrs.frozen
class _Bytes(Model):
    """A token for each byte, so that the ids show every change to the text."""

    vocab: dict[str, int] = attrs.field(repr=False)

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    def tokenize(self, word: str) -> list[Token]:
        return [Token(byte, i, i + 1) for i, character in enumerate(word) for byte in character.encode()]


def host_of(component: Component, tokens: Iterable[str] = ()) -> Tokenizer:
    """A tokenizer with only this component, whose model knows the bytes and the `tokens`."""
    if isinstance(component, Model):
        return Tokenizer(component)
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys([*BYTE_ALPHABET, *tokens]))}
    added = [] if isinstance(component, Decoder) else [_ADDED]
    with warnings.catch_warnings():
        # A post-processor's ids are meant for another vocabulary than this one.
        warnings.filterwarnings("ignore", "the template gives")
        return Tokenizer(_Bytes(vocab)).replace(**{component.kind: component}, added_tokens=added)
