"""Hands each file to the reader of its format."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from tokfw._display import escaped
from tokfw._documents import _arrow, _csv, _json, _lines, _parquet
from tokfw._documents._batches import Bad, Batch, Block, Field, InputFile, Piece
from tokfw._documents._files import examine
from tokfw._documents._finding import STANDARD_INPUT, Inputs, find, without_strays
from tokfw._documents._stores import reading, store_of
from tokfw._errors import InputError
from tokfw._inputs import as_text

# Large enough to hide the cost of a call, and small enough to stay in the processor's cache.
BLOCK_SIZE = 1 << 20

_READERS_OF_WHOLE_FILES = {"arrow": _arrow.blocks, "csv": _csv.blocks, "json": _json.blocks}


def divide(file: InputFile, field: Field, size: int) -> list[Piece]:
    """A file as pieces of about `size` bytes of input. One that must be read from its start stays whole."""
    with reading(file.name):
        return _parquet.divide(file, field, size) if file.format == "parquet" else _lines.divide(file, size)


def blocks(piece: Piece, field: Field, size: int = BLOCK_SIZE, utf8: bool = False) -> Iterator[Block]:
    """A piece's documents in order, about `size` bytes at a time.

    With `utf8`, a text may be the engine's `Utf8`, which only a compiled pipeline and `str()` take.
    """
    file = piece.file
    with reading(file.name), store_of(file.path).open(file.path) as stored:
        try:
            if file.format in ("jsonl", "lines"):
                yield from _lines.blocks(piece, stored, field, size, utf8)
            elif file.format == "parquet":
                yield from _parquet.blocks(piece, stored, field, size)
            elif file.format == "text":
                yield _lines.whole(file, stored)
            else:
                yield from _READERS_OF_WHOLE_FILES[file.format](file, stored, field, size)
        except MemoryError:
            raise out_of_memory(file) from None


def out_of_memory(file: InputFile) -> InputError:
    cure = " It is one document. --lines makes one of each line." if file.format == "text" else ""
    return InputError(f"{escaped(file.name)}: there is not enough memory for a document in it.{cure}")


@contextlib.contextmanager
def examined(inputs: Inputs, field: Field, encoding: str | None, lines: bool) -> Iterator[list[InputFile]]:
    """The files among the inputs that hold documents. A copy of standard input lasts as long as the block."""
    paths = without_strays(find(inputs))
    with tempfile.TemporaryDirectory() if STANDARD_INPUT in paths else contextlib.nullcontext("") as scratch:
        yield examine(paths, field, encoding, lines, os.path.join(scratch, "input"))


def batches(file: InputFile, field: Field) -> Iterator[Batch]:
    """All of a file's texts, a block at a time. Bad input is an InputError."""
    for block in blocks(Piece(file, file.size), field):
        try:
            batch = block.parse()
        except MemoryError:
            raise out_of_memory(file) from None
        for line, text in zip(batch.lines, batch.texts, strict=True):
            try:
                as_text(text, "the text")
            except InputError as error:
                batch.bad.append(Bad(line, str(error)))
        if batch.bad:
            raise InputError(min(batch.bad).describe(file))
        yield batch
