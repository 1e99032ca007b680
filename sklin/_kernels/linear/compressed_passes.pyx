"""Whole passes over a compressed matrix: column sums, Gram matrix and transposition."""

import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.compressed cimport Compressed
from sklin._kernels.linear.matrix cimport Row


def add_column_sums(
    Compressed X, bint by_rows, const double[::1] weight, const double[::1] u, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Add Σ w x, Σ w x² and Σ u x over lines [start, stop) to the three columns of `out`."""
    cdef double[::1] scratch = np.empty(X.n_columns)
    cdef Py_ssize_t line, entry, i, work = 0
    cdef double x, w, target, total, squares, products
    cdef double* sums
    cdef Row stored
    with nogil:
        for line in range(start, stop):
            stored = X.row(line, &scratch[0])
            if by_rows:
                w, target = weight[line], u[line]
                for entry in range(stored.size):
                    x, i = stored.values[entry], stored.columns[entry]
                    sums = &out[0, 0] + 3 * i
                    sums[0] += w * x
                    sums[1] += w * x * x
                    sums[2] += target * x
            else:
                total = squares = products = 0
                for entry in range(stored.size):
                    x, i = stored.values[entry], stored.columns[entry]
                    total += weight[i] * x
                    squares += weight[i] * x * x
                    products += u[i] * x
                out[line, 0] += total
                out[line, 1] += squares
                out[line, 2] += products
            count_work(&work, stored.size)


def gram_rows(
    Compressed X, const int32_t[::1] slots, Py_ssize_t size, Py_ssize_t n_old,
    const double[:, ::1] extra, const double[::1] weight, const Py_ssize_t[::1] rows,
    Py_ssize_t start, Py_ssize_t stop,
):
    """The rows of AᵀWA from `n_old` on, over `rows[start:stop]`, or that range if `rows` is None.

    A has `size` columns of X, each at the place that `slots` gives it, followed by `extra`.
    Columns whose slot is negative are left out, and the old ones come first.
    """
    cdef Py_ssize_t k = 0 if extra is None else extra.shape[1], width = size + k
    cdef double[:, ::1] out = np.zeros((width - n_old, width))
    cdef double[::1] scratch = np.empty(X.n_columns), values = np.empty(width + 1)
    cdef int32_t[::1] at = np.empty(width + 1, np.int32)
    cdef Py_ssize_t position, i, a, b, count, n_olds, work = 0
    cdef double scaled
    cdef double* line
    cdef Row row
    with nogil:
        for position in range(start, stop):
            i = position if rows is None else rows[position]
            row, count, n_olds = X.row(i, &scratch[0]), 0, 0
            for a in range(row.size):  # a branch here would be a coin toss
                at[count], values[count] = slots[row.columns[a]], row.values[a]
                count += at[count] >= 0
            for a in range(count if n_old else 0):
                if at[a] < n_old:
                    at[a], at[n_olds] = at[n_olds], at[a]
                    values[a], values[n_olds] = values[n_olds], values[a]
                    n_olds += 1
            for a in range(k):
                at[count], values[count] = size + a, extra[i, a]
                count += 1
            # Each pair is met once, and lands on whichever side of the diagonal.
            for a in range(n_olds, count):
                scaled = values[a] if weight is None else weight[i] * values[a]
                line = &out[at[a] - n_old, 0]
                for b in range(a + 1):
                    line[at[b]] += scaled * values[b]
            count_work(&work, row.size + count * (count - n_olds))
        _fold(&out[0, n_old], width - n_old, width)
    return out.base


cdef void _fold(double* c, Py_ssize_t n, Py_ssize_t stride) noexcept nogil:
    """Add each off-diagonal entry to its mirror image, in bands that stay in cache."""
    cdef Py_ssize_t band, i, j
    for band in range(0, n, 16):
        for i in range(band + 1, n):
            for j in range(band, min(band + 16, i)):
                c[i * stride + j] += c[j * stride + i]
                c[j * stride + i] = c[i * stride + j]


def count_indices(const int32_t[::1] indices, Py_ssize_t bound):
    """How often each index occurs."""
    cdef int64_t[::1] counts = np.zeros(bound, np.int64)
    cdef Py_ssize_t entry
    with nogil:
        for entry in range(indices.shape[0]):
            counts[indices[entry]] += 1
    return counts.base


def transpose_lines(
    Compressed X, const int32_t[::1] slots, int64_t[::1] cursors, floating[::1] values,
    int32_t[::1] indices, Py_ssize_t start, Py_ssize_t stop,
):
    """Append the entries of rows [start, stop) to the columns of a CSC matrix.

    Column j is written at `cursors[slots[j]]`, or dropped if its slot is negative.
    """
    cdef int32_t[::1] kept = np.empty(X.n_columns + 1, np.int32)
    cdef const floating* source
    cdef const int32_t* at
    cdef Py_ssize_t i, entry, count, target, work = 0
    if floating is float:
        source = &X.singles[0]
    else:
        source = &X.doubles[0]
    with nogil:
        for i in range(start, stop):
            at, count = &X.indices[X.starts[i]], 0
            for entry in range(X.starts[i + 1] - X.starts[i]):  # a branch here would be a coin toss
                kept[count] = entry
                count += slots[at[entry]] >= 0
            for entry in range(count):
                target = cursors[slots[at[kept[entry]]]]
                cursors[slots[at[kept[entry]]]] = target + 1
                values[target] = source[X.starts[i] + kept[entry]]
                indices[target] = i
            count_work(&work, X.starts[i + 1] - X.starts[i])
