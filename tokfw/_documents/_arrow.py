"""Reads Arrow's two formats: the file, which Feather is too, and the stream, which `datasets` saves."""

import io
from collections.abc import Iterator
from typing import Any

from tokfw._documents._batches import Block, Field, InputFile, bad_block
from tokfw._documents._columns import (
    MOST_ROWS_IN_A_BLOCK,
    Unreadable,
    block_of,
    columns_for,
    damage_of,
    pyarrow,
)

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def blocks(file: InputFile, stored: io.BufferedReader, field: Field, size: int) -> Iterator[Block]:
    row = 1
    try:
        for batch in _batches(file, stored, field):
            batch.validate(full=True)  # pyarrow trusts a file's offsets, and wrong ones would crash it
            per_row = batch.nbytes / max(len(batch), 1)
            step = max(1, min(int(size / max(per_row, 1)), MOST_ROWS_IN_A_BLOCK))
            for start in range(0, len(batch), step):
                yield block_of(batch.slice(start, step), row + start, field, per_row)
            row += len(batch)
    except Unreadable as error:
        yield bad_block(0, str(error))
    except (pyarrow().ArrowException, OSError, EOFError, UnicodeError) as error:
        reason = f"the file is cut off, damaged or not Arrow ({damage_of(error)})"
        yield bad_block(row, f"{reason}, so this row and all after it are missing. Get the file again.")


def _batches(file: InputFile, stored: io.BufferedReader, field: Field) -> Iterator[Any]:
    """The record batches, with only the columns that the field needs."""
    arrow = pyarrow()
    if stored.peek().startswith(b"ARROW1"):
        reader = arrow.ipc.open_file(stored)
        columns = columns_for(field, reader.schema)
        yield from (reader.get_batch(i).select(columns) for i in range(reader.num_record_batches))
        return
    # The bounds keep a damaged length from asking for more memory than the file has bytes.
    source = arrow.PythonFile(stored, mode="r").get_stream(0, file.size)
    while True:  # `cat` joins streams, and a reader stops at the end of the first
        reader = arrow.ipc.open_stream(source)
        columns = columns_for(field, reader.schema)
        yield from (batch.select(columns) for batch in reader)
        if stored.tell() == file.size:
            break
    # pyarrow takes a cut between two batches for the end.
    stored.seek(-len(_END_OF_STREAM), io.SEEK_END)
    if stored.read() != _END_OF_STREAM:
        raise EOFError("it lacks the mark that ends a stream")
