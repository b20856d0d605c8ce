from cpython.object cimport PyObject
from libc.stdint cimport uint32_t

cdef extern from "Python.h":
    PyObject** items_of "PySequence_Fast_ITEMS"(object sequence)


cdef class Shared:
    cdef PyObject** objects
    cdef size_t size
    cdef object make
    cdef int fill(self, PyObject** items, const uint32_t* numbers, size_t count) except -1
    cdef list list_of(self, const uint32_t* numbers, size_t count)
    cdef PyObject* add(self, size_t number) except NULL


cdef class Lists:
    cdef Shared shared_ids, shared_spellings
