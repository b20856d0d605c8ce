from libc.stdint cimport int32_t, uint32_t, uint64_t

from tokfw.kernel.base cimport ModelKernel, Splitter, Tokens
from tokfw.kernel.buffers cimport Ints, Span, byte

cdef enum:
    # A pair of ids and the number of its merge share 64 bits. A larger model has no kernel.
    ID_BITS = 21
    RANK_BITS = 22
    NO_ID = (1 << ID_BITS) - 1
    NO_MERGE = (1 << RANK_BITS) - 1

cdef struct Symbol:
    # The caller sets `id` and `start`. The symbols that merging leaves are linked by `after`.
    uint32_t id, start, before, after

cdef struct Pairs:
    # A cuckoo table. Half of all searches fail, and this way none of them needs a branch.
    uint64_t* slots
    uint64_t size, factor
    # A Bloom filter, small enough to stay near the processor, says which of a pair's two slots to read.
    uint64_t* filter
    uint64_t filter_size


cdef class Merges:
    cdef Pairs pairs
    cdef Ints lefts, rights, results
    # Where merges tie, the rank of each. Else it is empty, and a merge's number is its rank.
    cdef Ints ranks
    cdef int add(self, uint32_t left, uint32_t right, uint32_t result) except -1
    cdef int finish(self) except -1
    cdef bint insert(self, uint32_t number) noexcept
    cdef int make_filter(self) except -1
    cdef uint32_t number(self, uint32_t left, uint32_t right) noexcept nogil


cdef class MergingKernel(ModelKernel):
    cdef Merges merges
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
