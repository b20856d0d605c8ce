"""Lends each call a worker, and turns what the stages leave in it into Python's objects."""

cimport cython
from cpython.array cimport array, clone
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

import os

from tokfw._engine.cache cimport Cache, make_room
from tokfw._engine.stages cimport CONTINUING, INSIDE, NEW_WORD, NO_TOKEN, START, Level, Stages, Work
from tokfw._engine.strings cimport Characters, characters_of, to_utf8
from tokfw.kernel.base cimport VERBATIM
from tokfw.kernel.buffers cimport Array, Ints, byte, is_continuation, put_int, reserve
from tokfw.kernel.vectors cimport prefetch

from tokfw._components import Place
from tokfw._errors import PluginError

cdef extern from "Python.h":
    PyObject** PySequence_Fast_ITEMS(object sequence)
    void PyObject_GC_UnTrack(void* instance)

cdef enum:
    # For a shorter text, getting the GIL back can take longer than the work.
    WORTH_THE_GIL = 2048
    # A worker gives back the memory of an array that a long text has grown beyond this many bytes.
    MOST_KEPT = 1 << 22
    SMALL_CALL = 1024
    # Offsets below this share the ints of ids.
    MOST_SHARED = 1 << 16

cdef Py_ssize_t MOST_IDLE = (os.cpu_count() or 1) + 1
cdef array WORDS = array("I")
cdef object AT_START = Place.START, AT_INSIDE = Place.INSIDE


@cython.final
cdef class Worker:
    """The caches and arrays of one call at a time."""

    cdef Work work
    cdef size_t levels
    cdef Cache ids_cache, trace_cache
    # For each byte of the text, the number of its character; or in a batch, where each text's ids end.
    cdef Ints numbers

    def __cinit__(self, size_t levels):
        self.work.levels = <Level*>calloc(levels + 1, sizeof(Level))
        if not self.work.levels:
            raise MemoryError
        self.levels = levels
        make_room(&self.ids_cache)
        make_room(&self.trace_cache)

    def __dealloc__(self):
        cdef size_t i
        self.shrink(0)
        for i in range(self.levels):
            free(self.work.levels[i].window)
        free(self.work.levels)
        free(self.ids_cache.memory)
        free(self.ids_cache.extra.data)
        free(self.trace_cache.memory)
        free(self.trace_cache.extra.data)

    cdef void shrink(self, size_t most) noexcept:
        cdef Level* level
        cdef size_t i
        release(&self.work.text, most)
        release(&self.numbers, most)
        release(&self.work.tokens.values, most)
        release(&self.work.tokens.scratch, most)
        for i in range(self.levels):
            level = self.work.levels + i
            release(&level.spans, most)
            if level.window:
                release(&level.window.side, most)
            release(&level.edits.text, most)
            release(&level.edits.scratch, most)
            release(&level.edits.old, most)
            release(&level.edits.new, most)

    cdef int number_characters(self) except -1:
        self.numbers.size = 0
        reserve(&self.numbers, self.work.text.size)
        cdef const byte* text = self.work.text.data
        cdef uint32_t* numbers = self.numbers.data
        cdef uint32_t number = -1
        cdef size_t i
        for i in range(self.work.text.size):
            number += not is_continuation(text[i])
            numbers[i] = number
        self.numbers.size = self.work.text.size
        return 0

    cdef inline size_t position(self, uint32_t edge) noexcept:
        """An edge of the original text as an offset in characters."""
        if edge >> 1 >= self.work.text.size:  # BASE
            return 0
        return (self.numbers.data[edge >> 1] if self.numbers.size else edge >> 1) + (edge & 1)


cdef inline void release(Array* items, size_t most) noexcept:
    if items.capacity * sizeof(items.data[0]) > most:
        free(items.data)
        items.data, items.size, items.capacity = NULL, 0, 0


