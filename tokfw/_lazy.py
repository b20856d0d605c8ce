"""Attributes that are computed when they are first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class lazy(Generic[_T]):
    """Works like `functools.cached_property`, but takes no lock.

    In Python 3.11, `cached_property` holds a lock that all instances share. A child process that is
    forked while another thread holds it would wait for ever. Here two threads may both compute
    the value, and then both get the one that was stored first.
    """

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: _T = instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))
        return value
