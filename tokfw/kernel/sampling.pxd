"""Random numbers for the kernel of a model that samples.

They are those that its `tokenize_at_random` gets for the same word, so the two give the same sample:

    cdef uint64_t state = random_state(tokens)
    if next_random(&state) < 0.1:  # as `if random() < 0.1`
"""

from libc.stdint cimport uint64_t

from tokfw.kernel.base cimport Tokens


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t random_state(const Tokens* tokens) noexcept nogil:
    """The state from which the numbers of the present word start."""
    return mixed(tokens.seed)


cdef inline double next_random(uint64_t* state) noexcept nogil:
    """A number from 0 up to but not including 1."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return <double><long long>(mixed(state[0]) >> 11) * (1.0 / 9007199254740992.0)  # 2**53
