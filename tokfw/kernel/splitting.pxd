from tokfw.kernel.base cimport Splitter
from tokfw.kernel.buffers cimport Spans, byte
from tokfw.kernel.vectors cimport ByteSet


cdef inline size_t clip(Spans* spans, size_t end) noexcept nogil:
    """Keeps what the spans have before a position, and returns that position. For `split_start`."""
    while spans.size and spans.data[spans.size - 1].start >= end:
        spans.size -= 1
    if spans.size and spans.data[spans.size - 1].end > end:
        spans.data[spans.size - 1].end = end
    return end


cdef class Literal(Splitter):
    cdef bytes _literal
    cdef const byte* literal
    cdef size_t length
    cdef ByteSet first


cdef class Runs(Splitter):
    cdef bytes _table
    cdef const byte* table
    cdef size_t most
    cdef ByteSet firsts
