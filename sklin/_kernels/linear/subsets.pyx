"""Least squares on many small subsets of the rows, and the rows that agree with each fit."""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_below, random_bits
from sklin._kernels.linear.matrix cimport Matrix, Row
from sklin._kernels.linear.vectors cimport axpy, dot

# A column that keeps less than this share of its squares depends on those before it.
cdef double DEPENDENT = 1e-24

cdef enum:
    BLOCK = 512  # rows whose predictions are held at once


def draw_subsets(
    Py_ssize_t n_rows, Py_ssize_t size, uint64_t seed, Py_ssize_t start, Py_ssize_t stop
):
    """Members [start, stop) of the seed's sequence of subsets, each drawn by Floyd's method."""
    cdef Py_ssize_t[:, ::1] out = np.empty((stop - start, size), np.intp)
    cdef unsigned char[::1] taken = np.zeros(n_rows, np.uint8)
    cdef uint64_t base = random_bits(&seed), state
    cdef Py_ssize_t subset, i, row, newest
    with nogil:
        for subset in range(stop - start):
            state = base + start + subset
            state = random_bits(&state)
            for i in range(size):
                newest = n_rows - size + i
                row = random_below(&state, newest + 1)
                row = newest if taken[row] else row
                out[subset, i], taken[row] = row, True
            for i in range(size):
                taken[out[subset, i]] = False
    return out.base


cdef class _System:
    """One subset's rows of [1, X, y], reduced to R by modified Gram–Schmidt."""

    cdef double[:, ::1] rows, reduced
    cdef double[::1] origin, squares, scratch
    cdef Py_ssize_t[::1] pivots
    cdef Py_ssize_t size, unknowns, width, rank
    cdef bint intercept

    def __init__(self, Py_ssize_t size, Py_ssize_t p, Py_ssize_t targets, bint intercept):
        self.size, self.unknowns, self.width = size, 1 + p, 1 + p + targets
        self.intercept = intercept
        self.rows = np.empty((size, self.width))
        self.reduced = np.empty((min(size, self.unknowns), self.width))
        self.origin, self.squares, self.scratch = np.zeros((3, self.width))
        self.pivots = np.empty(self.unknowns, np.intp)

    cdef void load(
        self, Matrix X, const double* y, const double* weight, const Py_ssize_t* subset
    ) noexcept nogil:
        """With an intercept the first row is subtracted from all, which removes offsets exactly."""
        cdef Py_ssize_t i, j, width = self.width, targets = width - self.unknowns
        cdef double* origin = &self.origin[0]
        cdef double* squares = &self.squares[0]
        cdef double* line
        cdef double root
        cdef Row row
        memset(squares, 0, width * sizeof(double))
        for i in range(self.size):
            line, row = &self.rows[i, 0], X.row(subset[i], &self.scratch[0])
            if row.columns:
                memset(line, 0, width * sizeof(double))
                for j in range(row.size):
                    line[1 + row.columns[j]] = row.values[j]
            else:
                memcpy(line + 1, row.values, row.size * sizeof(double))
            line[0] = self.intercept
            for j in range(targets):
                line[self.unknowns + j] = y[subset[i] * targets + j]
            if i == 0 and self.intercept:
                memcpy(origin + 1, line + 1, (width - 1) * sizeof(double))
            root = sqrt(weight[subset[i]]) if weight else 1
            for j in range(width):
                line[j] = root * (line[j] - origin[j])
                squares[j] += line[j] * line[j]

    cdef int reduce(self, Py_ssize_t* work) except -1 nogil:
        """Each row of R is scaled to have one at its pivot. Dependent columns get no row."""
        cdef Py_ssize_t i, j, rest, width = self.width
        cdef double* top = &self.rows[0, 0]
        cdef double* out
        cdef double* line
        cdef double inverse
        self.rank = 0
        for j in range(self.unknowns):
            if self.rank == self.size:
                break
            if self.squares[j] == 0:
                continue
            out, rest = &self.reduced[self.rank, 0], width - j
            memset(out, 0, width * sizeof(double))
            for i in range(self.size):
                line = top + i * width + j
                axpy(line[0], line, <double>0, out + j, rest)
            count_work(work, self.size * rest)
            if out[j] <= DEPENDENT * self.squares[j]:
                continue
            inverse = 1 / out[j]
            for i in range(j, width):
                out[i] *= inverse
            for i in range(self.size):
                line = top + i * width + j
                axpy(-line[0], out + j, <double>0, line, rest)
            self.pivots[self.rank] = j
            self.rank += 1
        if self.intercept:
            axpy(1.0, &self.origin[0], <double>0, &self.reduced[0, 0], width)
        return 0

    cdef int solve(self, bint norm_counts_intercept, double* out, Py_ssize_t* work) except -1 nogil:
        """Write the intercept and slopes of each target: those of least norm, if many fit."""
        cdef Py_ssize_t unknowns = self.unknowns, target, r, j, substituted = self.rank
        cdef double* line
        if self.rank < unknowns - 1 + self.intercept:
            substituted = self.intercept and not norm_counts_intercept
            self.orthonormalise(substituted, work)
        for target in range(self.width - unknowns):
            memset(out, 0, unknowns * sizeof(double))
            for r in range(substituted, self.rank):
                line = &self.reduced[r, 0]
                axpy(line[unknowns + target], line, <double>0, out, unknowns)
            for r in reversed(range(substituted)):
                line, j = &self.reduced[r, 0], self.pivots[r]
                out[j] = line[unknowns + target] - dot(line + j, <double>0, out + j, unknowns - j)
            out += unknowns
        return 0

    cdef int orthonormalise(self, Py_ssize_t first, Py_ssize_t* work) except -1 nogil:
        """Make the equations from `first` on orthonormal. Two passes leave only rounding."""
        cdef Py_ssize_t r, j, _
        cdef double* line
        cdef double* other
        cdef double factor
        for r in range(first, self.rank):
            line = &self.reduced[r, 0]
            for _ in range(2):
                for j in range(first, r):
                    other = &self.reduced[j, 0]
                    factor = dot(line, <double>0, other, self.unknowns)
                    axpy(-factor, other, <double>0, line, self.width)
            factor = 1 / sqrt(dot(line, <double>0, line, self.unknowns))
            for j in range(self.width):
                line[j] *= factor
            count_work(work, r * self.width)
        return 0


