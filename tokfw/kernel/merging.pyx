"""Joins neighbouring symbols, the best pair first: what all kinds of BPE share."""

from libc.stdint cimport UINT32_MAX, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from tokfw.kernel.base cimport DECLINED, INTERFACE, put_token, scratch
from tokfw.kernel.buffers cimport Span, Spans, is_continuation, reserve, write_character
from tokfw.kernel.pairs cimport BITS, NO_MERGE, Probe, Table, merge_in, probe_of, rank_of, result_of
from tokfw.kernel.queue cimport Queue, close_queue, open_queue, pop, push
from tokfw.kernel.vectors cimport lowest, prefetch

cdef enum:
    # Up to so many symbols, searching them all for the best pair is faster than a queue.
    FEW = 512
    POSITION_BITS = 32 - BITS
    # Each merge waits for memory, so this many words take turns.
    GROUP = 64
    SPARE = 8  # entries after a word's own, for `lowest`

cdef struct Word:
    Symbol* symbols
    # Of each pair: its rank and then its position, and what it merges into.
    uint32_t* keys
    uint32_t* results
    uint32_t count, best, before
    Probe probes[2]  # for the two pairs that its last merge made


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
    cdef size_t i, size, room = 0
    cdef Py_ssize_t symbol_count
    for i in range(count):
        room += spans[i].end - spans[i].start + SPARE
    cdef size_t key_room = min(room, count * (FEW + SPARE))
    cdef Symbol* symbols = <Symbol*>scratch(tokens, room * sizeof(Symbol) + 2 * key_room * sizeof(uint32_t))
    cdef uint32_t* keys = <uint32_t*>(symbols + room)
    for i in range(count):
        symbol_count = model.symbols(text + spans[i].start, spans[i].end - spans[i].start, symbols)
        if symbol_count < 0:
            count = i
            break
        words[i].symbols, words[i].count = symbols, symbol_count
        words[i].keys, words[i].results = keys, keys + key_room
        link(symbols, symbol_count)
        if symbol_count > FEW:
            merge_by_queue(model.merges.table, symbols, symbol_count)
        else:
            keys += symbol_count + SPARE
        symbols += symbol_count + 1
    merge_in_turns(model.merges.table, words, count)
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
    symbols[0].before = count  # the last one stands beyond both ends
    symbols[count].id, symbols[count].after = NO_ID, count


cdef inline Probe probe_at(const Table* table, const Symbol* symbols, uint32_t left) noexcept nogil:
    return probe_of(table, symbols[left].id, symbols[symbols[left].after].id)


cdef inline uint32_t join(Symbol* symbols, uint32_t left, uint32_t result) noexcept nogil:
    """Merges a symbol with the next, and returns the one that has gone."""
    cdef uint32_t right = symbols[left].after
    symbols[left].id, symbols[right].id = result, NO_ID
    symbols[left].after = symbols[right].after
    symbols[symbols[right].after].before = left
    return right


cdef void merge_in_turns(Table table, Word* words, size_t count) noexcept nogil:
    """In each round, every word finds its best pair, merges it, and reads the slots that it has fetched."""
    cdef Word* active[GROUP]
    cdef Word* word
    cdef size_t i, j, remaining = 0
    for i in range(count):
        if 1 < words[i].count <= FEW:
            active[remaining] = word = words + i
            remaining += 1
            for j in range(<size_t>word.count - 1):
                note(word, j, probe_of(&table, word.symbols[j].id, word.symbols[j + 1].id))
            memset(word.keys + word.count - 1, 0xFF, SPARE * sizeof(uint32_t))
    while remaining:
        count, remaining = remaining, 0
        for i in range(count):
            active[remaining] = word = active[i]
            word.best = lowest(word.keys, word.count - 1)
            remaining += word.best >> POSITION_BITS != NO_MERGE
        for i in range(remaining):
            merge_best(&table, active[i])
        for i in range(remaining):
            note(active[i], active[i].before, active[i].probes[0])
            note(active[i], active[i].best, active[i].probes[1])


cdef inline void note(Word* word, uint32_t position, Probe probe) noexcept nogil:
    cdef uint64_t merge = merge_in(probe)
    word.keys[position], word.results[position] = rank_of(merge) << POSITION_BITS | position, result_of(merge)


cdef inline void merge_best(const Table* table, Word* word) noexcept nogil:
    """Leaves the position of the merged symbol in `best`."""
    cdef uint32_t left = word.best & ((1 << POSITION_BITS) - 1)
    word.keys[join(word.symbols, left, word.results[left])] = UINT32_MAX
    word.best, word.before = left, word.symbols[left].before
    word.probes[0] = probe_of(table, word.symbols[word.before].id, word.symbols[left].id)
    word.probes[1] = probe_at(table, word.symbols, left)
    prefetch(word.probes[0].slots[0])
    prefetch(word.probes[0].slots[1])
    prefetch(word.probes[1].slots[0])
    prefetch(word.probes[1].slots[1])


cdef int merge_by_queue(Table table, Symbol* symbols, uint32_t count) except -1 nogil:
    cdef Queue queue
    cdef uint64_t key, merge
    cdef uint32_t left
    try:
        open_queue(&queue)
        for left in range(count):
            enqueue(&queue, &table, symbols, left)
        while queue.heap.size:
            key = pop(&queue)
            left = <uint32_t>key
            merge = merge_in(probe_at(&table, symbols, left))
            if rank_of(merge) == key >> 32:
                join(symbols, left, result_of(merge))
                enqueue(&queue, &table, symbols, symbols[left].before)
                enqueue(&queue, &table, symbols, left)
    finally:
        close_queue(&queue)
    return 0


cdef inline int enqueue(
    Queue* queue, const Table* table, const Symbol* symbols, uint32_t left
) except -1 nogil:
    cdef uint32_t rank = rank_of(merge_in(probe_at(table, symbols, left)))
    return 0 if rank == NO_MERGE else push(queue, rank, left)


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

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        self.split(text, size, spans)
        return size
