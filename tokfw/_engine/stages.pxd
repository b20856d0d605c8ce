from cpython.object cimport PyObject
from libc.stdint cimport uint32_t

from tokfw._engine.cache cimport Cache
from tokfw._engine.window cimport Window
from tokfw.kernel.base cimport VERBATIM, Edits, ModelKernel, Tokens
from tokfw.kernel.buffers cimport Bytes, Ints, Spans, byte

cdef enum:
    START, INSIDE, CONTINUING, PLACES
    # Where offsets are wanted, ids carry this mark on the first token of each word. A word that has no
    # token gets NO_TOKEN, since it counts among the words.
    NEW_WORD = VERBATIM << 1
    NO_TOKEN = VERBATIM - 1

cdef struct Stage:
    # Borrowed from the `Stages`. A stage has a matcher, or else at each place a rewriter and a splitter.
    PyObject* matcher
    PyObject* rewriters[PLACES]
    PyObject* splitters[PLACES]
    bint cuts, keeps_start
    # Its words of up to this size go through the cache, under this tag.
    size_t longest_cached, tag

cdef struct Level:
    # What one stage is working on.
    Edits edits
    Spans spans
    size_t piece_start, hint
    Window* window

cdef struct Work:
    # All that one call changes. As in `TextPass`, but `first_origin` is in bytes.
    Bytes text
    Level* levels
    Tokens tokens
    Cache* cache
    # Where offsets are wanted: the cache of the calls for ids alone, the ids that it has for this word,
    # and the index in `tokens.values` of that word's first token.
    const Cache* ids_cache
    Ints known_ids
    size_t known_from
    bint split_special
    # Whether the text that the next stage gets is only the start of one. That stage takes the flag, works on
    # what the rest cannot change, and sets the flag again for its last piece. The model skips such a piece.
    bint unfinished
    PyObject* veto  # called with an id and two edges
    PyObject* texts  # as in `Trace`, by the index in `tokens.values`
    int first_place
    size_t first_origin
    # The stages before this one may yet get text at the first place, and treat it differently.
    size_t placed
    size_t missed  # the number of words on the way whose tokens will be remembered
    size_t texts_kept
    # A word that is found in the cache skips the stages that limit growth, so tokens have a limit too.
    size_t most_values


cdef class Stages:
    cdef Stage* stages
    cdef size_t count, first_of_model
    cdef size_t[PLACES] placed
    cdef list owned
    cdef ModelKernel model
    cdef bytes owned_sizes
    cdef const byte* token_sizes  # as `ModelKernel.token_sizes` gives them, for the ids below `size_count`
    cdef size_t size_count
    cdef object tokenize_in_python

    cdef int read(self, Work* work, int place) except -1 nogil
    cdef int run(self, Work* work, size_t index, const byte* text, size_t size) except -1 nogil
    cdef int apply(self, Work* work, size_t index, const byte* text, size_t size) except -1 nogil
    cdef int match(self, Work* work, size_t index, const byte* text, size_t size) except -1 nogil
    cdef int words(self, Work* work, size_t index, const byte* text, bint cached) except -1 nogil
    cdef size_t tracked_words(self, Work* work, size_t index, const byte* text, size_t first) except 0 nogil
    cdef size_t cached_words(self, Work* work, size_t index, const byte* text, size_t first) except 0 nogil
    cdef int resolve_misses(self, Work* work, size_t index, const byte* text) except -1 nogil
    cdef int piece(
        self, Work* work, size_t index, const byte* text, size_t start, size_t end, bint cached
    ) except -1 nogil
    cdef size_t origin(self, Work* work, size_t index, uint32_t edge) noexcept nogil
    cdef int tokenize(self, Work* work, const byte* word, size_t size) except -1 nogil
    cdef int ask_python(self, Work* work, const byte* word, size_t size) except -1
