"""Reads documents from users' files: plain text, JSON Lines and Parquet, with compression undone."""

from collections.abc import Iterator

from tokfw._documents import _lines, _parquet
from tokfw._documents._batches import Bad, Batch, Block, Piece
from tokfw._documents._files import InputFile, examine
from tokfw._documents._finding import Inputs, find
from tokfw._documents._lines import lines_before
from tokfw._errors import InputError
from tokfw._inputs import as_text

__all__ = [
    "BLOCK_SIZE",
    "Bad",
    "Batch",
    "Block",
    "InputFile",
    "Inputs",
    "Piece",
    "blocks",
    "divide",
    "documents",
    "examine",
    "find",
    "lines_before",
]

# Large enough to hide the cost of a call, and small enough to stay in the processor's cache.
BLOCK_SIZE = 1 << 20


def divide(file: InputFile, field: str, size: int) -> list[Piece]:
    """A file as pieces of about `size` bytes of input. One that must be read from its start stays whole."""
    return _parquet.divide(file, field, size) if file.format == "parquet" else _lines.divide(file, size)


def blocks(piece: Piece, field: str, size: int = BLOCK_SIZE, utf8: bool = False) -> Iterator[Block]:
    """A piece's documents in order, about `size` bytes at a time.

    With `utf8`, a text may be one that only compiled batches and `str()` take.
    """
    try:
        if piece.file.format == "parquet":
            yield from _parquet.blocks(piece, field, size)
        else:
            yield from _lines.blocks(piece, field, size, utf8)
    except OSError as error:
        raise InputError(f"cannot read {piece.file.path}: {error.strerror or error}") from error


def documents(
    inputs: Inputs, *, field: str = "text", encoding: str | None = None, lines: bool = False
) -> Iterator[str]:
    """The documents in files, folders and globs. Bad input is an InputError.

    A plain text file is one document, or with `lines` one for each line that is not blank.
    """
    for file in examine(find(inputs), encoding, lines):
        for block in blocks(Piece(file, file.size), field):
            batch = block.parse()
            if batch.bad:
                raise InputError(batch.bad[0].describe(file))
            for line, text in zip(batch.lines, batch.texts, strict=True):
                try:
                    as_text(text, "the text")
                except InputError as error:
                    raise InputError(Bad(line, str(error)).describe(file)) from None
                yield text
