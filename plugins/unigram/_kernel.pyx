"""The compiled copy of `Unigram`: Viterbi's search for the split whose scores have the highest sum.

It goes through a word from left to right. From each character it walks the trie, and offers each piece that
it finds to the position where that piece ends. The invariant is that a position holds the best of the splits
offered so far, and that this is final when the search gets there. With a = -2, b = -2 and ab = -3:

    position    0    1      2
    from 0      0    a -2   ab -3
    from 1                  b -4 is worse, so "ab" stays

A long word must not take much memory. So a position keeps only the id of its last piece, whose size leads
back to the one before. The sums lie in a ring, as only those within a piece's reach are needed.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.math cimport exp, fabs, log1p
from libc.stdint cimport int32_t, uint32_t, uint64_t

from tokfw.kernel.base cimport DECLINED, INTERFACE, VERBATIM, ModelKernel, Tokens, put_token, scratch
from tokfw.kernel.buffers cimport byte, character_size, character_start, length_of
from tokfw.kernel.pages cimport free_table, new_table
from tokfw.kernel.sampling cimport next_random, random_state
from tokfw.kernel.trie cimport NO_VALUE, ROOT, Node, Trie, child, descend

from tokfw_plugins.unigram._model import REBASE_BEYOND

cdef enum:
    UNKNOWN = -1
    UNREACHED = -2

cdef struct Piece:
    double score
    size_t size

cdef struct Path:
    # For each position, the last piece of the best way there: an id, UNKNOWN or UNREACHED.
    int32_t* ids
    # That way's sum, at `position & mask`.
    double* sums
    size_t mask


cdef class UnigramKernel(ModelKernel):
    interface = INTERFACE

    cdef Trie pieces
    cdef Piece* by_id
    cdef size_t piece_count, reach  # `reach` is a power of two, above the size of any piece or character
    cdef double unknown_score, rebase_beyond
    cdef int32_t unk_id
    cdef int32_t[256] byte_ids
    cdef bint float32

    def __init__(self, model):
        unmatched, ids = set(model.unmatched), range(len(model.vocab))
        ids = [id_ for id_ in ids if id_ not in unmatched] if unmatched else ids
        self.pieces = Trie([model.vocab[id_][0] for id_ in ids], ids)
        self.read_pieces(model.vocab)
        self.unknown_score, self.rebase_beyond = model._unknown_score, REBASE_BEYOND
        self.unk_id, self.float32 = UNKNOWN if model.unk_id is None else model.unk_id, model.float32
        vocab = model.get_vocab() if model.byte_fallback else {}
        for value in range(256):
            self.byte_ids[value] = vocab.get(f"<0x{value:02X}>", NO_VALUE)

    def __dealloc__(self):
        free_table(self.by_id, self.piece_count * sizeof(Piece))

    def token_sizes(self):
        cdef bytearray sizes = bytearray(self.piece_count)
        cdef size_t id_
        for id_ in range(self.piece_count):
            if self.by_id[id_].size < 256:
                sizes[id_] = self.by_id[id_].size
        # The unknown token and the byte tokens stand for text that no piece covers, of any size.
        for varies in [self.unk_id] + [self.byte_ids[id_] for id_ in range(256)]:
            if 0 <= varies < len(sizes):
                sizes[varies] = 0
        return bytes(sizes)

    cdef read_pieces(self, vocab):
        cdef size_t id_
        self.piece_count, self.reach = len(vocab), 8
        self.by_id = <Piece*>new_table(self.piece_count * sizeof(Piece))
        for id_ in range(self.piece_count):
            piece, score = vocab[id_]
            self.by_id[id_] = Piece(score, utf8_size(piece))
            while self.reach <= self.by_id[id_].size:
                self.reach *= 2

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef Path path
        self.start_path(size, tokens, &path)
        return self.put_path(word, size, path.ids, tokens) if self.best_path(word, size, path) else DECLINED

    cdef inline int start_path(self, size_t size, Tokens* tokens, Path* path) except -1 nogil:
        cdef size_t at
        path.sums = <double*>scratch(tokens, self.reach * sizeof(double) + (size + 1) * sizeof(int32_t))
        path.ids, path.mask = <int32_t*>(path.sums + self.reach), self.reach - 1
        for at in range(size + 1):
            path.ids[at] = UNREACHED
        path.sums[0] = 0
        return 0

    cdef bint best_path(self, const byte* word, size_t size, Path path) noexcept nogil:
        """Returns false where Python raises: at an uncovered character, with no unk_id."""
        cdef const Node* nodes = self.pieces.nodes
        cdef const Piece* pieces = self.by_id
        cdef size_t start = 0, end, following, reached = 0
        cdef uint32_t node
        cdef int32_t id_
        cdef double so_far
        cdef bint covered, float32 = self.float32
        while start < size:
            if float32 and fabs(path.sums[start & path.mask]) > self.rebase_beyond:
                rebase(path, start, reached)
            so_far = path.sums[start & path.mask]
            following, node, end, covered = start + character_size(word[start]), ROOT, start, False
            while end < size:
                node = child(nodes, node, word[end])
                if not node:
                    break
                end, id_ = end + 1, nodes[node].value
                if id_ != NO_VALUE:
                    offer(path, end, id_, so_far + pieces[id_].score, float32)
                    covered |= end == following
            if not covered and offer(path, following, UNKNOWN, so_far + self.unknown_score, float32):
                if self.unk_id == UNKNOWN:
                    return False
            start, reached = following, max(reached, end, following)
        return True

    cdef int put_path(self, const byte* word, size_t size, int32_t* ids, Tokens* tokens) except -1 nogil:
        cdef size_t start = 0, end
        self.turn_around(word, size, ids)
        while start < size:
            end = self.end_of(word, start, ids[start])
            if not self.is_unknown(ids[start]):
                put_token(tokens, ids[start], start, end)
            else:
                while end < size and self.is_unknown(ids[end]):
                    end = self.end_of(word, end, ids[end])
                self.uncovered(word, start, end, tokens)
            start = end
        return 0

    cdef inline void turn_around(self, const byte* word, size_t size, int32_t* ids) noexcept nogil:
        """Moves the id of each piece on the path from the piece's end to its start."""
        cdef size_t at = size
        cdef int32_t id_ = ids[size]
        while at:
            at = character_start(word, at - 1) if id_ == UNKNOWN else at - self.by_id[id_].size
            ids[at], id_ = id_, ids[at]

    cdef inline size_t end_of(self, const byte* word, size_t start, int32_t id_) noexcept nogil:
        return start + (character_size(word[start]) if id_ == UNKNOWN else self.by_id[id_].size)

    cdef inline bint is_unknown(self, int32_t id_) noexcept nogil:
        return id_ == UNKNOWN or id_ == self.unk_id

    cdef int uncovered(self, const byte* word, size_t start, size_t end, Tokens* tokens) except -1 nogil:
        cdef int32_t id_ = self.pieces.nodes[descend(self.pieces.nodes, ROOT, word + start, end - start)].value
        cdef size_t i
        if id_ != NO_VALUE:
            return put_token(tokens, id_, start, end)
        for i in range(start, end):
            if self.byte_ids[word[i]] == NO_VALUE:
                return put_token(tokens, self.unk_id | VERBATIM, start, end)
        for i in range(start, end):
            put_token(tokens, self.byte_ids[word[i]], start, end)
        return 0


