from libc.stdint cimport uint32_t, uint64_t

from tokfw._encoding.template_kernel cimport Template


cdef object new_encoding(
    list ids, reader, Template template, item, uint64_t seed, const uint32_t* bounds, size_t padded_to
)


cdef inline uint64_t seed_of(uint64_t sequence, uint64_t first) noexcept nogil:
    """As `sources.seed_of`."""
    return first + (sequence << 32)


cdef inline tuple texts_of(item):
    return item if type(item) is tuple else (item,)
