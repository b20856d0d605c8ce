"""The compiled copy of `WordLevel`."""

from libc.stdint cimport int32_t

from tokfw.kernel.base cimport DECLINED, INTERFACE, ModelKernel, Tokens, put_token
from tokfw.kernel.buffers cimport byte
from tokfw.kernel.trie cimport NO_VALUE, ROOT, Trie, descend


cdef class WordLevelKernel(ModelKernel):
    interface = INTERFACE

    cdef Trie words
    cdef int32_t unk_id

    def __init__(self, model):
        self.words = Trie(model.vocab.keys(), model.vocab.values())
        self.unk_id = model.vocab.get(model.unk_token, NO_VALUE)

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef int32_t id_ = self.words.nodes[descend(self.words.nodes, ROOT, word, size)].value
        if id_ == NO_VALUE:
            id_ = self.unk_id
        return DECLINED if id_ == NO_VALUE else put_token(tokens, id_, 0, size)
