"""Looks for an input that breaks a law, and makes it as small as it can."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import hypothesis
from hypothesis.strategies import SearchStrategy

Laws = Mapping[str, Callable[[Any], object]]
"""Each law's words, and a function of an input that raises if the law is broken."""

_MOST_CUTS = 2000
_SHOWN = 400


class Violation(AssertionError):
    """A plugin broke `law`. `input` is the smallest input found that shows it, or None if it takes none."""

    law: str
    input: Any


class Refused(Exception):
    """The subject turns this input down in a way that it may, so no law applies."""


class Unequal(Exception):
    """Says in full what is wrong, so its traceback is of no use."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unequal(otherwise)


def same(first_name: str, first: object, second_name: str, second: object) -> None:
    if first != second:
        raise Unequal(f"{first_name}: {first!r:.{_SHOWN}}\n  {second_name}: {second!r:.{_SHOWN}}")


class Inputs(NamedTuple):
    """Texts, lists of tokens or contents of files: some that are always tried, and a source of more."""

    fixed: Sequence[Any]
    more: SearchStrategy[Any]


class _Failure(NamedTuple):
    law: str
    input: Any
    error: Exception


class Trial(NamedTuple):
    """One call of the kit. `name` is what a violation calls its subject."""

    name: str
    texts: list[str]
    examples: int

    @contextlib.contextmanager
    def law(self, words: str) -> Iterator[None]:
        """A law that takes no input. Any exception breaks it."""
        __tracebackhide__ = True
        try:
            yield
        except Exception as error:
            raise self._violation(_Failure(words, None, error)) from _cause(error)

    def enforce(self, laws: Laws, inputs: Inputs) -> None:
        """Tries each input on the laws in order, so a law may take those before it for granted."""
        __tracebackhide__ = True
        search = _Search(laws)
        if any(map(search.fails, inputs.fixed)) or search.explore(inputs.more, self.examples):
            failure = search.smallest()
            raise self._violation(failure) from _cause(failure.error)
        with self.law("some input is accepted"):
            require(search.accepted, "every input was refused. Pass some that it takes as texts=.")

    def _violation(self, failure: _Failure) -> Violation:
        law, value, error = failure
        lines = [f'{self.name} breaks the law "{law}".']
        lines += [] if value is None else [f"smallest input: {value!r:.{_SHOWN}}"]
        lines += [str(error) if isinstance(error, Unequal) else f"{type(error).__name__}: {error}"]
        violation = Violation("\n  ".join(lines))
        violation.law, violation.input = law, value
        return violation


def _cause(error: Exception) -> Exception | None:
    return None if isinstance(error, Unequal) else error


class _Search:
    """Keeps the failures itself: hypothesis gives up on one that does not come again, as a random one."""

    def __init__(self, laws: Laws) -> None:
        self._laws = laws
        self._failures: list[_Failure] = []
        self.accepted = False

    def fails(self, value: Any) -> bool:
        for law, test in self._laws.items():
            try:
                test(value)
            except Refused:
                return False
            except Exception as error:
                self._failures.append(_Failure(law, value, error))
                return True
        self.accepted |= bool(value)
        return False

    def explore(self, strategy: SearchStrategy[Any], examples: int) -> bool:
        @hypothesis.settings(
            max_examples=examples,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(strategy)
        def attempt(value: Any) -> None:
            require(not self.fails(value), "a law is broken")

        with contextlib.suppress(Unequal, hypothesis.errors.Flaky):
            attempt()
        return bool(self._failures)

    def smallest(self) -> _Failure:
        """Cuts ever shorter stretches out of the input, as hypothesis cannot shorten what it samples."""
        best: _Failure = min(reversed(self._failures), key=lambda failure: len(failure.input))
        size, start = len(best.input), 0
        for _ in range(_MOST_CUTS):
            if start >= len(best.input):
                size, start = size // 2, 0
            if not size:
                break
            if self.fails(best.input[:start] + best.input[start + size :]):
                best = self._failures[-1]
                start = start if size > 1 else 0  # an item that had to stay may be able to go now
            else:
                start += size
        return best
