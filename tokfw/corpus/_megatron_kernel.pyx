"""A faster copy of `_megatron.low_halves`."""

from libc.string cimport memcpy


def low_halves(const unsigned char[::1] wide):
    cdef Py_ssize_t i, count = wide.shape[0] // 4
    narrow = bytearray(2 * count)
    cdef char* target = narrow
    cdef const unsigned char* source = &wide[0] if count else NULL
    for i in range(count):
        memcpy(target + 2 * i, source + 4 * i, 2)
    return narrow
