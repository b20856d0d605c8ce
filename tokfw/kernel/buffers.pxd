"""Growing arrays, and UTF-8.

A zeroed array is empty. Each has PADDING spare bytes after its capacity, so a kernel may read that far
past the end of any text that it is given, and write that far past what it has reserved.
"""

from cpython.unicode cimport (
    PyUnicode_DATA, PyUnicode_DecodeUTF8, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_READ,
)
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy

ctypedef uint8_t byte

cdef enum:
    PADDING = 64

cdef struct Span:
    uint32_t start, end

cdef struct Bytes:
    byte* data
    size_t size, capacity

cdef struct Ints:
    uint32_t* data
    size_t size, capacity

cdef struct Spans:
    Span* data
    size_t size, capacity

ctypedef fused Array:
    Bytes
    Ints
    Spans


cdef inline int grow(void** data, size_t* capacity, size_t needed, size_t item_size) except -1 nogil:
    needed = max(needed, 2 * capacity[0], <size_t>64)
    cdef void* moved = realloc(data[0], needed * item_size + PADDING)
    if not moved:
        raise MemoryError
    data[0], capacity[0] = moved, needed
    return 0


cdef inline int reserve(Array* array, size_t count) except -1 nogil:
    """Makes room for this many more items."""
    if array.size + count >= array.capacity:
        grow(<void**>&array.data, &array.capacity, array.size + count + 1, sizeof(array.data[0]))
    return 0


cdef inline int put_int(Ints* ints, uint32_t value) except -1 nogil:
    reserve(ints, 1)
    ints.data[ints.size] = value
    ints.size += 1
    return 0


cdef inline int put_span(Spans* spans, size_t start, size_t end) except -1 nogil:
    reserve(spans, 1)
    spans.data[spans.size] = Span(start, end)
    spans.size += 1
    return 0


cdef inline int put_bytes(Bytes* out, const byte* data, size_t size) except -1 nogil:
    reserve(out, size)
    memcpy(out.data + out.size, data, size)
    out.size += size
    return 0


cdef inline void copy_padded(byte* out, const byte* data, size_t size) noexcept nogil:
    """Copies between padded arrays. A copy of a fixed size needs no call."""
    if size <= 32:
        memcpy(out, data, 32)
    else:
        memcpy(out, data, size)


cdef inline bint is_continuation(byte value) noexcept nogil:
    return value & 0xC0 == 0x80


cdef inline size_t character_size(byte first) noexcept nogil:
    return 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)


cdef inline size_t character_start(const byte* text, size_t at) noexcept nogil:
    while is_continuation(text[at]):
        at -= 1
    return at


cdef inline uint32_t read_character(const byte* text, size_t* at) noexcept nogil:
    """The code point at a position of valid UTF-8. The position moves past it."""
    cdef const byte* c = text + at[0]
    if c[0] < 0x80:
        at[0] += 1
        return c[0]
    if c[0] < 0xE0:
        at[0] += 2
        return (c[0] & 0x1F) << 6 | c[1] & 0x3F
    if c[0] < 0xF0:
        at[0] += 3
        return (c[0] & 0x0F) << 12 | (c[1] & 0x3F) << 6 | c[2] & 0x3F
    at[0] += 4
    return (c[0] & 0x07) << 18 | (c[1] & 0x3F) << 12 | (c[2] & 0x3F) << 6 | c[3] & 0x3F


cdef inline size_t write_character(byte* out, uint32_t code) noexcept nogil:
    """Writes a code point as UTF-8, and returns its size."""
    if code < 0x80:
        out[0] = code
        return 1
    if code < 0x800:
        out[0], out[1] = 0xC0 | code >> 6, 0x80 | code & 0x3F
        return 2
    if code < 0x10000:
        out[0], out[1], out[2] = 0xE0 | code >> 12, 0x80 | code >> 6 & 0x3F, 0x80 | code & 0x3F
        return 3
    out[0], out[1] = 0xF0 | code >> 18, 0x80 | code >> 12 & 0x3F
    out[2], out[3] = 0x80 | code >> 6 & 0x3F, 0x80 | code & 0x3F
    return 4


cdef inline bint is_space(uint32_t code) noexcept nogil:
    """Whether it is in `tokfw.text.WHITE_SPACE`."""
    if 0x09 <= code <= 0x0D or 0x2000 <= code <= 0x200A:
        return True
    return code in (0x20, 0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


cdef inline bint space_at(const byte* text, size_t at) noexcept nogil:
    return is_space(read_character(text, &at))


cdef inline Py_ssize_t length_of(text) except -1:
    """The length of a str, whatever a subclass's `__len__` says."""
    if not isinstance(text, str):
        raise TypeError(f"{text!r:.60} is not a str")
    return PyUnicode_GET_LENGTH(text)


cdef inline size_t write_str(byte* out, text) noexcept:
    """Writes a str as UTF-8, which takes up to four times `length_of` it, and returns its size."""
    cdef size_t i, size = 0
    cdef int kind = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    for i in range(<size_t>PyUnicode_GET_LENGTH(text)):
        size += write_character(out + size, PyUnicode_READ(kind, data, i))
    return size


cdef inline str as_str(const byte* text, size_t size):
    return PyUnicode_DecodeUTF8(<const char*>text, size, NULL)


cdef struct Cursor:
    # Turns positions in characters, as Python gives them, into positions in bytes.
    const byte* text
    size_t characters, at


cdef inline size_t seek(Cursor* cursor, size_t characters) noexcept nogil:
    while cursor.characters < characters:
        cursor.at += character_size(cursor.text[cursor.at])
        cursor.characters += 1
    while cursor.characters > characters:
        cursor.at = character_start(cursor.text, cursor.at - 1)
        cursor.characters -= 1
    return cursor.at
