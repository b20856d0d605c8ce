"""Decoders of tokens that stand for bytes."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import attrs

from tokfw import Decoder
from tokfw.text import from_alphabet


@attrs.frozen
class ByteLevel(Decoder):
    """Reads tokens in the byte alphabet: "Ġcaf", "Ã©" give " café". Any other token is its own text.

    Each stretch of bytes that is not UTF-8 gives U+FFFD. The fields have no effect here; files have them.
    """

    joins = True
    byte_level = True

    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True

    def decode(self, tokens: list[str]) -> list[str]:
        runs = _join_bytes(self.spell(token, False) for token in tokens)
        return ["".join(run if isinstance(run, str) else run.decode(errors="replace") for run in runs)]

    def spell(self, token: str, first: bool) -> str | bytes:
        try:
            return from_alphabet(token) or token.encode()
        except UnicodeEncodeError:  # lone surrogates, in which decode_bytes carries raw bytes
            return token

    def kernel(self) -> object:
        from tokfw_plugins.decoders._kernel import ByteLevelKernel

        return ByteLevelKernel(self)


@attrs.frozen
class ByteFallback(Decoder):
    """Reads each run of `<0xNN>` tokens as UTF-8: "<0xC3>", "<0xA9>" give "é".

    Each bad byte gives a U+FFFD of its own and spoils no neighbour, as in sentencepiece.
    """

    def decode(self, tokens: list[str]) -> list[str]:
        pieces = []
        for run in _join_bytes(self.spell(token, False) for token in tokens):
            pieces += [run] if isinstance(run, str) else _read_utf8(run)
        return pieces

    def spell(self, token: str, first: bool) -> str | bytes:
        # tokenizers reads the two digits as a number, which may have a sign.
        if token.startswith("<0x") and re.fullmatch("<0x[+0-9A-Fa-f][0-9A-Fa-f]>", token):
            return bytes([int(token[3:5], 16)])
        return token


def _join_bytes(spellings: Iterable[Any]) -> Iterator[str | bytes]:
    for kind, run in groupby(spellings, type):
        parts = list(run)
        yield from [b"".join(parts)] if kind is bytes else parts


def _read_utf8(data: bytes) -> list[str]:
    stretches = re.findall("([^\udc80-\udcff]+)|.", data.decode(errors="surrogateescape"))
    return [valid or "\ufffd" for valid in stretches]
