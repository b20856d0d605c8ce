"""Truncation, the template and padding, from flat ids straight into a list, a flat buffer or a matrix.

The work has two steps. Reading takes each sequence through the engine, works out from the lengths how many
tokens each keeps, and drops the others. What is left of an input is a `Row`. Laying out walks the template,
where each part stands for a `Run` of ids, and copies the runs into the result. No Python object is made
for a token until a list of them is wanted, and neither step needs the GIL.

Take the pair "a b c d" and "x", with the template [CLS] A [SEP] B [SEP] and a max_length of 6. There is room
for 3 tokens, so the row keeps the ids of a, b and x, with the bounds 0, 2, 3. Its runs are [CLS], a b,
[SEP], x and [SEP]. Padding to 8 puts two pad tokens after them.

Invariant: the ids of sequence `i` of a row are `ids[bounds[i]:bounds[i + 1]]`, and the rows of a chunk lie
end to end, so the last bound of one is the first of the next.
"""

cimport cython
from cpython.array cimport array, resize_smart
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from cpython.type cimport PyType_GenericNew
from cpython.unicode cimport PyUnicode_Check, PyUnicode_GET_LENGTH
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memmove, memset

from tokfw._engine.lists cimport Shared, items_of
from tokfw._engine.runner cimport ALL, Runner, Worker, number_of
from tokfw._engine.strings cimport Utf8
from tokfw.kernel.buffers cimport Ints, put_int, reserve

from tokfw._components import Slot
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.frames import Frame

cdef type ENCODING = Encoding

cdef enum:
    # A part's `sequence` if it is a special token, and the `target` of the strategy "longest_first".
    NONE = -1
    # For fewer ids, getting the GIL back can take longer than copying them.
    WORTH_THE_GIL = 1 << 14

cdef struct Part:
    Py_ssize_t sequence
    uint32_t id, type_id

cdef struct Row:
    const uint32_t* ids
    const uint32_t* bounds

cdef struct Run:
    const uint32_t* ids
    size_t count


class Declined(Exception):
    """The input is for the definition: it is in error, or it is a rare case that has no copy here."""


@cython.final
cdef class Template:
    """The layout of inputs that have `count` sequences, with their truncation."""

    cdef Part* parts
    cdef tuple special_ids  # as Python's ints, by part. They need not be in the vocabulary.
    cdef size_t size, count
    cdef Py_ssize_t room, stride, target
    cdef size_t tokens_needed
    cdef bint cuts_left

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
        self.count, self.room, self.cuts_left = count, layout.room(count), layout.cuts_left
        self.tokens_needed = min(layout.tokens_needed(count) or ALL, ALL)
        if layout.truncation is not None:
            self.stride = min(layout.truncation.stride, ALL)
            self.target = {"only_first": 0, "only_second": 1}.get(layout.truncation.strategy, NONE)

    def __dealloc__(self):
        free(self.parts)

    cdef inline size_t size_of(self, size_t part, const uint32_t* bounds) noexcept nogil:
        """The number of tokens that a part stands for."""
        cdef Py_ssize_t sequence = self.parts[part].sequence
        return 1 if sequence == NONE else bounds[sequence + 1] - bounds[sequence]

    cdef inline Run run(self, size_t part, Row row) noexcept nogil:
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


@cython.final
cdef class EncoderKernel:
    """Reads items as `Encoder` does. In a worker, `numbers` holds the bounds of the rows."""

    cdef Runner runner
    cdef Shared shared_ids
    # For the fewest and for the most sequences that an item may have. Nothing lies between them.
    cdef Template fewest, most
    cdef bint of_words, split_special, samples, pads, pads_left
    cdef int place
    cdef object reader, layout, definition

    def __cinit__(self, Runner runner not None, reader, layout, definition):
        self.runner, self.shared_ids = runner, runner.lists.shared_ids
        self.fewest = Template(layout, min(layout.templates))
        self.most = Template(layout, max(layout.templates))
        self.of_words, self.split_special = reader.takes_words, reader.split_special
        self.samples = reader.samples
        self.pads, self.pads_left = layout.padding is not None, layout.pads_left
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
        cdef list ids = self.id_list(template, row, padded_to)
        cdef KernelFrame frame = KernelFrame.__new__(KernelFrame)
        frame.kernel, frame.template, frame.item, frame.padded_to = self, template, item, padded_to
        frame.seed = seed
        frame.keep(row.bounds)
        encoding = PyType_GenericNew(ENCODING, None, None)
        encoding.ids, encoding._length, encoding._frame = ids, len(ids), frame
        return encoding

    cdef list id_list(self, Template template, Row row, size_t padded_to):
        """As `Frame.ids`."""
        cdef size_t part, length = template.length(row.bounds), padding = max(padded_to, length) - length
        cdef size_t at = padding if self.pads_left else 0
        cdef Run run
        pad_id = self.layout.pad_token.id if padding else None
        cdef list ids = PyList_New(length + padding)
        repeat(ids, 0 if self.pads_left else length, padding, pad_id)
        for part in range(template.size):
            run = template.run(part, row)
            if template.parts[part].sequence == NONE:
                repeat(ids, at, 1, template.special_ids[part])
            else:
                self.shared_ids.fill(items_of(ids) + at, run.ids, run.count)
            at += run.count
        return ids


