"""Quantile bins: their edges, and the bin of each value."""

from cython cimport floating
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint16_t

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport Entry, halfway, position_of, rank_of

import numpy as np

cdef enum:
    BLOCK = 256


def find_edges(
    const int64_t[::1] starts, const double[::1] values, const double[::1] weights,
    double total_weight, Py_ssize_t max_bins,
):
    """The edges of at most `max_bins` bins for each column, and where each column's edges start.

    Column j holds `values[starts[j]:starts[j + 1]]`, and zero for the rest of `total_weight`.
    An edge lies halfway between two values, and belongs to the lower bin.
    """
    cdef Py_ssize_t j, size, count, columns = starts.shape[0] - 1, work = 0
    sizes = np.diff(starts)
    cdef Py_ssize_t room = sizes.max() + 1
    all_edges = np.empty(np.minimum(sizes, max_bins).sum() + 1)
    all_offsets = np.zeros(columns + 1, np.int64)
    cdef double[::1] edges = all_edges, distinct = np.empty(room), heavy = np.empty(room)
    cdef int64_t[::1] offsets = all_offsets
    cdef Entry[::1] order = np.empty(2 * room, np.uint64)
    with nogil:
        for j in range(columns):
            size = starts[j + 1] - starts[j]
            count = _weigh_distinct(
                &values[0] + starts[j], &weights[0] + starts[j], size, total_weight, &order[0],
                &distinct[0], &heavy[0],
            )
            offsets[j + 1] = offsets[j] + _place_edges(
                &distinct[0], &heavy[0], count, max_bins, &edges[offsets[j]]
            )
            count_work(&work, 8 * size)
    return all_edges[: offsets[columns]], all_offsets


cdef Py_ssize_t _weigh_distinct(
    const double* values, const double* weights, Py_ssize_t size, double total_weight,
    Entry* order, double* distinct, double* totals,
) noexcept nogil:
    cdef Py_ssize_t i, count = 0, known = sort_values(values, size, order, order + size)
    cdef double value, zeros = total_weight
    for i in range(size):
        zeros -= weights[i] if values[i] != 0 else 0
    cdef bint has_zeros = zeros > 1e-12 * total_weight
    for i in range(known + 1):
        value = values[position_of(order[i])] if i < known else INFINITY
        if has_zeros and value >= 0:
            distinct[count], totals[count], count, has_zeros = 0, zeros, count + 1, False
        if i < known and value != 0:
            if rank_of(order[i]) == i:
                distinct[count], totals[count], count = value, 0, count + 1
            totals[count - 1] += weights[position_of(order[i])]
    return count


cdef Py_ssize_t _place_edges(
    const double* distinct, const double* weights, Py_ssize_t count, Py_ssize_t max_bins,
    double* edges,
) noexcept nogil:
    """Close a bin when it is as near as it gets to an equal share of the weight that is left.

    A value heavier than such a share counts as one share, so it does not starve the others of bins.
    """
    cdef Py_ssize_t i, n_edges = 0
    cdef double weight, filled = 0, left = 0, cap = _fair_share(weights, count, max_bins)
    for i in range(count):
        left += min(weights[i], cap)
    for i in range(count - 1):
        weight = min(weights[i], cap)
        filled += weight
        if n_edges + 1 < max_bins and (
            count - i <= max_bins - n_edges
            or (filled + min(weights[i + 1], cap) / 2) * (max_bins - n_edges) >= left
        ):
            edges[n_edges] = halfway(distinct[i], distinct[i + 1])
            n_edges, left, filled = n_edges + 1, left - filled, 0
    return n_edges


cdef double _fair_share(
    const double* weights, Py_ssize_t count, Py_ssize_t max_bins
) noexcept nogil:
    """The weight of a bin, once the values that are heavier have taken one bin each."""
    cdef Py_ssize_t i, n_heavy = 0, before = -1
    cdef double light, share = INFINITY
    while n_heavy > before and count > max_bins:
        before, n_heavy, light = (-1 if share == INFINITY else n_heavy), 0, 0
        for i in range(count):
            n_heavy += weights[i] > share
            light += 0 if weights[i] > share else weights[i]
        share = light / max(max_bins - n_heavy, 1)
    return share


def assign_bins(
    const floating[:, :] X, const double[::1] edges, const int64_t[::1] offsets,
    uint16_t[:, ::1] codes,
):
    """Write the bins, giving NaN the one after the last. Return whether no value is infinite."""
    cdef double values[BLOCK]
    cdef Py_ssize_t bins[BLOCK]
    cdef Py_ssize_t i, j, size, count, start = 0, infinite = 0, work = 0
    with nogil:
        while start < X.shape[0]:
            size = min(BLOCK, X.shape[0] - start)
            for j in range(X.shape[1]):
                count = offsets[j + 1] - offsets[j]
                for i in range(size):
                    values[i] = X[start + i, j]
                for i in range(size):
                    infinite += fabs(values[i]) == INFINITY
                _search(&edges[0] + offsets[j], count, values, size, bins)
                for i in range(size):
                    codes[start + i, j] = bins[i] if values[i] == values[i] else count + 1
            start += size
            count_work(&work, 4 * size * X.shape[1])
    return infinite == 0


def shift_to_bins(
    const int64_t[::1] starts, double[::1] values, const double[::1] edges,
    const int64_t[::1] offsets,
):
    """Replace a CSC matrix's values by their bins less the bin of zero, which is returned."""
    origins = np.empty(starts.shape[0] - 1, np.intp)
    cdef Py_ssize_t[::1] origin = origins
    cdef Py_ssize_t j, k, count, found
    cdef double zero = 0
    with nogil:
        for j in range(origin.shape[0]):
            count = offsets[j + 1] - offsets[j]
            _search(&edges[0] + offsets[j], count, &zero, 1, &origin[j])
            for k in range(starts[j], starts[j + 1]):
                if values[k] == values[k]:
                    _search(&edges[0] + offsets[j], count, &values[k], 1, &found)
                    values[k] = found - origin[j]
    return origins


cdef inline void _search(
    const double* edges, Py_ssize_t count, const double* values, Py_ssize_t size, Py_ssize_t* bins
) noexcept nogil:
    """Count the edges below each value. All are bisected in step, so that none waits on a load."""
    cdef Py_ssize_t i, half
    for i in range(size):
        bins[i] = 0
    while count > 1:
        half = count // 2
        for i in range(size):
            bins[i] += half & -<Py_ssize_t>(edges[bins[i] + half - 1] < values[i])
        count -= half
    if count:
        for i in range(size):
            bins[i] += edges[bins[i]] < values[i]
