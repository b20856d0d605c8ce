"""The argument SOURCE, and the options that several commands have."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

import tokfw
from tokfw._documents._text import check_encoding
from tokfw._errors import warn

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        try:
            check_encoding(name)
        except tokfw.InputError as error:
            raise click.BadParameter(str(error)) from None
    return name


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=_known_encoding,
    help="The encoding of input that has no byte-order mark. The default is UTF-8.",
)


def special_token_options(command: Command) -> Command:
    """Adds two flags, which reach the command as the keywords that `Tokenizer.encode` takes."""
    command = click.option(
        "--split-special-tokens", is_flag=True, help="Read special tokens in the text as plain text."
    )(command)
    return click.option(
        "--no-special-tokens",
        "add_special_tokens",
        flag_value=False,
        default=True,
        help="Leave out the template's tokens, such as [CLS].",
    )(command)


def document_options(command: Command) -> Command:
    """Adds the options of reading documents: `field`, `lines` and `encoding`."""
    field = click.option(
        "--field", default="text", show_default=True, help="The JSON key or the Parquet column."
    )
    lines = click.option("--lines", is_flag=True, help="Each line of a plain text file is a document.")
    return field(lines(encoding_option(command)))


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


def load_options(command: Command) -> Command:
    """Adds the options of loading, which reach the command as the keywords that `load` takes."""
    for option in reversed(_LOAD_OPTIONS.values()):
        command = option(command)
    return command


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

    return click.argument("source")(load_options(run))
