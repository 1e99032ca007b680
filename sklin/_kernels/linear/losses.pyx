"""The losses of `pointwise.pxd` on blocks of rows, and the multinomial loss."""

import numpy as np

from libc.math cimport INFINITY

from sklin._kernels.linear.elementary cimport exp, log, log1p
from sklin._kernels.linear.pointwise cimport (
    Expansion,
    gamma_loss,
    identity_link_loss,
    log_loss,
    poisson_loss,
    squared_loss,
    tweedie_loss,
)


cdef inline void _put(
    Expansion terms, Py_ssize_t i, double* value, double* slope, double* curvature
) noexcept nogil:
    value[i], slope[i], curvature[i] = terms.value, terms.slope, terms.curvature


cdef class Loss:
    def __cinit__(self):
        self.n_scores, self.max_curvature = 1, INFINITY

    cdef void expand(
        self, Py_ssize_t size, const double* z, const double* y,
        double* value, double* slope, double* curvature,
    ) noexcept nogil:
        pass

    cdef void to_slopes(self, double* z, double y) noexcept nogil:
        pass

    def total(self, const double[::1] z, const double[::1] y, weight):
        """The weighted sum over the rows, given their flat scores."""
        cdef double[:, ::1] out = np.empty((3, z.shape[0]))
        self.expand(y.shape[0], &z[0], &y[0], &out[0, 0], &out[1, 0], &out[2, 0])
        values = out.base[0, : y.shape[0]]
        return _total(values if weight is None else np.where(weight > 0, values, 0), weight)

    def baseline(self, y, weight):
        """The lowest total that any scores could have, and the size of what cancels in a total."""
        return 0.0, 0.0

    def best_constant(self, y, weight):
        """The scores that fit best if every row must have the same."""
        raise NotImplementedError


cdef class SquaredLoss(Loss):
    def __init__(self):
        self.max_curvature = 1

    cdef void expand(
        self, Py_ssize_t size, const double* z, const double* y,
        double* value, double* slope, double* curvature,
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(size):
            _put(squared_loss(z[i], y[i]), i, value, slope, curvature)

    cdef void to_slopes(self, double* z, double y) noexcept nogil:
        z[0] = squared_loss(z[0], y).slope

    def baseline(self, y, weight):
        return 0.0, _total(y * y, weight)

    def best_constant(self, y, weight):
        return _mean(y, weight)


cdef class LogLoss(Loss):
    """For y = ±1."""

    def __init__(self):
        self.max_curvature = 0.25

    cdef void expand(
        self, Py_ssize_t size, const double* z, const double* y,
        double* value, double* slope, double* curvature,
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(size):
            _put(log_loss(z[i], y[i]), i, value, slope, curvature)

    cdef void to_slopes(self, double* z, double y) noexcept nogil:
        z[0] = log_loss(z[0], y).slope

    def best_constant(self, y, weight):
        cdef double balance = _mean(y, weight)
        return log(max(1 + balance, 1e-16) / max(1 - balance, 1e-16))


cdef class MultinomialLoss(Loss):
    """log Σ exp(z) − z[y], for y = 0, 1, ….

    In place of curvatures it gives the probabilities p: its Hessian is diag(p) − ppᵀ.
    """

    def __init__(self, Py_ssize_t n_classes):
        self.n_scores, self.max_curvature = n_classes, 0.5

    cdef void expand(
        self, Py_ssize_t size, const double* z, const double* y,
        double* value, double* slope, double* curvature,
    ) noexcept nogil:
        cdef Py_ssize_t i, c, own, k = self.n_scores
        cdef double own_odds, others, share
        cdef double* p
        for i in range(size):
            _subtract_largest(z + i * k, k, slope + i * k)
        for i in range(size * k):
            curvature[i] = exp(slope[i])
        for i in range(size):
            # The other classes are summed apart, so that a confident row keeps its digits.
            p, own, others = curvature + i * k, <Py_ssize_t>y[i], 0
            for c in range(k):
                others += p[c] * (c != own)
            own_odds = p[own]
            share = 1 / (own_odds + others)
            value[i] = others + (own_odds - 1)
            for c in range(k):
                p[c] *= share
        for i in range(size):
            value[i] = log1p(value[i])
        for i in range(size):
            p, own, others = curvature + i * k, <Py_ssize_t>y[i], 0
            value[i] -= slope[i * k + own]
            for c in range(k):
                slope[i * k + c] = p[c]
                others += p[c] * (c != own)
            slope[i * k + own] = -others

    cdef void to_slopes(self, double* z, double y) noexcept nogil:
        cdef Py_ssize_t c, k = self.n_scores
        cdef double total = 0
        _subtract_largest(z, k, z)
        for c in range(k):
            z[c] = exp(z[c])
        for c in range(k):
            total += z[c]
        for c in range(k):
            z[c] /= total
        z[<Py_ssize_t>y] -= 1

    def best_constant(self, y, weight):
        totals = np.bincount(y.astype(np.intp), weight, self.n_scores)
        scores = np.log(np.maximum(totals / totals.max(), 1e-16))
        return scores - scores.mean()


cdef class TweedieLoss(Loss):
    """Half the deviance, plus a term in y. The mean is exp(z) with `log_link`, and otherwise z."""

    cdef readonly double power
    cdef readonly bint log_link

    def __init__(self, double power, bint log_link):
        self.power, self.log_link = power, log_link

    cdef void expand(
        self, Py_ssize_t size, const double* z, const double* y,
        double* value, double* slope, double* curvature,
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef double power = self.power
        if not self.log_link:
            for i in range(size):
                _put(identity_link_loss(z[i], y[i], power), i, value, slope, curvature)
        elif power == 1:
            for i in range(size):
                _put(poisson_loss(z[i], y[i]), i, value, slope, curvature)
        elif power == 2:
            for i in range(size):
                _put(gamma_loss(z[i], y[i]), i, value, slope, curvature)
        else:
            for i in range(size):
                _put(tweedie_loss(z[i], y[i], power), i, value, slope, curvature)

    def baseline(self, const double[::1] y, weight):
        """A row's loss is least at a mean of y, or towards zero if y is not positive."""
        cdef double[::1] least = np.empty(y.shape[0])
        cdef double* out = &least[0]
        cdef const double* target = &y[0]
        cdef Py_ssize_t i, n = y.shape[0]
        cdef double power = self.power
        with nogil:
            for i in range(n):
                out[i] = log(target[i])
            if power == 1:
                for i in range(n):
                    out[i] = target[i] * (1 - out[i])
            elif power == 2:
                for i in range(n):
                    out[i] += 1
            else:
                for i in range(n):
                    out[i] = exp((2 - power) * out[i]) * (1 / (2 - power) - 1 / (1 - power))
            for i in range(n):
                out[i] = out[i] if target[i] > 0 else 0
        return _total(least.base, weight), _total(np.abs(least.base), weight)

    def best_constant(self, y, weight):
        cdef double mean = _mean(y, weight)
        if mean <= 0:  # the best is then a limit, and any point on the way will do
            mean = _mean(np.abs(y), weight) or 1
        return log(mean) if self.log_link else mean


cdef inline void _subtract_largest(const double* z, Py_ssize_t k, double* out) noexcept nogil:
    cdef Py_ssize_t c
    cdef double largest = z[0]
    for c in range(1, k):
        largest = z[c] if z[c] > largest else largest
    for c in range(k):
        out[c] = z[c] - largest


def _total(values, weight):
    return float(values.sum() if weight is None else weight @ values)


def _mean(y, weight):
    return _total(y, weight) / (len(y) if weight is None else weight.sum())
