"""Text that remembers who wrote each of its characters.

A template works on such strings as on any others, so it takes the same branches and writes the same
text. Afterwards the labels tell the template's own markers from those that were typed into a message,
and show where each message stands. A plain str is the template's.

A label is a number. A text's labels are kept as a second str of the same length, with one code point
for each label, so that they can be sliced and joined as cheaply as the text.
"""

import functools
import sys
from collections.abc import Iterator, Sequence
from typing import SupportsIndex

from markupsafe import Markup

# The low bits of a label. What the template wrote has neither of the first two.
USER = 1
"""From the caller, and not spoken by the assistant."""
ASSISTANT = 2
GENERATED = 4
"""Within a `{% generation %}` block."""
BLURRED = 8
"""From an operation that mixed texts beyond tracing. It has the bits of them all."""

TYPED = USER | ASSISTANT
FLAGS = 15

# The higher bits number the message that the character comes from, starting at 1.
_FLAG_BITS = 4
MOST_MESSAGES = sys.maxunicode >> _FLAG_BITS
UNLABELLED = "\0"


def message_bits(position: int) -> int:
    """The part of a label that names `messages[position]`. It is 0 where a label has no room for that."""
    return (position + 1) << _FLAG_BITS if position < MOST_MESSAGES else 0


def message_of(label: int) -> int | None:
    return (label >> _FLAG_BITS) - 1 if label > FLAGS else None


class Labelled(str):
    """A str with a label for each character. The sandbox hides names that start with "_"."""

    __slots__ = ("_labels",)
    _labels: str

    def __str__(self) -> str:
        return self

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        return labelled(super().__getitem__(key), labels_of(self)[key])

    def __iter__(self) -> Iterator[str]:
        return map(_character, super().__iter__(), labels_of(self))


class _LabelledMarkup(Labelled, Markup):  # type: ignore[misc]
    """What the filters `safe` and `escape` give."""

    def __str__(self) -> str:
        return labelled(str.__str__(self), labels_of(self))

    def __repr__(self) -> str:
        return f"Markup({str.__repr__(self)})"


def _like(text: str) -> Labelled:
    return (_LabelledMarkup if isinstance(text, Markup) else Labelled)(str.__str__(text))


def labelled(text: str, labels: str) -> str:
    if labels.startswith(UNLABELLED) and not labels.strip(UNLABELLED):
        return text
    result = _like(text)
    result._labels = labels
    return result


def all_labelled(text: str, label: int) -> str:
    if not (label and text):
        return text
    result = Labelled(text) if type(text) is str else _like(text)
    result._labels = chr(label) * len(text)
    return result


_character = functools.lru_cache(maxsize=4096)(labelled)


def has_labels(value: object) -> bool:
    return isinstance(value, Labelled) and bool(getattr(value, "_labels", ""))


def labels_of(text: str) -> str:
    return getattr(text, "_labels", "") or UNLABELLED * len(text)


def join(texts: Sequence[str]) -> str:
    text = "".join(texts)
    return labelled(text, "".join(map(labels_of, texts))) if any(map(has_labels, texts)) else text


def flags_in(labels: str) -> int:
    """The flags that any of these labels has."""
    flags = 0
    for label in set(labels):
        flags |= ord(label)
    return flags & FLAGS


def as_generated(text: str) -> str:
    labels = labels_of(text)
    return labelled(text, labels.translate({ord(label): ord(label) | GENERATED for label in set(labels)}))
