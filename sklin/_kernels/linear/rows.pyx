"""Passes over the rows of a generalised linear model, a cache-sized block at a time.

A block's scores, losses and share of the gradient are all found while it is in cache, so X is read
from memory once. Coefficients are flat: k for each column of X, then k intercepts if there are any.
"""

import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_uniform
from sklin._kernels.linear.losses cimport Loss
from sklin._kernels.linear.matrix cimport Matrix
from sklin._kernels.linear.vectors cimport axpy


cdef inline double _sum(const double* v, Py_ssize_t size) noexcept nogil:
    cdef double sums[8]
    cdef double total = 0
    cdef Py_ssize_t lane, i = 0
    for lane in range(8):
        sums[lane] = 0
    while i + 8 <= size:
        for lane in range(8):
            sums[lane] += v[i + lane]
        i += 8
    for lane in range(size - i):
        total += v[i + lane]
    for lane in range(8):
        total += sums[lane]
    return total


cdef inline void _weigh(
    double* v, const double* weight, Py_ssize_t size, Py_ssize_t k
) noexcept nogil:
    """A row of no weight counts for nothing, even if its loss overflows."""
    cdef Py_ssize_t i, c
    if k == 1:
        for i in range(size):
            v[i] = v[i] * weight[i] if weight[i] > 0 else 0
    else:
        for i in range(size):
            for c in range(k):
                v[i * k + c] *= weight[i]


cdef inline void _multinomial_times(const double* p, double* z, Py_ssize_t k) noexcept nogil:
    """z ← (diag(p) − ppᵀ / Σp) z, for one row's weighted probabilities."""
    cdef double mean = 0, total = 0
    cdef Py_ssize_t c
    for c in range(k):
        mean += p[c] * z[c]
        total += p[c]
    mean = mean / total if total > 0 else 0
    for c in range(k):
        z[c] = p[c] * (z[c] - mean)


cdef class Rows:
    def __init__(self, Matrix X, Loss loss, y, weight, offset, bint intercept, Py_ssize_t block):
        self.X, self.loss, self.y, self.weight, self.offset = X, loss, y, weight, offset
        self.intercept, self.block = intercept, block

    cdef int scores(
        self, Py_ssize_t start, Py_ssize_t size, const double* coef, double* z
    ) except -1 nogil:
        """Without the offset."""
        cdef Py_ssize_t i, c, k = self.loss.n_scores
        cdef double intercept
        self.X.times(start, start + size, coef, k, z)
        if self.intercept:
            for c in range(k):
                intercept = coef[self.X.n_columns * k + c]
                for i in range(size):
                    z[i * k + c] += intercept
        return 0

    cdef int add_transposed(
        self, Py_ssize_t start, Py_ssize_t size, const double* u, double* out
    ) except -1 nogil:
        cdef Py_ssize_t i, c, k = self.loss.n_scores
        cdef double total
        self.X.add_transposed(start, start + size, u, k, out)
        if self.intercept and k == 1:
            out[self.X.n_columns] += _sum(u, size)
        elif self.intercept:
            for c in range(k):
                total = 0
                for i in range(size):
                    total += u[i * k + c]
                out[self.X.n_columns * k + c] += total
        return 0

    def expand(
        self, const double[::1] coef, double[:, :, ::1] derivatives,
        Py_ssize_t start, Py_ssize_t stop,
    ):
        """The gradient over rows [start, stop), followed by their loss.

        The rows' weighted slopes and curvatures go to the 2 × n × k array `derivatives`.
        """
        cdef Py_ssize_t size, k = self.loss.n_scores, work = 0
        cdef double[::1] out = np.zeros(coef.shape[0] + 1)
        cdef double[::1] scratch = np.empty(self.block * (k + 1))
        cdef double* value = &scratch[0]
        cdef double* z = value + self.block
        cdef double* slope
        cdef double* curvature
        with nogil:
            while start < stop:
                size = min(self.block, stop - start)
                slope, curvature = &derivatives[0, start, 0], &derivatives[1, start, 0]
                if self.weight is not None and _sum(&self.weight[start], size) == 0:
                    memset(slope, 0, size * k * sizeof(double))
                    memset(curvature, 0, size * k * sizeof(double))
                    start += size
                    continue
                Rows.scores(self, start, size, &coef[0], z)
                if self.offset is not None:
                    axpy(1.0, &self.offset[start, 0], <double>0, z, size * k)
                self.loss.expand(size, z, &self.y[start], value, slope, curvature)
                if self.weight is not None:
                    _weigh(value, &self.weight[start], size, 1)
                    _weigh(slope, &self.weight[start], size, k)
                    _weigh(curvature, &self.weight[start], size, k)
                out[coef.shape[0]] += _sum(value, size)
                Rows.add_transposed(self, start, size, slope, &out[0])
                count_work(&work, 8192 * k)
                start += size
        return out.base

    def hessian_times(
        self, const double[::1] v, const double[:, ::1] curvature, Py_ssize_t start, Py_ssize_t stop
    ):
        """The product of v with the Hessian of rows [start, stop)."""
        cdef Py_ssize_t i, size, k = self.loss.n_scores, work = 0
        cdef double[::1] out = np.zeros(v.shape[0])
        cdef double[::1] z = np.empty(self.block * k)
        with nogil:
            while start < stop:
                size = min(self.block, stop - start)
                Rows.scores(self, start, size, &v[0], &z[0])
                if k == 1:
                    _weigh(&z[0], &curvature[start, 0], size, 1)
                else:
                    for i in range(size):
                        _multinomial_times(&curvature[start + i, 0], &z[i * k], k)
                Rows.add_transposed(self, start, size, &z[0], &out[0])
                count_work(&work, 8192 * k)
                start += size
        return out.base


def draw_rows(const double[::1] weight, Py_ssize_t count, uint64_t seed):
    """Rows in rising order, one from each of `count` equal shares of the weight, and that share."""
    cdef Py_ssize_t[::1] rows = np.empty(count, np.intp)
    cdef Py_ssize_t draw, i = 0, n = weight.shape[0]
    cdef double share, mark, stretch, passed = 0
    with nogil:
        share = _sum(&weight[0], n) / count
        for draw in range(count):
            mark = (draw + random_uniform(&seed)) * share
            while i + 8 < n:
                stretch = _sum(&weight[i], 8)
                if passed + stretch > mark:
                    break
                passed += stretch
                i += 8
            while i + 1 < n and passed + weight[i] <= mark:
                passed += weight[i]
                i += 1
            rows[draw] = i
    return rows.base, share
