from libc.stdint cimport uint32_t

from tokfw.kernel.buffers cimport byte
from tokfw.kernel.trie cimport Trie
from tokfw.kernel.vectors cimport ByteSet

cdef struct Match:
    size_t start, end
    uint32_t id
    bint special, lstrip, rstrip


cdef class Matcher:
    cdef Trie tokens
    cdef ByteSet firsts
    cdef size_t longest
    cdef size_t settled(self, const byte* text, size_t size) noexcept nogil
    cdef int find(self, const byte* text, size_t at, size_t size, Match* match) except -1 nogil
    cdef void widen(self, const byte* text, size_t done, size_t size, Match* match) noexcept nogil
