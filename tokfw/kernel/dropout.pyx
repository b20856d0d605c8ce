"""BPE dropout, for any model whose kernel is a `MergingKernel`.

The merges that can be made wait in a queue. Each is skipped with the probability `dropout` when its turn
comes. The two reference libraries differ in what follows. With the merges "l o" and "o w", say that "l o"
is skipped in the word "low":

    sentencepiece  "l o" is gone for good. "o w" has its turn next.
    tokenizers     "o w" has its turn next. Once a merge is not skipped, all the skipped ones wait again.

The second way is `retries`. The invariant of both is that this kernel draws a random number exactly where
the Python model does, so a seed gives one sample in both. That is why it never cuts a word into parts,
and never starts from anything longer than a character.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from tokfw.kernel.base cimport DECLINED, INTERFACE, ModelKernel, Tokens, scratch
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.merging cimport MergingKernel, Symbol
from tokfw.kernel.pairs cimport BITS, NO_ID, NO_MERGE, Table, merge_in, probe_of, rank_of, result_of
from tokfw.kernel.queue cimport Queue, close_queue, open_queue, pop, push
from tokfw.kernel.sampling cimport next_random, random_state

cdef enum:
    # Up to so many symbols, keeping the candidates in one sorted array is fastest.
    FEW = 64
    # Low ranks are by far the most frequent, so each doubling of the rank gets the same number of shelves.
    SHELF_BITS = 6
    SHELVES = (BITS + 1) << SHELF_BITS

cdef struct Word:
    # A linked list. The symbol at `count` stands beyond both ends.
    Symbol* symbols
    uint32_t count
    # For each symbol, its merge with the next. A candidate with another rank is out of date.
    uint64_t* merges

cdef struct Shelved:
    uint32_t rank, left, next

cdef struct Many:
    # A heap with all the candidates of a long word would take most of the time. So a candidate waits on an
    # unsorted shelf for its range of ranks, and `queue` holds only those of the shelves before `opened`.
    Queue queue
    size_t opened, used
    # Each shelf is a list through `items`. Item 0 stands for none.
    Shelved* items
    uint32_t[SHELVES] firsts, lasts

cdef struct Candidates:
    # Each is a rank and the index of the left symbol, as one number. A long word has them in `many`.
    # A short one has `size` of them in `few`, with the best last.
    Many* many
    uint64_t* few
    size_t size
    uint64_t* skipped


cdef class DropoutKernel(ModelKernel):
    """`model` is the kernel of the same model without dropout."""

    interface = INTERFACE

    cdef MergingKernel model
    cdef double dropout
    cdef bint retries

    def __init__(self, MergingKernel model not None, double dropout, *, bint retries):
        self.model, self.dropout, self.retries = model, dropout, retries

    cdef int tokenize(self, const byte* text, size_t size, Tokens* tokens) except -1 nogil:
        # Each merge takes one candidate and adds two at most. So for each symbol there are fewer than two
        # candidates at a time, and fewer than three in all.
        cdef uint64_t[2 * FEW] few
        cdef Word word
        cdef size_t room = sizeof(Symbol) + 3 * sizeof(uint64_t) + 3 * sizeof(Shelved)
        word.symbols = <Symbol*>scratch(tokens, (size + 1) * room)
        word.merges = <uint64_t*>(word.symbols + size + 1)
        cdef Py_ssize_t count = self.model.symbols(text, size, word.symbols)
        if count < 0:
            return DECLINED
        word.count = count
        cdef Candidates candidates = Candidates(NULL, &few[0], 0, word.merges + size + 1)
        cdef Many many
        if count <= FEW:
            self.merge(word, candidates, random_state(tokens))
        else:
            try:
                open_many(&many, <Shelved*>(candidates.skipped + 2 * (size + 1)))
                candidates.many = &many
                self.merge(word, candidates, random_state(tokens))
            finally:
                close_queue(&many.queue)
        return self.model.put_tokens(text, size, word.symbols, count, tokens)

    cdef int merge(self, Word word, Candidates candidates, uint64_t state) except -1 nogil:
        cdef Table table = self.model.merges.table
        cdef uint64_t best
        cdef uint32_t left
        link(word)
        # All pairs are looked up before any is queued, so that their waits for memory overlap.
        for left in range(word.count):
            look_up(&table, word, left)
        for left in range(word.count):
            offer(&candidates, word, left)
        while candidates.size:
            if not self.retries:
                best = take(&candidates)
            elif not take_unskipped(&candidates, self.dropout, &state, &best):
                break
            left = <uint32_t>best
            if rank_of(word.merges[left]) != best >> 32:
                continue
            if not self.retries and next_random(&state) < self.dropout:
                forget_merge(word, left)
                continue
            join(word, left)
            look_up(&table, word, word.symbols[left].before)
            look_up(&table, word, left)
            offer(&candidates, word, word.symbols[left].before)
            offer(&candidates, word, left)
        return 0


cdef inline void link(Word word) noexcept nogil:
    cdef uint32_t i
    for i in range(word.count):
        word.symbols[i].before, word.symbols[i].after = i - 1, i + 1
    word.symbols[0].before = word.symbols[word.count].after = word.count
    word.symbols[word.count].id = NO_ID


cdef inline void look_up(const Table* table, Word word, uint32_t left) noexcept nogil:
    cdef const Symbol* symbol = word.symbols + left
    word.merges[left] = merge_in(probe_of(table, symbol.id, word.symbols[symbol.after].id))


cdef inline void forget_merge(Word word, uint32_t left) noexcept nogil:
    word.merges[left] = ~<uint64_t>0


cdef inline void join(Word word, uint32_t left) noexcept nogil:
    cdef uint32_t right = word.symbols[left].after, following = word.symbols[right].after
    word.symbols[left].id, word.symbols[left].after = result_of(word.merges[left]), following
    word.symbols[following].before = left
    forget_merge(word, right)


cdef inline int offer(Candidates* candidates, Word word, uint32_t left) except -1 nogil:
    """Queues the merge of a symbol with the next, if there is one."""
    cdef uint64_t rank = rank_of(word.merges[left])
    return 0 if rank == NO_MERGE else add(candidates, rank << 32 | left)


cdef inline int add(Candidates* candidates, uint64_t candidate) except -1 nogil:
    cdef size_t at = candidates.size
    candidates.size += 1
    if candidates.many:
        return add_to_many(candidates.many, candidate >> 32, <uint32_t>candidate)
    while at and candidates.few[at - 1] < candidate:
        candidates.few[at] = candidates.few[at - 1]
        at -= 1
    candidates.few[at] = candidate
    return 0


cdef inline uint64_t take(Candidates* candidates) except? 0 nogil:
    candidates.size -= 1
    return take_from_many(candidates.many) if candidates.many else candidates.few[candidates.size]


cdef inline int take_unskipped(
    Candidates* candidates, double dropout, uint64_t* state, uint64_t* best
) except -1 nogil:
    """Sets `best` to the first candidate that is not skipped, and returns whether there is one."""
    cdef size_t skipped = 0
    while candidates.size and next_random(state) < dropout:
        candidates.skipped[skipped] = take(candidates)
        skipped += 1
    if not candidates.size:
        return False
    best[0] = take(candidates)
    while skipped:
        skipped -= 1
        add(candidates, candidates.skipped[skipped])
    return True


cdef inline int open_many(Many* many, Shelved* items) except -1 nogil:
    many.opened, many.used, many.items = 0, 1, items
    memset(many.firsts, 0, sizeof(many.firsts))
    memset(many.lasts, 0, sizeof(many.lasts))
    return open_queue(&many.queue)


cdef inline size_t shelf_of(uint32_t rank) noexcept nogil:
    """The exponent and the first digits of a float make a logarithm that never falls as the rank rises."""
    cdef float value = rank + 1
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return (bits >> (23 - SHELF_BITS)) - (127 << SHELF_BITS)


cdef inline int add_to_many(Many* many, uint32_t rank, uint32_t left) except -1 nogil:
    cdef size_t shelf = shelf_of(rank)
    if shelf < many.opened:
        return push(&many.queue, rank, left)
    many.items[many.used] = Shelved(rank, left, 0)
    many.items[many.lasts[shelf]].next = many.used
    many.lasts[shelf] = many.used
    if not many.firsts[shelf]:
        many.firsts[shelf] = many.used
    many.used += 1
    return 0


cdef inline uint64_t take_from_many(Many* many) except? 0 nogil:
    cdef uint32_t item
    while not many.queue.heap.size:
        item = many.firsts[many.opened]
        many.opened += 1
        while item:
            push(&many.queue, many.items[item].rank, many.items[item].left)
            item = many.items[item].next
    return pop(&many.queue)
