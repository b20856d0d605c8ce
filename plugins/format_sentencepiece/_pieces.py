"""The entries of a SentencePiece vocabulary."""

from typing import NamedTuple

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
"""The kinds of piece, as sentencepiece_model.proto numbers them."""


class Piece(NamedTuple):
    text: str
    score: float
    kind: int
