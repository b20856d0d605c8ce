"""A run from start to end: check the inputs, pick up what an earlier run left, encode, and finish."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Literal

import attrs

from tokfw._display import escaped
from tokfw._documents._batches import InputFile
from tokfw._documents._files import examine
from tokfw._documents._finding import STANDARD_INPUT, Found, Inputs, find, without_strays
from tokfw._documents._stores import store_of
from tokfw._errors import warn
from tokfw._inputs import thread_count
from tokfw._tokenizer import Tokenizer
from tokfw.corpus import _changes, _release_0_1, _settings, _survey
from tokfw.corpus._draft import draft_name
from tokfw.corpus._encoders import ChatEncoder, TextEncoder
from tokfw.corpus._engines import Engine, R, Threads, W
from tokfw.corpus._folder import Earlier, Folder
from tokfw.corpus._job import Advance, Job, Outcome, Remake
from tokfw.corpus._manifest import Input, Manifest, Shard
from tokfw.corpus._plan import Task, field_of, first_tasks, plan, task_of
from tokfw.corpus._progress import progress_bar
from tokfw.corpus._receipts import receipts_of
from tokfw.corpus._skipped import write_skipped
from tokfw.corpus._summary import Summary, summarize

_LARGE_DOCUMENT = 64_000_000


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
    split_special_tokens: bool | None = None,
    shard_size: int | str = 64_000_000,
    skip_bad: bool = False,
    engine: Literal["threads", "ray"] = "threads",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
    chat: bool = False,
    template: str | None = None,
    drop_missing: bool = False,
) -> Summary:
    """Writes the ids of the documents in files, folders, globs and URLs as shards in `folder`.

    The same call goes on where an earlier one stopped, and keeps the shards of inputs that have not changed.

    `field`: the key or column of each record's text. With `chat`, the default stands for "messages".
    `lines`: each line of a text file that is not JSON is a document. Otherwise a plain text file is one.
    `encoding`: that of files with no byte-order mark, if it is not UTF-8.
    `add_eos`: ends each document with the tokenizer's eos token.
    `add_special_tokens`, `split_special_tokens`: as in `Tokenizer.encode`.
    `shard_size`: the input for one shard, in bytes or as in "64MB".
    `skip_bad`: lists bad input in skipped.jsonl, and does not stop at it.
    `address`: the Ray cluster to join, by default RAY_ADDRESS. `workers`: how many tasks run at once.
    `progress`: shows a bar on standard error.
    `chat`: the documents are conversations, and each gets a loss mask. `template` is as in `Chat`.
    `drop_missing`: deletes the shards of inputs that an earlier run had and this one lacks.
    """
    started, output = time.monotonic(), Folder(folder)
    _settings.check_engine(engine, address, workers)
    _settings.check_chat(chat, template, add_eos or not add_special_tokens or bool(split_special_tokens))
    options = _settings.text_options(tok, add_eos, add_special_tokens, split_special_tokens, shard_size)
    options = _settings.with_reading(options, field, lines, encoding, skip_bad)
    conversations = ChatEncoder.of(tok, template) if chat else None
    options = _settings.with_chat(options, tok, template) if chat else options
    found = [file._replace(path=_absolute(file.path)) for file in find(inputs, output.owns)]
    with output.opened() as earlier:
        if earlier and split_special_tokens is None and _release_0_1.began(earlier.manifest):
            options = attrs.evolve(options, split_special_tokens=False)  # 0.1 never asked the tokenizer
        run = _settings.described(tok, options, output, earlier)
        if earlier and not earlier.manifest.inputs:
            output.refuse(["it was made by tokenize_texts"])
        job = Job(conversations or TextEncoder(tok, options), run, output)
        with _engine(engine, job, workers, address) as runner:
            work = _Run(job, runner, progress)
            manifest = work.run(found, earlier, drop_missing)
    return summarize(manifest, work.reused, work.read, started)


def _absolute(path: str) -> str:
    return path if path == STANDARD_INPUT else store_of(path).absolute(path)


def _engine(name: str, job: Job, workers: int | None, address: str | None) -> Engine:
    if name == "threads":
        return Threads(job, thread_count(workers))
    from tokfw.corpus._ray import Ray

    return Ray(job, workers, address)


class _Run:
    """The driver's part of a run. It counts the shards that it `reused`, and the bytes that it `read`."""

    def __init__(self, job: Job, engine: Engine, progress: bool) -> None:
        self._new, self._folder, self._engine, self._progress = job.run, job.folder, engine, progress
        self._checksums: dict[str, Input] = {}
        self.reused = self.read = 0

    def run(self, found: list[Found], earlier: Earlier | None, drop_missing: bool) -> Manifest:
        """Brings the folder up to date with the files that were found, and gives its manifest."""
        copy = draft_name(self._folder.progress)  # for standard input
        try:
            if earlier and _release_0_1.began(earlier.manifest):
                earlier, files = self._from_release_0_1(found, earlier)
                if files is not None:
                    return self._encode(files, earlier, record_tasks=False)
            files = self._examine(found, copy)
            if earlier and not drop_missing:
                self._survey(files)
                self._refuse_missing(found, earlier)
            return self._encode(files, earlier, record_tasks=True)
        finally:
            with contextlib.suppress(OSError):
                Path(copy).unlink()

    def _examine(self, found: list[Found], copy: str) -> list[InputFile]:
        options = self._new.options
        files = examine(without_strays(found), field_of(options), options.encoding, options.lines, copy)
        if large := next((f.name for f in files if f.format == "text" and f.size > _LARGE_DOCUMENT), None):
            warn(f"{escaped(large)} is one document, held in memory whole. --lines makes one of each line.")
        return files

    def _survey(self, files: list[InputFile]) -> list[Input]:
        """The files' entries for the manifest. Each file is read for its checksums once."""
        if unread := [file for file in files if file.path not in self._checksums]:
            sums = chain.from_iterable(self._map("Reading", Job.survey, list(_survey.spans(unread))))
            for file in unread:
                own = list(islice(sums, len(_survey.span_starts(file))))
                self._checksums[file.path] = Input(file.name, file.format, file.size, own)
        return [attrs.evolve(self._checksums[file.path], format=file.format) for file in files]

    def _from_release_0_1(
        self, found: list[Found], earlier: Earlier
    ) -> tuple[Earlier, list[InputFile] | None]:
        """The earlier run with its tasks and, if no input has changed, the files as it read them."""
        old = earlier.manifest
        paths = [file.path for file in found if file.path != STANDARD_INPUT]
        files = [_release_0_1.examine(path, old.options.encoding) for path in paths]
        contents = [entry.content for entry in self._survey(files)]
        present = dict(zip(contents, files, strict=True))
        planned = _release_0_1.with_tasks(old, present)
        if len(found) == len(files) and contents == [entry.content for entry in old.inputs]:
            _release_0_1.warn_of_old_rules(found, old)
            return earlier._replace(manifest=planned), list(map(_release_0_1.as_recorded, files, old.inputs))
        return earlier._replace(manifest=_release_0_1.without_guesses(planned, present)), None

    def _refuse_missing(self, found: list[Found], earlier: Earlier) -> None:
        """A command that names only this week's files must not delete last week's shards."""
        paths, contents = {file.path for file in found}, {entry.content for entry in self._checksums.values()}
        self._folder.refuse(
            map(escaped, _changes.missing_inputs(self._folder, earlier.manifest.inputs, paths, contents)),
            "Name all the inputs, old and new. To delete the shards of the others, use --drop-missing.",
        )

    def _encode(self, files: list[InputFile], earlier: Earlier | None, record_tasks: bool) -> Manifest:
        """Plans the tasks around the shards that can be kept, and makes the others.

        A run under the rules of 0.1 records no tasks, since their absence is what marks it.
        """
        inputs = self._survey(files)
        kept = _changes.kept_groups(earlier.manifest.inputs, inputs) if earlier else []
        breaks = {position for group in kept for position in (group.positions.start, group.positions.stop)}
        tasks = plan(files, self._new.options, breaks)
        first = first_tasks(tasks) if record_tasks else {}
        new = attrs.evolve(
            self._new, inputs=[attrs.evolve(e, task=first.get(i)) for i, e in enumerate(inputs)]
        )
        numbers = _changes.new_numbers(kept, tasks)
        if earlier:
            old = earlier.manifest
            if old.tokenizer.definition != new.tokenizer.definition:
                self._prove_tokenizer(old, {number: tasks[now] for number, now in numbers.items()})
            is_same = len(numbers) == len(tasks) and _changes.keys_of(old.inputs) == _changes.keys_of(inputs)
            if earlier.is_finished and is_same:
                self.reused += self._remake(old.shards, dict(enumerate(tasks)), only_if_damaged=True)
                return old
            new = _changes.with_finished_work(self._folder, earlier, new, kept, numbers)
        _changes.switch_to(self._folder, new, numbers)
        return self._complete(new, tasks)

    def _prove_tokenizer(self, old: Manifest, tasks: dict[int, Task]) -> None:
        """The fingerprint is a sample. Where it alone agrees, the finished shards must come out the same."""
        begun = (receipt.shard for number in tasks for receipt in receipts_of(self._folder, number))
        shards = [shard for shard in chain(old.shards, begun) if task_of(shard.name) in tasks]
        as_before = {number: task._replace(number=number) for number, task in tasks.items()}
        self._remake(shards, as_before, only_if_damaged=False)

    def _remake(self, shards: Iterable[Shard], tasks: dict[int, Task], only_if_damaged: bool) -> int:
        """Checks finished shards, and mends those that need it. Gives the number of the sound ones."""
        by_task = groupby(shards, lambda shard: task_of(shard.name))
        work = [Remake(tasks[n], {s.name: s for s in group}, only_if_damaged) for n, group in by_task]
        return sum(outcome.kept for outcome in self._outcomes("Checking", Job.remake, work))

    def _complete(self, run: Manifest, tasks: list[Task]) -> Manifest:
        """Makes all the shards that a run which has begun still lacks, and writes its manifest."""
        self.reused += self._remake(run.shards, dict(enumerate(tasks)), only_if_damaged=True)
        to_do = [task for task in tasks if run.inputs[task.inputs.start].skipped is None]
        outcomes = self._outcomes("Encoding", Job.perform, to_do)
        self.reused += sum(outcome.kept for outcome in outcomes)
        receipts = {task.number: outcome.receipts for task, outcome in zip(to_do, outcomes, strict=True)}
        made = [receipt.shard for receipt in chain(*receipts.values()) if receipt.shard.documents]
        manifest = attrs.evolve(
            run.with_shards(sorted(run.shards + made, key=lambda shard: shard.name)),
            skipped=write_skipped(self._folder, run.inputs, tasks, receipts),
            inputs=[attrs.evolve(entry, skipped=None) for entry in run.inputs],
        )
        self._folder.finish(manifest)
        return manifest

    def _outcomes(
        self, title: str, method: Callable[[Job, W, Advance], Outcome], work: Sequence[W]
    ) -> list[Outcome]:
        outcomes = self._map(title, method, work)
        self.read += sum(outcome.read for outcome in outcomes)
        return outcomes

    def _map(self, title: str, method: Callable[[Job, W, Advance], R], work: Sequence[W]) -> list[R]:
        with progress_bar(title, sum(item.stored for item in work), self._progress and bool(work)) as advance:
            return self._engine.map(method, work, advance)
