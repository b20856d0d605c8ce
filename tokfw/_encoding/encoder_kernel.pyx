"""Reads inputs into rows, and gives those as encodings, as a flat buffer or as matrices.

This is the compiled copy of `Encoder`. It gathers views of the texts while it has the GIL. Then, without it,
it takes each sequence through the engine and truncates each input at once, so that only the ids that are
kept pile up. template_kernel.pyx truncates a row and lays it out.

Invariant: the rows of a chunk lie end to end, so the last bound of one row is the first of the next.

The chunk ["a b", ("c", "d e")] gives the ids of a, b, c, d and e, with the bounds 0, 2, 3, 5. Its rows have
1 and 2 sequences, so the first has the bounds 0, 2 and the second 2, 3, 5.
"""

cimport cython
from cpython.array cimport array, resize_smart
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_Check, PyUnicode_GET_LENGTH
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from tokfw._encoding.frame_kernel cimport new_encoding, seed_of, texts_of
from tokfw._encoding.template_kernel cimport Cells, Row, Template
from tokfw._engine.lists cimport Shared
from tokfw._engine.runner cimport ALL, Runner, Worker, number_of
from tokfw._engine.strings cimport Utf8
from tokfw.kernel.buffers cimport Ints, put_int, reserve

from tokfw._encoding.encoder import ARRAY_FIELDS

cdef enum:
    # For fewer ids, getting the GIL back can take longer than copying them.
    WORTH_THE_GIL = 1 << 14


class Declined(Exception):
    """The input is for the definition: it is in error, or it is a rare case that has no copy here."""


@cython.final
cdef class EncoderKernel:
    """Reads items as `Encoder` does. In a worker, `numbers` holds the bounds of the rows."""

    cdef Runner runner
    cdef Shared shared_ids
    # For the fewest and for the most sequences that an item may have. Nothing lies between them.
    cdef Template fewest, most
    cdef bint of_words, split_special, samples, pads
    cdef int place
    cdef object reader, layout, definition

    def __cinit__(self, Runner runner not None, reader, layout, definition):
        self.runner, self.shared_ids = runner, runner.lists.shared_ids
        self.fewest = Template(layout, min(layout.templates))
        self.most = Template(layout, max(layout.templates))
        self.of_words, self.split_special = reader.takes_words, reader.split_special
        self.samples, self.pads = reader.samples, layout.padding is not None
        self.place = number_of(reader.place)
        self.reader, self.layout, self.definition = reader, layout, definition

    def encode(self, text, pair, seed):
        """As `Encoder.encode`."""
        if seed is not None:
            seed = self.reader.as_seed(seed)
        if self.of_words:
            item = (as_tuple(text),) if pair is None else (as_tuple(text), as_tuple(pair))
        elif pair is not None:
            item = (text, pair)
        else:
            item = text if PyUnicode_Check(text) else (text,)  # a tuple must not pass for a pair
        cdef Worker worker = self.runner.borrow(self.split_special, False)
        cdef uint32_t count = self.gather(worker, item)
        cdef uint64_t first_seed = 0
        if count and self.samples:
            first_seed = self.reader.first_seed(seed, texts_of(item))
        if not (count and self.read_gathered(worker, &count, &first_seed, 1)):
            self.runner.give_back(worker)
            return self.definition(text, pair, seed)
        cdef Template template = self.template_for(count)
        cdef Row row = Row(worker.work.tokens.values.data, worker.numbers.data)
        cdef size_t padded_to = self.layout.padded_length(template.length(row.bounds)) if self.pads else 0
        encoding = self.encoding(item, first_seed, template, row, padded_to)
        self.runner.give_back(worker)
        return encoding

    def read(self, list items not None, seed):
        """The rows of a chunk, whose list nobody else may have."""
        cdef Rows rows = Rows.__new__(Rows, self, items)
        cdef Worker worker = self.runner.borrow(self.split_special, False)
        cdef uint32_t count = 1
        for item in items:
            count = self.gather(worker, item)
            if not count:
                break
            if self.samples:
                rows.seeds[rows.counts.size] = self.reader.first_seed(seed, texts_of(item))
            put_int(&rows.counts, count)
        cdef bint is_read = count and self.read_gathered(worker, rows.counts.data, rows.seeds, len(items))
        if is_read:
            rows.take(worker)
        self.runner.give_back(worker)
        if not is_read:
            raise Declined
        return rows

    cdef inline Template template_for(self, size_t count):
        return self.fewest if count == self.fewest.count else self.most

    cdef Py_ssize_t gather(self, Worker worker, item) except -1:
        """Returns the number of the item's sequences, or 0 if it is not what the layout takes."""
        if type(item) is not tuple:
            return self.fewest.count == 1 and worker.gather(item, self.of_words)
        cdef size_t count = len(<tuple>item)
        if count != self.fewest.count and count != self.most.count:
            return 0
        for sequence in <tuple>item:
            if not worker.gather(sequence, self.of_words):
                return 0
        return count

    cdef int read_gathered(
        self, Worker worker, const uint32_t* counts, const uint64_t* seeds, size_t rows
    ) except -1:
        """Reads rows that have these numbers of sequences and first seeds. Returns False to decline."""
        cdef int is_read
        try:
            if not self.runner.frees_the_gil(worker):
                return self.read_rows(worker, counts, seeds, rows)
            with nogil:
                is_read = self.read_rows(worker, counts, seeds, rows)
            return is_read
        except UnicodeEncodeError as error:
            if error.object:  # a plugin's own error, which may have left the worker in any state
                raise
            return False

    cdef int read_rows(
        self, Worker worker, const uint32_t* counts, const uint64_t* seeds, size_t rows
    ) except -1 nogil:
        cdef size_t row
        cdef bint is_read = True
        reserve(&worker.numbers, worker.sequences.size)
        put_int(&worker.numbers, 0)
        for row in range(rows):
            if counts[row] == self.fewest.count:
                is_read = self.read_row(worker, self.fewest, seeds[row])
            else:
                is_read = self.read_row(worker, self.most, seeds[row])
            if not is_read:
                break
        return is_read

    cdef int read_row(self, Worker worker, Template template, uint64_t seed) except -1 nogil:
        """As `Encoder._read`, and then truncates."""
        cdef Ints* ids = &worker.work.tokens.values
        cdef size_t first = worker.numbers.size - 1
        cdef uint32_t* bounds = worker.numbers.data + first
        if self.read_sequences(worker, first, template.count, template.tokens_needed, seed) > 1:
            ids.size = bounds[0]
            self.read_sequences(worker, first, template.count, ALL, seed)
        worker.numbers.size += template.count
        return ids.size <= UINT32_MAX and template.truncate(ids, bounds)

    cdef Py_ssize_t read_sequences(
        self, Worker worker, size_t first, size_t count, size_t most, uint64_t seed
    ) except -1 nogil:
        """Sets the bounds of the sequences, and returns how many of them have `most` tokens or more."""
        cdef uint32_t* bounds = worker.numbers.data
        cdef size_t i, overlong = 0
        for i in range(first, first + count):
            self.runner.read(worker, i, self.place, most, seed_of(i - first, seed))
            bounds[i + 1] = worker.work.tokens.values.size
            overlong += bounds[i + 1] - bounds[i] >= most
        return overlong

    cdef object encoding(self, item, uint64_t seed, Template template, Row row, size_t padded_to):
        ids = template.id_list(row, padded_to, self.shared_ids)
        return new_encoding(ids, self.reader, template, item, seed, row.bounds, padded_to)


