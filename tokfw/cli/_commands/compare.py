from typing import Any

import click
from rich.console import Console
from rich.status import Status
from rich.text import Text

from tokfw._display import escaped
from tokfw._documents import documents
from tokfw._storage.loading import as_path
from tokfw._storage.saving import write_whole
from tokfw.cli._compare import views
from tokfw.cli._compare.figures import empty_tally, figures_of, tally_of
from tokfw.cli._options import document_options, json_option, load_each, load_options
from tokfw.cli._output import check_writable
from tokfw.cli._streams import print_json


class _WithManyInputs(click.Command):
    """Reads `--on a b` as `--on a --on b`, so that the shell can expand a glob there."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        for argument in args:
            follows_an_input = spelt_out[-2:-1] == ["--on"] or "".join(spelt_out[-1:]).startswith("--on=")
            if follows_an_input and (argument == "-" or not argument.startswith("-")):
                spelt_out.append("--on")
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


@click.command("compare", cls=_WithManyInputs)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--on",
    "inputs",
    multiple=True,
    required=True,
    metavar="INPUT...",
    help="Files, folders or quoted globs. Each gets figures of its own.",
)
@click.option("--html", metavar="FILE", help="Also write a page with a chart.")
@document_options
@json_option
@load_options
def command(
    sources: tuple[str, ...],
    inputs: tuple[str, ...],
    html: str | None,
    as_json: bool,
    field: str,
    lines: bool,
    encoding: str | None,
    **options: Any,
) -> None:
    """Set tokenizers side by side on your own text.

    For each SOURCE and INPUT it gives bytes per token, tokens per word, the shares of unknown and of
    byte-fallback tokens, and the share of the vocabulary that is used. A word is what stands between
    white space. The template's tokens, such as [CLS], do not count.
    """
    if html is not None:
        check_writable(html, allows_folder=False)
    sources, inputs = tuple(dict.fromkeys(sources)), tuple(dict.fromkeys(inputs))
    tokenizers = dict(zip(sources, load_each(sources, options), strict=True))
    groups, everything = [], empty_tally(sources)
    with Status("Reading", console=Console(stderr=True)) as status:
        for name in inputs:
            status.update(Text(f"Reading {escaped(name)}"))
            texts = documents([name], field=field, lines=lines, encoding=encoding)
            tally = tally_of(tokenizers, texts, name)
            groups.append((name, figures_of(tally, tokenizers)))
            everything.add(tally)
    total = figures_of(everything, tokenizers)
    shown = [*groups, ("All inputs", total)] if len(groups) > 1 else groups
    if html is not None:
        write_whole(as_path(html, "--html"), views.page(shown).encode())
    if as_json:
        print_json({"inputs": [{"input": name} | figures for name, figures in groups], "total": total})
    else:
        click.echo("\n".join(views.table_lines(shown)))
