r"""Runs a translated pattern on `regex`, within a time limit.

`regex` follows a newer Unicode than the reference, and is slow on a class such as \p{L} spelt out as
hundreds of ranges. So characters that a pattern cannot tell apart share one symbol, the text is turned
into symbols by table, and `regex` matches those.
"""

import functools
import time
from collections import defaultdict
from collections.abc import Iterator

import regex

from tokfw._components import Scanner
from tokfw._errors import InputError, LoadError
from tokfw.text._oniguruma import Translation, translate
from tokfw.text._unicode import CODE_POINTS, Ranges, class_table, complement, union

# `regex` counts the processor time of all threads, so the limit is far above what real patterns need.
BASE_SECONDS = 2.0
SECONDS_PER_CHARACTER = 20e-6

# A class of so few ranges is quicker to match than a text is to turn into symbols.
_FEW_RANGES = 8
# `regex` compiles each use of a class anew, and in Python.
_MAX_UNROLLED_RANGES = 300_000


class RegexScanner(Scanner):
    """Finds the matches of any Oniguruma pattern that has an exact translation."""

    def __init__(self, pattern: str) -> None:
        translation = translate(pattern)
        self.pattern = pattern
        self._can_be_empty = translation.can_be_empty
        self._symbols, sets = _to_symbols(translation)
        if translation.size * max(map(len, sets), default=0) > _MAX_UNROLLED_RANGES:
            raise LoadError(f"the regex {pattern!r:.80} cannot be run: it is too long for classes so large")
        spellings = {str(index): _spell(members) for index, members in enumerate(sets)}
        self._compiled = regex.compile(translation.template % spellings, regex.V0, cache_pattern=False)

    def scan(self, text: str) -> list[tuple[int, int]]:
        seconds = BASE_SECONDS + SECONDS_PER_CHARACTER * len(text)
        if self._symbols:
            text = text.translate(self._symbols)
        try:
            if self._can_be_empty:
                return list(self._search(text, time.process_time() + seconds))
            return [
                match.span() for match in self._compiled.finditer(text, concurrent=False, timeout=seconds)
            ]
        except (TimeoutError, MemoryError):
            raise InputError(
                f"the regex {self.pattern!r:.80} backtracks too much on a text of {len(text):,} characters, "
                f"which may take {seconds:.0f} s. Simplify the pattern, or pass the text in shorter parts."
            ) from None

    def _search(self, text: str, deadline: float) -> Iterator[tuple[int, int]]:
        """After an empty match the reference moves on, where `finditer` would try for a longer one."""
        position, previous_end = 0, -1
        while position <= len(text):
            seconds = deadline - time.process_time()
            if seconds <= 0:
                raise TimeoutError
            match = self._compiled.search(text, position, concurrent=False, timeout=seconds)
            if match is None:
                return
            start, end = match.span()
            if end > previous_end:
                yield start, end
            position, previous_end = end + (start == end), end


regex_scanner = functools.lru_cache(maxsize=16)(RegexScanner)


def _to_symbols(translation: Translation) -> tuple[bytes | None, list[Ranges]]:
    """Each code point's symbol and the sets as sets of symbols; or None and the sets as they are."""
    sets = translation.sets
    if translation.has_backreference or all(len(members) <= _FEW_RANGES for members in sets):
        return None, sets
    alike = _partition(sets)
    if len(alike) > 256:
        return None, sets
    symbols = [union((s, s) for s, bits in enumerate(alike) if bits >> i & 1) for i in range(len(sets))]
    return class_table(enumerate(alike.values())), symbols


def _partition(sets: list[Ranges]) -> dict[int, list[tuple[int, int]]]:
    """Groups the code points by the sets that hold them. Bit i of a key stands for `sets[i]`."""
    changes: dict[int, list[int]] = defaultdict(list, {CODE_POINTS: []})
    for index, members in enumerate(sets):
        for first, last in members:
            changes[first].append(index)
            changes[last + 1].append(index)
    alike = defaultdict(list)
    first = bits = 0
    for boundary in sorted(changes):
        if boundary > first:
            alike[bits].append((first, boundary - 1))
        if len(alike) > 256:
            break
        for index in changes[boundary]:
            bits ^= 1 << index
        first = boundary
    return alike


def _spell(members: Ranges) -> str:
    if not members:
        return "(?!)"
    negated = 0 < len(complement(members)) < len(members)
    spelt = (
        regex.escape(chr(first)) + (f"-{regex.escape(chr(last))}" if last > first else "")
        for first, last in (complement(members) if negated else members)
    )
    return f"[{'^' * negated}{''.join(spelt)}]"
