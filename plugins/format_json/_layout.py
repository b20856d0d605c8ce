"""Lays a tokenizer.json out as text: indented, with one token or merge to a line."""

import json
import math
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring as _quote
from typing import Any

from tokfw import InputError
from tokfw.specs import Spec
from tokfw_plugins.format_json._scores import write_decimal


class _Text(str):
    """JSON that is laid out already."""


def dump(document: Spec) -> bytes:
    try:
        return (_lay_out(document | {"model": _with_tables(document["model"])}, "") + "\n").encode()
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise InputError(f"JSON cannot hold the lone surrogate in {near!r}") from error


def _with_tables(model: Spec) -> Spec:
    """Lays out the long fields of the standard models in bulk."""
    tables, indent = {}, "    "
    if model["type"] in ("BPE", "WordPiece", "WordLevel"):
        vocab = model["vocab"]
        rows = (f"{_quote(token)}: {vocab[token]}" for token in sorted(vocab, key=vocab.__getitem__))
        tables["vocab"] = _block("{}", rows, indent)
    if model["type"] == "BPE":
        tables["merges"] = _block("[]", (f"[{_quote(a)}, {_quote(b)}]" for a, b in model["merges"]), indent)
    if model["type"] == "Unigram":
        rows = (f"[{_quote(piece)}, {_number(score)}]" for piece, score in model["vocab"])
        tables["vocab"] = _block("[]", rows, indent)
    return model | tables


def _lay_out(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, _Text):
        return value
    if isinstance(value, Mapping):
        return _block("{}", (f"{_quote(str(k))}: {_lay_out(v, inner)}" for k, v in value.items()), indent)
    if isinstance(value, list | tuple):
        return _block("[]", (_lay_out(item, inner) for item in value), indent)
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, str | int | None):
        return json.dumps(value, ensure_ascii=False)
    raise InputError(f"JSON cannot hold {value!r:.60}")


def _block(brackets: str, rows: Iterable[str], indent: str) -> _Text:
    body = f",\n  {indent}".join(rows)
    return _Text(f"{brackets[0]}\n  {indent}{body}\n{indent}{brackets[1]}" if body else brackets)


def _number(value: float) -> str:
    if not math.isfinite(value):
        raise InputError(f"JSON cannot hold the number {value}")
    return write_decimal(float(value))
