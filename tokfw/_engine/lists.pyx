"""Makes Python's lists from flat arrays: the compiled copy of `_pipeline.traces.Lists`.

Making and freeing an object takes as long as finding its token did, and sharing one takes a tenth of
that. Ints, strings and tuples cannot change, so each is made once, when it is first needed, and all
lists refer to it. The ids [7, 300, 300] thus become a list with one int twice.
"""

cimport cython
from cpython.array cimport array
from cpython.list cimport PyList_New
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from tokfw.kernel.vectors cimport prefetch

from tokfw._errors import PluginError

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* instance)

cdef enum:
    # Offsets are shared in the first characters of a text, for tokens up to this length. That is at most
    # 8 MB for the process, and covers nearly all tokens of most documents.
    SHARED_STARTS = 1 << 13
    SHARED_LENGTHS = 16
    UNSHARED = SHARED_STARTS * SHARED_LENGTHS
    SHARED_POSITIONS = 1 << 16
    # This many shared objects are fetched from memory together.
    BLOCK = 128


@cython.final
cdef class Shared:
    """For each number below `size`, the object `make(number)`, or with None the number as an int."""

    def __cinit__(self, size_t size, make):
        # One more entry stays empty. A number that is too large is led there, and so to `add`.
        self.objects = <PyObject**>calloc(size + 1, sizeof(PyObject*))
        if not self.objects:
            raise MemoryError
        self.size, self.make = size, make

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.size):
            Py_XDECREF(self.objects[i])
        free(self.objects)

    cdef int fill(self, PyObject** items, const uint32_t* numbers, size_t count) except -1:
        """Sets items of a new list."""
        cdef PyObject** objects = self.objects
        cdef size_t i, size = self.size
        with cython.critical_section(self):
            for i in range(count):  # first all the reads from memory, so that they overlap
                items[i] = objects[min(numbers[i], size)]
                prefetch(items[i])
            try:
                for i in range(count):
                    if not items[i]:
                        items[i] = self.add(numbers[i])
                    Py_INCREF(<object>items[i])
            except BaseException:
                memset(items + i, 0, (count - i) * sizeof(PyObject*))  # the list does not own these yet
                raise
        return 0

    cdef list list_of(self, const uint32_t* numbers, size_t count):
        cdef list items = PyList_New(count)
        self.fill(items_of(items), numbers, count)
        return items

    cdef PyObject* add(self, size_t number) except NULL:
        if number >= self.size:
            raise PluginError(f"the model's kernel returned the id {number}, which is not in its vocabulary")
        if not self.objects[number]:
            made = <object>number if self.make is None else self.make(number)
            if not self.objects[number]:  # another thread may have run meanwhile
                Py_INCREF(made)
                self.objects[number] = <PyObject*>made
        return self.objects[number]


cdef Shared POSITIONS = Shared(SHARED_POSITIONS, None)
cdef Shared OFFSETS = Shared(UNSHARED, None)  # `fill_spans` makes its objects


@cython.final
cdef class Lists:
    """Each array must be an `array("I")`."""

    def __cinit__(self, vocabulary):
        self.shared_ids = Shared(vocabulary.id_limit, None)
        self.shared_spellings = Shared(vocabulary.id_limit, lambda id_: vocabulary.model_tokens.get(id_, ""))

    def ids(self, array ids not None):
        return self.shared_ids.list_of(ids.data.as_uints, len(ids))

    def spellings(self, array ids not None):
        return self.shared_spellings.list_of(ids.data.as_uints, len(ids))

    def offsets(self, array starts not None, array ends not None):
        cdef size_t i, count = min(len(starts), len(ends))
        cdef list offsets = PyList_New(count)
        with cython.critical_section(OFFSETS):  # it guards POSITIONS too
            for i in range(0, count, BLOCK):
                fill_spans(
                    items_of(offsets) + i, starts.data.as_uints + i, ends.data.as_uints + i,
                    min(count - i, <size_t>BLOCK),
                )
        return offsets


cdef int fill_spans(PyObject** items, const uint32_t* starts, const uint32_t* ends, size_t count) except -1:
    """As `Shared.fill`, for a block of offsets."""
    cdef PyObject** objects = OFFSETS.objects
    cdef PyObject* found[BLOCK]
    cdef size_t i, number
    for i in range(count):
        found[i] = objects[span_number(starts[i], ends[i])]
        prefetch(found[i])
    for i in range(count):
        span = <object>found[i] if found[i] else new_span(starts[i], ends[i])
        if not found[i]:
            number = span_number(starts[i], ends[i])
            if number != UNSHARED and not objects[number]:
                Py_INCREF(span)
                objects[number] = <PyObject*>span
        Py_INCREF(span)
        items[i] = <PyObject*>span
    return 0


cdef inline size_t span_number(uint32_t start, uint32_t end) noexcept:
    """A span's place in OFFSETS, or that of the entry that stays empty."""
    cdef bint is_shared = (start < SHARED_STARTS) & (end - start < SHARED_LENGTHS)
    return (end - start) * SHARED_STARTS + start if is_shared else <size_t>UNSHARED


cdef inline object new_span(uint32_t start, uint32_t end):
    span = (position(start), position(end))
    PyObject_GC_UnTrack(<PyObject*>span)  # a tuple of ints is in no cycle, so the collector need not visit it
    return span


cdef inline object position(size_t number):
    if number >= SHARED_POSITIONS:
        return number
    return <object>(POSITIONS.objects[number] if POSITIONS.objects[number] else POSITIONS.add(number))
