"""The pairs of a long word, by rank and then by position.

Pairs of one rank mostly arrive from left to right, so they are chained in runs, and only the first of each
run is in the heap. Text that repeats itself then has a small heap, and takes linear time.
"""

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from tokfw.kernel.buffers cimport Bytes, Span, Spans, put_span, reserve

cdef enum:
    OPEN_RUNS = 512

cdef struct Head:
    uint64_t key  # the rank, and then the position
    uint32_t link

cdef struct Tail:
    uint32_t rank, link

cdef struct Queue:
    Bytes heap  # of `Head`
    Spans links  # `start` is a position, and `end` the next link of its run, or 0
    uint32_t unused  # the first of the links that can be used again
    Tail tails[OPEN_RUNS]  # by rank, the last link of a run


cdef inline int open_queue(Queue* queue) except -1 nogil:
    memset(queue, 0, sizeof(Queue))
    return put_span(&queue.links, UINT32_MAX, 0)  # no position can follow link 0


cdef inline void close_queue(Queue* queue) noexcept nogil:
    free(queue.heap.data)
    free(queue.links.data)


cdef inline int push(Queue* queue, uint32_t rank, uint32_t position) except -1 nogil:
    cdef Tail* tail = queue.tails + rank % OPEN_RUNS
    cdef uint32_t link = queue.unused
    cdef Head head
    if link:
        queue.unused, queue.links.data[link] = queue.links.data[link].end, Span(position, 0)
    else:
        link = queue.links.size
        put_span(&queue.links, position, 0)
    if tail.rank == rank and queue.links.data[tail.link].start < position:
        queue.links.data[tail.link].end = link
    else:
        reserve(&queue.heap, sizeof(Head))
        head = Head(<uint64_t>rank << 32 | position, link)
        rise(<Head*>queue.heap.data, queue.heap.size // sizeof(Head), head)
        queue.heap.size += sizeof(Head)
    tail[0] = Tail(rank, link)
    return 0


cdef inline uint64_t pop(Queue* queue) noexcept nogil:
    """The lowest key, of a queue whose heap is not empty."""
    cdef Head* heap = <Head*>queue.heap.data
    cdef Head first = heap[0], following
    cdef Tail* tail = queue.tails + (first.key >> 32) % OPEN_RUNS
    following.link = queue.links.data[first.link].end
    following.key = first.key >> 32 << 32 | queue.links.data[following.link].start
    if not following.link:
        queue.heap.size -= sizeof(Head)
        following = heap[queue.heap.size // sizeof(Head)]
    if tail.link == first.link:
        tail.link = 0
    queue.links.data[first.link].end, queue.unused = queue.unused, first.link
    sink(heap, queue.heap.size // sizeof(Head), following)
    return first.key


cdef inline void rise(Head* heap, size_t at, Head head) noexcept nogil:
    while at and heap[(at - 1) // 2].key > head.key:
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = head


cdef inline void sink(Head* heap, size_t size, Head head) noexcept nogil:
    cdef size_t at = 0, below = 1
    while below < size:
        below += below + 1 < size and heap[below + 1].key < heap[below].key
        if heap[below].key >= head.key:
            break
        heap[at] = heap[below]
        at, below = below, 2 * below + 1
    heap[at] = head
