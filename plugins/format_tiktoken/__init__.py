"""tiktoken's rank files: a token in base64 and its rank on each line."""

import re
from pathlib import Path
from typing import Any

import tokfw

__all__: list[str] = []


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    # Llama 3's rank file has the name that SentencePiece models have.
    return {"tokenizer.model": 20, "*.tiktoken": 22, "tiktoken.model": 22}


@tokfw.hookimpl
def tokfw_read(path: Path, head: bytes, options: dict[str, Any]) -> dict[str, Any] | None:
    if not re.match(rb"\s*(?:[A-Za-z0-9+/=]{4})+[ \t]+[0-9]+[ \t]*(?:[\r\n]|\Z)", head):
        return None
    from tokfw_plugins.format_tiktoken import _encodings

    return _encodings.read(path, options.pop("pattern", None), options.pop("special_tokens", None))
