"""From a spec to a file or a folder."""

import contextlib
import os
import stat
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError, warn
from tokfw._storage.assets import unpack_assets
from tokfw._storage.finding import tokenizer_in
from tokfw._storage.loading import as_path
from tokfw.files import Folder, read_head


def formats() -> dict[str, str]:
    """The formats that plugins write, each with the suffix of its files."""
    return {name: suffix for offered in registry().hook.tokfw_formats() for name, suffix in offered.items()}


def _standard(spec: dict[str, Any], format: str) -> dict[str, Any]:
    # Each plugin gets the spec that the one before it left, which a plain call of the hook would not do.
    for hook in registry().hook.tokfw_standardize.get_hookimpls():
        arguments = {"spec": spec, "format": format}
        spec = hook.function(*(arguments[name] for name in hook.argnames)) or spec  # type: ignore[assignment]
    return spec


def _content(spec: dict[str, Any], format: str) -> bytes:
    content: bytes | None = registry().hook.tokfw_write(spec=spec, format=format)
    if content is None:
        message = f"no installed plugin writes the format {format!r}. Installed: {', '.join(formats())}."
        raise InputError(" ".join([message, *registry().failures()]))
    return content


def serialize(spec: dict[str, Any], format: str) -> bytes:
    return _content(_standard(spec, format), format)


def means_folder(target: "str | os.PathLike[str]") -> bool:
    """Whether it is a folder, or ends like one. A `Path` has lost its last slash."""
    return os.path.isdir(os.path.expanduser(target)) or os.fsdecode(target).endswith(("/", os.sep))


def save(spec: dict[str, Any], target: "str | os.PathLike[str]", format: str) -> None:
    path = as_path(target, "the place to save to")
    spec, assets = unpack_assets(_standard(spec, format))
    if not means_folder(target):
        content = _content(spec, format)
        _write_files(path.parent, assets | {path.name: content}, make_folder=False)
        return
    offers: list[Mapping[str, bytes]] = registry().hook.tokfw_write_folder(spec=spec, format=format)
    files = {name: content for offer in offers for name, content in offer.items()}
    files = files or {"tokenizer" + formats().get(format, f".{format}"): _content(spec, format)}
    was_empty = not any(path.glob("*"))
    _write_files(path, assets | files, make_folder=True)
    if not was_empty:
        _report_older_files(path, files, spec)


def _write_files(folder: Path, files: Mapping[str, bytes], make_folder: bool) -> None:
    for name in files:
        _spare_weights(folder / name)
    if make_folder or os.path.isdir(folder):
        for name in files:
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot write {folder / name}: {error.strerror or error}") from error
    write_all({folder / name: content for name, content in files.items()})


def _spare_weights(path: Path) -> None:
    """People take saving for a way to change the tokenizer inside a model's file."""
    try:
        head = read_head(path)
    except LoadError:  # there is no such file, or nothing in it to lose
        return
    if registry().hook.tokfw_has_weights(head=head):
        raise InputError(
            f"{path} holds a model's weights, which would be lost: tokfw writes only a tokenizer. "
            "Save to another file."
        )


def _report_older_files(path: Path, written: Container[str], spec: dict[str, Any]) -> None:
    """Saving deletes nothing, so what lay in the folder may outrank what was saved."""
    folder, amended = Folder(path), dict(spec)
    try:
        picked = tokenizer_in(folder)
        if picked and picked not in written:
            warn(f"loading {path} will read its older {picked}, not what was saved. Remove that file.")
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


def write_whole(path: Path, content: bytes) -> None:
    """Writes a file whole, or leaves what was there."""
    write_all({path: content})


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Writes files that belong together. None is replaced before all are on the disk."""
    partials = {path: path.parent / f".{os.urandom(8).hex()}.partial" for path in contents}
    try:
        for path, partial in partials.items():
            _write_stand_in(partial, contents[path], path)
        for path, partial in partials.items():
            os.replace(partial, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        for partial in partials.values():
            with contextlib.suppress(OSError):
                partial.unlink()


def _write_stand_in(partial: Path, content: bytes, path: Path) -> None:
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and not stat.S_ISREG(mode):  # replacing a device or a pipe would destroy it
        raise InputError(f"cannot write {path}: it is not a regular file")
    with open(partial, "xb") as file:
        if mode is not None:
            os.chmod(partial, stat.S_IMODE(mode))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
