"""Decoders that turn a model's marks of word boundaries into spaces."""

import re
from itertools import groupby
from typing import Literal

import attrs

from tokfw import Decoder, LoadError

# In tokenizers' order: one replacement can make or spoil a match of a later one.
_CLEANUPS = {
    " .": ".",
    " ?": "?",
    " !": "!",
    " ,": ",",
    " ' ": "'",
    " n't": "n't",
    " 'm": "'m",
    " do not": " don't",
    " 's": "'s",
    " 've": "'ve",
    " 're": "'re",
}
# Each of those starts in one of these ways, and few tokens do.
_NEEDS_CLEANUP = re.compile(r" (?:[.?!,']|n'|do )")


def _clean_up(piece: str) -> str:
    if not _NEEDS_CLEANUP.search(piece):
        return piece
    for old, new in _CLEANUPS.items():
        piece = piece.replace(old, new)
    return piece


@attrs.frozen
class Metaspace(Decoder):
    """Turns the mark into spaces: "▁a", "▁b" give "a b".

    The first token loses all its marks, unless `prepend_scheme` is "never". `split` has no effect here.
    """

    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if len(self.replacement) != 1:
            raise LoadError(f"Metaspace.replacement must be one character, not {self.replacement!r:.60}")

    def decode(self, tokens: list[str]) -> list[str]:
        return [self.spell(token, i == 0) for i, token in enumerate(tokens)]

    def spell(self, token: str, first: bool) -> str:
        return token.replace(self.replacement, "" if first and self.prepend_scheme != "never" else " ")


@attrs.frozen
class WordPiece(Decoder):
    """Puts a space before each token that lacks the prefix: "a", "cat", "##s" give "a cats".

    `cleanup` takes the space off again before punctuation and English contractions.
    """

    prefix: str = "##"
    cleanup: bool = True

    def decode(self, tokens: list[str]) -> list[str]:
        return [self.spell(token, i == 0) for i, token in enumerate(tokens)]

    def spell(self, token: str, first: bool) -> str:
        if not first:
            token = token.removeprefix(self.prefix) if token.startswith(self.prefix) else " " + token
        return _clean_up(token) if self.cleanup else token


@attrs.frozen
class BPEDecoder(Decoder):
    """Turns the suffix that ends a word into a space, but in the last token: "a</w>", "b</w>" give "a b"."""

    suffix: str = "</w>"

    def decode(self, tokens: list[str]) -> list[str]:
        last = len(tokens) - 1
        return [token.replace(self.suffix, "" if i == last else " ") for i, token in enumerate(tokens)]


@attrs.frozen
class CTC(Decoder):
    """Reads a speech model's frames, dropping repeats and then padding: "o", "o", "<pad>", "o" give "oo".

    `cleanup` is WordPiece's, and also turns the word delimiter into a space.
    """

    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True

    def decode(self, tokens: list[str]) -> list[str]:
        pieces = [token.replace(self.pad_token, "") for token, _ in groupby(tokens)]
        if self.cleanup:
            pieces = [_clean_up(piece).replace(self.word_delimiter_token, " ") for piece in pieces]
        return [piece for piece in pieces if piece]
