"""Builds the table that pairs.pxd describes.

The pairs are sorted into their buckets. Then each bucket tries the pilots 0, 1, 2 and so on, until all of
its pairs land in free slots. The largest buckets go first, while most slots are still free. With a third of
the slots to spare, a bucket needs about ten tries. If one finds no pilot, all starts again with another seed.
"""

from libc.stdlib cimport calloc, free

from tokfw.kernel.buffers cimport byte, put_int
from tokfw.kernel.pages cimport free_table, new_table

cdef enum:
    PAIRS_PER_BUCKET = 4
    LARGEST_BUCKET = 32
    PILOTS = 1 << (32 - PILOT_SHIFT)


cdef class Merges:
    """`add` each merge, and then `finish`. Of two merges of one pair the later counts."""

    def __dealloc__(self):
        close_table(&self.table)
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
        put_int(&self.lefts, left)
        put_int(&self.rights, right)
        put_int(&self.results, result)
        return put_int(&self.ranks, rank)

    cdef int finish(self) except -1:
        cdef Table* table = &self.table
        cdef size_t attempt = 0, count = self.ranks.size
        while True:
            close_table(table)
            # Python's own hash differs in each process, so that no file can be made to collide.
            table.seed = <uint64_t>hash(f"attempt {attempt}") | 1ULL << 63
            table.bucket_count = 1 + count // PAIRS_PER_BUCKET
            table.slot_count = 16 + count * (12 + attempt) // 8
            table.slots = <PairSlot*>new_table(table_size(table))
            table.buckets = <uint32_t*>(table.slots + 1 + table.slot_count)
            if Builder(count, table.bucket_count, table.slot_count).fill(table, self):
                return 0
            attempt += 1


cdef size_t table_size(const Table* table) noexcept:
    """The buckets follow the slots, and so share their huge pages."""
    return (1 + table.slot_count) * sizeof(PairSlot) + table.bucket_count * sizeof(uint32_t)


cdef void close_table(Table* table) noexcept:
    free_table(table.slots, table_size(table))
    table.slots = NULL


cdef class Builder:
    """The memory for one attempt to fill a table."""

    # The pairs of bucket b are `pairs[starts[b]:][:sizes[b]]`.
    cdef PairSlot* pairs
    cdef uint32_t* starts
    cdef byte* sizes
    cdef byte* taken  # for each slot. Unlike the slots, this stays in the processor's cache.

    def __cinit__(self, size_t count, size_t bucket_count, size_t slot_count):
        self.pairs = <PairSlot*>calloc(count + 1, sizeof(PairSlot))
        self.starts = <uint32_t*>calloc(bucket_count + 2, sizeof(uint32_t))
        self.sizes, self.taken = <byte*>calloc(bucket_count, 1), <byte*>calloc(slot_count + 1, 1)
        if not (self.pairs and self.starts and self.sizes and self.taken):
            raise MemoryError

    def __dealloc__(self):
        free(self.pairs)
        free(self.starts)
        free(self.sizes)
        free(self.taken)

    cdef bint fill(self, Table* table, Merges merges) noexcept:
        cdef size_t bucket, size
        self.sort(table, merges)
        for bucket in range(table.bucket_count):
            if not self.drop_repeats(bucket):
                return False
        for size in range(LARGEST_BUCKET, 0, -1):
            for bucket in range(table.bucket_count):
                if self.sizes[bucket] == size and not self.place(table, bucket):
                    return False
        return True

    cdef void sort(self, const Table* table, Merges merges) noexcept:
        """A counting sort by bucket. Within one, the pairs keep their order."""
        cdef uint32_t* next_free = self.starts + 1  # each ends up as the start of the next bucket
        cdef uint64_t hashed, merge
        cdef size_t i
        for i in range(merges.ranks.size):
            next_free[1 + bucket_of(table, hash_of(table, merges.lefts.data[i], merges.rights.data[i]))] += 1
        for i in range(table.bucket_count):
            next_free[i + 1] += next_free[i]
        for i in range(merges.ranks.size):
            hashed = hash_of(table, merges.lefts.data[i], merges.rights.data[i])
            merge = <uint64_t>merges.ranks.data[i] << BITS | merges.results.data[i]
            self.pairs[next_free[bucket_of(table, hashed)]] = PairSlot(hashed, merge)
            next_free[bucket_of(table, hashed)] += 1

    cdef bint drop_repeats(self, size_t bucket) noexcept:
        """Keeps the last merge of each pair, and sets the bucket's size. False if that is too large."""
        cdef PairSlot* pairs = self.pairs + self.starts[bucket]
        cdef size_t i, earlier, size = 0
        for i in range(self.starts[bucket + 1] - self.starts[bucket]):
            earlier = 0
            while earlier < size and pairs[earlier].hashed != pairs[i].hashed:
                earlier += 1
            pairs[earlier] = pairs[i]
            size += earlier == size
            if size > LARGEST_BUCKET:
                return False
        self.sizes[bucket] = size
        return True

    cdef bint place(self, Table* table, size_t bucket) noexcept:
        """Puts a bucket's pairs into the table. False if no pilot suits them."""
        cdef const PairSlot* pairs = self.pairs + self.starts[bucket]
        cdef size_t i, size = self.sizes[bucket]
        cdef uint32_t pilot
        for pilot in range(<uint32_t>PILOTS):
            if self.take_slots(table, pairs, size, pilot):
                table.buckets[bucket] = pilot << PILOT_SHIFT
                for i in range(size):
                    table.slots[slot_of(table, pairs[i].hashed, pilot)] = pairs[i]
                    table.buckets[bucket] |= filter_bits(pairs[i].hashed)
                return True
        return False

    cdef inline bint take_slots(
        self, const Table* table, const PairSlot* pairs, size_t size, uint32_t pilot
    ) noexcept:
        """Marks the slots that a pilot gives these pairs, if they are all free and distinct."""
        cdef size_t i, marked, slot
        cdef byte clash = False
        for i in range(size):  # most pilots fail here, with one branch
            clash |= self.taken[slot_of(table, pairs[i].hashed, pilot)]
        if clash:
            return False
        for marked in range(size):
            slot = slot_of(table, pairs[marked].hashed, pilot)
            if self.taken[slot]:
                for i in range(marked):
                    self.taken[slot_of(table, pairs[i].hashed, pilot)] = False
                return False
            self.taken[slot] = True
        return True
