"""Checks what callers pass, and names the item that is wrong."""

import os
from collections.abc import Iterable, Mapping, Set
from operator import index
from typing import Any

from tokfw._errors import InputError


def _kind(value: object) -> str:
    return "None" if value is None else f"{type(value).__name__} ({value!r:.40})"


def as_text(value: object, where: str) -> str:
    """A str that UTF-8 can hold. Here and below, `where` is what an error calls the value."""
    if not isinstance(value, str):
        cure = " Decode it first." if isinstance(value, bytes | bytearray) else ""
        raise InputError(f"{where} must be a str, not {_kind(value)}.{cure}")
    try:
        if not value.isascii():
            value.encode()
    except UnicodeEncodeError as error:
        surrogate = f"U+{ord(value[error.start]):04X}"
        raise InputError(f"{where} has a lone surrogate, {surrogate}, at position {error.start}") from None
    return value


def as_list(value: object, where: str) -> list[Any]:
    """The items of a list, a tuple, an array or an iterator."""
    if type(value) is list:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | bytearray | Mapping | Set) or not isinstance(value, Iterable):
        raise InputError(f"{where} must be a list, not {_kind(value)}")
    return list(value)


def as_words(value: object, where: str) -> list[str]:
    return [as_text(word, f"word {i} of {where}") for i, word in enumerate(as_list(value, where))]


def as_id(value: Any, where: str) -> int:
    """A whole number, NumPy's included, as an int. A bool is refused."""
    try:
        if not isinstance(value, bool):
            return index(value)
    except TypeError:
        pass
    raise InputError(f"{where} must be a whole number, not {_kind(value)}")


def batch_item(position: int) -> str:
    return f"item {position} of the batch"


def thread_count(threads: int | None) -> int:
    """The caller's number, else that of TOKFW_THREADS, else one for each core that this process may use."""
    if threads is not None:
        if as_id(threads, "threads") < 1:
            raise InputError(f"threads must be 1 or more, not {threads}")
        return index(threads)
    if setting := os.environ.get("TOKFW_THREADS"):
        if not (setting.isdecimal() and int(setting)):
            raise InputError(f"TOKFW_THREADS must be a number, 1 or more, not {setting!r}")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_text(value: object) -> bool:
    """Whether this is a str with no lone surrogate."""
    if not isinstance(value, str):
        return False
    try:
        return value.isascii() or bool(value.encode())
    except UnicodeEncodeError:
        return False


def as_flag(value: Any, name: str) -> bool:
    """True or False, as a bool, a number or NumPy's bool."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)
