"""Whole passes over a dense matrix: its shift, column sums, Gram matrix and copies."""

import numpy as np

from cython cimport floating
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.blas cimport gemm, mirror_lower, syrk
from sklin._kernels.linear.dense cimport Dense
from sklin._kernels.linear.vectors cimport axpy, dot

cdef enum:
    SAMPLE = 32  # rows that estimate a column's centre
    STRETCH = 1024  # values of a line that are converted at once
    BLOCK = 256  # rows in each update of a Gram matrix


def choose_shift(Dense X, const double[::1] weight):
    """A rough centre for each column that is far from zero beside its spread, or None if none is.

    Subtracting it leaves a mean that later sums can remove without cancellation. The rows sampled
    are evenly spaced in weight, and a constant column's shift is exactly its value.
    """
    cdef Py_ssize_t n = X.n_rows, p = X.n_columns, i = 0, j, draw, count = min(n, SAMPLE)
    cdef double total = n, passed = 0, mean, deviation
    cdef double[:, ::1] sums = np.zeros((4, p))
    cdef double* first = &sums[2, 0]
    cdef const double* row
    cdef bint needed = False
    if weight is not None:
        total = 0
        for j in range(n):
            total += weight[j]
    for draw in range(count):
        if weight is None:
            i = draw * n // count
        else:
            while i < n - 1 and passed + weight[i] <= (draw + 0.5) / count * total:
                passed += weight[i]
                i += 1
        row = X.row(i, &sums[3, 0]).values
        if draw == 0:
            axpy(1.0, row, <double>0, first, p)
        for j in range(p):
            deviation = row[j] - first[j]
            sums[0, j] += deviation
            sums[1, j] += deviation * deviation
    for j in range(p):
        mean = sums[0, j] / count
        first[j] += mean
        if first[j] * first[j] > 4 * (sums[1, j] / count - mean * mean):
            needed = True
        else:
            first[j] = 0
    return sums.base[2].copy() if needed else None


