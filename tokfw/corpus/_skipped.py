"""skipped.jsonl, the list of the bad input that a run has passed over."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tokfw._errors import InputError
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Input
from tokfw.corpus._plan import Task
from tokfw.corpus._receipts import Receipt, skipped_path

Entry = dict[str, Any]


def entries_in(folder: Folder, path: str) -> Iterator[Entry]:
    with folder.store.open(path) as file:
        try:
            yield from map(json.loads, file)
        except ValueError as error:
            raise InputError(
                f"{path} is damaged ({error}). Delete it to go on without its entries."
            ) from error


def skipped_by_file(folder: Folder) -> dict[str, list[Entry]]:
    """The entries of a finished run. A file that was among the inputs twice gets one set of them."""
    entries: dict[str, dict[str, Entry]] = defaultdict(dict)
    with contextlib.suppress(FileNotFoundError):
        for entry in entries_in(folder, folder.skipped):
            entries[entry["file"]][repr(entry)] = entry
    return {path: list(distinct.values()) for path, distinct in entries.items()}


def write_skipped(
    folder: Folder, inputs: list[Input], tasks: list[Task], receipts: dict[int, list[Receipt]]
) -> int:
    """Joins the workers' lists and those taken over from a finished run. Gives the number of entries."""
    count = 0
    with folder.draft() as draft:
        for entry in _entries(folder, inputs, tasks, receipts):
            draft.write(json.dumps(entry).encode() + b"\n")
            count += 1
        if count:
            draft.sync()
            draft.publish(folder.skipped)
    return count


def _entries(
    folder: Folder, inputs: list[Input], tasks: list[Task], receipts: dict[int, list[Receipt]]
) -> Iterator[Entry]:
    lines_before = (
        0  # a worker counts from the start of its piece, and only now is it known what precedes that
    )
    for task in tasks:
        if not task.pieces[0].start:
            lines_before = 0
            for file in (inputs[position] for position in task.inputs):
                yield from (entry | {"file": file.path} for entry in file.skipped or ())
        for receipt in receipts.get(task.number, ()):
            for entry in (
                entries_in(folder, skipped_path(folder, receipt.shard.name)) if receipt.skipped else ()
            ):
                yield entry | {"line": entry["line"] + lines_before} if entry.get("line") else entry
        lines_before += sum(receipt.lines for receipt in receipts.get(task.number, ()))
