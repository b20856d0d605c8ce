"""The compiled copy of `tokfw.text.trim_spaces`, for all the tokens of a window at once.

Each space at either end of a token's spelling takes one character off that end of its span, and a span
never grows. So "Ġcat" at (3, 7) becomes (4, 7).
"""

from cpython.array cimport array
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport is_space, length_of


cdef class SpaceTrimmer:
    """The kernel of a post-processor has `trim_spans`: its `trim`, for each token of a window."""

    interface = INTERFACE

    cdef bint has_prefix_space

    def __init__(self, has_prefix_space):
        self.has_prefix_space = has_prefix_space

    def trim_spans(self, list tokens not None, array starts not None, array ends not None):
        """Changes two `array("I")` in place. The first token and each that starts at 0 is `first`."""
        cdef Py_ssize_t i, length, leading, trailing, start, end
        cdef unsigned int kind
        cdef void* data
        if not starts.typecode == ends.typecode == "I" or not len(tokens) == len(starts) == len(ends):
            raise ValueError('starts and ends must each be an array("I") with an item for each token')
        for i in range(len(tokens)):
            token = tokens[i]
            length, kind, data = length_of(token), PyUnicode_KIND(token), PyUnicode_DATA(token)
            leading = trailing = 0
            while leading < length and is_blank(PyUnicode_READ(kind, data, leading)):
                leading += 1
            while trailing < length and is_blank(PyUnicode_READ(kind, data, length - 1 - trailing)):
                trailing += 1
            start, end = starts.data.as_uints[i], ends.data.as_uints[i]
            if not (self.has_prefix_space and leading == 1 and (i == 0 or start == 0)):
                start = min(start + leading, end)
            starts.data.as_uints[i] = start
            ends.data.as_uints[i] = max(end - trailing, start) if trailing <= end else end


cdef inline bint is_blank(Py_UCS4 character) noexcept:
    if 0x21 <= <unsigned int>character <= 0x7E:  # visible ASCII, which most characters are
        return False
    return character == "Ġ" or is_space(character)
