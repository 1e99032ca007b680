"""Least-angle regression and orthogonal matching pursuit, which take on one column at a time."""

import math
from typing import NamedTuple

import numpy as np

from sklin._design.design import Design
from sklin._design.gram_rows import GramRows
from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._kernels.linear.active_set import ActiveSet
from sklin._kernels.linear.cholesky import Cholesky
from sklin._kernels.linear.lars import Homotopy
from sklin._kernels.linear.pursuit import pursue
from sklin._threads import map_ranges

EPSILON = float(np.finfo(float).eps)
# The relative error of a Gram matrix's entries, in epsilons.
DEPENDENCE = 4
# If the others leave less than this share of a column's square norm, the normal equations have
# lost digits that matter.
DOUBTFUL_PIVOT = 1e-4


class Knots(NamedTuple):
    alphas: np.ndarray  # the largest correlation with the residual, over the total weight
    coefs: np.ndarray  # a row for each
    active: np.ndarray  # at the end, in their order of entry
    pulls: np.ndarray  # their correlations with the residual
    n_iter: int
    finished: bool  # False if it ran out of steps
    degenerate: bool
    least_pivot: float


class Pursuit(NamedTuple):
    coefs: np.ndarray  # n_targets × n_steps × p
    sizes: np.ndarray
    exhausted: np.ndarray  # whether no useful column was left before the goal was met
    least_pivots: np.ndarray


def least_angle(
    problem: Moments | Regression,
    target: int,
    *,
    lasso: bool,
    max_iter: float,
    alpha_min: float = 0,
    positive: bool = False,
    eps: float = EPSILON,
    keep_path: bool = True,
) -> Knots:
    """Follow one target's path down to `alpha_min`. Without `keep_path`, keep only its end."""
    p, unit = len(problem.square_norms), problem.total_weight
    capacity = _capacity(problem, max_iter + 1)
    active = ActiveSet(GramRows(problem, capacity), capacity, DEPENDENCE * max(eps, EPSILON))
    correlation = np.ascontiguousarray(problem.correlation[:, target])
    norm = math.sqrt(problem.target_squares[target])
    path = Homotopy(active, correlation, norm, alpha_min * unit, lasso, positive)
    levels, coefs, n_iter = [np.array([path.level])], [np.zeros((1, p))], 0
    while n_iter < max_iter and not path.finished:
        room = int(min(max_iter - n_iter, 2 * p, 1 + 2**20 // p))
        new_levels, new_coefs = np.empty(room), np.empty((room, p))
        count = path.advance(new_levels, new_coefs)
        n_iter += count
        if keep_path:
            levels.append(new_levels[:count])
            coefs.append(new_coefs[:count])
        else:
            levels, coefs = [new_levels[count - 1 : count]], [new_coefs[count - 1 : count]]
    alphas = np.concatenate(levels) / unit
    if path.level == alpha_min * unit:
        alphas[-1] = alpha_min
    return Knots(
        alphas, np.concatenate(coefs), active.columns, path.pulls,
        n_iter, path.finished, path.degenerate, active.least_pivot,
    )  # fmt: skip


def errors_between(knots: np.ndarray, errors: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """A path's squared error at these alphas, from its values at the falling knots and halfway
    between them. It is a parabola on each piece, and taken as constant beyond the ends."""
    place = np.interp(-alphas, -knots, np.arange(len(knots)))
    piece, t = place.astype(int), place % 1
    first, middle, last = (errors.take(2 * piece + step, mode="clip") for step in range(3))
    return np.maximum(
        first + t * (last - first) + t * (1 - t) * (4 * middle - 2 * (first + last)), 0
    )


def matching_pursuit(
    problem: Moments | Regression, max_size: int, tol: float | None = None, keep_path: bool = False
) -> Pursuit:
    """Pursue every target. A path that ends early repeats its last solution."""
    correlations = np.ascontiguousarray(problem.correlation.T)
    (n_targets, p), capacity = correlations.shape, _capacity(problem, max_size)
    coefs = np.zeros((n_targets, capacity if keep_path else 1, p))
    reports = np.zeros((n_targets, 3))

    def solve(start: int, stop: int) -> None:
        own = slice(start, stop)
        active = ActiveSet(GramRows(problem, capacity), capacity, DEPENDENCE * EPSILON)
        goal = -math.inf if tol is None else tol
        pursue(
            active,
            correlations[own],
            problem.target_squares[own],
            max_size,
            goal,
            coefs[own],
            reports[own],
        )

    # Passes over X are shared between threads, so the targets need be only without them.
    map_ranges(
        solve,
        n_targets,
        isinstance(problem, Moments) * n_targets * p * capacity * (8 + capacity / 4),
    )
    sizes = reports[:, 0].astype(int)
    return Pursuit(coefs[:, : max(sizes.max(), 1)], sizes, reports[:, 1] > 0, reports[:, 2])


def refine(
    design: Design, y: np.ndarray, coef: np.ndarray, columns: np.ndarray, pulls: np.ndarray | float
) -> None:
    """Correct `coef` in place until these columns' correlations with y's residual are `pulls`.

    The residual comes from X itself, so each round wins back what the Gram matrix had lost.
    """
    y = design.centre_targets(y[:, None])[0][:, 0]
    gram = design.extend_gram(np.empty((0, 0)), columns[:0], columns[:0], columns)
    factor = Cholesky(gram, np.zeros(len(columns)))
    for _ in range(3 if factor.rcond > EPSILON else 0):
        residual = y - design.matvec(coef[columns], columns)
        excess = design.rmatvec(design.weighted(residual))[columns] - pulls
        coef[columns] += factor.solve(excess[:, None])[:, 0]


def _capacity(problem: Moments | Regression, steps: float) -> int:
    """The most columns that can be active, which is at least one."""
    rank = len(problem.square_norms)
    if isinstance(problem, Regression):
        design = problem.design
        n_rows = design.shape[0] if design.weight is None else np.count_nonzero(design.weight)
        rank = min(rank, int(n_rows) - design.centred)
    return max(int(min(steps, rank)), 1)
