"""Between tokfw's `Truncation` and `Padding`, and the dicts in which tokenizers gives the same settings."""

import functools
from typing import Any

import tokfw

# transformers passes its settings with every call. Checking them anew would take longer than a short text.
truncation_from = functools.lru_cache(maxsize=64, typed=True)(tokfw.Truncation)
padding_from = functools.lru_cache(maxsize=64, typed=True)(tokfw.Padding)


def truncation_settings(truncation: tokfw.Truncation | None) -> dict[str, Any] | None:
    """The keywords with which `enable_truncation` would set this truncation."""
    names = ("max_length", "stride", "strategy", "direction")
    return None if truncation is None else {name: getattr(truncation, name) for name in names}


def padding_settings(padding: tokfw.Padding | None, tok: tokfw.Tokenizer) -> dict[str, Any] | None:
    """The keywords with which `enable_padding` would set this padding. `tok` knows the pad token."""
    if padding is None:
        return None
    pad_id = padding.pad_id
    if pad_id is None:
        pad_id = (tok.token_to_id(padding.pad_token) if padding.pad_token else tok.pad_token_id) or 0
    return {
        "length": padding.length,
        "pad_to_multiple_of": padding.pad_to_multiple_of,
        "pad_id": pad_id,
        "pad_token": tok.id_to_token(pad_id) if padding.pad_token is None else padding.pad_token,
        "pad_type_id": padding.pad_type_id,
        "direction": padding.direction,
    }
