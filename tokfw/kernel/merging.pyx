"""Joins neighbouring symbols, the best pair first: what all kinds of BPE share."""

from libc.stdint cimport UINT32_MAX
from libc.stdlib cimport calloc, free

from tokfw.kernel.base cimport INTERFACE, scratch
from tokfw.kernel.buffers cimport Span, Spans, is_continuation, put_int, reserve, write_character
from tokfw.kernel.vectors cimport lowest, new_table, prefetch

cdef enum:
    # Up to so many symbols, searching them all for the best pair is faster than a heap.
    FEW = 512
    POSITION_BITS = 32 - RANK_BITS
    MOST_KICKS = 500


cdef inline uint64_t pair_of(uint64_t left, uint64_t right) noexcept nogil:
    return (left << ID_BITS | right) << RANK_BITS


cdef inline uint64_t* slot_of(const Pairs* pairs, uint64_t pair, uint64_t factor) noexcept nogil:
    cdef uint64_t mixed = (pair >> RANK_BITS) * factor
    return pairs.slots + (((mixed ^ mixed >> 32) * factor >> 32) * pairs.size >> 32)


cdef inline uint32_t number_of(const Pairs* pairs, uint32_t left, uint32_t right) noexcept nogil:
    cdef uint64_t pair = pair_of(left, right)
    cdef uint64_t first = slot_of(pairs, pair, pairs.first_factor)[0] ^ pair
    cdef uint64_t second = slot_of(pairs, pair, pairs.second_factor)[0] ^ pair
    return min(first, second, <uint64_t>NO_MERGE)


cdef inline uint32_t rank_of(Merges merges, uint32_t left, uint32_t right) noexcept nogil:
    cdef uint32_t number = number_of(&merges.pairs, left, right)
    prefetch(merges.results.data + min(number, merges.results.size))
    return merges.ranks.data[number] if merges.ranks.size and number != NO_MERGE else number


cdef inline uint32_t join(Merges merges, Symbol* symbols, uint32_t left, uint32_t rank) noexcept nogil:
    """Merges a symbol with the next, and returns the one that has gone."""
    cdef uint32_t right = symbols[left].after, number = rank
    if merges.ranks.size:
        number = number_of(&merges.pairs, symbols[left].id, symbols[right].id)
    symbols[left].id, symbols[right].id = merges.results.data[number], NO_ID
    symbols[left].after = symbols[right].after
    symbols[symbols[right].after].before = left
    return right


cdef class Merges:
    """`add` each merge, the best first, and then `finish`. Of two merges of one pair the later counts."""

    def __dealloc__(self):
        free(self.pairs.slots)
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
            self.pairs.first_factor = 0x9E3779B97F4A7C15ULL * (2 * attempt + 1)
            self.pairs.second_factor = 0xD6E8FEB86659FD93ULL * (2 * attempt + 1)
            self.pairs.slots = <uint64_t*>new_table(self.pairs.size * sizeof(uint64_t))
            if not self.pairs.slots:
                raise MemoryError
            for i in range(self.pairs.size):
                self.pairs.slots[i] = ~0ULL  # the pair (NO_ID, NO_ID), with NO_MERGE
            for i in range(self.results.size):
                if not self.insert(i):
                    break
            else:
                break
            attempt += 1
        return 0

    cdef bint insert(self, uint32_t number) noexcept:
        cdef uint64_t entry = pair_of(self.lefts.data[number], self.rights.data[number]) | number
        cdef uint64_t* slot = slot_of(&self.pairs, entry, self.pairs.first_factor)
        cdef uint64_t* other = slot_of(&self.pairs, entry, self.pairs.second_factor)
        if other[0] ^ entry <= NO_MERGE or (slot[0] ^ entry > NO_MERGE and slot[0] != ~0ULL):
            slot = other
        for _ in range(MOST_KICKS):
            entry, slot[0] = slot[0], entry
            if entry == ~0ULL or entry ^ slot[0] <= NO_MERGE:
                return True
            other = slot_of(&self.pairs, entry, self.pairs.first_factor)
            slot = other if other != slot else slot_of(&self.pairs, entry, self.pairs.second_factor)
        return False

    cdef uint32_t number(self, uint32_t left, uint32_t right) noexcept nogil:
        return number_of(&self.pairs, left, right)

    cdef Symbol* merge(self, Tokens* tokens, size_t count) except NULL nogil:
        """Merges the symbols in the scratch memory. One more, which holds only a `start`, follows them."""
        cdef size_t i, heap_size = 0 if count <= FEW else 2 * count * sizeof(uint64_t)
        cdef Symbol* symbols = <Symbol*>scratch(tokens, (count + 1) * sizeof(Symbol) + heap_size)
        for i in range(count + 1):
            symbols[i].before, symbols[i].after = i - 1, i + 1
        symbols[0].before = symbols[count].after = count  # the last one stands beyond both ends
        symbols[count].id = NO_ID
        if count > FEW:
            self.merge_many(symbols, count, <uint64_t*>(symbols + count + 1))
        elif count > 1:
            self.merge_few(symbols, count)
        return symbols

    cdef void merge_few(self, Symbol* symbols, uint32_t count) noexcept nogil:
        cdef uint32_t[FEW + 8] keys  # each pair's rank, and then its position
        cdef uint32_t left, before, best, merged
        for left in range(count - 1):
            keys[left] = rank_of(self, symbols[left].id, symbols[left + 1].id) << POSITION_BITS | left
        for left in range(8):
            keys[count - 1 + left] = UINT32_MAX
        while True:
            best = lowest(keys, count - 1)
            if best >> POSITION_BITS == NO_MERGE:
                return
            left = best & ((1 << POSITION_BITS) - 1)
            keys[join(self, symbols, left, best >> POSITION_BITS)] = UINT32_MAX
            before, merged = symbols[left].before, symbols[left].id
            keys[before] = rank_of(self, symbols[before].id, merged) << POSITION_BITS | before
            keys[left] = rank_of(self, merged, symbols[symbols[left].after].id) << POSITION_BITS | left

    cdef void merge_many(self, Symbol* symbols, uint32_t count, uint64_t* heap) noexcept nogil:
        cdef size_t size = 0
        cdef uint32_t left, rank
        for left in range(count - 1):
            size = push(heap, size, rank_of(self, symbols[left].id, symbols[left + 1].id), left)
        while size:
            rank, left = heap[0] >> 32, <uint32_t>heap[0]
            size = pop(heap, size)
            if rank_of(self, symbols[left].id, symbols[symbols[left].after].id) != rank:
                continue
            join(self, symbols, left, rank)
            size = push(heap, size, rank_of(self, symbols[left].id, symbols[symbols[left].after].id), left)
            left = symbols[left].before
            size = push(heap, size, rank_of(self, symbols[left].id, symbols[symbols[left].after].id), left)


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
