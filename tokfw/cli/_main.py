"""Finds the commands, and turns errors and warnings into plain lines."""

import functools
import importlib
import io
import os
import pkgutil
import sys
import warnings
from typing import Any

import click

import tokfw
from tokfw._display import harmless
from tokfw.cli import _commands

_version_option = click.version_option(tokfw.__version__, prog_name="tokfw", message="%(prog)s %(version)s")


@functools.cache
def _command(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"{_commands.__name__}.{name.replace('-', '_')}").command
    return _version_option(command)


class _Commands(click.Group):
    """Imports a command only when it is run, so that none waits for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [module.name for module in pkgutil.iter_modules(_commands.__path__)]
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def main(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override,unused-ignore]
        # On Windows, click would turn a TEXT such as "*" or "50%PATH%" into file names and variables.
        # The commands that take files expand their globs themselves.
        options.setdefault("windows_expand_args", False)
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):  # the locale must not decide which text can be printed
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        with warnings.catch_warnings():
            warnings.simplefilter("default", tokfw.TokfwWarning)
            warnings.showwarning = _show_warning
            try:
                result = super().invoke(ctx)
                sys.stdout.flush()
            except tokfw.TokfwError as error:
                raise click.ClickException(harmless(str(error))) from error
            except MemoryError:
                raise click.ClickException("there is not enough memory for this input") from None
            except BrokenPipeError:  # the reader has what it wants, as `head` does
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                ctx.exit(0)
            except OSError as error:
                raise click.ClickException(
                    harmless(f"{error.filename or 'input or output'}: {error.strerror}")
                ) from error
        return result


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(harmless(f"Warning: {message}"), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@_version_option
def main() -> None:
    """Turn text into tokens and back, with the tokenizer that a model ships with.

    SOURCE is a tokenizer's file, a model's folder, a Hugging Face hub id, or `demo`.
    """
