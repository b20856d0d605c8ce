import json
from pathlib import Path
from typing import Any

import click

import tokfw
from tokfw._display import escaped
from tokfw._storage.loading import as_path
from tokfw._storage.saving import means_folder, write_whole
from tokfw.cli._learning import inputs_argument, output_option, print_report, reading, report_of
from tokfw.cli._options import document_options, json_option, with_tokenizer
from tokfw.cli._output import check_writable, save
from tokfw.cli._sample import Sample
from tokfw.cli._streams import print_json
from tokfw.training import prune


@click.command("prune")
@with_tokenizer
@inputs_argument
@click.option("--vocab-size", required=True, type=int, metavar="N", help="How many tokens stay, in all.")
@output_option
@click.option(
    "--no-keep-alphabet",
    "keep_alphabet",
    flag_value=False,
    default=True,
    help="Let characters that the input lacks become unknown, if the model has no byte tokens.",
)
@document_options
@json_option
def command(
    tok: tokfw.Tokenizer, vocab_size: int, output: str, keep_alphabet: bool, as_json: bool, **options: Any
) -> None:
    """Shrink the vocabulary of SOURCE to the tokens that serve INPUT best.

    The result still encodes any text. Each new id's old id, which is the embedding row to keep, is written
    as a JSON list: to old_ids.json in a FOLDER/, or to NAME.old_ids.json beside a file.
    """
    check_writable(output)
    sample = Sample()
    with reading(sample, options, "Choosing tokens") as texts:
        new, old_ids = prune(tok, texts, vocab_size, keep_alphabet=keep_alphabet)
    ids_file = _ids_file(output)
    save(new, output)
    write_whole(ids_file, json.dumps(old_ids).encode() + b"\n")
    report = report_of(tok, new, sample, output)
    if as_json:
        print_json(report | {"old_ids_file": str(ids_file), "old_ids": old_ids})
    else:
        print_report(report)
        click.echo(f"rows to keep     {escaped(str(ids_file))}")


def _ids_file(output: str) -> Path:
    path = as_path(output, "the output")
    return path / "old_ids.json" if means_folder(output) else path.with_suffix(".old_ids.json")
