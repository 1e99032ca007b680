"""The smooth term ½‖b − Aw‖² of coordinate descent, in the two forms that follow single changes.

Coefficients are size × n_tasks in C order. The norm is weighted, and A and b are centred.
"""

import numpy as np

from sklin._kernels.linear.matrix import aligned_lines

from libc.string cimport memcpy

from sklin._kernels.linear.matrix cimport Matrix
from sklin._kernels.linear.vectors cimport axpy


cdef class Quadratic:
    cdef void clear(self) noexcept nogil:
        pass

    cdef double pull(self, Py_ssize_t j, Py_ssize_t task) noexcept nogil:
        return 0

    cdef void step(self, Py_ssize_t j, Py_ssize_t task, double change) noexcept nogil:
        pass

    cdef Py_ssize_t step_cost(self, Py_ssize_t j) noexcept nogil:
        return 0

    cdef double residual_squares(self, const double* w) noexcept nogil:
        return 0


cdef class GramQuadratic(Quadratic):
    """Keeps the pulls Aᵀb − AᵀAw, so that a coefficient that stays put costs nothing."""

    def __init__(self, gram, square_norms, correlation, double target_squares):
        self.gram, self.square_norms, self.correlation = gram, square_norms, correlation
        self.size, self.n_tasks = self.correlation.shape[0], self.correlation.shape[1]
        self.target_squares = target_squares
        self.state = np.empty((self.n_tasks, self.size))

    cdef void clear(self) noexcept nogil:
        cdef Py_ssize_t j, task
        for task in range(self.n_tasks):
            for j in range(self.size):
                self.state[task, j] = self.correlation[j, task]

    cdef double pull(self, Py_ssize_t j, Py_ssize_t task) noexcept nogil:
        return self.state[task, j]

    cdef void step(self, Py_ssize_t j, Py_ssize_t task, double change) noexcept nogil:
        axpy(-change, &self.gram[j, 0], <double>0, &self.state[task, 0], self.size)

    cdef Py_ssize_t step_cost(self, Py_ssize_t j) noexcept nogil:
        return self.size

    cdef double residual_squares(self, const double* w) noexcept nogil:
        cdef double explained = 0
        cdef Py_ssize_t j, task
        for task in range(self.n_tasks):
            for j in range(self.size):
                explained += w[j * self.n_tasks + task] * (
                    self.correlation[j, task] + self.state[task, j]
                )
        return max(self.target_squares - explained, 0.0)


cdef class ColumnQuadratic(Quadratic):
    """Keeps the weighted residual W(b − Aw), where A is the lines of `columns` less `drift`.

    Centring would touch every row at each step, so it is owed instead: the true residual is the
    stored one plus W1 times the state's entry after the n rows.
    """

    cdef Matrix columns
    cdef const double[::1] drift, weight
    cdef const double[:, ::1] weighted_targets  # one row a task
    cdef double total_weight
    cdef Py_ssize_t n

    def __init__(
        self, Matrix columns, drift, square_norms, weight, double total_weight, weighted_targets
    ):
        self.columns, self.drift, self.square_norms = columns, drift, square_norms
        self.weight, self.total_weight = weight, total_weight
        self.weighted_targets = weighted_targets
        self.size = self.drift.shape[0]
        self.n_tasks, self.n = self.weighted_targets.shape[0], self.weighted_targets.shape[1]
        self.state = aligned_lines(self.n_tasks, self.n + 1, np.float64)
        self.clear()
        self.target_squares = self.residual_squares(NULL)

    cdef void clear(self) noexcept nogil:
        cdef Py_ssize_t task
        for task in range(self.n_tasks):
            memcpy(&self.state[task, 0], &self.weighted_targets[task, 0], self.n * sizeof(double))
            self.state[task, self.n] = 0

    cdef double pull(self, Py_ssize_t j, Py_ssize_t task) noexcept nogil:
        cdef double* residual = &self.state[task, 0]
        cdef double owed = residual[self.n] * self.total_weight * self.drift[j]
        return self.columns.line_dot(j, residual) + owed

    cdef void step(self, Py_ssize_t j, Py_ssize_t task, double change) noexcept nogil:
        cdef double* residual = &self.state[task, 0]
        cdef const double* weight = NULL
        if self.weight is not None:
            weight = &self.weight[0]
        self.columns.line_axpy(j, -change, weight, residual, self.upcoming)
        residual[self.n] += change * self.drift[j]

    cdef Py_ssize_t step_cost(self, Py_ssize_t j) noexcept nogil:
        return 2 * self.columns.line_size(j)

    cdef double residual_squares(self, const double* w) noexcept nogil:
        cdef double sums[8]
        cdef double total = 0, owed, weight, value
        cdef double* residual
        cdef Py_ssize_t i, lane, task
        for lane in range(8):
            sums[lane] = 0
        for task in range(self.n_tasks):
            residual = &self.state[task, 0]
            owed, i = residual[self.n], 0
            if self.weight is None:
                while i + 8 <= self.n:
                    for lane in range(8):
                        sums[lane] += (residual[i + lane] + owed) * (residual[i + lane] + owed)
                    i += 8
            for i in range(i, self.n):
                weight = 1 if self.weight is None else self.weight[i]
                if weight > 0:
                    value = residual[i] + owed * weight
                    total += value * (value / weight)
        for lane in range(8):
            total += sums[lane]
        return total
