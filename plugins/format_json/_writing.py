"""Writes a spec as a lone tokenizer.json or as a folder, and says what is lost on the way."""

import json

from tokfw_plugins.format_json import _layout, _write_v2
from tokfw_plugins.format_json._specs import MEMBERS, ROLES, Json, marks_each_segment, token_ids, unk_of, warn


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
    templates = spec.get("chat_template")
    if isinstance(templates, str):
        config["chat_template"] = templates
    elif templates:
        config["chat_template"] = [{"name": name, "template": text} for name, text in templates.items()]
    side_file = json.dumps(config, indent=2).encode() + b"\n"
    return {"tokenizer.json": _tokenizer_json(spec, format), "tokenizer_config.json": side_file}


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
