"""Replaces each occurrence of one ASCII character, as many tokenizers do with the space.

Spaces are too frequent to search for one by one, and too irregular for the processor to predict. So from
each one that it finds, the loop takes a block of bytes with no branch: it writes four bytes for each, and
moves on by as many as that byte really gives. What is written beyond those, the next byte overwrites.

With "▁" (3 bytes) for the space, "a b" writes "a..." at 0, "▁." at 1 and "b..." at 4, and ends at 5.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from tokfw.kernel.base cimport Edits, check_growth, put_edit
from tokfw.kernel.buffers cimport Span, byte, reserve
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte

cdef enum:
    LONGEST_REPLACEMENT = 4  # in bytes
    REPLACED_BLOCK = 256

cdef struct Replacement:
    ByteSet searched
    byte old
    # What each byte gives.
    byte spellings[256][LONGEST_REPLACEMENT]
    uint8_t sizes[256]


cdef inline int set_replacement(Replacement* replacement, byte old, bytes new) except -1:
    """Fills a zeroed `Replacement`."""
    cdef size_t value
    if old >= 0x80 or len(new) > LONGEST_REPLACEMENT:
        raise ValueError("only an ASCII character can be replaced, and by at most four bytes")
    for value in range(256):
        replacement.spellings[value][0], replacement.sizes[value] = value, 1
    memcpy(replacement.spellings[old], <const char*>new, len(new))
    replacement.sizes[old], replacement.old = len(new), old
    add_byte(&replacement.searched, old)
    return 0


cdef inline int replace_each(
    const Replacement* replacement, const byte* text, size_t size, Edits* edits
) except -1 nogil:
    """As an edit for each occurrence in the text that comes after the edits so far."""
    cdef size_t i, end, at = find_byte(&replacement.searched, text, edits.done, size)
    cdef byte* out
    cdef byte value
    while at < size:
        put_edit(edits, at, at + 1, replacement.spellings[text[at]], replacement.sizes[text[at]])
        end = min(at + REPLACED_BLOCK, size)
        if edits.tracking:
            record_each(replacement, text, at + 1, end, edits)
        reserve(&edits.text, LONGEST_REPLACEMENT * (end - at))
        out = edits.text.data + edits.text.size
        for i in range(at + 1, end):
            value = text[i]
            memcpy(out, replacement.spellings[value], LONGEST_REPLACEMENT)
            out += replacement.sizes[value]
        edits.text.size, edits.done = out - edits.text.data, end
        check_growth(edits, edits.text.size)
        at = find_byte(&replacement.searched, text, end, size)
    return 0


cdef inline int record_each(
    const Replacement* replacement, const byte* text, size_t start, size_t end, Edits* edits
) except -1 nogil:
    """Records a block's edits, for offsets. Each byte writes a record, and only an occurrence keeps it."""
    reserve(&edits.old, end - start + 1)
    reserve(&edits.new, end - start + 1)
    cdef Span* old = edits.old.data
    cdef Span* new = edits.new.data
    cdef size_t i, following, count = edits.old.size, at = edits.text.size
    for i in range(start, end):
        following = at + replacement.sizes[text[i]]
        old[count], new[count] = Span(i, i + 1), Span(at, following)
        count, at = count + (text[i] == replacement.old), following
    edits.old.size = edits.new.size = count
    return 0
