"""What models share about vocabularies.

The `copy_` functions are converters for a model's fields. A model is immutable, so it must not keep a list
or a dict that its caller can still change. Their annotations say what a file may hold in the field.
"""

from collections.abc import Mapping, Sequence

__all__ = ["BYTE_TOKENS", "byte_ids", "copy_ids", "copy_scored_vocab", "copy_vocab"]

BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))
"""The tokens of byte fallback, from "<0x00>" to "<0xFF>"."""


def byte_ids(text: str, vocab: Mapping[str, int]) -> list[int]:
    """The ids of the byte tokens that spell a text. The list is empty if the vocabulary lacks one of them."""
    tokens = [BYTE_TOKENS[byte] for byte in text.encode()]
    return [vocab[token] for token in tokens] if all(token in vocab for token in tokens) else []


def copy_vocab(vocab: Mapping[str, int]) -> dict[str, int]:
    """Copies a vocabulary that maps each token to its id."""
    return dict(vocab)


def copy_scored_vocab(vocab: Sequence[tuple[str, float]]) -> tuple[tuple[str, float], ...]:
    """Copies a vocabulary that lists a (piece, score) for each id."""
    return tuple(map(tuple, vocab))  # type: ignore[arg-type]


def copy_ids(ids: Sequence[int]) -> tuple[int, ...]:
    """Copies a list of ids."""
    return tuple(ids)