@cython.final
cdef class Rows:
    """The truncated ids of a chunk's items. `shortest` and `longest` count the template's tokens too."""

    cdef EncoderKernel kernel
    cdef list items
    cdef Ints ids, bounds, counts  # `counts` has the number of sequences in each row
    cdef uint64_t* seeds  # the first seed of each row
    cdef size_t shortest, total
    cdef readonly size_t longest

    def __cinit__(self, EncoderKernel kernel not None, list items not None):
        self.kernel, self.items = kernel, items
        self.seeds = <uint64_t*>calloc(len(items) + 1, sizeof(uint64_t))
        if not self.seeds:
            raise MemoryError

    def __dealloc__(self):
        free(self.ids.data)
        free(self.bounds.data)
        free(self.counts.data)
        free(self.seeds)

    cdef int take(self, Worker worker) except -1:
        copy_ints(&self.ids, &worker.work.tokens.values)
        copy_ints(&self.bounds, &worker.numbers)
        cdef Row row = Row(self.ids.data, self.bounds.data)
        cdef size_t i, length
        for i in range(self.counts.size):
            length = self.kernel.template_for(self.counts.data[i]).length(row.bounds)
            self.shortest = min(self.shortest, length) if i else length
            self.longest, self.total = max(self.longest, length), self.total + length
            row.bounds += self.counts.data[i]
        return 0

    def encodings(self, size_t padded_to):
        cdef Row row = Row(self.ids.data, self.bounds.data)
        cdef list encodings = []
        cdef size_t i
        for i in range(self.counts.size):
            template = self.kernel.template_for(self.counts.data[i])
            encodings.append(self.kernel.encoding(self.items[i], self.seeds[i], template, row, padded_to))
            row.bounds += self.counts.data[i]
        return encodings

    def add_to(self, array ids not None, array bounds not None):
        """Appends the rows, unpadded, to the arrays of `encode_batch_flat`, which nobody else has yet."""
        cdef size_t at = len(ids), first_row = len(bounds)
        resize_smart(ids, at + self.total)
        resize_smart(bounds, first_row + self.counts.size)
        cdef int64_t* ends = <int64_t*>bounds.data.as_voidptr + first_row
        if self.total < WORTH_THE_GIL:
            self.write_flat(ids.data.as_uints, at, ends)
        else:
            with nogil:
                self.write_flat(ids.data.as_uints, at, ends)

    cdef void write_flat(self, uint32_t* ids, size_t at, int64_t* ends) noexcept nogil:
        cdef Row row = Row(self.ids.data, self.bounds.data)
        cdef size_t i
        for i in range(self.counts.size):
            if self.counts.data[i] == self.kernel.fewest.count:
                at += self.kernel.fewest.write_ids(row, ids + at)
            else:
                at += self.kernel.most.write_ids(row, ids + at)
            ends[i] = at
            row.bounds += self.counts.data[i]

    cdef void write_cells(self, const Cells* cells, size_t first_row) noexcept nogil:
        cdef Row row = Row(self.ids.data, self.bounds.data)
        cdef size_t i
        for i in range(self.counts.size):
            if self.counts.data[i] == self.kernel.fewest.count:
                self.kernel.fewest.write_padded(row, cells, (first_row + i) * cells.width)
            else:
                self.kernel.most.write_padded(row, cells, (first_row + i) * cells.width)
            row.bounds += self.counts.data[i]


