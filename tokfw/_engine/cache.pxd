"""The word cache: what the later stages made of a word, by its bytes. One thread uses it at a time.

Most words and their ids fit in one slot of 32 bytes. Longer ones keep their text and values in `extra`.
The table grows to a bound, and is then emptied whenever it is full.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

from tokfw.kernel.buffers cimport Ints, byte, reserve
from tokfw.kernel.vectors cimport FIRST_BYTES, load, prefetch

cdef enum:
    SHORT_WORD = 15
    INLINE = 3
    TAGS = 15  # words cut by different stages are kept apart by a tag from 1 to this
    FIRST_BITS = 8
    LAST_BITS = 19  # 16 MB
    MOST_EXTRA = 1 << 22  # 16 MB
    # A word that finds no slot so near its own is not kept, so no text can make a search slow.
    PROBES = 16
    LINE = 64

cdef struct Key:
    # A short word's bytes, size and tag; or a long word's hash, size and tag.
    uint64_t low, high

cdef struct CacheEntry:
    Key key
    # Up to INLINE values. With a higher `count`, the place and the number of the values in `extra`.
    uint32_t values[INLINE]
    uint32_t count

cdef struct Cache:
    void* memory
    CacheEntry* slots  # in pairs that share a line of the processor's cache
    size_t bits, used
    Ints extra


cdef inline Key key_of(const byte* word, size_t size, uint64_t tag) noexcept nogil:
    cdef size_t i
    cdef uint64_t hashed = 0
    cdef const uint64_t* masks
    if size <= SHORT_WORD:
        masks = FIRST_BYTES[size]
        return Key(load(word) & masks[0], load(word + 8) & masks[1] | (tag << 4 | size) << 56)
    for i in range(0, size - 8, 8):
        hashed = (hashed ^ hashed >> 29 ^ load(word + i)) * 0xD6E8FEB86659FD93ULL
    return Key(hashed ^ hashed >> 29 ^ load(word + size - 8), size | tag << 60)


cdef inline uint64_t hash_of(Key key) noexcept nogil:
    """Only its high bits are well mixed."""
    return key.low * 0x9E3779B97F4A7C15ULL + key.high * 0xD6E8FEB86659FD93ULL


cdef inline size_t home_of(Key key, size_t bits) noexcept nogil:
    return 2 * (hash_of(key) >> (65 - bits))


cdef inline bint same(Key a, Key b) noexcept nogil:
    return (a.low ^ b.low) | (a.high ^ b.high) == 0


cdef inline CacheEntry* slot_for(const Cache* cache, Key key) noexcept nogil:
    """The slot that holds this key, or else a free one, or else NULL."""
    cdef size_t i, home = home_of(key, cache.bits)
    cdef CacheEntry* slot
    for i in range(<size_t>PROBES):
        slot = cache.slots + (home ^ i)
        if same(slot.key, key) or not slot.key.high:
            return slot
    return NULL


cdef inline bint promote(CacheEntry* home, Key key) noexcept nogil:
    """Swaps a pair of slots if the second has this key. So a frequent word is in the first."""
    if not same(home[1].key, key):
        return False
    home[0], home[1] = home[1], home[0]
    return True


cdef inline void expect_values(const Cache* cache, const CacheEntry* slot) noexcept nogil:
    """Starts to fetch what `recall` will read for a word that is not whole in its slot."""
    prefetch(cache.extra.data + (slot.values[0] if slot.count > INLINE else 0))


cdef inline int recall(const Cache* cache, Key key, const byte* word, size_t size, Ints* out) except -1 nogil:
    """Appends the word's values if it has them, and returns whether it had."""
    cdef CacheEntry* slot = slot_for(cache, key)
    if not slot or not slot.key.high:
        return False
    cdef const uint32_t* values = slot.values
    cdef size_t i, count = slot.count
    if count > INLINE:
        values, count = cache.extra.data + slot.values[0], slot.values[1]
        if size > SHORT_WORD and memcmp(values + count, word, size):
            return False
    reserve(out, count)
    for i in range(count):
        out.data[out.size + i] = values[i]
    out.size += count
    return True


cdef inline int remember(
    Cache* cache, Key key, const byte* word, size_t size, const uint32_t* values, size_t count
) except -1 nogil:
    if cache.used >= (<size_t>1 << cache.bits) // 2:
        make_room(cache)
    if cache.extra.size > MOST_EXTRA:
        empty(cache)
    cdef CacheEntry* slot = slot_for(cache, key)
    cdef size_t i, text_size = size if size > SHORT_WORD else 0, extra = count + (text_size + 3) // 4
    if not slot:
        return 0
    if count <= INLINE and not text_size:
        for i in range(count):
            slot.values[i] = values[i]
        slot.count = count
    else:
        reserve(&cache.extra, extra)
        memcpy(cache.extra.data + cache.extra.size, values, count * sizeof(uint32_t))
        memcpy(cache.extra.data + cache.extra.size + count, word, text_size)
        slot.values[0], slot.values[1], slot.count = cache.extra.size, count, INLINE + 1
        cache.extra.size += extra
    slot.key = key
    cache.used += 1
    return 0


cdef inline void empty(Cache* cache) noexcept nogil:
    memset(cache.slots, 0, sizeof(CacheEntry) << cache.bits)
    cache.used = cache.extra.size = 0


cdef inline int make_room(Cache* cache) except -1 nogil:
    """Also makes the first table of a zeroed cache."""
    cdef const CacheEntry* old = cache.slots
    cdef size_t i, old_size = 1 << cache.bits if old else 0, bits = max(cache.bits + 1, <size_t>FIRST_BITS)
    cdef CacheEntry* slot
    if cache.bits == LAST_BITS:
        empty(cache)
        return 0
    cdef void* memory = malloc((sizeof(CacheEntry) << bits) + LINE)
    if not memory:
        raise MemoryError
    cache.slots, cache.bits = <CacheEntry*>(<byte*>memory + -<size_t>memory % LINE), bits
    memset(cache.slots, 0, sizeof(CacheEntry) << bits)
    for i in range(old_size):
        slot = slot_for(cache, old[i].key) if old[i].key.high else NULL
        if slot:
            slot[0] = old[i]
    free(cache.memory)
    cache.memory = memory
    return 0
