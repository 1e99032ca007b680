"""What the estimators and functions built on coordinate descent share."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._estimator.parameters import Parameter, draw_seed, integer, one_of, real
from sklin._solvers.elastic_net import Control, Path, largest_strength
from sklin._solvers.penalty import Penalty
from sklin.linear_model._gram import PRECOMPUTE, asks_for_gram
from sklin.linear_model._parameters import COMMON
from sklin.linear_model._penalties import PENALTIES, alpha_sequence

DESCENT = (
    COMMON
    | PENALTIES
    | {
        "alpha": Parameter(real("[0, inf)"), "The strength of the penalty."),
        "l1_ratio": Parameter(
            real("[0, 1]"), "The L1 share of the penalty: 1 is the lasso, 0 is ridge."
        ),
        "precompute": PRECOMPUTE,
        "max_iter": Parameter(
            integer("[1, inf)"), "The most sweeps over the features, for each alpha."
        ),
        "tol": Parameter(
            real("[0, inf)"),
            """The fit stops once its duality gap shows the objective to be within this fraction of
        the minimum.""",
        ),
        "selection": Parameter(
            one_of("cyclic", "random"), "Whether sweeps take the features in order or shuffled."
        ),
    }
)


def make_control(
    tol: float, max_iter: int, selection: str, random_state: Any, precompute: Any = False
) -> Control:
    seed = draw_seed(random_state) if selection == "random" else None
    return Control(tol, max_iter, seed, asks_for_gram(precompute))


def passes_for(n_solutions: int) -> int:
    """About how many passes over X working sets need, to weigh against a whole Gram matrix."""
    return min(15 + n_solutions, 80)


def alpha_grid(
    problem: Moments | Regression, penalty: Penalty, alphas: Any, l1_ratio: float, eps: float
) -> np.ndarray:
    """The given alphas in falling order, or an automatic grid of that many."""
    return alpha_sequence(alphas, eps, l1_ratio, lambda: largest_strength(problem, penalty))


def warn_unless_converged(paths: list[Path], control: Control) -> None:
    if (shortfall := max(max(path.shortfalls) for path in paths)) > 1:
        warnings.warn(
            f"Coordinate descent did not converge in {control.max_iter} sweeps: its duality gap is "
            f"{shortfall:.3g} times what tol={control.tol:g} asks. Raise max_iter, tol or alpha.",
            ConvergenceWarning,
            stacklevel=4,
        )
