"""What a worker does with a task, on either engine."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import attrs

from tokfw._documents._batches import Bad, Piece
from tokfw._documents._lines import lines_before
from tokfw._documents._reading import out_of_memory
from tokfw._errors import InputError
from tokfw.corpus import _survey
from tokfw.corpus._draft import Draft
from tokfw.corpus._encoders import ChatEncoder, TextEncoder
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Manifest, Shard
from tokfw.corpus._plan import Portion, Task, portions
from tokfw.corpus._receipts import Receipt, is_honoured, receipts_of, skipped_path, write_receipt
from tokfw.corpus._shards import ShardDraft

Advance = Callable[[int], None]
"""Takes the bytes that were just dealt with. It raises if the run has been stopped."""


class Outcome(NamedTuple):
    """A task's receipts, and how many of its shards an earlier run had left."""

    receipts: list[Receipt]
    kept: int
    read: int
    """The bytes of input that it encoded, with compression undone."""


class Remake(NamedTuple):
    """A task, and those of its shards that must come out again as they were."""

    task: Task
    shards: dict[str, Shard]
    only_if_damaged: bool

    @property
    def stored(self) -> int:
        return self.task.stored


class _Made(NamedTuple):
    """A shard that is written and has no name yet. `read` is as in Outcome."""

    receipt: Receipt
    read: int
    publish: Callable[[], None]


def _one() -> int:
    return 1


def _carry_on() -> None:
    pass


@attrs.frozen
class Job:
    """All that the tasks of a run have in common. Its public methods are what engines call."""

    encoder: TextEncoder | ChatEncoder
    run: Manifest
    folder: Folder
    threads: Callable[[], int] = _one
    """How many threads a task may use for its next block."""
    on_wait: Callable[[], None] = _carry_on
    """Called before a task waits for the disk, so that another can run until its next `Advance`."""

    def survey(self, spans: _survey.Spans, advance: Advance) -> list[str]:
        return _survey.checksums(spans, advance)

    def perform(self, task: Task, advance: Advance) -> Outcome:
        """Writes those of a task's shards that are not there yet."""
        old = list(receipts_of(self.folder, task.number))
        receipts = {receipt.shard.name: receipt for receipt in old if is_honoured(self.folder, receipt)}
        kept, read = sum(receipt.shard.documents > 0 for receipt in receipts.values()), 0
        if old and old[-1].last and len(receipts) == len(old):
            return Outcome(old, kept, read)
        for name, share in self._shares(task, advance):
            if name not in receipts:
                with self._made(name, share) as made:
                    write_receipt(self.folder, made.receipt)
                    made.publish()
                receipts[name], read = made.receipt, read + made.read
        ordered = [receipts[name] for name in sorted(receipts)]
        if ordered:
            write_receipt(self.folder, attrs.evolve(ordered[-1], last=True))
        return Outcome(ordered, kept, read)

    def remake(self, remake: Remake, advance: Advance) -> Outcome:
        """Encodes finished shards again. If one comes out otherwise, the tokenizer has changed."""
        damaged = {name for name, shard in remake.shards.items() if not self.folder.is_intact(shard)}
        wanted = set(damaged if remake.only_if_damaged else remake.shards)
        shares, read = self._shares(remake.task, advance), 0
        while wanted:
            name, share = next(shares, (min(wanted), iter(())))
            if name in wanted:
                wanted.remove(name)
                with self._made(name, share) as made:
                    if made.receipt.shard != remake.shards[name]:
                        self.folder.refuse([f"the tokenizer has changed, and gives other ids for {name}"])
                    if name in damaged:
                        made.publish()
                read += made.read
        return Outcome([], len(remake.shards) - len(damaged), read)

    def _shares(self, task: Task, advance: Advance) -> Iterator[tuple[str, Iterator[Portion]]]:
        """Each shard's name, and the blocks that go into it."""

        def counted() -> Iterator[Portion]:
            for portion in portions(task, self.run.options, self.encoder.takes_utf8):
                advance(portion.block.stored)
                yield portion

        return groupby(counted(), attrgetter("shard"))

    @contextlib.contextmanager
    def _made(self, name: str, share: Iterable[Portion]) -> Iterator[_Made]:
        with ShardDraft(self.folder, name, self.run) as draft, self.folder.draft() as skipped:
            files, bad, lines, read = {}, 0, 0, 0
            for _, piece, block in share:
                try:
                    encoded = self.encoder.encode(block.parse(), self.threads())
                    draft.add(encoded)
                except MemoryError:
                    raise out_of_memory(piece.file) from None
                for place in encoded.bad:
                    self._skip(place, piece, skipped)
                files[piece.file.path] = piece.file
                bad, lines, read = bad + len(encoded.bad), lines + block.lines, read + block.size
            self.on_wait()
            for file in files.values():
                _survey.check_unchanged(file)

            def publish() -> None:
                if bad:
                    skipped.sync()
                    skipped.publish(skipped_path(self.folder, name))
                draft.publish()

            yield _Made(Receipt(draft.finish(), bad, lines), read, publish)

    def _skip(self, bad: Bad, piece: Piece, skipped: Draft) -> None:
        """Lists bad input if the options allow that, and else stops the run."""
        if not self.run.options.skip_bad:
            _survey.check_unchanged(piece.file)
            message = Bad(bad.line + lines_before(piece), bad.reason).describe(piece.file).removesuffix(".")
            raise InputError(f"{message}. To list bad input and go on, use --skip-bad.")
        entry = {"file": piece.file.name, piece.file.unit: bad.line or None, "reason": bad.reason}
        skipped.write(json.dumps(entry).encode() + b"\n")
