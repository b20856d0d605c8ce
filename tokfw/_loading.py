"""From a file, a folder or a hub id to a spec."""

import contextlib
import gc
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokfw._errors import InputError, LoadError
from tokfw._registry import registry
from tokfw.files import Folder, _head

Spec = dict[str, Any]

DEMO = Path(__file__).parent / "_demo"
_HUB_ID = r"\w[\w.-]*(/\w[\w.-]*)?"
_FILE_SUFFIXES = (".json", ".gguf", ".model", ".txt", ".tiktoken", ".gz", ".safetensors", ".bin")
_WEIGHTS = "it holds a model's weights, not its tokenizer. Load the model's folder, or its tokenizer.json."


@contextlib.contextmanager
def loading(name: object) -> Iterator[None]:
    """Puts the source's name in front of errors, and pauses the collector, which would double the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except LoadError as error:
        if name is not None:
            message, base = str(error), os.path.basename(str(name))
            rest = message.removeprefix(base) if message.startswith(f"{base} ") else f": {message}"
            error.args = (f"{name}{rest}",)
        raise
    finally:
        if collecting:
            gc.enable()


def as_path(source: object, what: str = "the source") -> Path:
    if not isinstance(source, str | os.PathLike) or not os.fspath(source) or "\0" in os.fsdecode(source):
        raise InputError(f"{what} must be a path, not {source!r:.60}")
    return Path(os.path.expanduser(os.fsdecode(source)))


def is_hub_id(source: object) -> bool:
    """Whether this can only mean a hub model: nothing of that name lies here, and it is no file's name."""
    if not isinstance(source, str) or source == "demo" or os.path.lexists(source):
        return False
    return bool(re.fullmatch(_HUB_ID, source, re.ASCII)) and not source.endswith(_FILE_SUFFIXES)


def read_local(path: Path, options: dict[str, Any]) -> Spec:
    if not os.path.isdir(path):
        return _read_file(path, options, Folder(path.parent))
    folder = Folder(path)
    return _read_folder(folder, options, _tokenizer_in(folder))


def read_hub(repo: str, revision: str | None, options: dict[str, Any]) -> Spec:
    from tokfw._hub import HubFolder

    folder = HubFolder(repo, revision)
    path = _tokenizer_in(folder)
    if path is None and (error := folder.why_empty()):
        raise error
    return _read_folder(folder, options, path)


def _file_names() -> list[str]:
    ranks = {name: rank for offered in registry().hook.tokfw_files() for name, rank in offered.items()}
    return sorted(ranks, key=lambda name: (ranks[name], name))


def _tokenizer_in(folder: Folder) -> Path | None:
    for name in _file_names():
        found = folder.glob(name) if "*" in name else [path] if (path := folder.find(name)) else []
        if len(found) > 1:
            raise LoadError(f"it holds both {found[0].name} and {found[1].name}. Name the file to load.")
        if found:
            return found[0]
    return None


def _read_folder(folder: Folder, options: dict[str, Any], path: Path | None) -> Spec:
    if path is None:
        raise LoadError(
            f"it holds no tokenizer: none of {', '.join(_file_names())}. Name the right folder or file."
        )
    with loading(path.name):
        spec = _read_file(path, options, folder)
    registry().hook.tokfw_amend(spec=spec, folder=folder)
    return spec


def _read_file(path: Path, options: dict[str, Any], folder: Folder) -> Spec:
    if not os.path.exists(path):
        raise LoadError("there is no such file or folder")
    if not os.path.isfile(path):
        raise LoadError("it is not a regular file. Save its content to one first.")
    head = _head(path)
    _refuse_impostors(head)
    spec: Spec | None = registry().hook.tokfw_read(path=path, head=head, options=options, folder=folder)
    if spec is None:
        unknown = (
            f"it is in no tokenizer format that an installed plugin reads. It starts with {head[:24]!r}."
        )
        raise LoadError(" ".join([unknown, *registry().failures()]))
    if options:
        raise InputError(f"{path}: the option {next(iter(options))}= does not apply to this format")
    return spec


def _refuse_impostors(head: bytes) -> None:
    """What people get, or give, in the place of a tokenizer."""
    start = head.lstrip().lower()
    if not start and len(head) < 4096:
        raise LoadError("the file is empty. Get it again.")
    if start.startswith(b"version https://git-lfs"):
        raise LoadError("it is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    if start.startswith((b"<!doctype html", b"<html", b"<head>")):
        raise LoadError("it is an HTML page, not the file itself. Download the raw file, or load the hub id.")
    safetensors = head[4:10] == b'\0\0\0\0{"'
    pickled = head[:1] == b"\x80" and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05")
    if safetensors or pickled or head.startswith(b"\x89HDF") or (head[:4] == b"PK\3\4" and b".pkl" in head):
        raise LoadError(_WEIGHTS)
