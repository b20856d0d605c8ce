"""A conformance kit for plugins: one call tries a component on many inputs, against the laws of its kind.

In each call, `texts` are inputs that matter to the plugin (for a decoder, tokens). They are tried alone
and as parts of the `examples` inputs that hypothesis makes, which are the same in every run.
"""

import os
from collections.abc import Iterable
from typing import Any

from tokfw._errors import missing_extra

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise missing_extra("hypothesis", "testing") from error

from tokfw._components import KINDS, Component
from tokfw._errors import InputError
from tokfw._inputs import as_list, as_text
from tokfw._storage.loading import as_path
from tokfw._tokenizer import Tokenizer
from tokfw.testing import _components, _formats, _scanners, _tokenizers
from tokfw.testing._trial import Trial, Violation

__all__ = ["Violation", "check", "check_format", "check_scanner"]


def check(subject: Component | Tokenizer, *, texts: Iterable[str] = (), examples: int = 100) -> None:
    """Raises `Violation` if a component, or a tokenizer as a whole, breaks a law."""
    __tracebackhide__ = True
    if isinstance(subject, Tokenizer):
        _tokenizers.check(subject, _trial(repr(subject), texts, examples))
    elif isinstance(subject, tuple(KINDS.values())):
        _components.check(subject, _trial(type(subject).__name__, texts, examples))
    else:
        raise InputError(
            f"check takes an instance of a component, or a Tokenizer, not {subject!r:.60}. "
            "For the other plugins there are check_scanner and check_format."
        )


def check_scanner(pattern: str, *, texts: Iterable[str] = (), examples: int = 100) -> None:
    """Raises `Violation` unless an installed plugin claims the pattern, and finds exactly its matches."""
    __tracebackhide__ = True
    _scanners.check(as_text(pattern, "the pattern"), _trial(f"The scanner of {pattern!r}", texts, examples))


def check_format(
    path: str | os.PathLike[str],
    *,
    save_as: str = "json",
    texts: Iterable[str] = (),
    examples: int = 100,
    **options: Any,
) -> None:
    """Raises `Violation` if the reader of a small sample file, or the writer of `save_as`, breaks a law.

    The `options` go to `tokfw.load`.
    """
    __tracebackhide__ = True
    sample = as_path(path, "the sample file")
    _formats.check(sample, options, save_as, _trial(f"The format of {sample.name}", texts, examples))


def _trial(name: str, texts: Iterable[str], examples: int) -> Trial:
    if type(examples) is not int or examples < 1:
        raise InputError(f"examples must be a whole number above 0, not {examples!r:.60}")
    given = [as_text(text, f"texts[{i}]") for i, text in enumerate(as_list(texts, "texts"))]
    return Trial(name, given, examples)
