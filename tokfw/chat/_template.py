"""A compiled chat template, and the errors that it can give."""

import functools
import traceback
from datetime import datetime
from typing import Any, NamedTuple

import jinja2

from tokfw._errors import InputError
from tokfw._inputs import as_text
from tokfw.chat._labels import labels_of
from tokfw.chat._limits import LimitError
from tokfw.chat._sandbox import CURRENT, RaisedError, Run, Sandbox
from tokfw.chat._syntax import Instrumenter, has_generation, literal_text
from tokfw.chat._tracing import Tracer

_sandbox = functools.cache(Sandbox)


class Rendering(NamedTuple):
    text: str
    labels: bytes
    tracer: Tracer


class Template:
    def __init__(self, source: str) -> None:
        try:
            tree = _sandbox().parse(source)
            self.literals, self.has_generation = literal_text(tree), has_generation(tree)
            tree = Instrumenter().visit(tree).set_environment(_sandbox())
            self._compiled = _sandbox().from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(
                f"the chat template does not parse, at line {error.lineno}: {error.message}"
            ) from None
        except (RecursionError, SyntaxError, MemoryError, ValueError) as error:  # from Python's compiler
            raise InputError(f"the chat template does not parse: {error!s:.200}") from None

    def render(self, variables: dict[str, Any], now: datetime, traced: bool) -> Rendering:
        """With `traced`, the labels of the variables' strings are followed into the text."""
        try:
            run = Run(variables, now, traced)
            previous = CURRENT.set(run)
            try:
                text = self._compiled.render(variables)
            finally:
                CURRENT.reset(previous)
        except Exception as error:  # a template is a program, and can fail in any of Python's ways
            raise InputError(_explained(error)) from None
        return Rendering(as_text(str.__str__(text), "the rendered chat"), labels_of(text), run.tracer)


def _explained(error: Exception) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"
    ]
    where = f", at line {lines[-1]}" if lines else ""
    if isinstance(error, RaisedError):
        return f"the chat template refuses the conversation{where}: {error!s:.1000}"
    if isinstance(error, LimitError):
        return f"the chat template {error}{where}"
    if isinstance(error, RecursionError):
        return f"the chat template was stopped at Python's limit of nested calls{where}"
    if isinstance(error, jinja2.exceptions.SecurityError):
        return f"the chat template tried to leave its sandbox{where}: {error!s:.300}"
    cause = str(error).replace("tokfw.chat._labels.", "").replace("Labelled", "str")
    return f"the chat template failed on this conversation{where}: {cause:.300}"


@functools.lru_cache(maxsize=32)
def compiled(source: str) -> Template:
    return Template(source)
