"""The compiled copies of the pre-tokenizers."""


from libc.string cimport memcmp, memmove

from tokfw.kernel.base cimport INTERFACE, Edits, Rewriter, Splitter, put_edit
from tokfw.kernel.buffers cimport Span, Spans, byte, character_size, read_character, reserve
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte

from tokfw_plugins.pre_tokenizers._behavior import JOINED


cdef struct Cutting:
    Span* out
    int was_delimiter  # -1 at the start


cdef class Cut(Splitter):
    """As `cut`: the words that a behavior makes of a scanner's matches."""

    interface = INTERFACE

    cdef Splitter scanner
    cdef bint invert, removes, isolates
    cdef bint[4] joined

    def __init__(self, Splitter scanner not None, behavior, invert=False):
        self.scanner, self.invert = scanner, invert
        self.removes, self.isolates = behavior == "Removed", behavior == "Isolated"
        for left, right in JOINED.get(behavior, ()):
            self.joined[2 * left + right] = True

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        self.scanner.split(text, size, spans)
        if self.isolates and self.scanner.gapless:
            return 0
        # There are at most twice as many words as matches, so with the matches moved up, none is overwritten.
        cdef size_t i, count = spans.size, position = 0
        reserve(spans, count + 2)
        cdef Span* matches = <Span*>memmove(spans.data + count + 2, spans.data, count * sizeof(Span))
        cdef Cutting cutting = Cutting(spans.data, -1)
        cdef Span match
        for i in range(count):
            match = matches[i]
            if match.start > position:
                self.stretch(&cutting, position, match.start, self.invert)
            self.stretch(&cutting, match.start, match.end, not self.invert)
            position = match.end
        if position < size:
            self.stretch(&cutting, position, size, self.invert)
        spans.size = cutting.out - spans.data
        return 0

    cdef inline void stretch(
        self, Cutting* cutting, size_t start, size_t end, bint is_delimiter
    ) noexcept nogil:
        if cutting.was_delimiter >= 0 and self.joined[2 * cutting.was_delimiter + is_delimiter]:
            (cutting.out - 1).end = end
        elif not (is_delimiter and self.removes):
            cutting.out[0] = Span(start, end)
            cutting.out += 1
        cutting.was_delimiter = is_delimiter


cdef enum:
    KEPT = 1
    ALONE = 2


cdef class ByClass(Splitter):
    """Cuts where the letter of `table_of` changes. White space is dropped, and members may stand alone."""

    interface = INTERFACE

    cdef bytes _table
    cdef const byte* table
    cdef byte[256] kinds

    def __init__(self, bytes table not None, members):
        """`members` is "apart", "in runs" or "as others"."""
        member = {"apart": KEPT | ALONE, "in runs": KEPT | 4, "as others": KEPT}[members]
        self._table, self.table = table, table
        self.kinds[<byte>b"m"], self.kinds[<byte>b"o"] = member, KEPT

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        reserve(spans, size + 1)
        cdef Span* out = spans.data
        cdef const byte* table = self.table
        cdef size_t at = 0, following = 0, start = 0, cut
        cdef byte previous = 0, current
        while at < size:  # with no branch that depends on the class
            current = self.kinds[table[read_character(text, &following)]]
            cut = (current != previous) | (current >> 1 & 1)
            out[0] = Span(start, at)
            out += cut & previous
            start += (at - start) & -cut
            at, previous = following, current
        out[0] = Span(start, size)
        spans.size = out - spans.data + (previous & KEPT)
        return 0


cdef class Marking(Rewriter):
    """Puts a mark in front of text that starts with neither it nor a space, and writes spaces as the mark."""

    interface = INTERFACE

    cdef bytes _mark
    cdef const byte* mark
    cdef size_t length
    cdef bint prepends, replaces
    cdef ByteSet space

    def __init__(self, str mark not None, prepends):
        self._mark = mark.encode()
        self.mark, self.length = self._mark, len(self._mark)
        self.prepends, self.replaces = prepends, mark != " "
        add_byte(&self.space, c' ')

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t at = character_size(text[0])
        cdef byte[8] marked
        if self.prepends and text[0] != c' ' and not (at == self.length and memcmp(text, self.mark, at) == 0):
            memmove(marked, self.mark, self.length)
            memmove(marked + self.length, text, 4)
            put_edit(edits, 0, at, marked, self.length + at)
        at = find_byte(&self.space, text, 0, size) if self.replaces else size
        while at < size:
            put_edit(edits, at, at + 1, self.mark, self.length)
            at = find_byte(&self.space, text, at + 1, size)
        return 0
