"""Reads one column of a CSV or TSV file, as spreadsheets and data frames save them.

Nothing is sniffed: the header is the line in which some delimiter sets off the wanted column's name.
"""

import functools
import importlib.util
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from tokfw._display import counted
from tokfw._documents._archives import Content, Damaged, decoded, unpacked
from tokfw._documents._batches import BadRecord, Block, Field, InputFile, bad_block
from tokfw._documents._records import CHAT_EXTRAS, document_of, missing_field, wrongly_encoded
from tokfw._documents._streams import Record, in_blocks
from tokfw._documents._text import SPOILT

_DELIMITERS = ",\t;|"
# A file of one column is not split at all, since its writer may not have quoted commas. No text has this.
_NO_DELIMITER = "\ud800"
_MOST_TITLES = 20
# Text in which a cell has opened a quote, and not closed it.
_OPEN_QUOTE = re.compile(r'(?:[^"]++|"(?:[^"]++|"")*+")*+(?<![^,;|\t])"(?:[^"]++|"")*+')
# This stops a quote that is never closed from drawing the rest of a large file into memory.
_MOST_CHARACTERS_IN_A_CELL = 100_000_000


@functools.cache
def _parser() -> Any:
    """A private copy of the csv module's core. Its limit on a cell is 128 kB, and is global to the module."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_MOST_CHARACTERS_IN_A_CELL)
    return module


class _Header(NamedTuple):
    """The columns' names, and how the lines are split."""

    names: list[str]
    delimiter: str
    is_spaced: bool
    """Whether a space follows each delimiter, as when a person has typed the file."""


