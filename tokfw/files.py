"""Reading a tokenizer's files, for format plugins. Each reader undoes gzip and keeps to tokfw's limits."""

import codecs
import contextlib
import json
import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from tokfw._errors import LoadError

__all__ = ["Folder", "parse_json", "read_bytes", "read_json", "read_lines", "read_text"]

# The largest tokenizers in use have about 35 MB, a million tokens, and three million values in their JSON.
MAX_BYTES = 256 << 20
MAX_TOKENS = 1 << 22
_MAX_JSON_VALUES = 1 << 24

_HEAD_BYTES = 4096
# Each of these codecs drops its mark. UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_CODECS_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Folder:
    """The files that lie beside a tokenizer. Those of a hub model are downloaded as they are asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, name: str) -> Path | None:
        """The file of this name, if there is one. A broken link counts, so that reading it is an error."""
        path = self._path / name
        return path if os.path.lexists(path) and not os.path.isdir(path) else None

    def names(self, pattern: str) -> list[str]:
        """The sorted names of the files that match a pattern, without hidden ones. Nothing is downloaded."""
        paths = (path for path in self._path.glob(pattern) if not os.path.isdir(path))
        names = (path.relative_to(self._path).as_posix() for path in paths)
        return sorted(name for name in names if "/." not in f"/{name}")

    def glob(self, pattern: str) -> list[Path]:
        """The files that have these `names`."""
        return [path for name in self.names(pattern) if (path := self.find(name))]

    def may_hide(self, name: str) -> bool:
        """Whether a file may exist though `find` gives None, as in a cache that stands in for the hub."""
        return False

    def _complete(self, name: str) -> Path:
        """The path of a file or of a folder in this one, with all that belongs to it on the disk."""
        return self._path / name


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's content, with gzip undone."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe could wait for ever
            raise LoadError(f"{path.name} is not a regular file. Save its content to one first.")
        with open(path, "rb") as file:
            is_gzip = file.peek(2)[:2] == b"\x1f\x8b"
            with _unzipped(file, path) if is_gzip else file as content:
                yield content
    except OSError as error:
        if isinstance(error, FileNotFoundError) and os.path.islink(path):
            raise LoadError(f"{path.name} is a link to a file that is gone. Get the file again.") from error
        raise LoadError(f"{path.name} cannot be read: {error.strerror or error}") from error


@contextlib.contextmanager
def _unzipped(file: IO[bytes], path: Path) -> Iterator[Any]:
    import gzip
    import zlib

    try:
        with gzip.open(file) as content:
            yield content
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LoadError(f"{path.name} is cut off or damaged (gzip: {error}). Get the file again.") from error


def codec_of(head: bytes, encoding: str | None = None) -> str:
    """The codec that decodes a file that starts with `head`, and drops its byte-order mark.

    A mark wins over `encoding`, so that one option serves a mix of old files and marked ones.
    With neither, the file is UTF-8, or UTF-16 if most of every second byte is NUL.
    """
    for mark, codec in _CODECS_BY_MARK.items():
        if head.startswith(mark):
            return codec
    if encoding is not None:
        return encoding
    halves = head[0:_HEAD_BYTES:2], head[1:_HEAD_BYTES:2]
    even_is_nul, odd_is_nul = (2 * half.count(0) > max(len(half), 2) for half in halves)
    if even_is_nul == odd_is_nul:
        return "utf-8"
    return "utf-16-le" if odd_is_nul else "utf-16-be"


def read_head(path: Path) -> bytes:
    """The start of a file as `tokfw_read` gets it: with gzip and a byte-order mark undone."""
    with _opened(path) as content:
        head = content.read(_HEAD_BYTES)
    ends = len(head) < _HEAD_BYTES
    if (codec := codec_of(head, "utf-8")) != "utf-8":  # with no mark, the file may well be binary
        head = head.decode(codec, "replace").encode()
    if ends and not head.strip():
        raise _empty(path)
    return head


def _empty(path: Path) -> LoadError:
    return LoadError(f"{path.name} is empty. Get the file again.")


def refuse_failed_download(text: str, path: Path) -> None:
    """Raises if `text`, the start of a file, is what a download leaves in the place of the real content."""
    start = text[:100].lstrip().lower()
    if start.startswith("version https://git-lfs"):
        raise LoadError(f"{path.name} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    if start.startswith(("<!doctype html", "<html", "<head>")):
        raise LoadError(
            f"{path.name} is an HTML page, not the file itself. Download the raw file, or load the hub id."
        )


def read_bytes(path: Path) -> bytes:
    """A file's content."""
    with _opened(path) as content:
        # Seeking measures gzip data without keeping any, so a bomb costs no memory.
        content.seek(MAX_BYTES)
        if content.read(1):
            raise LoadError(
                f"{path.name} holds more than {MAX_BYTES >> 20} MB, the limit for a tokenizer's file. "
                "Check that it is the right file."
            )
        content.seek(0)
        return content.read()


