"""Reads one column of a Parquet file."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from tokfw._documents._batches import Bad, Batch, Block, Piece, bad_block
from tokfw._documents._files import InputFile
from tokfw._documents._records import missing_field
from tokfw._errors import missing_extra

# A piece that starts inside a row group must decode all the rows before it, so such pieces are few.
_MOST_PIECES_IN_A_GROUP = 4
# A dictionary hides how large the rows are.
_MOST_ROWS_IN_A_BLOCK = 256


class _Unreadable(Exception):
    pass


class _Group(NamedTuple):
    """A row group: its rows, and the column's bytes with compression undone."""

    number: int
    start: int
    end: int
    size: int


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet  # type: ignore[import-untyped,import-not-found,unused-ignore]
    except ImportError as error:
        raise missing_extra("pyarrow", "parquet") from error
    return pyarrow


def _damage(error: Exception) -> str:
    if isinstance(error, MemoryError) or getattr(error, "errno", None):  # the file is not at fault
        raise error
    return " ".join(str(error).split())


def _open(stored: Any, field: str) -> tuple[Any, list[_Group]]:
    arrow = _pyarrow()
    try:
        table = arrow.parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False)
        names = table.schema_arrow.names
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise _Unreadable(f"the file is cut off, damaged or not Parquet ({_damage(error)})") from error
    if field not in names:
        raise _Unreadable(missing_field(field, names))
    kind = table.schema_arrow.types[names.index(field)]
    values = kind.value_type if arrow.types.is_dictionary(kind) else kind
    if str(values) not in ("string", "large_string", "string_view", "null"):
        raise _Unreadable(f'the field "{field}" has the type {kind}, not text')
    column = [table.schema.column(i).path for i in range(len(table.schema))].index(field)
    groups, row = [], 0
    for number in range(table.num_row_groups):
        group = table.metadata.row_group(number)
        if group.num_rows:
            size = max(group.column(column).total_uncompressed_size, 1)
            groups.append(_Group(number, row, row + group.num_rows, size))
        row += group.num_rows
    return table, groups


def divide(file: InputFile, field: str, size: int) -> list[Piece]:
    try:
        with open(file.path, "rb") as stored:
            _, groups = _open(stored, field)
    except _Unreadable:  # reading it will say why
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


def blocks(piece: Piece, field: str, size: int) -> Iterator[Block]:
    with open(piece.file.path, "rb") as stored:
        try:
            table, groups = _open(stored, field)
        except _Unreadable as error:
            yield bad_block(0, str(error))
            return
        for group in groups:
            wanted = range(max(group.start, piece.start), min(group.end, piece.end or group.end))
            if wanted:
                yield from _group_blocks(table, group, wanted, field, size, piece.file.size / groups[-1].end)


def _group_blocks(
    table: Any, group: _Group, wanted: range, field: str, size: int, stored_per_row: float
) -> Iterator[Block]:
    arrow, row = _pyarrow(), group.start
    step = max(1, min(size * (group.end - group.start) // group.size, _MOST_ROWS_IN_A_BLOCK))
    try:
        for batch in table.iter_batches(step, [group.number], [field], use_threads=False):
            first, row = max(row, wanted.start), row + len(batch)
            if first < row:
                column = batch.column(field)[first - row :][: wanted.stop - first]
                values = column.cast(arrow.large_binary()).to_pylist()  # pyarrow has not checked the UTF-8
                length = sum(map(len, filter(None, values))) + len(values)
                yield Block(
                    partial(_parse, values, first + 1, field), length, int(len(values) * stored_per_row)
                )
            if row >= wanted.stop:
                return
        damage = "its row group ends early"
    except (arrow.ArrowException, OSError) as error:
        damage = _damage(error)
    reason = f"the file is damaged, so the rows from here to {wanted.stop} are missing ({damage})"
    yield bad_block(max(row, wanted.start) + 1, reason)


def _parse(values: list[bytes | None], first: int, field: str) -> Batch:
    texts, rows, bad = batch = Batch([], [], [])
    for row, value in enumerate(values, first):
        if value is None:
            bad.append(Bad(row, f'the field "{field}" is null, not text'))
            continue
        try:
            texts.append(value.decode())
            rows.append(row)
        except UnicodeDecodeError as error:
            bad.append(Bad(row, f'the field "{field}" is not UTF-8: its byte {error.start + 1} is invalid'))
    return batch
