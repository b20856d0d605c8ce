"""Writes a spec as a lone tokenizer.json."""

from tokfw_plugins.format_json import _layout
from tokfw_plugins.format_json._specs import MEMBERS, Json


def write_file(spec: Json, format: str) -> bytes:
    document: Json = {"version": "1.0", "truncation": spec.get("truncation"), "padding": spec.get("padding")}
    document["added_tokens"] = spec.get("added_tokens", [])
    return _layout.dump(document | {slot: spec.get(slot) for slot in (*MEMBERS, "model")})
