"""The bytes of Megatron's indexed data set, with one sequence in each document. All is little-endian."""

import contextlib
import functools
import struct
import sys
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate, repeat
from operator import mul
from typing import IO, Literal, NamedTuple

from tokfw._errors import InputError
from tokfw.kernel import accelerated

# The magic, the version, the ids' type, the number of sequences and the number of document bounds.
_HEADER = struct.Struct("<9sQBQQ")
_MAGIC, _VERSION = b"MMIDIDX\0\0", 1


class IdType(NamedTuple):
    """Megatron's code for a type, its bytes, and its letter in `array`."""

    code: int
    width: int
    letter: str


ID_TYPES = {"uint16": IdType(8, 2, "H"), "int32": IdType(4, 4, "i")}


def dtype_for(largest_id: int) -> Literal["uint16", "int32"]:
    return "uint16" if largest_id < 1 << 16 else "int32"


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


def packed(ids: "array[int]", dtype: str) -> memoryview:
    """Ids of 32 bits as they stand in a .bin file."""
    wide = memoryview(_little_endian(ids)).cast("B")
    return wide if dtype == "int32" else memoryview(_narrowing()(wide))


def low_halves(wide: memoryview) -> bytearray:
    """The first two of every four bytes. Of the ways without NumPy, strided slices are the fastest."""
    source, narrow = wide.tobytes(), bytearray(len(wide) // 2)
    narrow[0::2], narrow[1::2] = source[0::4], source[1::4]
    return narrow


@functools.cache
def _narrowing() -> Callable[[memoryview], bytearray]:
    if accelerated():
        with contextlib.suppress(ImportError):
            from tokfw.corpus import _megatron_kernel

            return _megatron_kernel.low_halves
    return low_halves


def index(lengths: "array[int]", dtype: str) -> Iterator[bytes]:
    """The .idx file of documents with these numbers of tokens."""
    count, (code, width, _) = len(lengths), ID_TYPES[dtype]
    if max(lengths, default=0) >= 1 << 31:
        raise InputError(f"a document has {max(lengths)} tokens, more than an index can count. Divide it.")
    starts = array("q", accumulate(map(mul, lengths, repeat(width)), initial=0))
    starts.pop()
    yield _HEADER.pack(_MAGIC, _VERSION, code, count, count + 1)
    for numbers in (array("i", lengths), starts, array("q", range(count + 1))):
        yield _little_endian(numbers).tobytes()


def _numbers(file: IO[bytes], offset: int, letter: str, count: int) -> "array[int]":
    numbers = array(letter)
    try:
        file.seek(offset)
        numbers.fromfile(file, count)
    except (EOFError, ValueError):
        raise InputError(f"{file.name} is cut off or damaged") from None
    return _little_endian(numbers)


def read_documents(
    index: IO[bytes], ids: IO[bytes], dtype: str, count: int, wanted: range
) -> Iterator[list[int]]:
    """Consecutive documents of a shard that should hold `count`."""
    code, _, letter = ID_TYPES[dtype]
    if index.read(_HEADER.size) != _HEADER.pack(_MAGIC, _VERSION, code, count, count + 1):
        raise InputError(f"{index.name} is not the index that the manifest describes")
    lengths = _numbers(index, _HEADER.size + 4 * wanted.start, "i", len(wanted))
    starts = _numbers(index, _HEADER.size + 4 * count + 8 * wanted.start, "q", len(wanted))
    for start, length in zip(starts, lengths, strict=True):
        yield _numbers(ids, start, letter, length).tolist()
