"""Joins neighbouring symbols, the best pair first: what all kinds of BPE share."""

from libc.stdint cimport UINT32_MAX
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset

from tokfw.kernel.base cimport DECLINED, INTERFACE, put_token, scratch
from tokfw.kernel.buffers cimport Spans, is_continuation, put_int, reserve, write_character
from tokfw.kernel.vectors cimport lowest, prefetch

cdef enum:
    # Up to so many symbols, searching them all for the best pair is faster than a heap.
    FEW = 512
    POSITION_BITS = 32 - RANK_BITS
    # Each merge waits for memory, so this many words take turns.
    GROUP = 32
    SPARE = 8  # entries after a word's own, for `lowest`
    MOST_KICKS = 500

cdef uint64_t EMPTY = ~0ULL  # the pair (NO_ID, NO_ID), with NO_MERGE

cdef struct Probe:
    uint64_t pair
    uint64_t* slots[2]

cdef struct Word:
    Symbol* symbols
    uint32_t* keys  # of each pair: its rank, and then its position
    uint32_t count, best, before
    Probe probes[2]  # for the two pairs that its last merge made


cdef inline uint64_t hash_of(const Pairs* pairs, uint64_t pair) noexcept nogil:
    cdef uint64_t mixed = (pair >> RANK_BITS) * pairs.factor
    return (mixed ^ mixed >> 32) * pairs.factor


cdef inline uint64_t* slot_of(const Pairs* pairs, uint64_t hashed, int which) noexcept nogil:
    return pairs.slots + ((hashed & UINT32_MAX if which else hashed >> 32) * pairs.size >> 32)


cdef inline uint64_t* filter_word(const Pairs* pairs, uint64_t hashed) noexcept nogil:
    return pairs.filter + ((hashed >> 32) * pairs.filter_size >> 32)


cdef inline uint64_t filter_bits(uint64_t hashed, int which) noexcept nogil:
    return 1ULL << (hashed >> (8 + 12 * which) & 63) | 1ULL << (hashed >> (14 + 12 * which) & 63)


cdef inline uint64_t* likely_slot(const Pairs* pairs, uint64_t hashed, int which) noexcept nogil:
    """Where the filter rules the slot out, the first of the table stands in."""
    cdef size_t is_likely = filter_bits(hashed, which) & ~filter_word(pairs, hashed)[0] == 0
    return pairs.slots + ((slot_of(pairs, hashed, which) - pairs.slots) & -is_likely)


cdef inline Probe probe_of(const Pairs* pairs, uint64_t left, uint64_t right) noexcept nogil:
    cdef Probe probe
    probe.pair = (left << ID_BITS | right) << RANK_BITS
    cdef uint64_t hashed = hash_of(pairs, probe.pair)
    probe.slots[0], probe.slots[1] = likely_slot(pairs, hashed, 0), likely_slot(pairs, hashed, 1)
    return probe


cdef inline uint32_t number_in(Probe probe) noexcept nogil:
    return min(probe.slots[0][0] ^ probe.pair, probe.slots[1][0] ^ probe.pair, <uint64_t>NO_MERGE)


cdef inline uint32_t rank_in(Merges merges, Probe probe) noexcept nogil:
    cdef uint32_t number = number_in(probe)
    prefetch(merges.results.data + min(number, merges.results.size))
    return merges.ranks.data[number] if merges.ranks.size and number != NO_MERGE else number


cdef inline Probe probe_at(Merges merges, const Symbol* symbols, uint32_t left) noexcept nogil:
    return probe_of(&merges.pairs, symbols[left].id, symbols[symbols[left].after].id)


cdef inline uint32_t join(Merges merges, Symbol* symbols, uint32_t left, uint32_t rank) noexcept nogil:
    """Merges a symbol with the next, and returns the one that has gone."""
    cdef uint32_t right = symbols[left].after, number = rank
    if merges.ranks.size:
        number = number_in(probe_at(merges, symbols, left))
    symbols[left].id, symbols[right].id = merges.results.data[number], NO_ID
    symbols[left].after = symbols[right].after
    symbols[symbols[right].after].before = left
    return right


