"""From a spec to a file or a folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokfw._errors import InputError
from tokfw._loading import as_path
from tokfw._registry import registry
from tokfw.files import _write_whole


def _standard(spec: dict[str, Any], format: str) -> dict[str, Any]:
    # Each plugin gets the spec that the one before it left, which a plain call of the hook would not do.
    for hook in registry().hook.tokfw_standardize.get_hookimpls():
        arguments = {"spec": spec, "format": format}
        spec = hook.function(*(arguments[name] for name in hook.argnames)) or spec  # type: ignore[assignment]
    return spec


def _content(spec: dict[str, Any], format: str) -> bytes:
    content: bytes | None = registry().hook.tokfw_write(spec=spec, format=format)
    if content is None:
        message = (
            f'no installed plugin writes the format {format!r}. Built in: "json", "json-2.0" and "gguf".'
        )
        raise InputError(" ".join([message, *registry().failures()]))
    return content


def serialize(spec: dict[str, Any], format: str) -> bytes:
    return _content(_standard(spec, format), format)


def save(spec: dict[str, Any], target: "str | os.PathLike[str]", format: str) -> None:
    path = as_path(target, "the place to save to")
    if not (os.path.isdir(path) or os.fspath(target).endswith(("/", os.sep))):
        _write_whole(path, serialize(spec, format))
        return
    spec = _standard(spec, format)
    offers: list[Mapping[str, bytes]] = registry().hook.tokfw_write_folder(spec=spec, format=format)
    files = {name: content for offer in offers for name, content in offer.items()}
    _write_folder(path, files or {f"tokenizer.{format}": _content(spec, format)})


def _write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {folder / name}: {error.strerror or error}") from error
        _write_whole(folder / name, content)
