"""Copies what the caller passes as plain data, so that a template can reach none of the caller's objects."""

import dataclasses
import datetime
import decimal
import enum
import uuid
from collections.abc import Mapping
from typing import Any, NoReturn

from jinja2 import TemplateError

from tokfw._errors import InputError
from tokfw._inputs import as_text
from tokfw.chat._labels import all_labelled
from tokfw.chat._limits import DEPTH

# A larger array of numbers is a picture or a sound, which a template only looks for.
MOST_NUMBERS = 1 << 16


class OpaqueError(TemplateError):
    """The message continues "the chat template ..."."""


class Opaque:
    """Stands for an object that is no plain data, such as an image. It may be there, but not be written."""

    __slots__ = ("_name",)

    def __init__(self, value: object, where: str) -> None:
        self._name = f"{where:.200}, which is of type {type(value).__name__}"

    def __repr__(self) -> NoReturn:
        raise OpaqueError(f"writes {self._name}. Give a string, a number, a list or a dict in its place")


def plain(value: Any, where: str, label: int, depth: int = 0) -> Any:
    """A copy that holds only JSON's types and tuples. Its strings get the label."""
    if depth > DEPTH // 2:
        raise InputError(f"{where:.100} is nested more than {DEPTH // 2} deep, or holds itself")
    if isinstance(value, str):
        return all_labelled(str.__str__(as_text(value, where)), label)
    if value is None or isinstance(value, bool | Opaque):
        return value
    if isinstance(value, int | float):
        return int.__int__(value) if isinstance(value, int) else float.__float__(value)
    depth += 1
    if isinstance(value, list | tuple):
        items = [plain(item, f"{where}[{i}]", label, depth) for i, item in enumerate(value)]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Mapping):
        return {
            plain(key, f"a key of {where}", label, depth): plain(item, f"{where}[{key!r:.40}]", label, depth)
            for key, item in value.items()
        }
    return plain(unpacked(value, where), where, label, depth)


def unpacked(value: Any, where: str) -> Any:
    """The data in an object: a dataclass, a pydantic model, or what a table's cell may hold."""
    if isinstance(value, type):
        return Opaque(value, where)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump()
    if type(value).__module__ == "numpy" and hasattr(value, "dtype"):
        return _from_numpy(value, where)
    match value:
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal():
            return _from_decimal(value)
        case uuid.UUID():
            return str(value)
        case enum.Enum():
            return value.value
    return Opaque(value, where)


def _from_numpy(value: Any, where: str) -> Any:
    kind = value.dtype.kind
    if kind in "biuf" and value.size > MOST_NUMBERS:
        return Opaque(value, where)
    if value.ndim:
        return list(value)
    # `item()` would give a bare count of nanoseconds for a time, and 0.10000000149 for a float32 of 0.1.
    if kind == "M":
        return str(value)
    if kind == "f":
        return float(str(value))
    return Opaque(value, where) if kind == "m" else value.item()


def _from_decimal(value: decimal.Decimal) -> int | float | str:
    """A number if one has exactly these digits, and else the digits."""
    digits = str(value)
    if digits.lstrip("-").isdecimal():
        return int(value)
    if value.is_finite() and decimal.Decimal(repr(float(value))) == value:
        return float(value)
    return digits
