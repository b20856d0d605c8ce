"""Converts a str to UTF-8, without the GIL.

Python stores a str with 1, 2 or 4 bytes for each character, and a str never changes. So a view of that memory
can be read on any thread while the str lives. Python's own conversion needs the GIL, and would keep a copy
of the UTF-8 inside the str for as long as that lives.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport uint16_t, uint32_t

from tokfw.kernel.buffers cimport Bytes, byte, put_bytes, reserve, write_character
from tokfw.kernel.vectors cimport copy_ascii, load

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    bint PyUnicode_Check(object text)

cdef struct Characters:
    const void* data
    size_t length
    int width  # the bytes of a character, or 0 if the text is UTF-8 already, as ASCII is

ctypedef fused Unit:
    uint16_t
    uint32_t


cdef class Utf8:
    cdef bytes owner
    cdef const byte* data
    cdef size_t size


cdef inline Characters characters_of(text) except *:
    """A view that is valid while the text lives."""
    if not PyUnicode_Check(text):
        if isinstance(text, Utf8):
            return Characters((<Utf8>text).data, (<Utf8>text).size, 0)
        raise TypeError("a text must be a str")
    cdef size_t length = PyUnicode_GET_LENGTH(text)
    return Characters(PyUnicode_DATA(text), length, 0 if PyUnicode_IS_ASCII(text) else PyUnicode_KIND(text))


cdef inline int to_utf8(Characters text, Bytes* out) except -1 nogil:
    out.size = 0
    if text.width == 0:
        return put_bytes(out, <const byte*>text.data, text.length)
    reserve(out, text.length * min(text.width + 1, 4))
    if text.width == 1:
        out.size = from_latin1(<const byte*>text.data, text.length, out.data)
    elif text.width == 2:
        out.size = from_ucs2(<const uint16_t*>text.data, text.length, out.data)
    else:
        out.size = from_ucs4(<const uint32_t*>text.data, text.length, out.data)
    return refuse_surrogate() if out.size == 0 else 0


cdef inline int check_surrogates(Characters text) except -1 nogil:
    """Raises as `to_utf8` would, and converts nothing."""
    cdef bint found = False
    if text.width == 2:
        found = has_surrogate(<const uint16_t*>text.data, text.length)
    elif text.width == 4:
        found = has_surrogate(<const uint32_t*>text.data, text.length)
    return refuse_surrogate() if found else 0


cdef inline bint has_surrogate(const Unit* text, size_t length) noexcept nogil:
    cdef size_t i, at = 0
    cdef Unit found = 0
    while at + 128 <= length:  # compilers use vector instructions for a loop of a fixed length
        for i in range(128):
            found |= <Unit>(text[at + i] - 0xD800) < 0x800
        at += 128
    for i in range(at, length):
        found |= <Unit>(text[i] - 0xD800) < 0x800
    return found != 0


cdef inline int refuse_surrogate() except -1 with gil:
    # The caller finds the position, and names the text.
    raise UnicodeEncodeError("utf-8", "", 0, 0, "surrogates not allowed")


# Each of these returns how many bytes it wrote, or 0 if the text has a surrogate.

cdef inline size_t from_latin1(const byte* text, size_t length, byte* out) noexcept nogil:
    cdef size_t i = 0, size = 0, j
    while i < length:
        if i + 8 <= length and not load(text + i) & 0x8080808080808080ULL:
            for j in range(8):
                out[size + j] = text[i + j]
            i, size = i + 8, size + 8
        else:
            size += write_character(out + size, text[i])
            i += 1
    return size


cdef inline size_t from_ucs2(const uint16_t* text, size_t length, byte* out) noexcept nogil:
    cdef size_t i = 0, size = 0, copied
    while i < length:
        if i + 4 <= length and text[i] | text[i + 1] | text[i + 2] | text[i + 3] < 0x80:
            copied = copy_ascii(out + size, text + i, length - i)
            i, size = i + copied, size + copied
        elif text[i] >> 11 == 0xD800 >> 11:
            return 0
        else:
            size += write_character(out + size, text[i])
            i += 1
    return size


cdef inline size_t from_ucs4(const uint32_t* text, size_t length, byte* out) noexcept nogil:
    cdef size_t i, size = 0
    for i in range(length):
        if text[i] >> 11 == 0xD800 >> 11:
            return 0
        size += write_character(out + size, text[i])
    return size
