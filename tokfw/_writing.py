"""Writes files whole, or not at all."""

import contextlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path

from tokfw._errors import InputError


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
