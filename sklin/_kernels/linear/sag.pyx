"""Stochastic average gradients: SAG (Schmidt, Le Roux and Bach, 2017) and SAGA (Defazio, Bach and
Lacoste-Julien, 2014).

Each row's latest slopes are remembered, and `total` is the gradient that they add up to. A step
renews one row's slopes by Δ and moves

    w ← prox(w − rate ∘ (total + kick · Δ x)),

where the kick is zero for SAG and makes the step unbiased for SAGA.

Each feature has a rate of its own, the inverse of its values' mean square, so units do not matter.
A row whose curvature is far above the mean gets several turns in an epoch and a smaller kick in
each, so that one heavy row does not shorten every step.
"""

import numpy as np

from cython cimport final
from libc.math cimport copysign, fabs
from libc.stdint cimport uint64_t

from sklin._kernels.common.hints cimport prefetch
from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_below
from sklin._kernels.linear.matrix cimport Row
from sklin._kernels.linear.rows cimport Rows
from sklin._kernels.linear.vectors cimport dot

cdef enum:
    AHEAD = 8  # steps between asking for a row and using it

cdef enum:  # a row's record: these fields, then its slopes
    TARGET, WEIGHT, KICK, SLOPES

cdef enum:  # a feature's record: these fields, then its coefficients, then their totals
    RATE, THRESHOLD, DECAY, CLOCK, COEFS
    KEPT = CLOCK  # 1 / (1 + decay), for dense rows, which miss no step and need no clock


cdef inline double _shrink(double value, double amount) noexcept nogil:
    cdef double size = fabs(value) - amount
    return copysign(size if size > 0 else 0, value)


cdef inline void _catch_up(double* feature, Py_ssize_t k, double now) noexcept nogil:
    """Take the steps that a feature has missed as one long proximal step, which has the same fixed
    points. Its total has not changed meanwhile."""
    cdef double missed = now - feature[CLOCK]
    cdef double rate = missed * feature[RATE], threshold = missed * feature[THRESHOLD]
    cdef double kept = 1 / (1 + missed * feature[DECAY])
    cdef double* w = feature + COEFS
    cdef Py_ssize_t c
    for c in range(k):
        w[c] = kept * _shrink(w[c] - rate * w[k + c], threshold)
    feature[CLOCK] = now


cdef inline void _lazy_scores(
    double* features, Row row, Py_ssize_t k, double now, double* z
) noexcept nogil:
    cdef Py_ssize_t entry, c
    cdef double* feature
    cdef double first = 0  # a sum in a register, which is all that one score needs
    for entry in range(row.size):
        feature = features + row.columns[entry] * (COEFS + 2 * k)
        _catch_up(feature, k, now)
        first += row.values[entry] * feature[COEFS]
    z[0] += first
    for entry in range(row.size if k > 1 else 0):
        feature = features + row.columns[entry] * (COEFS + 2 * k)
        for c in range(1, k):
            z[c] += row.values[entry] * feature[COEFS + c]


cdef inline void _push(
    double* feature, double x, const double* change, Py_ssize_t k, double kick
) noexcept nogil:
    cdef Py_ssize_t c
    cdef double stride = kick * x * feature[RATE]
    for c in range(k):
        feature[COEFS + c] -= stride * change[c]
        feature[COEFS + k + c] += x * change[c]


cdef inline void _push_row(
    double* features, Row row, const double* change, Py_ssize_t k, double kick
) noexcept nogil:
    cdef Py_ssize_t entry
    for entry in range(row.size):
        _push(features + row.columns[entry] * (COEFS + 2 * k), row.values[entry], change, k, kick)


