"""Makes blocks for the formats that can only be read from their start, one record after the other."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from tokfw._documents._batches import BadRecord, Block, batch_of


class Record(NamedTuple):
    """A record's place in the file's unit, its length there, and its value, or the BadRecord that it is."""

    number: int
    size: int
    value: Any


def in_blocks(
    records: Iterator[Record], document_of: Callable[[Any], Any], stored: io.BufferedReader, size: int
) -> Iterator[Block]:
    """The records, in blocks of about `size`. `stored` is the file that they come from."""

    def document(value: Any) -> Any:
        if isinstance(value, BadRecord):
            raise value
        return document_of(value)

    position = 0
    while True:
        numbered, filled = [], 0
        for record in records:
            numbered.append((record.number, record.value))
            if (filled := filled + record.size) >= size:
                break
        if not numbered:
            return
        yield Block(partial(batch_of, numbered, document), filled, stored.tell() - position)
        position = stored.tell()
