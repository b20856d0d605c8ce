"""How two tokenizers differ in their components, settings and vocabularies."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from itertools import zip_longest
from typing import Any, NamedTuple

import attrs

from tokfw import Component, Slot, Tokenizer
from tokfw._components import KINDS
from tokfw._display import escaped, quoted
from tokfw._encoding.templates import template_of
from tokfw._options import ROLES
from tokfw.sequences import members

_EXAMPLES = 5
_WIDTH = 80
_FLAGS = ("special", "single_word", "lstrip", "rstrip", "normalized")


class Difference(NamedTuple):
    """`decisive`: it makes the two differ, whatever texts show. Other ones may be mere spelling."""

    what: str
    a: str
    b: str
    decisive: bool = False


class Tokens(NamedTuple):
    """How many tokens differ in one way, and the first few, each with its id in A and in B."""

    total: int
    examples: list[tuple[str, int | None, int | None]]


def pipeline_differences(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    for kind in KINDS:
        ours, theirs = ([*members(getattr(tok, kind))] for tok in (a, b))
        if _names(ours) != _names(theirs):
            yield Difference(kind, _names(ours), _names(theirs))
            continue
        for one, other in zip(ours, theirs, strict=True):
            yield from _field_differences(f"{kind} {escaped(one.type_name)}", one, other)
    for pair, what in enumerate(("template", "pair template")):
        if (one_template := _template(a, bool(pair))) != (other_template := _template(b, bool(pair))):
            yield Difference(what, one_template, other_template)
    yield from _added_token_differences(a, b)
    yield from _setting_differences(a, b)


def _names(components: list[Component]) -> str:
    return escaped(" > ".join(component.type_name for component in components)) or "none"


def _field_differences(where: str, a: Any, b: Any) -> Iterator[Difference]:
    if type(a) is not type(b) or not attrs.has(type(a)):
        return
    for field in attrs.fields(type(a)):
        one, other = getattr(a, field.name), getattr(b, field.name)
        if field.eq and one != other:
            yield Difference(f"{where}.{field.name}", *_contrast(one, other))


def _contrast(a: Any, b: Any) -> tuple[str, str]:
    """Two values in a line each. Of long ones, the first place where they differ."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        key = next(key for key in (*a, *b) if key not in a or key not in b or a[key] != b[key])
        return _entry(a, key, a.get(key)), _entry(b, key, b.get(key))
    if isinstance(a, list | tuple) and isinstance(b, list | tuple) and max(len(a), len(b)) > _EXAMPLES:
        at = first_difference(a, b)
        return _entry(a, at, a[at] if at < len(a) else None), _entry(b, at, b[at] if at < len(b) else None)
    one, other = escaped(repr(a)), escaped(repr(b))
    start = max(first_difference(one, other) - _WIDTH // 2, 0) if max(len(one), len(other)) > _WIDTH else 0
    return _excerpt(one, start), _excerpt(other, start)


def _entry(whole: Sized, key: object, value: object) -> str:
    found = "missing" if value is None else f"{value!r:.{_WIDTH}}"
    return escaped(f"{len(whole)} entries; [{key!r:.{_WIDTH}}] is {found}")


def _excerpt(text: str, start: int) -> str:
    return "..." * bool(start) + text[start : start + _WIDTH] + "..." * (start + _WIDTH < len(text))


def first_difference(a: Sequence[Any], b: Sequence[Any]) -> int:
    missing = object()
    pairs = enumerate(zip_longest(a, b, fillvalue=missing))
    return next((i for i, (one, other) in pairs if one != other), len(a))


def _template(tok: Tokenizer, pair: bool) -> str:
    """As tokenizers writes one, such as `[CLS] $A [SEP] $B:1 [SEP]:1`."""
    return " ".join(
        (f"${'AB'[part.sequence]}" if isinstance(part, Slot) else escaped(part.token))
        + (f":{part.type_id}" if part.type_id else "")
        for part in template_of(tok.post_processor, pair)
    )


def _added_token_differences(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    """Of the tokens that both have: which are added tokens, and with which flags."""
    ours, theirs = (
        {t.content: ", ".join(["added", *(f for f in _FLAGS if getattr(t, f))]) for t in tok.added_tokens}
        for tok in (a, b)
    )
    differing = [
        token
        for token in ours | theirs
        if ours.get(token) != theirs.get(token) and None not in (a.token_to_id(token), b.token_to_id(token))
    ]
    if differing:
        token, more = differing[0], f" (and {len(differing) - 1} more)" * (len(differing) > 1)
        plain = "not an added token"
        yield Difference(f"token {quoted(token)}{more}", ours.get(token, plain), theirs.get(token, plain))


def _setting_differences(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    for name in ("truncation", "padding", *ROLES, "chat_template", "strip_segment_space"):
        one, other = (getattr(tok, name) for tok in (a, b))
        if one != other:
            # Many files cannot name a role or hold a chat template, so to lack one is no conflict.
            decisive = name in ("truncation", "padding") or None not in (one, other)
            yield Difference(name, *_contrast(one, other), decisive)


def vocabulary_differences(a: Tokenizer, b: Tokenizer) -> dict[str, Tokens]:
    ours, theirs = a.get_vocab(), b.get_vocab()
    found: dict[str, list[tuple[str, int | None, int | None]]] = {"only_a": [], "only_b": [], "other_id": []}
    for token in ours | theirs if ours != theirs else ():
        one, other = ours.get(token), theirs.get(token)
        if one != other:
            way = "only_b" if one is None else "only_a" if other is None else "other_id"
            found[way].append((token, one, other))
    return {
        way: Tokens(len(tokens), sorted(tokens, key=lambda token: (token[1] or 0, token[2] or 0))[:_EXAMPLES])
        for way, tokens in found.items()
    }
