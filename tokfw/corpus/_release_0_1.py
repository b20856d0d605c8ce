"""Goes on with a run that release 0.1 began.

While its inputs are the same, they are read as 0.1 read them, or the finished shards would not fit the rest.
Its manifest lists the files, READMEs included, with their formats. Only their encodings must be worked out.
"""

import codecs
import re
from itertools import takewhile

import attrs

from tokfw._display import escaped
from tokfw._documents._batches import InputFile
from tokfw._documents._files import head_of
from tokfw._documents._finding import Found
from tokfw._documents._stores import reading, store_of
from tokfw._errors import warn
from tokfw.corpus._manifest import Content, Input, Manifest
from tokfw.corpus._plan import first_tasks, plan
from tokfw.files import codec_of


def began(run: Manifest) -> bool:
    """Whether 0.1 began this run."""
    return bool(run.inputs) and run.inputs[0].task is None


def examine(path: str, encoding: str | None) -> InputFile:
    """A file as 0.1 saw it, but for its format."""
    with reading(path):
        status = store_of(path).status(path)
        compression, head = head_of(path)
    return InputFile(path, path, status, "text", compression, _encoding_of(head, encoding))


def _encoding_of(head: bytes, encoding: str | None) -> str:
    """A codec that keeps the byte-order mark, since 0.1 counted that towards a shard's size."""
    marked = codec_of(head, "ascii")
    if marked == "utf-8-sig":
        return "utf-8"
    if marked != "ascii":
        return marked + ("-le" if head.startswith(codecs.BOM_UTF16_LE) else "-be")
    # 0.1 guessed UTF-16 from as few as 17 NULs, if nearly all stood at even or at odd bytes.
    head = head[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if encoding or max(even, odd) <= min(max(len(head) // 4, 1), 16) or min(even, odd) * 8 > max(even, odd):
        return encoding or "utf-8"
    return "utf-16-le" if odd > even else "utf-16-be"


def as_recorded(file: InputFile, entry: Input) -> InputFile:
    """The file in the format that the manifest gives it."""
    unit = "row" if entry.format == "parquet" else "line"
    return file._replace(format=entry.format, unit=unit)  # type: ignore[arg-type]


def with_tasks(run: Manifest, present: dict[Content, InputFile]) -> Manifest:
    """The manifest with the inputs' tasks, which come from planning again.

    `present` has the files that are there now, by their content. A plan needs the files themselves, so the
    tasks are known only up to the first input that has changed.
    """
    known = takewhile(lambda entry: entry.content in present, run.inputs)
    tasks = plan([as_recorded(present[entry.content], entry) for entry in known], run.options)
    if tasks and tasks[-1].inputs.stop < len(run.inputs) and not tasks[-1].pieces[0].start:
        tasks.pop()  # the changed input may have been part of it
    first = first_tasks(tasks)
    return attrs.evolve(run, inputs=[attrs.evolve(e, task=first.get(i)) for i, e in enumerate(run.inputs)])


def without_guesses(run: Manifest, present: dict[Content, InputFile]) -> Manifest:
    """The manifest with no task for the files in an encoding that 0.1 worked out, so they are read again."""
    stated = ("utf-8", run.options.encoding if run.options.encoding != "utf-8-sig" else None)
    tasks = {e.task for e in run.inputs if e.content in present and present[e.content].encoding not in stated}
    return attrs.evolve(
        run, inputs=[attrs.evolve(e, task=None) if e.task in tasks else e for e in run.inputs]
    )


def warn_of_old_rules(found: list[Found], run: Manifest) -> None:
    """Says so where 0.1's rules make a document of what is none."""
    for file, entry in zip(found, run.inputs, strict=True):
        if file.is_stray or (entry.format == "text" and re.search(r"\.[ct]sv(\.\w+)?$", file.path.lower())):
            warn(
                f"tokfw 0.1 began this corpus, and its rules still hold: {escaped(file.path)} is read as "
                f"{'plain text' if entry.format == 'text' else 'data'}. A new folder gets today's rules."
            )
            return
