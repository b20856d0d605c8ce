"""The pattern of cl100k_base, matched by hand."""

import attrs

from tokfw.text import scanning
from tokfw.text.scanning import LETTER, MARK, NEWLINE, NUMBER, OTHER, SIGN, SPACE, run_end


@attrs.frozen
class Cl100kScanner(scanning.ClassScanner):
    """Words with one sign or space before them, and short groups of digits: "f", "(x", " ", "202", "4"."""

    max_digits: int = 3
    marks_in_words: bool = False
    whole_final_space: bool = False
    """Whether white space that ends the text is one match, even with a newline inside."""

    def match(self, text: str, classes: bytes, start: int) -> int:
        if (end := scanning.contraction_end(text, start, ignore_case=True)) > start:
            return end
        if (end := self.word_end(classes, start)) > start:
            return end
        if classes[start] & NUMBER:
            return scanning.number_end(classes, start, self.max_digits)
        signs = SIGN | OTHER if self.marks_in_words else SIGN | OTHER | MARK
        if (end := scanning.spaced_run_end(text, classes, start, signs)) > start:
            return run_end(classes, end, NEWLINE)
        if self.whole_final_space and run_end(classes, start, SPACE) == len(text):
            return len(text)
        return scanning.lines_or_spaces_end(classes, start)

    def word_end(self, classes: bytes, start: int) -> int:
        r"""Matches `[^\r\n\p{L}\p{N}]?\p{L}+`."""
        letters = LETTER | MARK if self.marks_in_words else LETTER
        first = start if classes[start] & (letters | NEWLINE | NUMBER) else start + 1
        return run_end(classes, first, letters) if classes[first] & letters else start

    def kernel(self) -> object:
        from tokfw_plugins.split_cl100k._kernel import Cl100kKernel

        return Cl100kKernel(self)
