"""What workers leave in the progress folder, so that no finished shard is made twice."""

import json
from collections.abc import Iterator
from itertools import count

import attrs

from tokfw._documents._stores import read_bytes
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Shard, plain, structured
from tokfw.corpus._plan import shard_name


@attrs.frozen
class Receipt:
    """One shard's share of a task. If that held no document, the shard has no files."""

    shard: Shard
    skipped: int = 0
    lines: int = 0
    last: bool = False
    """Whether the task ends with it."""


def _path(folder: Folder, shard: str) -> str:
    return folder.file(f".progress/{shard}.json")


def skipped_path(folder: Folder, shard: str) -> str:
    """Where the bad input in a shard's share is listed until the run ends."""
    return folder.file(f".progress/{shard}.skipped")


def write_receipt(folder: Folder, receipt: Receipt) -> None:
    with folder.draft() as draft:  # not synced: one that a power cut spoils costs only its shard's time
        draft.write(json.dumps(plain(receipt)).encode())
        draft.publish(_path(folder, receipt.shard.name))


def receipts_of(folder: Folder, task: int) -> Iterator[Receipt]:
    """The receipts of a task's first shards, up to one that is missing or spoilt."""
    for part in count():
        try:
            data = json.loads(read_bytes(_path(folder, shard_name(task, part))))
            receipt = structured(Receipt, data, shard=structured(Shard, data["shard"]))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return
        yield receipt


def is_honoured(folder: Folder, receipt: Receipt) -> bool:
    """A receipt is written before its files get their names, and files can be lost afterwards."""
    if receipt.skipped and not folder.store.exists(skipped_path(folder, receipt.shard.name)):
        return False
    return not receipt.shard.documents or folder.is_intact(receipt.shard)
