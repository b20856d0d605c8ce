"""Truncation, the template and padding, from flat ids straight into a list, a flat buffer or a matrix.

This is the compiled copy of `truncation.cut` and `Frame.ids`. Truncating works out from the lengths how many
tokens each sequence keeps, and drops the others. What is left of an input is a `Row`. Laying it out walks
the template, where each part stands for a `Run` of ids, and copies the runs into the result. No Python
object is made for a token unless a list is wanted, and only that needs the GIL.

Invariant: the sequences of a row lie end to end, before and after truncation.

Take the pair "a b c d" and "x", with the template [CLS] A [SEP] B [SEP] and a max_length of 6. There is room
for 3 tokens, so the row keeps the ids of a, b and x, with the bounds 0, 2, 3. Its runs are [CLS], a b,
[SEP], x and [SEP]. Padding to 8 puts two pad tokens after them.
"""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memmove, memset

from tokfw._engine.lists cimport items_of
from tokfw._engine.runner cimport ALL

from tokfw._components import Slot


@cython.final
cdef class Template:
    """A `Layout`, for the inputs that have `count` sequences."""

    def __cinit__(self, layout, size_t count):
        cdef tuple parts = layout.templates[count]
        self.parts = <Part*>calloc(len(parts) + 1, sizeof(Part))
        if not self.parts:
            raise MemoryError
        for part in parts:
            if isinstance(part, Slot):
                self.parts[self.size] = Part(part.sequence, 0, part.type_id)
            else:
                self.parts[self.size] = Part(NONE, part.id, part.type_id)
            self.size += 1
        self.special_ids = tuple(getattr(part, "id", None) for part in parts)
        self.layout, self.count, self.room = layout, count, layout.room(count)
        self.cuts_left, self.pads_left = layout.cuts_left, layout.pads_left
        self.tokens_needed = min(layout.tokens_needed(count) or ALL, ALL)
        if layout.truncation is not None:
            self.stride = min(layout.truncation.stride, ALL)
            self.target = {"only_first": 0, "only_second": 1}.get(layout.truncation.strategy, NONE)

    def __dealloc__(self):
        free(self.parts)

    cdef size_t size_of(self, size_t part, const uint32_t* bounds) noexcept nogil:
        """The number of tokens that a part stands for."""
        cdef Py_ssize_t sequence = self.parts[part].sequence
        return 1 if sequence == NONE else bounds[sequence + 1] - bounds[sequence]

    cdef Run run(self, size_t part, Row row) noexcept nogil:
        cdef Py_ssize_t sequence = self.parts[part].sequence
        if sequence == NONE:
            return Run(&self.parts[part].id, 1)
        return Run(row.ids + row.bounds[sequence], self.size_of(part, row.bounds))

    cdef size_t length(self, const uint32_t* bounds) noexcept nogil:
        """As `Frame.length`."""
        cdef size_t part, length = 0
        for part in range(self.size):
            length += self.size_of(part, bounds)
        return length

    cdef bint cut(self, const Py_ssize_t* lengths, Py_ssize_t* keeps) noexcept nogil:
        """As `truncation.cut`, for a pair that does not fit. Returns whether it can be cut.

        A single sequence comes as a pair whose second length is 0.
        """
        cdef Py_ssize_t i, shorter = lengths[0] > lengths[1]
        if self.room < 0:
            return False
        if self.target == NONE or not self.room:
            keeps[shorter] = min(lengths[shorter], self.room // 2)
            keeps[1 - shorter] = self.room - keeps[shorter]
        else:
            keeps[1 - self.target] = lengths[1 - self.target]
            keeps[self.target] = self.room - lengths[1 - self.target]
            if keeps[self.target] <= 0:
                return False
        for i in range(2):
            if 0 < self.stride and keeps[i] <= self.stride and keeps[i] < lengths[i]:
                if keeps[i] or self.count == 1:
                    return False
        return True

    cdef bint truncate(self, Ints* ids, uint32_t* bounds) noexcept nogil:
        """Drops the ids that the last row does not keep. Returns whether it could be cut."""
        if <Py_ssize_t>(bounds[self.count] - bounds[0]) <= self.room:
            return True
        cdef Py_ssize_t[2] lengths = [bounds[1] - bounds[0], bounds[2] - bounds[1] if self.count == 2 else 0]
        cdef Py_ssize_t[2] keeps
        if self.count > 2 or not self.cut(lengths, keeps):
            return False
        cdef size_t i, start = bounds[0], skipped
        for i in range(self.count):
            skipped = lengths[i] - keeps[i] if self.cuts_left else 0
            memmove(ids.data + bounds[i], ids.data + start + skipped, keeps[i] * sizeof(uint32_t))
            bounds[i + 1] = bounds[i] + keeps[i]
            start += lengths[i]
        ids.size = bounds[self.count]
        return True

    cdef list id_list(self, Row row, size_t padded_to, Shared shared_ids):
        """As `Frame.ids`."""
        cdef size_t part, length = self.length(row.bounds), padding = max(padded_to, length) - length
        cdef size_t at = padding if self.pads_left else 0
        cdef Run run
        pad_id = self.layout.pad_token.id if padding else None
        cdef list ids = PyList_New(length + padding)
        repeat(ids, 0 if self.pads_left else length, padding, pad_id)
        for part in range(self.size):
            run = self.run(part, row)
            if self.parts[part].sequence == NONE:
                repeat(ids, at, 1, self.special_ids[part])
            else:
                shared_ids.fill(items_of(ids) + at, run.ids, run.count)
            at += run.count
        return ids

    cdef size_t write_ids(self, Row row, uint32_t* out) noexcept nogil:
        """Writes a row's ids in their template, and returns how many they are."""
        cdef size_t part, at = 0
        cdef Run run
        for part in range(self.size):
            run = self.run(part, row)
            memcpy(out + at, run.ids, run.count * sizeof(uint32_t))
            at += run.count
        return at

    cdef void write_padded(self, Row row, const Cells* cells, size_t at) noexcept nogil:
        """Writes one row of each matrix, from the cell `at` on."""
        cdef size_t i, part, length = self.length(row.bounds), padding = cells.width - length
        cdef size_t padding_at = at if self.pads_left else at + length
        cdef Run run
        at += padding if self.pads_left else 0
        set_cells(cells.ids + padding_at, padding, cells.pad_id)
        set_cells(cells.type_ids + padding_at, padding, cells.pad_type_id)
        set_cells(cells.mask + padding_at, padding, 0)
        set_cells(cells.mask + at, length, 1)
        for part in range(self.size):
            run = self.run(part, row)
            for i in range(run.count):
                cells.ids[at + i] = run.ids[i]
            set_cells(cells.type_ids + at, run.count, self.parts[part].type_id)
            at += run.count


cdef inline void set_cells(int64_t* cells, size_t count, int64_t value) noexcept nogil:
    cdef size_t i
    if not value:  # the commonest case, which the C library does with its widest instructions
        memset(cells, 0, count * sizeof(int64_t))
        return
    for i in range(count):
        cells[i] = value


cdef inline void repeat(list items, size_t start, size_t count, value) noexcept:
    """Sets items of a new list."""
    cdef size_t i
    for i in range(start, start + count):
        Py_INCREF(value)
        PyList_SET_ITEM(items, i, value)


cdef list repeated(value, size_t count):
    cdef list items = PyList_New(count)
    repeat(items, 0, count, value)
    return items
