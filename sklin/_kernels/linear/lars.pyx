"""Least-angle regression and the lasso's homotopy (Efron, Hastie, Johnstone and Tibshirani, 2004).

Along a piece of the path, the active columns have correlations λs with the residual, for signs s.
With G their Gram matrix and c = Aᵀb, let u = G⁻¹c and d = G⁻¹s. Then the coefficients are u − λd,
and any column's correlation is e + λa, where e = c − AᵀAu and a = AᵀAd. Each piece is found afresh
from these, so that errors do not build up and a small λ keeps its digits after a large one.

A column that depends on the active ones has e = 0, and so never joins. Ties make pieces of no
length, over which columns join and leave one at a time until the direction is consistent.
"""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memcpy

from sklin._kernels.linear.active_set cimport IDLE, ActiveSet


cdef class Homotopy:
    """The path from the largest correlation down to λ = `floor`. With `lasso`, a coefficient
    that reaches zero leaves. `degenerate` says that a column which should have joined could not."""

    cdef ActiveSet active
    cdef const double[::1] correlation
    cdef double[::1] signs, w
    cdef double target_norm, floor, joining_sign
    cdef bint lasso, positive
    cdef Py_ssize_t joining, leaving, ties  # a column, a position among the active, and a count
    cdef readonly double level
    cdef readonly bint finished, degenerate

    def __init__(
        self, ActiveSet active, correlation, double target_norm, double floor, bint lasso,
        bint positive,
    ):
        self.active, self.correlation, self.target_norm = active, correlation, target_norm
        self.floor, self.lasso, self.positive = floor, lasso, positive
        self.signs, self.w = np.empty(active.capacity + 1), np.zeros(active.n_columns)
        self.level = INFINITY
        self.descend()

    @property
    def pulls(self):
        """The active columns' correlations with the residual."""
        return self.level * self.signs.base[: self.active.size]

    def advance(self, double[::1] levels, double[:, ::1] coefs):
        """Write the next knots, until there is no more room or path. Returns how many."""
        cdef Py_ssize_t count = 0, a
        with nogil:
            while count < levels.shape[0] and not self.finished:
                if self.leaving >= 0:
                    self.active.drop(self.leaving)
                    for a in range(self.leaving, self.active.size):
                        self.signs[a] = self.signs[a + 1]
                else:
                    self.signs[self.active.size] = self.joining_sign
                    self.active.add(self.joining)
                self.descend()
                levels[count] = self.level
                memcpy(&coefs[count, 0], &self.w[0], self.w.shape[0] * sizeof(double))
                count += 1
        return count

    cdef int descend(self) except -1 nogil:
        """Go to the end of the present piece, and note what happens there."""
        cdef Py_ssize_t a, j, size = self.active.size
        cdef double* u = &self.active.solutions[0, 0]
        cdef double* d = &self.active.solutions[1, 0]
        cdef double meets, rounding, level = self.floor
        for a in range(size):
            u[a], d[a] = self.correlation[self.active.members[a]], self.signs[a]
        self.active.solve(u)
        self.active.solve(d)
        self.active.multiply(2)
        rounding = self.active.rounding(self.target_norm)
        self.joining = self.leaving = -1
        for a in range(size if self.lasso else 0):
            if u[a] * self.signs[a] * self.active.norms[self.active.members[a]] < -rounding:
                meets = u[a] / d[a] if 0 < u[a] / d[a] < self.level else self.level
                if meets > level:
                    level, self.leaving = meets, a
        if size < self.active.capacity:
            self.find_joining(level, rounding)
        if self.joining >= 0:
            level, self.leaving = self.active.urgency[self.joining], -1
        self.ties = self.ties + 1 if level == self.level else 0
        if level < self.level:
            for a in range(size):
                j = self.active.members[a]
                self.w[j] = u[a] - level * d[a]
                if self.lasso and self.w[j] * self.signs[a] < 0:
                    self.w[j] = 0
        if self.leaving >= 0:
            self.w[self.active.members[self.leaving]] = 0
        self.level = level
        self.finished = self.joining < 0 and self.leaving < 0
        if self.ties > 10 * self.active.n_columns:  # rounding has made the ties a cycle
            self.finished = self.degenerate = True
        return 0

    cdef int find_joining(self, double above, double rounding) except -1 nogil:
        """Find the first independent column to reach the correlation of the active ones."""
        cdef double* meets = &self.active.urgency[0]
        cdef double e, rate, highest
        cdef Py_ssize_t j
        for j in range(self.active.n_columns):
            e, meets[j] = self.correlation[j] - self.active.products[0, j], 0
            if (e if self.positive else fabs(e)) > rounding * self.active.norms[j] > 0:
                rate = 1 - copysign(1, e) * self.active.products[1, j]
                meets[j] = fabs(e) / rate if fabs(e) < rate * self.level else self.level
        while True:
            self.joining, highest = -1, above
            for j in range(self.active.n_columns):
                if meets[j] > highest and self.active.states[j] == IDLE:
                    self.joining, highest = j, meets[j]
            if self.joining < 0:
                return 0
            e = self.correlation[self.joining] - self.active.products[0, self.joining]
            if self.active.can_add(self.joining):
                self.joining_sign = copysign(1, e)
                return 0
            self.degenerate |= fabs(e) > 1e4 * rounding * self.active.norms[self.joining]