@final
cdef class Averages:
    """The state of a run from the flat coefficients `start`, under penalties for each feature.

    Sparse rows work on `features`, which keeps all of a feature in one place. Dense rows work on
    its transpose, which keeps each field contiguous.
    """

    cdef Rows rows
    cdef Py_ssize_t p, k
    cdef bint unbiased, dense
    cdef uint64_t random_state
    cdef double[:, ::1] records, features, fields
    cdef double[::1] scratch, z
    cdef Py_ssize_t[::1] turns, order
    cdef readonly object scales  # of the coefficients: each feature's root mean square

    def __init__(self, Rows rows, start, l1, l2, bint unbiased, uint64_t seed):
        self.rows, self.unbiased, self.random_state = rows, unbiased, seed
        self.p, self.k = rows.X.n_columns, rows.loss.n_scores
        self.scratch, self.z = np.empty(self.p), np.empty(self.k)
        self.dense = rows.X.row(0, &self.scratch[0]).columns == NULL
        records = np.zeros((rows.X.n_rows, SLOPES + self.k))
        records[:, TARGET] = rows.y
        records[:, WEIGHT] = 1 if rows.weight is None else np.asarray(rows.weight)
        self.records = records

        inverse_squares = self.inverse_squares()
        bounds = records[:, WEIGHT] * self.row_squares(inverse_squares) * rows.loss.max_curvature
        ceiling = min(bounds.max(), 2 * bounds.sum() / max(np.count_nonzero(bounds), 1)) or 1
        turns = np.maximum(np.ceil(bounds / ceiling), 1).astype(np.intp)
        self.turns = np.repeat(np.arange(len(turns)), turns * (records[:, WEIGHT] > 0))
        self.order = np.array(self.turns)
        if unbiased:
            records[:, KICK] = len(self.turns) / turns - 1

        features = np.zeros((self.p + 1, COEFS + 2 * self.k))
        rate = inverse_squares / ((2 if unbiased else 1) * ceiling * len(self.turns))
        features[:, RATE] = rate
        features[: self.p, THRESHOLD] = rate[: self.p] * l1
        features[: self.p, DECAY] = rate[: self.p] * l2
        features[: len(start) // self.k, COEFS : COEFS + self.k] = start.reshape(-1, self.k)
        self.features = features
        if self.dense:
            self.fields = np.ascontiguousarray(features[: self.p].T)
            self.fields.base[KEPT] = 1 / (1 + features[: self.p, DECAY])
        self.scales = np.repeat(inverse_squares[: len(start) // self.k] ** -0.5, self.k)

    cdef inverse_squares(self):
        """For each feature, then the intercept, the inverse mean square of the non-zero values."""
        cdef double[:, ::1] sums = np.zeros((2, self.p + 1))
        cdef Py_ssize_t i, entry, j, work = 0
        cdef double x, weight
        cdef Row row
        with nogil:
            for i in range(self.records.shape[0]):
                row, weight = self.rows.X.row(i, &self.scratch[0]), self.records[i, WEIGHT]
                for entry in range(row.size):
                    x, j = row.values[entry], row.columns[entry] if row.columns else entry
                    sums[0, j] += weight if x != 0 else 0
                    sums[1, j] += weight * x * x
                count_work(&work, row.size)
        counts, squares = sums.base
        inverse = np.divide(counts, squares, out=np.ones(self.p + 1), where=squares > 1e-290)
        inverse[self.p] = self.rows.intercept
        return inverse

    cdef row_squares(self, const double[::1] factors):
        cdef double[::1] out = np.empty(self.records.shape[0])
        cdef Py_ssize_t i, entry, work = 0
        cdef double x, total
        cdef Row row
        with nogil:
            for i in range(out.shape[0]):
                row, total = self.rows.X.row(i, &self.scratch[0]), factors[self.p]
                for entry in range(row.size):
                    x = row.values[entry]
                    total += x * x * factors[row.columns[entry] if row.columns else entry]
                out[i] = total if self.records[i, WEIGHT] > 0 else 0
                count_work(&work, row.size)
        return out.base

    def epoch(self):
        """Take a step for each turn, and return the flat coefficients."""
        cdef Py_ssize_t step, j, size = self.order.shape[0], work = 0
        with nogil:
            self.draw_order()
            for step in range(size):
                if step + 2 * AHEAD < size:
                    j = self.order[step + AHEAD]
                    self.rows.X.prefetch_row(j, self.order[step + 2 * AHEAD])
                    prefetch(&self.records[j, 0])
                    prefetch(&self.records[j, SLOPES])
                count_work(&work, 4 * self.k * (4 + self.step(self.order[step], step)))
            for j in range(self.p if self.dense else 0, self.p + 1):
                _catch_up(&self.features[j, 0], self.k, size)
                self.features[j, CLOCK] = 0
        coef = self.features.base[:, COEFS : COEFS + self.k] + 0.0  # which turns −0 into 0
        if self.dense:
            coef[: self.p] = self.fields.base[COEFS : COEFS + self.k].T + 0.0
        return coef[: self.p + self.rows.intercept].ravel()

    cdef void draw_order(self) noexcept nogil:
        """SAGA is quickest if every turn comes once. SAG diverges so, and must draw at random."""
        cdef Py_ssize_t i, other, size = self.order.shape[0]
        for i in range(size):
            if self.unbiased:
                other = random_below(&self.random_state, i + 1)
                self.order[i], self.order[other] = self.order[other], self.order[i]
            else:
                self.order[i] = self.turns[random_below(&self.random_state, size)]

    cdef Py_ssize_t step(self, Py_ssize_t i, double now) noexcept nogil:
        """Returns the size of the row."""
        cdef Row row = self.rows.X.row(i, &self.scratch[0])
        cdef Py_ssize_t c, k = self.k
        cdef double* record = &self.records[i, 0]
        cdef double* features = &self.features[0, 0]
        cdef double* intercept = &self.features[self.p, 0]
        cdef double* z = &self.z[0]
        cdef double slope
        _catch_up(intercept, k, now)
        for c in range(k):
            z[c] = intercept[COEFS + c]
            if self.rows.offset is not None:
                z[c] += self.rows.offset[i, c]
        if self.dense:
            for c in range(k):
                z[c] += dot(row.values, <double>0, &self.fields[COEFS + c, 0], self.p)
        elif k == 1:  # a constant count lets the compiler drop the inner loops
            _lazy_scores(features, row, 1, now, z)
        else:
            _lazy_scores(features, row, k, now, z)

        self.rows.loss.to_slopes(z, record[TARGET])
        for c in range(k):
            slope = record[WEIGHT] * z[c]
            z[c], record[SLOPES + c] = slope - record[SLOPES + c], slope

        _push(intercept, 1, z, k, record[KICK])
        if self.dense:
            for c in range(k):
                self.dense_step(row.values, c, z[c], record[KICK] * z[c])
        elif k == 1:
            _push_row(features, row, z, 1, record[KICK])
        else:
            _push_row(features, row, z, k, record[KICK])
        return row.size

    cdef void dense_step(
        self, const double* x, Py_ssize_t c, double change, double kick
    ) noexcept nogil:
        cdef const double* rate = &self.fields[RATE, 0]
        cdef const double* threshold = &self.fields[THRESHOLD, 0]
        cdef const double* kept = &self.fields[KEPT, 0]
        cdef double* w = &self.fields[COEFS + c, 0]
        cdef double* total = &self.fields[COEFS + self.k + c, 0]
        cdef Py_ssize_t j, p = self.p
        for j in range(p):
            total[j] += change * x[j]
        for j in range(p):
            w[j] = kept[j] * _shrink(w[j] - rate[j] * (total[j] + kick * x[j]), threshold[j])
