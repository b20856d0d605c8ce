"""The parts of hand-written scanners.

The first half is the compiled copy of `tokfw.text.scanning`, with the same names. The second half does
the same for 64 bytes of ASCII at once, with bit masks. scanning.pyx explains how the two work together.
"""

from libc.stdint cimport uint32_t, uint64_t

from tokfw.kernel.base cimport Splitter
from tokfw.kernel.buffers cimport Spans, byte, character_size, character_start, read_character
from tokfw.kernel.vectors cimport Masks

cdef enum:
    UPPER = 1
    LOWER = 2
    LETTER = UPPER | LOWER
    MARK = 4
    NUMBER = 8
    SIGN = 16
    NEWLINE = 32
    BLANK = 64
    SPACE = NEWLINE | BLANK
    OTHER = 128

cdef struct Text:
    const byte* data
    size_t size
    const byte* classes


cdef class ClassScanner(Splitter):
    cdef bytes _classes
    cdef const byte* classes
    # How many of a text's last matches may change if the text goes on. The default, 0, means any number.
    cdef size_t open_matches
    # If set, `masks.apostrophe` holds only the apostrophes that start a contraction, in either case.
    cdef bint has_contractions
    # The end of the match at `start`, or `start` if there is none.
    cdef size_t match(self, const Text* text, size_t start) noexcept nogil
    # The starts of the matches in 64 bytes that begin with one. It adds to `masks.odd` the bytes that
    # it cannot judge, and `match` takes over before the first of those.
    cdef uint64_t starts(self, Masks* masks) noexcept nogil
    cdef size_t scan_ascii(self, const Text* text, size_t start, Spans* spans) noexcept nogil


cdef inline byte class_at(const Text* text, size_t at) noexcept nogil:
    return text.classes[read_character(text.data, &at)] if at < text.size else 0


cdef inline size_t after(const Text* text, size_t at) noexcept nogil:
    return at + character_size(text.data[at])


cdef inline size_t before(const Text* text, size_t at) noexcept nogil:
    return character_start(text.data, at - 1)


cdef inline size_t run_end(const Text* text, size_t start, byte bits) noexcept nogil:
    cdef size_t following = start
    while start < text.size and text.classes[read_character(text.data, &following)] & bits:
        start = following
    return start


cdef inline size_t spaced_run_end(const Text* text, size_t start, byte bits) noexcept nogil:
    cdef size_t first = start + (text.data[start] == c' '), end = run_end(text, first, bits)
    return end if end > first else start


cdef inline size_t number_end(const Text* text, size_t start, size_t most) noexcept nogil:
    while most and class_at(text, start) & NUMBER:
        start, most = after(text, start), most - 1
    return start


cdef inline size_t contraction_end(const Text* text, size_t start, bint ignore_case) noexcept nogil:
    if start + 1 >= text.size or text.data[start] != c"'":
        return start
    cdef byte fold = 0x20 if ignore_case else 0
    cdef byte first = text.data[start + 1] | fold
    cdef byte second = text.data[start + 2] | fold if start + 2 < text.size else 0
    if first in b"stmd":
        return start + 2
    if ignore_case and text.data[start + 1] == 0xC5 and text.data[start + 2] == 0xBF:  # the long s
        return start + 3
    return start + 3 if (first in b"rv" and second == c'e') or first == second == c'l' else start


cdef inline size_t spaces_end(const Text* text, size_t start) noexcept nogil:
    cdef size_t end = run_end(text, start, SPACE)
    return before(text, end) if after(text, start) < end < text.size else end


cdef inline size_t lines_or_spaces_end(const Text* text, size_t start) noexcept nogil:
    cdef size_t end = run_end(text, start, SPACE)
    while end > start and text.data[end - 1] not in b"\r\n":
        end -= 1
    return end if end > start else spaces_end(text, start)


# In a mask, `bits << 1` stands for "the byte before is" and `bits >> 1` for "the byte after is".

cdef inline uint64_t firsts(uint64_t bits) noexcept nogil:
    """The first byte of each run."""
    return bits & ~(bits << 1)


cdef inline uint64_t signs(const Masks* masks) noexcept nogil:
    return ~(masks.letter | masks.digit | masks.white)


cdef inline uint64_t contractions(const Masks* masks) noexcept nogil:
    """Where one may start."""
    return masks.apostrophe & (masks.letter | masks.odd) >> 1


cdef inline uint64_t number_starts(uint64_t digits, size_t most) noexcept nogil:
    r"""Where `\p{N}{1,most}` starts."""
    cdef uint64_t starts = 0, group = firsts(digits), far_in = digits
    cdef size_t i
    if most == 1:
        return digits
    for i in range(1, most):
        far_in &= digits << i
    while group:
        starts |= group
        group = group << most & far_in
    return starts


cdef inline uint64_t led_starts(const Masks* masks) noexcept nogil:
    r"""Where `[^\r\n\p{L}\p{N}]?\p{L}+| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+` starts."""
    cdef uint64_t blank = masks.white & ~masks.newline
    cdef uint64_t sign_starts = firsts(signs(masks)) & ~(masks.space << 1)
    cdef uint64_t word_starts = firsts(masks.letter) & ~((blank | sign_starts) << 1)
    # Adding a bit to the start of a run clears the run. These newlines belong to the signs before them.
    cdef uint64_t taken = masks.newline & ~(masks.newline + (masks.newline & signs(masks) << 1))
    cdef uint64_t last_blanks = blank & ~(masks.white >> 1)
    cdef uint64_t indents = blank & masks.newline << 1
    if indents:
        indents &= spread_back(last_blanks, blank)
    return sign_starts | word_starts | firsts(masks.white & ~taken) | last_blanks | indents


cdef inline uint64_t spread_back(uint64_t ends, uint64_t runs) noexcept nogil:
    """Those of the runs that end at one of the `ends`."""
    cdef int distance = 1
    while distance < 64:
        ends |= ends >> distance & runs
        runs &= runs >> distance
        distance *= 2
    return ends
