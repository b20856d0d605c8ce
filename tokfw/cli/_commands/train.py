import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

import click
from rich.console import Console
from rich.status import Status

import tokfw
from tokfw._display import counted
from tokfw._documents import documents
from tokfw._storage.loading import as_path
from tokfw._storage.saving import means_folder
from tokfw.cli._options import document_options, json_option, with_tokenizer
from tokfw.cli._sample import Sample
from tokfw.cli._streams import print_json
from tokfw.training import extend, train

_SECONDS_BETWEEN_LINES = 30


@click.command("train")
@with_tokenizer
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--vocab-size",
    required=True,
    type=int,
    metavar="N",
    help="How many tokens the result has in all, with --extend too.",
)
@click.option("-o", "--output", required=True, metavar="FILE", help="A tokenizer.json, or a FOLDER/.")
@click.option("--extend", "extends", is_flag=True, help="Keep every id of SOURCE, a BPE, and add tokens.")
@click.option("--special", multiple=True, metavar="TOKEN", help="A special token to add. Can be repeated.")
@document_options
@json_option
def command(
    tok: tokfw.Tokenizer,
    vocab_size: int,
    output: str,
    extends: bool,
    special: tuple[str, ...],
    as_json: bool,
    **reading: Any,
) -> None:
    """Learn a vocabulary for the pipeline of SOURCE, or extend the one it has.

    INPUT is a file, a folder, a glob, a URL or - for standard input, in any format that `tokfw corpus` reads.
    A plain text file is read whole, so give --lines for a large one.

    Bytes per token are measured on the input, or on an even sample if it exceeds 2 million characters.
    """
    _check_writable(output)
    sample = Sample()
    texts = sample.watch(documents(**reading))
    with Status("Reading", console=Console(stderr=True)) as status:
        texts = _with_progress(texts, sample, status)
        new = (
            _extended(tok, texts, vocab_size, special) if extends else train(tok, texts, vocab_size, special)
        )
    new.save(output)
    before, after = sample.bytes_per_token(tok), sample.bytes_per_token(new)
    if as_json:
        read = {"output": output, "documents": sample.documents, "bytes": sample.size}
        sizes = {"vocab_size_before": tok.vocab_size, "vocab_size": new.vocab_size}
        print_json(read | sizes | {"bytes_per_token_before": before, "bytes_per_token_after": after})
        return
    shown = ["none" if value is None else f"{value:.2f}" for value in (before, after)]
    click.echo(f"tokens           {tok.vocab_size} before, {new.vocab_size} after")
    click.echo(f"bytes per token  {shown[0]} before, {shown[1]} after")
    click.echo(f"saved to         {output}")


def _check_writable(output: str) -> None:
    """Finds the usual mistakes before the training, not after it."""
    path = as_path(output, "the output").absolute()
    folder = next(filter(os.path.exists, [path, *path.parents])) if means_folder(output) else path.parent
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise tokfw.InputError(f"cannot write {output!r}: {folder} is not a folder that can be written to")


def _extended(
    tok: tokfw.Tokenizer, texts: Iterable[str], vocab_size: int, special: Iterable[str]
) -> tokfw.Tokenizer:
    present = {token.content for token in tok.added_tokens}
    if new := [tokfw.AddedToken(token, special=True) for token in special if token not in present]:
        tok = tok.with_added_tokens(new)
    if vocab_size <= tok.vocab_size:
        raise tokfw.InputError(
            f"--vocab-size {vocab_size} leaves no room: it counts the {tok.vocab_size} tokens that stay too. "
            f"For 1000 new ones, give {tok.vocab_size + 1000}."
        )
    return extend(tok, texts, vocab_size - tok.vocab_size)


def _with_progress(texts: Iterable[str], sample: Sample, status: Status) -> Iterator[str]:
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
        show(f"{read()}. Learning tokens.")