def _names_in(line: str, delimiter: str) -> list[str]:
    try:
        cells: list[str] = next(_parser().reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except _parser().Error:
        return []
    return [cell.strip() for cell in cells]


def _columns_named(field: str, names: list[str]) -> list[int]:
    """People write headers in any case, so case counts only where it tells two columns apart."""
    exact = [i for i, name in enumerate(names) if name == field]
    return exact or [i for i, name in enumerate(names) if name.casefold() == field.casefold()]


def _as_header(line: str, field: str, delimiters: str) -> _Header | None:
    for delimiter in delimiters:
        names = _names_in(line, delimiter)
        if _columns_named(field, names) and (len(names) > 1 or delimiter == _NO_DELIMITER):
            return _Header(names, delimiter, line.count(delimiter + " ") == len(names) - 1 > 0)
    return None


def is_header(line: str, field: str) -> bool:
    """Whether a line names several columns with the field among them, and is no prose with commas."""
    header = _as_header(line, field, _DELIMITERS)
    return header is not None and f"{header.delimiter} " not in line


def _first_rows(lines: Iterator[str]) -> Iterator[tuple[str, int]]:
    """Each row's text, and the number of its last line. A heading in quotes may take a few lines."""
    number = 0
    for line in lines:
        parts = [line]
        while (
            _OPEN_QUOTE.fullmatch("".join(parts)) and len(parts) < _MOST_TITLES and (more := next(lines, ""))
        ):
            parts.append(more)
        number += len(parts)
        yield "".join(parts), number


def _read_header(lines: Iterator[str], field: str) -> tuple[_Header, int]:
    """The header and the number of its line. Empty rows and titles, which fill one cell, may stand above."""
    above: list[str] = []
    delimiters = _DELIMITERS
    for line, number in _first_rows(lines):
        if len(above) > _MOST_TITLES:
            break
        if stated := re.fullmatch(r'"?sep=(.)"?[\r\n]*', line):  # a hint that is meant for Excel
            delimiters = stated[1]
        elif header := _as_header(line, field, delimiters + ("" if above else _NO_DELIMITER)):
            if any(_is_a_row(title, header) for title in above):
                break
            if len(_columns_named(field, header.names)) > 1:
                raise BadRecord(f'the header has the field "{field}" twice. Rename one of the columns.')
            return header, number
        elif line.strip(delimiters + '" \r\n'):
            above.append(line)
    if not above:
        return _Header([field], _NO_DELIMITER, False), 0  # the file is empty
    names = max((_names_in(above[0], delimiter) for delimiter in delimiters), key=len)
    raise BadRecord(f"{missing_field(field, names)} The first row must name the columns, or use --lines.")


def _is_a_row(line: str, header: _Header) -> bool:
    """Whether a line fills the columns as data does. In a file with no header, a cell may equal the field."""
    cells = _names_in(line, header.delimiter)
    return len(cells) >= len(header.names) and sum(map(bool, cells)) > 1 and not line.startswith("#")


def _lines_of(file: InputFile, stored: io.BufferedReader) -> Iterator[str]:
    """Each line with its end, which may be LF, CRLF or CR."""
    texts = decoded(unpacked(stored, file.compression), file.encoding)
    content = Content(text.encode(errors="surrogatepass") for text in texts)
    for line in io.TextIOWrapper(io.BufferedReader(content), "utf-8-sig", "surrogatepass", newline=""):
        if not content.damage or line.endswith(("\n", "\r")):
            yield line
    if content.damage:
        raise Damaged(content.damage)


def blocks(file: InputFile, stored: io.BufferedReader, field: Field, size: int) -> Iterator[Block]:
    lines = _lines_of(file, stored)
    try:
        header, number = _read_header(lines, field.name)
    except (BadRecord, Damaged) as error:
        yield bad_block(0, str(error))
        return
    wanted = [field.name, *CHAT_EXTRAS] if field.chat else [field.name]
    columns = {name: found[0] for name in wanted if (found := _columns_named(name, header.names))}
    width = len(header.names)
    least = max(i for i, name in enumerate(header.names) if name) + 1  # a header may end in a delimiter

    def document(cells: list[str]) -> Any:
        is_blank = not any(cell and not cell.isspace() for cell in cells)
        # With one column, writers tell an empty text from a blank line by putting it in quotes.
        if (is_blank and (width, cells) != (1, [""])) or _repeats_the_header(cells, header):
            return None
        if len(cells) < least or any(cells[width:]):
            raise BadRecord(
                f"the row has {counted(len(cells), 'cell')} and the header has {width}. "
                f"A cell that holds {header.delimiter!r} or a line break must stand in quotes."
            )
        return document_of({name: cells[i] for name, i in columns.items()}, field)

    yield from in_blocks(_Rows(lines, header, number + 1, file.encoding).records(), document, stored, size)


def _repeats_the_header(cells: list[str], header: _Header) -> bool:
    """As it does in files that were joined by `cat`."""
    if not 1 < len(cells) == len(header.names) or cells[-1].strip() != header.names[-1]:
        return False
    return [cell.strip('\ufeff" ') for cell in cells] == header.names


class _Rows:
    """Splits the lines after the header into rows of cells.

    TSV comes in two kinds. Spreadsheets quote cells as in CSV, and many data sets never quote, so that a
    cell may start with a quote as text. The first cell that starts with one decides which kind a file is.
    """

    def __init__(self, lines: Iterator[str], header: _Header, number: int, encoding: str) -> None:
        self._lines, self._header, self._number, self._encoding = lines, header, number, encoding
        self._taken: list[str] = []  # the lines of the row that is being read
        self._may_be_unquoted = header.delimiter == "\t"

    def records(self) -> Iterator[Record]:
        rows = self._reader(self._lines, _parser().QUOTE_MINIMAL)
        while True:
            try:
                cells = next(rows)
            except StopIteration:
                return
            except Damaged as error:
                yield self._record(BadRecord(f"{error}, so this line and all after it are missing"))
                return
            except _parser().Error as error:
                if self._may_be_unquoted and self._taken[0].count("\t") == len(self._header.names) - 1:
                    again, self._taken, self._may_be_unquoted = self._taken, [], False
                    rows = self._reader(chain(again, self._lines), _parser().QUOTE_NONE)
                else:
                    yield self._record(self._misquoted(error))
            else:
                yield self._record(cells)

    def _reader(self, lines: Iterable[str], quoting: int) -> Any:
        def noted(line: str) -> str:
            self._taken.append(line)
            return line

        options = {"delimiter": self._header.delimiter, "skipinitialspace": self._header.is_spaced}
        return _parser().reader(map(noted, lines), quoting=quoting, strict=True, **options)

    def _record(self, value: list[str] | BadRecord) -> Record:
        source = "".join(self._taken)
        if source.startswith('"') or '\t"' in source:
            self._may_be_unquoted = False
        if SPOILT in source:
            value = wrongly_encoded("the row", self._encoding)
        record = Record(self._number, len(source), value)
        self._number += len(self._taken)
        self._taken = []
        return record

    def _misquoted(self, error: Exception) -> BadRecord:
        last = self._number + len(self._taken) - 1
        if "field limit" in str(error):
            return BadRecord(f"a cell has over {_MOST_CHARACTERS_IN_A_CELL:,} characters by line {last}")
        if "end of data" in str(error):
            return BadRecord("a quote is never closed, so this line and all after it are missing")
        return BadRecord(
            f"text follows a cell's closing quote in line {last}. A quote inside quotes must be doubled."
        )
