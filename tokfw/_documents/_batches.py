"""What the readers take and give."""

from collections.abc import Callable
from typing import NamedTuple

from tokfw._documents._files import InputFile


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
        return f"{file.path}{place}: {self.reason}"


class Batch(NamedTuple):
    """Documents, the line or row of each, and what was bad between them.

    Lines count from 1 at the start of the piece, and rows from 1 at the start of the file.
    A text may still hold a lone surrogate: encoding finds that at no cost, and a check here would not.
    """

    texts: list[str]
    lines: list[int]
    bad: list[Bad]


class Block(NamedTuple):
    """Input that is read and not yet parsed, so that a run which resumes passes over it quickly.

    `size` counts its bytes with compression undone, and `stored` about what they take in the file.
    `lines` is how many lines it has.
    """

    parse: Callable[[], Batch]
    size: int = 0
    stored: int = 0
    lines: int = 0


def bad_block(line: int, reason: str) -> Block:
    return Block(lambda: Batch([], [], [Bad(line, reason)]))
