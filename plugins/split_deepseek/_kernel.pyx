"""The compiled copy of `DeepSeekScanner`'s words. tokfw/kernel/scanning.pyx explains `match` and `starts`.

On ASCII letters, signs and white space, the pattern cuts as GPT-4's does without its contractions:
"a.com, b" gives "a", ".com", ",", " b". The masks know no gaps between matches, so `match` takes over at
each digit, which this pattern may leave unmatched.
"""

from libc.stdint cimport uint64_t

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.scanning cimport (
    LETTER, MARK, NEWLINE, SIGN, ClassScanner, Text,
    after, class_at, led_starts, lines_or_spaces_end, run_end, spaced_run_end,
)
from tokfw.kernel.vectors cimport Masks


cdef class WordsKernel(ClassScanner):
    interface = INTERFACE

    def __init__(self):
        self.open_matches = 2  # "\n", " " become one match if another "\n" follows

    cdef size_t match(self, const Text* text, size_t start) noexcept nogil:
        cdef size_t end = signed_ascii_end(text, start), first = start
        if end > start:
            return end
        if not class_at(text, start) & (LETTER | MARK | NEWLINE | SIGN):
            first = after(text, start)
        end = run_end(text, first, LETTER | MARK)
        if end > first:
            return end
        end = spaced_run_end(text, start, SIGN)
        return run_end(text, end, NEWLINE) if end > start else lines_or_spaces_end(text, start)

    cdef uint64_t starts(self, Masks* masks) noexcept nogil:
        masks.odd |= masks.digit
        return led_starts(masks)


cdef inline size_t signed_ascii_end(const Text* text, size_t start) noexcept nogil:
    cdef size_t end = start + 1
    if text.data[start] >= 0x80 or not class_at(text, start) & SIGN:
        return start
    while end < text.size and text.data[end] < 0x80 and class_at(text, end) & LETTER:
        end += 1
    return end if end > start + 1 else start
