"""Parses the long table of a tokenizer.json, its merges or its scored pieces, with no work for the collector.

`json` makes a list for each pair, and the garbage collector visits all those lists again and again while
they are being made. A list of strings and numbers is in no cycle, so these lists are left untracked.

Invariant: the result equals that of `json`. Anything but an array of pairs, each of a string and then of a
string or a decimal, gives None and is left to `json`.

For the text `[["a", "b"], ["ab", -1.5]], ...` the result is `([["a", "b"], ["ab", -1.5]], 26)`.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ, PyUnicode_Substring

from json.decoder import scanstring


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void *)


@cython.final
cdef class Cursor:
    cdef str text
    cdef void *data
    cdef int kind
    cdef Py_ssize_t at, end
    cdef object parse_float

    cdef inline Py_UCS4 peek(self) noexcept:
        """At the end of the text it is NUL, which JSON has nowhere."""
        return PyUnicode_READ(self.kind, self.data, self.at) if self.at < self.end else 0

    cdef inline bint take(self, Py_UCS4 mark) noexcept:
        """Skips white space, and then this mark if it is next."""
        while self.peek() in " \n\r\t":
            self.at += 1
        if self.peek() != mark:
            return False
        self.at += 1
        return True

    cdef inline Py_ssize_t take_digits(self) noexcept:
        cdef Py_ssize_t start = self.at
        while "0" <= self.peek() <= "9":
            self.at += 1
        return self.at - start

    cdef object string(self):
        """The string whose opening quote was just taken."""
        cdef Py_ssize_t start = self.at
        while self.peek() not in '"\\' and self.peek() >= 0x20:
            self.at += 1
        if self.peek() == '"':
            self.at += 1
            return PyUnicode_Substring(self.text, start, self.at - 1)
        try:  # it has an escape, or a fault
            value, self.at = scanstring(self.text, start)
        except ValueError:
            return None
        return value

    cdef object decimal(self):
        """A number such as -1.5. One with an exponent is rare enough to leave to `json`."""
        cdef Py_ssize_t start = self.at
        self.at += self.peek() == "-"
        if self.peek() == "0":
            self.at += 1
        elif not self.take_digits():
            return None
        if self.peek() != ".":
            return None
        self.at += 1
        if not self.take_digits():
            return None
        return self.parse_float(PyUnicode_Substring(self.text, start, self.at))

    cdef list pair(self):
        left = self.string() if self.take("[") and self.take('"') else None
        if left is None or not self.take(","):
            return None
        right = self.string() if self.take('"') else self.decimal()
        if right is None or not self.take("]"):
            return None
        pair = [left, right]
        PyObject_GC_UnTrack(<void *>pair)
        return pair


def read_pairs(str text not None, Py_ssize_t start, Py_ssize_t limit, parse_float):
    """The array of 1 to `limit` pairs that begins at `start`, and the position after it."""
    cdef Cursor cursor = Cursor()
    cursor.text, cursor.data, cursor.kind = text, PyUnicode_DATA(text), PyUnicode_KIND(text)
    cursor.at, cursor.end, cursor.parse_float = max(start, 0), len(text), parse_float
    cdef list pairs = []
    if not cursor.take("["):
        return None
    while len(pairs) < limit and (pair := cursor.pair()) is not None:
        pairs.append(pair)
        if not cursor.take(","):
            return (pairs, cursor.at) if cursor.take("]") else None
    return None
