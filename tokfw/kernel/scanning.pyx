"""The loop of hand-written scanners.

A scanner has two ways to find matches. `match` reads one character at a time, and works on any text.
`starts` takes 64 bytes of ASCII as bit masks, one for each class, and finds all the matches in them with a
few shifts. The loop uses `starts` where it can. Its invariant is that `start` is never inside a match, so
either way can take over from the other.

In GPT-2's pattern, a word starts at the first letter of a run, unless a space stands before it:

    text                               go on, Al
    letter                             11.11..11
    firsts(letter)                     1..1...1.
    firsts(letter) & ~(space << 1)     1........
    firsts(white)                      ..1...1..
    firsts(signs)                      .....1...

The last three rows together give the starts of "go", " on", "," and " Al".
"""

from tokfw.kernel.buffers cimport Span, reserve
from tokfw.kernel.vectors cimport classify, highest_bit, load, lowest_bit

from tokfw.text.scanning import class_bits

cdef uint64_t TOP_BITS = 0x8080808080808080ULL


cdef class ClassScanner(Splitter):
    """A scanner for a pattern that has no empty match."""

    def __cinit__(self, *arguments, **options):
        self._classes = class_bits()
        self.classes = self._classes

    cdef size_t match(self, const Text* text, size_t start) noexcept nogil:
        return start

    cdef uint64_t starts(self, Masks* masks) noexcept nogil:
        return 0

    cdef int split(self, const byte* data, size_t size, Spans* spans) except -1 nogil:
        cdef Text text = Text(data, size, self.classes)
        cdef size_t start = 0, end
        while start < size:
            reserve(spans, 64)
            end = start if load(data + start) & TOP_BITS else self.scan_ascii(&text, start, spans)
            if end == start:
                end = self.match(&text, start)
                spans.data[spans.size] = Span(start, end)
                spans.size += end > start
            start = end if end > start else after(&text, start)
        return 0

    cdef Py_ssize_t split_start(self, const byte* data, size_t size, Spans* spans) except -1 nogil:
        if not self.open_matches:
            return 0
        self.split(data, size, spans)
        spans.size -= min(spans.size, self.open_matches)
        return spans.data[spans.size - 1].end if spans.size else 0

    cdef size_t scan_ascii(self, const Text* text, size_t start, Spans* spans) noexcept nogil:
        """Takes the matches that the next 64 bytes settle, and returns the end of the last."""
        cdef Masks masks
        if not classify(text.data + start, &masks):
            return start
        if self.has_contractions:
            masks.apostrophe = contraction_starts(text, start, masks.apostrophe)
        cdef uint64_t starts = self.starts(&masks)
        cdef uint64_t odd = masks.odd | 1ULL << min(text.size - start, <size_t>63)
        # How white space is divided depends on what follows it, so stop at the last byte that is none.
        cdef uint64_t solid = ~masks.white & ~odd & (odd - 1)
        starts &= (2ULL << highest_bit(solid | 1)) - 2
        cdef Span* out = spans.data + spans.size
        cdef size_t end = start
        while starts:
            out.start = end
            end = start + lowest_bit(starts)
            out.end = end
            out += 1
            starts &= starts - 1
        spans.size = out - spans.data
        return end


cdef inline uint64_t contraction_starts(const Text* text, size_t start, uint64_t apostrophes) noexcept nogil:
    """Those of the apostrophes that start a contraction. Code has many others, which need not stop the masks."""
    cdef uint64_t found = 0
    cdef size_t at
    while apostrophes:
        at = lowest_bit(apostrophes)
        found |= <uint64_t>(contraction_end(text, start + at, True) > start + at) << at
        apostrophes &= apostrophes - 1
    return found
