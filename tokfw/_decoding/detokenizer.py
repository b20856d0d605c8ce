"""From ids to text."""

import codecs
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tokfw._components import Decoder, defines
from tokfw._components.contract import checked_pieces
from tokfw._errors import InputError
from tokfw._inputs import as_id, as_list
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw.sequences import members
from tokfw.text import from_alphabet, to_alphabet


class _Spaces(Decoder):
    """What happens with no decoder: a space goes between tokens."""

    def decode(self, tokens: list[str]) -> list[str]:
        return [tokens[0], *(" " + token for token in tokens[1:])]

    def spell(self, token: str, first: bool) -> str:
        return token if first else " " + token


class Detokenizer:
    """A tokenizer's decoders, and the token that they get for each id."""

    def __init__(self, vocabulary: Vocabulary, decoder: Decoder | None) -> None:
        self.vocabulary = vocabulary
        self.decoders: list[Decoder] = [_Spaces()] if decoder is None else list(members(decoder))
        self.tokens = {**vocabulary.model_tokens, **vocabulary.added_spellings}
        self.special_ids = {id_ for id_ in vocabulary.added if self.tokens[id_] in vocabulary.special}
        if any(decoder.byte_level for decoder in self.decoders):
            for id_, token in vocabulary.added_spellings.items():
                if _would_be_misread(token, id_ in vocabulary.model_tokens):
                    self.tokens[id_] = to_alphabet(token.encode())

    def known(self, ids: Any, skip_special: bool, skip_unknown: bool) -> list[int]:
        """The ids that take part in decoding."""
        ids = as_list(ids, "the ids")
        if not set(map(type, ids)) <= {int}:
            ids = [as_id(id_, f"the id at position {i}") for i, id_ in enumerate(ids)]
        if not all(map(self.tokens.__contains__, ids)):
            if not skip_unknown:
                position, id_ = next((i, id_) for i, id_ in enumerate(ids) if id_ not in self.tokens)
                raise self.unknown(id_, position)
            ids = [id_ for id_ in ids if id_ in self.tokens]
        return [id_ for id_ in ids if id_ not in self.special_ids] if skip_special else ids

    def unknown(self, id_: int, position: int) -> InputError:
        return InputError(
            f"the id {id_} at position {position} is not in the vocabulary, whose ids go from 0 to "
            f"{self.vocabulary.id_limit - 1}. skip_unknown_ids=True leaves such ids out."
        )

    def segments(self, ids: list[int], strip_segment_space: bool) -> Iterator[list[str]]:
        """The runs that are decoded by themselves: all the tokens, or those between special ones."""
        for special, run in (
            groupby(ids, self.special_ids.__contains__) if strip_segment_space else [(False, iter(ids))]
        ):
            tokens = list(map(self.tokens.__getitem__, run))
            yield from ([token] for token in tokens) if special else [tokens]

    def text(self, tokens: list[str], decoders: list[Decoder] | None = None) -> str:
        for decoder in self.decoders if decoders is None else decoders:
            tokens = checked_pieces(decoder, decoder.decode(tokens), tokens) if tokens else tokens
        return "".join(tokens)

    def decode(self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool) -> str:
        return "".join(
            map(self.text, self.segments(self.known(ids, skip_special, skip_unknown), strip_segment_space))
        )

    def decode_bytes(
        self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool
    ) -> bytes:
        """As `decode`, but bytes that are not UTF-8 come through: as lone surrogates, until the end."""
        pieces = []
        for tokens in self.segments(self.known(ids, skip_special, skip_unknown), strip_segment_space):
            for decoder in self.decoders:
                if tokens:
                    tokens = _escaped(decoder, tokens) or checked_pieces(
                        decoder, decoder.decode(tokens), tokens
                    )
            pieces += tokens
        return "".join(pieces).encode("utf-8", "surrogateescape")


def _escaped(decoder: Decoder, tokens: list[str]) -> list[str] | None:
    """What a decoder that gives bytes makes of the tokens, with none replaced. None for other decoders."""
    spellings: list[Any] = [
        decoder.spell(t, i == 0) for i, t in enumerate(tokens) if defines(decoder, "spell")
    ]
    if None in spellings or not any(isinstance(spelling, bytes) for spelling in spellings):
        return None
    pieces: list[str] = []
    for kind, group in groupby(spellings, type):
        run = list(group)
        pieces += [b"".join(run).decode("utf-8", "surrogateescape")] if kind is bytes else run
    return ["".join(pieces)] if decoder.joins else pieces


def _would_be_misread(token: str, in_model: bool) -> bool:
    """Whether an added token only looks like the byte alphabet, as "<é>" does.

    One that the model has too stands for bytes, unless these can be no part of any text.
    """
    data = None if token.isascii() else from_alphabet(token)
    if data is None or not in_model:
        return data is not None
    try:
        codecs.utf_8_decode(data.lstrip(bytes(range(0x80, 0xC0))), "strict", False)
    except UnicodeDecodeError:
        return True
    return False
