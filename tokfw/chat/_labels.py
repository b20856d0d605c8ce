"""Text that remembers who wrote each of its characters.

A template works on such strings as on any others, so it takes the same branches and writes the same
text. Afterwards the labels tell the template's own markers from those that were typed into a message.
A plain str is the template's.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import SupportsIndex

from markupsafe import Markup

# The bits of a label. What the template wrote has neither of the first two.
USER = 1
"""From the caller, and not spoken by the assistant."""
ASSISTANT = 2
GENERATED = 4
"""Within a `{% generation %}` block."""
BLURRED = 8
"""From an operation that mixed texts beyond tracing. It has the bits of them all."""

TYPED = USER | ASSISTANT


class Labelled(str):
    """A str with one byte of label for each character. The sandbox hides names that start with "_"."""

    __slots__ = ("_labels",)
    _labels: bytes

    def __str__(self) -> str:
        return self

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        found = labels_of(self)[key]
        return labelled(super().__getitem__(key), found if isinstance(found, bytes) else bytes([found]))

    def __iter__(self) -> Iterator[str]:
        return map(_character, super().__iter__(), labels_of(self))


class _LabelledMarkup(Labelled, Markup):  # type: ignore[misc]
    """What the filters `safe` and `escape` give."""

    def __str__(self) -> str:
        return labelled(str.__str__(self), labels_of(self))

    def __repr__(self) -> str:
        return f"Markup({str.__repr__(self)})"


def labelled(text: str, labels: bytes) -> str:
    if labels.count(0) == len(labels):
        return text
    result = (_LabelledMarkup if isinstance(text, Markup) else Labelled)(str.__str__(text))
    result._labels = labels
    return result


def all_labelled(text: str, label: int) -> str:
    return labelled(text, bytes([label]) * len(text))


_character = functools.lru_cache(maxsize=4096)(all_labelled)


def has_labels(value: object) -> bool:
    return isinstance(value, Labelled) and hasattr(value, "_labels")


def labels_of(text: str) -> bytes:
    return getattr(text, "_labels", b"") or bytes(len(text))


def join(texts: list[str]) -> str:
    text = "".join(texts)
    return labelled(text, b"".join(map(labels_of, texts))) if any(map(has_labels, texts)) else text


def union(labels: Iterable[int]) -> int:
    bits = 0
    for label in set(labels):
        bits |= label
    return bits


_AS_GENERATED = bytes(label | GENERATED for label in range(256))


def as_generated(text: str) -> str:
    return labelled(text, labels_of(text).translate(_AS_GENERATED))
