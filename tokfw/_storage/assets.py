"""Files and folders that a component owns, and their way through specs, pickles and saved folders.

A spec holds an asset in one of two forms:

- Packed, with its content in base64: `{"asset": "words", "files": {"words/a.txt": "dGlkZQ=="}}`.
  `to_spec` and `to_str` give this form, so their result is complete in itself.
- As a path relative to the tokenizer's folder: `"assets/0123456789ab/words"`. Saving writes this form,
  and only loading that folder can read it.
"""

import binascii
import contextlib
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any

from tokfw._components import KINDS
from tokfw._errors import InputError, LoadError
from tokfw.files import Folder

# Saving and pickling hold all of an asset in memory, a few times over.
MAX_ASSET_BYTES = 1 << 30

_Files = dict[str, bytes]
"""The content of each file, by its path from the asset's parent."""

_folder_being_loaded: ContextVar[Folder | None] = ContextVar("folder_being_loaded", default=None)


class Asset:
    """A file or a folder that a component needs, such as a dictionary or a small neural model.

    Annotate a field with this class, and read the content at `path`. The content is saved beside the
    tokenizer, and a pickle holds it. Two assets are equal if their names and contents are.
    """

    def __init__(self, path: "str | os.PathLike[str]") -> None:
        if not isinstance(path, str | os.PathLike) or not os.path.exists(os.path.expanduser(path)):
            raise InputError(f"an asset must be a file or a folder that exists, not {path!r:.200}")
        self._path = Path(os.path.abspath(os.path.expanduser(path)))
        self._source = path  # If that is an asset in a temporary folder, the folder lasts as long as it does.

    @property
    def path(self) -> Path:
        """Where the file or the folder is now. Treat it as read-only."""
        return self._path

    def __fspath__(self) -> str:
        return str(self._path)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Asset):
            return NotImplemented
        if self._path.name != other._path.name:
            return False
        return self._path == other._path or _read_files(self) == _read_files(other)

    def __hash__(self) -> int:
        return hash(self._path.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_files, (self._path.name, _read_files(self))

    def __repr__(self) -> str:
        return f"Asset({str(self._path)!r})"


def stays_inside(name: str) -> bool:
    """Whether a path with forward slashes stays inside the folder that it starts from, on any system."""
    is_plain = not re.search(r"[\\:\0-\x1f\ud800-\udfff]", name)
    return is_plain and all(part.strip(". ") for part in name.split("/"))


def _entries(path: Path) -> Iterator[Path]:
    """A path, and all that lies under it. A link to a folder below it is listed, but not followed."""
    yield path
    if path.is_dir():
        for parent, folders, files in os.walk(path, onerror=_raise):
            yield from (Path(parent, name) for name in (*folders, *files))


def _raise(error: OSError) -> None:
    raise error


def _read_files(asset: Asset) -> _Files:
    root = asset.path
    try:
        paths = [p for p in _entries(root) if not p.is_dir() or (p.is_symlink() and p != root)]
        names = {path.relative_to(root.parent).as_posix(): path for path in paths}
        if sum(path.stat().st_size for path in paths) > MAX_ASSET_BYTES:
            raise InputError(f"the asset {root} holds more than {MAX_ASSET_BYTES >> 20} MB, the limit")
        if not paths:
            raise InputError(f"the asset {root} holds no file")
        for name, path in names.items():
            if not (path.is_file() and stays_inside(name)):
                raise InputError(f"{path} cannot be in an asset: it is no regular file with a portable name")
        return {name: names[name].read_bytes() for name in sorted(names)}
    except OSError as error:
        raise InputError(f"the asset {error.filename or root} cannot be read: {error.strerror}") from error


def _from_files(name: str, files: _Files) -> Asset:
    """An asset in a temporary folder, which is removed with it. Pickles name this function."""
    import tempfile
    import weakref

    if "/" in name or not files or not all(stays_inside(f) and f.split("/")[0] == name for f in files):
        raise LoadError(f"the files of the asset {name!r:.60} must have paths that start with that name")
    folder = Path(tempfile.mkdtemp(prefix="tokfw-asset-"))
    try:
        for file, content in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
    except OSError as error:
        _remove(folder, os.getpid())
        raise LoadError(f"the asset {name!r:.60} cannot be unpacked: {error.strerror}") from error
    asset = Asset(folder / name)
    weakref.finalize(asset, _remove, folder, os.getpid())
    return asset


def _remove(folder: Path, owner: int) -> None:
    import shutil

    if os.getpid() == owner:  # a forked child must leave the folder to its parent
        shutil.rmtree(folder, ignore_errors=True)


# Writing


class _Packed(dict[str, Any]):
    """An asset in a spec. Its type tells it from a component's own dict that happens to have its keys."""


def pack_asset(asset: Asset) -> dict[str, Any]:
    files = {name: binascii.b2a_base64(data, newline=False) for name, data in _read_files(asset).items()}
    return _Packed(asset=asset.path.name, files={name: data.decode() for name, data in files.items()})


def _unpacked(value: Any) -> tuple[str, _Files] | None:
    """The name and the files of a packed asset. Any other value gives None."""
    match value:
        case {"asset": str(name), "files": dict(files), **others} if not others:
            with contextlib.suppress(ValueError, TypeError):
                return name, {
                    str(f): binascii.a2b_base64(data, strict_mode=True) for f, data in files.items()
                }
    return None


class _SavedPath(str):
    """The path at which an asset is about to be saved. A writer can still build a tokenizer from its spec."""

    packed: dict[str, Any]


def unpack_assets(spec: dict[str, Any]) -> tuple[dict[str, Any], _Files]:
    """A copy of a spec that names its assets by their paths, and the files to save at those paths."""
    saved: _Files = {}

    def replaced(value: Any) -> Any:
        if not _holds_objects(value):
            return value
        if isinstance(value, list | tuple):
            return [replaced(item) for item in value]
        if not (isinstance(value, _Packed) and (asset := _unpacked(value))):
            return {key: replaced(item) for key, item in value.items()}
        name, files = asset
        # A folder for each content keeps two assets of one name apart, and new files from older ones.
        folder = f"assets/{_digest(files)[:12]}"
        saved.update({f"{folder}/{file}": content for file, content in files.items()})
        path = _SavedPath(f"{folder}/{name}")
        path.packed = value
        return path

    return spec | {kind: replaced(spec[kind]) for kind in KINDS if kind in spec}, saved


def _holds_objects(value: Any) -> bool:
    """Whether a dict may lie inside. This passes over vocabularies and merges without a loop in Python."""
    if not isinstance(value, dict | list | tuple):
        return False
    items = value.values() if isinstance(value, dict) else value
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        kinds = set(map(type, chain.from_iterable(items)))
    return not kinds.isdisjoint({_Packed, dict, list, tuple})


def _digest(files: _Files) -> str:
    import hashlib

    listing = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


# Reading


@contextlib.contextmanager
def assets_in(folder: Folder) -> Iterator[None]:
    """Has `read_asset` look for paths in this folder."""
    earlier = _folder_being_loaded.set(folder)
    try:
        yield
    finally:
        _folder_being_loaded.reset(earlier)


def read_asset(value: Any, where: str) -> Asset:
    if asset := _unpacked(value.packed if isinstance(value, _SavedPath) else value):
        return _from_files(*asset)
    if not (isinstance(value, str) and stays_inside(value)):
        raise LoadError(f"{where} must be a path inside the tokenizer's folder, not {value!r:.60}")
    folder = _folder_being_loaded.get()
    if folder is None:
        raise LoadError(
            f"{where} names the file {value!r:.60}. Load the tokenizer by its path, to find that."
        )
    path = folder._complete(value)
    if not os.path.exists(path):
        raise LoadError(f"{where} names {value!r:.60}, which the folder lacks. Copy the whole folder.")
    allowed = _own_folders(path.parents[value.count("/")])
    try:
        for entry in _entries(path):
            if not any(map(Path(os.path.realpath(entry)).is_relative_to, allowed)):
                raise LoadError(f"{where}: {entry} leads outside the tokenizer's folder, through a link")
    except OSError as error:
        raise LoadError(f"{where}: {error.filename} cannot be read: {error.strerror}") from error
    return Asset(path)


def _own_folders(folder: Path) -> list[Path]:
    """The folders to which links in a tokenizer's folder may lead.

    In the hub's cache, each file under `models--NAME/snapshots` is a link into `blobs`: that of the model,
    or the one that all models share.
    """
    folder = Path(os.path.realpath(folder))
    for parent in folder.parents:
        if parent.name == "snapshots" and parent.parent.name.startswith("models--"):
            return [folder, parent.parent / "blobs", parent.parent.parent / "blobs"]
    return [folder]
