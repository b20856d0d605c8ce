"""Runs the compiled stages for one call, and gives what they leave as flat arrays.

A call borrows a `Worker`, which holds the word caches and all the memory that the stages write to. No two
calls have the same worker at a time, so the stages need no lock. The call first gathers views of its
texts while it has the GIL, and can then read them without it.

A caller may need only the first tokens of a long text. The runner then reads the start of the text, from
which the stages give just the tokens that the rest cannot change, and reads a longer start if those are
too few. For 2 tokens of "the tide goes out", the start "the tide go" is enough: it gives "the" and
" tide", and drops " go", which may be part of a longer word.
"""

cimport cython
from cpython.array cimport array, clone, resize
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_Check
from libc.stdlib cimport calloc, free

import os

from tokfw._engine.cache cimport close_cache, make_room
from tokfw._engine.stages cimport CONTINUING, INSIDE, NEW_WORD, NO_TOKEN, START, Level
from tokfw._engine.strings cimport Utf8, characters_of, check_surrogates, to_utf8
from tokfw.kernel.base cimport VERBATIM, Tokens
from tokfw.kernel.buffers cimport Array, byte, character_start, is_continuation, put_int, reserve

from tokfw._components import Place
from tokfw._pipeline.traces import Trace

cdef enum:
    # For a shorter text, getting the GIL back can take longer than the work.
    WORTH_THE_GIL = 2048
    # A worker gives back the memory of an array that a long text has grown beyond this many bytes.
    MOST_KEPT = 1 << 22
    # After a call with fewer bytes and tokens than this, no array can be that large.
    SMALL_CALL = 1024
    # The first start of a text that is read has this many bytes for each token needed, and a margin for
    # the unsettled words at its end. English prose has about 4.5 bytes in a token, and most text has fewer.
    BYTES_PER_TOKEN = 5
    MARGIN = 128

cdef Py_ssize_t MOST_IDLE = (os.cpu_count() or 1) + 1
cdef array UINTS = array("I")
cdef object AT_START = Place.START, AT_INSIDE = Place.INSIDE


