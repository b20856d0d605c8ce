"""What a worker does with a task, on either engine."""

import contextlib
import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, sub
from typing import NamedTuple

import attrs

from tokfw._components import PostProcessor, Slot, Special
from tokfw._documents import Bad, Batch, Piece, lines_before
from tokfw._encoding.encoder import template_of
from tokfw._errors import InputError
from tokfw._inputs import as_text
from tokfw._lazy import lazy
from tokfw._tokenizer import Tokenizer
from tokfw.corpus import _megatron, _survey
from tokfw.corpus._folder import Draft, Folder
from tokfw.corpus._manifest import Manifest, Shard
from tokfw.corpus._plan import Portion, Task, portions
from tokfw.corpus._receipts import Receipt, is_honoured, receipts_of, skipped_path, write_receipt

Advance = Callable[[int], None]
"""Takes the bytes that were just dealt with. It raises if the run has been stopped."""


class Outcome(NamedTuple):
    """A task's receipts, and how many of them an earlier run had left."""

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


@attrs.frozen
class _Framing(PostProcessor):
    parts: tuple[Special | Slot, ...]

    def template(self, pair: bool) -> Sequence[Special | Slot]:
        return self.parts


@attrs.define
class _Drafts:
    """A shard in the making."""

    ids: Draft
    index: Draft
    skipped: Draft
    lengths: "array[int]" = attrs.Factory(lambda: array("q"))
    bad: int = 0
    lines: int = 0
    read: int = 0


def _one() -> int:
    return 1


def _carry_on() -> None:
    pass


@attrs.frozen(slots=False)
class Job:
    """All that the tasks of a run have in common. Its public methods are what engines call."""

    tok: Tokenizer
    run: Manifest
    folder: Folder
    threads: Callable[[], int] = _one
    on_wait: Callable[[], None] = _carry_on
    """Called before a task waits for the disk, so that another can run until its next `Advance`."""

    def survey(self, spans: _survey.Spans, advance: Advance) -> list[str]:
        return _survey.checksums(spans, advance)

    def perform(self, task: Task, advance: Advance) -> Outcome:
        """Writes those of a task's shards that are not there yet."""
        old = list(receipts_of(self.folder, task.number))
        kept = {receipt.shard.name: receipt for receipt in old if is_honoured(self.folder, receipt)}
        if old and old[-1].last and len(kept) == len(old):
            return Outcome(old, len(old), 0)
        receipts, read = dict(kept), 0
        for name, share in self._shares(task, advance):
            if name not in kept:
                with self._drafted(name, share) as (shard, drafts):
                    receipts[name] = Receipt(shard, drafts.bad, drafts.lines, last=False)
                    write_receipt(self.folder, receipts[name])
                    self._publish(shard, drafts)
                    read += drafts.read
        ordered = [receipts[name] for name in sorted(receipts)]
        if ordered:
            write_receipt(self.folder, attrs.evolve(ordered[-1], last=True))
        return Outcome(ordered, len(kept), read)

    def remake(self, remake: Remake, advance: Advance) -> Outcome:
        """Encodes finished shards again. If one comes out otherwise, the tokenizer has changed."""
        wanted = {
            name: shard
            for name, shard in remake.shards.items()
            if not (remake.only_if_damaged and self.folder.is_intact(shard))
        }
        kept, read = len(remake.shards) - len(wanted), 0
        shares = self._shares(remake.task, advance)
        while wanted:
            name, share = next(shares, (min(wanted), iter(())))
            if name in wanted:
                with self._drafted(name, share) as (shard, drafts):
                    if shard != wanted.pop(name):
                        raise InputError(
                            f"{self.folder.path} holds another run: the tokenizer has changed, "
                            f"and gives other ids for {name}. Choose another folder, or delete this one."
                        )
                    self._publish(shard, drafts)
                    read += drafts.read
        return Outcome([], kept, read)

    def _shares(self, task: Task, advance: Advance) -> Iterator[tuple[str, Iterator[Portion]]]:
        def counted() -> Iterator[Portion]:
            for portion in portions(task, self.run.options.field, self.run.options.shard_size):
                advance(portion.block.stored)
                yield portion

        return groupby(counted(), attrgetter("shard"))

    @contextlib.contextmanager
    def _drafted(self, name: str, share: Iterable[Portion]) -> Iterator[tuple[Shard, _Drafts]]:
        with self.folder.draft() as ids, self.folder.draft() as index, self.folder.draft() as skipped:
            drafts, files = _Drafts(ids, index, skipped), set()
            for _, piece, block in share:
                files.add(piece.file)
                self._add(drafts, piece, block.parse())
                drafts.lines += block.lines
                drafts.read += block.size
            for file in files:
                _survey.check_unchanged(file)
            for part in _megatron.index(drafts.lengths, self.run.dtype):
                index.write(part)
            self.on_wait()
            for draft in (ids, index, skipped) if drafts.bad else (ids, index):
                draft.sync()
            digests = ids.digest.hexdigest(), index.digest.hexdigest()
            yield Shard(name, len(drafts.lengths), sum(drafts.lengths), *digests), drafts

    def _publish(self, shard: Shard, drafts: _Drafts) -> None:
        ids, index = self.folder.files_of(shard.name)
        if drafts.bad:
            drafts.skipped.publish(skipped_path(self.folder, shard.name))
        if shard.documents:  # Megatron cannot map an empty file
            drafts.ids.publish(ids)
            drafts.index.publish(index)

    def _add(self, drafts: _Drafts, piece: Piece, batch: Batch) -> None:
        try:
            ids, bounds = self._encode(batch.texts)
        except InputError:
            batch = self._sifted(batch)
            ids, bounds = self._encode(batch.texts)
        for line, reason in batch.bad:
            if not self.run.options.skip_bad:
                _survey.check_unchanged(piece.file)
                message = Bad(line + lines_before(piece), reason).describe(piece.file).removesuffix(".")
                raise InputError(f"{message}. To list bad input and go on, use --skip-bad.")
            entry = {"file": piece.file.path, piece.file.unit: line or None, "reason": reason}
            drafts.skipped.write(json.dumps(entry).encode() + b"\n")
        drafts.bad += len(batch.bad)
        drafts.lengths.extend(map(sub, bounds[1:], bounds))
        drafts.ids.write(_megatron.packed(ids, self.run.dtype))

    def _sifted(self, batch: Batch) -> Batch:
        """The batch as plain strings, with those that the tokenizer refuses among the bad ones."""
        texts, lines, bad = [], [], list(batch.bad)
        for line, text in zip(batch.lines, map(str, batch.texts), strict=True):
            try:
                self._encode([as_text(text, "the text")])
            except InputError as error:
                bad.append(Bad(line, str(error).removeprefix("item 0 of the batch: ")))
            else:
                texts.append(text)
                lines.append(line)
        return Batch(texts, lines, sorted(bad))

    def _encode(self, texts: list[str]) -> tuple["array[int]", "array[int]"]:
        split = self.run.options.split_special_tokens
        return self._framed.encode_batch_flat(texts, threads=self.threads(), split_special_tokens=split)

    @lazy
    def _framed(self) -> Tokenizer:
        """The tokenizer with a template that does what the options ask, so that ids need no second pass."""
        options, template = self.run.options, template_of(self.tok.post_processor, pair=False)
        parts = tuple(part for part in template if options.add_special_tokens or isinstance(part, Slot))
        if options.eos_token_id is not None:
            parts += (Special(options.eos_token_id, self.tok.id_to_token(options.eos_token_id) or ""),)
        return self.tok if parts == template else self.tok.replace(post_processor=_Framing(parts))
