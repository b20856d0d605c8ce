"""Divides the inputs into tasks. The plan depends on the inputs and the options, and never on the engine.

A run that resumes must cut where the first did, so these rules belong to the manifest's format.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokfw._documents import BLOCK_SIZE, Block, InputFile, Piece, blocks, divide
from tokfw._errors import InputError

SHARD_FILE = re.compile(r"shard-\d{6}-\d{6}\.(bin|idx)")
_MOST_NUMBERS = 10**6


class Task(NamedTuple):
    """What one worker does at a time: a piece of a large file, or several small files.

    Most make one shard. A task begins another each time that it has read `cut_after` bytes.
    """

    number: int
    pieces: tuple[Piece, ...]
    cut_after: int
    stored: int
    """Its share of the bytes in the input files."""


def shard_name(task: int, part: int) -> str:
    if max(task, part) >= _MOST_NUMBERS:
        raise InputError("there would be a million shards or more. Choose a larger shard size.")
    return f"shard-{task:06d}-{part:06d}"


def task_of(shard: str) -> int:
    return int(shard.split("-")[1])


def plan(files: Iterable[InputFile], field: str, shard_size: int) -> list[Task]:
    groups = list(_grouped((divide(file, field, shard_size) for file in files), shard_size))
    shard_name(len(groups), 0)
    return [
        Task(number, tuple(pieces), _cut_after(pieces, shard_size), stored)
        for number, (pieces, stored) in enumerate(groups)
    ]


def _grouped(files: Iterable[list[Piece]], shard_size: int) -> Iterator[tuple[list[Piece], int]]:
    small: list[Piece] = []
    size = 0
    for pieces in files:
        if small and (len(pieces) > 1 or size + pieces[0].size // 2 > shard_size or size >= shard_size):
            yield small, sum(piece.file.size for piece in small)
            small, size = [], 0
        if len(pieces) > 1:
            yield from (([piece], piece.file.size // len(pieces)) for piece in pieces)
        else:
            small.append(pieces[0])
            size += pieces[0].size
    if small:
        yield small, sum(piece.file.size for piece in small)


def _cut_after(pieces: list[Piece], shard_size: int) -> int:
    """A task that should fill about one shard gets room, so that it leaves no crumb of a second."""
    room = shard_size * 3 // 2
    is_long = len(pieces) == 1 and (pieces[0].size > room or pieces[0].file.compression)
    return shard_size if is_long else room


class Portion(NamedTuple):
    """A block, the piece that it is from, and the shard that it goes to."""

    shard: str
    piece: Piece
    block: Block


def portions(task: Task, field: str, shard_size: int) -> Iterator[Portion]:
    part = filled = 0
    for piece in task.pieces:
        for block in blocks(piece, field, min(BLOCK_SIZE, shard_size // 8), utf8=True):
            if filled >= task.cut_after:
                part, filled = part + 1, 0
            yield Portion(shard_name(task.number, part), piece, block)
            filled += block.size
