"""From ids to text. This is the definition; `table.py` is its compiled short cut."""

import codecs
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Self

from tokfw._components import Decoder, defines
from tokfw._components.contract import checked_pieces
from tokfw._decoding.spelling import Speller
from tokfw._errors import InputError
from tokfw._growth import longest_allowed, too_much_growth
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
        self.vocabulary, self._decoder = vocabulary, decoder
        self.decoders: list[Decoder] = [_Spaces()] if decoder is None else list(members(decoder))
        self.speller = Speller(self.decoders)
        self.tokens = vocabulary.all_tokens()
        # As in tokenizers, the spelling decides. A Unigram can list a special token a second time.
        has_repeats = len(vocabulary.model_ids) < len(vocabulary.model_tokens)
        candidates = self.tokens if has_repeats else vocabulary.added
        self.special_ids = {id_ for id_ in candidates if self.tokens[id_] in vocabulary.special}
        if any(decoder.byte_level for decoder in self.decoders):
            for id_, token in vocabulary.added_spellings.items():
                if only_looks_like_bytes(vocabulary, id_):
                    self.tokens[id_] = to_alphabet(token.encode())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.vocabulary, self._decoder)

    def __deepcopy__(self, memo: object) -> Self:
        """It never changes, so the copies of a stream can share it."""
        return self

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

    def text(self, tokens: list[str], decoders: list[Decoder] | None = None, keep_bytes: bool = False) -> str:
        """Runs the decoders on one segment.

        With `keep_bytes`, a byte that is not UTF-8 becomes a lone surrogate in place of U+FFFD.
        """
        length = sum(map(len, tokens))
        longest = longest_allowed(length)
        for decoder in self.decoders if decoders is None else decoders:
            if not tokens:
                break
            if length + decoder.added_length(tokens) > longest:
                raise too_much_growth("the decoders")
            pieces = _with_bytes_escaped(decoder, tokens) if keep_bytes else None
            tokens = pieces or checked_pieces(decoder, decoder.decode(tokens), tokens)
            if (length := sum(map(len, tokens))) > longest:
                raise too_much_growth("the decoders")
        return "".join(tokens)

    def decode(self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool) -> str:
        segments = self.segments(self.known(ids, skip_special, skip_unknown), strip_segment_space)
        return "".join(map(self.text, segments))

    def decode_bytes(
        self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool
    ) -> bytes:
        segments = self.segments(self.known(ids, skip_special, skip_unknown), strip_segment_space)
        return b"".join(map(self._bytes, segments))

    def _bytes(self, tokens: list[str]) -> bytes:
        return self.text(tokens, keep_bytes=True).encode("utf-8", "surrogateescape")

    def token_bytes(self, id_: int) -> bytes:
        """What a token adds in the middle of a text."""
        token = self.tokens[id_]
        if self.speller.tail_reach is not None:
            spelling = self.speller.spell(token, first=False)
            if spelling is not None:
                return spelling
        # Put the token between two letters, and see what it adds. CTC drops a token that is repeated.
        left, right = [letter for letter in "abc" if letter != token][:2]
        before, whole = self._bytes([left]), self._bytes([left, token, right])
        after = self._bytes([left, right]).removeprefix(before)
        if not (whole.startswith(before) and whole.endswith(after, len(before))):
            raise InputError(
                f"the token {token!r:.60} has no bytes of its own: with this tokenizer's decoders, it "
                "changes the text of its neighbours. Use decode_bytes on the whole sequence."
            )
        return whole[len(before) : len(whole) - len(after)]


def _with_bytes_escaped(decoder: Decoder, tokens: list[str]) -> list[str] | None:
    """Decodes through `spell`, keeping bad bytes as lone surrogates. None if the decoder gives no bytes."""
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


def only_looks_like_bytes(vocabulary: Vocabulary, id_: int) -> bool:
    """Whether a byte-level decoder would misread an added token: in "<é>", it takes é for a byte."""
    token = vocabulary.added_spellings[id_]
    data = None if token.isascii() else from_alphabet(token)
    if data is None:
        return False
    # The normalizer ByteLevel spells added tokens in the alphabet, so these do stand for bytes.
    changed = token != vocabulary.added[id_].content
    if changed and vocabulary.normalize(data.decode(errors="replace")).endswith(token):
        return False
    if id_ not in vocabulary.model_tokens:
        return True
    # The model gives this id too, for these bytes, unless they can be no part of any text.
    try:
        codecs.utf_8_decode(data.lstrip(bytes(range(0x80, 0xC0))), "strict", False)
    except UnicodeDecodeError:
        return True
    return False
