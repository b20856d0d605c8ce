"""The compiled copy of `Unigram`."""

from libc.math cimport exp, fabs, log1p
from libc.stdint cimport int32_t, uint32_t, uint64_t

from array import array

from tokfw.kernel.base cimport DECLINED, INTERFACE, VERBATIM, ModelKernel, Tokens, put_token, scratch
from tokfw.kernel.buffers cimport byte, character_size
from tokfw.kernel.sampling cimport next_random, random_state
from tokfw.kernel.trie cimport NO_VALUE, ROOT, Node, Trie, child, descend

from tokfw_plugins.unigram._model import REBASE_BEYOND

cdef enum:
    UNKNOWN = -1
    UNREACHED = -2

cdef struct Step:
    # The best way to a position: its sum, and its last piece. Once the path is known, `link` is turned
    # around: from the piece's start to the next piece's end.
    double total
    int32_t id
    uint32_t link


cdef class UnigramKernel(ModelKernel):
    interface = INTERFACE

    cdef Trie pieces
    cdef object _scores
    cdef const double* scores
    cdef double unknown_score, rebase_beyond
    cdef int32_t unk_id
    cdef int32_t[256] byte_ids
    cdef bint float32

    def __init__(self, model):
        unmatched, ids = set(model.unmatched), range(len(model.vocab))
        ids = [id_ for id_ in ids if id_ not in unmatched] if unmatched else ids
        self.pieces = Trie([model.vocab[id_][0] for id_ in ids], ids)
        self._scores = array("d", [score for _, score in model.vocab]).tobytes()
        self.scores = <const double*><const char*>self._scores
        self.unknown_score, self.rebase_beyond = model._unknown_score, REBASE_BEYOND
        self.unk_id, self.float32 = UNKNOWN if model.unk_id is None else model.unk_id, model.float32
        vocab = model.get_vocab() if model.byte_fallback else {}
        for value in range(256):
            self.byte_ids[value] = vocab.get(f"<0x{value:02X}>", NO_VALUE)

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef Step* steps = <Step*>scratch(tokens, (size + 1) * sizeof(Step))
        return self.put_path(word, size, steps, tokens) if self.best_path(word, size, steps) else DECLINED

    cdef int put_path(self, const byte* word, size_t size, Step* steps, Tokens* tokens) except -1 nogil:
        cdef size_t start = 0, end = turn_around(steps, size)
        while start < size:
            if not self.is_unknown(steps[end].id):
                put_token(tokens, steps[end].id, start, end)
            else:
                while end < size and self.is_unknown(steps[steps[end].link].id):
                    end = steps[end].link
                self.uncovered(word, start, end, tokens)
            start, end = end, steps[end].link
        return 0

    cdef inline bint is_unknown(self, int32_t id_) noexcept nogil:
        return id_ == UNKNOWN or id_ == self.unk_id

    cdef bint best_path(self, const byte* word, size_t size, Step* steps) noexcept nogil:
        """Returns false where Python raises: at an uncovered character, with no unk_id."""
        cdef const Node* nodes = self.pieces.nodes
        cdef size_t start = 0, end, following, reached = 0
        cdef uint32_t node
        cdef bint covered
        for end in range(size + 1):
            steps[end].id = UNREACHED
        steps[0].total = 0
        while start < size:
            if self.float32 and fabs(steps[start].total) > self.rebase_beyond:
                rebase(steps, start, reached)
            following, node, end, covered = start + character_size(word[start]), ROOT, start, False
            while end < size:
                node = child(nodes, node, word[end])
                if not node:
                    break
                end += 1
                if nodes[node].value != NO_VALUE:
                    self.offer(steps, start, end, nodes[node].value, self.scores[nodes[node].value])
                    covered |= end == following
            if not covered and self.offer(steps, start, following, UNKNOWN, self.unknown_score):
                if self.unk_id == UNKNOWN:
                    return False
            start, reached = following, max(reached, end, following)
        return True

    cdef inline bint offer(
        self, Step* steps, size_t start, size_t end, int32_t id_, double score
    ) noexcept nogil:
        cdef double total = steps[start].total + score
        if self.float32:
            total = <float>total
        if steps[end].id != UNREACHED and not total > steps[end].total:
            return False
        steps[end] = Step(total, id_, start)
        return True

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


cdef void rebase(Step* steps, size_t start, size_t reached) noexcept nogil:
    cdef double base = steps[start].total
    cdef size_t i
    for i in range(start, reached + 1):
        if steps[i].id != UNREACHED:
            steps[i].total = <float>(steps[i].total - base)


cdef size_t turn_around(Step* steps, size_t size) noexcept nogil:
    """Links the end of each piece on the path to the end of the next, and returns the first."""
    cdef size_t end = size, following = size, start
    while end:
        start, steps[end].link = steps[end].link, following
        end, following = start, end
    return following


cdef class SamplingKernel(UnigramKernel):
    """The compiled copy of `Unigram._random_path`, which draws one of a word's splits.

    It goes through the word as Viterbi does. The invariant: `steps[end].total` is the logarithm of the weights
    of all the splits up to `end` that were found so far, and each has had its fair chance to be recorded.

    Say that "ab" has the weight 3, and "a", "b" together have 1. "ab" reaches the end first, and is recorded.
    Then "b" arrives, brings the sum to 4, and takes its place with the probability 1/4.
    """

    cdef double alpha

    def __init__(self, model):
        super().__init__(model)
        self.alpha = model.alpha

    cdef int tokenize(self, const byte* word, size_t size, Tokens* tokens) except -1 nogil:
        cdef Step* steps = <Step*>scratch(tokens, (size + 1) * sizeof(Step))
        cdef uint64_t state = random_state(tokens)
        cdef size_t at
        for at in range(size + 1):
            steps[at].id = UNREACHED
        steps[0].total, at = 0, 0
        while at < size:
            if at == 0 or steps[at].id != UNREACHED:
                self.offer_pieces(word, at, size, steps, &state)
            at += character_size(word[at])
        return DECLINED if steps[size].id == UNREACHED else self.put_path(word, size, steps, tokens)

    cdef inline void offer_pieces(
        self, const byte* word, size_t start, size_t size, Step* steps, uint64_t* state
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
                offer_by_chance(steps, start, end, id_, self.alpha * self.scores[id_], state)
                covered |= end == following
        if not covered and self.unk_id != UNKNOWN:
            offer_by_chance(steps, start, following, UNKNOWN, self.alpha * self.unknown_score, state)


cdef inline void offer_by_chance(
    Step* steps, size_t start, size_t end, int32_t id_, double log_weight, uint64_t* state
) noexcept nogil:
    cdef double total = steps[start].total + log_weight
    if steps[end].id == UNREACHED:
        steps[end] = Step(total, id_, start)
        return
    cdef bint is_larger = total > steps[end].total
    cdef double smaller = exp(-fabs(total - steps[end].total))
    if next_random(state) * (1 + smaller) < (1 if is_larger else smaller):
        steps[end].id, steps[end].link = id_, start
    steps[end].total = (total if is_larger else steps[end].total) + log1p(smaller)
