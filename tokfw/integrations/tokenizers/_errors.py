"""Errors that programs written for tokenizers can catch by the types that they know."""

from array import array
from typing import Any

from tokfw._errors import InputError
from tokfw._inputs import is_text

ID_LIMIT = 1 << 32


class WrongType(InputError, TypeError):
    """Input of a type that the call does not take."""


class IdOutOfRange(InputError, OverflowError):
    """An id that is negative, or does not fit in 32 bits."""


def checked_ids(ids: Any) -> list[int]:
    """The ids as a new list of plain ints."""
    try:
        return array("I", ids if type(ids) is list else list(ids)).tolist()
    except TypeError as error:
        raise WrongType(f"the ids must be a list of whole numbers: {error}") from None
    except OverflowError:
        position, id_ = next((i, id_) for i, id_ in enumerate(ids) if not 0 <= id_ < ID_LIMIT)
        cure = "is negative. Replace the labels that are masked with the pad token's id."
        raise IdOutOfRange(
            f"the id {id_} at position {position} {cure if id_ < 0 else 'is too large'}"
        ) from None


def check_sequence(sequence: Any, is_pretokenized: bool, reason: InputError) -> None:
    """Raises `WrongType` if the sequence's type explains why tokfw refused it."""
    if not is_pretokenized and not is_text(sequence):
        raise WrongType(f"TextInputSequence must be str: {reason}") from None
    if is_pretokenized and not _is_words(sequence):
        raise WrongType(f"PreTokenizedInputSequence must be Union[List[str], Tuple[str]]: {reason}") from None


def check_batch(batch: Any, is_pretokenized: bool, reason: InputError) -> None:
    """As `check_sequence`, for a batch of sequences and pairs."""
    if not _is_list(batch):
        raise WrongType(str(reason)) from None
    for item in batch:
        for sequence in item if is_pair(item, is_pretokenized) else [item]:
            check_sequence(sequence, is_pretokenized, reason)


def is_pair(item: Any, is_pretokenized: bool) -> bool:
    """Whether an item of a batch holds two sequences. Two words are one sequence."""
    return _is_list(item) and len(item) == 2 and not (is_pretokenized and _is_words(item))


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _is_words(value: Any) -> bool:
    return _is_list(value) and all(map(is_text, value))
