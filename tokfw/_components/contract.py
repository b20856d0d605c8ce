"""Checks what components return, so that a plugin's fault is named and goes no further."""

from collections.abc import Container, Iterable, Iterator
from operator import index
from typing import Any

from tokfw._components.base import Component, Edit, Token
from tokfw._errors import PluginError
from tokfw._inputs import is_text


def _broken(component: object, fault: str, text: str) -> PluginError:
    return PluginError(f"{type(component).__name__} returned {fault}, for {text!r:.60}")


def _items(component: object, result: Iterable[Any], text: str) -> Iterator[Any]:
    if type(result) is not list and (isinstance(result, str) or not isinstance(result, Iterable)):
        raise _broken(component, f"{result!r:.60} where a list belongs", text)
    return iter(result)


def checked_edits(component: Component, edits: Iterable[Edit], text: str) -> Iterator[Edit]:
    done = 0
    for edit in _items(component, edits, text):
        try:
            start, end, new = edit
            start, end = index(start), index(end)
        except (TypeError, ValueError):
            raise _broken(component, f"{edit!r:.60}, which is not an Edit", text) from None
        if not done <= start <= end <= len(text):
            raise _broken(component, f"the edit ({start}, {end}), out of bounds or out of order", text)
        if not is_text(new):
            raise _broken(component, f"an edit to {new!r:.60}, which is not text", text)
        yield Edit(start, end, new)
        done = end


def checked_spans(
    component: object, spans: Iterable[tuple[int, int]], text: str, keep_empty: bool = False
) -> Iterator[tuple[int, int]]:
    done = 0
    for span in _items(component, spans, text):
        try:
            start, end = map(index, span)
        except (TypeError, ValueError):
            raise _broken(component, f"{span!r:.60}, which is not a (start, end)", text) from None
        if not done <= start <= end <= len(text):
            raise _broken(component, f"the span ({start}, {end}), out of bounds or out of order", text)
        if start < end or keep_empty:
            yield start, end
        done = end


def checked_tokens(model: Component, tokens: Iterable[Token], word: str, ids: Container[int]) -> list[Token]:
    checked = []
    for token in _items(model, tokens, word):
        try:
            id_, start, end, text = token = token if type(token) is Token else Token(*token)
            if not type(id_) is type(start) is type(end) is int:
                id_, start, end, text = token = Token(index(id_), index(start), index(end), text)
        except TypeError:
            raise _broken(model, f"{token!r:.60}, which is not a Token", word) from None
        if id_ not in ids:
            raise _broken(model, f"the id {id_}, which is not in its vocabulary", word)
        if not 0 <= start <= end <= len(word):
            raise _broken(model, f"the span ({start}, {end}), out of bounds", word)
        if text is not None and not isinstance(text, str):
            raise _broken(model, f"a token whose text is {text!r:.60}", word)
        checked.append(token)
    return checked


def checked_pieces(decoder: Component, pieces: list[str], tokens: list[str]) -> list[str]:
    if not isinstance(pieces, list):
        pieces = list(_items(decoder, pieces, "".join(tokens[:20])))
    if not all(issubclass(kind, str) for kind in set(map(type, pieces))):
        raise _broken(decoder, f"{pieces!r:.60}, which is not a list of str", "".join(tokens[:20]))
    return pieces
