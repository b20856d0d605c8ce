import os
import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import click

import tokfw
from tokfw._display import counted, escaped
from tokfw._encoding.view import Cell, Viewed, cells_of, page
from tokfw._storage.loading import as_path
from tokfw._storage.saving import write_whole
from tokfw.cli._chat import chat_options, encoded_chat
from tokfw.cli._options import encoding_option, special_token_options, with_tokenizer
from tokfw.cli._streams import text_or_input

if TYPE_CHECKING:
    from tokfw.chat import ChatEncoding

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


class _ChatView:
    """A conversation in which only the tokens that are trained on stand out."""

    def __init__(self, tok: tokfw.Tokenizer, chat: "ChatEncoding") -> None:
        self.ids, self._mask = chat.ids, chat.assistant_mask
        self.tokens = [tok.id_to_token(id_) or "" for id_ in self.ids]
        special = {token.id for token in tok.added_tokens if token.special}
        self.special_tokens_mask = [int(id_ in special) for id_ in self.ids]
        self._texts = list(map(tok.decode_stream(skip_special_tokens=False).step, self.ids))
        self.offsets = list(pairwise(accumulate(map(len, self._texts), initial=0)))
        self._tok = tok

    def __len__(self) -> int:
        return len(self.ids)

    def cells(self) -> Iterator[Cell]:
        for i, text in enumerate(self._texts):
            if self._mask[i]:
                # A token that only begins a character has no text yet.
                shown = text or self._tok.token_bytes(self.ids[i]).decode(errors="backslashreplace")
                yield Cell(shown, i, bool(self.special_tokens_mask[i]))
            elif text:
                yield Cell(text)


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
@chat_options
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

    With --chat, TEXT is JSON or the name of a JSON file with messages, as for `encode`. Only the tokens that
    a model is trained on are coloured. The rest is grey, or outside the brackets.
    """
    tokens: Viewed
    cells: Iterable[Cell]
    if (chat := encoded_chat(tok, text, encoding, options)) is not None:
        view = _ChatView(tok, chat)
        tokens, cells = view, view.cells()
        summary = f"{counted(len(chat), 'token')}, {sum(chat.assistant_mask):,} trained on"
    else:
        text = text_or_input(text, encoding)
        tokens = tok.encode(text, truncation=None, padding=None, **options)
        cells = cells_of(tokens)
        summary = f"{counted(len(tokens), 'token')}, {counted(len(text), 'character')}"
    if html is not None:
        source = click.get_current_context().params["source"]
        content = page(tokens, cells, source, summary, with_ids)
        if html == "-":
            sys.stdout.write(content)
        else:
            write_whole(as_path(html, "--html"), content.encode())
            click.echo(f"{summary}: wrote {escaped(html)}")
        return
    colour, drawn = _wants_colour(color), "\n"
    for cell in cells:
        id_ = str(tokens.ids[cell.token]) if with_ids and cell.token is not None else ""
        drawn = _drawn(cell, id_, colour)
        sys.stdout.write(drawn)
    sys.stdout.write("\n" * (not drawn.endswith("\n")) + summary + "\n")
