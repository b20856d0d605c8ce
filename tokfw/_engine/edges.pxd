"""Carries a token's offsets back through the stages, to the original text: the copy of `Aligned`.

`Aligned` carries the origin of each character forward. The engine goes the other way: the model gives a
token's two edges within its word, and each stage in turn maps them into the text that it was given. So text
that did not change costs nothing, and a word's cached tokens are right wherever the word stands.

An edge is twice the position of a byte, which stands for the start of that byte's character. With one added,
it stands for that character's end. Invariant: an edge that leaves a stage names a byte of that stage's
input, or is BASE.

Say a normalizer has turned "É b" into "e b", with one edit from the bytes 0-2 to 0-1. The word "b" was cut
out at 2, and its token has the edges 0 and 1. `before_cut` makes them 4 and 5, and `before_edits` 6 and 7:
the start and the end of the character at byte 3.
"""

from libc.stdint cimport uint32_t

from tokfw.kernel.base cimport Edits
from tokfw.kernel.buffers cimport Span

cdef enum:
    # The edge of something that was inserted in front of a piece. It maps to where that piece was cut out.
    BASE = 0x7FFFFFFF


cdef inline uint32_t before_cut(uint32_t edge, size_t start) noexcept nogil:
    """Maps an edge in a piece to the text from which the piece was cut out at `start`."""
    return 2 * start + (0 if edge == BASE else edge)


cdef inline uint32_t before_edits(uint32_t edge, const Edits* edits, size_t* begun) noexcept nogil:
    """Maps an edge in the rewritten text to the text before the edits.

    `begun` counts the edits that start at or before the edge. The caller keeps it from one edge to the next,
    which is nearly always close by, so that no search is needed.
    """
    if edge == BASE:
        return BASE
    cdef size_t at = edge >> 1, is_end = edge & 1
    while begun[0] < edits.new.size and edits.new.data[begun[0]].start <= at:
        begun[0] += 1
    while begun[0] and edits.new.data[begun[0] - 1].start > at:
        begun[0] -= 1
    if not begun[0]:
        return edge
    cdef Span old = edits.old.data[begun[0] - 1], new = edits.new.data[begun[0] - 1]
    if at >= new.end:
        return 2 * (old.end + at - new.end) + is_end
    if not old.end:
        return BASE
    return 2 * old.end - 1 if is_end else 2 * min(old.start, old.end - 1)
