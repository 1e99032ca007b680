# Operations on one contiguous line of X, written so that the compiler vectorises them.
#
# `shift` is subtracted from x as it is read: one number for a column, or an array for a row.
# Sums are split over independent accumulators, since the compiler may not reorder additions.

from cython cimport floating
from libc.stdint cimport int32_t

ctypedef const double* shift_array

ctypedef fused shift_t:
    double
    shift_array


cdef inline double shifted(const floating* x, shift_t shift, Py_ssize_t i) noexcept nogil:
    if shift_t is double:
        return x[i] - shift
    else:
        return x[i] - shift[i]


cdef inline double dot(
    const floating* x, shift_t shift, const double* v, Py_ssize_t size
) noexcept nogil:
    """(x − shift)ᵀv."""
    cdef double sums[16]
    cdef double total = 0
    cdef Py_ssize_t lane, i = 0
    if size >= 16:
        for lane in range(16):
            sums[lane] = 0
        while i + 16 <= size:
            for lane in range(16):
                sums[lane] += shifted(x, shift, i + lane) * v[i + lane]
            i += 16
        for lane in range(4):
            sums[lane] += sums[lane + 8] + (sums[lane + 4] + sums[lane + 12])
        total = (sums[0] + sums[2]) + (sums[1] + sums[3])
    while i < size:
        total += shifted(x, shift, i) * v[i]
        i += 1
    return total


cdef inline void axpy(
    double a, const floating* x, shift_t shift, double* v, Py_ssize_t size
) noexcept nogil:
    """v += a (x − shift)."""
    cdef Py_ssize_t i
    for i in range(size):
        v[i] += a * shifted(x, shift, i)


cdef inline double sparse_dot(
    const floating* x, const int32_t* at, const double* v, Py_ssize_t size
) noexcept nogil:
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t i = 0
    while i + 4 <= size:
        a += x[i] * v[at[i]]
        b += x[i + 1] * v[at[i + 1]]
        c += x[i + 2] * v[at[i + 2]]
        d += x[i + 3] * v[at[i + 3]]
        i += 4
    while i < size:
        a += x[i] * v[at[i]]
        i += 1
    return (a + b) + (c + d)


cdef inline void sparse_axpy(
    double a, const floating* x, const int32_t* at, double* v, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        v[at[i]] += a * x[i]