cdef inline void _add_four_rows(
    const double** rows, const double* w, const double* u, double* sums, double* squares,
    double* products, Py_ssize_t size,
) noexcept nogil:
    """Three loops, since one would have too many possible overlaps to be vectorised."""
    cdef const double* a = rows[0]
    cdef const double* b = rows[1]
    cdef const double* c = rows[2]
    cdef const double* d = rows[3]
    cdef double wa = w[0], wb = w[1], wc = w[2], wd = w[3]
    cdef double ua = u[0], ub = u[1], uc = u[2], ud = u[3]
    cdef Py_ssize_t first, j, last
    for first in range(0, size, 128):
        last = min(first + 128, size)
        for j in range(first, last):
            squares[j] += (
                wa * a[j] * a[j] + wb * b[j] * b[j] + wc * c[j] * c[j] + wd * d[j] * d[j]
            )
        for j in range(first, last):
            sums[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
        for j in range(first, last):
            products[j] += ua * a[j] + ub * b[j] + uc * c[j] + ud * d[j]


def add_column_sums(
    Dense X, const double[::1] weight, const double[::1] u, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Add Σ w x, Σ w x² and Σ u x over rows [start, stop) to the three rows of `out`."""
    cdef double x[STRETCH]
    cdef double weighted[STRETCH]
    cdef double[:, ::1] scratch = np.empty((4, X.n_columns))
    cdef const double* rows[4]
    cdef double w[4]
    cdef double targets[4]
    cdef double* sums = &out[0, 0]
    cdef double* squares = &out[1, 0]
    cdef double* products = &out[2, 0]
    cdef Py_ssize_t p = X.n_columns, i, j, piece, first, size, work = 0
    with nogil:
        if X.by_rows:
            for first in range(start, stop, 4):
                for i in range(4):
                    rows[i] = X.row(min(first + i, stop - 1), &scratch[i, 0]).values
                    w[i] = weight[first + i] if first + i < stop else 0
                    targets[i] = u[first + i] if first + i < stop else 0
                _add_four_rows(rows, w, targets, sums, squares, products, p)
                count_work(&work, 4 * p)
        else:
            for j in range(p):
                for piece in range((stop - start + STRETCH - 1) // STRETCH):
                    first = start + piece * STRETCH
                    size = min(STRETCH, stop - first)
                    X.load_line(j, first, NULL, size, x)
                    for i in range(size):
                        weighted[i] = weight[first + i] * x[i]
                    sums[j] += dot(x, <double>0, &weight[first], size)
                    squares[j] += dot(x, <double>0, weighted, size)
                    products[j] += dot(x, <double>0, &u[first], size)
                count_work(&work, stop - start)


cdef class _Panel:
    """Some columns of X, then any extra ones, for a block of rows scaled by the weights' roots.

    The block has X's own order, so that filling it transposes nothing.
    """

    cdef Dense X
    cdef const Py_ssize_t[::1] columns
    cdef const double[:, ::1] extra
    cdef double[::1] block
    cdef Py_ssize_t size, width, step
    cdef bint consecutive

    def __init__(self, Dense X, const Py_ssize_t[::1] columns, const double[:, ::1] extra):
        cdef Py_ssize_t j
        self.X, self.columns, self.extra = X, columns, extra
        self.size = columns.shape[0]
        self.width = self.size + (0 if extra is None else extra.shape[1])
        self.step = self.width if X.by_rows else BLOCK
        self.block = np.empty(BLOCK * self.width)
        self.consecutive = True
        for j in range(1, self.size):
            self.consecutive &= columns[j] == columns[j - 1] + 1

    cdef void fill(
        self, const Py_ssize_t* rows, const double* roots, Py_ssize_t count
    ) noexcept nogil:
        cdef Py_ssize_t i, j, size = self.size, width = self.width
        cdef double* line
        cdef double root
        if self.X.by_rows:
            for i in range(count):
                line = &self.block[i * width]
                if self.consecutive:
                    self.X.load_line(rows[i], self.columns[0], NULL, size, line)
                else:
                    self.X.load_line(rows[i], 0, &self.columns[0], size, line)
                for j in range(size, width):
                    line[j] = self.extra[rows[i], j - size]
                if roots:
                    root = roots[i]
                    for j in range(width):
                        line[j] *= root
            return
        cdef bint adjacent = True
        for i in range(1, count):
            adjacent &= rows[i] == rows[i - 1] + 1
        for j in range(width):
            line = &self.block[j * BLOCK]
            if j >= size:
                for i in range(count):
                    line[i] = self.extra[rows[i], j - size]
            elif adjacent:
                self.X.load_line(self.columns[j], rows[0], NULL, count, line)
            else:
                self.X.load_line(self.columns[j], 0, rows, count, line)
            if roots:
                for i in range(count):
                    line[i] *= roots[i]


def cross_products(
    Dense X, left, right, extra, const double[::1] weight, const Py_ssize_t[::1] rows,
    Py_ssize_t start, Py_ssize_t stop,
):
    """LᵀWR over `rows[start:stop]`, or over that range of rows if `rows` is None.

    L is X[:, left] with `extra` appended. R is X[:, right], or L itself if `right` is None.
    """
    cdef _Panel a = _Panel(X, left, extra)
    cdef _Panel b = a if right is None else _Panel(X, right, None)
    cdef double[:, ::1] out = np.zeros((a.width, b.width))
    cdef Py_ssize_t picked[BLOCK]
    cdef double roots[BLOCK]
    cdef const double* scales = NULL if weight is None else &roots[0]
    cdef Py_ssize_t first = start, count, i, work = 0
    with nogil:
        while first < stop:
            count = min(BLOCK, stop - first)
            for i in range(count):
                picked[i] = first + i if rows is None else rows[first + i]
                if scales:
                    roots[i] = sqrt(weight[picked[i]])
            a.fill(picked, scales, count)
            if a is b:
                syrk(not X.by_rows, a.width, count, &a.block[0], a.step, &out[0, 0], a.width)
            else:
                b.fill(picked, scales, count)
                gemm(
                    not X.by_rows, X.by_rows, b.width, a.width, count,
                    &b.block[0], b.step, &a.block[0], a.step, 1, &out[0, 0], b.width,
                )
            count_work(&work, count * a.width * b.width // 16)
            first += count
        if a is b:
            mirror_lower(&out[0, 0], a.width)
    return out.base


def copy_columns(
    const floating[:, :] X, const Py_ssize_t[::1] columns, floating[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """out[:, start:stop] = X[start:stop, columns]ᵀ, in bands of rows that fill a cache line."""
    cdef Py_ssize_t i, j, column, end, work = 0
    cdef Py_ssize_t band = 64 // sizeof(floating) if X.strides[0] > X.strides[1] else stop - start
    with nogil:
        while start < stop:
            end = min(start + band, stop)
            for j in range(columns.shape[0]):
                column = columns[j]
                for i in range(start, end):
                    out[j, i] = X[i, column]
                count_work(&work, end - start)
            start = end


def compress_lines(
    Dense X, double[::1] values, int32_t[::1] indices, int64_t[::1] sizes,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Write the non-zeros of lines [start, stop) as CSR or CSC does, and count them in `sizes`.

    Returns how many there are, or −1 if they might not fit.
    """
    cdef double x[STRETCH]
    cdef Py_ssize_t line, first, size, i, j, before, count = 0, work = 0, length = X.line_size(0)
    cdef uint64_t seen
    cdef uint64_t bits[4]
    with nogil:
        for line in range(start, stop):
            before, first = count, 0
            while first < length:
                size = min(STRETCH, length - first)
                if count + size + 4 > values.shape[0]:
                    with gil:
                        return -1
                X.load_line(line, first, NULL, size, x)
                for i in range(size, (size + 3) & ~3):
                    x[i] = 0
                for i in range(0, size, 4):
                    memcpy(bits, x + i, sizeof(bits))
                    seen = bits[0] | bits[1] | bits[2] | bits[3]
                    if seen:
                        for j in range(i, i + 4):
                            values[count], indices[count] = x[j], first + j
                            count += x[j] != 0
                first += size
            sizes[line] = count - before
            count_work(&work, length)
    return count
