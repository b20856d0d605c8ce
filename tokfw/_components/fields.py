"""Checks plain data against the annotations of an attrs class."""

import functools
import sys
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, Literal

import attrs

from tokfw._errors import LoadError, TokfwError

_SCALARS: dict[object, tuple[set[type], str]] = {
    bool: ({bool}, "true or false"),
    int: ({int}, "a whole number"),
    float: ({float, int}, "a number"),
    str: ({str}, "a string"),
    types.NoneType: ({types.NoneType}, "null"),
}
_LISTS = (list, tuple, set, frozenset, Sequence)
_OBJECTS = (dict, Mapping)
UNIONS = (typing.Union, types.UnionType)


@functools.cache
def fields_of(cls: type) -> dict[str, tuple["attrs.Attribute[Any]", Any]]:
    """The fields that a file holds, by their names there, each with its annotation."""
    fields = [field for field in attrs.fields(cls) if field.init] if attrs.has(cls) else []
    return {field.alias or field.name: (field, _annotation(cls, field)) for field in fields}


def _annotation(cls: type, field: "attrs.Attribute[Any]") -> Any:
    if not isinstance(field.type, str):
        return field.type or Any
    holder = types.SimpleNamespace(__annotations__={"field": field.type})
    try:
        return typing.get_type_hints(holder, vars(sys.modules[cls.__module__]))["field"]
    except (NameError, KeyError):  # a name that exists only for a type checker, or inside a function
        return Any


def parts_of(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    if type(hint) is type:
        return hint, ()
    return typing.get_origin(hint) or hint, typing.get_args(hint)


def fits(value: Any, hint: Any) -> bool:
    """Whether one value has this type. The short cut is for the fields of thousands of added tokens."""
    return (type(value) is hint and hint in _SCALARS) or all_fit([value], hint)


def all_fit(values: Collection[Any], hint: Any) -> bool:
    """Whether all the values have this type. It works on whole columns, as vocabularies are large."""
    origin, args = parts_of(hint)
    if origin in _SCALARS:
        return set(map(type, values)) <= _SCALARS[origin][0]
    if origin is Literal:
        return all(value in args for value in values)
    if origin in UNIONS:
        return all(any(fits(value, arg) for arg in args) for value in values)
    if origin in _OBJECTS:
        if not all(issubclass(kind, Mapping) for kind in set(map(type, values))):
            return False
        return not args or all(all_fit(v.keys(), args[0]) and all_fit(v.values(), args[1]) for v in values)
    if origin in _LISTS:
        if not set(map(type, values)) <= {list, tuple}:
            return False
        if _is_row(origin, args):
            same_length = set(map(len, values)) <= {len(args)}
            return same_length and all(_column_fits(values, i, arg) for i, arg in enumerate(args))
        return not args or all_fit([*chain.from_iterable(values)], args[0])
    return True


def _column_fits(rows: Collection[Any], index: int, hint: Any) -> bool:
    column = map(itemgetter(index), rows)
    return set(map(type, column)) <= _SCALARS[hint][0] if hint in _SCALARS else all_fit([*column], hint)


def _is_row(origin: Any, args: tuple[Any, ...]) -> bool:
    return origin is tuple and bool(args) and args[-1] is not ...


def describe_mismatch(value: Any, hint: Any, where: str) -> str:
    """Says which part of a value that does not fit is wrong."""
    origin, args = parts_of(hint)
    children: Any = ()
    if origin in _OBJECTS and isinstance(value, Mapping) and args:
        children = ((key, item, args[1]) for key, item in value.items())
    elif origin in _LISTS and isinstance(value, list | tuple) and args:
        if not _is_row(origin, args):
            children = ((i, item, args[0]) for i, item in enumerate(value))
        elif len(value) == len(args):
            children = zip(range(len(args)), value, args, strict=True)
    for key, item, item_hint in children:
        if not fits(item, item_hint):
            return describe_mismatch(item, item_hint, f"{where}[{key!r:.60}]")
    return f"{where} must be {_describe(hint)}, not {value!r:.60}"


def _describe(hint: Any) -> str:
    origin, args = parts_of(hint)
    if origin in _SCALARS:
        return _SCALARS[origin][1]
    if origin is Literal:
        return "one of " + ", ".join(map(repr, args))
    if origin in UNIONS:
        return " or ".join(map(_describe, args))
    if origin in _LISTS:
        return f"a list of {len(args)} items" if _is_row(origin, args) else "a list"
    return "an object"


def check_options(instance: object, error: type[TokfwError] = LoadError) -> None:
    """Checks the fields that hold one plain value. Lists and objects are checked as a file is read."""
    cls: type = type(instance)
    for name, attribute, hint in _plain_fields(cls):
        value = getattr(instance, attribute)
        if not fits(value, hint):
            raise error(describe_mismatch(value, hint, f"{cls.__name__}.{name}"))
        if isinstance(value, str) and not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError as fault:
                where = f"{cls.__name__}.{name} {value!r:.60}"
                raise error(f"{where} has a lone surrogate at position {fault.start}") from None


@functools.cache
def _plain_fields(cls: type) -> list[tuple[str, str, Any]]:
    return [(name, field.name, hint) for name, (field, hint) in fields_of(cls).items() if _is_plain(hint)]


def _is_plain(hint: Any) -> bool:
    origin, args = parts_of(hint)
    return all(map(_is_plain, args)) if origin in UNIONS else origin is Literal or origin in _SCALARS