@cython.final
cdef class Runner:
    """`Pipeline`'s calls, on compiled `Stages`. With `compiled`, none of them needs the GIL."""

    cdef Stages stages
    cdef bint compiled
    cdef Worker latest
    cdef list idle
    # Making an int takes several times as long as sharing one.
    cdef PyObject** ints
    cdef size_t id_limit

    def __cinit__(self, Stages stages not None, size_t id_limit, bint compiled):
        self.stages, self.compiled, self.idle = stages, compiled, []
        self.ints = <PyObject**>calloc(id_limit + 1, sizeof(PyObject*))
        if not self.ints:
            raise MemoryError
        self.id_limit = id_limit

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.id_limit):
            Py_XDECREF(self.ints[i])
        free(self.ints)

    def ids(self, text, bint split_special, place=AT_START):
        cdef Worker worker = self.borrow(split_special, False)
        self.read(worker, text, place)
        ids = self.as_list(worker.work.tokens.values.data, worker.work.tokens.values.size)
        self.give_back(worker)
        return ids

    def trace(self, text, bint split_special, place, veto):
        """The fields of a `Trace`."""
        cdef Worker worker = self.borrow(split_special, True)
        cdef dict texts = {}

        def veto_at_edges(id_, start, end):
            if not worker.numbers.size:
                worker.number_characters()
            return veto(id_, worker.position(start), worker.position(end))

        worker.work.texts = <PyObject*>texts
        worker.work.veto = NULL if veto is None else <PyObject*>veto_at_edges
        self.read(worker, text, place)
        if worker.work.text.size > characters_of(text).length:
            worker.number_characters()
        trace = self.as_trace(worker, texts)
        self.give_back(worker)
        return trace

    def flat(self, list texts, bint split_special, before, after):
        """The bytes of the texts' ids, end to end, and the number of ids that each text has."""
        cdef Worker worker = self.read_all(texts, split_special, array("I", before), array("I", after))
        cdef const uint32_t* ends = worker.numbers.data
        cdef Ints* values = &worker.work.tokens.values
        cdef size_t i
        counts = [ends[i + 1] - ends[i] for i in range(worker.numbers.size - 1)]
        data = (<char*>values.data)[: values.size * sizeof(uint32_t)] if values.size else b""
        self.give_back(worker)
        return data, counts

    def lists(self, list texts, bint split_special):
        cdef Worker worker = self.read_all(texts, split_special, array("I"), array("I"))
        cdef const uint32_t* ends = worker.numbers.data
        cdef const uint32_t* ids = worker.work.tokens.values.data
        cdef size_t i
        lists = [self.as_list(ids + ends[i], ends[i + 1] - ends[i]) for i in range(worker.numbers.size - 1)]
        self.give_back(worker)
        return lists

    def tally(self, list texts, counts):
        """Counts the texts' ids. `counts()` makes a zeroed array("Q") that all of them fit in."""
        cdef Worker worker = self.read_all(texts, False, array("I"), array("I"))
        cdef array tallies = counts()
        cdef size_t i
        for i in range(worker.work.tokens.values.size):
            tallies.data.as_ulonglongs[worker.work.tokens.values.data[i]] += 1
        self.give_back(worker)

    cdef Worker borrow(self, bint split_special, bint tracking):
        """A worker that an error interrupts is not given back."""
        cdef Worker worker = self.latest
        self.latest = None
        if worker is None:
            worker = self.idle.pop() if self.idle else Worker(self.stages.count)
        worker.work.split_special, worker.work.tokens.tracking = split_special, tracking
        worker.work.veto = NULL
        worker.work.cache = &worker.trace_cache if tracking else &worker.ids_cache
        worker.work.tokens.values.size = worker.numbers.size = 0
        return worker

    cdef give_back(self, Worker worker):
        if worker.work.text.size + worker.work.tokens.values.size + worker.numbers.size > SMALL_CALL:
            worker.shrink(MOST_KEPT)
        self.latest, worker = worker, self.latest
        if worker is not None and len(self.idle) < MOST_IDLE:
            self.idle.append(worker)

    cdef read(self, Worker worker, text, place):
        cdef Characters characters = characters_of(text)
        cdef int where = START if place is AT_START else INSIDE if place is AT_INSIDE else CONTINUING
        if self.compiled and characters.length >= WORTH_THE_GIL:
            with nogil:
                to_utf8(characters, &worker.work.text)
                self.stages.read(&worker.work, where)
        else:
            to_utf8(characters, &worker.work.text)
            self.stages.read(&worker.work, where)

    cdef Worker read_all(self, list texts, bint split_special, array before, array after):
        """No other thread may change the list meanwhile."""
        cdef Worker worker = self.borrow(split_special, False)
        cdef size_t i, length = 0, count = len(texts)
        cdef bytearray room = bytearray(count * sizeof(Characters))
        cdef Characters* views = <Characters*><char*>room
        for i in range(count):
            views[i] = characters_of(texts[i])
            length += views[i].length
        cdef Ints head = Ints(
            before.data.as_uints, len(before), 0), tail = Ints(after.data.as_uints, len(after), 0
        )
        if self.compiled and length >= WORTH_THE_GIL:
            with nogil:
                self.read_each(worker, views, count, head, tail)
        else:
            self.read_each(worker, views, count, head, tail)
        return worker

    cdef int read_each(
        self, Worker worker, const Characters* texts, size_t count, Ints before, Ints after
    ) except -1 nogil:
        cdef Ints* ids = &worker.work.tokens.values
        cdef size_t i, j
        put_int(&worker.numbers, 0)
        for i in range(count):
            for j in range(before.size):
                put_int(ids, before.data[j])
            to_utf8(texts[i], &worker.work.text)
            self.stages.read(&worker.work, START)
            for j in range(after.size):
                put_int(ids, after.data[j])
            put_int(&worker.numbers, ids.size)
        return 0

    cdef PyObject* int_of(self, uint32_t id_) except NULL:
        if id_ >= self.id_limit:
            raise PluginError(f"the model's kernel returned the id {id_}, which is not in its vocabulary")
        if not self.ints[id_]:
            number = <object>id_
            Py_INCREF(number)
            self.ints[id_] = <PyObject*>number
        return self.ints[id_]

    cdef list as_list(self, const uint32_t* ids, size_t count):
        cdef list numbers = PyList_New(count)
        cdef PyObject** ints = self.ints
        cdef PyObject** items = PySequence_Fast_ITEMS(numbers)
        cdef size_t i, limit = self.id_limit
        for i in range(count):  # first all the reads, so that they overlap
            items[i] = ints[min(ids[i], limit)]
            prefetch(items[i])
        try:
            for i in range(count):
                if not items[i]:
                    items[i] = self.int_of(ids[i])
                Py_INCREF(<object>items[i])
        except BaseException:
            memset(items + i, 0, (count - i) * sizeof(PyObject*))
            raise
        return numbers

    cdef tuple as_trace(self, Worker worker, dict texts):
        cdef uint32_t* values = worker.work.tokens.values.data
        cdef size_t i, start, end, count = 0, size = worker.work.tokens.values.size
        for i in range(0, size, 3):
            count += values[i] & (VERBATIM - 1) != NO_TOKEN
        cdef list offsets = PyList_New(count)
        cdef dict texts_by_token = {}
        cdef array words = clone(WORDS, count, False)
        cdef uint32_t id_, word = -1
        count = 0
        for i in range(0, size, 3):
            id_, word = values[i] & (VERBATIM - 1), word + (values[i] & NEW_WORD != 0)
            if id_ == NO_TOKEN:
                continue
            if values[i] & VERBATIM:
                texts_by_token[count] = texts[i]
            start, end = worker.position(values[i + 1]), worker.position(values[i + 2])
            pair = untracked_pair(self.number(start), self.number(end))
            Py_INCREF(pair)
            PyList_SET_ITEM(offsets, count, pair)
            values[count], words.data.as_uints[count] = id_, word  # the ids gather at the front
            count += 1
        return self.as_list(values, count), offsets, words, texts_by_token

    cdef inline object number(self, size_t value):
        if value >= min(self.id_limit, <size_t>MOST_SHARED):
            return value
        return <object>(self.ints[value] if self.ints[value] else self.int_of(value))


cdef inline tuple untracked_pair(first, second):
    """A tuple of numbers that the garbage collector need not visit."""
    cdef tuple pair = (first, second)
    PyObject_GC_UnTrack(<PyObject*>pair)
    return pair
