"""Truncation and padding."""

from collections.abc import Sequence
from typing import Literal, TypedDict

import attrs

from tokfw._components import Slot, Special
from tokfw._components.fields import check_options
from tokfw._errors import InputError

ROLES = ("bos_token", "eos_token", "pad_token", "unk_token")

# Padding is made in memory, so a file must not ask for billions of tokens.
MAX_PADDING = 1 << 26


def _plain_int(value: int) -> int:
    return value.__index__() if hasattr(value, "__index__") and not isinstance(value, int) else value


def _plain_int_or_none(value: int | None) -> int | None:
    return None if value is None else _plain_int(value)


def _check_range(options: object, names: tuple[str, ...], most: float) -> None:
    for name in names:
        value = getattr(options, name)
        if value is not None and not 0 <= value <= most:
            wanted = "0 or more" if value < 0 else f"at most {most}"
            raise InputError(f"{type(options).__name__}.{name} must be {wanted}, not {value}")


@attrs.frozen(cache_hash=True)
class Truncation:
    """Cuts the input to `max_length` tokens, the template's included.

    What is cut off goes to `Encoding.overflowing`, in windows that overlap by `stride` tokens.
    `strategy` says which sequence of a pair is cut, and `direction` at which end.
    """

    max_length: int = attrs.field(converter=_plain_int)
    stride: int = attrs.field(default=0, converter=_plain_int)
    strategy: Literal["longest_first", "only_first", "only_second"] = "longest_first"
    direction: Literal["right", "left"] = "right"

    def __attrs_post_init__(self) -> None:
        check_options(self, InputError)
        _check_range(self, ("max_length", "stride"), float("inf"))
        if self.stride and self.stride >= self.max_length:
            raise InputError(f"the stride {self.stride} must be less than max_length, {self.max_length}")


@attrs.frozen(cache_hash=True)
class Padding:
    """Fills encodings up to `length`, or with None to the longest of their batch.

    Without `pad_id` or `pad_token`, the tokenizer's own pad token is used.
    """

    length: int | None = attrs.field(default=None, converter=_plain_int_or_none)
    pad_to_multiple_of: int | None = attrs.field(default=None, converter=_plain_int_or_none)
    direction: Literal["right", "left"] = "right"
    pad_id: int | None = attrs.field(default=None, converter=_plain_int_or_none)
    pad_token: str | None = None
    pad_type_id: int = attrs.field(default=0, converter=_plain_int)

    def __attrs_post_init__(self) -> None:
        check_options(self, InputError)
        _check_range(self, ("length", "pad_to_multiple_of"), MAX_PADDING)
        _check_range(self, ("pad_id", "pad_type_id"), (1 << 32) - 1)


class Options(TypedDict, total=False):
    """The keyword options of `Tokenizer.encode`."""

    is_pretokenized: bool
    add_special_tokens: bool
    split_special_tokens: bool | None
    truncation: Truncation | None
    padding: Padding | None
    template: Sequence[Special | Slot] | None
    seed: int | None


def padded_length(padding: Padding, longest: int) -> int:
    length = longest if padding.length is None else padding.length
    return length + -length % (padding.pad_to_multiple_of or 1)
