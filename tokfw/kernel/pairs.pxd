"""What each pair of ids merges into, and when.

This is a cuckoo table: a pair lies in one of two slots, so a search has no branch. Each slot is the right id
away from a place that the left id hashes to. An entry therefore need not hold the right id, and has room for
the result; and frequent pairs, whose ids are low, share pages.
"""

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t

from tokfw.kernel.buffers cimport Ints

cdef enum:
    # Of an id, and of a rank. A larger model has no kernel.
    BITS = 21
    NO_ID = (1 << BITS) - 1
    NO_MERGE = NO_ID

cdef struct Table:
    # From the top: the left id, which of its two slots this is, the rank and the result.
    # All bits are inverted, so that a slot of zeros is empty.
    uint64_t* slots
    uint64_t places, factor
    # A Bloom filter, small enough to stay near the processor, says which of the two are worth reading.
    uint64_t* filter
    uint64_t filter_size
    uint32_t right_limit

cdef struct Probe:
    uint64_t* slots[2]
    uint64_t left


cdef class Merges:
    cdef Table table
    # The merges as they were added, until `drop_lists`.
    cdef Ints lefts, rights, results, ranks
    cdef int add(self, uint32_t left, uint32_t right, uint32_t result, uint32_t rank) except -1
    cdef int finish(self) except -1
    cdef bint insert(self, size_t number) noexcept
    cdef int make_filter(self) except -1
    cdef void drop_lists(self) noexcept


cdef inline uint64_t hash_of(const Table* table, uint64_t left) noexcept nogil:
    cdef uint64_t mixed = (left + 1) * table.factor
    return (mixed ^ mixed >> 32) * table.factor


cdef inline size_t place_of(const Table* table, uint64_t hashed, int which) noexcept nogil:
    return (hashed & UINT32_MAX if which else hashed >> 32) * table.places >> 32


cdef inline uint64_t* filter_word(
    const Table* table, uint64_t left, uint64_t right, uint64_t* bits
) noexcept nogil:
    """Also sets the bits that stand in it for each of the pair's slots."""
    cdef uint64_t hashed = hash_of(table, left) + right * 0xD6E8FEB86659FD93ULL
    bits[0] = 1ULL << (hashed >> 8 & 63) | 1ULL << (hashed >> 14 & 63)
    bits[1] = 1ULL << (hashed >> 20 & 63) | 1ULL << (hashed >> 26 & 63)
    return table.filter + ((hashed >> 32) * table.filter_size >> 32)


cdef inline Probe probe_of(const Table* table, uint64_t left, uint32_t right) noexcept nogil:
    """The first slot of the table, which is always empty, stands in for one that is ruled out."""
    cdef uint64_t[2] bits
    cdef uint64_t absent = ~filter_word(table, left, right, bits)[0], hashed = hash_of(table, left)
    cdef size_t offset = 1 + min(right, table.right_limit)
    cdef Probe probe
    probe.slots[0] = table.slots + (place_of(table, hashed, 0) + offset & -<size_t>(bits[0] & absent == 0))
    probe.slots[1] = table.slots + (place_of(table, hashed, 1) + offset & -<size_t>(bits[1] & absent == 0))
    probe.left = left
    return probe


cdef inline uint64_t label_of(uint64_t left, uint64_t which) noexcept nogil:
    return ~((2 * left + which) << 2 * BITS)


cdef inline uint64_t merge_in(Probe probe) noexcept nogil:
    """The rank and the result, as one number. Their bits are all set if the pair does not merge."""
    cdef uint64_t none = (1ULL << 2 * BITS) - 1
    return min(probe.slots[0][0] ^ label_of(probe.left, 0), probe.slots[1][0] ^ label_of(probe.left, 1), none)


cdef inline uint32_t rank_of(uint64_t merge) noexcept nogil:
    return merge >> BITS


cdef inline uint32_t result_of(uint64_t merge) noexcept nogil:
    return merge & NO_ID
