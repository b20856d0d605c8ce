"""Tells a file's compression, format and encoding from its name and its first bytes."""

import codecs
import io
import json
import re
import shutil
import sys
from pathlib import PurePath

from tokfw._display import escaped
from tokfw._documents import _csv
from tokfw._documents._archives import SUFFIXES, Content, compression_of, unpacked
from tokfw._documents._batches import Field, Format, InputFile
from tokfw._documents._finding import STANDARD_INPUT
from tokfw._documents._stores import is_url, parts_of, reading, store_of
from tokfw._documents._text import SPOIL, check_encoding, may_be_utf_16, warn_of_nuls
from tokfw._errors import InputError, warn
from tokfw.files import codec_of

_HEAD = 1 << 16
_JSON_SUFFIXES = {".json", ".jsonl", ".jsonlines", ".ldjson", ".ndjson"}
_CSV_SUFFIXES = {".csv", ".tsv", ".tab"}
_MARKUP_SUFFIXES = {".htm", ".html", ".xhtml", ".xml"}
# How JSON can start. Where no suffix vouches for it, only the stricter patterns count.
_RECORD, _INDENTED_RECORD = r'\{\s*"', r'\{\s*\n\s*"'
_ARRAY, _ARRAY_OF_RECORDS = r'\[\s*([{"\]]|\Z)', r'\[\s*(\{\s*"|\]\Z)'
_MESSAGES = r'\[\s*\{\s*"(role|content)"'
# Each of these is valid UTF-8 at times, and would pass for plain text.
_NOT_DOCUMENTS = {
    rb"(?s).{257}ustar(?:\x0000|  \x00)": "is a tar archive. Unpack it first.",
    rb"PK\x03\x04": "is a zip archive. Unpack it first or, if it is a spreadsheet, save it as CSV.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
}
# What servers send in the place of a file: a page of HTML or XML, or a line such as "404: Not Found".
_ERROR_PAGE = (
    r"(?is)<[!?a-z]|(?=.{0,2000}\Z).*\b([45]\d\d|errors?|not found|forbidden|denied|unauthori[sz]ed|invalid"
    r"|restricted|expired|unavailable|too many|bad (gateway|request)|timed? ?out)\b"
)


def examine(
    paths: list[str], field: Field, encoding: str | None = None, lines: bool = False, copy: str = ""
) -> list[InputFile]:
    """What each file is. Standard input is first saved as `copy`, to be read more than once."""
    if encoding is not None:
        check_encoding(encoding)
    examiner = _Examiner(field, encoding, lines, copy)
    if any(map(is_url, paths)):  # each takes a few requests
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(16) as pool:
            files = list(pool.map(examiner.examine, paths))
    else:
        files = list(map(examiner.examine, paths))
    if examiner.with_nuls:
        warn_of_nuls(_first_of(examiner.with_nuls))
    if examiner.unpacked:
        warn(f"{_first_of(examiner.unpacked)} is not compressed, despite its name, and is read as plain text")
    if examiner.maybe_records:
        warn(
            f"{_first_of(examiner.maybe_records)} is read as one document. --lines makes one of each line. "
            f'A table needs the column "{field.name}" and, if it is a file, the suffix .csv or .tsv.'
        )
    _warn_of_text_among_records(files)
    return files


def head_of(path: str) -> tuple[str | None, bytes]:
    """A file's compression, and the start of its content with that undone."""
    with store_of(path).open(path, _HEAD) as stored:
        compression = compression_of(stored.peek(), PurePath(parts_of(path)[-1]).suffix.lower())
        return compression, io.BufferedReader(Content(unpacked(stored, compression))).read(_HEAD)


