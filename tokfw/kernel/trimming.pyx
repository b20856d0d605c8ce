"""The compiled copy of `tokfw.text.trim_spaces`."""

from tokfw.kernel.base cimport INTERFACE
from tokfw.kernel.buffers cimport is_space


cdef class SpaceTrimmer:
    """The kernel of a post-processor has `trim_all`: its `trim`, for each token of a sequence."""

    interface = INTERFACE

    cdef bint has_prefix_space

    def __init__(self, has_prefix_space):
        self.has_prefix_space = has_prefix_space

    def trim_all(self, list tokens not None, list offsets not None, firsts):
        """`firsts` holds the indices of the tokens that count as the first."""
        cdef list trimmed = offsets[:]
        cdef Py_ssize_t i, leading, trailing, start, end
        cdef str token
        for i in range(min(len(tokens), len(offsets))):
            token, leading, trailing = str(tokens[i]), 0, 0
            while leading < len(token) and is_blank(token[leading]):
                leading += 1
            while trailing < len(token) and is_blank(token[len(token) - 1 - trailing]):
                trailing += 1
            if leading or trailing:
                start, end = offsets[i]
                if not (self.has_prefix_space and leading == 1 and i in firsts):
                    start = min(start + leading, end)
                trimmed[i] = start, max(end - trailing, start) if trailing <= end else end
        return trimmed


cdef inline bint is_blank(Py_UCS4 character) noexcept:
    return character == "Ġ" or is_space(character)
