"""A batch as NumPy arrays."""

from typing import Any

from tokfw._encoding.encoding import Encoding
from tokfw._errors import InputError, missing_extra
from tokfw._inputs import batch_item


def as_arrays(encodings: list[Encoding]) -> dict[str, Any]:
    try:
        import numpy
    except ImportError as error:
        raise missing_extra("NumPy", "numpy") from error
    length = min(map(len, encodings), default=0)
    for position, encoding in enumerate(encodings):
        if len(encoding) > length:
            raise InputError(
                f"{batch_item(position)} has {len(encoding)} tokens and another has {length}, "
                "so they make no array. Pad to the longest, or truncate."
            )
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {
        name: numpy.array([getattr(e, field) for e in encodings], numpy.int64).reshape(len(encodings), length)
        for name, field in fields.items()
    }
