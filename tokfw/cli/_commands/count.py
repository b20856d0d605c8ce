import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

import tokfw
from tokfw._display import escaped, json_line
from tokfw.cli._options import encoding_option, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import file_text

# Less is done before a bar could be read.
_BYTES_WORTH_A_BAR = 1 << 20


def _size(name: str) -> int:
    """How much work a file is. Opening one costs about as much as encoding a kilobyte."""
    with contextlib.suppress(OSError):
        return 1024 + (os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(name)).st_size
    return 0


@contextlib.contextmanager
def _progress(names: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """A bar on a terminal's standard error, and a function that is told of each finished file."""
    total = sum(map(_size, names)) if sys.stderr.isatty() else 0
    if total < _BYTES_WORTH_A_BAR or ("-" in names and sys.stdin.isatty()):
        yield lambda name: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    with Progress(
        *Progress.get_default_columns()[:3],
        TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("Counting", total=total if len(names) > 1 else None)
        yield lambda name: bar.advance(task, _size(name))


def _figures(tokens: int, size: int) -> dict[str, Any]:
    return {"tokens": tokens, "bytes": size, "bytes_per_token": round(size / tokens, 4) if tokens else None}


def _row(tokens: int, size: int, name: str) -> str:
    ratio = f"{size / tokens:.2f}" if tokens else "-"
    return f"{tokens:>10} {size:>11} {ratio:>11} {escaped(name)}".rstrip()


def _measure(tok: tokfw.Tokenizer, name: str, encoding: str | None, options: Any) -> tuple[int, int]:
    text = file_text(name, encoding)
    try:
        return tok.count(text, **options), len(text) if text.isascii() else len(text.encode())
    except tokfw.InputError as error:
        raise tokfw.InputError(f"{escaped(name)}: {error}") from None


@click.command("count")
@with_tokenizer
@click.argument("files", nargs=-1, metavar="[FILE]...")
@special_token_options
@encoding_option
@json_option
def command(
    tok: tokfw.Tokenizer, files: tuple[str, ...], encoding: str | None, as_json: bool, **options: bool
) -> None:
    """Print the tokens, bytes and bytes per token of each FILE, or of standard input, and a total.

    Each file is one text, and its bytes are those of that text in UTF-8. A file that cannot be read is
    reported and left out of the total, and the exit status is then 1.
    """
    names = files or ("-",)
    all_tokens = all_bytes = counted = 0
    if as_json:  # written as it comes, so that no list of results grows
        print('{"files": [', end="")
    elif sys.stdout.isatty():
        print(f"{'tokens':>10} {'bytes':>11} {'bytes/token':>11}")
    with _progress(names) as finished:
        for name in names:
            try:
                tokens, size = _measure(tok, name, encoding, options)
            except tokfw.InputError as error:
                print(f"Error: {error}", file=sys.stderr)
            else:
                if as_json:
                    entry = json_line({"file": name} | _figures(tokens, size))
                    print(",\n" if counted else "\n", entry, sep="", end="")
                else:
                    print(_row(tokens, size, name if files else ""), flush=True)
                all_tokens, all_bytes, counted = all_tokens + tokens, all_bytes + size, counted + 1
            finished(name)
    if as_json:
        print('\n], "total": ' + json_line(_figures(all_tokens, all_bytes)) + "}")
    elif len(names) > 1:
        print(_row(all_tokens, all_bytes, "total"))
    sys.stdout.flush()
    if counted < len(names):
        sys.exit(1)
