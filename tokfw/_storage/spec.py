"""Converts between a spec, which is plain data, and the arguments of a `Tokenizer`.

A spec has the shape of tokenizer.json 1.0, without `version` and with the keys of `_EXTRAS`.
A component's fields are its JSON.
"""

import enum
from collections.abc import Mapping, Sequence, Set
from itertools import chain
from typing import Any

import attrs

from tokfw._added import AddedToken
from tokfw._components import KINDS, Component, Special
from tokfw._components.fields import UNIONS, describe_mismatch, fields_of, fits, parts_of
from tokfw._discovery.registry import check_fields, registry
from tokfw._errors import InputError, LoadError, PluginError, TokfwError, warn
from tokfw._options import ROLES, Padding, Truncation
from tokfw._storage.assets import Asset, pack_asset, read_asset
from tokfw.files import MAX_TOKENS

_EXTRAS = (
    *ROLES,
    "extra_roles",
    "stop_tokens",
    "chat_template",
    "strip_segment_space",
    "split_special_tokens",
    "metadata",
)
_KEYS = ("truncation", "padding", "added_tokens", *KINDS, *_EXTRAS, "format")
_STRATEGIES = {"LongestFirst": "longest_first", "OnlyFirst": "only_first", "OnlySecond": "only_second"}
_DIRECTIONS = {"Right": "right", "Left": "left"}

# Real files nest sequences two deep.
MAX_DEPTH = 32
_SCALARS = {str, int, float, bool, type(None)}
_NOT_JSON = (Component, Asset, enum.Enum, bytes)


def read_component(kind: str, data: Any, where: str, depth: int = 0) -> Any:
    if not isinstance(data, Mapping):
        raise LoadError(f"{where} must be an object, not {data!r:.60}")
    if not isinstance(name := data.get("type"), str):
        raise LoadError(f'{where} needs a "type" that is a string')
    fields = {key: value for key, value in data.items() if key != "type"}
    return read_fields(registry().find(kind, name, where), fields, where, depth)


def read_fields(cls: type, data: Any, where: str, depth: int = 0) -> Any:
    """An instance of an attrs class, from an object that holds its fields and nothing else."""
    if depth > MAX_DEPTH:
        raise LoadError(f"{where[:80]}... is nested more than {MAX_DEPTH} deep")
    fields = fields_of(cls)
    check_keys(data, fields, where)
    arguments = {}
    for name, (field, hint) in fields.items():
        if name in data:
            arguments[name] = _read(data[name], hint, f"{where}.{name}", depth + 1, _accepted(field, hint))
        elif field.default is attrs.NOTHING:
            raise LoadError(f'{where} lacks the field "{name}"')
    try:
        return cls(**arguments)
    except PluginError:
        raise
    except (TokfwError, ValueError, TypeError) as error:  # attrs' validators raise the last two
        raise LoadError(f"{where}: {error}") from error


def check_keys(data: Any, known: Any, where: str) -> None:
    if not isinstance(data, Mapping):
        raise LoadError(f"{where} must be an object, not {data!r:.60}")
    for key in data:
        if key not in known:
            raise LoadError(
                f'{where} has the unknown field "{key!s:.60}". Its fields: {", ".join(known) or "none"}.'
            )


def _accepted(field: "attrs.Attribute[Any]", hint: Any) -> Any:
    """The type that a field takes: its converter's, if that says so."""
    code = getattr(field.converter, "__code__", None)
    return field.converter.__annotations__.get(code.co_varnames[0], hint) if code else hint


def _read(value: Any, hint: Any, where: str, depth: int, accepted: Any) -> Any:
    if type(value) is hint is accepted and hint in _SCALARS:
        return value
    if _is_nested(hint):
        return _read_nested(value, hint, where, depth)
    if not fits(value, accepted):
        raise LoadError(describe_mismatch(value, accepted, where))
    return _shaped(value, hint) if accepted is hint else value


