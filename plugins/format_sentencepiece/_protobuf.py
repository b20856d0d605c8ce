"""As much of protobuf's wire format as a SentencePiece model needs."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from tokfw import LoadError

_T = TypeVar("_T", int, float, bool, str, bytes)

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_FLOAT = struct.Struct("<f")


class Span(NamedTuple):
    """Where a string or a message lies in the file."""

    start: int
    end: int


def damage(position: int, fault: str) -> LoadError:
    return LoadError(
        f"at byte {position}: {fault}. The SentencePiece model is cut off or damaged. Get it again."
    )


def fields(data: bytes, span: Span) -> Iterator[tuple[int, int | float | Span]]:
    """The number and the value of each field of a message."""
    at, end = span
    while at < end:
        field = at
        tag, at = _varint(data, at, end)
        kind = tag & 7
        if tag < 8 or kind not in (_VARINT, _FIXED64, _DELIMITED, _FIXED32):
            raise damage(field, "no field starts here")
        if kind == _VARINT:
            number, at = _varint(data, at, end)
            yield tag >> 3, number
            continue
        size, at = _varint(data, at, end) if kind == _DELIMITED else (4 if kind == _FIXED32 else 8, at)
        if at + size > end:
            raise damage(field, f"a field of {size} bytes has only {end - at} left")
        yield tag >> 3, _FLOAT.unpack_from(data, at)[0] if kind == _FIXED32 else Span(at, at + size)
        at += size


def _varint(data: bytes, start: int, end: int) -> tuple[int, int]:
    if start < end and data[start] < 0x80:
        return data[start], start + 1
    number = 0
    for at in range(start, min(end, start + 10)):
        number |= (data[at] & 0x7F) << 7 * (at - start)
        if data[at] < 0x80:
            return number, at + 1
    raise damage(start, "a number has no end")


def short_first_fields(data: bytes) -> list[int]:
    """A shortcut for the run of field 1 that a file starts with, while each value has under 128 bytes.

    Such a field is its tag, one byte for its size, and its value. Returns 0, and where each field ends.
    """
    ends, at, size = [0], 0, len(data)
    while at + 1 < size and data[at] == 0x0A and data[at + 1] < 0x80 and at + 2 + data[at + 1] <= size:
        at += 2 + data[at + 1]
        ends.append(at)
    return ends


def text_and_float(data: bytes, start: int, end: int) -> tuple[str, float] | None:
    """A shortcut for a message of just a string in field 1 and a float in field 2, as most pieces are."""
    size = end - start - 7
    if 0 < size < 0x80 and data[start] == 0x0A and data[start + 1] == size and data[end - 5] == 0x15:
        try:
            return data[start + 2 : end - 5].decode(), _FLOAT.unpack_from(data, end - 4)[0]
        except UnicodeDecodeError:
            return None
    return None


class Message:
    """The last value of each field. A message that is stored in several parts is their union."""

    def __init__(self, data: bytes, *spans: Span) -> None:
        self._data = data
        self._start = spans[0].start if spans else 0
        self._values = {number: value for span in spans for number, value in fields(data, span)}

    def get(self, number: int, default: _T) -> _T:
        """A field, which must have the type of its default."""
        value: Any = self._values.get(number, default)
        if isinstance(value, Span) and isinstance(default, str | bytes):
            start, value = value.start, self._data[value.start : value.end]
            try:
                value = value.decode() if isinstance(default, str) else value
            except UnicodeDecodeError as error:
                raise damage(start + error.start, "a string is not UTF-8") from None
        elif isinstance(value, int) and isinstance(default, bool):
            value = bool(value)
        if not isinstance(value, type(default)):
            raise damage(self._start, f"field {number} of a message has the wrong type")
        return value
