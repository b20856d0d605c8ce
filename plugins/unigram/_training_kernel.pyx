"""The compiled copy of `_training_lattice`, which holds every way to split every word.

The idea: a piece without its first character is a piece too. So each place in a word stores only the longest
piece that ends there, and `without_first` leads from that to all the others. At the end of "low", the piece
"low" leads to "ow", and that to "w".

The invariant: it does the same sums in the same order as Python, so both round alike, and the same texts
give the same vocabulary with or without it.
"""

from array import array
from itertools import accumulate

from libc.stdint cimport int32_t, int64_t

cdef extern from *:
    """
    /* Stored, so that no compiler fuses it with a sum: that would round once where Python rounds twice. */
    static inline double product(double a, double b) { volatile double result = a * b; return result; }
    """
    double product(double a, double b) noexcept nogil

cdef enum:
    NOTHING = -1
    LONGEST_PIECE = 16


cdef _zeros(str kind, Py_ssize_t size):
    return array(kind, [0]) * size


cdef class Lattice:
    cdef int32_t[::1] longest, lengths, without_first
    cdef int64_t[::1] bounds, counts
    cdef Py_ssize_t longest_word

    def __init__(self, characters, sizes, counts):
        alphabet_size = max(characters, default=NOTHING) + 1
        self.longest, self.counts = array("i", characters), array("q", counts)
        self.bounds, self.longest_word = array("q", accumulate(sizes, initial=0)), max(sizes, default=0)
        self.lengths = array("i", [1]) * alphabet_size
        self.without_first = array("i", [NOTHING]) * alphabet_size

    def candidates(self):
        cdef dict counts = {}
        cdef Py_ssize_t word, place
        for word in range(len(self.counts)):
            for place in range(self.bounds[word + 1] - 1, self.bounds[word], -1):
                if self._overlaps(place):
                    halves = self.longest[place - 1], self.longest[place]
                    counts[halves] = <int64_t>counts.get(halves, 0) + self.counts[word]
        return counts

    def grow(self, chosen):
        cdef dict pieces = {halves: piece for piece, halves in enumerate(chosen, len(self.lengths))}
        cdef Py_ssize_t word, place
        for word in range(len(self.counts)):
            for place in range(self.bounds[word + 1] - 1, self.bounds[word], -1):
                if self._overlaps(place):
                    halves = self.longest[place - 1], self.longest[place]
                    self.longest[place] = pieces.get(halves, self.longest[place])
        self.lengths = self.lengths.base + array("i", [self.lengths[len(self.lengths) - 1] + 1]) * len(chosen)
        self.without_first = self.without_first.base + array("i", [right for _, right in chosen])

    cdef inline bint _overlaps(self, Py_ssize_t place) noexcept:
        cdef int32_t greatest = self.lengths[len(self.lengths) - 1]
        return self.lengths[self.longest[place - 1]] == self.lengths[self.longest[place]] == greatest

    def expected_counts(self, probabilities):
        cdef _Splitter splitter = _Splitter(self, probabilities)
        cdef Py_ssize_t word, start, size
        with nogil:
            for word in range(len(self.counts)):
                start, size = self.bounds[word], self.bounds[word + 1] - self.bounds[word]
                splitter.find_shares(&self.longest[start], size)
                splitter.spread(size, self.counts[word])
        return splitter.expected.base.tolist()


cdef class _Splitter:
    """One pass of `expected_counts`. The shares of place `i` are those from `firsts[i]` to `firsts[i + 1]`."""

    cdef int32_t[::1] lengths, without_first, pieces, firsts
    cdef int32_t[::1] possible  # for each piece, the longest possible one that it ends with
    cdef double[::1] probabilities, expected, shares, cuts

    def __init__(self, Lattice lattice, probabilities):
        cdef int32_t piece
        cdef Py_ssize_t count = len(lattice.lengths), room = lattice.longest_word + 1
        self.lengths, self.without_first = lattice.lengths, lattice.without_first
        self.probabilities, self.expected = array("d", probabilities), _zeros("d", count)
        self.pieces, self.shares = _zeros("i", room * LONGEST_PIECE), _zeros("d", room * LONGEST_PIECE)
        self.firsts, self.cuts, self.possible = _zeros("i", room), _zeros("d", room), _zeros("i", count)
        for piece in range(count):
            self.possible[piece] = piece if self.probabilities[piece] else self._shorter(piece)

    cdef inline int32_t _shorter(self, int32_t piece) noexcept nogil:
        return NOTHING if self.without_first[piece] == NOTHING else self.possible[self.without_first[piece]]

    cdef void find_shares(self, const int32_t* word, Py_ssize_t size) noexcept nogil:
        cdef double[LONGEST_PIECE] recent
        cdef double total
        cdef Py_ssize_t place, i, used = 0
        cdef int32_t piece
        recent[0] = 1.0
        for place in range(size):
            total, piece = 0.0, self.possible[word[place]]
            while piece != NOTHING:
                self.pieces[used] = piece
                self.shares[used] = product(self.probabilities[piece], recent[self.lengths[piece] - 1])
                total += self.shares[used]
                piece = self._shorter(piece)
                used += 1
            self.firsts[place + 1] = used
            for i in range(self.firsts[place], used):
                self.shares[i] /= total
            for i in range(min(place + 1, LONGEST_PIECE - 1), 0, -1):
                recent[i] = recent[i - 1] / total

    cdef void spread(self, Py_ssize_t size, double count) noexcept nogil:
        cdef Py_ssize_t cut, i
        cdef double flow
        self.cuts[:size] = 0.0
        self.cuts[size] = count
        for cut in range(size, 0, -1):
            for i in range(self.firsts[cut - 1], self.firsts[cut]):
                flow = product(self.cuts[cut], self.shares[i])
                self.expected[self.pieces[i]] += flow
                self.cuts[cut - self.lengths[self.pieces[i]]] += flow
