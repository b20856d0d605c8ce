"""What each pair of ids merges into, and when.

BPE asks this about three times for each byte of a new word. The table is larger than the processor's
cache, so each read from it is a wait. And the answer is "never" about as often as not, so a branch on it
would be guessed wrong all the time. A search here reads at most one slot, and has no branch.

The table is a perfect hash. A pair hashes to a bucket, which it shares with about four others. Each bucket
is one number, so all of them stay near the processor. It holds a Bloom filter of its pairs, and a "pilot"
that was chosen to send each of them to a slot of its own:

    (t, h)    bucket 12: both of its bits are set, and the pilot is 3    slot 9051: rank 146, makes "th"
    (h, q)    bucket 70: one of its bits is not set                      slot 0, which stays empty

The invariant is that a slot holds its pair's whole hash, which no other pair has. So when the filter lets
a stranger through, as it does one time in ten, that costs a read but never gives a wrong merge.

A cuckoo table with no filter needs fewer instructions, but reads two slots for each pair, and was slower.
"""

from libc.stdint cimport uint32_t, uint64_t

from tokfw.kernel.buffers cimport Ints

cdef enum:
    # Of an id, and of a rank. A larger model has no kernel.
    BITS = 21
    NO_ID = (1 << BITS) - 1
    NO_MERGE = NO_ID
    PILOT_SHIFT = 24  # a bucket's lower bits are its filter

cdef struct PairSlot:
    uint64_t hashed  # 0 if the slot is empty
    uint64_t merge  # the rank, and then the result

cdef struct Table:
    uint32_t* buckets
    PairSlot* slots
    uint64_t bucket_count, slot_count  # slot 0 is not counted
    uint64_t seed  # its top bit is set, so no pair's hash is 0

cdef struct Probe:
    const PairSlot* slot
    uint64_t hashed


cdef class Merges:
    cdef Table table
    # The merges as they were added, until `drop_lists`.
    cdef Ints lefts, rights, results, ranks
    cdef int add(self, uint32_t left, uint32_t right, uint32_t result, uint32_t rank) except -1
    cdef int finish(self) except -1
    cdef void drop_lists(self) noexcept


cdef inline uint64_t hash_of(const Table* table, uint64_t left, uint64_t right) noexcept nogil:
    """Multiplying by an odd number can be undone, so two pairs never have the same hash."""
    return ((left << BITS | right) ^ table.seed) * 0x9E3779B97F4A7C15ULL


cdef inline size_t bucket_of(const Table* table, uint64_t hashed) noexcept nogil:
    return (hashed >> 32) * table.bucket_count >> 32


cdef inline uint32_t filter_bits(uint64_t hashed) noexcept nogil:
    return <uint32_t>1 << (hashed >> 24 & 15) | <uint32_t>256 << (hashed >> 28 & 15)


cdef inline size_t slot_of(const Table* table, uint64_t hashed, uint32_t pilot) noexcept nogil:
    return 1 + (((hashed ^ pilot) * 0xD6E8FEB86659FD93ULL >> 32) * table.slot_count >> 32)


cdef inline Probe probe_of(const Table* table, uint64_t left, uint32_t right) noexcept nogil:
    """The slot that may hold a pair. A caller can prefetch it, and do other work before `merge_in`."""
    cdef uint64_t hashed = hash_of(table, left, right)
    cdef uint32_t bucket = table.buckets[bucket_of(table, hashed)]
    cdef size_t all_or_none = -<size_t>(filter_bits(hashed) & ~bucket == 0)
    return Probe(table.slots + (slot_of(table, hashed, bucket >> PILOT_SHIFT) & all_or_none), hashed)


cdef inline uint64_t merge_in(Probe probe) noexcept nogil:
    """The rank and the result, as one number. Their bits are all set if the pair does not merge."""
    return probe.slot.merge | -<uint64_t>(probe.slot.hashed != probe.hashed) >> (64 - 2 * BITS)


cdef inline uint32_t rank_of(uint64_t merge) noexcept nogil:
    return merge >> BITS


cdef inline uint32_t result_of(uint64_t merge) noexcept nogil:
    return merge & NO_ID
