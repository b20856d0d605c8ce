"""Decodes by looking up the bytes of each id."""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from tokfw.kernel.buffers cimport Bytes, as_str, byte, put_bytes, reserve

cdef extern from "Python.h":
    PyObject** PySequence_Fast_ITEMS(object sequence)
    bint PyLong_CheckExact(PyObject* value)
    long PyLong_AsLongAndOverflow(PyObject* value, int* overflow)

cdef enum:
    SHORT = 15
    # In the place of a size, which is kept with one added.
    ABSENT = 0
    LONG = SHORT + 2
    SPECIAL = SHORT + 3

cdef struct Entry:
    byte text[SHORT]  # or for one that is LONG or SPECIAL, where its bytes are and their number
    byte size


@cython.final
cdef class Table:
    """`spellings` gives (id, bytes) for the ids that can be decoded so, when they do not stand first."""

    cdef Entry* entries
    cdef size_t id_limit
    cdef Bytes long_texts

    def __cinit__(self, size_t id_limit, spellings, special_ids):
        cdef size_t id_
        cdef bytes text
        cdef uint32_t[2] place
        self.entries, self.id_limit = <Entry*>calloc(id_limit + 1, sizeof(Entry)), id_limit
        if not self.entries:
            raise MemoryError
        for id_, text in spellings:
            if id_ >= id_limit:
                raise IndexError(id_)
            if len(text) <= SHORT and id_ not in special_ids:
                memcpy(self.entries[id_].text, <char*>text, len(text))
                self.entries[id_].size = len(text) + 1
                continue
            place[0], place[1] = self.long_texts.size, len(text)
            put_bytes(&self.long_texts, text, len(text))
            memcpy(self.entries[id_].text, place, sizeof(place))
            self.entries[id_].size = SPECIAL if id_ in special_ids else LONG

    def __dealloc__(self):
        free(self.entries)
        free(self.long_texts.data)

    def text(
        self, list ids not None, Py_ssize_t start, bytes head not None, bint skip_special, bint keep_special
    ):
        """`head` and then the text of `ids[start:]`. None if any is absent, or if they are not UTF-8."""
        cdef Bytes out = Bytes(NULL, 0, 0)
        if start > len(ids):  # another thread has shortened the list
            return None
        try:
            put_bytes(&out, head, len(head))
            items = PySequence_Fast_ITEMS(ids)
            if self.write(items + start, len(ids) - start, &out, skip_special, keep_special):
                return as_str(out.data, out.size)
        except UnicodeDecodeError:
            pass
        finally:
            free(out.data)
        return None

    cdef int write(
        self, PyObject** ids, size_t count, Bytes* out, bint skip_special, bint keep_special
    ) except -1:
        cdef const Entry* entry
        cdef size_t i, id_
        cdef int overflow
        cdef uint32_t[2] place
        reserve(out, 4 * count)
        for i in range(count):
            id_ = PyLong_AsLongAndOverflow(ids[i], &overflow) if PyLong_CheckExact(ids[i]) else -1
            entry = self.entries + min(id_, self.id_limit)
            if ABSENT < entry.size < LONG:
                reserve(out, sizeof(Entry))
                memcpy(out.data + out.size, entry, sizeof(Entry))
                out.size += entry.size - 1
            elif entry.size == LONG or (entry.size == SPECIAL and keep_special):
                memcpy(place, entry.text, sizeof(place))
                put_bytes(out, self.long_texts.data + place[0], place[1])
            elif not (entry.size == SPECIAL and skip_special):
                return False
        return True
