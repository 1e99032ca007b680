# exp, log and log1p without branches or calls, so that loops over them vectorise.
#
# Each is within a few units in the last place and passes NaN on. The polynomials are evaluated in
# pairs of terms (Estrin's scheme), which shortens the wait for a single result.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

cdef union Bits:
    double real
    uint64_t integer


cdef inline double exp(double x) noexcept nogil:
    """2ⁿ exp(r) with |r| ≤ ½ log 2. Zero below −708, and infinite above 709."""
    cdef Bits scale
    # Adding 1.5 × 2⁵² rounds to an integer, and leaves it in the low bits.
    scale.real = x * 1.4426950408889634 + 6755399441055744.0
    cdef double n = scale.real - 6755399441055744.0
    scale.integer = (scale.integer + 1023) << 52
    cdef double r = (x - n * 0.6931471803691238) - n * 1.9082149292705877e-10
    cdef double r2 = r * r, r4 = r2 * r2
    cdef double low = (1 / 2.0 + r * (1 / 6.0)) + r2 * (1 / 24.0 + r * (1 / 120.0))
    cdef double middle = (1 / 720.0 + r * (1 / 5040.0)) + r2 * (1 / 40320.0 + r * (1 / 362880.0))
    cdef double high = (1 / 3628800.0 + r * (1 / 39916800.0)) + r2 * (1 / 479001600.0)
    cdef double result = scale.real * (1 + (r + r2 * (low + r4 * (middle + r4 * high))))
    result = 0 if x < -708 else result
    return INFINITY if x > 709 else result


cdef inline double _log_of_sum(double a, double x) noexcept nogil:
    """log(a + x) = n log 2 + 2 atanh(s), where 2ⁿ is the nearest power of two and |s| < 0.172."""
    cdef Bits power, exponent
    power.real = (a + x) * 1.4142135623730951
    exponent.integer = (power.integer >> 52) | 0x4330000000000000ULL  # 2⁵² + 1023 + n
    power.integer &= 0x7FF0000000000000ULL
    cdef double s = (x + (a - power.real)) / (x + (a + power.real))
    cdef double s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
    cdef double low = (2 / 3.0 + s2 * (2 / 5.0)) + s4 * (2 / 7.0 + s2 * (2 / 9.0))
    cdef double high = (2 / 11.0 + s2 * (2 / 13.0)) + s4 * (2 / 15.0 + s2 * (2 / 17.0))
    cdef double series = 2 * s + s * s2 * (low + s8 * (high + s8 * (2 / 19.0)))
    return (exponent.real - 4503599627371519.0) * 0.6931471805599453 + series


cdef inline double log(double x) noexcept nogil:
    """For x between 1e-307 and 1e307."""
    return _log_of_sum(0, x)


cdef inline double log1p(double x) noexcept nogil:
    """For x between 0 and 1e307."""
    return _log_of_sum(1, x)
