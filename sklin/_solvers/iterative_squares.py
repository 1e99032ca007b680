"""Iterative solutions of ‖b − Aw‖²_W + l2 ‖w‖², which need only products with X.

All but SAG, which has its own, stop on one rule. The gradient, on columns scaled to unit norm, must
be within `tol` of its size at zero. And the duality gap must be within `tol` of the objective; or,
as that bound is useless when l2 is tiny, the gradient must be within `tol` squared.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.optimize
from scipy.sparse.linalg import LinearOperator, lsqr

from sklin._design.squares import Squares
from sklin._design.storage import sum_ranges
from sklin._kernels.linear.losses import SquaredLoss
from sklin._kernels.linear.rows import Rows
from sklin._solvers.newton import Control
from sklin._solvers.sag import ridge_by_sag
from sklin._threads import checkpoint

# Rounding keeps a scaled gradient from going much below this.
ATTAINABLE = 1e-14


class Outcome(NamedTuple):
    coef: np.ndarray
    n_iter: int
    converged: bool


class Objective:
    """Half the objective for one centred target y. Here b is y over its largest entry, `unit`."""

    def __init__(self, problem: Squares, y: np.ndarray, l2: float, tol: float) -> None:
        self.problem = problem
        self.design, self.roots, self.l2, self.tol = problem.design, problem.roots[:, 0], l2, tol
        self.unit = float(np.abs(self.roots * y).max()) or 1.0
        self.b = y / self.unit
        weighted = self.design.weighted(self.b)
        self.start_value, self.start_pull = self.b @ weighted / 2, self.design.rmatvec(weighted)
        norms = self.design.square_norms
        self.start_pull[norms == 0] = 0
        # What scales each column, with its share of the penalty, to unit norm.
        self.scales = np.divide(1, np.sqrt(norms + l2), out=np.zeros(len(norms)), where=norms > 0)
        self.barely_penalised = np.count_nonzero(norms >= 1e7 * l2) > np.count_nonzero(norms) / 2
        storage, self.curvatures = self.design.storage.by_rows(), problem.roots**2
        self.rows = Rows(
            storage.kernel, SquaredLoss(), self.b, None, None, True, storage.block_rows
        )
        self.start_size = np.linalg.norm(self.scales * self.start_pull)

    def curvature_times(self, v: np.ndarray) -> np.ndarray:
        """(AᵀWA + l2) v in one pass over X, with the centring as an intercept."""
        checkpoint()
        drift, curvatures = self.design.drift, self.curvatures
        extended = np.append(v, -drift @ v)
        sums = sum_ranges(
            lambda start, stop: self.rows.hessian_times(extended, curvatures, start, stop),
            len(curvatures),
            2 * self.design.storage.entries,
        )
        return sums[:-1] - sums[-1] * drift + self.l2 * v

    def evaluate(self, w: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the negative gradient."""
        checkpoint()
        residual = self.b - self.design.matvec(w)
        weighted = self.design.weighted(residual)
        pull = self.design.rmatvec(weighted) - self.l2 * w
        return (residual @ weighted + self.l2 * (w @ w)) / 2, pull

    def is_solved(self, value: float, pull: np.ndarray) -> bool:
        size = np.linalg.norm(self.scales * pull)
        if size <= max(self.tol**2, ATTAINABLE) * self.start_size:
            return True
        return size <= self.tol * self.start_size and pull @ pull <= 2 * self.l2 * self.tol * value


def conjugate_gradients(objective: Objective, max_iter: int) -> Outcome:
    """Conjugate gradients on the normal equations, preconditioned by their diagonal.

    Preconditioning would change which solution has the least norm. So with next to no penalty it
    starts only if plain steps, which keep to the row space, have not sufficed.
    """
    w, pull = np.zeros(len(objective.scales)), objective.start_pull.copy()
    value, scaling = objective.start_value, objective.scales**2
    plain_steps = max_iter // 2 if objective.barely_penalised else 0
    preconditioner = np.sign(scaling) / objective.design.square_norms.max(initial=1e-300)
    direction, previous = np.zeros_like(w), np.inf
    for n_iter in range(max_iter):
        if objective.is_solved(value, pull):
            return Outcome(w, n_iter, True)
        if n_iter == plain_steps:
            preconditioner, previous = scaling, np.inf
        descent = preconditioner * pull
        slope = descent @ pull
        direction *= slope / previous
        direction += descent
        bent = objective.curvature_times(direction)
        step = slope / (direction @ bent)
        w += step * direction
        pull -= step * bent
        value, previous = value - step * slope / 2, slope
    return Outcome(w, max_iter, objective.is_solved(value, pull))


