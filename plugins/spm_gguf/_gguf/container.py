"""The metadata of a GGUF file: the typed keys and values in front of its tensors."""

import io
import os
import struct
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from tokfw import LoadError
from tokfw.files import read_bytes

MAGIC = b"GGUF"

# Types are numbered by their place here. Each is its `struct` code, but for strings and arrays.
_CODES = "BbHhIif?s[Qqd"
_STRING, _ARRAY = "s", "["

# A damaged count may well be smaller than a file of weights. The largest vocabularies in use have
# about 20 MB of metadata, half a million merges and a hundred keys.
_MAX_BYTES = 128 << 20
_MAX_ITEMS = 4 << 20
_MAX_KEYS = 1 << 16
_MAX_DIMENSIONS = 4
# The values of other keys are passed over, and need not be sound.
_KEPT = ("tokenizer.ggml.", "tokenizer.chat_template", "general.name", "general.architecture")


class Header(NamedTuple):
    """What a file says before its tensors begin."""

    metadata: dict[str, Any]
    """Every key. An array of 8-bit numbers is bytes. Only those about the tokenizer have their values."""
    tensors: dict[str, list[int]]
    """The shape of each tensor, as far as the file goes."""


def read_header(path: Path) -> Header:
    try:
        with open(path, "rb") as file:
            if file.peek(4)[:4] == MAGIC:
                return _Reader(file, os.fstat(file.fileno()).st_size).header()
    except OSError as error:
        raise LoadError(f"cannot read {path.name}: {error.strerror or error}") from error
    unzipped = read_bytes(path)
    return _Reader(io.BytesIO(unzipped), len(unzipped)).header()


def header_bytes(file: IO[bytes]) -> bytes | None:
    """The start of a stream, up to the end of its header. None if the stream is not GGUF."""
    reader = _Reader(file, sys.maxsize)
    if reader.start() != MAGIC:
        return None
    reader.header()
    return reader.taken()


