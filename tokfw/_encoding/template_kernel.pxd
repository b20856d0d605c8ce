from libc.stdint cimport int64_t, uint32_t

from tokfw._engine.lists cimport Shared
from tokfw.kernel.buffers cimport Ints

cdef enum:
    # A part's `sequence` if it is a special token, and the `target` of the strategy "longest_first".
    NONE = -1

cdef struct Part:
    Py_ssize_t sequence
    uint32_t id, type_id

cdef struct Row:
    # The ids of one input. Those of sequence `i` are `ids[bounds[i]:bounds[i + 1]]`.
    const uint32_t* ids
    const uint32_t* bounds

cdef struct Run:
    # The ids that one part of the template stands for.
    const uint32_t* ids
    size_t count

cdef struct Cells:
    # The three matrices of `encode_arrays`, and what their rows are padded with.
    int64_t* ids
    int64_t* mask
    int64_t* type_ids
    size_t width
    uint32_t pad_id, pad_type_id


cdef class Template:
    cdef object layout
    cdef Part* parts
    cdef tuple special_ids  # as Python's ints, by part. They need not be in the vocabulary.
    cdef size_t size, count  # the number of parts, and of sequences
    cdef Py_ssize_t room, stride, target
    cdef size_t tokens_needed
    cdef bint cuts_left, pads_left

    cdef size_t size_of(self, size_t part, const uint32_t* bounds) noexcept nogil
    cdef Run run(self, size_t part, Row row) noexcept nogil
    cdef size_t length(self, const uint32_t* bounds) noexcept nogil
    cdef bint cut(self, const Py_ssize_t* lengths, Py_ssize_t* keeps) noexcept nogil
    cdef bint truncate(self, Ints* ids, uint32_t* bounds) noexcept nogil
    cdef list id_list(self, Row row, size_t padded_to, Shared shared_ids)
    cdef size_t write_ids(self, Row row, uint32_t* out) noexcept nogil
    cdef void write_padded(self, Row row, const Cells* cells, size_t at) noexcept nogil


cdef list repeated(value, size_t count)
