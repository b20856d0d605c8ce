r"""The parts that hand-written scanners share.

`classify` gives each character a byte of class bits. A scanner is then made of functions that match at
a position and return the end, which is the position itself if they do not match.
"""

import functools
from collections.abc import Iterator

from tokfw._components import Scanner
from tokfw.text._unicode import class_table, ranges, ranges_of

__all__ = [
    "BLANK",
    "LETTER",
    "LOWER",
    "MARK",
    "NEWLINE",
    "NUMBER",
    "OTHER",
    "SIGN",
    "SPACE",
    "UPPER",
    "ClassScanner",
    "classify",
    "contraction_end",
    "lines_or_spaces_end",
    "number_end",
    "run_end",
    "spaced_run_end",
    "spaces_end",
]

UPPER = 1  # Lu and Lt
LOWER = 2  # Ll
LETTER = UPPER | LOWER  # Lm and Lo have no case, and get both bits
MARK = 4  # M
NUMBER = 8  # N
SIGN = 16  # P and S
NEWLINE = 32  # \r and \n
BLANK = 64  # the rest of \s
SPACE = NEWLINE | BLANK
OTHER = 128  # control, format, private and unassigned characters


@functools.cache
def class_bits() -> bytes:
    """The class bits of each code point. Not public: it serves `classify` and its compiled copy."""
    names = {"L": LETTER, "Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "M": MARK, "N": NUMBER, "P": SIGN, "S": SIGN}
    classes = [(bits, ranges(name)) for name, bits in names.items()]
    return class_table([*classes, (BLANK, ranges("White_Space")), (NEWLINE, ranges_of("\r\n"))], OTHER)


def classify(text: str) -> bytes:
    """The class bits of each character, and then a zero that ends every run."""
    return text.translate(class_bits()).encode("latin-1") + b"\0"


class ClassScanner(Scanner):
    """A scanner for a pattern that has no empty match."""

    __slots__ = ()

    def match(self, text: str, classes: bytes, start: int) -> int:
        """The end of the match at `start`, or `start` if there is none. `classes` is `classify(text)`."""
        raise NotImplementedError(f"{type(self).__name__} must define match()")

    def scan(self, text: str) -> Iterator[tuple[int, int]]:
        classes = classify(text)
        start = 0
        while classes[start]:
            end = self.match(text, classes, start)
            if end > start:
                yield start, end
                start = end
            else:
                start += 1


def run_end(classes: bytes, start: int, bits: int) -> int:
    """Matches `[bits]*`."""
    while classes[start] & bits:
        start += 1
    return start


def spaced_run_end(text: str, classes: bytes, start: int, bits: int) -> int:
    """Matches ` ?[bits]+`, where the bits leave out the space."""
    first = start + (text[start] == " ")
    return run_end(classes, first, bits) if classes[first] & bits else start


def number_end(classes: bytes, start: int, most: int) -> int:
    r"""Matches `\p{N}{1,most}`."""
    end = start
    while end - start < most and classes[end] & NUMBER:
        end += 1
    return end


def contraction_end(text: str, start: int, ignore_case: bool) -> int:
    """Matches `'s|'t|'re|'ve|'m|'ll|'d`."""
    if not text.startswith("'", start):
        return start
    letters = text[start + 1 : start + 3]
    if ignore_case:
        letters = letters.lower().replace("ſ", "s")  # the long s folds to s, but is lower case already
    if letters.startswith(("s", "t", "m", "d")):
        return start + 2
    return start + 3 if letters in ("re", "ve", "ll") else start


def spaces_end(classes: bytes, start: int) -> int:
    r"""Matches `\s+(?!\S)|\s+`: the last of several spaces is left for the word that follows."""
    end = run_end(classes, start, SPACE)
    return end - 1 if end - start > 1 and classes[end] else end


def lines_or_spaces_end(classes: bytes, start: int) -> int:
    r"""Matches `\s*[\r\n]+|\s+(?!\S)|\s+`."""
    end = run_end(classes, start, SPACE)
    while end > start and not classes[end - 1] & NEWLINE:
        end -= 1
    return end if end > start else spaces_end(classes, start)
