"""What `tokfw train` and `tokfw prune` share: their options, their progress and their report."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import Any

import click
from rich.console import Console
from rich.status import Status

from tokfw._display import counted, escaped
from tokfw._documents import documents
from tokfw._tokenizer import Tokenizer
from tokfw.cli._sample import Sample

_SECONDS_BETWEEN_LINES = 30

inputs_argument = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
output_option = click.option(
    "-o", "--output", required=True, metavar="FILE", help="A .json, .model or .gguf file, or a FOLDER/."
)


@contextlib.contextmanager
def reading(sample: Sample, options: dict[str, Any], next_step: str) -> Iterator[Iterator[str]]:
    """The documents, which pass through `sample` and show their progress on standard error."""
    with Status("Reading", console=Console(stderr=True)) as status:
        yield _with_progress(sample.watch(documents(**options)), sample, status, next_step)


def _with_progress(texts: Iterable[str], sample: Sample, status: Status, next_step: str) -> Iterator[str]:
    """A terminal gets a line that keeps changing, and a log a new one now and then."""

    def read() -> str:
        return f"Read {counted(sample.documents, 'document')} ({sample.size / 1e6:,.1f} MB)"

    is_terminal, shown = status.console.is_interactive, time.monotonic()
    show = status.update if is_terminal else status.console.out
    for text in texts:
        yield text
        if time.monotonic() - shown > (0.1 if is_terminal else _SECONDS_BETWEEN_LINES):
            shown = time.monotonic()
            show(read())
    if sample.size:
        show(f"{read()}. {next_step}.")


def report_of(old: Tokenizer, new: Tokenizer, sample: Sample, output: str) -> dict[str, Any]:
    return {
        "output": output,
        "documents": sample.documents,
        "bytes": sample.size,
        "vocab_size_before": old.vocab_size,
        "vocab_size": new.vocab_size,
        "bytes_per_token_before": sample.bytes_per_token(old),
        "bytes_per_token_after": sample.bytes_per_token(new),
    }


def print_report(report: dict[str, Any]) -> None:
    ratios = (report[f"bytes_per_token_{when}"] for when in ("before", "after"))
    before, after = ("none" if ratio is None else f"{ratio:.2f}" for ratio in ratios)
    click.echo(f"tokens           {report['vocab_size_before']} before, {report['vocab_size']} after")
    click.echo(f"bytes per token  {before} before, {after} after")
    click.echo(f"saved to         {escaped(report['output'])}")
