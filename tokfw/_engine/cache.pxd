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
    GROWTH_BITS = 2
    LAST_BITS = 19  # 16 MB
    MOST_EXTRA = 1 << 22  # 16 MB
    # A word that finds no slot so near its own is not kept, so no text can make a search slow.
    PROBES = 16
    LINE = 64

cdef struct Key:
    # A short word's bytes, size and tag; or a long word's hash, size and tag.
    uint64_t low, high

cdef struct Slot:
    Key key
    # Up to INLINE values. With a higher `count`, the place and the number of the values in `extra`.
    uint32_t values[INLINE]
    uint32_t count

cdef struct Cache:
    void* memory
    Slot* slots  # in pairs that share a line of the processor's cache
    size_t bits, used
    Ints extra


cdef inline Key key_of(const byte* word, size_t size, uint64_t tag) noexcept nogil:
    cdef size_t i
    cdef uint64_t hashed = 0
    if size <= SHORT_WORD:
        return Key(load(word) & FIRST_BYTES[size][0], load(word + 8) & FIRST_BYTES[size][1] | tag << 60 | size << 56)
    for i in range(0, size - 8, 8):
        hashed = (hashed ^ hashed >> 29 ^ load(word + i)) * 0xD6E8FEB86659FD93ULL
    return Key(hashed ^ hashed >> 29 ^ load(word + size - 8), size | tag << 60)


cdef inline uint64_t hash_of(Key key) noexcept nogil:
    """Only its high bits are well mixed."""
    return key.low * 0x9E3779B97F4A7C15ULL + key.high * 0xD6E8FEB86659FD93ULL


cdef inline Slot* home_of(const Cache* cache, uint64_t hashed) noexcept nogil:
    return cache.slots + 2 * (hashed >> (65 - cache.bits))


cdef inline bint same(Key a, Key b) noexcept nogil:
    return (a.low ^ b.low) | (a.high ^ b.high) == 0


cdef inline Slot* slot_for(const Cache* cache, Key key) noexcept nogil:
    """The slot that holds this key, or else a free one, or else NULL."""
    cdef size_t i, home = home_of(cache, hash_of(key)) - cache.slots
    cdef Slot* slot
    for i in range(<size_t>PROBES):
        slot = cache.slots + (home ^ i)
        if same(slot.key, key) or not slot.key.high:
            return slot
    return NULL


cdef inline void expect(const Cache* cache, const Slot* home, Key key) noexcept nogil:
    """Starts to fetch what `recall` will read for a word that is not whole in its slot."""
    home += same(home[1].key, key)
    if home.count > INLINE:
        prefetch(cache.extra.data + home.values[0])


cdef inline int recall(const Cache* cache, Key key, const byte* word, size_t size, Ints* out) except -1 nogil:
    """Appends the word's values if it has them, and returns whether it had."""
    cdef Slot* slot = slot_for(cache, key)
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
    cdef Slot* slot = slot_for(cache, key)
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
    memset(cache.slots, 0, sizeof(Slot) << cache.bits)
    cache.used = cache.extra.size = 0


cdef inline int make_room(Cache* cache) except -1 nogil:
    """Also makes the first table of a zeroed cache."""
    cdef Cache old = cache[0]
    cdef size_t i, bits = min(old.bits + GROWTH_BITS, <size_t>LAST_BITS) if old.bits else FIRST_BITS
    cdef Slot* slot
    if old.bits == LAST_BITS:
        empty(cache)
        return 0
    cdef void* memory = malloc((sizeof(Slot) << bits) + LINE)
    if not memory:
        raise MemoryError
    cache.memory, cache.slots, cache.bits = memory, <Slot*>(<byte*>memory + -<size_t>memory % LINE), bits
    memset(cache.slots, 0, sizeof(Slot) << bits)
    for i in range(<size_t>1 << old.bits if old.bits else 0):
        slot = slot_for(cache, old.slots[i].key) if old.slots[i].key.high else NULL
        if slot:
            slot[0] = old.slots[i]
    free(old.memory)
    return 0
