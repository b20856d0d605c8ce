"""Describes a Python function as a tool, in the JSON schema that transformers makes of it."""

import enum
import inspect
import json
import re
import textwrap
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any, Literal

from tokfw._errors import InputError

Schema = dict[str, Any]

_SCALARS = {int: "integer", float: "number", str: "string", bool: "boolean", type(None): "null"}
_TYPES: dict[Any, str] = {**_SCALARS, list: "array", tuple: "array", dict: "object"}
# By the names of their classes, so that neither library has to be imported.
_MEDIA = {"PIL.Image.Image": "image", "torch.Tensor": "audio"}

_HEADING = re.compile(r"(Args|Returns|Raises):")
_ARGUMENT = re.compile(r"(?P<name>\w+)[ \t]*(?:\([^()]*\))?:(?P<description>.*)")
_CHOICES = re.compile(r"\(choices:(.*)\)$", re.IGNORECASE)


class _NoSchemaError(Exception):
    """The message says what the function lacks."""


def schema_of(function: Callable[..., Any], where: str) -> Schema:
    """The tool that a function's type hints and its docstring, in Google's style, describe."""
    try:
        return {"type": "function", "function": _function_schema(function)}
    except (_NoSchemaError, NameError) as error:  # a hint in quotes may name nothing
        raise InputError(
            f"{where}, the function {function.__name__}, cannot be described as a tool: {error}. "
            "Mend that, or give its JSON schema as a dict."
        ) from None


def _function_schema(function: Callable[..., Any]) -> Schema:
    docstring = inspect.getdoc(function)
    if not docstring:
        raise _NoSchemaError("it has no docstring")
    summary, *parts = _HEADING.split(docstring)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    descriptions, hints = _argument_descriptions(sections.get("Args", "")), typing.get_type_hints(function)

    properties, required = {}, []
    for i, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if name not in hints:
            if i == 0 and name in ("self", "cls"):
                continue
            raise _NoSchemaError(f"the argument {name} has no type hint")
        if name not in descriptions:
            raise _NoSchemaError(f'its docstring does not describe {name} under "Args:"')
        properties[name] = _type_schema(hints[name]) | _described(descriptions[name])
        if parameter.default is parameter.empty:
            required.append(name)

    parameters = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    schema = {"name": function.__name__, "description": summary.strip(), "parameters": parameters}
    return schema | (_result(hints["return"], sections.get("Returns", "")) if "return" in hints else {})


def _result(hint: Any, section: str) -> Schema:
    try:
        schema = _type_schema(hint)
    except _NoSchemaError:  # the model never writes a result, so the tool is usable without
        return {}
    return {"return": schema | ({"description": section.strip()} if section.startswith("\n") else {})}


def _argument_descriptions(section: str) -> dict[str, str]:
    """Reads lines such as "port (str): Where to look". Any other line continues the one before it."""
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in textwrap.dedent(section).splitlines():
        if start := _ARGUMENT.fullmatch(line):
            current = lines[start["name"]] = [start["description"]]
        else:
            current.append(line)
    return {name: " ".join(filter(None, map(str.strip, found))) for name, found in lines.items()}


def _described(description: str) -> Schema:
    """A description may end with the allowed values, as in `(choices: ["tea", "coffee"])`."""
    choices = _CHOICES.search(description)
    if choices is None:
        return {"description": description}
    try:
        values = [value.strip() if isinstance(value, str) else value for value in json.loads(choices[1])]
    except (ValueError, TypeError):
        raise _NoSchemaError(f"{choices[0]!r:.60} does not hold a list in JSON") from None
    return {"enum": values, "description": description[: choices.start()].rstrip()}


def _type_schema(hint: Any) -> Schema:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return {}
    if origin in (typing.Union, types.UnionType):
        return _union_schema(arguments)
    if origin is Literal:
        return _enum_schema(arguments)
    if origin is list and arguments:
        return {"type": "array", "items": _type_schema(arguments[0])}
    if origin is dict and arguments:
        return {"type": "object", "additionalProperties": _type_schema(arguments[-1])}
    if origin is tuple and len(arguments) > 1 and ... not in arguments:
        return {"type": "array", "prefixItems": [_type_schema(argument) for argument in arguments]}
    if isinstance(kind := origin or hint, type) and not arguments:
        if issubclass(kind, enum.Enum):
            return _enum_schema([member.value for member in kind])
        if name := _TYPES.get(kind) or _MEDIA.get(f"{kind.__module__}.{kind.__name__}"):
            return {"type": name}
    raise _NoSchemaError(f"JSON has no type for the hint {hint!r:.60}")


def _union_schema(members: Sequence[Any]) -> Schema:
    options = [_type_schema(member) for member in members if member is not type(None)]
    if len(options) == 1:
        schema = options[0]
    elif all(list(option) == ["type"] for option in options):
        schema = {"type": _one_or_all(sorted({option["type"] for option in options}))}
    else:
        schema = {"anyOf": options}
    return schema | ({"nullable": True} if len(options) < len(members) else {})


def _enum_schema(values: Sequence[Any]) -> Schema:
    if not values or not _SCALARS.keys() >= set(map(type, values)):
        raise _NoSchemaError(f"the choices {list(values)!r:.60} are not strings or numbers")
    names = dict.fromkeys(_SCALARS[type(value)] for value in values)
    return {"type": _one_or_all(list(names)), "enum": list(values)}


def _one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names
