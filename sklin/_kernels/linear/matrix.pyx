"""What kernels may ask of a matrix, whatever its storage. `matrix.pxd` describes the methods."""

import numpy as np

from sklin._kernels.common.interrupt cimport count_work

cdef enum:
    ROWS_PER_STEP = 2048  # keeps a Fortran-ordered product's vectors in cache


def aligned_lines(Py_ssize_t n_lines, Py_ssize_t length, dtype):
    """An empty array whose rows hold at least `length` values and start on cache lines.

    A vector that straddles two cache lines costs two loads, or a quarter of a sweep's time.
    """
    cdef Py_ssize_t itemsize = np.dtype(dtype).itemsize, row_bytes = length * itemsize
    if row_bytes > 256:
        row_bytes = (row_bytes + 63) & ~63
    cdef unsigned char[::1] memory = np.empty(n_lines * row_bytes + 64, np.uint8)
    cdef size_t offset = (64 - <size_t>&memory[0] % 64) % 64
    return np.ndarray((n_lines, row_bytes // itemsize), dtype, memory.base, offset)


cdef class Matrix:
    cdef int times(
        self, Py_ssize_t start, Py_ssize_t stop, const double* v, Py_ssize_t k, double* out
    ) except -1 nogil:
        raise NotImplementedError

    cdef int add_transposed(
        self, Py_ssize_t start, Py_ssize_t stop, const double* u, Py_ssize_t k, double* out
    ) except -1 nogil:
        raise NotImplementedError

    cdef Row row(self, Py_ssize_t i, double* scratch) noexcept nogil:
        return Row(0, NULL, NULL)

    cdef void prefetch_row(self, Py_ssize_t i, Py_ssize_t later) noexcept nogil:
        pass

    cdef Py_ssize_t line_size(self, Py_ssize_t i) noexcept nogil:
        return 0

    cdef double line_dot(self, Py_ssize_t i, const double* v) noexcept nogil:
        return 0

    cdef void line_axpy(
        self, Py_ssize_t i, double a, const double* weight, double* v, Py_ssize_t upcoming
    ) noexcept nogil:
        pass

    def multiply(
        self, const double[:, ::1] v, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop
    ):
        """out[start:stop] = X[start:stop] v."""
        cdef Py_ssize_t end, k = v.shape[1], work = 0
        with nogil:
            while start < stop:
                end = min(start + ROWS_PER_STEP, stop)
                self.times(start, end, &v[0, 0], k, &out[start, 0])
                count_work(&work, (end - start) * self.n_columns * k // 16)
                start = end

    def add_multiply_transposed(
        self, const double[:, ::1] u, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop
    ):
        """out += X[start:stop]ᵀ u[start:stop]."""
        cdef Py_ssize_t end, k = u.shape[1], work = 0
        with nogil:
            while start < stop:
                end = min(start + ROWS_PER_STEP, stop)
                self.add_transposed(start, end, &u[start, 0], k, &out[0, 0])
                count_work(&work, (end - start) * self.n_columns * k // 16)
                start = end