@cython.final
cdef class Worker:
    """The caches and arrays of one call at a time."""

    def __cinit__(self, size_t levels):
        self.work.levels = <Level*>calloc(levels + 1, sizeof(Level))
        if not self.work.levels:
            raise MemoryError
        self.levels = levels
        make_room(&self.ids_cache)
        make_room(&self.trace_cache)
        self.work.ids_cache = &self.ids_cache

    def __dealloc__(self):
        cdef size_t i
        self.shrink(0)
        for i in range(self.levels):
            free(self.work.levels[i].window)
        free(self.work.levels)
        close_cache(&self.ids_cache)
        close_cache(&self.trace_cache)

    cdef int gather(self, sequence, bint of_words) except -1:
        """Adds a text, or a tuple of words, and returns whether it was one. The caller keeps it alive."""
        if not of_words:
            if not gather_text(self, sequence):
                return False
        elif type(sequence) is not tuple:
            return False
        else:
            for word in <tuple>sequence:
                if not gather_text(self, word):
                    return False
        put_int(&self.sequences, self.texts.size // sizeof(Characters))
        return True

    cdef void shrink(self, size_t most) noexcept:
        """Frees each array that has more than `most` bytes."""
        cdef Level* level
        cdef size_t i
        release(&self.work.text, most)
        release(&self.work.known_ids, most)
        release(&self.texts, most)
        release(&self.sequences, most)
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

    cdef int number_characters(self) except -1 nogil:
        """Fills `numbers` with the number of the character that each byte of the text belongs to."""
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


cdef inline int gather_text(Worker worker, text) except -1:
    if not (PyUnicode_Check(text) or isinstance(text, Utf8)):
        return False
    cdef Characters characters = characters_of(text)
    reserve(&worker.texts, sizeof(Characters))
    (<Characters*>(worker.texts.data + worker.texts.size))[0] = characters
    worker.texts.size += sizeof(Characters)
    worker.length += characters.length
    return True


cdef inline void release(Array* items, size_t most) noexcept:
    if items.capacity * sizeof(items.data[0]) > most:
        free(items.data)
        items.data, items.size, items.capacity = NULL, 0, 0


cdef int number_of(place) noexcept:
    """A `Place` as the stages number it."""
    return START if place is AT_START else INSIDE if place is AT_INSIDE else CONTINUING


@cython.final
cdef class Runner:
    """`Pipeline`'s calls, on compiled `Stages`. With `compiled`, none of the stages needs the GIL."""

    def __cinit__(self, Stages stages not None, Lists lists, bint compiled):
        self.stages, self.lists, self.compiled, self.idle = stages, lists, compiled, []

    def ids(self, text, bint split_special, place=AT_START, most=None, uint64_t seed=0):
        cdef Worker worker = self.worker_for(text, split_special, False)
        cdef size_t wanted = ALL if most is None else min(most, ALL)
        cdef int where = number_of(place)
        if self.frees_the_gil(worker):
            with nogil:
                self.read(worker, 0, where, wanted, seed)
        else:
            self.read(worker, 0, where, wanted, seed)
        cdef Ints* values = &worker.work.tokens.values
        ids = self.lists.shared_ids.list_of(values.data, min(values.size, wanted))
        self.give_back(worker)
        return ids

    def trace(self, text, bint split_special, place=AT_START, veto=None, most=None, uint64_t seed=0):
        cdef Worker worker = self.worker_for(text, split_special, True)
        cdef const Characters* texts = <Characters*>worker.texts.data
        cdef size_t i, wanted = ALL if most is None else min(most, ALL)
        cdef int where = number_of(place)
        cdef TraceWriter writer = TraceWriter.__new__(TraceWriter, wanted, type(text) is tuple)
        if veto is not None:
            veto = with_positions(veto, worker)
            worker.work.veto = <PyObject*>veto
        worker.work.texts, worker.work.tokens.seed = <PyObject*>writer.texts_by_value, seed
        for i in range(worker.sequences.data[1]):
            worker.work.tokens.values.size = worker.numbers.size = 0
            if self.compiled and texts[i].length >= WORTH_THE_GIL:
                with nogil:
                    self.read_text(&worker.work, texts[i], where, writer.missing)
            else:
                self.read_text(&worker.work, texts[i], where, writer.missing)
            if texts[i].width and worker.work.tokens.values.size:  # it is not ASCII
                worker.number_characters()
            writer.add(worker, i)
        self.give_back(worker)
        return writer.trace()

    def trace_start(self, str text not None, bint split_special, place=AT_START):
        """The tokens that the stages find for the start of a longer text. Tests hold the kernels to it."""
        cdef Worker worker = self.worker_for(text, split_special, True)
        cdef TraceWriter writer = TraceWriter.__new__(TraceWriter, ALL, False)
        worker.work.texts, worker.work.unfinished = <PyObject*>writer.texts_by_value, True
        to_utf8(characters_of(text), &worker.work.text)
        self.stages.read(&worker.work, number_of(place))
        worker.number_characters()
        writer.add(worker, 0)
        self.give_back(worker)
        return writer.trace()

    def tally(self, list texts, counts):
        """Counts the texts' ids. `counts()` makes a zeroed array("Q") that all of them fit in."""
        cdef tuple held = tuple(texts)
        cdef Worker worker = self.worker_for(held, False, False)
        self.read(worker, 0, START, ALL, 0)
        cdef array tallies = counts()
        cdef size_t i
        for i in range(worker.work.tokens.values.size):
            tallies.data.as_ulonglongs[worker.work.tokens.values.data[i]] += 1
        self.give_back(worker)

    cdef list word_ids(self, tuple words, bint split_special, size_t most, uint64_t seed):
        """For each of the first `most` tokens of a list of words, the position of its word in the list."""
        cdef Worker worker = self.worker_for(words, split_special, False)
        cdef const Characters* texts = <Characters*>worker.texts.data
        cdef Ints* ids = &worker.work.tokens.values
        cdef list word_ids = []
        cdef size_t i
        worker.work.tokens.seed = seed
        for i in range(<size_t>len(words)):
            self.read_text(&worker.work, texts[i], START, most - min(ids.size, most))
            while <size_t>len(word_ids) < min(ids.size, most):
                word_ids.append(i)
        self.give_back(worker)
        return word_ids

    cdef Worker borrow(self, bint split_special, bint tracking):
        """A worker with nothing gathered. One that an error has interrupted must not be given back."""
        cdef Worker worker
        with cython.critical_section(self):
            worker, self.latest = self.latest, None
            if worker is None and self.idle:
                worker = self.idle.pop()
        if worker is None:
            worker = Worker(self.stages.count)
        worker.work.split_special, worker.work.tokens.tracking = split_special, tracking
        worker.work.veto = NULL
        worker.work.cache = &worker.trace_cache if tracking else &worker.ids_cache
        worker.work.tokens.values.size = worker.numbers.size = 0
        worker.texts.size = worker.sequences.size = worker.length = 0
        put_int(&worker.sequences, 0)
        return worker

    cdef int give_back(self, Worker worker) except -1:
        if worker.length + worker.texts.size + worker.work.tokens.values.size > SMALL_CALL:
            worker.shrink(MOST_KEPT)
        with cython.critical_section(self):
            self.latest, worker = worker, self.latest
            if worker is not None and len(self.idle) < MOST_IDLE:
                self.idle.append(worker)
        return 0

    cdef Worker worker_for(self, sequence, bint split_special, bint tracking):
        cdef Worker worker = self.borrow(split_special, tracking)
        if not worker.gather(sequence, type(sequence) is tuple):
            raise TypeError("a text must be a str")
        return worker

    cdef bint frees_the_gil(self, Worker worker) noexcept:
        """Whether to read what the worker has gathered without the GIL."""
        return self.compiled and worker.length >= WORTH_THE_GIL

    cdef int read(
        self, Worker worker, size_t sequence, int place, size_t most, uint64_t seed
    ) except -1 nogil:
        """Appends the ids of a gathered sequence. It may stop once it has `most`."""
        cdef const Characters* texts = <Characters*>worker.texts.data
        cdef size_t i, found, first = worker.work.tokens.values.size
        worker.work.tokens.seed = seed
        for i in range(worker.sequences.data[sequence], worker.sequences.data[sequence + 1]):
            found = 0 if most == ALL else min(worker.work.tokens.values.size - first, most)
            self.read_text(&worker.work, texts[i], place, most - found)
        return 0

    cdef int read_text(self, Work* work, Characters text, int place, size_t most) except -1 nogil:
        """Appends the tokens of a text. It may stop once it has `most`."""
        cdef size_t found, first = work.tokens.values.size
        cdef uint64_t size = <uint64_t>most * BYTES_PER_TOKEN + MARGIN, seed = work.tokens.seed
        cdef uint64_t worth_cutting
        if not most:
            return check_surrogates(text)
        while True:
            worth_cutting = size + size // 4  # for a shorter text, a second try would cost more than is saved
            # Each character has at least one byte, so this many are enough to tell.
            to_utf8(Characters(text.data, min(text.length, worth_cutting), text.width), &work.text)
            work.unfinished = work.text.size >= worth_cutting
            if not work.unfinished:
                return self.stages.read(work, place)
            work.text.size = character_start(work.text.data, size)
            self.stages.read(work, place)
            found = count_tokens(&work.tokens, first)
            if found >= most:
                return check_surrogates(text)
            work.tokens.values.size, work.tokens.seed = first, seed
            size *= 2 if 2 * found >= most else 4


cdef size_t count_tokens(const Tokens* tokens, size_t first) noexcept nogil:
    """The number of tokens that the values from `first` on stand for."""
    cdef size_t i, count = 0
    if not tokens.tracking:
        return tokens.values.size - first
    for i in range(first, tokens.values.size, 3):
        count += tokens.values.data[i] & (VERBATIM - 1) != NO_TOKEN
    return count


@cython.final
cdef class TraceWriter:
    """Builds a `Trace` of up to `most` tokens from the values that the stages leave for each text."""

    cdef array ids, starts, ends, words
    cdef dict texts, texts_by_value
    cdef size_t count, missing
    cdef bint of_words

    def __cinit__(self, size_t most, bint of_words):
        self.ids, self.starts = clone(UINTS, 0, False), clone(UINTS, 0, False)
        self.ends, self.words = clone(UINTS, 0, False), clone(UINTS, 0, False)
        self.texts, self.texts_by_value, self.missing, self.of_words = {}, {}, most, of_words

    cdef int add(self, Worker worker, uint32_t text_number) except -1:
        cdef const uint32_t* values = worker.work.tokens.values.data
        cdef size_t i, size = worker.work.tokens.values.size, count = self.count
        cdef size_t stop = count + min(size // 3, self.missing)
        self.set_size(stop)
        # A word of a list keeps its place in the list as its number, however often the stages cut it.
        cdef uint32_t new_word = 0 if self.of_words else NEW_WORD
        cdef uint32_t id_, word = text_number if self.of_words else <uint32_t>-1
        cdef const uint32_t* numbers = worker.numbers.data if worker.numbers.size else NULL
        cdef size_t text_size = worker.work.text.size
        cdef uint32_t* ids = self.ids.data.as_uints
        cdef uint32_t* starts = self.starts.data.as_uints
        cdef uint32_t* ends = self.ends.data.as_uints
        cdef uint32_t* words = self.words.data.as_uints
        for i in range(0, size, 3):
            if count == stop:
                break
            id_, word = values[i] & (VERBATIM - 1), word + (values[i] & new_word != 0)
            if values[i] & VERBATIM:
                self.texts[count] = self.texts_by_value[i]
            ids[count], words[count] = id_, word
            starts[count] = position(values[i + 1], numbers, text_size)
            ends[count] = position(values[i + 2], numbers, text_size)
            count += id_ != NO_TOKEN
        self.missing -= count - self.count
        self.count = count
        return 0

    cdef int set_size(self, size_t size) except -1:
        if size > <size_t>len(self.ids):
            # A list of words grows the arrays a little at a time, and a text only once.
            size = max(2 * size, <size_t>64) if self.of_words else size
            for column in (self.ids, self.starts, self.ends, self.words):
                resize(<array>column, size)
        return 0

    cdef object trace(self):
        if self.count < <size_t>len(self.ids):
            for column in (self.ids, self.starts, self.ends, self.words):
                resize(<array>column, self.count)
        return tuple.__new__(Trace, (self.ids, self.starts, self.ends, self.words, self.texts))


cdef inline uint32_t position(uint32_t edge, const uint32_t* numbers, size_t text_size) noexcept nogil:
    """An edge of the original text as an offset in characters. ASCII text needs no `numbers`."""
    if edge >> 1 >= text_size:  # BASE: the token was inserted in front of the text
        return 0
    return (numbers[edge >> 1] if numbers else edge >> 1) + (edge & 1)


def with_positions(veto, Worker worker):
    """The stages call a veto with edges, and it expects positions in characters."""

    def veto_at_edges(id_, uint32_t start, uint32_t end):
        cdef size_t size = worker.work.text.size
        if worker.numbers.size != size:
            worker.number_characters()
        return veto(id_, position(start, worker.numbers.data, size), position(end, worker.numbers.data, size))

    return veto_at_edges
