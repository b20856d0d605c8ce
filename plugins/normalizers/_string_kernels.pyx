"""The compiled copies of the normalizers that do plain string work."""

from tokfw.kernel.base cimport INTERFACE, Edits, Rewriter, Splitter, put_edit
from tokfw.kernel.buffers cimport Span, byte, character_size, character_start, space_at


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
        put_edit(edits, 0, end, self.content, self.length)
        return put_edit(edits, end, end, text, end)  # what is inserted belongs to the character before it


cdef class InsertAtStart(_Inserting):
    """A Replace whose pattern matches only the start of the text."""

    interface = INTERFACE

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        return put_edit(edits, 0, 0, self.content, self.length)


cdef class ReplaceKernel(_Inserting):
    interface = INTERFACE

    cdef Splitter scanner

    def __init__(self, Splitter scanner not None, content):
        super().__init__(content)
        self.scanner = scanner

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef Span match
        cdef size_t i, last
        edits.scratch.size = 0
        self.scanner.split(text, size, &edits.scratch)
        for i in range(edits.scratch.size):
            match = edits.scratch.data[i]
            last = character_start(text, match.end - 1)
            if match.start < last:
                put_edit(edits, match.start, last, self.content, 0)
            put_edit(edits, last, match.end, self.content, self.length)
        return 0


cdef class StripKernel(Rewriter):
    interface = INTERFACE

    cdef bint left, right

    def __init__(self, left, right):
        self.left, self.right = left, right

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef size_t start = 0, end = size
        while self.left and start < size and space_at(text, start):
            start += character_size(text[start])
        while self.right and end > start and space_at(text, character_start(text, end - 1)):
            end = character_start(text, end - 1)
        if start > 0:
            put_edit(edits, 0, start, text, 0)
        if end < size:
            put_edit(edits, end, size, text, 0)
        return 0
