"""Kernels that the engine provides itself: for components that have none, and for the byte alphabet."""

from tokfw.kernel.alphabet cimport Spellings, set_spellings, spell
from tokfw.kernel.base cimport Edits, ModelKernel, Rewriter, Splitter, Tokens, put_edit, put_token
from tokfw.kernel.buffers cimport Cursor, Spans, as_str, byte, character_size, put_span, reserve, seek

from tokfw._pipeline.steps import edits_of, spans_of
from tokfw.text import BYTE_ALPHABET


cdef class PythonRewriter(Rewriter):
    """Takes the GIL, asks a component for its edits, and turns their positions from characters into bytes."""

    cdef object component

    def __init__(self, component):
        self.component = component

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef Cursor cursor = Cursor(text, 0, 0)
        cdef size_t at
        with gil:
            for start, end, new in edits_of(self.component, as_str(text, size)):
                data, at = str.encode(new), seek(&cursor, start)
                put_edit(edits, at, seek(&cursor, end), <bytes>data, len(data))
        return 0


cdef class PythonSplitter(Splitter):
    """As `PythonRewriter`, for the spans of a pre-tokenizer."""

    cdef object component

    def __init__(self, component):
        self.component = component

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        cdef Cursor cursor = Cursor(text, 0, 0)
        cdef size_t at
        with gil:
            for start, end in spans_of(self.component, as_str(text, size)):
                at = seek(&cursor, start)
                put_span(spans, at, seek(&cursor, end))
        return 0


cdef class Alphabet(Rewriter):
    """Spells each byte in the byte alphabet, so that " a" gives "Ġa": the copy of `in_alphabet`."""

    cdef Spellings spellings

    def __init__(self):
        set_spellings(&self.spellings, BYTE_ALPHABET)

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        cdef byte[8] spelt
        cdef size_t start = 0, end, length
        edits.limit = 0  # it doubles a text at most, and the next stage counts that
        if not edits.tracking:  # nobody needs the single edits, so write the new text directly
            reserve(&edits.text, 2 * size)
            edits.text.size = spell(&self.spellings, text, size, edits.text.data)
            edits.done, edits.changed = size, True
            return 0
        while start < size:
            end = start + character_size(text[start])
            length = spell(&self.spellings, text + start, end - start, spelt)
            if length > 1:
                put_edit(edits, start, end, spelt, length)
            start = end
        return 0

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        self.rewrite(text, size, edits)
        return size


cdef class WordNumbers(ModelKernel):
    """Stands in for the model when training counts words. Each new word gets the next number from `first`."""

    cdef readonly dict numbers
    cdef size_t first

    def __init__(self, first):
        self.numbers, self.first = {}, first

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        with gil:
            number = self.numbers.setdefault(as_str(word, size), self.first + len(self.numbers))
            return put_token(tokens, number, 0, size)
