"""Updates the special-token ids in a post-processor that has no `with_ids` method of its own.

Nothing tells which of its fields hold ids. So each whole number in them is raised by one on trial. If the
id of a token in the template rises with it, the number is that token's id.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from tokfw._components.fields import fields_of

if TYPE_CHECKING:
    from tokfw._components.base import PostProcessor

_P = TypeVar("_P", bound="PostProcessor")
# The way from a post-processor to a value inside it: names of fields, keys and indices.
_Path = tuple[Any, ...]


def template_ids(processor: "PostProcessor | None") -> list[tuple[int, str]]:
    """The id and the text of each token that it adds to a single sequence, and then to a pair."""
    parts: list[Any] = [*processor.template(False), *processor.template(True)] if processor else []
    return [(part.id, part.token) for part in parts if hasattr(part, "token")]


def with_ids_by_trial(processor: _P, ids: Mapping[str, int]) -> _P:
    before, result = template_ids(processor), processor
    for path, number in _numbers(processor):
        try:
            after = template_ids(_with(processor, path, number + 1))
        except ValueError:  # The number has other limits than an id has.
            continue
        pairs = zip(before, after, strict=False)
        tokens = {token for (old, token), (new, _) in pairs if (old, new) == (number, number + 1)}
        if len(tokens) == 1 and (token := tokens.pop()) in ids:
            result = _with(result, path, ids[token])
    return result


def _children(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    kind: type = type(value)
    return {alias: getattr(value, field.name) for alias, (field, _) in fields_of(kind).items()}


def _numbers(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, int]]:
    if type(value) is int:
        yield path, value
    for key, child in _children(value).items():
        yield from _numbers(child, (*path, key))


def _with(value: Any, path: _Path, number: int) -> Any:
    """A copy of the value that has this number at the end of the path."""
    if not path:
        return number
    children = _children(value)
    children[path[0]] = _with(children[path[0]], path[1:], number)
    if isinstance(value, Mapping):
        return children
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(children.values())  # A NamedTuple has `_make`.
    return attrs.evolve(value, **children)
