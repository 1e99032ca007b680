"""A CSR matrix of float32 or float64, read in place. CSC is read as the CSR of its transpose."""

from cython cimport floating
from libc.stdint cimport int32_t

from sklin._kernels.common.hints cimport prefetch
from sklin._kernels.linear.matrix cimport Matrix, Row
from sklin._kernels.linear.vectors cimport sparse_axpy, sparse_dot


cdef inline void _gather_lanes(
    const floating* x, const int32_t* at, Py_ssize_t size, const double* v, Py_ssize_t k,
    double* out, Py_ssize_t lanes,
) noexcept nogil:
    """`lanes` products of one row. It is constant where inlined, so sums stay in registers."""
    cdef double sums[8]
    cdef Py_ssize_t i, lane
    for lane in range(lanes):
        sums[lane] = 0
    for i in range(size):
        for lane in range(lanes):
            sums[lane] += x[i] * v[at[i] * k + lane]
    for lane in range(lanes):
        out[lane] = sums[lane]


cdef inline void _scatter_lanes(
    const floating* x, const int32_t* at, Py_ssize_t size, const double* u, Py_ssize_t k,
    double* out, Py_ssize_t lanes,
) noexcept nogil:
    cdef double factors[8]
    cdef double sums[8]
    cdef Py_ssize_t i, lane
    cdef double value
    cdef double* target
    for lane in range(lanes):
        factors[lane] = u[lane]
    for i in range(size):
        value, target = x[i], out + at[i] * k
        for lane in range(lanes):
            sums[lane] = target[lane] + value * factors[lane]
        for lane in range(lanes):  # stored last, so that no overlap is feared
            target[lane] = sums[lane]


cdef void _times(
    Compressed X, const floating* values, Py_ssize_t start, Py_ssize_t stop, const double* v,
    Py_ssize_t k, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, t, size
    cdef const floating* x
    cdef const int32_t* at
    for i in range(start, stop):
        x, at, size = values + X.starts[i], &X.indices[X.starts[i]], X.starts[i + 1] - X.starts[i]
        if k == 1:
            out[0] = sparse_dot(x, at, v, size)
        else:
            for t in range(0, k - 7, 8):
                _gather_lanes(x, at, size, v + t, k, out + t, 8)
            if k & 4:
                _gather_lanes(x, at, size, v + (k & ~7), k, out + (k & ~7), 4)
            if k & 2:
                _gather_lanes(x, at, size, v + (k & ~3), k, out + (k & ~3), 2)
            if k & 1:
                _gather_lanes(x, at, size, v + k - 1, k, out + k - 1, 1)
        out += k


cdef void _add_transposed(
    Compressed X, const floating* values, Py_ssize_t start, Py_ssize_t stop, const double* u,
    Py_ssize_t k, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, t, size
    cdef const floating* x
    cdef const int32_t* at
    for i in range(start, stop):
        x, at, size = values + X.starts[i], &X.indices[X.starts[i]], X.starts[i + 1] - X.starts[i]
        if k == 1:
            sparse_axpy(u[0], x, at, out, size)
        else:
            for t in range(0, k - 7, 8):
                _scatter_lanes(x, at, size, u + t, k, out + t, 8)
            if k & 4:
                _scatter_lanes(x, at, size, u + (k & ~7), k, out + (k & ~7), 4)
            if k & 2:
                _scatter_lanes(x, at, size, u + (k & ~3), k, out + (k & ~3), 2)
            if k & 1:
                _scatter_lanes(x, at, size, u + k - 1, k, out + k - 1, 1)
        u += k


cdef inline void _axpy(
    double a, const floating* x, const int32_t* at, const double* weight, double* v, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    if not weight:
        sparse_axpy(a, x, at, v, size)
        return
    for i in range(size):
        v[at[i]] += a * weight[at[i]] * x[i]


cdef class Compressed(Matrix):
    def __init__(self, values, indices, starts, Py_ssize_t n_columns):
        self.indices, self.starts = indices, starts
        self.n_rows, self.n_columns = self.starts.shape[0] - 1, n_columns
        self.single = values.itemsize == 4
        if self.single:
            self.singles = values
        else:
            self.doubles = values

    cdef int times(
        self, Py_ssize_t start, Py_ssize_t stop, const double* v, Py_ssize_t k, double* out
    ) except -1 nogil:
        if self.single:
            _times(self, &self.singles[0], start, stop, v, k, out)
        else:
            _times(self, &self.doubles[0], start, stop, v, k, out)
        return 0

    cdef int add_transposed(
        self, Py_ssize_t start, Py_ssize_t stop, const double* u, Py_ssize_t k, double* out
    ) except -1 nogil:
        if self.single:
            _add_transposed(self, &self.singles[0], start, stop, u, k, out)
        else:
            _add_transposed(self, &self.doubles[0], start, stop, u, k, out)
        return 0

    cdef Row row(self, Py_ssize_t i, double* scratch) noexcept nogil:
        cdef Py_ssize_t j, first = self.starts[i], size = self.starts[i + 1] - first
        if not self.single:
            return Row(size, &self.doubles[first], &self.indices[first])
        for j in range(size):
            scratch[j] = self.singles[first + j]
        return Row(size, scratch, &self.indices[first])

    cdef void prefetch_row(self, Py_ssize_t i, Py_ssize_t later) noexcept nogil:
        cdef Py_ssize_t j, first = self.starts[i]
        cdef Py_ssize_t last = min(self.starts[i + 1], first + 128) - 1
        cdef const char* values = <const char*>&self.doubles[0]
        cdef Py_ssize_t itemsize = 8
        if self.single:
            values, itemsize = <const char*>&self.singles[0], 4
        prefetch(&self.starts[later])
        prefetch(&self.starts[later + 1])
        for j in range(first, last, 8):
            prefetch(&self.indices[j])
            prefetch(values + j * itemsize)
        prefetch(&self.indices[last])
        prefetch(values + last * itemsize)

    cdef Py_ssize_t line_size(self, Py_ssize_t i) noexcept nogil:
        return self.starts[i + 1] - self.starts[i]

    cdef double line_dot(self, Py_ssize_t i, const double* v) noexcept nogil:
        cdef Py_ssize_t first = self.starts[i], size = self.starts[i + 1] - first
        if self.single:
            return sparse_dot(&self.singles[first], &self.indices[first], v, size)
        return sparse_dot(&self.doubles[first], &self.indices[first], v, size)

    cdef void line_axpy(
        self, Py_ssize_t i, double a, const double* weight, double* v, Py_ssize_t upcoming
    ) noexcept nogil:
        cdef Py_ssize_t first = self.starts[i], size = self.starts[i + 1] - first
        if self.single:
            _axpy(a, &self.singles[first], &self.indices[first], weight, v, size)
        else:
            _axpy(a, &self.doubles[first], &self.indices[first], weight, v, size)
