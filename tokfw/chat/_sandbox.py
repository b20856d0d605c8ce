"""Jinja's sandbox as transformers sets it up, with limits and with labels."""

import json
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from datetime import datetime
from types import FunctionType
from typing import Any, NoReturn

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from tokfw.chat._labels import as_generated, join
from tokfw.chat._limits import Budget
from tokfw.chat._syntax import Generation
from tokfw.chat._tracing import Tracer

# Filters that hand on a value as it is, with its labels, in constant time.
_PICKS = {"attr", "count", "d", "default", "first", "last", "length", "random"}
_COMPARES = {"in", "==", "!=", "<", "<=", ">", ">=", "eq", "ne", "lt", "le", "gt", "ge"}
_COMPARES |= {"equalto", "greaterthan", "lessthan", "lower", "upper"}
_CUTTING = {"split", "rsplit", "splitlines", "partition", "rpartition"}
_JINJA_KEYWORDS = ("_loop_vars", "_block_vars")


class RaisedError(jinja2.TemplateError):
    """What a template says through `raise_exception`."""


class Run:
    """The state of one rendering."""

    def __init__(self, variables: dict[str, Any], now: datetime, traced: bool) -> None:
        self.budget, self.tracer, self.now, self.traced = Budget(variables), Tracer(), now, traced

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

    def text(self, value: Any) -> str:
        return str(value) if isinstance(value, str) else self.operate("print", str, value)

    def concat(self, texts: Iterable[str]) -> str:
        kept, size = [], 0
        for text in texts:
            self.budget.allow(size := size + len(text))
            kept.append(text)
        self.budget.spend(size)
        return join(kept)


CURRENT: ContextVar[Run] = ContextVar("run")


def _is_lazy(value: object) -> bool:
    return isinstance(value, Iterable) and (isinstance(value, Iterator) or not isinstance(value, Sized))


class _Namespace(Namespace):
    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(_public(name), value)

    def __repr__(self) -> str:
        return "<Namespace>"  # what it holds may change, and so cannot be measured


def _public(name: str) -> str:
    if str(name).startswith("_"):
        raise jinja2.exceptions.SecurityError(
            f"a namespace's names cannot start with _, as {name!r:.40} does"
        )
    return name


def _namespace(*args: Any, **kwargs: Any) -> Namespace:
    return _Namespace({_public(name): value for name, value in dict(*args, **kwargs).items()})


class _Dict:
    """In place of the type, through which a template could call methods that change a dict."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)

    def fromkeys(self, keys: Iterable[Any], value: Any = None) -> dict[Any, Any]:
        return dict.fromkeys(keys, value)


def _raise_exception(message: object) -> NoReturn:
    raise RaisedError(str(message))


def _strftime_now(format: str) -> Any:
    run = CURRENT.get()
    return run.operate("strftime_now", run.now.strftime, format)


def _tojson(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    """Plain JSON. Jinja's own filter sorts keys and escapes HTML."""
    budget = CURRENT.get().budget
    budget.allow(64 * (indent if isinstance(indent, int) else budget.size_of(indent)))
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    if indent is None and separators is None:
        return str.__str__(encoder.encode(value))
    return str.__str__(CURRENT.get().concat(encoder.iterencode(value)))


def _compare(run: Run, value: Any) -> Any:
    run.budget.compare(value)
    return value


def _step(run: Run, count: int) -> bool:
    run.budget.step(count)
    return True


_HOOKS: dict[str, Callable[..., Any]] = {
    ":step": _step,
    ":compare": _compare,
    ":made": lambda run, value: run.budget.made(value),
    ":concat": lambda run, *values: run.concat(map(run.text, values)),
    ":generation": lambda run, text: as_generated(text) if run.traced else text,
}


def _with_run(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja runs a function while it compiles, unless the function takes the context."""
    return jinja2.pass_context(lambda context, *args: hook(CURRENT.get(), *args))


def _guarded_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    name = "|format" if name == "format" else name  # it works as `%` does, and not as the method
    wanted = getattr(getattr(function, "jinja_pass_arg", None), "name", None)

    @jinja2.pass_context
    def guarded(context: Context, /, *args: Any, **kwargs: Any) -> Any:
        passed = {"context": context, "eval_context": context.eval_ctx, "environment": context.environment}
        first = [passed[wanted]] if wanted else []
        return CURRENT.get().operate(name, lambda *a, **k: function(*first, *a, **k), *args, **kwargs)

    return guarded


def _guarded_test(function: Callable[..., Any]) -> Callable[..., Any]:
    return _with_run(lambda run, *values: function(*(_compare(run, value) for value in values)))


class Sandbox(ImmutableSandboxedEnvironment):
    """It renders only while `CURRENT` holds a `Run`."""

    intercepted_binops = frozenset(["+", "-", "*", "**", "%"])

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[Generation, "jinja2.ext.loopcontrols"],
            finalize=_with_run(Run.text),
            optimized=False,
        )
        filters: dict[str, Any] = {**self.filters, "tojson": _tojson}
        self.filters = {
            name: f if name in _PICKS else _guarded_filter(name, f) for name, f in filters.items()
        }
        self.filters.update((name, _with_run(hook)) for name, hook in _HOOKS.items())
        self.tests.update((name, _guarded_test(self.tests[name])) for name in _COMPARES)  # type: ignore[arg-type]
        del self.globals["lipsum"]
        self.globals.update(
            dict=_Dict(), namespace=_namespace, raise_exception=_raise_exception, strftime_now=_strftime_now
        )

    @staticmethod
    def concat(texts: Iterable[str]) -> str:
        return CURRENT.get().concat(texts)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        run = CURRENT.get()
        if operator == "+" and _is_plain_text(left) and _is_plain_text(right):
            return run.concat((left, right))
        if operator in "+-" and type(left) is int and type(right) is int:
            return run.budget.made(self.binop_table[operator](left, right))
        return run.operate(operator, self.binop_table[operator], left, right)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return super().getitem(
            obj, _compare(CURRENT.get(), argument) if type(argument) is tuple else argument
        )

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        run, owner = CURRENT.get(), _owner(function)
        if isinstance(owner, str | int | list | tuple | type):
            name, given = function.__name__, {k: v for k, v in kwargs.items() if k not in _JINJA_KEYWORDS}
            return run.operate(
                name, lambda on, /, *a, **k: self.getattr(on, name)(*a, **k), owner, *args, **given
            )
        run.budget.enter([*args, *(v for k, v in kwargs.items() if k not in _JINJA_KEYWORDS)])
        try:
            return run.budget.made(super().call(context, function, *args, **kwargs))
        finally:
            run.budget.leave()


def _owner(function: object) -> object:
    """What a method is bound to. The sandbox wraps `str.format` in a function."""
    method = getattr(function, "__wrapped__", None) if isinstance(function, FunctionType) else function
    return getattr(method, "__self__", None)


def _is_plain_text(value: object) -> bool:
    """Adding to Markup escapes the other side."""
    return isinstance(value, str) and not hasattr(value, "__html__")
