"""Chooses the scanner that finds the matches of a pattern."""

import functools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tokfw._components import Scanner
from tokfw._components.contract import checked_spans
from tokfw._discovery.registry import registry
from tokfw._errors import LoadError, PluginError
from tokfw.kernel import kernel_of

if TYPE_CHECKING:
    from tokfw.text._automaton import Automaton
    from tokfw.text._automaton_kernel import AutomatonKernel


class LiteralScanner(Scanner):
    """Finds a string that is not empty."""

    def __init__(self, literal: str) -> None:
        self.literal = literal

    def scan(self, text: str) -> Iterator[tuple[int, int]]:
        length = len(self.literal)
        start = text.find(self.literal)
        while start >= 0:
            yield start, start + length
            start = text.find(self.literal, start + length)

    def kernel(self) -> object:
        from tokfw.kernel.splitting import Literal

        return Literal(self.literal)


class AutomatonScanner(Scanner):
    """Finds the matches of a pattern in linear time. Callers in Python get the kernel's speed too."""

    def __init__(self, pattern: str, automaton: "Automaton") -> None:
        self.pattern, self.automaton = pattern, automaton
        self._kernel: AutomatonKernel | None = kernel_of(automaton)

    def scan(self, text: str) -> list[tuple[int, int]]:
        return (self._kernel or self.automaton).scan(text)

    def kernel(self) -> object | None:
        return self._kernel

    def __reduce__(self) -> tuple[object, ...]:
        return compile_regex, (self.pattern,)


class _Checked(Scanner):
    """Wraps a plugin's scanner, and raises a PluginError if it returns bad spans."""

    def __init__(self, scanner: Scanner) -> None:
        if not isinstance(scanner, Scanner):
            raise PluginError(f"a tokfw_scanner hook returned {scanner!r:.60}, which is not a Scanner")
        self.scanner = scanner

    def scan(self, text: str) -> Iterator[tuple[int, int]]:
        return checked_spans(self.scanner, self.scanner.scan(text), text, keep_empty=True)

    def kernel(self) -> object | None:
        kernel: object = kernel_of(self.scanner)
        return kernel


def as_pattern(value: str | Mapping[str, str]) -> dict[str, str]:
    """A pattern as files hold it: `{"String": literal}` or `{"Regex": oniguruma}`. A str is a literal."""
    pattern = {"String": value} if isinstance(value, str) else value
    if isinstance(pattern, Mapping) and len(pattern) == 1:
        ((kind, source),) = pattern.items()
        if kind in ("String", "Regex") and isinstance(source, str):
            try:
                source.encode()
            except UnicodeEncodeError:
                raise LoadError(f"the pattern {source!r:.80} holds a lone surrogate") from None
            return {kind: source}
    raise LoadError(f'a pattern must be a string, {{"String": text}} or {{"Regex": text}}, not {value!r:.80}')


def compile_pattern(pattern: Mapping[str, str]) -> Scanner:
    """Returns a scanner for `{"Regex": ...}` or `{"String": ...}`: a plugin's, or else one compiled here."""
    ((kind, source),) = as_pattern(pattern).items()
    if kind == "Regex" and (claimed := registry().hook.tokfw_scanner(pattern=source)) is not None:
        return _Checked(claimed)
    is_literal = kind == "String" or not any(character in r"\.^$|?*+()[]{}" for character in source)
    return LiteralScanner(source) if is_literal and source else compile_regex(source)


@functools.lru_cache(maxsize=16)
def compile_regex(pattern: str) -> Scanner:
    """Tables that run in linear time or, for the rare pattern that no tables hold, the `regex` library."""
    # Most tokenizers have a plugin's scanner, and start sooner without these modules.
    from tokfw.text._automaton import Automaton
    from tokfw.text._graph import TooComplex
    from tokfw.text._oniguruma import parse

    syntax = parse(pattern)
    try:
        return AutomatonScanner(pattern, Automaton(syntax))
    except (TooComplex, RecursionError):
        from tokfw.text._regex_scanner import RegexScanner

        return RegexScanner(pattern, syntax)
