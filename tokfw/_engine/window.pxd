"""The hot loop: looks up many words at once, and leaves gaps for those that need more than one slot.

Memory is slow to answer one read and quick to answer many. So slots are fetched well before they are
needed, and the words that the cache lacks go to the model together.
"""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove

from tokfw._engine.cache cimport (
    INLINE, SHORT_WORD, Cache, Key, Slot, expect, hash_of, home_of, key_of, recall, remember, same,
)
from tokfw.kernel.buffers cimport Ints, Span, byte, reserve
from tokfw.kernel.vectors cimport prefetch

cdef enum:
    WINDOW = 1024
    AHEAD = 48
    SEEN_BITS = 11
    NO_MISS = WINDOW

cdef struct Gap:
    uint32_t word  # its index in the window
    uint32_t at  # where its ids belong among those of the other words
    # Where they are in `side`. Until a word that the cache lacks has ids, `miss` says which it is.
    uint32_t start, end, miss

cdef struct Window:
    Key keys[WINDOW]
    Slot* homes[WINDOW]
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
    Window* window, const Cache* cache, const byte* text, const Span* words, size_t count, uint64_t tag, Ints* ids
) except -1 nogil:
    """Appends the ids of the words that lie whole in their first two slots, and notes a gap for each other."""
    reserve(ids, count * INLINE)
    cdef Cache table = cache[0]  # a copy stays in registers
    cdef uint32_t* out = ids.data + ids.size
    cdef Gap* gap = window.gaps
    cdef const Slot* slot
    cdef size_t i, at = 0, found
    cdef Key key
    for i in range(min(count, <size_t>AHEAD)):
        fetch(window, &table, i, key_of(text + words[i].start, words[i].end - words[i].start, tag))
    for i in range(count):  # with no branch that depends on the cache
        if i + AHEAD < count:
            key = key_of(text + words[i + AHEAD].start, words[i + AHEAD].end - words[i + AHEAD].start, tag)
            fetch(window, &table, i + AHEAD, key)
        key, slot = window.keys[i], window.homes[i]
        slot += same(slot[1].key, key)
        found = same(slot.key, key) & (slot.count <= INLINE)
        memcpy(out + at, slot.values, (INLINE + 1) * sizeof(uint32_t))
        gap.word, gap.at = i, at
        at += slot.count & -found
        gap += 1 - found
    window.gap_count = gap - window.gaps
    ids.size += at
    gap.at = at
    return 0


cdef inline void fetch(Window* window, const Cache* cache, size_t i, Key key) noexcept nogil:
    window.keys[i], window.homes[i] = key, home_of(cache, hash_of(key))
    prefetch(window.homes[i])


cdef inline int recall_all(Window* window, const Cache* cache, const byte* text, const Span* words) except -1 nogil:
    """Gives each gap its ids from the cache, or else notes its word as a miss."""
    cdef size_t i
    cdef Gap* gap
    cdef Span word
    window.side.size = window.miss_count = 0
    for i in range(window.gap_count):
        expect(cache, window.homes[window.gaps[i].word], window.keys[window.gaps[i].word])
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


cdef inline int fill_gaps(Window* window, Ints* ids) except -1 nogil:
    """Moves the ids apart, from the last gap to the first, and puts each gap's ids in."""
    cdef size_t i, size, extra = 0
    cdef const Gap* gap
    for i in range(window.gap_count):
        extra += window.gaps[i].end - window.gaps[i].start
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
