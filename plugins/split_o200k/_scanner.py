"""The pattern of o200k_base, matched by hand."""

import attrs

from tokfw.text import scanning
from tokfw.text.scanning import LETTER, LOWER, MARK, NEWLINE, NUMBER, OTHER, SIGN, UPPER, run_end

# A word is a head and then a tail. Marks, and letters that have no case, fit in either.
HEAD = UPPER | MARK
TAIL = LOWER | MARK


@attrs.frozen
class O200kScanner(scanning.ClassScanner):
    """Words that end where a capital follows a small letter: "parse", "XMLFile", " don't"."""

    contractions: bool = True
    max_digits: int = 3

    def match(self, text: str, classes: bytes, start: int) -> int:
        if (end := word_end(classes, start)) > start:
            return scanning.contraction_end(text, end, ignore_case=True) if self.contractions else end
        if classes[start] & NUMBER:
            return scanning.number_end(classes, start, self.max_digits)
        if (end := scanning.spaced_run_end(text, classes, start, MARK | SIGN | OTHER)) > start:
            while text.startswith(("\r", "\n", "/"), end):
                end += 1
            return end
        return scanning.lines_or_spaces_end(classes, start)

    def kernel(self) -> object:
        from tokfw_plugins.split_o200k._kernel import O200kKernel

        return O200kKernel(self)


def word_end(classes: bytes, start: int) -> int:
    r"""Matches `[^\r\n\p{L}\p{N}]?HEAD*TAIL+|[^\r\n\p{L}\p{N}]?HEAD+TAIL*`."""
    first = start if classes[start] & (LETTER | NEWLINE | NUMBER) else start + 1
    if (end := tailed_end(classes, first)) > first:
        return end
    if classes[start] & MARK:  # no tail follows it, so it is a tail itself
        return start + 1
    return run_end(classes, first, HEAD) if classes[first] & HEAD else start


def tailed_end(classes: bytes, start: int) -> int:
    """Matches `HEAD*TAIL+`. If no TAIL follows the head, the match ends after the last one inside it."""
    end = run_end(classes, start, HEAD)
    if classes[end] & TAIL:
        return run_end(classes, end, TAIL)
    while end > start and not classes[end - 1] & TAIL:
        end -= 1
    return end
