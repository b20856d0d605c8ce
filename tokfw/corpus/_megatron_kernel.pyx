"""Narrows ids from 32 bits to 16: a faster copy of `_megatron.low_halves`.

The ids are little-endian and below 65,536, so each one's first two bytes are all of it: 05 01 00 00 becomes
05 01. The bytes are only moved and never read as numbers, so the machine's own byte order does not matter.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy


def low_halves(const unsigned char[::1] wide):
    cdef Py_ssize_t i, j, count = wide.shape[0] // 4
    narrow = bytearray(2 * count)
    cdef char* target = narrow
    cdef const unsigned char* source = &wide[0] if count else NULL
    cdef uint16_t[32] halves
    cdef uint16_t[16] lows
    for i in range(0, count - 15, 16):  # compilers make vector instructions of a loop of fixed length
        memcpy(halves, source + 4 * i, sizeof(halves))
        for j in range(16):
            lows[j] = halves[2 * j]
        memcpy(target + 2 * i, lows, sizeof(lows))
    for i in range(count - count % 16, count):
        memcpy(target + 2 * i, source + 4 * i, 2)
    return narrow
