"""The word cache: the tokens that the later stages made of a word, by the word's bytes.

Most words of a text have been seen before, so looking them up is most of what encoding does. The cache is
a hash table whose entries take 32 bytes, so that a look-up reads one line of the processor's cache.
A word of up to 15 bytes is its own key, and up to three values lie beside it:

    " the"              key: " the", 4 bytes    values: 262         count: 1

What does not fit goes to the array `extra`: the values, and after them the text of a longer word.

    " antidisestablish" key: a hash, 17 bytes   values: at 80, 4    count: IN_EXTRA
                        extra[80:] = 1885, 29207, 44390, 3699, " antidisestablish"

The invariant is that the cache may forget a word, but never gives the tokens of another: a hash alone is
not trusted. It grows up to a bound, and is then emptied whenever it is full. One thread uses it at a time.
"""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from tokfw.kernel.buffers cimport PADDING, Ints, byte, reserve
from tokfw.kernel.pages cimport free_table, moved, new_table
from tokfw.kernel.vectors cimport FIRST_BYTES, likely, load, prefetch

cdef enum:
    SHORT_WORD = 15
    INLINE = 3
    IN_EXTRA = INLINE + 1
    TAGS = 15  # words cut by different stages are kept apart by a tag from 1 to this
    # The table has 2**bits entries.
    FIRST_BITS = 8
    LAST_BITS = 19
    # In bytes, for the table and for `extra` alike. New memory is slow to get. So past SMALL, each reserves
    # the addresses for its largest size, and grows within them.
    SMALL = 1 << 18
    LARGEST = 32 << LAST_BITS
    # A word that finds no entry in its home's block of so many is not kept, so no text can slow a search.
    BLOCK = 16
    # Few words that are longer come a second time, so those are kept only once they have.
    COMMON_WORD = 32
    SIGHTING_BITS = 11

cdef struct Key:
    # A short word's bytes, size and tag; or a long word's hash, size and tag. `high` is 0 in a free entry.
    uint64_t low, high

cdef struct CacheEntry:
    Key key
    # Up to INLINE values. If `count` is IN_EXTRA: the place and the number of the values in `extra`.
    uint32_t values[INLINE]
    uint32_t count

cdef struct Cache:
    CacheEntry* entries  # in pairs that share a line. A word's home is the first of a pair.
    size_t bits, used
    Ints extra
    uint16_t sightings[1 << SIGHTING_BITS]  # by its hash, more of the hash of a long word that was not kept


cdef inline Key key_of(const byte* word, size_t size, uint64_t tag) noexcept nogil:
    cdef size_t i
    cdef uint64_t hashed = 0
    cdef const uint64_t* masks
    if likely(size <= SHORT_WORD):
        masks = FIRST_BYTES[size]
        return Key(load(word) & masks[0], load(word + 8) & masks[1] | (tag << 4 | size) << 56)
    for i in range(0, size - 16, 16):
        hashed = mixed(hashed, word + i)
    return Key(mixed(hashed, word + size - 16), size | tag << 60)


cdef inline uint64_t mixed(uint64_t hashed, const byte* text) noexcept nogil:
    """Adds 16 bytes to a hash."""
    hashed = (hashed ^ hashed >> 29 ^ load(text)) * 0xD6E8FEB86659FD93ULL
    return (hashed ^ hashed >> 29 ^ load(text + 8)) * 0xD6E8FEB86659FD93ULL


cdef inline uint64_t hash_of(Key key) noexcept nogil:
    """Only its high bits are well mixed."""
    return key.low * 0x9E3779B97F4A7C15ULL + key.high * 0xD6E8FEB86659FD93ULL


cdef inline size_t home_of(Key key, size_t bits) noexcept nogil:
    return 2 * (hash_of(key) >> (65 - bits))


cdef inline bint same(Key a, Key b) noexcept nogil:
    return (a.low ^ b.low) | (a.high ^ b.high) == 0


cdef inline bint same_long_word(const byte* a, const byte* b, size_t size) noexcept nogil:
    """For 16 bytes or more. Calling `memcmp` would take longer than this does."""
    cdef size_t i
    cdef size_t last = size - 16
    cdef uint64_t differences = load(a + last) ^ load(b + last) | load(a + last + 8) ^ load(b + last + 8)
    for i in range(0, last, 16):
        differences |= load(a + i) ^ load(b + i) | load(a + i + 8) ^ load(b + i + 8)
    return differences == 0


cdef inline void copy_lines(void* out, const void* data, size_t size) noexcept nogil:
    """Copies between padded arrays, 64 bytes at a time. Most copies then take one step, and no call."""
    cdef size_t done = PADDING
    memcpy(out, data, PADDING)
    while done < size:
        memcpy(<byte*>out + done, <const byte*>data + done, PADDING)
        done += PADDING


cdef inline CacheEntry* entry_for(const Cache* cache, Key key) noexcept nogil:
    """The entry that holds this key, or else a free one, or else NULL."""
    cdef size_t i, home = home_of(key, cache.bits)
    cdef CacheEntry* entry
    for i in range(<size_t>BLOCK):
        entry = cache.entries + (home ^ i)
        if same(entry.key, key) or not entry.key.high:
            return entry
    return NULL


cdef inline bint promote(CacheEntry* home, Key key) noexcept nogil:
    """Swaps a pair of entries if the second has this key. So a frequent word is in the first."""
    if not same(home[1].key, key):
        return False
    home[0], home[1] = home[1], home[0]
    return True


