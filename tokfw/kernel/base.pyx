"""The base classes of kernels. base.pxd describes them."""

from tokfw._errors import InputError
from tokfw._growth import text_grew_too_much

VERSION = INTERFACE


cdef int refuse_size(size_t size) except -1 nogil:
    with gil:
        raise InputError(
            f"a text has, or is rewritten to, {size:,} bytes, and the limit is {LONGEST_TEXT:,}. "
            "Pass it in parts."
        )


cdef int refuse_growth() except -1 nogil:
    with gil:
        raise text_grew_too_much()


cdef class Rewriter:
    """The kernel of a normalizer, or of a pre-tokenizer's `rewrite`."""

    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        raise NotImplementedError("a Rewriter must define rewrite()")

    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil:
        return 0


cdef class Splitter:
    """The kernel of a scanner, or of a pre-tokenizer's `split`."""

    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        raise NotImplementedError("a Splitter must define split()")

    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil:
        return 0


cdef class PreTokenizerKernel:
    """The kernel of a pre-tokenizer. A part that is None leaves the text as it is."""

    def __init__(self, Rewriter rewriter=None, Splitter splitter=None):
        self.rewriter, self.splitter = rewriter, splitter

    @property
    def interface(self):
        parts = [part for part in (self.rewriter, self.splitter) if part is not None]
        return INTERFACE if all(getattr(part, "interface", None) == INTERFACE for part in parts) else None


cdef class ModelKernel:
    """The kernel of a model."""

    def before_alphabet(self):
        """A kernel for byte-level words not yet spelt in the alphabet, or None. It may not decline."""
        return None

    def token_sizes(self):
        """A bytes object with the number of bytes that each id covers, or 0 where that varies; or None.

        Give it only if a word's tokens always cover all of it, end to end. Offsets then follow from the ids.
        """
        return None

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        return DECLINED

    cdef Py_ssize_t tokenize_many(
        self, const byte* text, const Span* words, size_t count, Tokens* tokens, uint32_t* ends
    ) except -1 nogil:
        return 0