class _Examiner:
    """Examines files, and collects the names of those that deserve a warning."""

    def __init__(self, field: Field, encoding: str | None, lines: bool, copy: str) -> None:
        self._field, self._encoding, self._lines, self._copy = field, encoding, lines, copy
        self.with_nuls: list[str] = []
        self.unpacked: list[str] = []
        self.maybe_records: list[str] = []

    def examine(self, path: str) -> InputFile:
        """What a file is. Content that cannot be documents is an InputError."""
        is_piped = path == STANDARD_INPUT
        name, file_name = ("standard input", "") if is_piped else (path, parts_of(path)[-1].lower())
        if is_piped:
            path = _save_standard_input(self._copy)
        with reading(name):
            status = store_of(path).status(path)
            compression, head = head_of(path)
        named_as_archive = PurePath(file_name).suffix in SUFFIXES
        suffix = PurePath(PurePath(file_name).stem if named_as_archive else file_name).suffix
        for magic, what in _NOT_DOCUMENTS.items():
            if re.match(magic, head):
                raise _refusal(name, what)
        if columnar := _columnar_format(suffix, head):
            if compression:
                raise _refusal(
                    name, f"is {columnar.title()} inside a {compression} archive. Unpack it first."
                )
            return InputFile(path, name, status, columnar, unit="row")

        # The readers drop a mark of UTF-8 wherever it starts a line, since files joined by `cat` keep theirs.
        codec = codecs.lookup(codec_of(head, self._encoding)).name.removesuffix("-sig")
        start = head.decode(codec, SPOIL).removeprefix("\ufeff").strip()
        format = self._text_format(suffix, start, len(head) == _HEAD, is_piped)
        if named_as_archive and not compression:
            self._check_unpacked(name, suffix, start, format)
        if format in ("jsonl", "lines") and "\r" in start and "\n" not in start:
            raise _refusal(name, "ends its lines with CR alone. Convert it, as with: tr '\\r' '\\n'")
        if self._field.chat and format in ("text", "lines") and start:
            raise _refusal(name, "is plain text, and conversations must be records, as in JSON Lines.")
        first, _, rest = start.partition("\n")
        if format == "text" and rest and (is_piped or _csv.is_header(first, self._field.name)):
            self.maybe_records.append(name)
        if may_be_utf_16(head, self._encoding):
            self.with_nuls.append(name)
        unit = "item" if format == "json" and "\n" not in start else "line"
        return InputFile(path, name, status, format, compression, codec, unit)

    def _text_format(self, suffix: str, start: str, is_cut: bool, is_piped: bool) -> Format:
        """The format of a file whose text begins with `start`, and goes on beyond that if `is_cut`."""
        first, _, rest = start.partition("\n")
        is_named_json = suffix in _JSON_SUFFIXES
        starts_with_a_value = _is_json(first) or (is_cut and not rest)
        if is_named_json or is_piped or (not suffix and not self._lines):
            if re.match(_ARRAY if is_named_json else _ARRAY_OF_RECORDS, start):
                # An array can also be the first of many lines: a conversation, or else a bad record.
                is_conversation = self._field.chat and starts_with_a_value and re.match(_MESSAGES, first)
                is_one_of_many = suffix not in ("", ".json") and rest and _is_json(first)
                return "jsonl" if is_conversation or is_one_of_many else "json"
            if re.match(_INDENTED_RECORD, start) and (is_named_json or is_piped):
                return "json"
        if is_named_json or (suffix != ".txt" and re.match(_RECORD, first) and starts_with_a_value):
            return "jsonl"
        if self._lines:
            return "lines"
        if suffix in _CSV_SUFFIXES or (suffix == "" and _csv.is_header(first, self._field.name)):
            return "csv"
        return "text"

    def _check_unpacked(self, name: str, suffix: str, start: str, format: Format) -> None:
        """A file with an archive's name that is none has been unpacked, or its download has failed."""
        is_plain = format in ("text", "lines")
        # A page in the place of records fails as a record too, but that error would not name the cause.
        is_suspect = suffix not in _MARKUP_SUFFIXES if is_plain else start.startswith("<")
        if is_suspect and re.match(_ERROR_PAGE, start):
            raise _refusal(
                name,
                f"is no archive, and looks like a server's error page: it starts with {start[:40]!r}. "
                "Get the file again or, if this is its true text, take the archive's suffix off its name.",
            )
        if is_plain:
            self.unpacked.append(name)


def _refusal(name: str, what: str) -> InputError:
    return InputError(f"{escaped(name)} {what}")


def _save_standard_input(path: str) -> str:
    if sys.stdin is None:
        raise InputError("standard input is closed")
    if sys.stdin.isatty():
        print("Reading standard input; Ctrl-D ends it.", file=sys.stderr)
    with open(path, "wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return path


def _columnar_format(suffix: str, head: bytes) -> Format | None:
    if head.startswith((b"PAR1\x15", b"PAR1\x19")):
        return "parquet"
    if head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")) or suffix in (".arrow", ".arrows", ".feather"):
        return "arrow"
    return "parquet" if suffix == ".parquet" else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=float)
    except (ValueError, RecursionError):
        return False
    return True


def _first_of(names: list[str]) -> str:
    return escaped(min(names)) + (f" (like {len(names) - 1} more)" if len(names) > 1 else "")


def _warn_of_text_among_records(files: list[InputFile]) -> None:
    """A file of notes or a script may lie among the data, under a name that marks no stray."""
    plain = [file for file in files if file.format in ("text", "lines")]
    odd = [file.name for file in plain if file.size and ".txt" not in PurePath(file.name.lower()).suffixes]
    if odd and len(plain) < len(files):
        warn(f"{_first_of(odd)} is read as plain text. If it is no data, name the inputs with a glob.")
