"""What the commands share: loading SOURCE, reading TEXT, and printing JSON."""

import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any

import click

import tokfw
from tokfw._errors import warn

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _special_tokens(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, int] | None:
    pairs = [value.rpartition("=") for value in values]
    if not all(token and id_.isdecimal() for token, _, id_ in pairs):
        raise click.BadParameter("write it as TOKEN=ID")
    return {token: int(id_) for token, _, id_ in pairs} or None


_LOAD_OPTIONS = {
    "revision": click.option("--revision", help="The branch, tag or commit of a hub model."),
    "algorithm": click.option(
        "--algorithm",
        type=click.Choice(["auto", "merge", "unigram"]),
        help="How to run a GGUF `llama` vocabulary.",
    ),
    "pattern": click.option("--pattern", help="The split pattern of a rank file."),
    "special_tokens": click.option(
        "--special-token",
        "special_tokens",
        multiple=True,
        metavar="TOKEN=ID",
        callback=_special_tokens,
        help="A special token of a rank file.",
    ),
}


def load(source: str, **options: Any) -> tokfw.Tokenizer:
    if not tokfw.accelerated() and os.environ.get("TOKFW_PURE", "0") in ("", "0"):
        warn(
            "the compiled kernels are not built, so tokfw runs in Python: the same ids, more slowly. "
            "Install a C compiler and then tokfw again, or set TOKFW_PURE=1 to hide this."
        )
    return tokfw.load(source, **options)


def with_tokenizer(command: Command) -> Command:
    """Adds the argument SOURCE and the options of loading. The command gets the tokenizer as `tok`.

    Put it above the command's other arguments.
    """

    @functools.wraps(command)
    def run(source: str, **arguments: Any) -> Any:
        options = {name: arguments.pop(name) for name in _LOAD_OPTIONS}
        return command(tok=load(source, **options), **arguments)

    decorated: Command = run
    for option in reversed(_LOAD_OPTIONS.values()):
        decorated = option(decorated)
    return click.argument("source")(decorated)


def text_or_input(text: str | None) -> str:
    """TEXT, or else all of standard input, exactly: a last newline is a token too."""
    if text is not None:
        return text
    if sys.stdin.isatty():
        click.echo("Reading standard input; Ctrl-D ends it.", err=True)
    content = sys.stdin.buffer.read()
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise tokfw.InputError(f"standard input is not UTF-8: {error.reason} at byte {error.start}") from None


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False))
