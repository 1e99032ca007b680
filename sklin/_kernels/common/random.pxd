# SplitMix64 (Steele, Lea and Flood, 2014). The state is one integer that the caller owns, and
# any value is a good seed, so each node, fold or thread can cheaply have a stream of its own.

from libc.stdint cimport uint64_t


cdef inline uint64_t random_bits(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline Py_ssize_t random_below(uint64_t* state, Py_ssize_t bound) noexcept nogil:
    """An integer in [0, bound), for a bound below 2³²."""
    return ((random_bits(state) >> 32) * <uint64_t>bound) >> 32


cdef inline double random_uniform(uint64_t* state) noexcept nogil:
    """A multiple of 2⁻⁵³ in [0, 1)."""
    return (random_bits(state) >> 11) * (1.0 / 9007199254740992.0)
