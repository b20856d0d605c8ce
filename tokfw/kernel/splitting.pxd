from tokfw.kernel.base cimport Splitter
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.vectors cimport ByteSet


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
