"""The compiled copy of `O200kScanner`. tokfw/kernel/scanning.pyx explains `match` and `starts`.

It cuts as GPT-4's pattern does, but a word also ends where a capital follows a small letter, and keeps its
contraction: "myHTTPServer's" gives "my", "HTTPServer's". The masks cannot spell a contraction, nor the
slashes that signs take after a line break, so `match` takes over at those.
"""

from libc.stdint cimport uint64_t

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.scanning cimport (
    LETTER, LOWER, MARK, NEWLINE, NUMBER, OTHER, SIGN, UPPER, ClassScanner, Text,
    after, before, class_at, contraction_end, contractions, led_starts, lines_or_spaces_end,
    number_end, number_starts, run_end, spaced_run_end,
)
from tokfw.kernel.vectors cimport Masks

cdef enum:
    HEAD = UPPER | MARK
    TAIL = LOWER | MARK


cdef class O200kKernel(ClassScanner):
    interface = INTERFACE

    cdef bint contractions
    cdef size_t max_digits

    def __init__(self, scanner):
        self.contractions, self.max_digits = scanner.contractions, scanner.max_digits
        self.gapless = True
        self.has_contractions = True
        self.open_matches = 2  # "we", "'l" become one match if another "l" follows

    cdef size_t match(self, const Text* text, size_t start) noexcept nogil:
        cdef size_t end = word_end(text, start)
        if end > start:
            return contraction_end(text, end, True) if self.contractions else end
        if class_at(text, start) & NUMBER:
            return number_end(text, start, self.max_digits)
        end = spaced_run_end(text, start, MARK | SIGN | OTHER)
        if end == start:
            return lines_or_spaces_end(text, start)
        while end < text.size and text.data[end] in b"\r\n/":
            end += 1
        return end

    cdef uint64_t starts(self, Masks* masks) noexcept nogil:
        cdef uint64_t humps = masks.upper & (masks.letter & ~masks.upper) << 1
        masks.odd |= contractions(masks) | masks.slash & masks.newline << 1
        return led_starts(masks) | humps | number_starts(masks.digit, self.max_digits)


cdef inline size_t word_end(const Text* text, size_t start) noexcept nogil:
    cdef byte bits = class_at(text, start)
    cdef size_t first = start if bits & (LETTER | NEWLINE | NUMBER) else after(text, start)
    cdef size_t end = tailed_end(text, first)
    if end > first:
        return end
    if bits & MARK:
        return first
    end = run_end(text, first, HEAD)
    return end if end > first else start


cdef inline size_t tailed_end(const Text* text, size_t start) noexcept nogil:
    cdef size_t end = run_end(text, start, HEAD), tail = run_end(text, end, TAIL)
    if tail > end:
        return tail
    while end > start and not class_at(text, before(text, end)) & TAIL:
        end = before(text, end)
    return end
