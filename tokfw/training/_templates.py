"""Gives the tokens of any post-processor other ids.

Nothing tells which fields of a post-processor hold ids. So each number in them that could be one is
changed on trial, and the template shows which token it belongs to.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from tokfw._components import PostProcessor, Special
from tokfw._errors import InputError
from tokfw._fields import fields_of

Path = tuple[Any, ...]


def specials_of(processor: PostProcessor | None) -> list[Special]:
    parts = [*processor.template(False), *processor.template(True)] if processor else []
    return [part for part in parts if isinstance(part, Special)]


def renumbered(processor: PostProcessor | None, ids: Mapping[str, int]) -> PostProcessor | None:
    specials = specials_of(processor)
    result = processor
    for path, number in _numbers(processor):
        if any(special.id == number != ids[special.token] for special in specials):
            for token in _tokens_numbered_by(processor, path, number):
                result = _with(result, path, ids[token])
    if processor and specials_of(result) != [special._replace(id=ids[special.token]) for special in specials]:
        raise InputError(
            f"the post-processor {processor.type_name} does not keep each token's id in a field, "
            "so they cannot get new ids. Train without it, and put it back with replace()."
        )
    return result


def _tokens_numbered_by(processor: PostProcessor | None, path: Path, number: int) -> set[str]:
    try:
        trial = specials_of(_with(processor, path, number + 1))
    except ValueError:  # a number with other limits than an id has
        return set()
    pairs = zip(specials_of(processor), trial, strict=False)
    return {old.token for old, new in pairs if old.id == number and new == old._replace(id=number + 1)}


def _children(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return {alias: getattr(value, field.name) for alias, (field, _) in fields_of(type(value)).items()}


def _numbers(value: Any, path: Path = ()) -> Iterator[tuple[Path, int]]:
    if type(value) is int:
        yield path, value
    for key, child in _children(value).items():
        yield from _numbers(child, (*path, key))


def _with(value: Any, path: Path, number: int) -> Any:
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
