"""tokenizer.json 1.0 and 2.0, the vocabulary files that came before it, and a model folder's side files."""

from pathlib import Path
from typing import Any

import tokfw

__all__: list[str] = []


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    return {"tokenizer.json": 0, "tokenizer.json.gz": 1}


# Last, so that a plugin for another format in JSON sees its files first.
@tokfw.hookimpl(trylast=True)
def tokfw_read(path: Path, head: bytes) -> dict[str, Any] | None:
    from tokfw_plugins.format_json import _reading

    return _reading.read_file(path, head)


@tokfw.hookimpl(trylast=True, optionalhook=True)
def tokfw_parse(text: str) -> dict[str, Any]:
    from tokfw_plugins.format_json import _reading

    return _reading.read_text(text)


@tokfw.hookimpl
def tokfw_write(spec: dict[str, Any], format: str) -> bytes | None:
    if format != "json":
        return None
    from tokfw_plugins.format_json import _writing

    return _writing.write_file(spec, format)
