from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp

from tokfw.kernel.buffers cimport Ints, byte
from tokfw.kernel.vectors cimport FIRST_BYTES, load, prefetch

cdef struct Entry:
    uint32_t hashed
    uint32_t record  # in `records`: the id, the size, and the text. 0 in a free slot.

cdef struct Words:
    Entry* slots
    uint64_t size, seed
    Ints records


cdef class Lexicon:
    cdef Words words


cdef inline uint64_t hash_text(const byte* text, size_t size, uint64_t seed) noexcept nogil:
    """For padded text."""
    cdef uint64_t hashed = seed + size
    while size > 8:
        hashed = (hashed ^ hashed >> 29 ^ load(text)) * 0xD6E8FEB86659FD93ULL
        text, size = text + 8, size - 8
    hashed = (hashed ^ hashed >> 29 ^ load(text) & FIRST_BYTES[size][0]) * 0xD6E8FEB86659FD93ULL
    return (hashed ^ hashed >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline Entry* entry_of(
    const Words* words, const byte* text, size_t size, uint64_t hashed
) noexcept nogil:
    """The slot that holds a text, or the free one where it belongs."""
    cdef size_t i = (hashed >> 32) * words.size >> 32
    cdef const uint32_t* record
    while words.slots[i].record:
        record = words.records.data + words.slots[i].record
        if words.slots[i].hashed == <uint32_t>hashed and record[1] == size:
            if memcmp(record + 2, text, size) == 0:
                break
        i = i + 1 if i + 1 < words.size else 0
    return words.slots + i


cdef inline void expect(const Words* words, const byte* text, size_t size) noexcept nogil:
    """Starts to fetch what `look_up` will read first."""
    prefetch(words.slots + ((hash_text(text, size, words.seed) >> 32) * words.size >> 32))


cdef inline int32_t look_up(const Words* words, const byte* text, size_t size) noexcept nogil:
    """The id of padded text, or -1."""
    cdef uint32_t record = entry_of(words, text, size, hash_text(text, size, words.seed)).record
    return <int32_t>words.records.data[record] if record else -1
