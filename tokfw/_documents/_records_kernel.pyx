"""Takes one field out of JSON Lines, without the GIL and without making a str.

The lines are copied into one buffer, and a recursive descent checks each as JSON. It removes each string's
escapes in place, which works because no character is longer than its escape. The field's text is then a slice
of the buffer: in `{"id": 7, "text": "a\\nb"}`, the four bytes of `a\\nb` become the three of its text.

Invariant: the kernel gives either what `parse_records` gives, with no bad line, or None. It knows only strict
JSON with the field once in each line, so all errors and their messages stay in Python.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t
from libc.string cimport memcmp, memcpy, memmove, memset

from tokfw._engine.strings cimport Utf8
from tokfw.kernel.buffers cimport (
    PADDING, byte, character_size, is_continuation, read_character, write_character,
)
from tokfw.kernel.vectors cimport ByteSet, add_byte, find_byte

cdef enum:
    DEEPEST = 32
    REFUSED = -1

cdef struct Line:
    # A copy, which ends with a NUL. Each string in it is rewritten in place, without its escapes.
    byte* data
    size_t at, size
    const byte* field
    size_t field_size
    # The last string that was read, and the field's.
    size_t start, end, text_start, text_end

cdef ByteSet STOPS
cdef byte[256] ESCAPES
for value in [*range(0x20), *b'"\\', *range(0x80, 0x100)]:
    add_byte(&STOPS, value)
for value, meant in zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'):
    ESCAPES[value] = meant


def texts_of(list lines not None, bytes field not None):
    """Each line's field as `Utf8`, or None."""
    cdef size_t i, at = 0, count = len(lines), size = sum(map(len, lines)) + count
    cdef bytes owner = PyBytes_FromStringAndSize(NULL, size + PADDING)
    cdef byte* data = <byte*>PyBytes_AS_STRING(owner)
    cdef bytearray room = bytearray(count * sizeof(Line))
    cdef Line* parsed = <Line*><char*>room
    cdef bytes source
    cdef Utf8 text
    memset(data + size, 0, PADDING)
    for i, source in enumerate(lines):
        parsed[i] = Line(data + at, 0, len(source), field, len(field), 0, 0, 0, 0)
        memcpy(data + at, <char*>source, len(source) + 1)
        at += len(source) + 1
    with nogil:
        i = 0
        while i < count and read_record(parsed + i):
            i += 1
    if i < count:
        return None
    texts = []
    for i in range(count):
        text = Utf8.__new__(Utf8)
        text.owner, text.data = owner, parsed[i].data + parsed[i].text_start
        text.size = parsed[i].text_end - parsed[i].text_start
        texts.append(text)
    return texts


cdef bint read_record(Line* line) noexcept nogil:
    if not (takes(line, c'{') and read_members(line, 0)):
        return False
    skip_space(line)
    return line.at == line.size and line.text_start > 0


cdef inline void skip_space(Line* line) noexcept nogil:
    while line.data[line.at] in b" \t\r\n":
        line.at += 1


cdef inline bint takes(Line* line, byte sign) noexcept nogil:
    skip_space(line)
    return takes_here(line, sign)


cdef inline bint takes_here(Line* line, byte sign) noexcept nogil:
    if line.data[line.at] != sign:
        return False
    line.at += 1
    return True


cdef bint read_members(Line* line, int depth) noexcept nogil:
    if takes(line, c'}'):
        return True
    while takes(line, c'"') and read_string(line) and takes(line, c':'):
        if depth == 0 and is_field(line):
            if line.text_start or not (takes(line, c'"') and read_string(line)):
                return False
            line.text_start, line.text_end = line.start, line.end
        elif not read_value(line, depth + 1):
            return False
        if not takes(line, c','):
            return takes(line, c'}')
    return False


cdef inline bint is_field(const Line* line) noexcept nogil:
    cdef size_t size = line.end - line.start
    return size == line.field_size and memcmp(line.data + line.start, line.field, size) == 0


cdef bint read_value(Line* line, int depth) noexcept nogil:
    if depth > DEEPEST:
        return False
    if takes(line, c'"'):
        return read_string(line)
    if takes(line, c'{'):
        return read_members(line, depth)
    if takes(line, c'['):
        if takes(line, c']'):
            return True
        while read_value(line, depth + 1):
            if not takes(line, c','):
                return takes(line, c']')
        return False
    return takes_word(line, "true", 4) or takes_word(line, "false", 5) or takes_word(line, "null", 4) or (
        read_number(line)
    )


cdef inline bint takes_word(Line* line, const char* word, size_t size) noexcept nogil:
    if memcmp(line.data + line.at, word, size):
        return False
    line.at += size
    return True


cdef bint read_number(Line* line) noexcept nogil:
    takes_here(line, c'-')
    if not (takes_here(line, c'0') or read_digits(line)):
        return False
    if takes_here(line, c'.') and not read_digits(line):
        return False
    if not (takes_here(line, c'e') or takes_here(line, c'E')):
        return True
    if not takes_here(line, c'+'):
        takes_here(line, c'-')
    return read_digits(line)


cdef inline bint read_digits(Line* line) noexcept nogil:
    cdef size_t start = line.at
    while c'0' <= line.data[line.at] <= c'9':
        line.at += 1
    return line.at > start


cdef bint read_string(Line* line) noexcept nogil:
    """From after its opening quote."""
    cdef byte* data = line.data
    cdef size_t stop, at = line.at, end = at
    cdef long code
    line.start = at
    while True:
        stop = find_byte(&STOPS, data, at, line.size)
        while data[stop] >= 0x80 and is_character(data + stop):
            stop += character_size(data[stop])
            if data[stop] < 0x80:
                stop = find_byte(&STOPS, data, stop, line.size)
        memmove(data + end, data + at, stop - at)
        at, end = stop, end + stop - at
        while data[at] == c'\\':
            code = read_escape(data, &at)
            if code == REFUSED:
                return False
            end += write_character(data + end, code)
        if at == stop:
            line.at, line.end = at + 1, end
            return data[at] == c'"'


cdef inline bint is_character(const byte* data) noexcept nogil:
    """Whether valid UTF-8 of several bytes starts here."""
    cdef size_t i, size = 0
    if not 0xC2 <= data[0] <= 0xF4:
        return False
    cdef uint32_t code = read_character(data, &size)
    for i in range(1, size):
        if not is_continuation(data[i]):
            return False
    return size == 2 or (0x10000 <= code <= 0x10FFFF if size == 4 else code >= 0x800 and code >> 11 != 0x1B)


cdef inline long read_escape(const byte* data, size_t* at) noexcept nogil:
    cdef byte plain = ESCAPES[data[at[0] + 1]]
    if plain:
        at[0] += 2
        return plain
    cdef long low, code = read_unit(data, at)
    if not 0xD800 <= code <= 0xDFFF:
        return code
    low = read_unit(data, at) if code < 0xDC00 else REFUSED
    return 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00 if 0xDC00 <= low <= 0xDFFF else REFUSED


cdef inline long read_unit(const byte* data, size_t* at) noexcept nogil:
    r"""Reads \uXXXX."""
    cdef long code = 0
    cdef size_t i
    if data[at[0]] != c'\\' or data[at[0] + 1] != c'u':
        return REFUSED
    for i in range(at[0] + 2, at[0] + 6):
        if c'0' <= data[i] <= c'9':
            code = 16 * code + data[i] - c'0'
        elif c'a' <= data[i] | 0x20 <= c'f':
            code = 16 * code + (data[i] | 0x20) - c'a' + 10
        else:
            return REFUSED
    at[0] += 6
    return code
