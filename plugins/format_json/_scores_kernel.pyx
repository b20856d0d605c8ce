"""The compiled copy of `read_decimal`'s short cut. A Unigram vocabulary has a decimal for each piece."""

from libc.stdint cimport uint64_t

from tokfw_plugins.format_json import _scores

cdef double[19] POWERS = _scores._POWERS[:19]


def read_decimal(str text not None):
    cdef uint64_t digits = 0
    cdef Py_ssize_t i, point = 0, length = len(text)
    if not 2 < length < 21:
        return _scores.read_decimal(text)
    cdef bint is_negative = text[0] == "-"
    for i in range(is_negative, length):
        if "0" <= text[i] <= "9":
            digits = 10 * digits + <uint64_t>text[i] - ord("0")
        elif text[i] == ".":
            point = i
        else:
            return _scores.read_decimal(text)
    if not point:
        return _scores.read_decimal(text)
    cdef double size = <double>digits / POWERS[length - 1 - point]
    return -size if is_negative else size