cdef inline bint offer(Path path, size_t end, int32_t id_, double value, bint float32) noexcept nogil:
    """Keeps a way to `end` if it is the best so far. Choosing by masks, with no branch, was slower."""
    if float32:
        value = <float>value
    if path.ids[end] != UNREACHED and not value > path.sums[end & path.mask]:
        return False
    path.ids[end], path.sums[end & path.mask] = id_, value
    return True


cdef void rebase(Path path, size_t start, size_t reached) noexcept nogil:
    cdef double base = path.sums[start & path.mask]
    cdef size_t i
    for i in range(start, reached + 1):
        if path.ids[i] != UNREACHED:
            path.sums[i & path.mask] = <float>(path.sums[i & path.mask] - base)


cdef Py_ssize_t utf8_size(piece) except -1:
    cdef size_t i, length = length_of(piece), size = length
    cdef int kind = PyUnicode_KIND(piece)
    cdef uint32_t code
    for i in range(length):
        code = PyUnicode_READ(kind, PyUnicode_DATA(piece), i)
        size += (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    return size


cdef class SamplingKernel(UnigramKernel):
    """The compiled copy of `Unigram._random_path`, which draws one of a word's splits.

    It goes through the word as Viterbi does. The invariant: the sum at `end` is the logarithm of the weights
    of all the splits up to `end` that were found so far, and each has had its fair chance to be recorded.

    Say that "ab" has the weight 3, and "a", "b" together have 1. "ab" reaches the end first, and is recorded.
    Then "b" arrives, brings the sum to 4, and takes its place with the probability 1/4.
    """

    cdef double alpha

    def __init__(self, model):
        super().__init__(model)
        self.alpha = model.alpha

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef Path path
        cdef uint64_t state = random_state(tokens)
        cdef size_t at = 0
        self.start_path(size, tokens, &path)
        while at < size:
            if at == 0 or path.ids[at] != UNREACHED:
                self.offer_pieces(word, at, size, path, &state)
            at += character_size(word[at])
        return DECLINED if path.ids[size] == UNREACHED else self.put_path(word, size, path.ids, tokens)

    cdef inline void offer_pieces(
        self, const byte* word, size_t start, size_t size, Path path, uint64_t* state
    ) noexcept nogil:
        cdef const Node* nodes = self.pieces.nodes
        cdef size_t end = start, following = start + character_size(word[start])
        cdef uint32_t node = ROOT
        cdef int32_t id_
        cdef bint covered = False
        while node and end < size:
            node = child(nodes, node, word[end])
            end, id_ = end + 1, nodes[node].value
            if id_ != NO_VALUE:
                offer_by_chance(path, start, end, id_, self.alpha * self.by_id[id_].score, state)
                covered |= end == following
        if not covered and self.unk_id != UNKNOWN:
            offer_by_chance(path, start, following, UNKNOWN, self.alpha * self.unknown_score, state)


cdef inline void offer_by_chance(
    Path path, size_t start, size_t end, int32_t id_, double log_weight, uint64_t* state
) noexcept nogil:
    cdef double total = path.sums[start & path.mask] + log_weight
    cdef double* so_far = &path.sums[end & path.mask]
    if path.ids[end] == UNREACHED:
        path.ids[end], so_far[0] = id_, total
        return
    cdef bint is_larger = total > so_far[0]
    cdef double smaller = exp(-fabs(total - so_far[0]))
    if next_random(state) * (1 + smaller) < (1 if is_larger else smaller):
        path.ids[end] = id_
    so_far[0] = (total if is_larger else so_far[0]) + log1p(smaller)
