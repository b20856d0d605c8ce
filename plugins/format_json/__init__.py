"""tokenizer.json 1.0 and 2.0, the vocabulary files that came before it, and a model folder's side files."""

from pathlib import Path
from typing import Any

import tokfw
from tokfw.files import Folder

__all__: list[str] = []

_FORMATS = ("json", "json-2.0")


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    # A vocab.json comes last: most families need another file with it.
    return {"tokenizer.json": 0, "tokenizer.json.gz": 1, "merges.txt": 30, "vocab.txt": 31, "vocab.json": 90}


# Last, so that a plugin for another format in JSON or plain text sees its files first.
@tokfw.hookimpl(trylast=True)
def tokfw_read(path: Path, head: bytes, folder: Folder, options: dict[str, Any]) -> dict[str, Any] | None:
    from tokfw_plugins.format_json import _reading

    return _reading.read_file(path, head, folder, options)


@tokfw.hookimpl(trylast=True)
def tokfw_parse(text: str) -> dict[str, Any]:
    from tokfw_plugins.format_json import _reading

    return _reading.read_text(text)


@tokfw.hookimpl(trylast=True)
def tokfw_read_folder(folder: Folder, path: Path | None, options: dict[str, Any]) -> dict[str, Any] | None:
    from tokfw_plugins.format_json import _folders

    return _folders.read(folder, path, options)


@tokfw.hookimpl
def tokfw_amend(spec: dict[str, Any], folder: Folder) -> None:
    from tokfw_plugins.format_json import _chat_templates

    if (templates := _chat_templates.read(folder)) is not None:
        spec["chat_template"] = templates


@tokfw.hookimpl
def tokfw_formats() -> dict[str, str]:
    return dict.fromkeys(_FORMATS, ".json")


@tokfw.hookimpl
def tokfw_write(spec: dict[str, Any], format: str) -> bytes | None:
    if format not in _FORMATS:
        return None
    from tokfw_plugins.format_json import _writing

    return _writing.write_file(spec, format)


@tokfw.hookimpl
def tokfw_write_folder(spec: dict[str, Any], format: str) -> dict[str, bytes] | None:
    if format not in _FORMATS:
        return None
    from tokfw_plugins.format_json import _writing

    return _writing.write_folder(spec, format)