def _is_nested(hint: Any) -> bool:
    """Whether a type holds more than JSON has: instances, or keys that are numbers."""
    origin, args = parts_of(hint)
    if isinstance(origin, type) and (attrs.has(origin) or issubclass(origin, _NOT_JSON)):
        return True
    return (origin in (dict, Mapping) and args[:1] == (int,)) or any(map(_is_nested, args))


def _read_nested(value: Any, hint: Any, where: str, depth: int) -> Any:
    def read(item: Any, item_hint: Any, place: str = "") -> Any:
        return _read(item, item_hint, where + place, depth, item_hint)

    origin, args = parts_of(hint)
    if origin in UNIONS:
        plain = next((arg for arg in args if not _is_nested(arg) and fits(value, arg)), None)
        return read(value, plain or next(filter(_is_nested, args)))
    if issubclass(origin, Component):
        return read_component(origin.kind, value, where, depth)
    if origin is Asset:
        return read_asset(value, where)
    if attrs.has(origin):
        return read_fields(origin, value, where, depth)
    if issubclass(origin, Mapping):
        items = read(value, dict).items()
        return {_scalar(args[0], key, where): read(item, args[1], f"[{key!r}]") for key, item in items}
    if not args:
        return _scalar(origin, value, where)
    values = read(value, list)
    hints = args if origin is tuple and args[-1] is not ... else args[:1] * len(values)
    if len(hints) != len(values):
        raise LoadError(describe_mismatch(value, hint, where))
    values = [read(item, hints[i], f"[{i}]") for i, item in enumerate(values)]
    return origin(values) if origin in (tuple, set, frozenset) else values


def _scalar(kind: Any, value: Any, where: str) -> Any:
    """A number from a key, an enum from its value, or bytes from their hex digits."""
    try:
        return bytes.fromhex(value) if kind is bytes else kind(value)
    except (ValueError, TypeError):
        raise LoadError(f"{where}: {value!r:.60} is no {kind.__name__}") from None


def _shaped(value: Any, hint: Any) -> Any:
    """JSON's lists as the tuples and sets that the annotation asks for, so that a copy is equal."""
    origin, args = parts_of(hint)
    if origin in UNIONS:
        return _shaped(value, next(arg for arg in args if fits(value, arg)))
    if not isinstance(value, list | tuple | Mapping):
        return value
    flat = all(arg is ... or arg in _SCALARS for arg in args)
    if isinstance(value, Mapping):
        return value if flat else {key: _shaped(item, args[1]) for key, item in value.items()}
    if not flat:
        hints = args if origin is tuple and args[-1] is not ... else args[:1] * len(value)
        value = list(map(_shaped, value, hints))
    return origin(value) if origin in (list, tuple, set, frozenset) else value


