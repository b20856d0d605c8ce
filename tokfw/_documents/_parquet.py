"""Reads a Parquet file. Workers can share one, since its footer says where each row group lies."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from tokfw._documents._batches import Block, Field, InputFile, Piece, bad_block
from tokfw._documents._columns import (
    MOST_ROWS_IN_A_BLOCK,
    Unreadable,
    block_of,
    columns_for,
    damage_of,
    pyarrow,
)
from tokfw._documents._stores import store_of

# A piece that starts inside a row group must decode all the rows before it, so such pieces are few.
_MOST_PIECES_IN_A_GROUP = 4


class _Group(NamedTuple):
    """A row group: its rows, and the field's bytes with compression undone."""

    number: int
    start: int
    end: int
    size: int


class _Table:
    """An open file, with the columns to read and the row groups that are not empty."""

    def __init__(self, stored: io.BufferedReader, field: Field) -> None:
        arrow = pyarrow()
        try:
            self._file = arrow.parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False)
            self._columns = columns_for(field, self._file.schema_arrow)
        except (arrow.ArrowException, OSError, UnicodeError) as error:
            raise Unreadable(f"the file is cut off, damaged or not Parquet ({damage_of(error)})") from error
        self._field = field
        self.groups = list(self._groups())

    def _groups(self) -> Iterator[_Group]:
        # A nested column is stored as one column for each leaf, such as messages.list.element.role.
        name, paths = self._field.name, [column.path for column in self._file.schema]
        leaves = [i for i, path in enumerate(paths) if path == name or path.startswith(f"{name}.")]
        row = 0
        for number in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(number)
            if group.num_rows:
                size = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
                yield _Group(number, row, row + group.num_rows, max(size, 1))
            row += group.num_rows

    def blocks(self, group: _Group, wanted: range, size: int, stored_per_row: float) -> Iterator[Block]:
        """The wanted rows of a group. Damage costs the rest of this group, and no other."""
        row = group.start
        step = max(1, min(size * (group.end - group.start) // group.size, MOST_ROWS_IN_A_BLOCK))
        try:
            for batch in self._file.iter_batches(step, [group.number], self._columns, use_threads=False):
                first, row = max(row, wanted.start), row + len(batch)
                if first < row:
                    rows: Any = batch[first - row :][: wanted.stop - first]
                    yield block_of(rows, first + 1, self._field, stored_per_row)
                if row >= wanted.stop:
                    return
            damage = "its row group ends early"
        except (pyarrow().ArrowException, OSError) as error:
            damage = damage_of(error)
        reason = f"the file is damaged, so the rows from here to {wanted.stop} are missing ({damage})"
        yield bad_block(max(row, wanted.start) + 1, reason)


def divide(file: InputFile, field: Field, size: int) -> list[Piece]:
    try:
        with store_of(file.path).open(file.path) as stored:
            groups = _Table(stored, field).groups
    except Unreadable:  # reading it will say why
        groups = []
    pieces: list[Piece] = []
    for _, first, last, group_size in groups:
        count = max(1, min((group_size + size // 2) // size, _MOST_PIECES_IN_A_GROUP, last - first))
        if count == 1 and pieces and pieces[-1].size + group_size // 2 <= size:
            pieces[-1] = pieces[-1]._replace(size=pieces[-1].size + group_size, end=last)
        else:
            cuts = [first + (last - first) * i // count for i in range(count + 1)]
            pieces += [Piece(file, group_size // count, start, end) for start, end in pairwise(cuts)]
    return pieces or [Piece(file, 0)]


def blocks(piece: Piece, stored: io.BufferedReader, field: Field, size: int) -> Iterator[Block]:
    try:
        table = _Table(stored, field)
    except Unreadable as error:
        yield bad_block(0, str(error))
        return
    for group in table.groups:
        if wanted := range(max(group.start, piece.start), min(group.end, piece.end or group.end)):
            yield from table.blocks(group, wanted, size, piece.file.size / table.groups[-1].end)
