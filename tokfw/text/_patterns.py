"""From a file's pattern to something that finds its matches."""

from collections.abc import Iterator, Mapping

from tokfw._components import Scanner
from tokfw._components.contract import checked_spans
from tokfw._discovery.registry import registry
from tokfw._errors import LoadError, PluginError
from tokfw.kernel import kernel_of


class LiteralScanner(Scanner):
    """Finds a string. The empty string is found at every position."""

    def __init__(self, literal: str) -> None:
        self.literal = literal

    def scan(self, text: str) -> Iterator[tuple[int, int]]:
        length = len(self.literal)
        start = text.find(self.literal)
        while start >= 0:
            yield start, start + length
            start = text.find(self.literal, start + (length or 1))

    def kernel(self) -> object | None:
        from tokfw.kernel.splitting import Literal

        return Literal(self.literal) if self.literal else None


class _Checked(Scanner):
    """A plugin's scanner, whose faults are named and go no further."""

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
    """A scanner for a pattern: a plugin's if one claims it, or else an exact translation for `regex`."""
    ((kind, source),) = as_pattern(pattern).items()
    if kind == "String":
        return LiteralScanner(source)
    claimed: Scanner | None = registry().hook.tokfw_scanner(pattern=source)
    if claimed is not None:
        return _Checked(claimed)
    if not any(character in r"\.^$|?*+()[]{}" for character in source):
        return LiteralScanner(source)
    from tokfw.text._regex_scanner import regex_scanner

    return regex_scanner(source)
