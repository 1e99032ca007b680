# C4.5's comparisons of weights, gains and errors, under which numbers within 10⁻⁶ are equal.

cdef inline bint exceeds(double a, double b) noexcept nogil:
    return a - b > 1e-6


cdef inline bint at_most(double a, double b) noexcept nogil:
    return a - b < 1e-6
