"""Columns as small whole numbers in the same order."""

from libc.stdint cimport int64_t, uint32_t

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport Entry, position_of

import numpy as np


def rank_columns(
    const int64_t[::1] starts, const double[::1] values, const Py_ssize_t[::1] n_levels,
    const Py_ssize_t[::1] origins, uint32_t[::1] ranks,
):
    """Write the rank of each value among the distinct ones of its column, with NaN after them all.

    Column j is `values[starts[j]:starts[j + 1]]`. If it has levels, it holds their codes, and code
    zero has the rank `origins[j]`. Return the other columns' distinct values in one array, and the
    rank of NaN in each column.
    """
    cdef Py_ssize_t i, j, size, known, count, filled = 0, work = 0
    cdef Entry[::1] order = np.empty(2 * np.diff(starts).max(), np.uint64)
    all_distinct, all_sizes = np.empty(values.shape[0] + 1), np.array(n_levels)
    cdef double[::1] distinct = all_distinct
    cdef Py_ssize_t[::1] sizes = all_sizes
    cdef const double* column
    cdef uint32_t* column_ranks
    cdef double value, previous
    with nogil:
        for j in range(n_levels.shape[0]):
            column, column_ranks = &values[starts[j]], &ranks[starts[j]]
            size = starts[j + 1] - starts[j]
            count_work(&work, 8 * size)
            if n_levels[j]:
                _rank_levels(column, size, n_levels[j], origins[j], column_ranks)
                continue
            known, count, previous = sort_values(column, size, &order[0], &order[size]), 0, 0
            for i in range(known):
                distinct[filled + count] = value = column[position_of(order[i])] + 0.0
                count += (i == 0) | (value != previous)
                column_ranks[position_of(order[i])], previous = count - 1, value
            for i in range(known, size):
                column_ranks[position_of(order[i])] = count
            sizes[j], filled = count, filled + count
    return all_distinct[:filled].copy(), all_sizes


cdef void _rank_levels(
    const double* codes, Py_ssize_t size, int n_levels, int origin, uint32_t* ranks
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double rank
    for i in range(size):
        rank = codes[i] + origin
        rank = rank - n_levels if rank >= n_levels else rank
        ranks[i] = <int>(rank if rank == rank else n_levels)
