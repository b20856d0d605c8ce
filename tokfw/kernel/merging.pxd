from libc.stdint cimport uint32_t

from tokfw.kernel.base cimport ModelKernel, Splitter, Tokens
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.pairs cimport NO_ID, Merges

cdef struct Symbol:
    # The caller sets `id` and `start`. The symbols that merging leaves are linked by `after`.
    uint32_t id, start, before, after


cdef class MergingKernel(ModelKernel):
    cdef Merges merges
    # May start to fetch what `symbols` will read for this word. By default it does nothing.
    cdef void expect(self, const byte* word, size_t size) noexcept nogil
    # Writes the symbols that a word starts from, no more than it has bytes, and one more that holds only
    # a `start`. Returns their number, or -1 to decline the word.
    cdef Py_ssize_t symbols(self, const byte* word, size_t size, Symbol* symbols) noexcept nogil
    # Puts the tokens for the merged symbols, or returns DECLINED.
    cdef int put_tokens(
        self, const byte* word, size_t size, const Symbol* symbols, size_t count, Tokens* tokens
    ) except -1 nogil


cdef class CharacterIds:
    cdef uint32_t* table


cdef inline uint32_t id_of(const uint32_t* table, uint32_t code) noexcept nogil:
    """NO_ID for a character that was not set."""
    return table[code] ^ NO_ID


cdef inline void set_id(uint32_t* table, uint32_t code, uint32_t id_) noexcept nogil:
    table[code] = id_ ^ NO_ID


cdef class Cutter(Splitter):
    cdef byte[1 << 16] cuts
    cdef void join(self, Py_UCS4 left, Py_UCS4 right) noexcept
    cdef void join_bytes(self, byte left, byte right) noexcept
