"""A run from start to end: check the inputs, pick up what an earlier run left, encode, and finish."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Literal

import attrs

from tokfw._documents import InputFile, Inputs, examine, find
from tokfw._errors import InputError, warn
from tokfw._inputs import thread_count
from tokfw._tokenizer import Tokenizer
from tokfw.corpus import _settings, _survey
from tokfw.corpus._engines import Engine, R, Threads, W
from tokfw.corpus._folder import Folder
from tokfw.corpus._job import Advance, Job, Outcome, Remake
from tokfw.corpus._manifest import Input, Manifest, Shard, changed_inputs, changed_options, read_manifest
from tokfw.corpus._plan import Task, plan, task_of
from tokfw.corpus._progress import progress_bar
from tokfw.corpus._ray import Ray
from tokfw.corpus._receipts import receipts_of, skipped_path


@attrs.frozen
class Summary:
    """What a folder holds, and what this run did for it."""

    documents: int
    tokens: int
    shards: int
    skipped: int
    """The number of entries in skipped.jsonl."""
    reused_shards: int
    """Those that an earlier run had finished."""
    input_bytes: int
    """What this run encoded, with compression undone."""
    seconds: float


def tokenize(
    tok: Tokenizer,
    inputs: Inputs,
    folder: str | os.PathLike[str],
    *,
    field: str = "text",
    lines: bool = False,
    encoding: str | None = None,
    add_eos: bool = False,
    add_special_tokens: bool = True,
    split_special_tokens: bool = False,
    shard_size: int | str = 64_000_000,
    skip_bad: bool = False,
    engine: Literal["threads", "ray"] = "threads",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Summary:
    """Writes the ids of the documents in files, folders and globs as shards in `folder`.

    The same call goes on where an earlier one stopped.

    `field`: the key in JSON Lines, or the column in Parquet.
    `lines`: each line of a plain text file is a document. Otherwise the whole file is one.
    `encoding`: that of files with no byte-order mark, if it is not UTF-8.
    `add_eos`: ends each document with the tokenizer's eos token.
    `add_special_tokens`, `split_special_tokens`: as in `Tokenizer.encode`.
    `shard_size`: the input for one shard, in bytes or as in "64MB".
    `skip_bad`: lists bad input in skipped.jsonl, and does not stop at it.
    `address`: the Ray cluster to join. `workers`: how many tasks run at once.
    `progress`: shows a bar on standard error.
    """
    started, output = time.monotonic(), Folder(Path(folder).absolute())
    _settings.check_engine(engine, address, workers)
    options = _settings.options(
        tok, field, lines, encoding, add_eos, add_special_tokens, split_special_tokens, shard_size, skip_bad
    )
    files = examine(
        [path.parent.resolve() / path.name for path in find(inputs, output.owns)], encoding, lines
    )
    _warn_of_large_documents(files)
    tasks = plan(files, field, options.shard_size)
    job = Job(tok, _settings.described(tok, options), output)
    runner = Ray(job, workers, address) if engine == "ray" else Threads(job, thread_count(workers))
    try:
        output.path.mkdir(parents=True, exist_ok=True)
        with output.locked():
            manifest, outcomes = _Run(job, files, tasks, runner, progress).run()
    except OSError as error:
        raise InputError(
            f"cannot write to {output.path}: {error.strerror or error}. "
            "When that is mended, the same command goes on where it stopped."
        ) from error
    if not manifest.documents:
        warn("the inputs hold no documents, so there are no shards")
    return Summary(
        manifest.documents,
        manifest.tokens,
        len(manifest.shards),
        manifest.skipped,
        sum(outcome.kept for outcome in outcomes),
        sum(outcome.read for outcome in outcomes),
        time.monotonic() - started,
    )


def _warn_of_large_documents(files: list[InputFile]) -> None:
    if large := next((file for file in files if file.format == "text" and file.size > 64_000_000), None):
        warn(f"{large.path} becomes one document, held in memory whole. --lines makes one of each line.")


@attrs.frozen
class _Run:
    job: Job
    files: list[InputFile]
    tasks: list[Task]
    engine: Engine
    progress: bool

    def run(self) -> tuple[Manifest, list[Outcome]]:
        folder, old = self.job.folder, self._earlier()
        finished = folder.manifest.exists()
        if old is None:
            folder.clear_progress()
        else:  # these need no look at the inputs, which takes time
            self._refuse(_changed_settings(old, self.job.run, finished))
        folder.progress.mkdir(exist_ok=True)
        folder.clear_drafts()
        try:
            with self.engine:
                new = attrs.evolve(self.job.run, inputs=self._survey())
                if old is not None:
                    self._refuse(changed_inputs(old.inputs, new.inputs))
                return (old, self._mend(old)) if old and finished else self._go_on(old, new)
        finally:
            if folder.manifest.exists():
                folder.clear_progress()

    def _earlier(self) -> Manifest | None:
        """The run whose output is in the folder. One that left none does not count."""
        folder = self.job.folder
        if folder.manifest.exists():
            return read_manifest(folder.manifest)
        if not (outputs := folder.outputs()):
            return None
        if not folder.begun.exists():
            raise InputError(f"{outputs[0]} is from no run that tokfw knows of. Choose another folder.")
        return read_manifest(folder.begun)

    def _refuse(self, changes: Iterable[str]) -> None:
        if listed := "; ".join(changes):
            raise InputError(
                f"{self.job.folder.path} holds another run: {listed}. "
                "Choose another folder, or delete this one."
            )

    def _map(self, title: str, method: Callable[[Job, W, Advance], R], work: Sequence[W]) -> list[R]:
        with progress_bar(title, sum(item.stored for item in work), self.progress) as advance:
            return self.engine.map(method, work, advance)

    def _survey(self) -> list[Input]:
        found = chain.from_iterable(self._map("Reading", Job.survey, list(_survey.spans(self.files))))
        return [
            Input(file.path, file.format, file.size, list(islice(found, len(_survey.span_starts(file)))))
            for file in self.files
        ]

    def _remake(self, shards: Iterable[Shard], only_if_damaged: bool) -> list[Outcome]:
        by_task = groupby(shards, lambda shard: task_of(shard.name))
        work = [Remake(self.tasks[n], {s.name: s for s in group}, only_if_damaged) for n, group in by_task]
        return self._map("Checking", Job.remake, work)

    def _is_redefined(self, old: Manifest) -> bool:
        """The fingerprint is a sample. Where it alone agrees, the finished shards must prove it right."""
        return old.tokenizer.definition != self.job.run.tokenizer.definition

    def _mend(self, old: Manifest) -> list[Outcome]:
        return self._remake(old.shards, only_if_damaged=not self._is_redefined(old))

    def _go_on(self, old: Manifest | None, new: Manifest) -> tuple[Manifest, list[Outcome]]:
        folder = self.job.folder
        if old is not None and self._is_redefined(old):
            receipts = chain.from_iterable(receipts_of(folder, task.number) for task in self.tasks)
            self._remake((receipt.shard for receipt in receipts), only_if_damaged=False)
        folder.write(folder.begun, new.serialized())
        outcomes = self._map("Encoding", Job.perform, self.tasks)
        done = [receipt for outcome in outcomes for receipt in outcome.receipts]
        manifest = attrs.evolve(
            new,
            documents=sum(receipt.shard.documents for receipt in done),
            tokens=sum(receipt.shard.tokens for receipt in done),
            skipped=sum(receipt.skipped for receipt in done),
            shards=[receipt.shard for receipt in done if receipt.shard.documents],
        )
        if manifest.skipped:
            _list_skipped(folder, self.tasks, outcomes)
        folder.sync()
        folder.write(folder.manifest, manifest.serialized())
        folder.sync()
        return manifest, outcomes


def _changed_settings(old: Manifest, new: Manifest, finished: bool) -> Iterable[str]:
    if old.tokenizer.fingerprint != new.tokenizer.fingerprint:
        yield "the tokenizer has changed"
    # A run that stopped at bad input may go on without it: its shards would be no different.
    skip_bad = old.options.skip_bad or (new.options.skip_bad and not finished)
    yield from changed_options(attrs.evolve(old.options, skip_bad=skip_bad), new.options)


def _list_skipped(folder: Folder, tasks: list[Task], outcomes: list[Outcome]) -> None:
    """Joins the workers' lists. Only now is it known how many lines come before a piece of a file."""
    lines_before = 0
    with folder.draft() as draft:
        for task, (receipts, _, _) in zip(tasks, outcomes, strict=True):
            lines_before = lines_before if task.pieces[0].start else 0
            for receipt in filter(lambda receipt: receipt.skipped, receipts):
                with skipped_path(folder, receipt.shard.name).open("rb") as file:
                    for entry in map(json.loads, file):
                        if entry.get("line"):
                            entry["line"] += lines_before
                        draft.write(json.dumps(entry).encode() + b"\n")
            lines_before += sum(receipt.lines for receipt in receipts)
        draft.sync()
        draft.publish(folder.skipped)