class _Reader:
    """Takes values off the front of a file, and reads little more of it than they need."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size = file, size
        self._data = bytearray()
        self._at = 0
        self._order = "<"
        self._place = "the header"
        self._strings_left = _MAX_ITEMS

    def start(self) -> bytes:
        """The first four bytes, which are left for `header` to read again."""
        self._data += self._file.read(4)
        return bytes(self._data)

    def taken(self) -> bytes:
        return bytes(self._data[: self._at])

    def header(self) -> Header:
        header, (tensor_count, key_count) = Header({}, {}), self._counts()
        for number in range(key_count):
            self._place = f"the name of key {number + 1}"
            (key,) = self._strings(1, keep=True)
            self._place = f"{key!r:.80}"
            if key in header.metadata:
                raise self._damage("the key is there twice")
            header.metadata[key] = self._value(keep=key.startswith(_KEPT))
        for _ in range(min(tensor_count, _MAX_KEYS)):
            start = self._at
            try:
                name, shape = self._tensor()
            except LoadError:  # people download just the keys, which are all that most need
                self._at = start
                break
            header.tensors[name] = shape
        return header

    def _tensor(self) -> tuple[str, list[int]]:
        (name,), (dimensions,) = self._strings(1, keep=True), self._numbers("I", 1)
        if dimensions > _MAX_DIMENSIONS:
            raise self._damage(f"a tensor cannot have {dimensions} dimensions")
        shape = self._numbers("Q", dimensions)
        self._skip(12)  # its type, and where its data lie
        return name, shape

    def _counts(self) -> tuple[int, int]:
        """Learns the byte order, and returns the number of tensors and that of keys."""
        if self._take(4) != MAGIC:
            raise LoadError('byte 0: a GGUF file starts with "GGUF", but this one was saved again as text')
        stored = self._take(4)
        self._order = ">" if stored[:2] == b"\0\0" else "<"
        (version,) = struct.unpack(self._order + "I", stored)
        if version not in (2, 3):
            raise LoadError(f"byte 4: GGUF version {version} cannot be read, only versions 2 and 3")
        tensors, keys = self._numbers("Q", 2)
        if keys > min(_MAX_KEYS, self._size) or tensors > self._size:
            raise self._damage(f"the file cannot hold {keys} keys and {tensors} tensors")
        return tensors, keys

    def _value(self, keep: bool) -> Any:
        code = self._type()
        if code != _ARRAY:
            return (self._strings(1, keep) if code == _STRING else self._numbers(code, 1))[0]
        code, (count,) = self._type(), self._numbers("Q", 1)
        if code == _ARRAY:
            raise self._damage("an array holds arrays")
        if code == _STRING:
            return self._strings(count, keep)
        if not keep:
            self._skip(count * struct.calcsize(self._order + code))
            return None
        if count > _MAX_ITEMS:
            raise self._damage(f"{count} numbers are more than any vocabulary has")
        return self._take(count) if code in "Bb" else self._numbers(code, count)

    def _type(self) -> str:
        (number,) = self._numbers("I", 1)
        if number >= len(_CODES):
            raise self._damage(f"there is no value type {number}")
        return _CODES[int(number)]

    def _numbers(self, code: str, count: int) -> list[Any]:
        stored = self._take(count * struct.calcsize(self._order + code))
        return list(struct.unpack(f"{self._order}{count}{code}", stored))

    def _strings(self, count: int, keep: bool) -> list[str]:
        """Strings that are not kept come back empty, and need not be UTF-8."""
        self._strings_left -= count
        if self._strings_left < 0 or self._at + 8 * count > self._size:
            raise self._damage(f"the file cannot hold {count} more strings")
        length_at, data, strings = struct.Struct(self._order + "Q").unpack_from, self._data, []
        end = self._at
        for index in range(count):
            start = end + 8
            if start > len(data):
                self._reach(end, start)
            end = start + length_at(data, end)[0]
            if end > len(data):
                if keep and end - start > _MAX_ITEMS:
                    self._at = start - 8
                    raise self._damage(f"string {index} cannot have {end - start} bytes")
                self._reach(start, end)
            try:
                strings.append(data[start:end].decode() if keep else "")
            except UnicodeDecodeError as error:
                self._at = start + error.start
                raise self._damage(f"string {index} is not UTF-8") from None
        self._at = end
        return strings

    def _take(self, size: int) -> bytes:
        self._skip(size)
        return bytes(self._data[self._at - size : self._at])

    def _skip(self, size: int) -> None:
        end = self._at + size
        if end > len(self._data):
            self._reach(self._at, end)
        self._at = end

    def _reach(self, start: int, end: int) -> None:
        """Reads on, for a value that lies from `start` to `end`."""
        self._at = start
        if end <= min(self._size, _MAX_BYTES):
            while end > len(self._data) and (more := self._file.read(1 << 16)):
                self._data += more
        if end <= len(self._data):
            return
        bound = (
            f"the limit of {_MAX_BYTES >> 20} MB" if _MAX_BYTES < end <= self._size else "the end of the file"
        )
        raise self._damage(f"a value of {end - start} bytes runs past {bound}")

    def _damage(self, fault: str) -> LoadError:
        cure = "The GGUF file is cut off or damaged. Get it again."
        return LoadError(f"in {self._place}, at byte {self._at}: {fault}. {cure}")


def write_metadata(values: Mapping[str, Any]) -> bytes:
    """A file of version 3 with no tensors. Numbers get the types that llama.cpp expects of a vocabulary."""
    parts = [MAGIC, struct.pack("<IQQ", 3, 0, len(values))]
    for key, value in values.items():
        parts.append(_pack(_STRING, [key]))
        if isinstance(value, list | bytes):
            first = value[0] if value else ""
            code = "B" if isinstance(value, bytes) else {str: _STRING, float: "f", int: "i"}[type(first)]
            parts += [struct.pack("<IIQ", _CODES.index(_ARRAY), _CODES.index(code), len(value))]
            parts += [_pack(code, value)]
        else:
            code = {str: _STRING, bool: "?", int: "I"}[type(value)]
            parts += [struct.pack("<I", _CODES.index(code)), _pack(code, [value])]
    content = b"".join(parts)
    return content + bytes(-len(content) % 32)  # where the tensors would start


def _pack(code: str, values: Sequence[Any]) -> bytes:
    if code == _STRING:
        return b"".join(struct.pack("<Q", len(text)) + text for text in map(str.encode, values))
    return struct.pack(f"<{len(values)}{code}", *values)