@cython.final
cdef class Matrices:
    """The result of `encode_arrays`, with room for the rows of these chunks. `fill` writes those of one.

    Nobody may change `by_name` until all are written, since it keeps the memory of `cells` alive.
    """

    cdef readonly dict by_name
    cdef readonly size_t size  # the number of cells in each matrix
    cdef dict first_rows
    cdef Cells cells

    def __cinit__(self, list chunks not None, layout, numpy):
        cdef Rows rows
        cdef size_t height = 0, shortest = <size_t>-1, longest = 0, width
        self.first_rows = {}
        for rows in chunks:
            self.first_rows[rows] = height
            height += rows.counts.size
            shortest, longest = min(shortest, rows.shortest), max(longest, rows.longest)
        width = max(shortest, <size_t>layout.padded_length(longest))
        if not height or longest > width:
            raise Declined
        self.by_name = {name: numpy.empty((height, width), numpy.int64) for name in ARRAY_FIELDS}
        self.size, self.cells.width = height * width, width
        ids, mask, type_ids = self.by_name.values()
        self.cells.ids, self.cells.mask = cells_of(ids, self.size), cells_of(mask, self.size)
        self.cells.type_ids = cells_of(type_ids, self.size)
        if shortest < width:
            self.cells.pad_id, _, self.cells.pad_type_id = layout.pad_token

    def fill(self, Rows rows not None):
        cdef size_t first_row = self.first_rows[rows]
        if rows.counts.size * self.cells.width < WORTH_THE_GIL:
            rows.write_cells(&self.cells, first_row)
        else:
            with nogil:
                rows.write_cells(&self.cells, first_row)


cdef int64_t* cells_of(matrix, size_t count) except? NULL:
    """The memory of a matrix that has at least `count` int64 cells. The caller keeps the matrix alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(matrix, &view, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS)
    cdef int64_t* cells = <int64_t*>view.buf
    cdef size_t size = view.len
    PyBuffer_Release(&view)
    if size < count * sizeof(int64_t):
        raise ValueError("the matrix is too small")
    return cells


cdef inline int copy_ints(Ints* copy, const Ints* ints) except -1:
    reserve(copy, ints.size)
    if ints.size:
        memcpy(copy.data, ints.data, ints.size * sizeof(uint32_t))
    copy.size = ints.size
    return 0


cdef inline object as_tuple(words):
    """A copy of a list of words. Anything else is left as it is, for `gather` to decline."""
    return tuple(<list>words) if type(words) is list else words


def size_of(item):
    """The number of characters in an item, with one more for each text, since an empty one takes time too."""
    return characters_in(item, 2)


def fit_in(list items not None, size_t most):
    """Whether the items' sizes add up to no more than `most`. It reads only the start of a large batch."""
    cdef size_t size = 0
    for item in items:
        size += characters_in(item, 2)
        if size > most:
            return False
    return True


cdef size_t characters_in(value, int depth) noexcept:
    cdef size_t size = 0
    if PyUnicode_Check(value):
        return PyUnicode_GET_LENGTH(value) + 1
    if isinstance(value, Utf8):
        return (<Utf8>value).size + 1
    if depth and type(value) is tuple:
        for part in <tuple>value:
            size += characters_in(part, depth - 1)
    return size
