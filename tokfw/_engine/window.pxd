"""The hot loop: looks up many words at once, and leaves gaps for those that need more than one slot.

Memory is slow to answer one read and quick to answer many. So slots are fetched well before they are
needed, and the words that the cache lacks go to the model together.
"""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove

from tokfw._engine.cache cimport (
    INLINE, SHORT_WORD, Cache, Key, CacheEntry,
    expect_values, hash_of, home_of, key_of, promote, recall, remember, same,
)
from tokfw.kernel.buffers cimport Ints, Span, byte, reserve
from tokfw.kernel.vectors cimport likely, prefetch

cdef enum:
    WINDOW = 2048
    AHEAD = 32
    SEEN_BITS = 11
    NO_MISS = WINDOW

cdef struct Gap:
    uint32_t word  # its index in the window
    uint32_t at  # where its ids belong among those of the other words
    # Where they are in `side`. Until a word that the cache lacks has ids, `miss` says which it is.
    uint32_t start, end, miss

cdef struct Window:
    Key keys[WINDOW]
    CacheEntry* homes[WINDOW]
    Gap gaps[WINDOW + 1]
    size_t gap_count
    # The distinct words that the cache lacks, and where their ids lie in `side`.
    Span misses[WINDOW]
    uint32_t miss_words[WINDOW]
    uint32_t bounds[WINDOW + 1]
    size_t miss_count
    uint16_t seen[1 << SEEN_BITS]  # by its hash, which of them a word may be
    Ints side


cdef inline int look_up_all(
    Window* window, Cache* cache, const byte* text, const Span* words, size_t count, uint64_t tag, Ints* ids
) except -1 nogil:
    """Appends the ids of the words that lie whole in their pair of slots, and notes a gap for each other."""
    reserve(ids, count * INLINE)
    cdef uint32_t* out = ids.data + ids.size
    cdef Gap* gap = window.gaps
    cdef CacheEntry* slot
    cdef size_t i, first = 0, last, at = 0
    fetch(window, cache, text, words, 0, min(count, <size_t>AHEAD), tag)
    while first < count:
        last = min(first + AHEAD, count)
        fetch(window, cache, text, words, last, min(last + AHEAD, count), tag)
        for i in range(first, last):
            slot = window.homes[i]
            if likely(same(slot.key, window.keys[i])) or promote(slot, window.keys[i]):
                if likely(slot.count <= INLINE):
                    memcpy(out + at, slot.values, (INLINE + 1) * sizeof(uint32_t))
                    at += slot.count
                    continue
            gap.word, gap.at = i, at
            gap += 1
        first = last
    window.gap_count = gap - window.gaps
    ids.size += at
    gap.at = at
    return 0


cdef inline void fetch(
    Window* window, const Cache* cache, const byte* text, const Span* words,
    size_t first, size_t last, uint64_t tag,
) noexcept nogil:
    cdef CacheEntry* slots = cache.slots
    cdef size_t i, bits = cache.bits
    cdef Key key
    for i in range(first, last):
        window.keys[i] = key = key_of(text + words[i].start, words[i].end - words[i].start, tag)
        window.homes[i] = slots + home_of(key, bits)
        prefetch(slots + home_of(key, bits))


cdef inline int recall_all(
    Window* window, const Cache* cache, const byte* text, const Span* words
) except -1 nogil:
    """Gives each gap its ids from the cache, or else notes its word as a miss."""
    cdef size_t i
    cdef Gap* gap
    cdef Span word
    window.side.size = window.miss_count = 0
    for i in range(window.gap_count):
        expect_values(cache, window.homes[window.gaps[i].word])
    for i in range(window.gap_count):
        gap = window.gaps + i
        word, gap.start, gap.miss = words[gap.word], window.side.size, NO_MISS
        if not recall(cache, window.keys[gap.word], text + word.start, word.end - word.start, &window.side):
            gap.miss = note_miss(window, text, word, gap.word)
        gap.end = window.side.size
    return 0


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


cdef inline size_t note_miss(Window* window, const byte* text, Span word, size_t index) noexcept nogil:
    """Returns the word's number among the misses. One that repeats is listed once."""
    cdef Key key = window.keys[index]
    cdef uint16_t* seen = window.seen + (hash_of(key) >> (64 - SEEN_BITS))
    cdef size_t size = word.end - word.start, number = seen[0]
    if number < window.miss_count and same(window.keys[window.miss_words[number]], key):
        if size <= SHORT_WORD or memcmp(text + word.start, text + window.misses[number].start, size) == 0:
            return number
    number = seen[0] = window.miss_count
    window.misses[number], window.miss_words[number] = word, index
    window.miss_count += 1
    return number


cdef inline size_t gap_size(const Window* window) noexcept nogil:
    """The number of ids that go into the gaps."""
    cdef size_t i, size = 0
    for i in range(window.gap_count):
        size += window.gaps[i].end - window.gaps[i].start
    return size


cdef inline int fill_gaps(Window* window, size_t extra, Ints* ids) except -1 nogil:
    """Moves the ids apart, from the last gap to the first, and puts each gap's ids in."""
    cdef size_t i, size
    cdef const Gap* gap
    reserve(ids, extra)
    cdef uint32_t* first = ids.data + ids.size - window.gaps[window.gap_count].at
    ids.size += extra
    for i in reversed(range(window.gap_count)):
        gap = window.gaps + i
        size = gap.end - gap.start
        if gap[1].at > gap.at:
            memmove(first + gap.at + extra, first + gap.at, (gap[1].at - gap.at) * sizeof(uint32_t))
        extra -= size
        if size:
            memcpy(first + gap.at + extra, window.side.data + gap.start, size * sizeof(uint32_t))
    return 0
