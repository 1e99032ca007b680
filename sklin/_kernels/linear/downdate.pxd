# Keeps a column-major Cholesky factor up to date in O(size²) as variables leave.

from libc.math cimport hypot
from libc.string cimport memmove


cdef inline void drop_from_factor(
    double* factor, Py_ssize_t size, Py_ssize_t stride, Py_ssize_t gone
) noexcept nogil:
    """Remove a variable from a lower Cholesky factor: delete its row, and rotate the bulge out."""
    cdef Py_ssize_t column, row, first
    cdef double length, cosine, sine, upper
    cdef double* left
    cdef double* right
    for column in range(size):
        left, first = factor + column * stride, max(gone + 1, column)
        memmove(left + first - 1, left + first, (size - first) * sizeof(double))
    for column in range(gone, size - 1):
        left, right = factor + column * stride, factor + (column + 1) * stride
        length = hypot(left[column], right[column])
        cosine, sine = left[column] / length, right[column] / length
        for row in range(column, size - 1):
            upper = left[row]
            left[row] = cosine * upper + sine * right[row]
            right[row] = cosine * right[row] - sine * upper
