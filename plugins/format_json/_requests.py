"""Tells this plugin's `tokfw_read` how much its own reader of folders wants of a file.

The call goes through the core and past every other plugin, so the request cannot be one of its options.
"""

import contextlib
import enum
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any


class Wanted(enum.Enum):
    TOKENIZER = enum.auto()
    """The user has named the file."""
    MODEL = enum.auto()
    """A family is reading, and will add the other stages to the model in a vocabulary file."""
    NOTHING = enum.auto()
    """The question is only whether another plugin takes the file."""


_request: ContextVar[tuple[object, Wanted]] = ContextVar("request", default=(None, Wanted.TOKENIZER))


@contextlib.contextmanager
def asking_for(what: Wanted, options: dict[str, Any]) -> Iterator[None]:
    earlier = _request.set((options, what))
    try:
        yield
    finally:
        _request.reset(earlier)


def wanted(options: dict[str, Any]) -> Wanted:
    """A plugin may start a load of its own meanwhile. That one has another dict of options."""
    asker, what = _request.get()
    return what if asker is options else Wanted.TOKENIZER
