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
from tokfw.chat._run import CURRENT, Run
from tokfw.chat._sandbox import RaisedError, Sandbox
from tokfw.chat._syntax import Instrumenter, has_generation, has_prompt, literal_text
from tokfw.chat._tracing import Tracer
from tokfw.chat._values import OpaqueError
from tokfw.kernel import accelerated


@functools.cache
def usual_sandbox() -> Sandbox:
    if not accelerated():
        return Sandbox()
    from tokfw.chat._kernel import RunKernel, SandboxKernel

    class CompiledRun(RunKernel, Run):
        pass

    class CompiledSandbox(SandboxKernel, Sandbox):
        run_class = CompiledRun

    return CompiledSandbox()


class Rendering(NamedTuple):
    """A template's text, with what its trace shows."""

    text: str
    labels: str
    tracer: Tracer
    rounds: list[tuple[int, int | None]]
    """Where in the text each round of a loop over the messages began, and for which. None ends a loop."""

    def up_to(self, end: int) -> "Rendering":
        rounds = [(min(position, end), message) for position, message in self.rounds]
        return Rendering(self.text[:end], self.labels[:end], self.tracer, rounds)


class Template:
    def __init__(self, source: str, sandbox: Sandbox) -> None:
        self._run_class = sandbox.run_class
        try:
            tree = sandbox.parse(source)
            self.literals, self.has_generation = literal_text(tree), has_generation(tree)
            self.has_prompt = has_prompt(tree)
            tree = Instrumenter().visit(tree).set_environment(sandbox)
            self._compiled = sandbox.from_string(tree)
            # Jinja copies these for each rendering, and its ChainMap is slow to copy.
            self._compiled.globals = dict(self._compiled.globals)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(
                f"the chat template does not parse, at line {error.lineno}: {error.message}"
            ) from None
        except (RecursionError, SyntaxError, MemoryError, ValueError) as error:  # from Python's compiler
            raise InputError(f"the chat template does not parse: {error!s:.200}") from None

    def render(self, variables: dict[str, Any], now: datetime, traced: bool) -> Rendering:
        """With `traced`, the labels of the variables' strings are followed into the text."""
        try:
            run = self._run_class(variables, now, traced)
            previous = CURRENT.set(run)
            try:
                text = run.output(self._compiled.generate(variables))
            finally:
                CURRENT.reset(previous)
        except Exception as error:  # a template is a program, and can fail in any of Python's ways
            raise InputError(_explained(error)) from None
        return Rendering(
            as_text(str.__str__(text), "the rendered chat"), labels_of(text), run.tracer, run.rounds
        )


def _explained(error: Exception) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"
    ]
    where = f", at line {lines[-1]}" if lines else ""
    if isinstance(error, RaisedError):
        return f"the chat template refuses the conversation{where}: {error!s:.1000}"
    if isinstance(error, LimitError | OpaqueError):
        return f"the chat template {error}{where}"
    if isinstance(error, RecursionError):
        return f"the chat template was stopped at Python's limit of nested calls{where}"
    if isinstance(error, jinja2.exceptions.SecurityError):
        return f"the chat template tried to leave its sandbox{where}: {error!s:.300}"
    cause = str(error).replace("tokfw.chat._labels.", "").replace("Labelled", "str")
    return f"the chat template failed on this conversation{where}: {cause:.300}"


@functools.lru_cache(maxsize=32)
def compiled(source: str) -> Template:
    return Template(source, usual_sandbox())
