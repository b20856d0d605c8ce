r"""Runs a pattern on the `regex` library, within a time limit. This is for patterns that no tables hold.

`regex` follows a newer Unicode than Oniguruma does, so it is given every class as a list of ranges. It is
slow on a class such as \p{L}, which has hundreds of them. So where it can, the scanner turns the text into
the pattern's symbols, and `regex` matches those.
"""

import os
import time

import regex

from tokfw._components import Scanner
from tokfw._errors import InputError, LoadError
from tokfw.text import _time_limit
from tokfw.text._oniguruma import parse
from tokfw.text._syntax import (
    Atomic,
    Backreference,
    Capture,
    Choice,
    Lookaround,
    OneOf,
    Repeat,
    Sequence,
    Syntax,
    Tree,
    symbols_of,
)
from tokfw.text._unicode import Ranges, complement, union

# A class of so few ranges is quicker to match than a text is to turn into symbols.
_FEW_RANGES = 8
# `regex` compiles each use of a class anew, and in Python.
_MAX_UNROLLED_RANGES = 300_000


class RegexScanner(Scanner):
    """Finds the matches of any pattern that the parser accepts, by backtracking."""

    def __init__(self, pattern: str, syntax: Syntax) -> None:
        self.pattern = pattern
        self._symbols, sets = _to_symbols(syntax)
        if syntax.size * max(map(len, sets), default=0) > _MAX_UNROLLED_RANGES:
            raise LoadError(f"the regex {pattern!r:.80} cannot be run: it is too long for classes so large")
        try:
            source = _spell(syntax.tree, [*map(_spell_class, sets)])
            self._compiled = regex.compile(source, regex.V0, cache_pattern=False)
        except RecursionError:
            raise LoadError(f"the regex {pattern!r:.80} cannot be run: its repeats nest too deep") from None

    def scan(self, text: str) -> list[tuple[int, int]]:
        if self._symbols:
            text = text.translate(self._symbols)
        matches: list[tuple[int, int]] = []
        began, seconds = time.thread_time(), _time_limit.seconds_left(len(text))
        # The timeout of `regex` counts the time of all threads, so it strikes early while others are busy.
        # This thread's own clock decides. If it has time left, the search goes on from the last match, with
        # a timeout that allows for more busy cores.
        busy_cores = 1
        while (left := began + seconds - time.thread_time()) > 0:
            try:
                self._find_more(text, matches, left, busy_cores)
            except TimeoutError:
                busy_cores = min(2 * busy_cores, os.cpu_count() or 1)
                continue
            except MemoryError:
                break
            _time_limit.charge(time.thread_time() - began, len(text))
            return matches
        _time_limit.restart_time_limit()  # the error ends the call
        raise InputError(
            f"the regex {self.pattern!r:.80} backtracks too much on this text, and has passed the time "
            "limit. Simplify the pattern, or pass the text in shorter parts."
        )

    def _find_more(self, text: str, matches: list[tuple[int, int]], seconds: float, busy_cores: int) -> None:
        """Appends the matches that come after those in the list."""
        previous_end = matches[-1][1] if matches else -1
        empty_at = -1
        position = max(previous_end, 0)
        deadline = time.thread_time() + seconds
        while position <= len(text) and (seconds := deadline - time.thread_time()) > 0:
            timeout = seconds * busy_cores
            for match in self._compiled.finditer(text, position, concurrent=False, timeout=timeout):
                start, end = match.span()
                if start == empty_at:
                    break  # after an empty match Oniguruma moves on, but `regex` has tried for a longer one
                if end > previous_end:
                    matches.append((start, end))
                previous_end, empty_at = end, end if start == end else -1
            else:
                return
            position = empty_at + 1
        if position <= len(text):
            raise TimeoutError


def regex_scanner(pattern: str) -> RegexScanner:
    """Runs any pattern on `regex`, as a reference for other scanners."""
    return RegexScanner(pattern, parse(pattern))


def _to_symbols(syntax: Syntax) -> tuple[bytes | None, list[Ranges]]:
    """Each code point's symbol, and the sets as sets of symbols. Or else None, and the sets as they are."""
    # A backreference compares the characters themselves.
    is_useful = not syntax.has_backreference and any(len(members) > _FEW_RANGES for members in syntax.sets)
    symbols = symbols_of(syntax.sets) if is_useful else None
    if symbols is None:
        return None, syntax.sets
    return symbols.of_code_point, [
        union((symbol, symbol) for symbol, sets in enumerate(symbols.sets) if sets >> number & 1)
        for number in range(len(syntax.sets))
    ]


def _spell(tree: Tree, classes: list[str]) -> str:
    """The tree in the syntax of `regex`."""
    match tree:
        case OneOf(number):
            return classes[number]
        case Sequence(parts):
            return "".join([_spell(part, classes) for part in parts])
        case Choice(options):
            return f"(?:{'|'.join([_spell(option, classes) for option in options])})"
        case Repeat(body, least, most, lazy):
            return f"(?:{_spell(body, classes)}){{{least},{'' if most is None else most}}}{'?' * lazy}"
        case Atomic(body):
            return f"(?>{_spell(body, classes)})"
        case Lookaround(body, behind, negated):
            return f"(?{'<' * behind}{'!' if negated else '='}{_spell(body, classes)})"
        case Capture(body):
            return f"({_spell(body, classes)})"
        case Backreference(group):
            return f"(?:\\{group})"


def _spell_class(members: Ranges) -> str:
    if not members:
        return "(?!)"
    negated = 0 < len(complement(members)) < len(members)
    spelt = (
        regex.escape(chr(first)) + (f"-{regex.escape(chr(last))}" if last > first else "")
        for first, last in (complement(members) if negated else members)
    )
    return f"[{'^' * negated}{''.join(spelt)}]"
