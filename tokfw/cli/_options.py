"""The argument SOURCE, and the options that several commands have."""

import functools
import json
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
    """Adds flags, which reach the command as the keywords that `Tokenizer.encode` takes."""
    command = click.option(  # left out, it gives None, and the tokenizer's own setting applies
        "--split-special-tokens/--no-split-special-tokens",
        default=None,
        help="Read special tokens in the text as plain text, or not. Few tokenizers do so by default.",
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
        "--field", default="text", show_default=True, help="The key or column of each record's text."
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


def _named_values(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    options = {}
    for name, equals, text in (value.partition("=") for value in values):
        if not (equals and name.isidentifier()) or name == "source":
            raise click.BadParameter("write it as NAME=VALUE, with the name of an option of tokfw.load")
        if name in options:
            raise click.BadParameter(f"{name} is given twice")
        try:
            options[name] = json.loads(text)
        except (ValueError, RecursionError):
            options[name] = text
    return options


_OPTION = click.option(
    "--option",
    "named_options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_named_values,
    help="An option of tokfw.load or of a plugin, such as subfolder=tokenizer. VALUE is JSON, or else text.",
)
# The flags that release 0.1 had for some options. A new option needs none.
_ALIASES = {
    "revision": click.option("--revision", help="The branch, tag or commit of a hub model."),
    "algorithm": click.option(
        "--algorithm", type=click.Choice(["auto", "merge", "unigram"]), help="Short for --option algorithm=."
    ),
    "pattern": click.option("--pattern", help="Short for --option pattern=."),
    "special_tokens": click.option(
        "--special-token",
        "special_tokens",
        multiple=True,
        metavar="TOKEN=ID",
        callback=_special_tokens,
        help="One entry of --option special_tokens=.",
    ),
}


def _with_load_flags(command: Command) -> Command:
    for option in reversed([_OPTION, *_ALIASES.values()]):
        command = option(command)
    return command


def _pop_load_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Takes the values of those flags out of a command's arguments, as the keywords that `load` takes."""
    options: dict[str, Any] = arguments.pop("named_options")
    for name in _ALIASES:
        if (value := arguments.pop(name)) is not None and options.setdefault(name, value) != value:
            raise click.UsageError(f"{name} is given twice: by --option, and by its own flag")
    return options


def load_options(command: Command) -> Command:
    """Adds the options of loading, which reach the command as the keywords that `load` takes."""

    @functools.wraps(command)
    def run(**arguments: Any) -> Any:
        options = _pop_load_options(arguments)
        if taken := options.keys() & arguments.keys():
            raise click.UsageError(f"this command cannot pass on the option {min(taken)}")
        return command(**arguments, **options)

    return _with_load_flags(run)


def load(source: str, **options: Any) -> tokfw.Tokenizer:
    if not tokfw.accelerated() and os.environ.get("TOKFW_PURE", "0") in ("", "0"):
        warn(
            "the compiled kernels are not built, so tokfw runs in Python: the same ids, more slowly. "
            "Install a C compiler and then tokfw again, or set TOKFW_PURE=1 to hide this."
        )
    return tokfw.load(source, **options)


def load_each(sources: tuple[str, ...], options: dict[str, Any]) -> list[tokfw.Tokenizer]:
    """The options of loading go to each source that takes them, and at least one must."""
    loaded, refusals = [], []
    for source in sources:
        try:
            loaded.append(load(source, **options))
        except tokfw.InputError as refusal:
            refusals.append(refusal)
            loaded.append(load(source))
    if len(refusals) == len(sources):
        raise refusals[0]
    return loaded


def with_tokenizer(command: Command) -> Command:
    """Adds the argument SOURCE and the options of loading. The command gets the tokenizer as `tok`.

    Put it above the command's other arguments.
    """

    @functools.wraps(command)
    def run(source: str, **arguments: Any) -> Any:
        tok = load(source, **_pop_load_options(arguments))
        return command(tok=tok, **arguments)

    return click.argument("source")(_with_load_flags(run))
