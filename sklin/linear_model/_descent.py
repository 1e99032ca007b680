"""What the estimators and functions built on coordinate descent share."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._design.design import Design
from sklin._design.moments import Moments
from sklin._design.regression import Regression, least_squares_problem
from sklin._estimator.parameters import ARRAY, BOOL, Parameter, draw_seed, integer, one_of, real
from sklin._solvers.elastic_net import Control, Path
from sklin.linear_model._parameters import COMMON

DESCENT = COMMON | {
    "alpha": Parameter(real("[0, inf)"), "The strength of the penalty."),
    "l1_ratio": Parameter(
        real("[0, 1]"), "The L1 share of the penalty: 1 is the lasso, 0 is ridge."
    ),
    "precompute": Parameter(
        BOOL | one_of("auto") | ARRAY,
        """A hint that changes no result. True asks for descent on a Gram matrix wherever one fits
        in memory; otherwise the solver decides. An array is taken as True, once it is seen to be
        the Gram matrix of X.""",
    ),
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
_FLAGS = (bool, np.bool_, str)  # values of `precompute` that are not a matrix


def make_control(
    tol: float, max_iter: int, selection: str, random_state: Any, precompute: Any = False
) -> Control:
    seed = draw_seed(random_state) if selection == "random" else None
    return Control(tol, max_iter, seed, _asks_for_gram(precompute))


def make_problem(
    design: Design, y: np.ndarray, strengths: int, precompute: Any = False
) -> Moments | Regression:
    """The n × k least-squares problem, in the form that suits solving for so many `strengths`."""
    passes = np.inf if _asks_for_gram(precompute) else min(15 + strengths, 80)
    problem = least_squares_problem(design, y, passes)
    if not isinstance(precompute, _FLAGS):
        _check_gram(design, np.asarray(precompute, float))
    return problem


def split_strengths(alphas: Any, l1_ratio: float) -> np.ndarray:
    """A row (l1, l2) for each alpha."""
    return np.array([(alpha * l1_ratio, alpha * (1 - l1_ratio)) for alpha in map(float, alphas)])


def refuse_faint_data(design: Design, problem: Moments | Regression, alpha: float) -> None:
    """Values too small to square count as zero, which is wrong only if alpha is as small."""
    if alpha < 1e-100:
        design.refuse_underflow()
        if (problem.target_squares < 1e-290).any() and problem.correlation[
            :, problem.target_squares < 1e-290
        ].any():
            raise ValueError("y is below 1e-145 in size. Rescale it.")


def warn_unless_converged(paths: list[Path], control: Control) -> None:
    if (shortfall := max(max(path.shortfalls) for path in paths)) > 1:
        warnings.warn(
            f"Coordinate descent did not converge in {control.max_iter} sweeps: its duality gap is "
            f"{shortfall:.3g} times what tol={control.tol:g} asks. Raise max_iter, tol or alpha.",
            ConvergenceWarning,
            stacklevel=4,
        )


def _asks_for_gram(precompute: Any) -> bool:
    return not isinstance(precompute, _FLAGS) or precompute not in (False, "auto")


def _check_gram(design: Design, gram: np.ndarray) -> None:
    """Compare one random product with that of XᵀX, centred and weighted or as it stands."""
    n, p = design.shape
    if gram.shape == (p, p):
        size = np.sqrt(np.abs(gram.diagonal()))
        probe = np.random.default_rng(0).standard_normal(p) / np.where(size > 0, size, 1)
        centred = design.matvec(probe)
        raw = centred + design.mean @ probe
        for fitted, mean in ((centred, 0), (raw, design.mean)):
            for u in (fitted, design.weighted(fitted) * (n / design.total_weight)):
                error = design.rmatvec(u) + mean * u.sum() - gram @ probe
                if (np.abs(error) <= 1e-3 * np.sqrt(p) * size + 1e-9 * size.max()).all():
                    return
    raise ValueError("The array given as precompute is not the Gram matrix of X.")
