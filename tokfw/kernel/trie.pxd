"""A trie over UTF-8: finds the keys that a text starts with, in one step for each byte.

All nodes lie in one array (a "double array"). The child for a byte is that byte further on than its parent's
`base`. Other parents' children fill the holes between, so each node names its parent. With the keys "a" = 7
and "ab" = 9, where "a" is 97 and "b" is 98:

    node    base  parent  value
    1       2     0       none      the root
    99      2     1       7         root.base + 97
    100     0     99      9         nodes[99].base + 98

The root also leads to node 100 for "b". But that node's parent is 99, so no key starts with "b".
"""

from libc.stdint cimport int32_t, uint32_t

from tokfw.kernel.buffers cimport byte

cdef enum:
    ROOT = 1
    NOWHERE = 0  # the node that a key outside the trie leads to
    NO_VALUE = -1

cdef struct Node:
    # The child for a byte is `nodes[base + byte]`, if that node names this one as its parent.
    uint32_t base, parent
    int32_t value


cdef class Trie:
    cdef Node* nodes
    cdef size_t capacity, first_free, first_for_siblings
    cdef bint settled
    cdef int build(
        self, const byte* data, const uint32_t* bounds, const int32_t* values, size_t count
    ) except -1
    cdef uint32_t place_children(self, uint32_t parent, const byte* labels, size_t count) except 0
    cdef int settle(self) except -1
    cdef int cover(self, size_t size) except -1


cdef inline uint32_t child(const Node* nodes, uint32_t node, byte label) noexcept nogil:
    cdef uint32_t found = nodes[node].base + label
    return found if nodes[found].parent == node else NOWHERE


cdef inline uint32_t descend(const Node* nodes, uint32_t node, const byte* key, size_t size) noexcept nogil:
    cdef size_t i = 0
    while node and i < size:
        node = child(nodes, node, key[i])
        i += 1
    return node


cdef inline int32_t longest_key(
    const Node* nodes, uint32_t node, const byte* text, size_t start, size_t size, size_t* end
) noexcept nogil:
    """The value of the longest key that goes on from `node` with the text at `start`, and its end."""
    cdef int32_t value = NO_VALUE
    while node and start < size:
        node = child(nodes, node, text[start])
        start += 1
        if nodes[node].value != NO_VALUE:
            value, end[0] = nodes[node].value, start
    return value
