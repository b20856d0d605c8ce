"""Unicode's four normal forms (UAX #15).

`unicodedata` supplies the data but not the algorithm: it tells nothing of where characters came from,
and sorts a run of marks in quadratic time.
"""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, groupby
from typing import ClassVar, Literal

import attrs

from tokfw import Edit, Normalizer
from tokfw_plugins.normalizers._alignment import Step, edits, shares
from tokfw_plugins.normalizers._unicode import COMBINING, DECOMPOSABLE

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]
Decomposition = Literal["NFD", "NFKD"]


@functools.lru_cache(maxsize=4096)
def combining_class(char: str) -> int:
    return unicodedata.combining(char) if char in COMBINING else 0


@functools.lru_cache(maxsize=4096)
def decompose_character(char: str, form: Decomposition) -> tuple[Step, ...]:
    parts = unicodedata.normalize(form, char) if char in DECOMPOSABLE else char
    return tuple((part, 0 if i else 1) for i, part in enumerate(parts))


def decompose(text: str, form: Decomposition) -> Iterator[Step]:
    """The text's characters taken apart, with each run of marks sorted by class."""
    steps = chain.from_iterable(decompose_character(char, form) for char in text)
    for _, run in groupby(steps, lambda step: combining_class(step[0]) > 0):
        yield from sorted(run, key=lambda step: combining_class(step[0]))


@functools.lru_cache(maxsize=4096)
def _composite(starter: str, char: str) -> str | None:
    composed = unicodedata.normalize("NFC", starter + char)
    return composed if len(composed) == 1 and composed in DECOMPOSABLE else None


def _compose(steps: Iterable[Step]) -> Iterator[Step]:
    """Joins each starter with what follows it, unless a mark of the same class or higher is between."""
    held: list[Step] = []  # a starter, and the marks that did not join it
    for step in steps:
        char, used = step
        rank = combining_class(char)
        reaches = len(held) == 1 or (held and combining_class(held[-1][0]) < rank)
        if reaches and (composite := _composite(held[0][0], char)):
            held[0] = composite, held[0][1] + used
        elif rank == 0:
            yield from held
            held = [step]
        elif held:
            held.append(step)
        else:
            yield step
    yield from held


def decompositions(form: Decomposition) -> dict[str, str]:
    """What the form makes of each character that it changes, apart from Hangul syllables. For kernels."""
    ranges = [(first, last) for first, last in DECOMPOSABLE.ranges if first != ord("가")]
    characters = [chr(code) for first, last in ranges for code in range(first, last + 1)]
    return changed_by(form, characters)


def changed_by(form: Form, characters: Collection[str]) -> dict[str, str]:
    """Those of the characters that the form changes when they stand alone, and what it makes of them."""
    pairs = zip(characters, _normalize_each(form, characters), strict=True)
    return {char: normal for char, normal in pairs if normal != char}


@functools.cache
def composites() -> dict[tuple[str, str], str]:
    """All that `_composite` makes of a starter and the next character in NFD, apart from Hangul."""
    parts = decompositions("NFD")
    for excluded in changed_by("NFC", parts):
        del parts[excluded]
    starters = _normalize_each("NFC", [some[:-1] for some in parts.values()])
    return {(starter, some[-1]): char for starter, (char, some) in zip(starters, parts.items(), strict=True)}


def _normalize_each(form: Form, texts: Iterable[str]) -> list[str]:
    # One call is much quicker than thousands, and no form lets a NUL's neighbours affect each other.
    return unicodedata.normalize(form, "\0".join(texts)).split("\0")


@functools.cache
def _clusters() -> re.Pattern[str]:
    """Finds all that a normal form can change, in stretches that do not affect each other."""
    return re.compile(f".?[{COMBINING}]+|[{DECOMPOSABLE}]", re.DOTALL)


@attrs.frozen
class _NormalForm(Normalizer):
    """The base of the four forms. They add no field, so attrs need not make their methods anew at import."""

    _form: ClassVar[Form]

    def normalize(self, text: str) -> Iterator[Edit]:
        # What is normal in Python's version of Unicode is so in all older ones.
        if unicodedata.is_normalized(self._form, text):
            return
        for cluster in _clusters().finditer(text):
            if not unicodedata.is_normalized(self._form, cluster[0]):
                yield from edits(cluster[0], shares(self._steps(cluster[0])), cluster.start())

    def _steps(self, text: str) -> Iterator[Step]:
        steps = decompose(text, "NFKD" if self._form in ("NFKC", "NFKD") else "NFD")
        return _compose(steps) if self._form in ("NFC", "NFKC") else steps


def _form_kernel(normalizer: _NormalForm) -> object:
    """The `kernel` method of each form. Each class names it, since a kernel is not inherited."""
    from tokfw_plugins.normalizers._unicode_kernels import FormKernel

    return FormKernel(normalizer._form)


class NFC(_NormalForm):
    """Composes letters with their marks: "e" and U+0301 give "é"."""

    _form = "NFC"
    kernel = _form_kernel


class NFD(_NormalForm):
    """Takes letters and their marks apart: "é" gives "e" and U+0301."""

    _form = "NFD"
    kernel = _form_kernel


class NFKC(_NormalForm):
    """NFC, with plain characters for compatibility variants: "ﬁ²" gives "fi2"."""

    _form = "NFKC"
    kernel = _form_kernel


class NFKD(_NormalForm):
    """NFD, with plain characters for compatibility variants: "ﬁ²" gives "fi2"."""

    _form = "NFKD"
    kernel = _form_kernel
