"""Takes the inputs' checksums before a run, so that a later one can tell whether they have changed."""

import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tokfw._display import escaped
from tokfw._documents._batches import InputFile
from tokfw._documents._stores import reading, store_of
from tokfw._errors import InputError

# A checksum for each span lets workers share a large file. CRC-32 is to catch accidents, at a disk's speed.
_SPAN = 64 << 20
_MOST_SPANS = 1000


class Spans(NamedTuple):
    """Files, and where a span starts in each."""

    starts: list[tuple[InputFile, int]]
    stored: int


def span_starts(file: InputFile) -> range:
    return range(0, file.size, _SPAN)


def spans(files: list[InputFile]) -> Iterator[Spans]:
    starts, size = [], 0
    for file in files:
        for start in span_starts(file):
            starts.append((file, start))
            size += min(_SPAN, file.size - start)
            if size >= _SPAN or len(starts) == _MOST_SPANS:
                yield Spans(starts, size)
                starts, size = [], 0
    if starts:
        yield Spans(starts, size)


def checksums(spans: Spans, advance: Callable[[int], None]) -> list[str]:
    """The CRC-32 of each span, in hex."""
    found, buffer = [], memoryview(bytearray(1 << 19))  # small enough to stay in the processor's cache
    for file, start in spans.starts:
        crc, left = 0, _SPAN
        check_unchanged(file)
        with reading(file.name), store_of(file.path).open(file.path) as stored:
            stored.seek(start)
            while size := stored.readinto(buffer[:left]):
                crc, left = zlib.crc32(buffer[:size], crc), left - size
        advance(_SPAN - left)
        found.append(f"{crc:08x}")
    return found


def check_unchanged(file: InputFile) -> None:
    with reading(file.name):
        if store_of(file.path).status(file.path) != file.status:
            raise InputError(f"the input {escaped(file.name)} changed during the run")
