"""From a spec to a file or a folder."""

import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError, warn
from tokfw._storage.loading import as_path, tokenizer_in
from tokfw._tokenizer_files import Folder
from tokfw._writing import write_all, write_whole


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


def means_folder(target: "str | os.PathLike[str]") -> bool:
    """Whether it is a folder, or ends like one. A `Path` has lost its last slash."""
    return os.path.isdir(os.path.expanduser(target)) or os.fsdecode(target).endswith(("/", os.sep))


def save(spec: dict[str, Any], target: "str | os.PathLike[str]", format: str) -> None:
    path = as_path(target, "the place to save to")
    if not means_folder(target):
        write_whole(path, serialize(spec, format))
        return
    spec = _standard(spec, format)
    offers: list[Mapping[str, bytes]] = registry().hook.tokfw_write_folder(spec=spec, format=format)
    files = {name: content for offer in offers for name, content in offer.items()}
    files = files or {f"tokenizer.{format}": _content(spec, format)}
    was_empty = not any(path.glob("*"))
    _write_folder(path, files)
    if not was_empty:
        _report_older_files(path, files, spec)


def _write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    for name in files:
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {folder / name}: {error.strerror or error}") from error
    write_all({folder / name: content for name, content in files.items()})


def _report_older_files(path: Path, written: Container[str], spec: dict[str, Any]) -> None:
    """Saving deletes nothing, so what lay in the folder may outrank what was saved."""
    folder, amended = Folder(path), dict(spec)
    try:
        picked = tokenizer_in(folder)
        if picked and picked.name not in written:
            warn(f"loading {path} will read its older {picked.name}, not what was saved. Remove that file.")
            return
        registry().hook.tokfw_amend(spec=amended, folder=folder)
    except LoadError as error:
        warn(f"older files will keep {path} from loading: {error}")
        return
    if _templates(amended) != _templates(spec):
        warn(f"older files in {path} give another chat template than the one that was saved. Remove them.")


def _templates(spec: dict[str, Any]) -> object:
    templates = spec.get("chat_template")
    return {"default": templates} if isinstance(templates, str) else templates
