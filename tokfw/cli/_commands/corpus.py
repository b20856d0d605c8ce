import contextlib
import json
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import attrs
import click

import tokfw
from tokfw import corpus
from tokfw.cli._options import document_options, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import print_json
from tokfw.corpus._folder import Folder
from tokfw.corpus._settings import size_in_bytes

_MOST_LISTED = 20


def _size(ctx: click.Context, param: click.Parameter, value: str) -> int:
    try:
        return size_in_bytes(value)
    except tokfw.InputError as error:
        raise click.BadParameter(str(error)) from error


@click.command("corpus")
@with_tokenizer
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the shards and the manifest go.",
)
@document_options
@click.option("--add-eos", is_flag=True, help="End each document with the eos token.")
@click.option("--eos-token", metavar="TOKEN", help="End each document with this token.")
@special_token_options
@click.option(
    "--shard-size",
    default="64MB",
    show_default=True,
    metavar="SIZE",
    callback=_size,
    help="The input for one shard: bytes, or with a unit such as kB, MB or GiB.",
)
@click.option("--skip-bad", is_flag=True, help="List bad input in FOLDER/skipped.jsonl, and go on.")
@click.option(
    "--engine",
    type=click.Choice(["threads", "ray"]),
    default="threads",
    show_default=True,
    help="What runs the tasks.",
)
@click.option("--address", help="The Ray cluster to join. Without it, Ray starts on this machine.")
@click.option("--workers", type=click.IntRange(1), help="How many tasks run at once.  [default: all cores]")
@json_option
def command(
    tok: tokfw.Tokenizer,
    folder: Path,
    add_eos: bool,
    eos_token: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Tokenize a training corpus into Megatron's .bin and .idx shards.

    INPUT is a file, a folder or a glob of plain text, JSON Lines (also .gz, .zst, .xz and .bz2) or Parquet.
    A record or a row is one document, and so is a whole plain text file.

    After a kill or a full disk, the same command goes on where it stopped.
    """
    if options["address"] is not None and options["engine"] != "ray":
        raise click.UsageError("--address needs --engine ray")
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints its news, such as the death of a worker
        summary = corpus.tokenize(
            tok if eos_token is None else tok.replace(eos_token=eos_token),
            folder=folder,
            add_eos=add_eos or eos_token is not None,
            progress=True,
            **options,
        )
    if summary.skipped:
        _list_skipped(Folder(folder).skipped, summary.skipped)
    if as_json:
        print_json(attrs.asdict(summary))
    else:
        _print_summary(summary, folder)


def _list_skipped(path: Path, count: int) -> None:
    with path.open("rb") as file:
        for entry in map(json.loads, islice(file, _MOST_LISTED)):
            place = "".join(f", {unit} {entry[unit]}" for unit in ("line", "row") if entry.get(unit))
            click.echo(f"Skipped {entry['file']}{place}: {entry['reason']}", err=True)
    if count > _MOST_LISTED:
        click.echo(f"Skipped {count - _MOST_LISTED:,} more.", err=True)


def _print_summary(summary: corpus.Summary, folder: Path) -> None:
    reused = f" ({summary.reused_shards} from an earlier run)" if summary.reused_shards else ""
    megabytes = summary.input_bytes / 1e6
    click.echo(f"documents  {summary.documents}")
    click.echo(f"tokens     {summary.tokens}")
    click.echo(f"shards     {summary.shards} in {folder}{reused}")
    if summary.skipped:
        click.echo(f"skipped    {summary.skipped} (listed in {Folder(folder).skipped})")
    click.echo(
        f"speed      {megabytes / summary.seconds:.1f} MB/s ({megabytes:.1f} MB in {summary.seconds:.1f} s)"
    )
