"""Taking weighted means out of targets, sums of squares and Gram matrices."""

import numpy as np


cdef inline double _centred_square(double square, double mean_part) noexcept nogil:
    """Σ w (x − mean)² from Σ w x² and the mean's share of it; zero if only rounding is left."""
    return square - mean_part if square - mean_part > 1e-11 * square else 0


def centre_targets(const double[:, ::1] y, const double[::1] weight, double total_weight):
    """The columns of y less their means, and the means. A constant becomes exactly zero.

    The heaviest row goes first, since it is near the mean whenever the mean dwarfs the spread.
    """
    cdef Py_ssize_t n = y.shape[0], k = y.shape[1], i, task, heaviest = 0
    centred, means = np.empty((n, k)), np.empty(k)
    cdef double[:, ::1] out = centred
    cdef double[::1] mean = means
    cdef double origin, remainder
    with nogil:
        for i in range(0 if weight is None else n):
            if weight[i] > weight[heaviest]:
                heaviest = i
        for task in range(k):
            origin, remainder = y[heaviest, task], 0
            for i in range(n):
                remainder += (y[i, task] - origin) * (1 if weight is None else weight[i])
            remainder /= total_weight
            for i in range(n):
                out[i, task] = y[i, task] - origin - remainder
            mean[task] = origin + remainder
    return centred, means


def centre_squares(const double[::1] squares, const double[::1] sums, const double[::1] means):
    """Σ w (x − mean)² for each column."""
    cdef double[::1] out = np.empty(squares.shape[0])
    cdef Py_ssize_t j
    for j in range(squares.shape[0]):
        out[j] = _centred_square(squares[j], sums[j] * means[j])
    return out.base


def centre_sums(const double[:, :] sums, Py_ssize_t p, bint centred):
    """From ZᵀWZ for Z = [X, 1, y]: the centred XᵀWX and XᵀWy, then Z's squares and means.

    A constant column's products are exactly zero.
    """
    cdef Py_ssize_t size = sums.shape[0], i, j
    results = np.zeros((p, p)), np.zeros((p, size - p - 1)), np.empty(size), np.zeros(size)
    cdef double[:, ::1] gram = results[0], correlation = results[1]
    cdef double[::1] squares = results[2], means = results[3]
    with nogil:
        for j in range(size):
            if centred:
                means[j] = sums[p, j] / sums[p, p]
            squares[j] = _centred_square(sums[j, j], sums[p, j] * means[j])
        for i in range(p):
            if squares[i] > 0:
                for j in range(p):
                    gram[i, j] = sums[i, j] - sums[p, i] * means[j] if squares[j] > 0 else 0
                for j in range(p + 1, size):
                    correlation[i, j - p - 1] = sums[i, j] - sums[p, i] * means[j]
    return results


def extend_gram(
    const double[:, ::1] gram, const Py_ssize_t[::1] kept, const double[:, ::1] added,
    const double[::1] means, double total_weight,
):
    """The centred Gram matrix of the `kept` positions of `gram`, followed by new columns.

    `added` holds the new columns' rows, not yet centred, and `means` is for all that remain.
    """
    cdef Py_ssize_t old = kept.shape[0], size = added.shape[1], i, j, band
    cdef double[:, ::1] out = np.empty((size, size))
    with nogil:
        for i in range(old, size):
            for j in range(size):
                out[i, j] = added[i - old, j] - total_weight * means[i] * means[j]
        for band in range(0, old, 8):
            for i in range(band, min(band + 8, old)):
                for j in range(old):
                    out[i, j] = gram[kept[i], kept[j]]
            for j in range(old, size):
                for i in range(band, min(band + 8, old)):
                    out[i, j] = out[j, i]
    return out.base
