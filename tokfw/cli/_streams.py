"""What the commands read and print: TEXT, a FILE, standard input, and JSON."""

import glob
import os
import re
import sys
from collections.abc import Iterable

import click

import tokfw
from tokfw._display import json_line
from tokfw._documents._text import decode_text, read_text


def text_or_input(text: str | None, encoding: str | None = None) -> str:
    """TEXT, or else all of standard input, exactly: a last newline is a token too."""
    if text is None:
        return file_text("-", encoding)
    if re.search("[\udc80-\udcff]", text):  # how Python hands over the bytes that the locale cannot read
        return decode_text(os.fsencode(text), "TEXT", encoding)
    return text


def file_text(name: str, encoding: str | None) -> str:
    """The text of a FILE, of which "-" is standard input."""
    if name != "-":
        return read_text(name, encoding)
    if sys.stdin is None:
        raise tokfw.InputError("standard input is closed")
    if sys.stdin.isatty():
        click.echo("Reading standard input; Ctrl-D ends it.", err=True)
    return decode_text(sys.stdin.buffer.read(), "standard input", encoding)


def template_text(template: str | None, encoding: str | None) -> str | None:
    """The value of --template, which may be the name of a file."""
    if template is not None and os.path.exists(template) and not os.path.isdir(template):
        return file_text(template, encoding)
    return template


def with_globs_expanded(names: Iterable[str]) -> list[str]:
    """Each FILE, or the files that it matches as a glob. Windows' shells leave that to the program."""

    def matches(name: str) -> list[str]:
        return [] if os.path.lexists(name) else sorted(glob.glob(os.path.expanduser(name), recursive=True))

    return [path for name in names for path in matches(name) or [name]]


def print_json(value: object) -> None:
    click.echo(json_line(value))
