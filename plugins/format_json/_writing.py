"""Writes a spec as a lone tokenizer.json or as a folder, and says what is lost on the way."""

import json

from tokfw import specs
from tokfw.specs import Spec
from tokfw_plugins.format_json import _chat_templates, _layout, _source, _write_v2
from tokfw_plugins.format_json._config import CONFIG
from tokfw_plugins.format_json._shapes import MEMBERS, marks_each_segment, roles_of, unk_of


def write_file(spec: Spec, format: str) -> bytes:
    content = _tokenizer_json(spec, format)
    held = {"unk_token": unk_of(spec["model"])} if format == "json" else roles_of(spec)
    lost = [role for role, token in roles_of(spec).items() if token != held.get(role)]
    lost += ["stop_tokens"] if set(spec.get("stop_tokens", ())) - {spec.get("eos_token")} else []
    lost += [key for key in ("chat_template", "split_special_tokens") if spec.get(key)]
    if spec.get("strip_segment_space") not in (None, marks_each_segment(spec)):
        lost.append("strip_segment_space")
    if lost:
        specs.warn(
            f"a lone tokenizer.json cannot hold {', '.join(lost)}. Save to a folder to keep everything."
        )
    return content


def write_folder(spec: Spec, format: str) -> dict[str, bytes]:
    config, files = _source.config_to_save(spec)
    # With this key, transformers and tokfw pass over any older special_tokens_map.json and added_tokens.json.
    config["added_tokens_decoder"] = {
        str(token["id"]): {field: value for field, value in token.items() if field != "id"}
        for token in _added_tokens(spec)
    }
    if templates := spec.get("chat_template"):
        if template_files := _chat_templates.as_files(templates):
            files |= template_files
        else:
            config["chat_template"] = _chat_templates.as_key(templates)
    files[CONFIG] = json.dumps(config, indent=2).encode() + b"\n"
    return {"tokenizer.json": _tokenizer_json(spec, format)} | files


def _tokenizer_json(spec: Spec, format: str) -> bytes:
    spec = spec | {"added_tokens": _added_tokens(spec)}
    if format == "json":
        keys = ("truncation", "padding", "added_tokens", *MEMBERS, "model")
        return _layout.dump({"version": "1.0"} | {key: spec.get(key) for key in keys})
    losses: list[str] = []
    content = _layout.dump(_write_v2.document(spec, losses))
    if losses:
        specs.warn(f"tokenizer.json 2.0 cannot hold {'; '.join(losses)}. The ids stay the same.")
    return content


def _added_tokens(spec: Spec) -> list[Spec]:
    tokens = spec.get("added_tokens") or ()
    if all("id" in token for token in tokens):
        return list(tokens)
    ids = specs.token_ids(spec)
    return [{"id": ids[token["content"]]} | token for token in tokens]
