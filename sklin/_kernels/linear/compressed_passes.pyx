"""Whole passes over a compressed matrix: column sums, Gram matrix and transposition."""

import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.compressed cimport Compressed
from sklin._kernels.linear.matrix cimport Row

cdef enum:
    BATCH = 64  # rows of a Gram matrix's product that are gathered at once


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
    cdef Py_ssize_t room = BATCH * 16 + width + 1
    cdef double[::1] scratch = np.empty(X.n_columns), all_values = np.empty(room)
    cdef int32_t[::1] all_places = np.empty(room, np.int32)
    cdef Py_ssize_t counts[BATCH]
    cdef Py_ssize_t old_counts[BATCH]
    cdef double weights[BATCH]
    cdef Py_ssize_t i, a, b, count, n_olds, n_held, held, used, work = 0
    cdef double scaled
    cdef double* line
    cdef double* values
    cdef int32_t* at
    cdef Row row
    with nogil:
        while start < stop:
            # Reading a row back as soon as it is written stalls the processor, so a batch is
            # gathered first.
            n_held = used = 0
            while start < stop and n_held < BATCH and used + width < room:
                i = start if rows is None else rows[start]
                row, count, n_olds = X.row(i, &scratch[0]), 0, 0
                at, values = &all_places[used], &all_values[used]
                for a in range(row.size):  # a branch here would be a coin toss
                    b = slots[row.columns[a]]
                    at[count], values[count] = b, row.values[a]
                    count += b >= 0
                for a in range(count if n_old else 0):
                    if at[a] < n_old:
                        at[a], at[n_olds] = at[n_olds], at[a]
                        values[a], values[n_olds] = values[n_olds], values[a]
                        n_olds += 1
                for a in range(k):
                    at[count + a], values[count + a] = size + a, extra[i, a]
                counts[n_held], old_counts[n_held] = count + k, n_olds
                weights[n_held] = 1 if weight is None else weight[i]
                start, n_held, used = start + 1, n_held + 1, used + count + k
                count_work(&work, row.size + count * (count - n_olds))
            at, values = &all_places[0], &all_values[0]
            for held in range(n_held):
                # Each pair is met once, and lands on whichever side of the diagonal.
                for a in range(old_counts[held], counts[held]):
                    scaled, line = weights[held] * values[a], &out[at[a] - n_old, 0]
                    for b in range(a + 1):
                        line[at[b]] += scaled * values[b]
                at, values = at + counts[held], values + counts[held]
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
