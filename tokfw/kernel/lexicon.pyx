"""Builds the table that lexicon.pxd describes."""

from libc.stdlib cimport free
from libc.string cimport memcpy

from tokfw.kernel.buffers cimport Bytes, length_of, reserve, write_str
from tokfw.kernel.pages cimport free_table, new_table


cdef class Lexicon:
    """Holds a dict of tokens and ids, and has `room` for so many more."""

    def __cinit__(self, vocab, size_t room=0):
        self.room = len(vocab) + room
        # Python's own hash differs in each process, so that no file can be made to collide.
        self.words.size, self.words.seed = 2 + self.room * 3 // 2, <uint64_t>hash("seed")
        self.words.slots = <Entry*>new_table(self.words.size * sizeof(Entry))
        cdef Bytes text = Bytes(NULL, 0, 0)
        try:
            for token, id_ in vocab.items():
                reserve(&text, 4 * length_of(token))
                self.add(text.data, write_str(text.data, token), id_)
        finally:
            free(text.data)

    def __dealloc__(self):
        free_table(self.words.slots, self.words.size * sizeof(Entry))
        free(self.words.records.data)

    cdef int add(self, const byte* text, size_t size, int32_t id_) except -1:
        if not self.room:
            raise OverflowError("the lexicon is full")
        cdef Ints* records = &self.words.records
        cdef Entry key = key_of(&self.words, text, size)
        self.room, key.value = self.room - 1, id_
        if size > SHORT_TOKEN:
            reserve(records, 2 + (size + 3) // 4)
            key.value = records.size
            records.data[records.size], records.data[records.size + 1] = id_, size
            memcpy(records.data + records.size + 2, text, size)
            records.size += 2 + (size + 3) // 4
        entry_of(&self.words, key, text, size)[0] = key
        return 0
