"""The compiled copy of `WordLevel`: one look-up of the word's bytes.

With {"cat": 7, "[UNK]": 0}, "cat" gives 7 and "cats" gives 0. A word is always one token. If it is unknown and
the model has no unknown token, the kernel declines it, so that Python raises the error.
"""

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
