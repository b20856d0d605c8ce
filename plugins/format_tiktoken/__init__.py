"""Tokenizers that run on tiktoken: its rank files and its names, Mistral's Tekken, and their families."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tokfw

if TYPE_CHECKING:
    from tokfw.families import Family

__all__: list[str] = []

# Each of tiktoken's names, and the name of its file. "gpt2" is left to the hub.
_FILES = {name: name for name in ("r50k_base", "p50k_base", "cl100k_base", "o200k_base")}
_FILES |= {"p50k_edit": "p50k_base", "o200k_harmony": "o200k_base"}


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    # Llama 3's rank file has the name that SentencePiece models have.
    return {
        "tekken.json": 15,
        "tokenizer.model": 20,
        "*.tiktoken": 22,
        "tiktoken.model": 22,
        "*tekken*.json": 26,
    }


@tokfw.hookimpl
def tokfw_read(path: Path, head: bytes, options: dict[str, Any]) -> dict[str, Any] | None:
    if re.match(rb"\s*(?:[A-Za-z0-9+/=]{4})+[ \t]+[0-9]+[ \t]*(?:[\r\n]|\Z)", head):
        from tokfw_plugins.format_tiktoken._reading import read_file

        return read_file(path, options)
    if _is_tekken(head):
        from tokfw_plugins.format_tiktoken._tekken import read_tekken

        return read_tekken(path)
    return None


def _is_tekken(head: bytes) -> bool:
    """Whether it is JSON that starts with Tekken's config, its vocabulary or its control tokens."""
    keys = rb'"default_num_special_tokens"\s*:|"token_(bytes|str)"\s*:\s*"'
    return head.lstrip().startswith(b"{") and re.search(keys, head) is not None


# Last, so that transformers' own class for Whisper gets a folder that has a tokenizer.json.
@tokfw.hookimpl(trylast=True)
def tokfw_families() -> "list[type[Family]]":
    from tokfw_plugins.format_tiktoken._families import FAMILIES

    return FAMILIES


@tokfw.hookimpl
def tokfw_read_name(
    name: str, options: dict[str, Any], cache_dir: Path | None, local_files_only: bool
) -> dict[str, Any] | None:
    if name not in _FILES:
        return None
    from tokfw_plugins.format_tiktoken import _encodings, _fetching, _reading

    content = _fetching.rank_file(
        _FILES[name], _encodings.ENCODINGS[name].sha256, cache_dir, local_files_only
    )
    options.setdefault("encoding_name", name)
    return _reading.read_lines(content.decode().splitlines(), name, options)
