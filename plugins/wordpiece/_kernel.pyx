"""The compiled copy of `WordPiece`, which takes the longest piece that fits, again and again.

All pieces lie in one trie. A later piece starts with the prefix "##", so its search begins at the node that
"##" leads to, and no string is built. For "unable", the search from the root finds "un", and the one from "##"
finds "able". The invariant is that the tokens so far spell the word up to `start`. Where no piece goes on from
there, they are all taken back, and the word is one unknown token.
"""

from libc.stdint cimport SIZE_MAX, int32_t, uint32_t

from tokfw.kernel.base cimport DECLINED, INTERFACE, ModelKernel, Tokens, put_token
from tokfw.kernel.buffers cimport byte, is_continuation
from tokfw.kernel.trie cimport NO_VALUE, ROOT, Trie, descend, longest_key


cdef class WordPieceKernel(ModelKernel):
    interface = INTERFACE

    cdef Trie pieces
    cdef uint32_t after_prefix
    cdef int32_t unk_id
    cdef size_t most_characters

    def __init__(self, model):
        cdef bytes prefix = model.continuing_subword_prefix.encode()
        self.pieces = Trie(model.vocab.keys(), model.vocab.values())
        self.after_prefix = descend(self.pieces.nodes, ROOT, prefix, len(prefix))
        self.unk_id = model.vocab.get(model.unk_token, NO_VALUE)
        self.most_characters = min(model.max_input_chars_per_word, SIZE_MAX)

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef size_t start = 0, end = 0, first = tokens.values.size
        cdef int32_t id_
        if size > self.most_characters and characters(word, size) > self.most_characters:
            return self.unknown(size, tokens)
        while start < size:
            id_ = longest_key(self.pieces.nodes, self.after_prefix if start else ROOT, word, start, size, &end)
            if id_ == NO_VALUE:
                tokens.values.size = first
                return self.unknown(size, tokens)
            put_token(tokens, id_, start, end)
            start = end
        return 0

    cdef int unknown(self, size_t size, Tokens* tokens) except -1 nogil:
        return DECLINED if self.unk_id == NO_VALUE else put_token(tokens, self.unk_id, 0, size)


cdef size_t characters(const byte* word, size_t size) noexcept nogil:
    cdef size_t i, count = 0
    for i in range(size):
        count += not is_continuation(word[i])
    return count
