"""The compiled copy of `WordLevel`."""

from libc.stdint cimport int32_t

from tokfw.kernel.base cimport DECLINED, INTERFACE, ModelKernel, Tokens, put_token
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.lexicon cimport Lexicon, look_up


cdef class WordLevelKernel(ModelKernel):
    interface = INTERFACE

    cdef Lexicon lexicon
    cdef int32_t unk_id

    def __init__(self, model):
        self.lexicon = Lexicon(model.vocab)
        self.unk_id = model.vocab.get(model.unk_token, -1)

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef int32_t id_ = look_up(&self.lexicon.words, word, size)
        if id_ < 0:
            id_ = self.unk_id
        return DECLINED if id_ < 0 else put_token(tokens, id_, 0, size)
