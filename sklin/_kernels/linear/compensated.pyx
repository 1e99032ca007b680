"""The gradient of a sum of squares in twice the working precision, for iterative refinement.

Each sum is held as its rounded value and the error of that rounding (Ogita, Rump and Oishi, 2005).
"""

import numpy as np

from libc.math cimport fma

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.matrix cimport Matrix, Row

cdef enum:
    LANES = 16  # independent sums, which the compiler vectorises


cdef inline void _add(double term, double* total, double* error) noexcept nogil:
    cdef double before = total[0]
    cdef double after = before + term
    cdef double absorbed = after - before
    total[0] = after
    error[0] += (before - (after - absorbed)) + (term - absorbed)


cdef inline void _add_product(double a, double b, double* total, double* error) noexcept nogil:
    cdef double product = fma(a, b, 0)  # `a * b` might be fused into the addition that follows
    _add(product, total, error)
    error[0] += fma(a, b, -product)


cdef inline void _add_dot(
    const double* x, const double* v, Py_ssize_t size, double* total, double* error
) noexcept nogil:
    cdef double totals[LANES]
    cdef double errors[LANES]
    cdef Py_ssize_t lane, block, j, whole = size // LANES if size >= 2 * LANES else 0
    if whole:
        for lane in range(LANES):
            totals[lane] = errors[lane] = 0
        for block in range(whole):
            for lane in range(LANES):
                j = block * LANES + lane
                _add_product(x[j], v[j], &totals[lane], &errors[lane])
        for lane in range(LANES):
            _add(totals[lane], total, error)
            error[0] += errors[lane]
    for j in range(whole * LANES, size):
        _add_product(x[j], v[j], total, error)


def add_gradient(
    Matrix X, const double[:] y, const double[::1] weight, const double[::1] coef,
    double intercept, double[:, ::1] out,
):
    """Add [X, 1]ᵀW(X coef + intercept − y) to `out`, whose rows are the totals and their errors."""
    cdef Py_ssize_t i, j, at, p = X.n_columns, work = 0
    cdef double[::1] scratch = np.empty(p)
    cdef double* totals = &out[0, 0]
    cdef double* errors = &out[1, 0]
    cdef double high, low, rounded, remainder, w
    cdef Row row
    with nogil:
        for i in range(X.n_rows):
            row = X.row(i, &scratch[0])
            high, low = intercept, 0
            _add(-y[i], &high, &low)
            if row.columns:
                for j in range(row.size):
                    _add_product(row.values[j], coef[row.columns[j]], &high, &low)
            else:
                _add_dot(row.values, &coef[0], row.size, &high, &low)
            rounded, remainder = high, 0
            _add(low, &rounded, &remainder)
            w = 1 if weight is None else weight[i]
            high, low = 0, w * remainder
            _add_product(w, rounded, &high, &low)
            if row.columns:
                for j in range(row.size):
                    at = row.columns[j]
                    _add_product(row.values[j], high, totals + at, errors + at)
                    errors[at] += row.values[j] * low
            else:
                for j in range(row.size):
                    _add_product(row.values[j], high, totals + j, errors + j)
                    errors[j] += row.values[j] * low
            _add(high, totals + p, errors + p)
            errors[p] += low
            count_work(&work, 4 * row.size)
