from libc.stdint cimport uint32_t, uint64_t

from tokfw._engine.cache cimport Cache
from tokfw._engine.lists cimport Lists
from tokfw._engine.stages cimport Stages, Work
from tokfw._engine.strings cimport Characters
from tokfw.kernel.buffers cimport Bytes, Ints

cdef enum:
    # As the number of tokens that a caller needs: all of them.
    ALL = 0x7FFFFFFF


cdef class Worker:
    cdef Work work
    cdef size_t levels
    cdef Cache ids_cache, trace_cache
    # What `gather` has collected: the `Characters` of each text, and how many characters they have in all.
    cdef Bytes texts
    cdef size_t length
    # Sequence `i` consists of the texts from `sequences[i]` up to `sequences[i + 1]`.
    cdef Ints sequences
    # For the borrower's own use.
    cdef Ints numbers

    cdef int gather(self, sequence, bint of_words) except -1
    cdef void shrink(self, size_t most) noexcept
    cdef int number_characters(self) except -1 nogil


cdef class Runner:
    cdef Stages stages
    cdef Lists lists
    cdef bint compiled
    cdef Worker latest
    cdef list idle

    cdef list word_ids(self, tuple words, bint split_special, size_t most, uint64_t seed)
    cdef Worker borrow(self, bint split_special, bint tracking)
    cdef int give_back(self, Worker worker) except -1
    cdef bint frees_the_gil(self, Worker worker) noexcept
    cdef int read(self, Worker worker, size_t sequence, int place, size_t most, uint64_t seed) except -1 nogil
    cdef int read_text(self, Work* work, Characters text, int place, size_t most) except -1 nogil
    cdef Worker worker_for(self, sequence, bint split_special, bint tracking)


cdef int number_of(place) noexcept
