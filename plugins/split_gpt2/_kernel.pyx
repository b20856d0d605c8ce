"""The compiled copy of `Gpt2Scanner`. tokfw/kernel/scanning.pyx explains `match` and `starts`.

A word is a run of letters, of digits or of signs, and takes the space before it. So a match starts where a
run starts and no space stands before it, and at the first and the last byte of each run of white space:
"a  b!" gives "a", " ", " b", "!". The masks cannot spell a contraction, so `match` takes over at each one.
"""

from libc.stdint cimport uint64_t

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.scanning cimport (
    LETTER, MARK, NUMBER, OTHER, SIGN, SPACE, ClassScanner, Text,
    class_at, contraction_end, contractions, firsts, run_end, signs, spaces_end,
)
from tokfw.kernel.vectors cimport Masks


cdef class Gpt2Kernel(ClassScanner):
    interface = INTERFACE

    def __init__(self):
        self.gapless = True
        self.has_contractions = True
        self.open_matches = 2  # "'", "l" become one match if another "l" follows

    cdef size_t match(self, const Text* text, size_t start) noexcept nogil:
        cdef size_t end = contraction_end(text, start, False), first = start + (text.data[start] == c' ')
        if end > start:
            return end
        cdef byte bits = class_at(text, first)
        if not bits & ~SPACE:
            return spaces_end(text, start)
        bits = LETTER if bits & LETTER else NUMBER if bits & NUMBER else MARK | SIGN | OTHER
        return run_end(text, first, bits)

    cdef uint64_t starts(self, Masks* masks) noexcept nogil:
        cdef uint64_t runs = firsts(masks.letter) | firsts(masks.digit) | firsts(signs(masks))
        masks.odd |= contractions(masks)
        return runs & ~(masks.space << 1) | firsts(masks.white) | masks.white & ~(masks.white >> 1)
