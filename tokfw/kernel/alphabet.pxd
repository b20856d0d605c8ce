"""Spells bytes in the byte alphabet."""

from libc.string cimport memcpy

from tokfw.kernel.buffers cimport byte, write_character

cdef struct Spellings:
    byte of[256][2]


cdef inline int set_spellings(Spellings* spellings, str alphabet) except -1:
    for value, character in enumerate(alphabet):
        write_character(spellings.of[value], ord(character))
    return 0


cdef inline size_t spell(const Spellings* spellings, const byte* text, size_t size, byte* out) noexcept nogil:
    """Needs room for twice the text's size, and returns how much it took."""
    cdef size_t i, written = 0
    for i in range(size):
        memcpy(out + written, spellings.of[text[i]], 2)
        written += 1 + (spellings.of[text[i]][0] >> 7)
    return written
