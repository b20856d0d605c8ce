"""A hash table from UTF-8 to ids."""

from libc.stdlib cimport calloc, free

from tokfw.kernel.buffers cimport length_of, put_int, reserve, write_str


cdef class Lexicon:
    def __cinit__(self, vocab):
        cdef Ints* records = &self.words.records
        cdef size_t place = 1
        cdef uint32_t* record
        cdef uint64_t hashed
        put_int(records, 0)
        for token, id_ in vocab.items():
            reserve(records, 2 + length_of(token))
            record = records.data + records.size
            record[0], record[1] = <int32_t>id_, write_str(<byte*>(record + 2), token)
            records.size += 2 + (record[1] + 3) // 4
            self.words.size += 2
        # Python's own seed differs in each process, so that no file can be made to collide.
        self.words.size, self.words.seed = self.words.size + 1, <uint64_t>hash("seed")
        self.words.slots = <Entry*>calloc(self.words.size, sizeof(Entry))
        if not self.words.slots:
            raise MemoryError
        while place < records.size:
            record = records.data + place
            hashed = hash_text(<byte*>(record + 2), record[1], self.words.seed)
            entry_of(&self.words, <byte*>(record + 2), record[1], hashed)[0] = Entry(hashed, place)
            place += 2 + (record[1] + 3) // 4

    def __dealloc__(self):
        free(self.words.slots)
        free(self.words.records.data)
