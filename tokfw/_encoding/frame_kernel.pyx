"""Makes an `Encoding` for a row, with a cheap stand-in for its `Frame`.

Making a `Frame` takes as long as encoding a line, and most callers read only the ids, or those and the masks.
The stand-in holds just the input and the bounds of its row. It makes the fields that follow from the bounds
itself, and makes the real frame for the others.

Invariant: each field equals that of the real frame.

With the template [CLS] A [SEP] B [SEP] and the bounds 0, 2, 3, the special tokens mask is 1, 0, 0, 1, 0, 1,
whatever the texts are.
"""

cimport cython
from cpython.type cimport PyType_GenericNew
from libc.stdlib cimport calloc, free

from tokfw._encoding.template_kernel cimport NONE, repeated
from tokfw._engine.runner cimport Runner

from tokfw._encoding.encoding import Encoding
from tokfw._encoding.frames import Frame

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* instance)

cdef type ENCODING = Encoding


cdef object new_encoding(
    list ids, reader, Template template, item, uint64_t seed, const uint32_t* bounds, size_t padded_to
):
    cdef KernelFrame frame = KernelFrame.__new__(KernelFrame)
    frame.reader, frame.template, frame.item = reader, template, item
    frame.seed, frame.padded_to = seed, padded_to
    frame.keep(bounds)
    # A list of ids is in no cycle. The garbage collector would visit each id, many times in a large batch.
    PyObject_GC_UnTrack(<void*>ids)
    encoding = PyType_GenericNew(ENCODING, None, None)  # and do what `__init__` would, without a Python call
    encoding.ids, encoding._length, encoding._frame = ids, len(ids), frame
    return encoding


@cython.final
@cython.freelist(8)  # one is made for each text
cdef class KernelFrame:
    """Has the methods of `Frame` that an `Encoding` calls."""

    cdef Template template
    cdef object reader, item, frame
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
        return self.padded(type_ids, self.template.layout.pad_token.type_id)

    def sequence_ranges(self):
        cdef dict ranges = {}
        cdef size_t part, length = self.template.length(self.bounds)
        cdef size_t at = max(self.padded_to, length) - length if self.template.pads_left else 0
        if self.template.count == 1 and not self.template.layout.has_template:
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
        if not self.reader.takes_words or self.template.cuts_left:
            return self.full().word_ids()
        cdef Runner runner = self.reader.pipeline.runner
        cdef list word_ids = [], run
        cdef size_t part
        cdef Py_ssize_t sequence
        for part in range(self.template.size):
            sequence = self.template.parts[part].sequence
            if sequence == NONE:
                word_ids.append(None)
                continue
            words, seed = self.item[sequence], seed_of(sequence, self.seed)
            run = runner.word_ids(words, self.reader.split_special, self.size_of(part), seed)
            if <size_t>len(run) < self.size_of(part):
                return self.full().word_ids()  # it names the fault
            word_ids += run
        return self.padded(word_ids, None)

    cpdef full(self):
        """The `Frame` that this stands in for."""
        cdef size_t i
        with cython.critical_section(self):
            if self.frame is None:
                kept = [self.bounds[i + 1] - self.bounds[i] for i in range(self.template.count)]
                texts = texts_of(self.item)
                self.frame = Frame(self.reader, self.template.layout, texts, self.seed, kept, self.padded_to)
            return self.frame

    cdef inline size_t size_of(self, size_t part) noexcept:
        return self.template.size_of(part, self.bounds)

    cdef list padded(self, list values, filler):
        if <size_t>len(values) >= self.padded_to:
            return values
        cdef list padding = repeated(filler, self.padded_to - len(values))
        return padding + values if self.template.pads_left else values + padding
