"""Joins neighbouring symbols, the best pair first: what all kinds of BPE share.

A word is a linked list of symbols. Each has a key for the pair that it starts: the pair's rank, and then
its position. The lowest key is thus the next merge, and only the two pairs around it change:

    l    o    w    e    r
    52   7    90   3    -      "e r" is the lowest. Look up "w er".
    52   7    41   -    -      "o w" is the lowest. Look up "l ow" and "ow er".

The invariant is that each word gets the merges of the textbook's loop, in the same order. The rest is there
because a look-up waits for memory. So words take turns: in each round, every word makes one merge and asks
for its two new pairs, and the answers have arrived when the round ends.

Making the merges of low rank first, from a second table that is small, saved no time.
"""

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
    POSITION_MASK = (1 << POSITION_BITS) - 1
    GROUP = 128  # so many words take turns
    # A word's keys are filled up to a multiple of this, so that most searches take equally many steps.
    BLOCK = 16

cdef struct Word:
    Symbol* symbols
    uint32_t* keys
    uint32_t count, key_count
    uint32_t best  # its lowest key

cdef struct Question:
    # A pair whose slot is being fetched, and where the answer goes.
    Probe probe
    uint32_t* keys
    size_t position

cdef struct Group:
    Word words[GROUP]
    size_t count
    size_t to_result  # what a pair merges into lies so far after its key
    Question* questions
    Question* questions_end


cdef class MergingKernel(ModelKernel):
    """A model that says which symbols a word starts from, and has them merged."""

    cdef void expect(self, const byte* word, size_t size) noexcept nogil:
        pass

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
    """As `tokenize_many`, for up to GROUP words."""
    cdef Group group
    cdef const Word* word
    cdef size_t i, size
    start_words(model, text, spans, count, tokens, &group)
    merge_in_turns(model.merges.table, &group)
    for i in range(group.count):
        word, size = group.words + i, spans[i].end - spans[i].start
        if model.put_tokens(text + spans[i].start, size, word.symbols, word.count, tokens) == DECLINED:
            return i
        ends[i] = tokens.values.size
    return group.count


cdef inline int start_words(
    MergingKernel model, const byte* text, const Span* spans, size_t count, Tokens* tokens, Group* group
) except -1 nogil:
    """Fills a group with the words' first symbols. It stops before a word that the model declines."""
    cdef size_t i, size, symbol_room = 0, key_room = 0
    for i in range(count):
        size = spans[i].end - spans[i].start
        model.expect(text + spans[i].start, size)
        symbol_room += size + 1
        key_room += min(size, <size_t>FEW) + BLOCK
    size = key_room * (sizeof(Question) + 2 * sizeof(uint32_t)) + symbol_room * sizeof(Symbol)
    group.questions = group.questions_end = <Question*>scratch(tokens, size)
    group.count, group.to_result = 0, key_room
    cdef uint32_t* keys = <uint32_t*>(group.questions + key_room)
    cdef Symbol* symbols = <Symbol*>(keys + 2 * key_room)
    cdef Py_ssize_t symbol_count
    for i in range(count):
        symbol_count = model.symbols(text + spans[i].start, spans[i].end - spans[i].start, symbols)
        if symbol_count < 0:
            break
        group.words[i], group.count = Word(symbols, keys, symbol_count, 0, 0), i + 1
        if 1 < symbol_count <= FEW:
            group.questions_end = ask_all(model.merges.table, group.words + i, group.questions_end)
            keys += symbol_count - 1 + BLOCK
        else:
            link(symbols, symbol_count)
            if symbol_count > FEW:
                merge_by_queue(model.merges.table, symbols, symbol_count)
        symbols += symbol_count + 1
    return 0


cdef inline void link(Symbol* symbols, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        symbols[i].after, symbols[i + 1].before = i + 1, i
    link_ends(symbols, count)


cdef inline void link_ends(Symbol* symbols, uint32_t count) noexcept nogil:
    """The symbol after the last stands beyond both ends, and merges with nothing."""
    symbols[0].before = count
    symbols[count].id, symbols[count].after = NO_ID, count


cdef inline Question* ask_all(Table table, Word* word, Question* questions) noexcept nogil:
    """Links a word's symbols, and asks for each of its pairs. Returns the next free question."""
    cdef Symbol* symbols = word.symbols
    cdef uint32_t* keys = word.keys
    cdef size_t i, last = word.count - 1
    for i in range(last):
        symbols[i].after, symbols[i + 1].before = i + 1, i
        ask(probe_of(&table, symbols[i].id, symbols[i + 1].id), keys, i, questions + i)
    symbols[last].after = last + 1
    link_ends(symbols, last + 1)
    memset(keys + last, 0xFF, BLOCK * sizeof(uint32_t))
    word.key_count = (last + BLOCK - 1) // BLOCK * BLOCK
    return questions + last


cdef void merge_in_turns(Table table, Group* group) noexcept nogil:
    cdef Word* active[GROUP + 1]
    cdef Word* word
    cdef Question* end = group.questions_end
    cdef size_t i, blocks, count, remaining = 0
    for blocks in range(1, 4):  # words of like length stand together, so the processor foresees the searches
        for i in range(group.count):
            active[remaining] = group.words + i
            remaining += min(<size_t>group.words[i].key_count // BLOCK, <size_t>3) == blocks
    while remaining:
        answer(group.questions, end, group.to_result)
        count, remaining, end = remaining, 0, group.questions
        for i in range(count):
            active[remaining] = word = active[i]
            word.best = lowest(word.keys, word.key_count)
            remaining += word.best >> POSITION_BITS != NO_MERGE
        for i in range(remaining):
            merge_best(&table, active[i], group.to_result, end)
            end += 2


cdef inline void ask(Probe probe, uint32_t* keys, size_t position, Question* question) noexcept nogil:
    prefetch(probe.slot)
    question.probe, question.keys, question.position = probe, keys, position


cdef inline void answer(const Question* question, const Question* end, size_t to_result) noexcept nogil:
    cdef uint64_t merge
    cdef uint32_t* key
    while question < end:
        merge, key = merge_in(question.probe), question.keys + question.position
        key[0], key[to_result] = rank_of(merge) << POSITION_BITS | question.position, result_of(merge)
        question += 1


cdef inline void merge_best(
    const Table* table, const Word* word, size_t to_result, Question* questions
) noexcept nogil:
    """Makes a word's next merge, and asks for the two pairs that are new."""
    cdef Symbol* symbols = word.symbols
    cdef uint32_t* keys = word.keys
    cdef uint32_t left = word.best & POSITION_MASK, result = keys[left + to_result]
    cdef uint32_t before = symbols[left].before, after = symbols[symbols[left].after].after
    keys[join(symbols, left, result)] = UINT32_MAX
    ask(probe_of(table, symbols[before].id, result), keys, before, questions)
    ask(probe_of(table, result, symbols[after].id), keys, left, questions + 1)


cdef inline uint32_t join(Symbol* symbols, uint32_t left, uint32_t result) noexcept nogil:
    """Merges a symbol with the next, and returns the position of the one that has gone."""
    cdef uint32_t right = symbols[left].after
    symbols[left].id, symbols[right].id = result, NO_ID
    symbols[left].after = symbols[right].after
    symbols[symbols[right].after].before = left
    return right


cdef inline Probe probe_at(const Table* table, const Symbol* symbols, uint32_t left) noexcept nogil:
    return probe_of(table, symbols[left].id, symbols[symbols[left].after].id)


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
