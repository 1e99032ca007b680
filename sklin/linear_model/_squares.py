"""What least squares, ridge and Bayesian regression share: posing a problem and solving it."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._design.squares import Squares
from sklin._estimator.base import Estimator
from sklin._estimator.features import Matrix
from sklin._solvers.iterative_squares import Objective, Outcome, iteration_limit
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._base import make_design

EPSILONS = {4: float(np.finfo(np.float32).eps), 8: float(np.finfo(float).eps)}


def make_squares(
    X: Matrix,
    y: np.ndarray,
    weight: np.ndarray | None,
    centred: bool,
    estimator: Estimator | None = None,
) -> Squares:
    """The problem for a vector or matrix of targets."""
    design = make_design(X, weight, centred, estimator)
    return Squares(design, y.reshape(len(y), -1), EPSILONS[X.dtype.itemsize])


def split_unit(weight: np.ndarray | None) -> tuple[np.ndarray | None, float]:
    """Weights of at most one, whose sums cannot overflow, and the unit that they are in."""
    if weight is None:
        return None, 1.0
    unit = float(weight.max())
    return weight / unit, unit


def refuse_faint_columns(problem: Squares) -> None:
    """A column too small to square counts as zero, which is wrong without a penalty."""
    if problem.square_norms.min() < 1e-290:
        problem.design.refuse_underflow()


def solve_iteratively(
    method: Callable[[Objective, int], Outcome],
    problem: Squares,
    l2: np.ndarray,
    tol: float,
    max_iter: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The p × k coefficients and each target's iterations, with a warning if they ran out."""
    limit = max_iter or iteration_limit(problem)

    def solve(target: int) -> Outcome:
        objective = Objective(problem, problem.y[:, target], l2[target], tol)
        outcome = method(objective, limit)
        return outcome._replace(coef=outcome.coef * objective.unit)

    with serial_blas:
        outcomes = parallel_map(solve, range(len(l2)), 20 * problem.design.storage.entries)
    coefs, n_iter, converged = zip(*outcomes)
    if not all(converged):
        warnings.warn(
            f"The solver did not reach tol={tol:g} in {limit} iterations. Raise tol, or use Ridge "
            "with a larger max_iter or alpha.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return np.array(coefs).T, np.array(n_iter, np.int32)
