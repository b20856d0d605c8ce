"""The state of one rendering. Whatever a template does to a value goes through it, for limits and labels."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from tokfw.chat._labels import join
from tokfw.chat._limits import Budget
from tokfw.chat._tracing import Tracer

_CUTTING = {"split", "rsplit", "splitlines", "partition", "rpartition"}


class Run:
    def __init__(self, variables: dict[str, Any], now: datetime, traced: bool) -> None:
        self.budget, self.tracer, self.now, self.traced = Budget(variables), Tracer(), now, traced
        self.rounds: list[tuple[int, int | None]] = []
        self._positions = {id(message): i for i, message in enumerate(variables["messages"])}
        self._written = 0
        self._message_loop: int | None = None

    # The output, and which message the template is at

    def output(self, pieces: Iterable[str]) -> str:
        """Joins the pieces of the whole text, as the template yields them."""
        kept, allow = [], self.budget.allow
        for piece in pieces:
            self._written += len(piece)
            allow(self._written)
            kept.append(piece)
        return self.concat(kept)

    def begin_round(self, item: Any, loop: int, steps: int) -> None:
        """A loop takes its next item. Of nested loops over the messages, only the outermost is noted."""
        self.budget.step(steps)
        position = self._positions.get(id(item))
        if self._message_loop == loop or (self._message_loop is None and position is not None):
            self._message_loop = loop
            self.rounds.append((self._written, position))

    def end_loop(self, loop: int) -> None:
        if self._message_loop == loop:
            self._message_loop = None
            self.rounds.append((self._written, None))

    # Operations

    def operate(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls an operator, a filter or a method, whose subject is the first argument."""
        if name == "replace":  # limits and labels know its arguments by their places
            kwargs = {key: kwargs[key] for key in ("old", "new") if key in kwargs} | kwargs
        inputs = [*args, *kwargs.values()]
        if name in ("join", "sum"):
            inputs = [self.budget.made(list(x)) if _is_lazy(x) else x for x in inputs]

        def call(values: Any) -> Any:
            return function(*values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

        self.budget.before(name, inputs)
        result, from_text = call(inputs), isinstance(inputs[0], str) and name != "list"
        result = self.budget.made(result, from_text)
        if self.traced and name not in ("min", "max") and (isinstance(result, str) or name in _CUTTING):
            return self.tracer.trace(name, result, inputs, call)
        return result

    def calculate(self, name: str, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
        if name in "+-" and type(left) is type(right) is int:
            return self.budget.made(function(left, right))
        return self.operate(name, function, left, right)

    def add(self, *terms: Any) -> Any:
        """`a + b + c`."""
        if all(map(_is_plain_text, terms)):
            self.budget.step(len(terms) - 2)  # each `+` is a step, and `concat` pays for one
            return self.concat(terms)
        total = terms[0]
        for term in terms[1:]:
            are_texts = _is_plain_text(total) and _is_plain_text(term)
            total = (
                self.concat((total, term)) if are_texts else self.calculate("+", operator.add, total, term)
            )
        return total

    def text(self, value: Any) -> str:
        return str(value) if isinstance(value, str) else self.operate("print", str, value)

    def concat(self, texts: Sequence[str]) -> str:
        self.budget.spend(sum(map(len, texts)))
        return join(texts)

    def concat_values(self, *values: Any) -> str:
        return self.concat(list(map(self.text, values)))

    def made(self, value: Any) -> Any:
        return self.budget.made(value)

    def sliced(self, value: Any) -> Any:
        return self.budget.sliced(value)

    def gather(self, texts: Iterable[str]) -> str:
        """As `concat`, for texts that come one by one, and may never end."""
        kept, size = [], 0
        for text in texts:
            self.budget.allow(size := size + len(text))
            kept.append(text)
        return self.concat(kept)

    def compare(self, value: Any) -> Any:
        self.budget.compare(value)
        return value

    def step(self, count: int) -> bool:
        """It gives True, so that it can stand in a loop's condition."""
        self.budget.step(count)
        return True


CURRENT: ContextVar[Run] = ContextVar("run")


def _is_lazy(value: object) -> bool:
    return isinstance(value, Iterable) and (isinstance(value, Iterator) or not isinstance(value, Sized))


def _is_plain_text(value: object) -> bool:
    """Adding to Markup escapes the other side."""
    return isinstance(value, str) and not hasattr(value, "__html__")
