"""Checks templates and their special tokens, and brings their short forms to those of tokenizer.json."""

import re
from collections.abc import Mapping
from typing import Any

from tokfw import LoadError


def as_pieces(template: object) -> tuple[dict[str, Any], ...]:
    """The pieces of "[CLS] $A:1", or of a list of such words or of JSON pieces."""
    pieces = template.split() if isinstance(template, str) else template
    if not isinstance(pieces, list | tuple):
        raise LoadError(f'a template is a list of pieces or a string like "[CLS] $A", not {template!r:.60}')
    return tuple(_checked_piece(_parse(piece) if isinstance(piece, str) else piece) for piece in pieces)


def as_pair(template: object) -> tuple[dict[str, Any], ...]:
    """As in tokenizers, a file's pair may leave a sequence out, and one written as a string may not."""
    pieces = as_pieces(template)
    used = {piece["Sequence"]["id"] for piece in pieces if "Sequence" in piece}
    if isinstance(template, str) and used != {"A", "B"}:
        raise LoadError(f"the template of a pair must use both $A and $B, unlike {template!r:.60}")
    return pieces


def as_special_tokens(tokens: object) -> dict[str, dict[str, Any]]:
    """Each name's `{id, ids, tokens}`, from such a mapping or from a list of those or of (token, id)."""
    if isinstance(tokens, Mapping) and all(isinstance(name, str) for name in tokens):
        return {name: _special_token(token) for name, token in tokens.items()}
    if isinstance(tokens, list | tuple):
        return {token["id"]: token for token in map(_special_token, tokens)}
    raise LoadError(f"special_tokens must be an object or a list of (token, id), not {tokens!r:.60}")


def _parse(word: str) -> dict[str, Any]:
    found = re.fullmatch(r"(?:\$([ABab]?|(\d{1,10}))|([^$:][^:]*))(?::(\d{1,10}))?", word, re.ASCII)
    if not found:
        raise LoadError(f"{word!r:.60} is not a piece of a template; write $A, $B:1, [SEP] or [SEP]:1")
    sequence, short_type_id, name, type_id = found.groups()
    kind, name = ("SpecialToken", name) if name else ("Sequence", "B" if sequence in ("B", "b") else "A")
    return {kind: {"id": name, "type_id": int(type_id or short_type_id or 0)}}


def _checked_piece(piece: object) -> dict[str, Any]:
    match list(piece.items()) if isinstance(piece, Mapping) else None:
        case [(kind, {"id": str(name), "type_id": type_id, **unknown})] if _is_id(type_id) and not unknown:
            if kind == "SpecialToken" or (kind == "Sequence" and name in ("A", "B")):
                return {kind: {"id": name, "type_id": type_id}}
    raise LoadError(
        'a piece of a template is {"Sequence": {"id": "A" or "B", "type_id": 0}} or '
        f'{{"SpecialToken": {{"id": a name, "type_id": 0}}}}, not {piece!r:.80}'
    )


def _special_token(token: object) -> dict[str, Any]:
    match token:
        case [str(name), id_] | [id_, str(name)] if _is_id(id_):
            return {"id": name, "ids": [id_], "tokens": [name]}
        case {"id": str(name), "ids": [*ids], "tokens": [*texts], **unknown} if not unknown:
            if len(ids) == len(texts) and all(map(_is_id, ids)) and all(isinstance(t, str) for t in texts):
                return {"id": name, "ids": ids, "tokens": texts}
    raise LoadError(
        'a special token is (token, id) or {"id": a name, "ids": [...], "tokens": [...]} '
        f"with one id for each token, not {token!r:.80}"
    )


def _is_id(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**32
