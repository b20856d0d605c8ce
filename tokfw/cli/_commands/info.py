from collections.abc import Iterator
from typing import Any

import attrs
import click

import tokfw
from tokfw._components import KINDS, defines
from tokfw._display import escaped
from tokfw._options import ROLES
from tokfw.cli._options import json_option, with_tokenizer
from tokfw.cli._streams import print_json
from tokfw.kernel import is_compiled
from tokfw.sequences import members
from tokfw.text import BYTE_ALPHABET

_NEVER_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}
_RUNS = {True: "compiled", False: "Python", None: "template"}
_STAGE_WIDTH = 84


@click.command("info")
@with_tokenizer
@json_option
def command(tok: tokfw.Tokenizer, as_json: bool) -> None:
    """Describe a tokenizer: its format, stages, vocabulary, role tokens and chat template.

    Each stage is marked as compiled or Python. A post-processor is only a template that tokfw fills in.
    """
    if as_json:
        print_json(_facts(tok))
        return
    for label, value in _rows(tok):
        click.echo(f"{escaped(label):<15} {value}")


def _facts(tok: tokfw.Tokenizer) -> dict[str, Any]:
    roles = {role: getattr(tok, f"{role}_id") for role in ROLES}
    roles |= {role: tok.token_to_id(token) for role, token in tok.extra_roles.items()}
    return {
        "format": tok._format,
        "stages": [
            {"kind": stage.kind, "type": stage.type_name, "compiled": _runs_compiled(tok, stage)}
            for stage in _stages(tok)
        ],
        "vocab_size": tok.vocab_size,
        "id_limit": tok._vocabulary.id_limit,
        "added_tokens": len(tok.added_tokens),
        "special_tokens": sum(token.special for token in tok.added_tokens),
        "missing_bytes": _missing_bytes(tok),
        "roles": {
            role: None if id_ is None else {"token": tok.id_to_token(id_), "id": id_}
            for role, id_ in roles.items()
        },
        "stop_token_ids": list(tok.stop_token_ids),
        "split_special_tokens": tok.split_special_tokens,
        "chat_template": tok.chat_template,
        "truncation": tok.truncation and attrs.asdict(tok.truncation),
        "padding": tok.padding and attrs.asdict(tok.padding),
        "accelerated": tokfw.accelerated(),
    }


def _stages(tok: tokfw.Tokenizer) -> list[tokfw.Component]:
    return [stage for kind in KINDS for stage in members(getattr(tok, kind))]


def _runs_compiled(tok: tokfw.Tokenizer, stage: tokfw.Component) -> bool | None:
    if isinstance(stage, tokfw.PostProcessor):
        return None
    if isinstance(stage, tokfw.Decoder):  # one table stands for all the decoders
        return tokfw.accelerated() and all(defines(decoder, "spell") for decoder in members(tok.decoder))
    return is_compiled(stage)


def _missing_bytes(tok: tokfw.Tokenizer) -> list[int]:
    if not any(getattr(stage, "byte_level", False) for stage in _stages(tok)):
        return []
    vocab = tok.model.get_vocab()
    return [byte for byte, symbol in enumerate(BYTE_ALPHABET) if symbol not in vocab]


def _rows(tok: tokfw.Tokenizer) -> Iterator[tuple[str, str]]:
    facts = _facts(tok)
    yield "format", facts["format"] or "not named by its plugin"
    gaps = f"; ids go up to {facts['id_limit'] - 1}, with gaps" if facts["id_limit"] > tok.vocab_size else ""
    added = f"{facts['added_tokens']} added, {facts['special_tokens']} special"
    yield "vocabulary", f"{tok.vocab_size} tokens ({added}){gaps}"
    if in_text := [byte for byte in facts["missing_bytes"] if byte not in _NEVER_IN_UTF8]:
        yield "missing bytes", _describe_missing(tok, len(facts["missing_bytes"]), in_text)
    for stage in _stages(tok):
        shown = repr(stage) if attrs.has(type(stage)) else stage.type_name
        shown = shown if len(shown) <= _STAGE_WIDTH else shown[: _STAGE_WIDTH - 4] + "...)"
        yield stage.kind, f"{_RUNS[_runs_compiled(tok, stage)]:<10}{shown}"
    for role, found in facts["roles"].items():
        yield role, f"{found['token']!r} (id {found['id']})" if found else "none"
    if len(stops := facts["stop_token_ids"]) > (tok.eos_token is not None):
        yield "stop tokens", ", ".join(f"{tok.id_to_token(id_)!r} (id {id_})" for id_ in stops)
    if tok.split_special_tokens:
        yield "special tokens", "are read as plain text, unless a call says otherwise"
    yield "chat template", _describe_template(tok)
    for option in ("truncation", "padding"):
        if stored := getattr(tok, option):
            yield option, repr(stored)


def _describe_missing(tok: tokfw.Tokenizer, count: int, in_text: list[int]) -> str:
    try:
        fate = "unknown tokens" if tok.model.tokenize(BYTE_ALPHABET[in_text[0]]) else "dropped"
    except tokfw.InputError:
        fate = "errors"
    listed = " ".join(f"0x{byte:02X}" for byte in in_text[:16]) + " ..." * (len(in_text) > 16)
    return f"the vocabulary lacks {count}. The {len(in_text)} that text can hold are {fate}: {listed}"


def _describe_template(tok: tokfw.Tokenizer) -> str:
    if not tok.chat_template:
        return "none"
    if isinstance(tok.chat_template, str):
        return f"yes, {len(tok.chat_template)} characters (--json prints it)"
    return f"yes: {', '.join(map(repr, tok.chat_template))} (--json prints them)"
