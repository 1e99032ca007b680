"""Single passes that tell whether an array is safe to hand to the other kernels."""

from cython cimport floating
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

ctypedef fused index_t:
    int32_t
    int64_t


cdef Py_ssize_t _count_non_finite(const floating* x, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, found = 0
    for i in range(size):
        found += not fabs(x[i]) < INFINITY
    return found


def all_finite(values):
    """Whether a contiguous float32 or float64 vector is free of NaN and infinity."""
    cdef const double[::1] doubles
    cdef const float[::1] singles
    cdef Py_ssize_t found
    if values.itemsize == 8:
        doubles = values
        with nogil:
            found = _count_non_finite(&doubles[0], doubles.shape[0])
    else:
        singles = values
        with nogil:
            found = _count_non_finite(&singles[0], singles.shape[0])
    return found == 0


def inspect_indices(const int64_t[::1] starts, const index_t[::1] indices, Py_ssize_t bound):
    """Whether CSR or CSC indices are all below `bound`, and strictly rising within each slice.

    `starts` must rise from zero and end within `indices`.
    """
    cdef Py_ssize_t k, i, slices = starts.shape[0] - 1, size = starts[slices], falls = 0
    cdef index_t low = 0, high = 0
    with nogil:
        for k in range(size):
            low = min(low, indices[k])
            high = max(high, indices[k])
        for k in range(1, size):
            falls += indices[k] <= indices[k - 1]
        # A fall from the end of one slice to the start of the next is in order.
        for i in range(1, slices):
            k = starts[i]
            if 0 < k < starts[i + 1]:
                falls -= indices[k] <= indices[k - 1]
    return low >= 0 and high < bound, falls == 0
