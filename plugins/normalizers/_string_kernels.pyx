"""The compiled copies of the normalizers that do plain string work.

Each puts the same edits as its Python twin, or edits that give the same text and the same offsets. Text
that is inserted belongs to the character before it. So where `Prepend` turns "a" into "▁a" with one edit,
its kernel replaces "a" by "▁" and then inserts "a", which needs no buffer to join the two in.
"""

from tokfw.kernel.alphabet cimport Spellings, set_spellings, spell
from tokfw.kernel.base cimport INTERFACE, Edits, Rewriter, Splitter, put_edit
from tokfw.kernel.buffers cimport Span, Spans, byte, character_size, character_start, space_at
from tokfw.kernel.replacing cimport Replacement, replace_each, set_replacement

from tokfw.text import BYTE_ALPHABET


cdef class _Inserting(Rewriter):
    cdef bytes _content
    cdef const byte* content
    cdef size_t length

    def __init__(self, str content not None):
        self._content = content.encode()
        self.content, self.length = self._content, len(self._content)


cdef class PrependKernel(_Inserting):
    interface = INTERFACE

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t end = character_size(text[0])
        if not self.length:  # tokenizers then counts the first character as inserted
            put_edit(edits, 0, 0, text, end)
            return put_edit(edits, 0, end, text, 0)
        put_edit(edits, 0, end, self.content, self.length)
        return put_edit(edits, end, end, text, end)

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        self.rewrite(text, size, edits)
        return size


cdef class ReplaceKernel(_Inserting):
    """Without `marks_start`, it leaves out an empty match at the start of the text."""

    interface = INTERFACE

    cdef Splitter scanner
    cdef bint marks_start

    def __init__(self, Splitter scanner not None, content, marks_start):
        super().__init__(content)
        self.scanner, self.marks_start = scanner, marks_start

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        edits.scratch.size = 0
        self.scanner.split(text, size, &edits.scratch)
        return self.replace(text, &edits.scratch, edits)

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef Spans* matches = &edits.scratch
        matches.size = 0
        size = self.scanner.split_start(text, size, matches)
        if matches.size and matches.data[matches.size - 1].end == size:  # it may be only a part of a match
            matches.size -= 1
            size = matches.data[matches.size].start
        self.replace(text, matches, edits)
        return size

    cdef int replace(self, const byte* text, const Spans* matches, Edits* edits) except -1 nogil:
        cdef Span match
        cdef size_t i, last
        for i in range(matches.size):
            match = matches.data[i]
            last = character_start(text, match.end - 1) if match.start < match.end else match.end
            if match.start < last:
                put_edit(edits, match.start, last, self.content, 0)
            if match.end or self.marks_start:
                put_edit(edits, last, match.end, self.content, self.length)
        return 0


cdef class ReplaceByteKernel(Rewriter):
    """A quicker Replace, for a pattern of one ASCII character and a content of at most four bytes."""

    interface = INTERFACE

    cdef Replacement replacement

    def __cinit__(self, str character not None, str content not None):
        set_replacement(&self.replacement, character.encode()[0], content.encode())

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        return replace_each(&self.replacement, text, size, edits)

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        self.rewrite(text, size, edits)
        return size


cdef class StripKernel(Rewriter):
    interface = INTERFACE

    cdef bint left, right

    def __init__(self, left, right):
        self.left, self.right = left, right

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t end = self.rewrite_start(text, size, edits)
        return put_edit(edits, end, size, text, 0) if end < size else 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t start = 0, end = size
        while self.left and start < size and space_at(text, start):
            start += character_size(text[start])
        while self.right and end > start and space_at(text, character_start(text, end - 1)):
            end = character_start(text, end - 1)
        if start > 0:
            put_edit(edits, 0, start, text, 0)
        return end


cdef class ByteLevelKernel(Rewriter):
    interface = INTERFACE

    cdef Spellings spellings

    def __init__(self):
        set_spellings(&self.spellings, BYTE_ALPHABET)

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef byte[8] spelt
        cdef size_t start = 0, end, length
        while start < size:
            end = start + character_size(text[start])
            length = spell(&self.spellings, text + start, end - start, spelt)
            if length > 1:  # printable ASCII spells itself
                put_edit(edits, start, end, spelt, length)
            start = end
        return 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        self.rewrite(text, size, edits)
        return size
