"""Inverses of a Hessian, from the exact one down to that of its diagonal."""

import numpy as np
from scipy.linalg import pinv, solve_triangular
from scipy.linalg.lapack import dpotrf, dpotrs, dpstrf

from sklin._kernels.linear.centring import centre_squares
from sklin._solvers.newton import Point
from sklin._solvers.risk import CALL_COST, CHOLESKY_SPEED, Penalised, Risk
from sklin._threads import parallel_map

# A pivot is the share of a column's curvature that the columns before it leave unexplained.
SAFE_PIVOT, ZERO_PIVOT = 1e-10, 1e-13


class Cholesky:
    """Solves with a positive semidefinite matrix, whose rank is judged whatever its units.

    If it is singular, a solution has the least norm in its first `n_slopes` entries.
    """

    def __init__(self, matrix: np.ndarray, n_slopes: int) -> None:
        self.factor, failed = dpotrf(matrix.T, True, False)
        self.null_space: np.ndarray | None = None
        if failed or min((self.factor.diagonal() ** 2 / matrix.diagonal()).tolist()) < SAFE_PIVOT:
            self._pivot(matrix, n_slopes)

    @property
    def is_singular(self) -> bool:
        return self.null_space is not None and self.null_space.size > 0

    def solve(self, v: np.ndarray) -> np.ndarray:
        if self.null_space is None:
            return dpotrs(self.factor, v, True)[0]
        out, scale = np.zeros(len(v)), self.scale[self.kept]
        if len(self.kept):
            out[self.kept] = scale * dpotrs(self.factor, scale * v[self.kept], lower=True)[0]
        if self.is_singular:
            out -= self.null_space @ (self.projector @ out[: self.projector.shape[1]])
        return out

    def unreachable_gain(self, gradient: np.ndarray) -> float:
        """At least how much is to be gained along directions too flat to resolve."""
        if self.null_space is None:
            return 0
        slopes = gradient @ self.null_space
        return float(slopes @ slopes) / (2 * ZERO_PIVOT)

    def _pivot(self, matrix: np.ndarray, n_slopes: int) -> None:
        diagonal = matrix.diagonal()
        self.scale = np.where(diagonal > 1e-300, diagonal, 1) ** -0.5
        scaled = matrix * self.scale * self.scale[:, None]
        factor, order, rank, _ = dpstrf(scaled, ZERO_PIVOT, lower=True)
        rank = rank if scaled.diagonal().max() > ZERO_PIVOT else 0
        self.factor, self.kept = np.asfortranarray(factor[:rank, :rank]), order[:rank] - 1
        null = np.zeros((len(matrix), len(matrix) - rank))
        null[order[rank:] - 1] = np.eye(null.shape[1])
        if null.size and rank:
            null[self.kept] = -solve_triangular(self.factor, factor[rank:, :rank].T, "T", True)
        null[np.abs(null) < 1e-9] = 0  # rounding, which a change of units could magnify
        self.null_space = null / np.linalg.norm(null, axis=0) * self.scale[:, None]
        if null.size:
            slopes = self.null_space[:n_slopes]
            sizes = np.maximum(np.abs(slopes).max(0), 1e-300)
            self.projector = pinv(slopes / sizes, check_finite=False) / sizes[:, None]


class Whole:
    """The whole Hessian. Like the classes below, it is measured once and then penalised."""

    def __init__(self, risk: Risk, point: Point, sample: int | None) -> None:
        self.hessian = risk.hessian(point, sample)

    @staticmethod
    def cost(risk: Risk, sample: int | None) -> float:
        return risk.hessian_cost(sample) if risk.can_hold(risk.size**2) else np.inf

    def penalise(self, objective: Penalised) -> bool:
        """Returns whether the matrix is regular."""
        hessian = objective.complete_hessian(self.hessian.copy())
        self.cholesky = Cholesky(hessian, objective.n_slopes)
        return not self.cholesky.is_singular

    def solve(self, v: np.ndarray) -> np.ndarray:
        return self.cholesky.solve(v)


