"""Gives the tokens of any post-processor other ids.

Nothing tells which fields of a post-processor hold ids. So each number in them is changed on trial,
and the template shows which token it belongs to.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from tokfw._components import PostProcessor, Special
from tokfw._components.fields import fields_of
from tokfw._errors import InputError

Keys = tuple[Any, ...]
"""The way from a post-processor to a value inside it: names of fields, keys and indices."""


def specials_of(processor: PostProcessor | None) -> list[Special]:
    parts = [*processor.template(False), *processor.template(True)] if processor else []
    return [part for part in parts if isinstance(part, Special)]


def renumbered(
    processor: PostProcessor | None, old_ids: Mapping[str, int], ids: Mapping[str, int]
) -> PostProcessor | None:
    specials = specials_of(processor)
    result = processor
    for path, number in _numbers(processor):
        try:
            trial = specials_of(_with(processor, path, number + 1))
        except ValueError:  # a number with other limits than an id has
            continue
        if trial == specials:  # it may belong to a token that is listed but not used
            tokens = {text for text in _texts_near(processor, path) if old_ids.get(text) == number}
        else:
            pairs = zip(specials, trial, strict=False)
            tokens = {old.token for old, new in pairs if (old.id, new.id) == (number, number + 1)}
        if len(tokens) == 1 and (token := tokens.pop()) in ids:
            result = _with(result, path, ids[token])
    if processor and specials_of(result) != [special._replace(id=ids[special.token]) for special in specials]:
        raise InputError(
            f"the post-processor {processor.type_name} does not keep each token's id in a field, "
            "so they cannot get new ids. Train without it, and put it back with replace()."
        )
    return result


def _texts_near(value: Any, path: Keys) -> list[str]:
    """The strings that stand beside the list in which the path ends."""
    for key in path[:-2]:
        value = _children(value)[key]
    return [child for child in _children(value).values() if isinstance(child, str)]


def _children(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    kind: type = type(value)
    return {alias: getattr(value, field.name) for alias, (field, _) in fields_of(kind).items()}


def _numbers(value: Any, path: Keys = ()) -> Iterator[tuple[Keys, int]]:
    if type(value) is int:
        yield path, value
    for key, child in _children(value).items():
        yield from _numbers(child, (*path, key))


def _with(value: Any, path: Keys, number: int) -> Any:
    """A copy of the value that has this number at the end of the path."""
    if not path:
        return number
    children = _children(value)
    children[path[0]] = _with(children[path[0]], path[1:], number)
    if isinstance(value, Mapping):
        return children
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(children.values())  # a NamedTuple has _make
    return attrs.evolve(value, **children)