@cython.final
@cython.freelist(8)  # one is made for each text
cdef class KernelFrame:
    """Stands in for a `Frame`, and makes the fields that follow from the counts alone.

    Many programs read those for each text. For the other fields it makes the `Frame` itself.
    """

    cdef EncoderKernel kernel
    cdef Template template
    cdef object item, frame
    cdef uint64_t seed
    cdef size_t padded_to
    cdef uint32_t* bounds
    cdef uint32_t[3] bounds_of_pair  # `bounds` points here, unless there are more than two sequences

    def __dealloc__(self):
        if self.bounds != self.bounds_of_pair:
            free(self.bounds)

    cdef int keep(self, const uint32_t* bounds) except -1:
        cdef size_t i, count = self.template.count + 1
        self.bounds = &self.bounds_of_pair[0] if count <= 3 else <uint32_t*>calloc(count, sizeof(uint32_t))
        if not self.bounds:
            raise MemoryError
        for i in range(count):
            self.bounds[i] = bounds[i]
        return 0

    def attention_mask(self):
        return self.padded(repeated(1, self.template.length(self.bounds)), 0)

    def special_tokens_mask(self):
        cdef list mask = []
        cdef size_t part
        for part in range(self.template.size):
            mask += repeated(1 if self.template.parts[part].sequence == NONE else 0, self.size_of(part))
        return self.padded(mask, 1)

    def type_ids(self):
        cdef list type_ids = []
        cdef size_t part
        for part in range(self.template.size):
            type_ids += repeated(self.template.parts[part].type_id, self.size_of(part))
        if <size_t>len(type_ids) >= self.padded_to:
            return type_ids
        return self.padded(type_ids, self.kernel.layout.pad_token.type_id)

    def sequence_ranges(self):
        cdef dict ranges = {}
        cdef size_t part, length = self.template.length(self.bounds)
        cdef size_t at = max(self.padded_to, length) - length if self.kernel.pads_left else 0
        if self.template.count == 1 and not self.kernel.layout.has_template:
            return ranges
        for part in range(self.template.size):
            if self.template.parts[part].sequence != NONE:
                ranges[self.template.parts[part].sequence] = range(at, at + self.size_of(part))
            at += self.size_of(part)
        return ranges

    def overflow(self):
        cdef Py_ssize_t kept = self.bounds[self.template.count] - self.bounds[0]
        return self.full().overflow() if kept == self.template.room else None

    def tokens(self):
        return self.full().tokens()

    def offsets(self):
        return self.full().offsets()

    def word_ids(self):
        """In a list of words, a token's word is the one that it was read from, so this needs no offsets."""
        if not self.kernel.of_words or self.template.cuts_left:
            return self.full().word_ids()
        cdef list word_ids = [], run
        cdef size_t part
        cdef Py_ssize_t sequence
        for part in range(self.template.size):
            sequence = self.template.parts[part].sequence
            if sequence == NONE:
                word_ids.append(None)
                continue
            words, seed = self.item[sequence], seed_of(sequence, self.seed)
            run = self.kernel.runner.word_ids(words, self.kernel.split_special, self.size_of(part), seed)
            if <size_t>len(run) < self.size_of(part):
                return self.full().word_ids()  # it names the fault
            word_ids += run
        return self.padded(word_ids, None)

    cpdef full(self):
        cdef size_t i
        with cython.critical_section(self):
            if self.frame is None:
                kept = [self.bounds[i + 1] - self.bounds[i] for i in range(self.template.count)]
                reader, layout = self.kernel.reader, self.kernel.layout
                self.frame = Frame(reader, layout, texts_of(self.item), self.seed, kept, self.padded_to)
            return self.frame

    cdef inline size_t size_of(self, size_t part) noexcept:
        return self.template.size_of(part, self.bounds)

    cdef list padded(self, list values, filler):
        if <size_t>len(values) >= self.padded_to:
            return values
        cdef list padding = repeated(filler, self.padded_to - len(values))
        return padding + values if self.kernel.pads_left else values + padding


