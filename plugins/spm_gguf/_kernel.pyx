"""The compiled copy of `MergeByScore`, which joins the neighbours that make the piece of the highest score.

That is BPE in other words, so tokfw.kernel.merging does the work. Each way to cut a piece in two becomes a
merge, ranked by the piece's score: "the" gives "t" + "he" and "th" + "e", if those are pieces. The invariant
is that pieces with equal scores have equal ranks, so that the leftmost pair wins a tie, as in Python.
"""

from libc.stdint cimport uint32_t

from operator import itemgetter

from tokfw.kernel.base cimport DECLINED, INTERFACE, Tokens, put_token
from tokfw.kernel.buffers cimport byte, read_character
from tokfw.kernel.merging cimport CharacterIds, Cutter, MergingKernel, Symbol, id_of, set_id
from tokfw.kernel.pairs cimport NO_ID, Merges
from tokfw.kernel.trie cimport NO_VALUE, ROOT, Trie, longest_key

cdef enum:
    WHOLE = NO_ID - 1  # a symbol that no merge takes, for a piece that stays whole


cdef class MergeByScoreKernel(MergingKernel):
    """Raises OverflowError for a model that is too large."""

    interface = INTERFACE

    cdef CharacterIds characters
    cdef Trie whole
    cdef bytes _unused
    cdef const byte* unused
    cdef uint32_t[256] byte_ids
    # A character that is no piece but can be merged into one has an id from `size` on.
    cdef uint32_t size, unk_id

    def __init__(self, model):
        cdef dict all_ids = model.get_vocab(), ids = {piece: all_ids[piece] for piece in model._scores}
        self.size, self.unk_id = len(model.vocab), NO_ID if model.unk_id is None else model.unk_id
        if self.size >= WHOLE - 0x110000:
            raise OverflowError("the model is too large for its kernel")
        unused = bytearray(self.size)
        for id_ in model.unused:
            unused[id_] = True
        self._unused = bytes(unused)
        self.unused = self._unused
        for value in range(256):
            self.byte_ids[value] = all_ids.get(f"<0x{value:02X}>", NO_ID) if model.byte_fallback else NO_ID
        if model.whole:
            self.whole = Trie([model.vocab[id_][0] for id_ in model.whole], model.whole)
        cdef Cutter cutter = Cutter()
        self.read_pieces(sorted(model._scores.items(), key=itemgetter(1), reverse=True), ids, cutter)
        if NO_ID not in list(self.byte_ids):  # else a run of unknown characters is one token, across a cut
            self.cutter = cutter

    cdef read_pieces(self, list scores, dict ids, Cutter cutter):
        cdef str piece
        cdef Py_ssize_t i
        cdef uint32_t rank = 0, left, right
        cdef set lengths = {1, *map(len, ids)}
        self.merges, self.characters, previous = Merges(), CharacterIds(), None
        for piece, score in scores:
            rank, previous = rank + (score != previous), score
            if len(piece) == 1:
                set_id(self.characters.table, ord(piece), ids[piece])
            for i in range(1, len(piece)):
                cutter.join(piece[i - 1], piece[i])
                if i not in lengths or len(piece) - i not in lengths:  # or a long piece takes quadratic time
                    continue
                left = self.symbol_id(piece[:i], ids)
                right = NO_ID if left == NO_ID else self.symbol_id(piece[i:], ids)
                if right != NO_ID:
                    self.merges.add(left, right, ids[piece], rank)
        self.merges.finish()
        self.merges.drop_lists()

    cdef uint32_t symbol_id(self, str text, dict ids) except? 0:
        if len(text) == 1 and text not in ids:
            set_id(self.characters.table, ord(text), self.size + ord(text))
            return self.size + ord(text)
        return ids.get(text, NO_ID)

    cdef Py_ssize_t symbols(self, const byte* word, size_t size, Symbol* symbols) noexcept nogil:
        cdef size_t count = 0, at = 0
        while at < size:
            symbols[count].start = at
            if self.whole is not None and longest_key(self.whole.nodes, ROOT, word, at, size, &at) != NO_VALUE:
                symbols[count].id = WHOLE
            else:
                symbols[count].id = id_of(self.characters.table, read_character(word, &at))
            count += 1
        symbols[count].start = size
        return count

    cdef int put_tokens(
        self, const byte* word, size_t size, const Symbol* symbols, size_t count, Tokens* tokens
    ) except -1 nogil:
        cdef size_t i = 0, start, end, at
        cdef uint32_t id_
        while i < count:
            id_, start, end = symbols[i].id, symbols[i].start, symbols[symbols[i].after].start
            if id_ == WHOLE:
                id_ = longest_key(self.whole.nodes, ROOT, word, start, size, &end)
            if id_ < self.size:
                if self.unused[id_]:
                    return DECLINED
                put_token(tokens, id_, start, end)
            elif self.has_bytes(word, start, end):
                for at in range(start, end):
                    put_token(tokens, self.byte_ids[word[at]], start, end)
            elif self.unk_id == NO_ID:
                return DECLINED
            else:
                while symbols[i].after < count and self.is_unknown(word, symbols + symbols[i].after):
                    i = symbols[i].after
                put_token(tokens, self.unk_id, start, symbols[symbols[i].after].start)
            i = symbols[i].after
        return 0

    cdef bint is_unknown(self, const byte* word, const Symbol* symbol) noexcept nogil:
        return self.size <= symbol.id != WHOLE and not self.has_bytes(word, symbol.start, symbol[1].start)

    cdef bint has_bytes(self, const byte* word, size_t start, size_t end) noexcept nogil:
        while start < end and self.byte_ids[word[start]] != NO_ID:
            start += 1
        return start == end
