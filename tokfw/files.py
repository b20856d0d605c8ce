"""Reading users' files and writing whole ones, for format plugins."""

import codecs
import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from tokfw._errors import InputError, LoadError

__all__ = ["Folder", "read_bytes", "read_json", "read_text"]

# The largest tokenizer files in use have about 35 MB.
_MAX_BYTES = 512 << 20
_GZIP = b"\x1f\x8b"


class Folder:
    """The files that lie beside a tokenizer. Those of a hub model are downloaded as they are asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, name: str) -> Path | None:
        """The file of this name, if there is one."""
        return self._path / name if (self._path / name).is_file() else None

    def glob(self, pattern: str) -> list[Path]:
        """The files that match a pattern, in the order of their names."""
        return sorted(path for path in self._path.glob(pattern) if path.is_file())


def _read(path: Path, limit: int) -> bytes:
    """Up to `limit` bytes of a file's content, with gzip undone."""
    try:
        with open(path, "rb") as file:
            return _unzip(file, limit) if file.peek(2)[:2] == _GZIP else _take(file, limit)
    except OSError as error:
        raise LoadError(f"cannot read {path.name}: {error.strerror or error}") from error


def _take(file: IO[bytes], limit: int) -> bytes:
    # One read of `limit` bytes would reserve them all, however small the file is.
    parts = []
    while limit and (part := file.read(min(limit, 1 << 26))):
        parts.append(part)
        limit -= len(part)
    return b"".join(parts)


def _unzip(file: IO[bytes], limit: int) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(file) as content:
            return _take(content, limit)  # type: ignore[arg-type]
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LoadError(f"the gzip data is cut off or damaged ({error}). Get the file again.") from error


def _head(path: Path) -> bytes:
    """The start of a file as `tokfw_read` gets it: with gzip and a byte-order mark undone."""
    head = _read(path, 4096)
    if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return head.decode("utf-16", "replace").encode()
    return head.removeprefix(codecs.BOM_UTF8)


def read_bytes(path: Path) -> bytes:
    """A file's content, with gzip undone."""
    content = _read(path, _MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise LoadError(f"{path.name} holds more than {_MAX_BYTES >> 20} MB, the limit for a tokenizer's file")
    return content


def read_text(path: Path) -> str:
    """A file's text, in UTF-8 or, after a byte-order mark, UTF-16. Line ends are kept."""
    content = read_bytes(path)
    utf16 = content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        return content.decode("utf-16") if utf16 else content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        encoding = "UTF-16" if utf16 else "UTF-8"
        raise LoadError(f"{path.name} is not {encoding}: {error.reason} at byte {error.start}") from error


def read_json(path: Path, parse_float: Callable[[str], Any] | None = None) -> Any:
    """The value in a JSON file."""
    text = read_text(path)
    try:
        return json.loads(text, parse_float=parse_float)
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise LoadError(f"{path.name} is cut off: its JSON ends too early. Get the file again.") from error
        raise LoadError(f"{path.name} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise LoadError(f"{path.name} is nested too deeply") from error
    except ValueError as error:  # a number with thousands of digits
        raise LoadError(f"{path.name} is not valid JSON: {error}") from error


def _write_whole(path: Path, content: bytes) -> None:
    """Writes a file whole, or leaves what was there."""
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