@cython.final
cdef class Rows:
    """The truncated ids of a chunk's items. `shortest` and `longest` count the template's tokens too."""

    cdef EncoderKernel kernel
    cdef list items
    cdef Ints ids, bounds, counts  # `counts` has the number of sequences in each row
    cdef uint64_t* seeds  # the first seed of each row
    cdef readonly size_t shortest, longest
    cdef size_t total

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

    def __len__(self):
        return self.counts.size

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
                at += write_ids(self.kernel.fewest, row, ids + at)
            else:
                at += write_ids(self.kernel.most, row, ids + at)
            ends[i] = at
            row.bounds += self.counts.data[i]

    def fill(self, ids, mask, type_ids, size_t first_row, size_t width):
        """Writes the rows, padded to `width`, into three int64 matrices of that width."""
        cdef Cells cells = Cells(NULL, NULL, NULL, width, 0, 0, self.kernel.pads_left)
        cdef size_t start = first_row * width, stop = start + self.counts.size * width
        if self.longest > width:
            raise ValueError("a row is wider than the matrix")
        if self.shortest < width:
            cells.pad_id, _, cells.pad_type_id = self.kernel.layout.pad_token
        cells.ids, cells.mask = cells_of(ids, stop) + start, cells_of(mask, stop) + start
        cells.type_ids = cells_of(type_ids, stop) + start
        if stop - start < WORTH_THE_GIL:
            self.write_cells(cells)
        else:
            with nogil:
                self.write_cells(cells)

    cdef void write_cells(self, Cells cells) noexcept nogil:
        cdef Row row = Row(self.ids.data, self.bounds.data)
        cdef size_t i
        for i in range(self.counts.size):
            if self.counts.data[i] == self.kernel.fewest.count:
                write_padded(self.kernel.fewest, row, &cells, i * cells.width)
            else:
                write_padded(self.kernel.most, row, &cells, i * cells.width)
            row.bounds += self.counts.data[i]


cdef struct Cells:
    # The three matrices of `encode_arrays`, and how their rows are padded.
    int64_t* ids
    int64_t* mask
    int64_t* type_ids
    size_t width
    uint32_t pad_id, pad_type_id
    bint pads_left


cdef size_t write_ids(Template template, Row row, uint32_t* out) noexcept nogil:
    """Writes a row's ids in their template, and returns how many they are."""
    cdef size_t part, at = 0
    cdef Run run
    for part in range(template.size):
        run = template.run(part, row)
        memcpy(out + at, run.ids, run.count * sizeof(uint32_t))
        at += run.count
    return at


cdef void write_padded(Template template, Row row, const Cells* cells, size_t at) noexcept nogil:
    """Writes one row of each matrix, from the cell `at` on."""
    cdef size_t i, part, length = template.length(row.bounds), padding = cells.width - length
    cdef size_t padding_at = at if cells.pads_left else at + length
    cdef Run run
    at += padding if cells.pads_left else 0
    set_cells(cells.ids + padding_at, padding, cells.pad_id)
    set_cells(cells.type_ids + padding_at, padding, cells.pad_type_id)
    set_cells(cells.mask + padding_at, padding, 0)
    set_cells(cells.mask + at, length, 1)
    for part in range(template.size):
        run = template.run(part, row)
        for i in range(run.count):
            cells.ids[at + i] = run.ids[i]
        set_cells(cells.type_ids + at, run.count, template.parts[part].type_id)
        at += run.count


cdef inline void set_cells(int64_t* cells, size_t count, int64_t value) noexcept nogil:
    cdef size_t i
    if not value:  # the commonest case, which the C library does with its widest instructions
        memset(cells, 0, count * sizeof(int64_t))
        return
    for i in range(count):
        cells[i] = value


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


cdef inline int copy_ints(Ints* copy, const Ints* ints) except -1:
    reserve(copy, ints.size)
    if ints.size:
        memcpy(copy.data, ints.data, ints.size * sizeof(uint32_t))
    copy.size = ints.size
    return 0


cdef inline uint64_t seed_of(uint64_t sequence, uint64_t first) noexcept nogil:
    return first + (sequence << 32)


cdef inline tuple texts_of(item):
    return item if type(item) is tuple else (item,)


cdef inline object as_tuple(words):
    """A copy of a list of words. Anything else is left as it is, for `gather` to decline."""
    return tuple(<list>words) if type(words) is list else words


def size_of(item):
    """The number of characters in an item, with one more for each text, since an empty one takes time too."""
    return characters_in(item, 2)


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
