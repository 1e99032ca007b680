"""Coordinate descent on the dual of L2-penalised logistic regression (Yu, Huang and Lin, 2011).

Each row has a multiplier a between zero and its weight, and w = Σ a y x / l2. A step makes one
row's multiplier agree with its margin m: a = weight / (1 + exp(m)).
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport uint64_t

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_below
from sklin._kernels.linear.matrix cimport Row
from sklin._kernels.linear.pointwise cimport Expansion, log_loss
from sklin._kernels.linear.rows cimport Rows


cdef inline double _multiplier(
    double bare, double reach, double weight, double guess
) noexcept nogil:
    """The a at which the margin is m = bare + reach · a: Newton's method, kept in a bracket."""
    cdef double low = bare, high = bare + reach * weight, m = guess, excess, change
    cdef Expansion loss
    for _ in range(200):
        loss = log_loss(m, 1)
        excess = m - bare + reach * weight * loss.slope
        change = excess / (1 + reach * weight * loss.curvature)
        if fabs(change) < 1e-5:  # so that the error after this step is of second order
            return -weight * (loss.slope - change * loss.curvature)
        low, high = (low, m) if excess > 0 else (m, high)
        m = m - change if low < m - change < high else (low + high) / 2
    return -weight * loss.slope


cdef class Multipliers:
    """The state of a run from zero, for rows with no intercept and a positive l2 each feature."""

    cdef Rows rows
    cdef uint64_t random_state
    cdef const double[::1] inverse_l2
    cdef double[::1] w, multipliers, scratch
    cdef Py_ssize_t[::1] order

    def __init__(self, Rows rows, l2, uint64_t seed):
        self.rows, self.inverse_l2, self.random_state = rows, 1 / l2, seed
        self.w, self.scratch = np.zeros(len(l2)), np.empty(len(l2))
        self.multipliers, self.order = np.zeros(rows.X.n_rows), np.arange(rows.X.n_rows)

    def epoch(self):
        """Step on every row in a random order, and return the coefficients."""
        cdef Py_ssize_t i, other, size = self.order.shape[0], work = 0
        with nogil:
            for i in range(size):
                other = random_below(&self.random_state, i + 1)
                self.order[i], self.order[other] = self.order[other], self.order[i]
            for i in range(size):
                self.rows.X.prefetch_row(
                    self.order[min(i + 4, size - 1)], self.order[min(i + 8, size - 1)]
                )
                count_work(&work, 64 + 4 * self.step(self.order[i]))
        return self.w.base.copy()

    cdef Py_ssize_t step(self, Py_ssize_t i) noexcept nogil:
        """Returns the size of the row."""
        cdef Row row = self.rows.X.row(i, &self.scratch[0])
        cdef double y = self.rows.y[i], old = self.multipliers[i], reach = 0, change
        cdef double weight = 1 if self.rows.weight is None else self.rows.weight[i]
        cdef double score = 0 if self.rows.offset is None else self.rows.offset[i, 0]
        cdef Py_ssize_t entry, j
        if weight == 0:
            return 0
        for entry in range(row.size):
            j = row.columns[entry] if row.columns else entry
            score += row.values[entry] * self.w[j]
            reach += row.values[entry] * row.values[entry] * self.inverse_l2[j]
        self.multipliers[i] = _multiplier(y * score - reach * old, reach, weight, y * score)
        change = y * (self.multipliers[i] - old)
        for entry in range(row.size):
            j = row.columns[entry] if row.columns else entry
            self.w[j] += change * row.values[entry] * self.inverse_l2[j]
        return row.size