def write(value: Any, where: str) -> Any:
    """Plain data for a component or for one of its fields. Big flat values are shared, not copied."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Component) or attrs.has(type(value)):
        return _write_fields(value, where)
    if isinstance(value, Asset):
        return pack_asset(value)
    if isinstance(value, Mapping):
        if set(map(type, value)) <= {str} and _is_flat(value.values()):
            return value if type(value) is dict else dict(value)
        if set(map(type, value)) <= {str, int}:
            return {str(key): write(item, f"{where}[{key!r}]") for key, item in value.items()}
    elif isinstance(value, Sequence | Set) and not isinstance(value, str | bytes | bytearray):
        items = sorted(value) if isinstance(value, Set) else list(value)
        if _is_flat(items) or (
            set(map(type, items)) <= {list, tuple} and _is_flat(chain.from_iterable(items))
        ):
            return items
        return [write(item, f"{where}[{i}]") for i, item in enumerate(items)]
    elif isinstance(value, enum.Enum | bytes):
        return value.hex() if isinstance(value, bytes) else write(value.value, where)
    raise InputError(f"{where} cannot be saved: {value!r:.60} is not plain data")


def _is_flat(values: Any) -> bool:
    return set(map(type, values)) <= _SCALARS


def _write_fields(instance: Any, where: str) -> dict[str, Any]:
    cls: type = type(instance)
    data = {"type": _type_of(cls)} if isinstance(instance, Component) else {}
    for name, (field, _) in fields_of(cls).items():
        value = getattr(instance, field.name)
        if not (field.metadata.get("omit_default") and value == field.default):
            data[name] = write(value, f"{where}.{name}")
    return data


def _type_of(cls: type[Component]) -> str:
    check_fields(cls)
    if registry().shadows(cls):
        warn(
            f'{cls.__module__}.{cls.__qualname__} is saved as "{cls.type_name}", which loads another class. '
            "Rename it, or pass it to tokfw.register."
        )
    return cls.type_name


def arguments_of(spec: Mapping[str, Any]) -> dict[str, Any]:
    check_keys(spec, _KEYS, "the tokenizer")
    given = {key: value for key, value in spec.items() if value is not None}
    if "model" not in given:
        raise LoadError('the tokenizer has no "model"')
    arguments = {key: given[key] for key in _EXTRAS if key in given}
    arguments |= {kind: read_component(kind, given[kind], kind) for kind in KINDS if kind in given}
    vocab = arguments["model"].get_vocab()
    if isinstance(vocab, Mapping) and len(vocab) > MAX_TOKENS:
        raise LoadError(f"the model has {len(vocab):,} tokens; the limit for a vocabulary is {MAX_TOKENS:,}")
    added = given.get("added_tokens", [])
    if not fits(added, list):
        raise LoadError(describe_mismatch(added, list, "added_tokens"))
    arguments["added_tokens"] = [
        read_fields(AddedToken, t, f"added_tokens[{i}]") for i, t in enumerate(added)
    ]
    if "truncation" in given:
        fields = _renamed(given["truncation"], "truncation", strategy=_STRATEGIES, direction=_DIRECTIONS)
        arguments["truncation"] = read_fields(Truncation, fields, "truncation")
    if "padding" in given:
        arguments["padding"] = _read_padding(given["padding"])
    return arguments


def _renamed(data: Any, where: str, **names: dict[str, str]) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise LoadError(describe_mismatch(data, dict, where))
    fields = dict(data)
    for key in names.keys() & data.keys():
        if not isinstance(data[key], str) or data[key] not in names[key]:
            raise LoadError(f"{where}.{key} must be one of {', '.join(names[key])}, not {data[key]!r:.60}")
        fields[key] = names[key][data[key]]
    return fields


def _read_padding(data: Any) -> Any:
    fields = _renamed(data, "padding", direction=_DIRECTIONS)
    check_keys(fields, [n.replace("length", "strategy") for n in attrs.fields_dict(Padding)], "padding")
    strategy = fields.pop("strategy", "BatchLongest")
    if isinstance(strategy, Mapping) and list(strategy) == ["Fixed"]:
        fields["length"] = strategy["Fixed"]
    elif strategy != "BatchLongest":
        raise LoadError(f'padding.strategy must be "BatchLongest" or {{"Fixed": n}}, not {strategy!r:.60}')
    return read_fields(Padding, fields, "padding")


def spec_of(arguments: Mapping[str, Any], pad: Special | None) -> dict[str, Any]:
    """The reverse of `arguments_of`. `pad` is the token that the stored padding fills with."""
    spec: dict[str, Any] = {"truncation": None, "padding": None}
    if truncation := arguments["truncation"]:
        strategy = truncation.strategy.title().replace("_", "")
        spec["truncation"] = attrs.asdict(truncation) | {
            "strategy": strategy,
            "direction": truncation.direction.title(),
        }
    if (padding := arguments["padding"]) and pad:
        spec["padding"] = {
            "strategy": "BatchLongest" if padding.length is None else {"Fixed": padding.length},
            "direction": padding.direction.title(),
            "pad_to_multiple_of": padding.pad_to_multiple_of,
            "pad_id": pad.id,
            "pad_type_id": pad.type_id,
            "pad_token": pad.token,
        }
    spec["added_tokens"] = [{"id": token.id} | attrs.asdict(token) for token in arguments["added_tokens"]]
    spec |= {kind: write(arguments[kind], kind) for kind in KINDS}
    return spec | {key: write(value, key) for key in _EXTRAS if (value := arguments[key])}
