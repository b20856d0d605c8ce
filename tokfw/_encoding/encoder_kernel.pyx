"""The copy of `Encoder`'s short cut for one plain text. Python's calls cost as much as a line's work."""

cimport cython
from cpython.type cimport PyType_GenericNew

from tokfw._encoding.encoding import Encoding

cdef type ENCODING = Encoding


@cython.final
cdef class Direct:
    cdef object ids, split_special, make_frame, otherwise
    cdef list before, after

    def __cinit__(self, ids, split_special, list before not None, list after not None, make_frame, otherwise):
        self.ids, self.split_special, self.before, self.after = ids, split_special, before, after
        self.make_frame, self.otherwise = make_frame, otherwise

    def encode(self, text, pair):
        cdef list ids
        if pair is not None or not isinstance(text, str):
            return self.otherwise(text, pair)
        try:
            ids = self.ids(text, self.split_special)
        except UnicodeEncodeError:
            return self.otherwise(text, pair)
        if self.before:
            ids[:0] = self.before
        if self.after:
            ids += self.after
        encoding = PyType_GenericNew(ENCODING, None, None)
        encoding.ids, encoding._length = ids, len(ids)
        encoding._make_frame, encoding._given = self.make_frame, text
        return encoding
