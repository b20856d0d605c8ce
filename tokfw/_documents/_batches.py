"""What every reader takes and gives. A file is divided into pieces, and a piece is read in blocks."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeVar

from tokfw._display import escaped
from tokfw._documents._stores import Status

_Raw = TypeVar("_Raw")

Format = Literal["text", "lines", "jsonl", "json", "csv", "parquet", "arrow"]
"""A "text" file is one document, and in "lines" each line is one. The other formats hold records."""


class InputFile(NamedTuple):
    """A file as it was when it was examined."""

    path: str
    name: str
    """What messages call it: its path, or "standard input" if it is a copy of that."""
    status: Status
    format: Format
    compression: str | None = None
    encoding: str = "utf-8"
    unit: str = "line"
    """What is counted to tell a document's place: "line", "row" or "item"."""

    @property
    def size(self) -> int:
        return self.status.size


class Field(NamedTuple):
    """The key or column that holds each record's document. With `chat`, that is a conversation."""

    name: str
    chat: bool = False


class Piece(NamedTuple):
    """The lines that begin in a range of a file's bytes, or a range of a Parquet file's rows.

    `size` estimates its bytes of input, with compression undone.
    """

    file: InputFile
    size: int
    start: int = 0
    end: int | None = None


class Bad(NamedTuple):
    """Input that is no document. `line` is 0 where the whole file is meant."""

    line: int
    reason: str

    def describe(self, file: InputFile) -> str:
        place = f", {file.unit} {self.line}" if self.line else ""
        return escaped(f"{file.name}{place}: {self.reason}")


class BadRecord(Exception):
    """One record is no document. The records after it can still be read."""


class Batch(NamedTuple):
    """Documents, the place of each in its file's unit, and what was bad between them.

    A document is a text or, for a conversation, the arguments of `Chat.encode`.
    Lines count from 1 at the start of the piece, and rows from 1 at the start of the file.
    A text may still hold a lone surrogate: encoding finds that at no cost, and a check here would not.
    """

    texts: list[Any]
    lines: list[int]
    bad: list[Bad]


def batch_of(records: Iterable[tuple[int, _Raw]], document_of: Callable[[_Raw], Any]) -> Batch:
    """The documents of numbered records. `document_of` returns None for a blank one, or raises BadRecord."""
    batch = Batch([], [], [])
    for number, record in records:
        try:
            document = document_of(record)
        except BadRecord as error:
            batch.bad.append(Bad(number, str(error)))
            continue
        if document is not None:
            batch.texts.append(document)
            batch.lines.append(number)
    return batch


class Block(NamedTuple):
    """Input that is read and not yet parsed, so that a run which resumes passes over it quickly.

    `size` counts its bytes with compression undone, and `stored` about what they take in the file.
    `lines` is how many lines it has, where a later piece of the file must know that.
    """

    parse: Callable[[], Batch]
    size: int = 0
    stored: int = 0
    lines: int = 0


def bad_block(line: int, reason: str) -> Block:
    return Block(lambda: Batch([], [], [Bad(line, reason)]))
