"""The columns that a stepwise method has chosen, with the Cholesky factor of their Gram matrix."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.downdate cimport drop_from_factor
from sklin._kernels.linear.vectors cimport axpy, dot


cdef class ActiveSet:
    """`supplier` is a `GramRows`. `dependence` is the relative error assumed in the Gram matrix.

    `least_pivot` is the least share of a joining column's square norm that the others had left.
    """

    def __init__(self, supplier, Py_ssize_t capacity, double dependence):
        self.supplier, self.rows, self.slots = supplier, supplier.rows, supplier.slots
        self.norms = np.sqrt(supplier.square_norms)
        self.n_columns, self.capacity, self.dependence = self.norms.shape[0], capacity, dependence
        self.factor = np.empty((capacity + 1, capacity + 1))
        self.solutions, self.members = np.empty((4, capacity + 1)), np.empty(capacity + 1, np.intp)
        self.products, self.urgency = np.empty((2, self.n_columns)), np.zeros(self.n_columns)
        self.lone_row = np.empty(self.n_columns)
        self.states = np.empty(self.n_columns, np.uint8)
        self.clear()

    @property
    def columns(self):
        """In their order of entry."""
        return self.members.base[: self.size].copy()

    cdef void clear(self) noexcept nogil:
        self.size, self.least_pivot = 0, 1
        memset(&self.states[0], IDLE, self.n_columns)

    cdef int can_add(self, Py_ssize_t j) except -1 nogil:
        """Whether idle column j is independent of the active ones. If not, it is marked so.

        What they leave of its square norm is a difference, whose error grows with the size of the
        terms that combine to make the column.
        """
        cdef Py_ssize_t a, size = self.size
        cdef double* cross = &self.solutions[2, 0]
        cdef double* mix = &self.solutions[3, 0]
        cdef const double* row = &self.lone_row[0]
        cdef double terms = self.norms[j]
        if self.rows is None:
            with gil:
                self.lone_row.base[:] = self.supplier.times(np.array([j]), np.ones((1, 1)))[:, 0]
        else:
            if self.slots[j] < 0:
                with gil:
                    self.supplier.fetch(j, self.columns, self.urgency.base)
            row = &self.rows[self.slots[j], 0]
        for a in range(size):
            cross[a] = row[self.members[a]]
        self.forward(cross)
        self.pivot = row[j] - dot(cross, <double>0, cross, size)
        if self.pivot < 1e-3 * row[j]:
            memcpy(mix, cross, size * sizeof(double))
            self.backward(mix)
            for a in range(size):
                terms += fabs(mix[a]) * self.norms[self.members[a]]
        if self.pivot > self.dependence * terms * terms:
            return True
        self.states[j] = DEPENDENT
        return False

    cdef void add(self, Py_ssize_t j) noexcept nogil:
        """Make active the column that `can_add` has just passed. There must be room."""
        cdef Py_ssize_t a, size = self.size
        for a in range(size):
            self.factor[a, size] = self.solutions[2, a]
        self.factor[size, size] = sqrt(self.pivot)
        self.least_pivot = min(self.least_pivot, self.pivot / (self.norms[j] * self.norms[j]))
        self.members[size], self.states[j] = j, ACTIVE
        self.size += 1

    cdef void drop(self, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t a, j
        drop_from_factor(&self.factor[0, 0], self.size, self.capacity + 1, position)
        self.states[self.members[position]] = IDLE
        self.size -= 1
        for a in range(position, self.size):
            self.members[a] = self.members[a + 1]
        for j in range(self.n_columns):
            if self.states[j] == DEPENDENT:
                self.states[j] = IDLE

    cdef void forward(self, double* v) noexcept nogil:
        cdef Py_ssize_t a
        for a in range(self.size):
            v[a] /= self.factor[a, a]
            axpy(-v[a], &self.factor[a, a + 1], <double>0, v + a + 1, self.size - a - 1)

    cdef void backward(self, double* v) noexcept nogil:
        cdef Py_ssize_t a
        for a in range(self.size - 1, -1, -1):
            v[a] -= dot(&self.factor[a, a + 1], <double>0, v + a + 1, self.size - a - 1)
            v[a] /= self.factor[a, a]

    cdef void solve(self, double* v) noexcept nogil:
        """Multiply v by the inverse of the active columns' Gram matrix."""
        self.forward(v)
        self.backward(v)

    cdef int multiply(self, Py_ssize_t n_vectors) except -1 nogil:
        """Fill the first rows of `products` from those of `solutions`."""
        cdef Py_ssize_t a, v
        if self.rows is None and self.size:
            with gil:
                vectors = self.solutions.base[:n_vectors, : self.size].T
                self.products.base[:n_vectors] = self.supplier.times(self.columns, vectors).T
            return 0
        memset(&self.products[0, 0], 0, n_vectors * self.n_columns * sizeof(double))
        for a in range(self.size):
            for v in range(n_vectors):
                axpy(
                    self.solutions[v, a], &self.rows[self.slots[self.members[a]], 0], <double>0,
                    &self.products[v, 0], self.n_columns,
                )
        return count_work(&self.work, self.size * self.n_columns // 2)

    cdef double rounding(self, double target_norm) noexcept nogil:
        """The error in a unit column's product with the residual of the first solution."""
        cdef double scale = target_norm
        cdef Py_ssize_t a
        for a in range(self.size):
            scale += self.norms[self.members[a]] * fabs(self.solutions[0, a])
        return 256 * DBL_EPSILON * scale
