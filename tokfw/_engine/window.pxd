"""The hot loop: looks up a window of many words in the cache at once.

Memory is slow to answer one read and quick to answer many. So each word's entry is fetched well before it
is needed, and the words that the cache lacks go to the model together. A word whose ids are not at hand
leaves a gap, which is filled afterwards. For "to xyzzy or xyzzy", where only "xyzzy" is new:

    look_up_all    hits = [to, or]; gaps after 1 and after 2 of them
    recall_all     neither gap's word is elsewhere in the cache, so misses = ["xyzzy"], listed once
    (the model)    side = [xy, zzy]
    remember_all   the cache learns "xyzzy", and both gaps point to side[0:2]
    put_ids        ids += [to, xy, zzy, or, xy, zzy]

The invariant is that the ids come out as if the words had been looked up one by one.
"""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tokfw._engine.cache cimport (
    INLINE, SHORT_WORD, Cache, CacheEntry, Key,
    copy_lines, expect_values, hash_of, home_of, key_of, promote, recall, remember, same, same_long_word,
)
from tokfw.kernel.buffers cimport PADDING, Ints, Span, byte, reserve
from tokfw.kernel.vectors cimport likely, prefetch

cdef enum:
    WINDOW = 2048
    AHEAD = 32
    SEEN_BITS = 11
    NO_MISS = WINDOW

cdef struct Gap:
    uint32_t word  # its index in the window
    uint32_t at  # the number of `hits` before it
    # Where its ids are in `side`. Until a word that the cache lacks has ids, `miss` says which it is.
    uint32_t start, end, miss

cdef struct Window:
    Key keys[WINDOW]
    CacheEntry* homes[WINDOW]
    uint32_t hits[WINDOW * INLINE + PADDING]  # the ids of the words that left no gap
    size_t hit_count
    Gap gaps[WINDOW]
    size_t gap_count
    # The distinct words that the cache lacks, and where their ids lie in `side`.
    Span misses[WINDOW]
    uint32_t miss_words[WINDOW]
    uint32_t bounds[WINDOW + 1]
    size_t miss_count
    uint16_t seen[1 << SEEN_BITS]  # by its hash, which of them a word may be
    Ints side


cdef inline void look_up_all(
    Window* window, Cache* cache, const byte* text, const Span* words, size_t count, uint64_t tag
) noexcept nogil:
    """Takes the ids of the words that lie whole in their pair of entries, and notes a gap for each other."""
    cdef Gap* gap = window.gaps
    cdef CacheEntry* entry
    cdef size_t i, first = 0, last, at = 0
    fetch(window, cache, text, words, 0, min(count, <size_t>AHEAD), tag)
    while first < count:
        last = min(first + AHEAD, count)
        fetch(window, cache, text, words, last, min(last + AHEAD, count), tag)
        for i in range(first, last):
            entry = window.homes[i]
            if likely(same(entry.key, window.keys[i])) or promote(entry, window.keys[i]):
                if likely(entry.count <= INLINE):
                    memcpy(window.hits + at, entry.values, (INLINE + 1) * sizeof(uint32_t))
                    at += entry.count
                    continue
                expect_values(cache, entry)
            gap.word, gap.at = i, at
            gap += 1
        first = last
    window.gap_count, window.hit_count = gap - window.gaps, at


cdef inline void fetch(
    Window* window, const Cache* cache, const byte* text, const Span* words,
    size_t first, size_t last, uint64_t tag,
) noexcept nogil:
    """Makes the keys of these words, and starts to fetch their entries."""
    cdef CacheEntry* entries = cache.entries
    cdef size_t i, bits = cache.bits
    cdef Key key
    for i in range(first, last):
        window.keys[i] = key = key_of(text + words[i].start, words[i].end - words[i].start, tag)
        window.homes[i] = entries + home_of(key, bits)
        prefetch(entries + home_of(key, bits))


cdef inline int recall_all(
    Window* window, const Cache* cache, const byte* text, const Span* words
) except -1 nogil:
    """Gives each gap its ids from the cache, or else notes its word as a miss."""
    cdef size_t i
    cdef Gap* gap
    cdef Span word
    window.side.size = window.miss_count = 0
    reserve(&window.side, 0)  # `put_ids` reads from it, even for words that have no ids
    for i in range(window.gap_count):
        gap = window.gaps + i
        word, gap.start, gap.miss = words[gap.word], window.side.size, NO_MISS
        if not recall(cache, window.keys[gap.word], text + word.start, word.end - word.start, &window.side):
            gap.miss = note_miss(window, text, word, gap.word)
        gap.end = window.side.size
    return 0


cdef inline size_t note_miss(Window* window, const byte* text, Span word, size_t index) noexcept nogil:
    """Returns the word's number among the misses. One that repeats is listed once."""
    cdef Key key = window.keys[index]
    cdef uint16_t* seen = window.seen + (hash_of(key) >> (64 - SEEN_BITS))
    cdef size_t size = word.end - word.start, number = seen[0]
    if number < window.miss_count and same(window.keys[window.miss_words[number]], key):
        if size <= SHORT_WORD or same_long_word(text + word.start, text + window.misses[number].start, size):
            return number
    number = seen[0] = window.miss_count
    window.misses[number], window.miss_words[number] = word, index
    window.miss_count += 1
    return number


cdef inline int remember_all(Window* window, Cache* cache, const byte* text, size_t longest) except -1 nogil:
    """Gives the ids of the misses to the cache and to their gaps."""
    cdef const uint32_t* bounds = window.bounds
    cdef size_t i, size
    cdef Gap* gap
    for i in range(window.miss_count):
        size = window.misses[i].end - window.misses[i].start
        if size <= longest:
            remember(
                cache, window.keys[window.miss_words[i]], text + window.misses[i].start, size,
                window.side.data + bounds[i], bounds[i + 1] - bounds[i],
            )
    for i in range(window.gap_count):
        gap = window.gaps + i
        if gap.miss != NO_MISS:
            gap.start, gap.end = bounds[gap.miss], bounds[gap.miss + 1]
    return 0


cdef inline size_t id_count(const Window* window) noexcept nogil:
    cdef size_t i, count = window.hit_count
    for i in range(window.gap_count):
        count += window.gaps[i].end - window.gaps[i].start
    return count


cdef inline int put_ids(const Window* window, size_t count, Ints* ids) except -1 nogil:
    """Appends the window's `count` ids: the hits, with each gap's ids between them."""
    reserve(ids, count)
    cdef uint32_t* out = ids.data + ids.size
    cdef size_t i, done = 0
    cdef Gap gap
    for i in range(window.gap_count):
        gap = window.gaps[i]
        copy_lines(out, window.hits + done, (gap.at - done) * sizeof(uint32_t))
        out, done = out + (gap.at - done), gap.at
        copy_lines(out, window.side.data + gap.start, (gap.end - gap.start) * sizeof(uint32_t))
        out += gap.end - gap.start
    copy_lines(out, window.hits + done, (window.hit_count - done) * sizeof(uint32_t))
    ids.size += count
    return 0
