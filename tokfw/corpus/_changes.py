"""Takes over an earlier run's shards when inputs have been added, changed or dropped.

A *group* is the inputs that share tasks: one large file, or several small ones. A group is kept if its files
are among the new inputs unchanged and side by side. The new plan then has the same tasks for it, perhaps
under other numbers, and its shards are renamed to match. So sorted names still give the order of the inputs.

    before   a.jsonl: tasks 0, 1                       c.jsonl: task 2
    after    a.jsonl: tasks 0, 1    b.jsonl: task 2    c.jsonl: task 3, with the shards of the old task 2
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

import attrs

from tokfw.corpus._folder import Earlier, Folder
from tokfw.corpus._manifest import Input, Manifest
from tokfw.corpus._plan import Task, renumbered, task_of
from tokfw.corpus._receipts import receipts_of, write_receipt
from tokfw.corpus._skipped import skipped_by_file

_MOST_LISTED = 5


class Kept(NamedTuple):
    """A group that is kept: its entries in the earlier run, and its positions among the new inputs."""

    old: list[Input]
    positions: range


def keys_of(inputs: list[Input]) -> list[object]:
    """What must be equal for files to give the same documents. Paths need not be: inputs may be moved."""
    return [(entry.format, entry.content) for entry in inputs]


def kept_groups(old: list[Input], new: list[Input]) -> list[Kept]:
    by_first_file: dict[object, list[list[Input]]] = defaultdict(list)
    for task, entries in groupby(old, lambda entry: entry.task):
        if task is not None:
            group = list(entries)
            by_first_file[keys_of(group)[0]].append(group)
    kept, keys, start = [], keys_of(new), 0
    while start < len(new):
        candidates = by_first_file[keys[start]]
        found = next(
            (group for group in candidates if keys_of(group) == keys[start : start + len(group)]), None
        )
        if found:
            candidates.remove(found)
            kept.append(Kept(found, range(start, start + len(found))))
        start += len(found) if found else 1
    return kept


def new_numbers(kept: list[Kept], tasks: list[Task]) -> dict[int, int]:
    """The new number of each task that is kept, by its old number."""
    first_old = {group.positions: group.old[0].task or 0 for group in kept}
    return {
        old: task.number
        for inputs, group in groupby(tasks, lambda task: task.inputs)
        if inputs in first_old
        for old, task in enumerate(group, first_old[inputs])
    }


def missing_inputs(
    folder: Folder, old: list[Input], paths: Container[str], contents: Container[object]
) -> Iterator[str]:
    """Names the inputs that have shards, and whose path and content are both no longer among the inputs."""
    firsts = sorted({entry.task for entry in old if entry.task is not None})
    # A shard belongs to the last group that starts at or before its task.
    with_shards = {firsts[bisect_right(firsts, task_of(name)) - 1] for name in folder.shard_files() if firsts}
    gone = [
        entry.path
        for entry in old
        if entry.bytes and entry.path not in paths and entry.content not in contents
        if entry.task is None or entry.task in with_shards
    ]
    yield from (f"the input {path} is gone" for path in gone[:_MOST_LISTED])
    if gone[_MOST_LISTED:]:
        yield f"so are {len(gone) - _MOST_LISTED} more"


def with_finished_work(
    folder: Folder, earlier: Earlier, new: Manifest, kept: list[Kept], numbers: dict[int, int]
) -> Manifest:
    """The new run's manifest, with what it takes over from a finished run: shards, and skipped input."""
    inputs, listed = list(new.inputs), skipped_by_file(folder) if earlier.is_finished else {}
    for group in kept:
        for old, position in zip(group.old, group.positions, strict=True):
            skipped = listed.get(old.path, []) if earlier.is_finished else old.skipped
            inputs[position] = attrs.evolve(inputs[position], skipped=skipped)
    shards = [
        attrs.evolve(shard, name=renumbered(shard.name, numbers[task_of(shard.name)]))
        for shard in earlier.manifest.shards
        if task_of(shard.name) in numbers
    ]
    return attrs.evolve(new, inputs=inputs, shards=sorted(shards, key=lambda shard: shard.name))


def switch_to(folder: Folder, new: Manifest, numbers: dict[int, int]) -> None:
    """Begins the new run, and gives the kept shards and their receipts their new names.

    A kill at any point costs only time. No receipt ever lies under a number that the recorded plan gives to
    other input, and a shard that is not where it belongs fails its checksum and is made again.
    """
    staying = {old for old, number in numbers.items() if old == number}
    leaving = [
        name for name in folder.progress_files() if name.startswith("shard-") and task_of(name) not in staying
    ]
    with_receipts = {task_of(name) for name in leaving} & numbers.keys()
    receipts = {old: list(receipts_of(folder, old)) for old in with_receipts}
    folder.remove_progress_files(name for name in leaving if name.endswith(".json"))
    folder.begin(new)

    files = [name for name in folder.shard_files() if task_of(name) not in staying]
    folder.store.remove([folder.file(name) for name in files if task_of(name) not in numbers])
    moving = [name for name in files + leaving if task_of(name) in numbers and not name.endswith(".json")]

    def path(name: str) -> str:
        return folder.file(f".progress/{name}" if name.endswith(".skipped") else name)

    # A file's new name may be another's old one, so all are set aside before any gets its new name.
    aside = [folder.file(f".progress/moving-{name}") for name in moving]
    with ThreadPoolExecutor() as pool:
        list(pool.map(folder.store.move, map(path, moving), aside))
        targets = [path(renumbered(name, numbers[task_of(name)])) for name in moving]
        list(pool.map(folder.store.move, aside, targets))
    for old, own in receipts.items():
        for receipt in own:
            shard = attrs.evolve(receipt.shard, name=renumbered(receipt.shard.name, numbers[old]))
            write_receipt(folder, attrs.evolve(receipt, shard=shard))
