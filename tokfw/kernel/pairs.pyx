"""Builds the table that pairs.pxd describes."""

from libc.stdlib cimport calloc, free

from tokfw.kernel.buffers cimport put_int

cdef enum:
    MOST_KICKS = 500


cdef class Merges:
    """`add` each merge, and then `finish`. Of two merges of one pair the later counts."""

    def __dealloc__(self):
        free(self.table.slots)
        free(self.table.filter)
        self.drop_lists()

    cdef void drop_lists(self) noexcept:
        free(self.lefts.data)
        free(self.rights.data)
        free(self.results.data)
        free(self.ranks.data)
        self.lefts = self.rights = self.results = self.ranks = Ints(NULL, 0, 0)

    cdef int add(self, uint32_t left, uint32_t right, uint32_t result, uint32_t rank) except -1:
        if max(left, right, result) >= NO_ID or rank >= NO_MERGE:
            raise OverflowError("the model is too large for its kernel")
        self.table.right_limit = max(self.table.right_limit, right + 1)
        put_int(&self.lefts, left)
        put_int(&self.rights, right)
        put_int(&self.results, result)
        return put_int(&self.ranks, rank)

    cdef int finish(self) except -1:
        cdef uint64_t attempt = 0
        cdef size_t i, size
        while True:
            free(self.table.slots)
            self.table.places = 16 + self.results.size * (9 + attempt) // 4
            self.table.factor = 0x9E3779B97F4A7C15ULL * (2 * attempt + 1)
            size = self.table.places + self.table.right_limit + 1
            self.table.slots = <uint64_t*>calloc(size, sizeof(uint64_t))
            if not self.table.slots:
                raise MemoryError
            for i in range(self.results.size):
                if not self.insert(i):
                    break
            else:
                return self.make_filter()
            attempt += 1

    cdef bint insert(self, size_t number) noexcept:
        cdef uint64_t left = self.lefts.data[number], hashed = hash_of(&self.table, left)
        cdef uint64_t* row = self.table.slots + 1 + self.rights.data[number]
        cdef uint64_t entry = row[place_of(&self.table, hashed, 0)]
        # A slot is never emptied, so if the first is free, the pair is in neither.
        cdef int which = entry != 0 and (entry ^ label_of(left, 0)) >> 2 * BITS != 0
        cdef uint64_t* slot = row + place_of(&self.table, hashed, which)
        entry = <uint64_t>self.ranks.data[number] << BITS | self.results.data[number]
        entry ^= label_of(left, which)
        for _ in range(MOST_KICKS):
            entry, slot[0] = slot[0], entry
            if not entry or not (entry ^ slot[0]) >> 2 * BITS:
                return True
            hashed, which = hash_of(&self.table, ~entry >> (2 * BITS + 1)), ~entry >> 2 * BITS & 1
            slot = slot - place_of(&self.table, hashed, which) + place_of(&self.table, hashed, 1 - which)
            entry ^= 1ULL << 2 * BITS
        return False

    cdef int make_filter(self) except -1:
        cdef uint64_t[2] bits
        cdef uint64_t left, right, first
        cdef uint64_t* word
        cdef size_t i
        self.table.filter_size = 1 + self.results.size // 8
        self.table.filter = <uint64_t*>calloc(self.table.filter_size, sizeof(uint64_t))
        if not self.table.filter:
            raise MemoryError
        for i in range(self.results.size):
            left, right = self.lefts.data[i], self.rights.data[i]
            first = self.table.slots[place_of(&self.table, hash_of(&self.table, left), 0) + 1 + right]
            word = filter_word(&self.table, left, right, bits)
            word[0] |= bits[(first ^ label_of(left, 0)) >> 2 * BITS != 0]
        return 0
