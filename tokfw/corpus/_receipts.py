"""What workers leave in the progress folder, so that no finished shard is made twice."""

import json
from collections.abc import Iterator
from pathlib import Path

import attrs

from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Shard, structured
from tokfw.corpus._plan import shard_name


@attrs.frozen
class Receipt:
    """One shard's share of a task. If that held no document, the shard has no files."""

    shard: Shard
    skipped: int
    lines: int
    last: bool
    """Whether the task ends with it."""


def _path(folder: Folder, shard: str) -> Path:
    return folder.progress / f"{shard}.json"


def skipped_path(folder: Folder, shard: str) -> Path:
    return folder.progress / f"{shard}.skipped"


def write_receipt(folder: Folder, receipt: Receipt) -> None:
    with folder.draft() as draft:  # not synced: one that a power cut spoils costs only its shard's time
        draft.write(json.dumps(attrs.asdict(receipt)).encode())
        draft.publish(_path(folder, receipt.shard.name))


def receipts_of(folder: Folder, task: int) -> Iterator[Receipt]:
    """Those of a task's first shards, up to one that is missing."""
    part = 0
    while True:
        try:
            data = json.loads(_path(folder, shard_name(task, part)).read_bytes())
            yield structured(Receipt, data, shard=structured(Shard, data["shard"]))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return
        part += 1


def is_honoured(folder: Folder, receipt: Receipt) -> bool:
    """A receipt is written before its files get their names, and files can be lost afterwards."""
    if receipt.skipped and not skipped_path(folder, receipt.shard.name).exists():
        return False
    return not receipt.shard.documents or folder.is_intact(receipt.shard)
