"""Builds the double-array trie that trie.pxd describes.

It goes through the trie depth first. At each node it groups the keys by their next byte, and looks for the
first `base` at which all of those children fall on free nodes. The invariant is that each node is taken by
one parent only, and that `base + 255` lies within the array for every node, so a search needs no bounds check.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from tokfw.kernel.buffers cimport Bytes, Ints, grow, length_of, put_int, reserve, write_str
from tokfw.kernel.pages cimport free_table, new_table

cdef enum:
    # Searching further back for a free place would fill a few more holes, in quadratic time.
    SEARCHED = 512
    # Siblings seldom fit where others have not. The holes that they leave go to single children.
    SEARCHED_FOR_SIBLINGS = 16
    FEW_KEYS = 24


cdef class Trie:
    """Maps strings to numbers that are not negative. Of equal keys the last wins."""

    def __cinit__(self, keys, values):
        cdef Bytes data = Bytes(NULL, 0, 0)
        cdef Ints bounds = Ints(NULL, 0, 0), numbers = Ints(NULL, 0, 0)
        try:
            put_int(&bounds, 0)
            for key, value in zip(keys, values, strict=True):
                reserve(&data, 4 * length_of(key))
                data.size += write_str(data.data + data.size, key)
                put_int(&bounds, data.size)
                put_int(&numbers, value)
            self.build(data.data, bounds.data, <int32_t*>numbers.data, numbers.size)
        finally:
            free(data.data)
            free(bounds.data)
            free(numbers.data)

    def __dealloc__(self):
        if self.settled:
            free_table(self.nodes, self.capacity * sizeof(Node))
        else:
            free(self.nodes)

    cdef int build(
        self, const byte* data, const uint32_t* bounds, const int32_t* values, size_t count
    ) except -1:
        # `pending` holds (node, depth, first, last): the keys `order[first:last]` lead through that node.
        cdef Ints order = Ints(NULL, 0, 0), pending = Ints(NULL, 0, 0)
        cdef uint32_t[257] ends
        cdef byte[256] labels
        cdef uint32_t node, depth, first, last, base, key
        cdef size_t i, kinds
        self.first_free = ROOT + 1
        self.cover(ROOT + 256)
        try:
            reserve(&order, 2 * count)
            for i in range(count):
                order.data[i] = i
            push(&pending, ROOT, 0, 0, count)
            while pending.size:
                pending.size -= 4
                node, depth = pending.data[pending.size], pending.data[pending.size + 1]
                first, last = pending.data[pending.size + 2], pending.data[pending.size + 3]
                kinds = group(data + depth, bounds, depth, order.data + first, last - first, count, labels, ends)
                if ends[0]:
                    key = order.data[first + ends[0] - 1]
                    self.nodes[node].value = values[key]
                base = self.place_children(node, labels, kinds) if kinds else 0
                for i in range(kinds):
                    push(&pending, base + labels[i], depth + 1, first + ends[i], first + ends[i + 1])
        finally:
            free(order.data)
            free(pending.data)
        return self.settle()

    cdef int settle(self) except -1:
        """Moves the nodes to a table, without the room that no search can reach."""
        cdef size_t i, size = ROOT + 256
        for i in range(self.capacity):
            size = max(size, <size_t>self.nodes[i].base + 256)
        cdef void* table = memcpy(new_table(size * sizeof(Node)), self.nodes, size * sizeof(Node))
        free(self.nodes)
        self.nodes, self.capacity, self.settled = <Node*>table, size, True
        return 0

    cdef uint32_t place_children(self, uint32_t parent, const byte* labels, size_t count) except 0:
        while self.nodes[self.first_free].parent:
            self.first_free += 1
        cdef size_t first = self.first_free if count == 1 else max(self.first_free, self.first_for_siblings)
        cdef size_t base = max(first, <size_t>labels[0] + ROOT + 1) - labels[0], i = 0
        while True:
            self.cover(base + 257)
            for i in range(count):
                if self.nodes[base + labels[i]].parent:
                    break
            else:
                break
            base += 1
        for i in range(count):
            self.nodes[base + labels[i]].parent = parent
        self.nodes[parent].base = base
        if base + labels[0] > first + SEARCHED_FOR_SIBLINGS and count > 1:
            self.first_for_siblings = base + labels[0] - SEARCHED_FOR_SIBLINGS
        if base > self.first_free + SEARCHED and count == 1:
            self.first_free = base - SEARCHED
        return base

    cdef int cover(self, size_t size) except -1:
        cdef size_t i, old = self.capacity
        if size > old:
            grow(<void**>&self.nodes, &self.capacity, size, sizeof(Node))
            for i in range(old, self.capacity):
                self.nodes[i] = Node(0, 0, NO_VALUE)
        return 0


cdef int push(Ints* pending, uint32_t node, uint32_t depth, uint32_t first, uint32_t last) except -1:
    put_int(pending, node)
    put_int(pending, depth)
    put_int(pending, first)
    put_int(pending, last)
    return 0


cdef size_t group(
    const byte* column, const uint32_t* bounds, uint32_t depth,
    uint32_t* keys, size_t count, size_t spare, byte* labels, uint32_t* ends,
) noexcept:
    """Orders keys by their byte at this depth, after those that end here. `keys + spare` is room to do so.

    Returns the number of distinct bytes. The keys with `labels[i]` are `keys[ends[i]:ends[i + 1]]`.
    """
    cdef uint32_t[257] starts
    cdef size_t i, rank, kinds = 0, at = 0
    if count <= FEW_KEYS:
        return group_few(column, bounds, depth, keys, count, labels, ends)
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        starts[rank_of(column, bounds, depth, keys[i])] += 1
    ends[0], at, starts[0] = starts[0], starts[0], 0
    for rank in range(1, 257):
        if starts[rank]:
            starts[rank], at = at, at + starts[rank]
            labels[kinds], ends[kinds + 1] = rank - 1, at
            kinds += 1
    memcpy(keys + spare, keys, count * sizeof(uint32_t))
    for i in range(count):
        rank = rank_of(column, bounds, depth, keys[spare + i])
        keys[starts[rank]] = keys[spare + i]
        starts[rank] += 1
    return kinds


cdef size_t group_few(
    const byte* column, const uint32_t* bounds, uint32_t depth,
    uint32_t* keys, size_t count, byte* labels, uint32_t* ends,
) noexcept:
    """As `group`, by insertion."""
    cdef uint32_t[FEW_KEYS] ranks
    cdef size_t i, at, kinds = 0
    cdef uint32_t key, rank
    for i in range(count):
        at, key, rank = i, keys[i], rank_of(column, bounds, depth, keys[i])
        while at and ranks[at - 1] > rank:
            ranks[at], keys[at] = ranks[at - 1], keys[at - 1]
            at -= 1
        ranks[at], keys[at] = rank, key
    ends[0] = rank = 0
    for i in range(count):
        if ranks[i] != rank:
            rank = ranks[i]
            labels[kinds] = rank - 1
            kinds += 1
        ends[kinds] = i + 1
    return kinds


cdef inline size_t rank_of(const byte* column, const uint32_t* bounds, uint32_t depth, uint32_t key) noexcept:
    return 0 if bounds[key] + depth == bounds[key + 1] else 1 + column[bounds[key]]
