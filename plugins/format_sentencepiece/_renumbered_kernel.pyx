"""The compiled copy of `Renumbered`.

The inner model's kernel cuts the word, and each of its tokens is then rewritten where it lies. The inner
kernel is always asked for spans, because an unknown piece is looked up by its text. A rewritten token is never
longer than the one that was read, so writing never overtakes reading.

If the inner model gives "▁a" the id 5 and has no piece for "é", the word "▁aé" comes back as 5 and the unknown
id. The table turns 5 into the new id of "▁a", and the lexicon is asked for "é".
"""

from array import array

from cpython.array cimport array
from libc.stdint cimport int32_t, uint32_t

from tokfw.kernel.base cimport DECLINED, INTERFACE, VERBATIM, ModelKernel, Tokens, put_token
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.lexicon cimport Lexicon, look_up


cdef class RenumberedKernel(ModelKernel):
    interface = INTERFACE

    cdef ModelKernel inner
    cdef array table  # the new id for each id of the inner model, or -1 to look the text up
    cdef const int32_t* new_ids
    cdef size_t count
    cdef Lexicon lexicon
    cdef int32_t unk_id

    def __init__(self, ModelKernel inner not None, ids, vocab, unk_id):
        self.inner, self.cutter = inner, inner.cutter
        self.table = array("i", [ids.get(id_, -1) for id_ in range(max(ids, default=-1) + 1)])
        self.new_ids, self.count = <const int32_t*>self.table.data.as_ints, len(self.table)
        self.lexicon, self.unk_id = Lexicon(vocab), unk_id

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef size_t first = tokens.values.size, last, at, start, end
        cdef bint tracking = tokens.tracking
        cdef uint32_t id_
        cdef int outcome
        tokens.tracking = True
        try:
            outcome = self.inner.tokenize(word, size, tokens)
        finally:
            tokens.tracking = tracking
        last, tokens.values.size = tokens.values.size, first
        if outcome == DECLINED:
            return DECLINED
        for at in range(first, last, 3):
            start, end = tokens.values.data[at + 1] // 2, tokens.values.data[at + 2] // 2 + 1
            id_ = self.new_id(tokens.values.data[at] & ~VERBATIM, word + start, end - start)
            put_token(tokens, id_, start, end)
        return 0

    cdef inline uint32_t new_id(self, uint32_t id_, const byte* text, size_t size) noexcept nogil:
        cdef int32_t found = self.new_ids[id_] if id_ < self.count else -1
        if found < 0:
            found = look_up(&self.lexicon.words, text, size)
        return self.unk_id if found < 0 else found