def fit_subsets(
    Matrix X, const double[:, ::1] y, const double[::1] weight, const Py_ssize_t[:, ::1] subsets,
    bint intercept, bint norm_counts_intercept,
):
    """Each subset's least-squares fit: subsets × targets × (the intercept, then the slopes)."""
    cdef Py_ssize_t count = subsets.shape[0], i, work = 0
    cdef _System system = _System(subsets.shape[1], X.n_columns, y.shape[1], intercept)
    cdef double[:, :, ::1] out = np.empty((count, y.shape[1], 1 + X.n_columns))
    cdef const double* weights = NULL if weight is None else &weight[0]
    with nogil:
        for i in range(count):
            system.load(X, &y[0, 0], weights, &subsets[i, 0])
            system.reduce(&work)
            system.solve(norm_counts_intercept, &out[i, 0, 0], &work)
    return out.base


def count_inliers(
    Matrix X, const double[:, ::1] y, const double[:, ::1] slopes, const double[::1] intercepts,
    bint squared, double threshold, Py_ssize_t start, Py_ssize_t stop,
):
    """For each fit, the rows in [start, stop) whose errors add up to no more than `threshold`.

    The columns of `slopes` run through all fits for one target, then for the next.
    """
    cdef Py_ssize_t targets = y.shape[1], width = slopes.shape[1], fits = width // targets
    cdef double[:, ::1] predicted = np.empty((BLOCK, width))
    cdef double[::1] counts = np.zeros(fits)
    cdef Py_ssize_t end, i, target, j, work = 0
    cdef double* errors
    cdef double observed, error
    with nogil:
        while start < stop:
            end = min(start + BLOCK, stop)
            X.times(start, end, &slopes[0, 0], width, &predicted[0, 0])
            for i in range(end - start):
                errors = &predicted[i, 0]
                for target in range(targets):
                    observed = y[start + i, target]
                    for j in range(target * fits, (target + 1) * fits):
                        error = observed - (errors[j] + intercepts[j])
                        errors[j] = error * error if squared else fabs(error)
                for target in range(1, targets):
                    axpy(1.0, errors + target * fits, <double>0, errors, fits)
                for j in range(fits):
                    counts[j] += 1.0 if errors[j] <= threshold else 0.0
            count_work(&work, BLOCK * width * (1 + X.n_columns // 16))
            start = end
    return counts.base
