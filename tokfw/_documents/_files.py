"""Tells a file's compression, format and encoding from its name and its first bytes."""

import codecs
import io
import json
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from tokfw._documents._archives import SUFFIXES, Content, compression_of, unpacked
from tokfw._documents._text import check_encoding, encoding_of
from tokfw._errors import InputError, warn

Format = Literal["text", "lines", "jsonl", "parquet"]

_HEAD = 1 << 16
_JSON_SUFFIXES = {".json", ".jsonl", ".jsonlines", ".ldjson", ".ndjson"}
# Each of these is valid UTF-8 at times, and would pass for plain text.
_NOT_DOCUMENTS = {
    rb"(?s).{257}ustar(?:\x0000|  \x00)": "is a tar archive. Unpack it first.",
    rb"PK\x03\x04": "is a zip archive. Unpack it first.",
    rb"ARROW1\x00\x00|\xff\xff\xff\xff": "is an Arrow file. Save it as Parquet.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
}


class InputFile(NamedTuple):
    """A file as it was when it was examined. In the format "lines", each line of text is a document."""

    path: str
    size: int
    modified: int
    format: Format
    compression: str | None = None
    encoding: str = "utf-8"
    mark: int = 0
    """The length of its byte-order mark."""

    @property
    def unit(self) -> str:
        return "row" if self.format == "parquet" else "line"


def examine(paths: Iterable[Path], encoding: str | None = None, lines: bool = False) -> list[InputFile]:
    if encoding is not None:
        check_encoding(encoding)
    files = []
    for path in paths:
        try:
            files.append(_examine(path, encoding, "lines" if lines else "text"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
    _warn_of_strays(files)
    return files


def _examine(path: Path, encoding: str | None, plain: Format) -> InputFile:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file.")
    known = os.fspath(path), status.st_size, status.st_mtime_ns
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        compression = compression_of(file.peek(), suffix)
        head = io.BufferedReader(Content(unpacked(file, compression))).read(_HEAD)
    suffix = Path(path.stem).suffix.lower() if suffix in SUFFIXES else suffix
    for magic, what in _NOT_DOCUMENTS.items():
        if re.match(magic, head):
            raise InputError(f"{path} {what}")
    if suffix == ".parquet" or head.startswith((b"PAR1\x15", b"PAR1\x19")):
        if compression:
            raise InputError(f"{path} is Parquet inside a {compression} archive. Unpack it first.")
        return InputFile(*known, "parquet")
    codec, mark = encoding_of(head, encoding)
    start = head[mark:].decode(codec, "replace").lstrip()
    is_json = suffix in _JSON_SUFFIXES or (suffix != ".txt" and _starts_with_a_record(start, len(head)))
    if is_json:
        _check_layout(path, start)
    if (is_json or plain == "lines") and "\r" in start.rstrip() and "\n" not in start.rstrip():
        raise InputError(f"{path} ends its lines with CR alone. Convert it, as with: tr '\\r' '\\n'")
    return InputFile(*known, "jsonl" if is_json else plain, compression, codecs.lookup(codec).name, mark)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _starts_with_a_record(start: str, head_size: int) -> bool:
    first, newline, _ = start.partition("\n")
    is_cut = not newline and head_size == _HEAD
    return bool(re.match(r'\{\s*"', first)) and (is_cut or _is_json(first))


def _check_layout(path: Path, start: str) -> None:
    """Refuses JSON that is not one record a line, of which every line would be bad."""
    first, _, rest = start.partition("\n")
    if re.match(r'\[\s*[{"\]]', start) and not (_is_json(first) and rest.strip()):
        raise InputError(f"{path} is a JSON array, not JSON Lines. Convert it, as with: jq -c '.[]'")
    if re.match(r'\{\s*\n\s*"', start):
        raise InputError(f"{path} is JSON over several lines, not JSON Lines. Convert it, as with: jq -c .")


def _warn_of_strays(files: list[InputFile]) -> None:
    """A data set's folder often holds a README or a licence too."""
    plain = [file for file in files if file.format in ("text", "lines") and file.size]
    strays = [file.path for file in plain if ".txt" not in Path(file.path.lower()).suffixes]
    if strays and any(file.format in ("jsonl", "parquet") for file in files):
        more = f" (as are {len(strays) - 1} more)" if len(strays) > 1 else ""
        warn(f"{strays[0]} is read as plain text{more}. If it is no data, name the inputs with a glob.")
