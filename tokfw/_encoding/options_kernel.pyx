"""Finds the encoder for a call's options without hashing them.

Hashing seven options takes as long as encoding several words. Most programs pass the very same objects in
each call, as `encode(line, truncation=limit)` does in a loop, and comparing their addresses takes no time.

Invariant: `encoder` is what `find` gives for `options`. Options cannot change, and the tuple keeps them
alive, so no other object can get the address of one. A template can change if it is a list, so a call that
has one is not remembered.
"""

cimport cython
from cpython.object cimport PyObject

from tokfw._engine.lists cimport items_of


@cython.final
cdef class LastOptions:
    cdef object find, encoder
    cdef tuple options

    def __cinit__(self, find):
        self.find, self.options = find, (object(),) * 6  # no call has these

    def find_encoder(self, unit, of_words, add_special, split_special, truncation, padding, template):
        cdef PyObject** last
        with cython.critical_section(self):
            last = items_of(self.options)
            if (
                template is None
                and last[0] == <PyObject*>unit
                and last[1] == <PyObject*>of_words
                and last[2] == <PyObject*>add_special
                and last[3] == <PyObject*>split_special
                and last[4] == <PyObject*>truncation
                and last[5] == <PyObject*>padding
            ):
                return self.encoder
        options = (unit, of_words, add_special, split_special, truncation, padding)
        encoder = self.find(*options, template)
        if template is None:
            with cython.critical_section(self):
                # Freeing the old pair can run Python code, and so another thread. Do that afterwards.
                old = self.options, self.encoder
                self.options, self.encoder = options, encoder
            del old
        return encoder
