"""A hash table from a token's bytes to its id.

Most tokens have at most 11 bytes. Such a token lies whole in its entry, so finding it reads one line of
memory. A longer one has a hash there, and its text in `records`:

    "cat"                 key: "cat", 3 bytes     value: its id
    "categorically"       key: a hash, LONG       value: the place of [its id, 13, "categorically"]

The invariant is that an id is given only for the very same bytes. A search goes on from a token's own
entry to the next free one, and a third of the entries stay free.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp

from tokfw.kernel.buffers cimport Ints, byte
from tokfw.kernel.vectors cimport FIRST_BYTES, load, prefetch

cdef enum:
    SHORT_TOKEN = 11
    LONG = 0x7F << 24

cdef struct Entry:
    # A short token's bytes, and in the top byte one more than its size. `high` is 0 in a free entry.
    uint64_t low
    uint32_t high
    uint32_t value

cdef struct Words:
    Entry* slots
    uint64_t size, seed
    Ints records


cdef class Lexicon:
    cdef Words words
    cdef size_t room
    # Gives padded text an id. There must be room for it.
    cdef int add(self, const byte* text, size_t size, int32_t id_) except -1


cdef inline uint64_t hash_text(const byte* text, size_t size, uint64_t seed) noexcept nogil:
    """For padded text."""
    cdef uint64_t hashed = seed + size
    while size > 8:
        hashed = (hashed ^ hashed >> 29 ^ load(text)) * 0xD6E8FEB86659FD93ULL
        text, size = text + 8, size - 8
    hashed = (hashed ^ hashed >> 29 ^ load(text) & FIRST_BYTES[size][0]) * 0xD6E8FEB86659FD93ULL
    return (hashed ^ hashed >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline Entry key_of(const Words* words, const byte* text, size_t size) noexcept nogil:
    """A text's entry, without the value."""
    if size > SHORT_TOKEN:
        return Entry(hash_text(text, size, words.seed), LONG, 0)
    return Entry(load(text) & FIRST_BYTES[size][0], load(text + 8) & FIRST_BYTES[size][1] | (size + 1) << 24, 0)


cdef inline Entry* home_of(const Words* words, Entry key) noexcept nogil:
    cdef uint64_t hashed = (key.low ^ words.seed) * 0xD6E8FEB86659FD93ULL
    hashed = (hashed ^ hashed >> 32 ^ key.high) * 0x9E3779B97F4A7C15ULL
    return words.slots + ((hashed >> 32) * words.size >> 32)


cdef inline Entry* entry_of(const Words* words, Entry key, const byte* text, size_t size) noexcept nogil:
    """The entry that holds a text, or the free one where it belongs."""
    cdef Entry* entry = home_of(words, key)
    cdef const uint32_t* record
    while entry.high:
        if (entry.low ^ key.low) | (entry.high ^ key.high) == 0:
            if size <= SHORT_TOKEN:
                break
            record = words.records.data + entry.value
            if record[1] == size and memcmp(record + 2, text, size) == 0:
                break
        entry = entry + 1 if entry + 1 < words.slots + words.size else words.slots
    return entry


cdef inline void expect(const Words* words, const byte* text, size_t size) noexcept nogil:
    """Starts to fetch what `look_up` will read first."""
    cdef const Entry* home = home_of(words, key_of(words, text, size))
    prefetch(home)
    prefetch(home + 2)  # a search often goes on into the next line


cdef inline int32_t look_up(const Words* words, const byte* text, size_t size) noexcept nogil:
    """The id of padded text, or -1."""
    cdef const Entry* entry = entry_of(words, key_of(words, text, size), text, size)
    if not entry.high:
        return -1
    return entry.value if size <= SHORT_TOKEN else words.records.data[entry.value]