def bidiagonalisation(objective: Objective, max_iter: int) -> Outcome:
    """LSQR (Paige and Saunders, 1982) on √W A stacked over √l2 I.

    As in `conjugate_gradients`, the columns are scaled at once only if there is a penalty.
    """
    design, roots, damping = objective.design, objective.roots, np.sqrt(objective.l2)
    n, p = design.shape
    target = np.concatenate([roots * objective.b, np.zeros(p)])

    def advance(w: np.ndarray, accuracy: float, budget: int) -> tuple[np.ndarray, int]:
        plain = objective.barely_penalised and accuracy > objective.tol**2 / 100
        scales = np.sign(objective.scales) if plain else objective.scales

        def stacked(v: np.ndarray) -> np.ndarray:
            checkpoint()
            return np.concatenate([roots * design.matvec(v), damping * v])

        operator = LinearOperator(
            (n + p, p),
            lambda v: stacked(scales * v),
            lambda u: scales * (design.rmatvec(roots * u[:n]) + damping * u[n:]),
            dtype=float,
        )
        step, _, n_iter, *_ = lsqr(
            operator, target - stacked(w), atol=accuracy, btol=accuracy, conlim=0, iter_lim=budget
        )
        return w + scales * step, n_iter

    return _tighten(objective, advance, max_iter, nonnegative=False)


def bounded_lbfgs(objective: Objective, max_iter: int) -> Outcome:
    """L-BFGS-B on scaled columns, with w ≥ 0."""
    scales = objective.scales

    def advance(w: np.ndarray, accuracy: float, budget: int) -> tuple[np.ndarray, int]:
        pull = objective.evaluate(w)[1]
        unit = np.linalg.norm(scales * np.where(w > 0, pull, np.maximum(pull, 0)))

        def change(v: np.ndarray) -> tuple[float, np.ndarray]:
            """Measured from w and in units of its gradient, so that rounding hides no progress."""
            step = unit * scales * v
            bent = objective.curvature_times(step)
            return step @ (bent / 2 - pull) / unit**2, scales * (bent - pull) / unit

        lowest = -np.divide(w, unit * scales, out=np.zeros_like(w), where=scales > 0)
        result = scipy.optimize.minimize(
            change,
            np.zeros_like(w),
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(lowest, np.inf),
            options={"maxiter": budget, "gtol": accuracy, "ftol": 0},
        )
        return np.where(result.x > lowest, w + unit * scales * result.x, 0).clip(0), result.nit

    return _tighten(objective, advance, max_iter, nonnegative=True)


def average_gradients(
    objective: Objective,
    max_iter: int,
    saga: bool,
    seed: int,
    advance: Callable[[], None] | None = None,
) -> Outcome:
    """SAG or SAGA, ending with the Newton step that showed it to have converged."""
    design, control = objective.design, Control(objective.tol, max_iter, seed, advance=advance)
    result = ridge_by_sag(design, objective.b, objective.l2, control, saga)
    if not (result.converged or objective.is_solved(*objective.evaluate(result.coef))):
        return Outcome(result.coef, result.n_iter, False)
    w = result.coef + result.direction[: len(result.coef)]
    if not objective.l2:  # Its steps are scaled, so it may not have the least norm of its equals.
        same_fit = Objective(objective.problem, design.matvec(w), 0, objective.tol)
        shortest = conjugate_gradients(same_fit, iteration_limit(objective.problem))
        w = same_fit.unit * shortest.coef if shortest.converged else w
    return Outcome(w, result.n_iter, True)


def iteration_limit(problem: Squares) -> int:
    """A default for the methods that, but for rounding, end within the rank of X."""
    return 1000 + 10 * min(problem.design.shape)


def _tighten(
    objective: Objective,
    advance: Callable[[np.ndarray, float, int], tuple[np.ndarray, int]],
    max_iter: int,
    nonnegative: bool,
) -> Outcome:
    """Restart a SciPy solver, asking ever more of its own stopping rule, until ours is met."""
    w, n_iter, accuracy = np.zeros(len(objective.scales)), 0, objective.tol / 10
    value, pull = objective.start_value, objective.start_pull
    while True:
        free_pull = np.where(w > 0, pull, np.maximum(pull, 0)) if nonnegative else pull
        if (solved := objective.is_solved(value, free_pull)) or n_iter >= max_iter:
            return Outcome(w, n_iter, solved)
        w, steps = advance(w, max(accuracy, ATTAINABLE), max_iter - n_iter)
        n_iter, accuracy = n_iter + max(steps, 1), accuracy / 100
        value, pull = objective.evaluate(w)
