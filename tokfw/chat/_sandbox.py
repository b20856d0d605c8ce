"""Jinja's sandbox as transformers sets it up, with limits and with labels."""

import functools
import json
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NoReturn

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from tokfw.chat._labels import as_generated
from tokfw.chat._run import CURRENT, Run
from tokfw.chat._syntax import Generation, HookGenerator

# Filters that hand on a value as it is, with its labels, in constant time.
_PICKS = {"attr", "count", "d", "default", "first", "last", "length", "random"}
_COMPARES = {"in", "==", "!=", "<", "<=", ">", ">=", "eq", "ne", "lt", "le", "gt", "ge"}
_COMPARES |= {"equalto", "greaterthan", "lessthan", "lower", "upper"}
_JINJA_KEYWORDS = {"_loop_vars", "_block_vars"}


class RaisedError(jinja2.TemplateError):
    """What a template says through `raise_exception`."""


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
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys, default=_no_json
    )
    if indent is None and separators is None:
        return str.__str__(encoder.encode(value))
    return str.__str__(CURRENT.get().gather(encoder.iterencode(value)))


def _no_json(value: object) -> NoReturn:
    """Asking for the `repr` lets an object of the caller's raise the error that names it."""
    raise TypeError(f"{value!r:.60} is not JSON")


# Jinja runs a filter or a test while it compiles, unless that takes the context. So all of these take it.


@jinja2.pass_context
def _generation(context: Context, text: str) -> str:
    return as_generated(text) if CURRENT.get().traced else text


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
    return jinja2.pass_context(lambda context, *values: function(*map(CURRENT.get().compare, values)))


class Sandbox(ImmutableSandboxedEnvironment):
    """It renders only while `CURRENT` holds a `Run`."""

    intercepted_binops = frozenset(["-", "*", "**", "%"])  # `+` has a hook
    code_generator_class = HookGenerator
    current_run = CURRENT.get
    run_class = Run

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[Generation, "jinja2.ext.loopcontrols"],
            finalize=jinja2.pass_context(functools.partial(self.printed)),
            optimized=False,
        )
        filters: dict[str, Any] = {**self.filters, "tojson": _tojson}
        self.filters = {
            name: f if name in _PICKS else _guarded_filter(name, f) for name, f in filters.items()
        }
        self._trim = self.filters["trim"]
        self.filters["trim"] = jinja2.pass_context(functools.partial(self.trim))
        self.filters[":generation"] = _generation
        self.tests.update((name, _guarded_test(self.tests[name])) for name in _COMPARES)  # type: ignore[arg-type]
        del self.globals["lipsum"]
        self.globals.update(
            dict=_Dict(), namespace=_namespace, raise_exception=_raise_exception, strftime_now=_strftime_now
        )

    @staticmethod
    def concat(texts: Iterable[str]) -> str:
        return CURRENT.get().gather(texts)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return CURRENT.get().calculate(operator, self.binop_table[operator], left, right)

    def printed(self, context: Context, value: Any) -> str:
        return CURRENT.get().text(value)

    def trim(self, context: Context, /, *args: Any, **kwargs: Any) -> Any:
        """The filter is a method, so that the kernel can replace it."""
        return self._trim(context, *args, **kwargs)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(argument, str | tuple):  # finding a key means comparing it
            CURRENT.get().compare(argument)
        return super().getitem(obj, argument)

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
