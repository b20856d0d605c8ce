"""The kernel interface: a class for each thing that a component does to text.

Text is valid UTF-8 that is not empty, and positions count its bytes. Many threads call one kernel at
once, without the GIL. The engine does not check what a kernel writes.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from tokfw.kernel.buffers cimport Bytes, Ints, Span, Spans, byte, copy_padded, put_int, put_span, reserve

cdef enum:
    # Raised with each change to a .pxd of this package. A kernel's class sets `interface = INTERFACE`.
    INTERFACE = 2
    # A model's answer when the word is for its Python twin, such as one that is an error.
    DECLINED = 1
    # In an id: the token shows the text that it covers, and not the vocabulary's spelling.
    VERBATIM = 1 << 29
    # In bytes, before and after any rewriting. Positions and edges then fit in 31 bits.
    LONGEST_TEXT = (1 << 30) - 1


cdef int refuse_size(size_t size) except -1 nogil
cdef int refuse_growth() except -1 nogil


cdef inline int check_size(size_t size) except -1 nogil:
    return refuse_size(size) if size > LONGEST_TEXT else 0


cdef struct Edits:
    # A text being rewritten. `text` holds the new text for `source[:done]`.
    const byte* source
    size_t done
    bint changed
    Bytes text
    # Where offsets are wanted: the span of each edit in the source, and in the new text.
    bint tracking
    Spans old, new
    Spans scratch  # for the kernel's own use
    size_t limit  # the size that the new text must stay below, or 0 for none


cdef inline int check_growth(const Edits* edits, size_t size) except -1 nogil:
    """Raises if the new text may not reach this size. `put_edit` calls it."""
    return refuse_growth() if 0 < edits.limit <= size else check_size(size)


cdef inline int put_edit(
    Edits* edits, size_t start, size_t end, const byte* new, size_t size
) except -1 nogil:
    """As `yield Edit(start, end, new)`."""
    cdef size_t kept = start - edits.done, at = edits.text.size + kept
    check_growth(edits, at + size)
    reserve(&edits.text, kept + size)
    cdef byte* out = edits.text.data + at
    copy_padded(out - kept, edits.source + edits.done, kept)
    if 0 < size <= 3:  # one character, most often
        out[0], out[size >> 1], out[size - 1] = new[0], new[size >> 1], new[size - 1]
    else:
        memcpy(out, new, size)
    edits.text.size, edits.done, edits.changed = at + size, end, True
    if edits.tracking:
        put_span(&edits.old, start, end)
        put_span(&edits.new, at, at + size)
    return 0


cdef struct Tokens:
    # Ids, or where offsets are wanted, an id and two edges for each token. An edge is twice the position
    # of a byte: the start of that byte's character, or with one added, its end.
    Ints values
    bint tracking
    Bytes scratch
    uint64_t seed  # for a model that samples: the seed of the word at hand


cdef inline int put_token(Tokens* tokens, uint32_t id_, size_t start, size_t end) except -1 nogil:
    """As `Token(id, start, end)`, for a span that is not empty. It grows to whole characters."""
    if not tokens.tracking:
        return put_int(&tokens.values, id_ & ~VERBATIM)
    put_int(&tokens.values, id_)
    put_int(&tokens.values, 2 * start)
    return put_int(&tokens.values, 2 * end - 1)


cdef inline void* scratch(Tokens* tokens, size_t size) except NULL nogil:
    """Memory for the length of one call. Asking for more may move it, and keeps what it holds."""
    reserve(&tokens.scratch, size)
    return tokens.scratch.data


# A call that truncates on the right reads only the start of a long text, if every stage can tell how much
# of its work the rest cannot change. `rewrite_start` and `split_start` get such a start, and return the
# position, between two characters, up to which it is settled. By default that is 0, and all is read.

cdef class Rewriter:
    cdef int rewrite(self, const byte* text, size_t size, Edits* edits) except -1 nogil
    # Puts the edits that any longer text has up to the returned position. None of them reaches past it.
    cdef Py_ssize_t rewrite_start(self, const byte* text, size_t size, Edits* edits) except -1 nogil


cdef class Splitter:
    # Whether its spans always cover the whole text.
    cdef readonly bint gapless
    # Fills an empty array with spans that are in order and not empty.
    cdef int split(self, const byte* text, size_t size, Spans* spans) except -1 nogil
    # Puts the spans that any longer text has, clipped at the returned position. So the last may be a part.
    cdef Py_ssize_t split_start(self, const byte* text, size_t size, Spans* spans) except -1 nogil


cdef class PreTokenizerKernel:
    cdef readonly Rewriter rewriter
    cdef readonly Splitter splitter


cdef class ModelKernel:
    # Cuts a word where no token can reach across, so that its parts are found in the cache. May be None.
    cdef readonly Splitter cutter
    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil
    # Does several words, if that is faster, and sets `ends` to the size of `tokens.values` after each.
    # Returns how many it did. `tokenize` gets the next one, and by default all of them.
    cdef Py_ssize_t tokenize_many(
        self, const byte* text, const Span* words, size_t count, Tokens* tokens, uint32_t* ends
    ) except -1 nogil
