"""Divides the inputs into tasks. The plan depends on the inputs and the options, and never on the engine.

A run that resumes must cut where the first did, so these rules belong to the manifest's format.
"""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from tokfw._documents._batches import Block, Field, InputFile, Piece
from tokfw._documents._reading import BLOCK_SIZE, blocks, divide
from tokfw._errors import InputError
from tokfw.corpus._manifest import Options

SHARD_FILE = re.compile(r"shard-\d{6}-\d{6}\.(bin|idx|mask)")
_MOST_NUMBERS = 10**6


class Task(NamedTuple):
    """What one worker does at a time: a piece of a large file, or several small files.

    Most make one shard. A task begins another each time that it has read `cut_after` bytes.
    """

    number: int
    pieces: tuple[Piece, ...]
    inputs: range
    """The positions of its files among the inputs."""
    cut_after: int
    stored: int
    """Its share of the bytes in the input files."""


def shard_name(task: int, part: int) -> str:
    if max(task, part) >= _MOST_NUMBERS:
        raise InputError("there would be a million shards or more. Choose a larger shard size.")
    return f"shard-{task:06d}-{part:06d}"


def task_of(name: str) -> int:
    """The task in the name of a shard, or of one of its files."""
    return int(name.split("-")[1])


def renumbered(name: str, task: int) -> str:
    """The name that a shard, or one of its files, has when its task gets another number."""
    return f"shard-{task:06d}-{name.split('-')[2]}"


def field_of(options: Options) -> Field:
    return Field(options.field, chat=options.chat_template is not None)


def plan(files: list[InputFile], options: Options, breaks: Container[int] = ()) -> list[Task]:
    """The tasks. A file whose position is in `breaks` shares no task with the file before it."""
    tasks: list[Task] = []
    divided = [divide(file, field_of(options), options.shard_size) for file in files]
    for inputs in _groups(divided, options.shard_size, breaks):
        pieces = [piece for position in inputs for piece in divided[position]]
        shares = [(piece,) for piece in pieces] if len(inputs) == 1 else [tuple(pieces)]
        stored = sum(files[position].size for position in inputs) // len(shares)
        for share in shares:
            tasks.append(Task(len(tasks), share, inputs, _cut_after(share, options.shard_size), stored))
    shard_name(len(tasks), 0)
    return tasks


def first_tasks(tasks: list[Task]) -> dict[int, int]:
    """The number of the first task that reads each input, by the input's position."""
    return {position: task.number for task in reversed(tasks) for position in task.inputs}


def _groups(files: list[list[Piece]], shard_size: int, breaks: Container[int]) -> Iterator[range]:
    """Runs of small files that together fill about a shard. A file of several pieces stands alone."""
    start = size = 0
    for position, pieces in enumerate(files):
        is_full = size + pieces[0].size // 2 > shard_size or size >= shard_size
        if start < position and (is_full or len(pieces) > 1 or len(files[start]) > 1 or position in breaks):
            yield range(start, position)
            start, size = position, 0
        size += pieces[0].size
    if files:
        yield range(start, len(files))


def _cut_after(pieces: tuple[Piece, ...], shard_size: int) -> int:
    """A task that should fill about one shard gets room, so that it leaves no crumb of a second."""
    room = shard_size * 3 // 2
    is_long = len(pieces) == 1 and (pieces[0].size > room or pieces[0].file.compression)
    return shard_size if is_long else room


class Portion(NamedTuple):
    """A block, the piece that it is from, and the shard that it goes to."""

    shard: str
    piece: Piece
    block: Block


def portions(task: Task, options: Options, utf8: bool) -> Iterator[Portion]:
    part = filled = 0
    for piece in task.pieces:
        for block in blocks(piece, field_of(options), min(BLOCK_SIZE, options.shard_size // 8), utf8):
            if filled >= task.cut_after:
                part, filled = part + 1, 0
            yield Portion(shard_name(task.number, part), piece, block)
            filled += block.size
