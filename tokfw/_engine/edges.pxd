"""Carries offsets back through the stages: the copy of `Aligned`.

`Aligned` brings each character's origin forward. Here a token's edges (see `Tokens`) go the other way,
so nothing is kept for text that did not change, and a word's cached tokens suit it wherever it stands.
"""

from libc.stdint cimport uint32_t

from tokfw.kernel.base cimport Edits
from tokfw.kernel.buffers cimport Span

cdef enum:
    # The edge of what was inserted in front of a text: it stands where that text was cut out.
    BASE = 0x7FFFFFFF


cdef inline uint32_t before_cut(uint32_t edge, size_t start) noexcept nogil:
    """An edge in the piece that was cut out at `start`, as one in the whole."""
    return 2 * start + (0 if edge == BASE else edge)


cdef inline uint32_t before_edits(uint32_t edge, const Edits* edits, size_t* begun) noexcept nogil:
    """An edge in the new text, as one in the old. `begun` is a hint that moves to the edits up to here."""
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