def read_text(path: Path) -> str:
    """A file's text, in UTF-8 or, after a byte-order mark, UTF-16 or UTF-32. Line ends are kept."""
    content = read_bytes(path)
    codec = codec_of(content, "utf-8")
    try:
        text = content.decode(codec)
    except UnicodeDecodeError as error:
        if error.reason in ("unexpected end of data", "truncated data"):
            raise LoadError(f"{path.name} is cut off inside a character. Get the file again.") from error
        position = error.start + len(content) - len(error.object)  # the mark counts too
        raise LoadError(
            f"{path.name} is not {codec.removesuffix('-sig').upper()}: {error.reason} at byte {position}. "
            "Save it as UTF-8, or get it again."
        ) from error
    refuse_failed_download(text, path)
    return text


def read_lines(path: Path) -> list[str]:
    """The lines of a file that has one for each token or merge, without blank ones at its end."""
    text = read_text(path).rstrip(" \t\r\n")
    if not text:
        raise _empty(path)
    end = "\n" if "\n" in text else "\r"
    if text.count(end) >= MAX_TOKENS:
        raise LoadError(f"{path.name} has more than {MAX_TOKENS:,} lines, the limit for a vocabulary")
    return text.replace("\r\n", "\n").split(end)


def read_json(path: Path, parse_float: Callable[[str], Any] | None = None) -> Any:
    """The value in a JSON file."""
    text = read_text(path)
    if not text or text.isspace():
        raise _empty(path)
    return parse_json(text, path.name, parse_float)


def parse_json(text: str, name: str, parse_float: Callable[[str], Any] | None = None) -> Any:
    """The value in a JSON text. Errors call the text `name`."""
    # Parsing takes up to 30 times the text's size in memory, so punctuation is counted beforehand.
    if len(text) > 4 * MAX_TOKENS:
        if text.count(":") > MAX_TOKENS:
            raise LoadError(f"{name} has more than {MAX_TOKENS:,} keys, the limit for a vocabulary")
        if sum(map(text.count, ",[{")) > _MAX_JSON_VALUES:
            raise LoadError(f"{name} has more than {_MAX_JSON_VALUES:,} values, the limit for JSON")
    try:
        return json.loads(text, parse_float=parse_float)
    except RecursionError:
        raise LoadError(f"{name} is nested too deeply") from None
    except json.JSONDecodeError as error:
        if error.msg == "Expecting value" and not text[: error.pos].strip():
            raise LoadError(f"{name} is not JSON. It starts with {text[:24]!r}.") from error
        if _ends_early(error):
            raise LoadError(f"{name} is cut off: its JSON ends too early. Get the file again.") from error
        raise LoadError(f"{name} is not valid JSON: {error}") from error
    except ValueError as error:  # a number with thousands of digits
        raise LoadError(f"{name} is not valid JSON: {error}") from error


def _ends_early(error: json.JSONDecodeError) -> bool:
    """Whether the text stops where more must follow, or inside a string, a number, an escape or a word."""
    if error.msg.startswith("Unterminated"):
        return True
    rest = error.doc[error.pos :].rstrip()
    inside_word = any(word.startswith(rest) for word in ("true", "false", "null"))
    inside_number_or_escape = re.fullmatch(r"[-+.eE]{1,2}|\\?u[0-9a-fA-F]{0,4}", rest) is not None
    return error.msg != "Extra data" and (inside_word or inside_number_or_escape)
