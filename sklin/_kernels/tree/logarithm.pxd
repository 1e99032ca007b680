# A logarithm that vectorises and, unlike the C library's, rounds alike on every processor.

from libc.stdint cimport uint64_t

from sklin._kernels.tree.structures cimport bits_of, from_bits


cdef inline double log2(double x) noexcept nogil:
    """For normal x > 0. It is finite at zero, so x × log2(x) is zero there.

    With x = 2ᵉ m and m within a factor √2 of 1, ln m = 2 atanh(s) for s = (m − 1) / (m + 1).
    """
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL
    cdef uint64_t shifted = bits_of(x) + (one - root_half)
    cdef double e = from_bits(shifted >> 52 | 0x4330000000000000ULL) - (4503599627370496.0 + 1023)
    cdef double m = from_bits((shifted & 0x000FFFFFFFFFFFFFULL) + root_half)
    cdef double s = (m - 1) / (m + 1), z = s * s, z2 = z * z
    cdef double even = 1 + z2 * (1.0 / 5 + z2 * (1.0 / 9 + z2 * (1.0 / 13 + z2 * (1.0 / 17))))
    cdef double odd = 1.0 / 3 + z2 * (1.0 / 7 + z2 * (1.0 / 11 + z2 * (1.0 / 15 + z2 * (1.0 / 19))))
    return e + 2.8853900817779268 * s * (even + z * odd)  # 2 / ln 2