class ClassBlocks:
    """A multinomial Hessian without the terms between classes."""

    def __init__(self, risk: Risk, point: Point, sample: int | None) -> None:
        self.blocks = parallel_map(
            lambda curvature: risk.gram(curvature, sample),
            list(risk.class_curvatures(point)),
            self.cost(risk, sample) - risk.k * CALL_COST,
        )

    @staticmethod
    def cost(risk: Risk, sample: int | None) -> float:
        if risk.k <= 3 or not risk.can_hold(risk.k * risk.p**2):
            return np.inf
        gram = risk.storage.gram_cost() * (1 if sample is None else 1.5 * sample / risk.n)
        return risk.k * (gram + 4 * risk.n + CALL_COST + risk.p**3 / CHOLESKY_SPEED)

    def penalise(self, objective: Penalised) -> bool:
        l2 = np.diag(objective.l2[:: len(self.blocks)])
        self.factors = [Cholesky(block + l2, objective.risk.p) for block in self.blocks]
        return not any(factor.is_singular for factor in self.factors)

    def solve(self, v: np.ndarray) -> np.ndarray:
        by_class = v.reshape(-1, len(self.factors)).T
        solved = [factor.solve(part) for factor, part in zip(self.factors, by_class)]
        return balance(np.column_stack(solved))


class Diagonal:
    """The diagonal of the centred features' Hessian, with the exact term that their means add.

    That term is the Hessian's largest by far if the features are positive, as counts of words are.
    """

    def __init__(self, risk: Risk, point: Point, sample: int | None = None) -> None:
        curvatures = risk.class_curvatures(point)
        passes = parallel_map(
            lambda h: risk.storage.column_sums(h, h), list(curvatures), risk.work * risk.k
        )
        sums, squares, _ = np.stack(passes, -1)
        risk.refuse_overflow(squares.ravel())
        self.totals = np.maximum(curvatures.sum(1), 1e-300)
        self.means = sums / self.totals
        centred = centre_squares(squares.ravel(), sums.ravel(), self.means.ravel())
        # Without an intercept, a constant column is in use and must keep some curvature.
        self.squares = np.maximum(
            centred.reshape(sums.shape), 0 if risk.intercept else 1e-6 * squares
        )

    @staticmethod
    def cost(risk: Risk, sample: int | None) -> float:
        return risk.k * (2 * risk.storage.entries + CALL_COST)

    def penalise(self, objective: Penalised) -> bool:
        risk, l2 = objective.risk, objective.l2[: objective.n_slopes]
        diagonal = self.squares + l2.reshape(self.squares.shape)
        if risk.n < risk.p and not objective.has_l2:  # equal scales lead to the least norm
            diagonal = np.where(diagonal > 0, diagonal.mean(), 0)
        self.inverse = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 1e-300)
        self.scaled_means = self.means * self.inverse
        self.coupling = 1 / self.totals + _column_dots(self.means, self.scaled_means)
        return True

    def solve(self, v: np.ndarray) -> np.ndarray:
        table = v.reshape(-1, len(self.totals))
        slopes, out = table[: len(self.means)], np.empty_like(table)
        overlap = _column_dots(self.scaled_means, slopes)
        if len(table) > len(slopes):
            lift, out[-1] = table[-1], table[-1] * self.coupling - overlap
        else:
            lift = overlap / self.coupling  # Sherman and Morrison's formula
        np.multiply(slopes, self.inverse, out=out[: len(slopes)])
        out[: len(slopes)] -= self.scaled_means * lift
        return balance(out)


def _column_dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a.T, b.T)


def balance(table: np.ndarray) -> np.ndarray:
    """Flatten a step, making it sum to zero over the classes as a multinomial optimum does."""
    if (k := table.shape[1]) > 1:
        table -= (table @ np.full(k, 1 / k))[:, None]
    return table.ravel()
