"""A Cholesky factorisation that knows how far it can be trusted, whatever the units."""

import numpy as np

from libc.math cimport fabs, log, sqrt
from scipy.linalg.cython_lapack cimport dpocon, dpotrf, dpotrs, dtrtri

from sklin._kernels.linear.vectors cimport dot


cdef class Cholesky:
    """The factor of `matrix + diag(added)`, scaled to a unit diagonal.

    `rcond` estimates the reciprocal of the scaled condition number, and is zero if the matrix is
    not positive definite. Variables with a zero diagonal are left out: their solution is zero,
    and `rank` counts the others.
    """

    cdef double[:, ::1] factor  # the scales follow its last row
    cdef readonly double rcond
    cdef readonly Py_ssize_t rank

    def __init__(self, const double[:, ::1] matrix, const double[::1] added):
        cdef int size = matrix.shape[0], info = 0
        cdef Py_ssize_t i, j
        cdef double diagonal, line_sum, norm = 0
        self.factor = np.empty((size + 5, size))  # four more rows are LAPACK's workspace
        cdef double* scales = &self.factor[size, 0]
        cdef double* line
        with nogil:
            for i in range(size):
                diagonal = matrix[i, i] + added[i]
                scales[i] = 1 / sqrt(diagonal) if diagonal > 0 else 0
                self.rank += diagonal > 0
            for i in range(size):
                line, line_sum = &self.factor[i, 0], 0
                for j in range(size):
                    line[j] = matrix[i, j] * scales[i] * scales[j]
                line[i] = 1
                for j in range(size):
                    line_sum += fabs(line[j])
                norm = max(norm, line_sum)
            dpotrf("L", &size, &self.factor[0, 0], &size, &info)
            if not info:
                dpocon(
                    "L", &size, &self.factor[0, 0], &size, &norm, &self.rcond,
                    scales + size, <int*>(scales + 4 * size), &info,
                )

    def solve(self, const double[:, :] right):
        """The solution for each column of `right`."""
        cdef int size = right.shape[0], count = right.shape[1], info = 0
        cdef double[:, ::1] out = np.empty((count, size))
        cdef const double* scales = &self.factor[size, 0]
        cdef Py_ssize_t i, t
        with nogil:
            for t in range(count):
                for i in range(size):
                    out[t, i] = right[i, t] * scales[i]
            dpotrs("L", &size, &count, &self.factor[0, 0], &size, &out[0, 0], &size, &info)
            for t in range(count):
                for i in range(size):
                    out[t, i] *= scales[i]
        return out.base.T

    def log_determinant(self):
        cdef Py_ssize_t i, size = self.factor.shape[1]
        cdef double total = 0
        for i in range(size):
            total += 2 * log(self.factor[i, i] / self.factor[size, i])
        return total

    def inverse_diagonal(self):
        cdef int size = self.factor.shape[1], info = 0
        cdef double[:, ::1] inverse = self.factor[:size].copy()
        cdef double[::1] out = np.empty(size)
        cdef Py_ssize_t i
        with nogil:
            dtrtri("L", "N", &size, &inverse[0, 0], &size, &info)
            for i in range(size):
                out[i] = dot(&inverse[i, i], <double>0, &inverse[i, i], size - i)
                out[i] *= self.factor[size, i] * self.factor[size, i]
        return out.base
