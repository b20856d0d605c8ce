"""Finds a string, or runs of the characters of one class.

Both kernels look for the bytes with which a match can begin, many bytes at a time, and examine only the
places where they find one. That is enough because in UTF-8 the first byte of a character never stands
inside another, so each such place is the start of a character.

To find "▁" (E2 96 81) in "a…▁b", `Literal` stops at the E2 of "…", where the rest differs, and then at the
E2 of "▁", where it agrees.
"""

from libc.stdint cimport SIZE_MAX, uint32_t
from libc.string cimport memcmp

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport character_start, put_span, read_character, write_character
from tokfw.kernel.vectors cimport add_byte, find_byte


cdef class Literal(Splitter):
    """The matches of a string that is not empty."""

    interface = INTERFACE

    def __init__(self, str literal not None):
        if not literal:
            raise ValueError("the literal must not be empty")
        self._literal = literal.encode()
        self.literal, self.length = self._literal, len(self._literal)
        add_byte(&self.first, self.literal[0])

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        cdef size_t at = find_byte(&self.first, text, 0, size)
        while at + self.length <= size:
            if self.length == 1 or memcmp(text + at, self.literal, self.length) == 0:
                put_span(spans, at, at + self.length)
                at += self.length - 1
            at = find_byte(&self.first, text, at + 1, size)
        return 0

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        if size < self.length:
            return 0
        self.split(text, size, spans)
        return clip(spans, character_start(text, size - self.length))


cdef class Runs(Splitter):
    """Runs of up to `most` characters from some inclusive ranges of code points."""

    interface = INTERFACE

    def __init__(self, ranges, most=None):
        cdef bytearray table = bytearray(0x110000)
        cdef byte[4] spelling
        cdef uint32_t code, first, last
        if most == 0:
            raise ValueError("most must be 1 or more")
        for first, last in ranges:
            for code in range(first, min(last, 0x10FFFFU) + 1):
                table[code] = True
                write_character(spelling, code)
                add_byte(&self.firsts, spelling[0])
        self._table = bytes(table)
        self.table, self.most = self._table, SIZE_MAX if most is None else most

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        cdef size_t start = find_byte(&self.firsts, text, 0, size), end, following, count
        while start < size:
            end = following = start
            count = 0
            while count < self.most and end < size and self.table[read_character(text, &following)]:
                end = following
                count += 1
            if count:
                put_span(spans, start, end)
            start = find_byte(&self.firsts, text, end if count else following, size)
        return 0

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        self.split(text, size, spans)
        return size
