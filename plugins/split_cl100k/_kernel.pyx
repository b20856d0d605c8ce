"""The compiled copy of `Cl100kScanner`. tokfw/kernel/scanning.pyx explains `match` and `starts`.

A word takes one space or sign before it, digits go in groups, and signs take the line breaks after them:
"f(x) 1234;\\n" gives "f", "(x", ")", " ", "123", "4", ";\\n". `led_starts` and `number_starts` find those
starts in ASCII. The masks cannot spell a contraction, so `match` takes over at each one.
"""

from libc.stdint cimport uint64_t

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.scanning cimport (
    LETTER, MARK, NEWLINE, NUMBER, OTHER, SIGN, SPACE, ClassScanner, Text,
    after, class_at, contraction_end, contractions, led_starts, lines_or_spaces_end,
    number_end, number_starts, run_end, spaced_run_end,
)
from tokfw.kernel.vectors cimport Masks


cdef class Cl100kKernel(ClassScanner):
    interface = INTERFACE

    cdef size_t max_digits
    cdef byte letters, signs
    cdef bint whole_final_space

    def __init__(self, scanner):
        self.max_digits, self.whole_final_space = scanner.max_digits, scanner.whole_final_space
        self.letters = LETTER | MARK if scanner.marks_in_words else LETTER
        self.signs = (SIGN | OTHER | MARK) & ~self.letters
        self.gapless = True
        self.has_contractions = True
        self.open_matches = 2  # "\n", " " become one match if another "\n" follows

    cdef size_t match(self, const Text* text, size_t start) noexcept nogil:
        cdef byte bits = class_at(text, start)
        cdef size_t end = contraction_end(text, start, True)
        if end > start:
            return end
        cdef size_t first = start if bits & (self.letters | NEWLINE | NUMBER) else after(text, start)
        end = run_end(text, first, self.letters)
        if end > first:
            return end
        if bits & NUMBER:
            return number_end(text, start, self.max_digits)
        end = spaced_run_end(text, start, self.signs)
        if end > start:
            return run_end(text, end, NEWLINE)
        if self.whole_final_space and run_end(text, start, SPACE) == text.size:
            return text.size
        return lines_or_spaces_end(text, start)

    cdef uint64_t starts(self, Masks* masks) noexcept nogil:
        masks.odd |= contractions(masks)
        return led_starts(masks) | number_starts(masks.digit, self.max_digits)