cdef inline void expect_values(const Cache* cache, const CacheEntry* entry) noexcept nogil:
    """Starts to fetch what `recall` will read for an entry whose values are in `extra`."""
    cdef const uint32_t* values = cache.extra.data + entry.values[0]
    prefetch(values)
    prefetch(values + 12)  # they may reach into the next line


cdef inline int recall(const Cache* cache, Key key, const byte* word, size_t size, Ints* out) except -1 nogil:
    """Appends the word's values if it has them, and returns whether it had."""
    cdef CacheEntry* entry = entry_for(cache, key)
    if not entry or not entry.key.high:
        return False
    cdef const uint32_t* values = entry.values
    cdef size_t count = entry.count
    if count == IN_EXTRA:
        values, count = cache.extra.data + entry.values[0], entry.values[1]
        if size > SHORT_WORD and not same_long_word(<const byte*>(values + count), word, size):
            return False
        reserve(out, count)
        copy_lines(out.data + out.size, values, count * sizeof(uint32_t))
    else:
        reserve(out, INLINE)
        memcpy(out.data + out.size, values, INLINE * sizeof(uint32_t))
    out.size += count
    return True


cdef inline int remember(
    Cache* cache, Key key, const byte* word, size_t size, const uint32_t* values, size_t count
) except -1 nogil:
    """The word and the values must lie in padded arrays."""
    cdef size_t text_size = size if size > SHORT_WORD else 0, extra = count + (text_size + 3) // 4
    if size > COMMON_WORD and is_first_sighting(cache, key):
        return 0
    if cache.used >= (<size_t>1 << cache.bits) // 2:
        make_room(cache)
    if cache.extra.size + extra > cache.extra.capacity and not make_extra_room(cache, extra):
        return 0
    cdef CacheEntry* entry = entry_for(cache, key)
    cdef uint32_t* end = cache.extra.data + cache.extra.size
    if not entry:
        return 0
    if count <= INLINE and not text_size:
        memcpy(entry.values, values, INLINE * sizeof(uint32_t))
        entry.count = count
    else:
        copy_lines(end, values, count * sizeof(uint32_t))
        copy_lines(end + count, word, text_size)
        entry.values[0], entry.values[1], entry.count = cache.extra.size, count, IN_EXTRA
        cache.extra.size += extra
    entry.key = key
    cache.used += 1
    return 0


cdef inline bint is_first_sighting(Cache* cache, Key key) noexcept nogil:
    cdef uint16_t* sighting = cache.sightings + (hash_of(key) >> (64 - SIGHTING_BITS))
    cdef uint16_t earlier = sighting[0]
    sighting[0] = hash_of(key) >> 32
    return sighting[0] != earlier


cdef inline void empty(Cache* cache) noexcept nogil:
    memset(cache.entries, 0, sizeof(CacheEntry) << cache.bits)
    cache.used = cache.extra.size = 0


cdef inline size_t reserved_for(size_t size) noexcept nogil:
    return size if size <= SMALL else LARGEST


cdef inline int make_room(Cache* cache) except -1 nogil:
    """Doubles or empties the table. It also makes the first table of a zeroed cache."""
    cdef size_t size = sizeof(CacheEntry) << cache.bits
    if not cache.entries:
        cache.entries = <CacheEntry*>new_table(sizeof(CacheEntry) << FIRST_BITS)
        cache.bits = FIRST_BITS
    elif cache.bits == LAST_BITS:
        empty(cache)
    else:
        if size <= SMALL:
            cache.entries = <CacheEntry*>moved(cache.entries, size, size, reserved_for(2 * size))
        spread_out(cache)
    return 0


cdef inline void spread_out(Cache* cache) noexcept nogil:
    """Doubles the table in place. Block b spreads over the blocks 2b and 2b + 1, so the last goes first."""
    cdef CacheEntry[BLOCK] block
    cdef size_t i, start = <size_t>1 << cache.bits
    cache.bits += 1
    while start:
        start -= BLOCK
        memcpy(block, cache.entries + start, sizeof(block))
        memset(cache.entries + start, 0, sizeof(block))
        for i in range(<size_t>BLOCK):
            if block[i].key.high:
                entry_for(cache, block[i].key)[0] = block[i]  # no other block's words go there, so it has room


cdef inline int make_extra_room(Cache* cache, size_t count) except -1 nogil:
    """Grows `extra` or empties the cache. Returns whether there is now room for so many more numbers."""
    cdef Ints* extra = &cache.extra
    cdef size_t size = extra_size(extra), new_size = reserved_for(8 * size)
    if size == LARGEST:
        empty(cache)
    else:
        extra.data = <uint32_t*>moved(extra.data, extra.size * sizeof(uint32_t), size, new_size)
        extra.capacity = (new_size - PADDING) // sizeof(uint32_t)
    return extra.size + count <= extra.capacity


cdef inline size_t extra_size(const Ints* extra) noexcept nogil:
    """In bytes, with the padding."""
    return extra.capacity * sizeof(uint32_t) + PADDING


cdef inline void close_cache(Cache* cache) noexcept nogil:
    free_table(cache.entries, reserved_for(sizeof(CacheEntry) << cache.bits))
    free_table(cache.extra.data, extra_size(&cache.extra))
