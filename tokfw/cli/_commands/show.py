import os
import sys
from typing import Any

import click

import tokfw
from tokfw._display import counted, escaped
from tokfw._encoding.view import Cell, cells_of, page
from tokfw._storage.loading import as_path
from tokfw._storage.saving import write_whole
from tokfw.cli._options import encoding_option, special_token_options, with_tokenizer
from tokfw.cli._streams import text_or_input

# Of the 256 terminal colours. Each cell sets both of its colours, so it reads on any theme.
_BACKGROUNDS = (153, 223, 158, 225, 229)
_BLACK, _DARK_GREY, _GREY, _LIGHT_GREY, _WHITE = 16, 239, 244, 251, 231


def _wants_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _drawn(cell: Cell, id_: str, colour: bool) -> str:
    lines = cell.lines
    line_end = "\n" * (len(lines) > 1 and not lines[-1])
    if line_end:
        lines.pop()
    if not colour:
        text = "\n".join(lines)
        return (text if cell.token is None else f"[{text}{id_ and ' '}{id_}]") + line_end
    ink, paper = _colours(cell)
    # Each line is coloured by itself, or the background would run on to the terminal's edge.
    text = "\n".join(click.style(line, fg=ink, bg=paper) for line in lines)
    label = id_ and click.style(f" {id_} ", fg=_LIGHT_GREY if cell.special else _DARK_GREY, bg=paper)
    return text + label + line_end


def _colours(cell: Cell) -> tuple[int, int | None]:
    """Its ink and its paper."""
    if cell.token is None:
        return _GREY, None
    if cell.special:
        return _WHITE, _DARK_GREY
    return _BLACK, _BACKGROUNDS[cell.token % len(_BACKGROUNDS)]


@click.command("show")
@with_tokenizer
@click.argument("text", required=False)
@click.option("--ids", "with_ids", is_flag=True, help="Put each token's id after it.")
@click.option("--html", metavar="FILE", help="Write a page instead, with id and offsets on hover.")
@click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    help="auto: in a terminal, unless NO_COLOR is set.",
)
@special_token_options
@encoding_option
def command(
    tok: tokfw.Tokenizer,
    text: str | None,
    with_ids: bool,
    html: str | None,
    color: str,
    encoding: str | None,
    **options: Any,
) -> None:
    """Show TEXT, or standard input, with each token coloured.

    Without colour, each token stands in [brackets]. A space is ·, a tab → and a newline ↵. A token that
    holds part of a character shows its bytes, as in \\xe8. Text that no token holds is grey, or outside
    the brackets.
    """
    text = text_or_input(text, encoding)
    tokens = tok.encode(text, truncation=None, padding=None, **options)
    summary = f"{counted(len(tokens), 'token')}, {counted(len(text), 'character')}"
    if html is not None:
        source = click.get_current_context().params["source"]
        content = page(tokens, source, summary, with_ids)
        if html == "-":
            sys.stdout.write(content)
        else:
            write_whole(as_path(html, "--html"), content.encode())
            click.echo(f"{summary}: wrote {escaped(html)}")
        return
    colour, drawn = _wants_colour(color), "\n"
    for cell in cells_of(tokens):
        id_ = str(tokens.ids[cell.token]) if with_ids and cell.token is not None else ""
        drawn = _drawn(cell, id_, colour)
        sys.stdout.write(drawn)
    sys.stdout.write("\n" * (not drawn.endswith("\n")) + summary + "\n")
