"""The compiled copy of `_pairs`, which counts pairs of neighbours while they merge.

The idea: counting all pairs anew after each merge would take quadratic time. So the words lie end to end
in a linked list, each pair keeps a list of its places, and a merge changes only the counts beside those.

The invariant: a pair's count is the sum of the weights of the places on its list, which is in the order of
the text. A count in the heap may be too high, and is corrected when it comes to the top.

With "low" five times and "lot" twice, (l, o) has two places and the count 7. Merging it takes 5 from (o, w)
and 2 from (o, t), and gives them to the new pairs (lo, w) and (lo, t).
"""

from heapq import heappop, heappush

from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport INT32_MAX, int32_t, int64_t

cdef enum:
    NOTHING = -1

cdef struct Place:
    int32_t symbol, before, after
    int32_t pair  # the index of the pair that starts here
    int32_t earlier, later  # the other places of that pair
    int64_t weight

cdef struct Pair:
    int32_t left, right, first, last
    int64_t count


cdef void* _doubled(void* items, Py_ssize_t* room, size_t item_size) except NULL:
    cdef Py_ssize_t wanted = max(2 * room[0], 1024)
    items = PyMem_Realloc(items, wanted * item_size) if wanted <= INT32_MAX else NULL
    if items == NULL:
        raise MemoryError("too many distinct words to train on")
    room[0] = wanted
    return items


cdef class Pairs:
    cdef Place* places
    cdef Pair* pairs
    cdef Py_ssize_t place_count, place_room, pair_count, pair_room
    cdef int32_t popped
    # Every pair that a merge makes holds the new symbol, so no older pair is ever looked up by its symbols.
    cdef dict unqueued
    cdef list queue

    def __cinit__(self, words):
        cdef int64_t weight
        cdef int32_t place
        self.unqueued, self.queue, self.popped = {}, [], NOTHING
        self._append(NOTHING, 0)
        for symbols, weight in words:
            for symbol in symbols:
                self._append(symbol, weight)
            self._append(NOTHING, weight)
        for place in range(self.place_count - 1):
            self._add(place)

    def __dealloc__(self):
        PyMem_Free(self.places)
        PyMem_Free(self.pairs)

    def pop(self):
        cdef int32_t index
        cdef int64_t queued
        for index in self.unqueued.values():
            self._push(index)
        self.unqueued.clear()
        while self.queue:
            queued, left, right, index = heappop(self.queue)
            if self.pairs[index].count == -queued:
                self.popped = index
                return left, right, -queued
            self._push(index)
        return None

    def merge(self, int32_t left, int32_t right, int32_t new):
        cdef int32_t place, before, joined, after
        cdef Place* places = self.places
        while self.popped != NOTHING and self.pairs[self.popped].first != NOTHING:
            place = self.pairs[self.popped].first
            before, joined = places[place].before, places[place].after
            after = places[joined].after
            self._remove(before)
            self._remove(place)
            self._remove(joined)
            places[place].symbol, places[joined].symbol = new, NOTHING
            places[place].after, places[after].before = after, place
            self._add(before)
            self._add(place)

    cdef int _append(self, int32_t symbol, int64_t weight) except -1:
        cdef int32_t place = self.place_count
        if place == self.place_room:
            self.places = <Place*>_doubled(self.places, &self.place_room, sizeof(Place))
        self.places[place] = Place(symbol, place - 1, place + 1, NOTHING, NOTHING, NOTHING, weight)
        self.place_count += 1
        return 0

    cdef int _push(self, int32_t index) except -1:
        cdef Pair pair = self.pairs[index]
        if pair.count:
            heappush(self.queue, (-pair.count, pair.left, pair.right, index))
        return 0

    cdef int32_t _index(self, int32_t left, int32_t right) except -1:
        key = <int64_t>left << 32 | right
        index = self.unqueued.get(key)
        if index is None:
            if self.pair_count == self.pair_room:
                self.pairs = <Pair*>_doubled(self.pairs, &self.pair_room, sizeof(Pair))
            self.pairs[self.pair_count] = Pair(left, right, NOTHING, NOTHING, 0)
            index = self.unqueued[key] = self.pair_count
            self.pair_count += 1
        return index

    cdef int _add(self, int32_t index) except -1:
        cdef Place* place = &self.places[index]
        cdef int32_t right = self.places[place.after].symbol
        if place.symbol == NOTHING or right == NOTHING:
            return 0
        place.pair = self._index(place.symbol, right)
        cdef Pair* pair = &self.pairs[place.pair]
        pair.count += place.weight
        place.earlier, place.later = pair.last, NOTHING
        if pair.last == NOTHING:
            pair.first = index
        else:
            self.places[pair.last].later = index
        pair.last = index
        return 0

    cdef void _remove(self, int32_t index) noexcept:
        cdef Place* place = &self.places[index]
        if place.pair == NOTHING:
            return
        cdef Pair* pair = &self.pairs[place.pair]
        pair.count -= place.weight
        if place.earlier == NOTHING:
            pair.first = place.later
        else:
            self.places[place.earlier].later = place.later
        if place.later == NOTHING:
            pair.last = place.earlier
        else:
            self.places[place.later].earlier = place.earlier
        place.pair = NOTHING
