"""Writes a spec as a lone tokenizer.json or as a folder, and says what is lost on the way."""

import json
import re

from tokfw_plugins.format_json import _layout, _write_v2
from tokfw_plugins.format_json._specs import MEMBERS, ROLES, Json, marks_each_segment, token_ids, unk_of, warn

_UNFIT = "\r|^\ufeff|[\ud800-\udfff]"  # what a text file would not keep


def write_file(spec: Json, format: str) -> bytes:
    content = _tokenizer_json(spec, format)
    held = {"unk_token": unk_of(spec["model"])}
    roles = ROLES if format == "json" else ()
    lost = [key for key in (*roles, "chat_template") if spec.get(key) not in (None, held.get(key))]
    if spec.get("strip_segment_space") not in (None, marks_each_segment(spec)):
        lost.append("strip_segment_space")
    if lost:
        warn(f"a lone tokenizer.json cannot hold {', '.join(lost)}. Save to a folder to keep everything.")
    return content


def write_folder(spec: Json, format: str) -> dict[str, bytes]:
    # A role that is unset is written as null, or a config.json in the folder would supply it.
    config: Json = {role: spec.get(role) for role in ROLES}
    config |= {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False}
    config["strip_segment_space"] = bool(spec.get("strip_segment_space"))
    # With this key, transformers and tokfw pass over any older special_tokens_map.json and added_tokens.json.
    config["added_tokens_decoder"] = {
        str(token["id"]): {field: value for field, value in token.items() if field != "id"}
        for token in _added_tokens(spec)
    }
    templates = spec.get("chat_template") or {}
    files = _template_files(templates)
    if templates and not files:
        named = isinstance(templates, dict) and [{"name": n, "template": t} for n, t in templates.items()]
        config["chat_template"] = named or templates
    files["tokenizer_config.json"] = json.dumps(config, indent=2).encode() + b"\n"
    return {"tokenizer.json": _tokenizer_json(spec, format)} | files


def _template_files(templates: str | dict[str, str]) -> dict[str, bytes]:
    """A file for each template, or none if files would not give the very names and texts back."""
    named = {"default": templates} if isinstance(templates, str) else templates
    if not all(re.fullmatch("[a-z0-9_-]{1,100}", n) and not re.search(_UNFIT, t) for n, t in named.items()):
        return {}
    paths = {name: f"additional_chat_templates/{name}.jinja" for name in named}
    paths["default"] = "chat_template.jinja"
    return {paths[name]: text.encode() for name, text in named.items()}


def _tokenizer_json(spec: Json, format: str) -> bytes:
    spec = spec | {"added_tokens": _added_tokens(spec)}
    if format == "json":
        keys = ("truncation", "padding", "added_tokens", *MEMBERS, "model")
        return _layout.dump({"version": "1.0"} | {key: spec.get(key) for key in keys})
    losses: list[str] = []
    content = _layout.dump(_write_v2.document(spec, losses))
    if losses:
        warn(f"tokenizer.json 2.0 cannot hold {'; '.join(losses)}. The ids stay the same.")
    return content


def _added_tokens(spec: Json) -> list[Json]:
    tokens = spec.get("added_tokens") or ()
    if all("id" in token for token in tokens):
        return list(tokens)
    ids = token_ids(spec)
    return [{"id": ids[token["content"]]} | token for token in tokens]
