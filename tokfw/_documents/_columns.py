"""What the readers of Parquet and Arrow share: pyarrow, and the way from its columns to documents."""

from functools import partial
from typing import Any

from tokfw._documents._batches import BadRecord, Block, Field, batch_of
from tokfw._documents._records import CHAT_EXTRAS, document_of, missing_field
from tokfw._errors import missing_extra

# Rows are made Python objects a few at a time, since a dictionary column hides how large they are.
MOST_ROWS_IN_A_BLOCK = 256


class Unreadable(Exception):
    """None of a file's rows can be read."""


def pyarrow() -> Any:
    try:
        import pyarrow.parquet  # type: ignore[import-untyped,import-not-found,unused-ignore]
    except ImportError as error:
        raise missing_extra("pyarrow", "parquet") from error
    return pyarrow


def damage_of(error: Exception) -> str:
    """pyarrow's words for what is wrong with a file. If the file is not at fault, the error is raised."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None):
        raise error
    return " ".join(str(error).split())


def columns_for(field: Field, schema: Any) -> list[str]:
    """The names of the columns that must be read, with the field's first."""
    if field.name not in schema.names:
        raise Unreadable(missing_field(field.name, schema.names))
    if schema.names.count(field.name) > 1:
        raise Unreadable(f'the file has the field "{field.name}" twice')
    if field.chat:
        return [field.name, *(name for name in CHAT_EXTRAS if name in schema.names and name != field.name)]
    kind = schema.field(field.name).type
    values = kind.value_type if pyarrow().types.is_dictionary(kind) else kind
    if str(values) not in ("string", "large_string", "string_view", "null"):
        raise Unreadable(f'the field "{field.name}" has the type {kind}, not text')
    return [field.name]


def block_of(rows: Any, first: int, field: Field, stored_per_row: float) -> Block:
    """A block of the rows in a record batch, of which the first has the number `first`."""
    stored = int(len(rows) * stored_per_row)
    if field.chat:
        numbered = [(first + i, rows.slice(i, 1)) for i in range(len(rows))]
        return Block(partial(batch_of, numbered, partial(_conversation, field=field)), rows.nbytes, stored)
    # pyarrow has not checked the UTF-8, and as bytes a bad text spoils only its own row.
    values = rows.column(field.name).cast(pyarrow().large_binary()).to_pylist()
    size = sum(map(len, filter(None, values))) + len(values)
    return Block(partial(batch_of, list(enumerate(values, first)), partial(_text, field=field)), size, stored)


def _text(value: bytes | None, field: Field) -> str:
    if value is None:
        raise BadRecord(f'the field "{field.name}" is null, not text')
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise BadRecord(
            f'the field "{field.name}" is not UTF-8: its byte {error.start + 1} is invalid'
        ) from None


def _conversation(row: Any, field: Field) -> Any:
    try:
        (record,) = row.to_pylist()
    except (ValueError, OverflowError) as error:
        raise BadRecord(f"the row cannot be read ({error})") from None
    return document_of({name: _without_nulls(value) for name, value in record.items()}, field)


def _without_nulls(value: Any) -> Any:
    """A column gives each object every key that any of them has, with null where it had none.

    A template would write those nulls into a tool call. A message's null content has a meaning, and stays.
    """
    if isinstance(value, list) and value and isinstance(value[0], tuple):  # pyarrow gives a map as its pairs
        value = dict(value)
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    if not isinstance(value, dict):
        return value
    kept = ("content",) if "role" in value else ()
    return {key: _without_nulls(item) for key, item in value.items() if item is not None or key in kept}
