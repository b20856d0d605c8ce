import contextlib
import sys
from itertools import islice
from typing import Any

import attrs
import click

import tokfw
from tokfw import corpus
from tokfw._display import escaped
from tokfw.cli._options import document_options, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import print_json, template_text
from tokfw.corpus._folder import Folder
from tokfw.corpus._settings import size_in_bytes
from tokfw.corpus._skipped import entries_in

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
    "-o", "--output", "folder", required=True, metavar="FOLDER", help="The folder or URL for the shards."
)
@document_options
@click.option("--chat", is_flag=True, help='Read conversations ("messages"), and write a loss mask too.')
@click.option("--template", metavar="TEMPLATE", help="With --chat: a file, Jinja text, or a name: chatml.")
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
    "--drop-missing", is_flag=True, help="Delete the shards of an earlier run's inputs that are gone."
)
@click.option(
    "--engine",
    type=click.Choice(["threads", "ray"]),
    default="threads",
    show_default=True,
    help="What runs the tasks.",
)
@click.option("--address", help="The Ray cluster to join.  [default: RAY_ADDRESS, else a local Ray]")
@click.option("--workers", type=click.IntRange(1), help="How many tasks run at once.  [default: all cores]")
@json_option
def command(
    tok: tokfw.Tokenizer,
    folder: str,
    add_eos: bool,
    eos_token: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Tokenize a training corpus into Megatron's .bin and .idx shards.

    INPUT is a file, a folder, a glob, a URL such as s3://bucket/data, or - for standard input. It holds plain
    text, JSON Lines, JSON arrays or CSV (each also as .gz, .zst, .xz and .bz2), Parquet or Arrow.
    A record or a row is one document, and so is a whole plain text file.

    After a kill or a full disk, the same command goes on where it stopped. After files have been added or
    changed, it keeps the shards of the others.
    """
    if options["address"] is not None and options["engine"] != "ray":
        raise click.UsageError("--address needs --engine ray")
    if options["template"] is not None and not options["chat"]:
        raise click.UsageError("--template needs --chat")
    options["template"] = template_text(options["template"], options["encoding"])
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints its news, such as the death of a worker
        summary = corpus.tokenize(
            tok if eos_token is None else tok.replace(eos_token=eos_token),
            folder=folder,
            add_eos=add_eos or eos_token is not None,
            progress=True,
            **options,
        )
    if summary.skipped:
        _list_skipped(Folder(folder), summary.skipped)
    if as_json:
        print_json(attrs.asdict(summary))
    else:
        _print_summary(summary, folder)


def _list_skipped(folder: Folder, count: int) -> None:
    for entry in islice(entries_in(folder, folder.skipped), _MOST_LISTED):
        place = "".join(f", {unit} {entry[unit]}" for unit in ("line", "row", "item") if entry.get(unit))
        click.echo(escaped(f"Skipped {entry['file']}{place}: {entry['reason']}"), err=True)
    if count > _MOST_LISTED:
        click.echo(f"Skipped {count - _MOST_LISTED:,} more.", err=True)


def _print_summary(summary: corpus.Summary, folder: str) -> None:
    reused = f" ({summary.reused_shards} from an earlier run)" if summary.reused_shards else ""
    megabytes = summary.input_bytes / 1e6
    click.echo(f"documents  {summary.documents}")
    click.echo(f"tokens     {summary.tokens}")
    click.echo(f"shards     {summary.shards} in {escaped(folder)}{reused}")
    if summary.skipped:
        click.echo(f"skipped    {summary.skipped} (listed in {escaped(Folder(folder).skipped)})")
    click.echo(
        f"speed      {megabytes / summary.seconds:.1f} MB/s ({megabytes:.1f} MB in {summary.seconds:.1f} s)"
    )