cdef class Merges:
    """`add` each merge, the best first, and then `finish`. Of two merges of one pair the later counts."""

    def __dealloc__(self):
        free(self.pairs.slots)
        free(self.pairs.filter)
        free(self.lefts.data)
        free(self.rights.data)
        free(self.results.data)
        free(self.ranks.data)

    cdef int add(self, uint32_t left, uint32_t right, uint32_t result) except -1:
        if max(left, right, result) >= NO_ID or self.results.size >= NO_MERGE:
            raise OverflowError("the model is too large for its kernel")
        put_int(&self.lefts, left)
        put_int(&self.rights, right)
        put_int(&self.results, result)
        return 0

    cdef int finish(self) except -1:
        cdef uint64_t attempt = 0
        cdef size_t i
        while True:
            free(self.pairs.slots)
            self.pairs.size = 16 + self.results.size * (9 + attempt) // 4
            self.pairs.factor = 0x9E3779B97F4A7C15ULL * (2 * attempt + 1)
            self.pairs.slots = <uint64_t*>malloc(self.pairs.size * sizeof(uint64_t))
            if not self.pairs.slots:
                raise MemoryError
            memset(self.pairs.slots, 0xFF, self.pairs.size * sizeof(uint64_t))
            for i in range(self.results.size):
                if not self.insert(i):
                    break
            else:
                break
            attempt += 1
        return self.make_filter()

    cdef bint insert(self, uint32_t number) noexcept:
        cdef uint64_t entry = (<uint64_t>self.lefts.data[number] << ID_BITS | self.rights.data[number]) << RANK_BITS
        cdef uint64_t hashed = hash_of(&self.pairs, entry)
        cdef uint64_t* slot = slot_of(&self.pairs, hashed, 0)
        if slot[0] != EMPTY and slot[0] ^ entry > NO_MERGE:  # a slot is never emptied
            slot = slot_of(&self.pairs, hashed, 1)
        entry |= number
        for _ in range(MOST_KICKS):
            entry, slot[0] = slot[0], entry
            if entry == EMPTY or entry ^ slot[0] <= NO_MERGE:
                return True
            hashed = hash_of(&self.pairs, entry)
            slot = slot_of(&self.pairs, hashed, slot_of(&self.pairs, hashed, 0) == slot)
        return False

    cdef int make_filter(self) except -1:
        cdef uint64_t* slot
        cdef uint64_t hashed
        cdef size_t i
        self.pairs.filter_size = 1 + self.results.size // 8
        self.pairs.filter = <uint64_t*>calloc(self.pairs.filter_size, sizeof(uint64_t))
        if not self.pairs.filter:
            raise MemoryError
        for i in range(self.pairs.size):
            slot = self.pairs.slots + i
            if slot[0] != EMPTY:
                hashed = hash_of(&self.pairs, slot[0])
                filter_word(&self.pairs, hashed)[0] |= filter_bits(hashed, slot_of(&self.pairs, hashed, 0) != slot)
        return 0

    cdef uint32_t number(self, uint32_t left, uint32_t right) noexcept nogil:
        return number_in(probe_of(&self.pairs, left, right))


cdef class MergingKernel(ModelKernel):
    """A model that says which symbols a word starts from, and has them merged."""

    cdef Py_ssize_t symbols(self, const byte* word, size_t size, Symbol* symbols) noexcept nogil:
        return -1

    cdef int put_tokens(
        self, const byte* word, size_t size, const Symbol* symbols, size_t count, Tokens* tokens
    ) except -1 nogil:
        cdef size_t i = 0
        while i < count:
            put_token(tokens, symbols[i].id, symbols[i].start, symbols[symbols[i].after].start)
            i = symbols[i].after
        return 0

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef Span span = Span(0, size)
        cdef uint32_t end
        return 0 if self.tokenize_many(word, &span, 1, tokens, &end) else DECLINED

    cdef Py_ssize_t tokenize_many(
        self, const byte* text, const Span* words, size_t count, Tokens* tokens, uint32_t* ends
    ) except -1 nogil:
        cdef size_t wanted, done, first = 0
        while first < count:
            wanted = min(count - first, <size_t>GROUP)
            done = tokenize_group(self, text, words + first, wanted, tokens, ends + first)
            first += done
            if done < wanted:
                break
        return first


cdef Py_ssize_t tokenize_group(
    MergingKernel model, const byte* text, const Span* spans, size_t count, Tokens* tokens, uint32_t* ends
) except -1 nogil:
    cdef Word[GROUP] words
    cdef size_t i, size, room = 0, longest = 0
    cdef Py_ssize_t symbol_count
    for i in range(count):
        size = spans[i].end - spans[i].start
        room, longest = room + size + SPARE, max(longest, size)
    cdef size_t heap_size = 2 * longest if longest > FEW else 0
    cdef uint64_t* heap = <uint64_t*>scratch(tokens, 8 * heap_size + room * (sizeof(Symbol) + sizeof(uint32_t)))
    cdef Symbol* symbols = <Symbol*>(heap + heap_size)
    cdef uint32_t* keys = <uint32_t*>(symbols + room)
    for i in range(count):
        symbol_count = model.symbols(text + spans[i].start, spans[i].end - spans[i].start, symbols)
        if symbol_count < 0:
            count = i
            break
        words[i].symbols, words[i].keys, words[i].count = symbols, keys, symbol_count
        link(symbols, symbol_count)
        if symbol_count > FEW:
            merge_by_heap(model.merges, symbols, symbol_count, heap)
        symbols, keys = symbols + symbol_count + 1, keys + symbol_count + SPARE
    merge_in_turns(model.merges, words, count)
    for i in range(count):
        size = spans[i].end - spans[i].start
        if model.put_tokens(text + spans[i].start, size, words[i].symbols, words[i].count, tokens) == DECLINED:
            return i
        ends[i] = tokens.values.size
    return count


