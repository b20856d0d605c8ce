"""The bytes of Megatron's indexed data set, with one sequence in each document. All is little-endian."""

import contextlib
import functools
import struct
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, repeat
from operator import mul
from typing import IO, Literal, NamedTuple

from tokfw._errors import InputError
from tokfw.kernel import accelerated

# The magic, the version, the ids' type, the number of sequences and the number of document bounds.
_HEADER = struct.Struct("<9sQBQQ")
_MAGIC, _VERSION = b"MMIDIDX\0\0", 1
_NUMBERS_AT_ONCE = 1 << 14

# Megatron numbers the data sets of a blend with int16, and the documents of a data set with int32
# (blended_dataset.py and gpt_dataset.py in megatron/core/datasets).
MOST_BLENDED, MOST_DOCUMENTS = 32_766, 2**31 - 1


class IdType(NamedTuple):
    """Megatron's code for a type, its bytes, and its letter in `array`."""

    code: int
    width: int
    letter: str


ID_TYPES = {"uint16": IdType(8, 2, "H"), "int32": IdType(4, 4, "i")}


def dtype_for(largest_id: int) -> Literal["uint16", "int32"]:
    """The type that Megatron's training assumes for such a vocabulary where it does not read the header."""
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


def index(lengths: Callable[[], Iterable["array[int]"]], count: int, dtype: str) -> Iterator[bytes]:
    """The .idx file of `count` documents. `lengths()` gives their numbers of tokens, in any number of arrays.

    The file has three tables: each document's length, its start in the .bin, and the bounds 0, 1, ..., count.
    """
    code, width, _ = ID_TYPES[dtype]
    yield _HEADER.pack(_MAGIC, _VERSION, code, count, count + 1)
    for part in lengths():
        yield _little_endian(array("i", part)).tobytes()
    end = 0
    for part in _in_slices(lengths()):
        *starts, end = accumulate(map(mul, part, repeat(width)), initial=end)
        yield struct.pack(f"<{len(starts)}q", *starts)
    for first in range(0, count + 1, _NUMBERS_AT_ONCE):
        bounds = range(count + 1)[first : first + _NUMBERS_AT_ONCE]
        yield struct.pack(f"<{len(bounds)}q", *bounds)


def _in_slices(arrays: Iterable["array[int]"]) -> Iterator["array[int]"]:
    """As a Python object, a number takes ten times the memory, so only a few are made objects at once."""
    return (
        whole[i : i + _NUMBERS_AT_ONCE] for whole in arrays for i in range(0, len(whole), _NUMBERS_AT_ONCE)
    )


def _numbers(file: IO[bytes], offset: int, letter: str, count: int) -> "array[int]":
    numbers = array(letter)
    try:
        file.seek(offset)
        numbers.fromfile(file, count)
    except (EOFError, ValueError):
        raise InputError(f"{file.name} is cut off or damaged") from None
    return _little_endian(numbers)


def read_lengths(index: IO[bytes], count: int) -> "array[int]":
    """The number of tokens in each of a shard's `count` documents."""
    return _numbers(index, _HEADER.size, "i", count)


def read_spans(index: IO[bytes], dtype: str, count: int, wanted: range) -> Iterator[tuple[int, int]]:
    """The first token and the length of consecutive documents, in a shard that should hold `count`."""
    code, width, _ = ID_TYPES[dtype]
    if index.read(_HEADER.size) != _HEADER.pack(_MAGIC, _VERSION, code, count, count + 1):
        raise InputError(f"{index.name} is not the index that the manifest describes")
    lengths = _numbers(index, _HEADER.size + 4 * wanted.start, "i", len(wanted))
    starts = _numbers(index, _HEADER.size + 4 * count + 8 * wanted.start, "q", len(wanted))
    return zip((start // width for start in starts), lengths, strict=True)


def read_items(file: IO[bytes], letter: str, start: int, length: int) -> list[int]:
    """A span of a file that is an array of the type `letter`."""
    return _numbers(file, start * array(letter).itemsize, letter, length).tolist()
