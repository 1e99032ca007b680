"""The objective of a generalised linear model: the rows' total loss, plus an elastic net.

Coefficients are one flat vector: k for each feature, then k intercepts if the design is centred.
They apply to the storage, which is X less its shift.
"""

import math
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot

from sklin._design.design import Design
from sklin._design.storage import Storage, sum_ranges
from sklin._kernels.common.scan import all_finite
from sklin._kernels.linear.losses import Loss
from sklin._kernels.linear.rows import Rows, draw_rows
from sklin._solvers.newton import Point
from sklin._threads import parallel_map

# Costs are in units of reading one stored value.
LOSS_COST = 8  # of one score
CALL_COST = 100_000  # of the Python around a kernel
CHOLESKY_SPEED = 50  # a factorisation costs size³ over this


class Risk:
    """Σ weight · loss(Xw + b + offset, y), less the least that it could be.

    A point's `rows` holds each row's weighted slopes and curvatures, as a 2 × n × k array.
    """

    def __init__(
        self, design: Design, loss: Loss, y: np.ndarray, offset: np.ndarray | None = None
    ) -> None:
        self.design, self.loss, self.y = design, loss, y
        self.storage, self.intercept = design.storage.by_rows(), design.centred
        (self.n, self.p), self.k = design.shape, loss.n_scores
        self.size = (self.p + self.intercept) * self.k
        self.offset = None if offset is None else np.ascontiguousarray(offset).reshape(self.n, -1)
        self.kernel = self.rows_of(self.storage)
        with np.errstate(all="ignore"):  # `start` refuses what overflows
            self.least, self.magnitude = loss.baseline(y, design.weight)
        self.work = self.storage.entries * (1.5 + self.k // 2) + LOSS_COST * self.n * self.k
        self.pass_cost = self.work + CALL_COST
        self.passes = 0  # made so far: the solvers' clock

    def rows_of(self, storage: Storage) -> Rows:
        return Rows(
            storage.kernel, self.loss, self.y, self.design.weight, self.offset, self.intercept,
            storage.block_rows,
        )  # fmt: skip

    def take_rows(self, rows: np.ndarray) -> "Risk":
        """The risk of a copy of these rows. The same coefficients apply to it."""
        offset = None if self.offset is None else self.offset[rows]
        return Risk(self.design.take_rows(rows), self.loss, self.y[rows], offset)

    def start(self, guess: np.ndarray | None = None) -> Point:
        """The fit with no slopes, or `guess` if that is better. This pass also checks X."""
        coef = np.zeros(self.size)
        if self.intercept:
            coef[-self.k :] = self.loss.best_constant(self.y, self.design.weight)
            if self.offset is not None:
                coef[-self.k :] -= np.average(self.offset, 0, self.design.weight)
        point = self.evaluate(coef)
        if not ddot(point.gradient, point.gradient) < 1e280:
            self.design.square_norms  # noqa: B018  (raises if X is to blame)
        if guess is not None and (other := self.evaluate(guess)).value < point.value:
            return other
        return point

    def evaluate(self, coef: np.ndarray) -> Point:
        self.passes += 1
        rows = np.empty((2, self.n, self.k))
        sums = sum_ranges(
            lambda start, stop: self.kernel.expand(coef, rows, start, stop), self.n, self.work
        )
        return Point(coef, float(sums[-1]) - self.least, sums[:-1], rows)

    def hessian_times(self, point: Point, v: np.ndarray) -> np.ndarray:
        self.passes += 1
        return sum_ranges(
            lambda start, stop: self.kernel.hessian_times(v, point.rows[1], start, stop),
            self.n,
            self.work,
        )

    def hessian(
        self, point: Point, sample: int | None = None, columns: np.ndarray | None = None
    ) -> np.ndarray:
        """The Hessian in these features and the intercepts: exact, or from so many rows."""
        curvature, k = point.rows[1], self.k
        if columns is not None and not len(columns) + self.intercept:
            return np.zeros((0, 0))
        if k == 1:
            return self.gram(curvature[:, 0], sample, columns)
        # diag(p) − ppᵀ = Σ p_a p_b (e_a − e_b)(e_a − e_b)ᵀ over pairs of classes.
        by_class = np.ascontiguousarray(curvature.T)
        probability = by_class / self.row_weights
        width = (self.p if columns is None else len(columns)) + self.intercept
        out = np.zeros((width, k, width, k))
        pair_sample = sample and max(2 * sample // k, 1)

        def fill(pair: tuple[int, int]) -> None:
            a, b = pair
            block = self.gram(by_class[a] * probability[b], pair_sample, columns)
            out[:, a, :, b] = out[:, b, :, a] = -block

        parallel_map(fill, list(combinations(range(k), 2)), self._grams_cost(sample, columns))
        for a in range(k):
            out[:, a, :, a] = -out[:, a].sum(2)
        return out.reshape(width * k, -1)

    def hessian_cost(self, sample: int | None = None, columns: np.ndarray | None = None) -> float:
        """With its factorisation."""
        size = self.size if columns is None else self.k * (len(columns) + self.intercept)
        pairs = max(self.k * (self.k - 1) // 2, 1)
        return self._grams_cost(sample, columns) + pairs * CALL_COST + size**3 / CHOLESKY_SPEED

    def can_hold(self, entries: float) -> bool:
        """Whether a matrix of so many entries is small, or no larger than a few copies of X."""
        if self.n < self.p:
            return entries <= max(self.storage.entries / 4, 2**16)
        return entries <= max(4 * self.storage.entries, 2**20)

    def shrinkage(self, then: Point, now: Point) -> float:
        """A factor by which the Hessian may have shrunk: no more than some row's curvature has."""
        if then.rows is now.rows:
            return 1
        return float(np.fmax.reduce(then.rows[1] / now.rows[1], None, initial=1) ** min(self.k, 2))

    def class_curvatures(self, point: Point) -> np.ndarray:
        """Each row's second derivative in each score, as k × n."""
        by_class = np.ascontiguousarray(point.rows[1].T)
        if self.k == 1:
            return by_class
        # 1 − p is kept from rounding to zero.
        return by_class * np.maximum(1 - by_class / self.row_weights, 1e-16)

    def gram(
        self, curvature: np.ndarray, sample: int | None, columns: np.ndarray | None = None
    ) -> np.ndarray:
        """[X 1]ᵀ diag(curvature) [X 1]. A sample draws rows in proportion to their curvature."""
        if sample is None:
            gram = self.storage.gram(curvature, self._ones, self._weighted_rows, columns)
        else:
            rows, share = draw_rows(curvature, sample, self.passes)
            gram = self.storage.gram(None, self._ones, rows, columns)
            gram *= share
        self.refuse_overflow(gram.ravel())
        return gram

    def refuse_overflow(self, squares: np.ndarray) -> None:
        if not all_finite(squares):
            self.design.square_norms  # noqa: B018  (raises if X is to blame)
            raise ValueError("X and y are too large together: products overflow. Rescale them.")

    def pack(self, slopes: np.ndarray, intercepts: float | np.ndarray) -> np.ndarray:
        """The flat form of p × k slopes, and of k intercepts that apply to X itself."""
        if not self.intercept:
            return np.array(slopes, float).ravel()
        shift = self.storage.shift
        return np.append(slopes, intercepts if shift is None else intercepts + shift @ slopes)

    def unpack(self, coef: np.ndarray, dtype: Any = float) -> tuple[np.ndarray, np.ndarray]:
        """Undo `pack`. The intercepts make up for rounding the slopes, which a shift magnifies."""
        table, shift = coef.reshape(-1, self.k), self.storage.shift
        slopes = table[: self.p].astype(dtype)
        if not self.intercept:
            return slopes, np.zeros(self.k, dtype)
        intercepts = table[-1] if shift is None else table[-1] - shift @ slopes
        if self.k > 1:  # only their differences matter
            intercepts = intercepts - intercepts.mean()
        return slopes, intercepts.astype(dtype)

    def _grams_cost(self, sample: int | None, columns: np.ndarray | None) -> float:
        whole, pairs = self.storage.gram_cost(columns), max(self.k * (self.k - 1) // 2, 1)
        if sample is None:
            return pairs * whole
        return max(self.k - 1, 1) * whole * 1.5 * sample / self.n + pairs * self.n * 2

    @cached_property
    def _ones(self) -> np.ndarray | None:
        return np.ones((self.n, 1)) if self.intercept else None

    @cached_property
    def _weighted_rows(self) -> np.ndarray | None:
        weight = self.design.weight
        return None if weight is None or weight.all() else np.flatnonzero(weight)

    @cached_property
    def row_weights(self) -> np.ndarray | float:
        """What to divide a row by to take its weight off."""
        weight = self.design.weight
        return 1.0 if weight is None else np.where(weight > 0, weight, 1)


class Penalised:
    """risk + Σ l1 |w| + ½ Σ l2 w², for strengths that are numbers or have an entry a feature.

    `l1` and `l2` are spread to an entry a coefficient. A point's gradient leaves out the L1 term.
    """

    def __init__(self, risk: Risk, l1: float | np.ndarray, l2: float | np.ndarray) -> None:
        self.risk, self.magnitude, self.floor = risk, risk.magnitude, -math.inf
        self.n_slopes = risk.p * risk.k
        strengths = np.zeros((2, risk.p + risk.intercept, risk.k))
        strengths[0, : risk.p].T[:], strengths[1, : risk.p].T[:] = l1, l2
        self.l1, self.l2 = strengths.reshape(2, -1)
        self.has_l1, self.has_l2 = bool(np.count_nonzero(l1)), bool(np.count_nonzero(l2))

    def evaluate(self, coef: np.ndarray) -> Point:
        return self.penalise(self.risk.evaluate(coef))

    def penalise(self, point: Point, sign: int = 1) -> Point:
        """Turn a point of the risk into one of this objective, or back with a `sign` of −1."""
        coef, value, gradient, rows = point
        pull = self.l2 * coef
        penalty = ddot(pull, coef) / 2 + (ddot(self.l1, np.abs(coef)) if self.has_l1 else 0)
        gradient = gradient + pull if sign > 0 else gradient - pull
        return Point(coef, value + sign * penalty, gradient, rows)

    def hessian(self, point: Point) -> np.ndarray:
        return self.complete_hessian(self.risk.hessian(point))

    def complete_hessian(self, hessian: np.ndarray) -> np.ndarray:
        """Add the L2 term to the risk's Hessian, in place.

        Adding a number to all classes' scores changes no multinomial loss, and the optimum's
        coefficients sum to zero over the classes. Curvature in those directions changes no step
        from such a point, and makes the matrix regular.
        """
        diagonal, k = hessian.reshape(-1)[:: len(hessian) + 1], self.risk.k
        diagonal += self.l2
        if k > 1:
            by_feature = np.einsum("jajb->jab", hessian.reshape(len(hessian) // k, k, -1, k))
            by_feature += diagonal.reshape(-1, k).min(1)[:, None, None] / k
        return hessian

    def gap_bound(self, gradient: np.ndarray) -> float:
        """How far above the minimum a point can be, from the L2 term's strong convexity alone."""
        slopes, l2 = gradient[: self.n_slopes], self.l2[: self.n_slopes]
        return float(slopes @ (slopes / l2)) / 2 if l2.all() else math.inf