cdef inline void link(Symbol* symbols, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        symbols[i].before, symbols[i].after = i - 1, i + 1
    symbols[0].before = symbols[count].after = count  # the last one stands beyond both ends
    symbols[count].id = NO_ID


cdef void merge_in_turns(Merges merges, Word* words, size_t count) noexcept nogil:
    """In each round, every word first finds its best pair, and then merges it. Each fetches ahead."""
    cdef Word* active[GROUP]
    cdef Word* word
    cdef size_t i, remaining = 0
    for i in range(count):
        if 1 < words[i].count <= FEW:
            rank_all(merges, words + i)
            active[remaining] = words + i
            remaining += 1
    while remaining:
        count, remaining = remaining, 0
        for i in range(count):
            active[remaining] = word = active[i]
            word.best = lowest(word.keys, word.count - 1)
            remaining += word.best >> POSITION_BITS != NO_MERGE
        for i in range(remaining):
            merge_best(merges, active[i])
        for i in range(remaining):
            word = active[i]
            word.keys[word.before] = rank_in(merges, word.probes[0]) << POSITION_BITS | word.before
            word.keys[word.best] = rank_in(merges, word.probes[1]) << POSITION_BITS | word.best


cdef inline void rank_all(Merges merges, Word* word) noexcept nogil:
    cdef Pairs pairs = merges.pairs
    cdef uint32_t i
    for i in range(word.count - 1):
        word.keys[i] = rank_in(merges, probe_of(&pairs, word.symbols[i].id, word.symbols[i + 1].id)) << POSITION_BITS | i
    memset(word.keys + word.count - 1, 0xFF, SPARE * sizeof(uint32_t))


cdef inline void merge_best(Merges merges, Word* word) noexcept nogil:
    """Leaves the position of the merged symbol in `best`."""
    cdef uint32_t left = word.best & ((1 << POSITION_BITS) - 1)
    word.keys[join(merges, word.symbols, left, word.best >> POSITION_BITS)] = UINT32_MAX
    word.best, word.before = left, word.symbols[left].before
    word.probes[0] = probe_of(&merges.pairs, word.symbols[word.before].id, word.symbols[left].id)
    word.probes[1] = probe_at(merges, word.symbols, left)
    prefetch(word.probes[0].slots[0])
    prefetch(word.probes[0].slots[1])
    prefetch(word.probes[1].slots[0])
    prefetch(word.probes[1].slots[1])


cdef void merge_by_heap(Merges merges, Symbol* symbols, uint32_t count, uint64_t* heap) noexcept nogil:
    cdef size_t size = 0
    cdef uint32_t left, rank
    for left in range(count - 1):
        size = push(heap, size, rank_in(merges, probe_at(merges, symbols, left)), left)
    while size:
        rank, left = heap[0] >> 32, <uint32_t>heap[0]
        size = pop(heap, size)
        if rank_in(merges, probe_at(merges, symbols, left)) == rank:
            join(merges, symbols, left, rank)
            size = push(heap, size, rank_in(merges, probe_at(merges, symbols, left)), left)
            left = symbols[left].before
            size = push(heap, size, rank_in(merges, probe_at(merges, symbols, left)), left)


cdef inline size_t push(uint64_t* heap, size_t size, uint64_t rank, uint32_t left) noexcept nogil:
    cdef uint64_t key = rank << 32 | left
    cdef size_t at = size
    if rank == NO_MERGE:
        return size
    while at and heap[(at - 1) // 2] > key:
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = key
    return size + 1


cdef inline size_t pop(uint64_t* heap, size_t size) noexcept nogil:
    cdef uint64_t key = heap[size - 1]
    cdef size_t at = 0, below = 1
    size -= 1
    while below < size:
        below += heap[below + 1] < heap[below]
        if heap[below] >= key:
            break
        heap[at] = heap[below]
        at, below = below, 2 * below + 1
    heap[at] = key
    return size


cdef class CharacterIds:
    """An id for each code point. The system provides only the pages that are written to."""

    def __cinit__(self):
        self.table = <uint32_t*>calloc(0x110000, sizeof(uint32_t))
        if not self.table:
            raise MemoryError

    def __dealloc__(self):
        free(self.table)


cdef class Cutter(Splitter):
    """Cuts between any two characters that no merge joins, judging by the two bytes that meet there."""

    interface = INTERFACE

    def __cinit__(self):
        cdef size_t i
        for i in range(1 << 16):
            self.cuts[i] = not is_continuation(i >> 8)
        self.gapless = True

    cdef void join(self, Py_UCS4 left, Py_UCS4 right) noexcept:
        cdef byte[4] a, b
        cdef size_t size = write_character(a, left)
        write_character(b, right)
        self.join_bytes(a[size - 1], b[0])

    cdef void join_bytes(self, byte left, byte right) noexcept:
        self.cuts[right << 8 | left] = False

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        reserve(spans, size)
        cdef Span* out = spans.data
        cdef size_t i, count = 0
        for i in range(1, size):
            out[count].end = i
            count += self.cuts[text[i] << 8 | text[i - 1]]
        out[0].start, out[count].end, spans.size = 0, size, count + 1
        for i in range(count):
            out[i + 1].start = out[i].end
        return 0
