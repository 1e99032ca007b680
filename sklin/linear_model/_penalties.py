"""From the parameters that shape a penalty, or list its strengths, to the solvers' terms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sklin._estimator.parameters import ARRAY, NONE, Parameter, integer, real
from sklin._solvers.penalty import Penalty

PENALTIES = {
    "penalty_factor": Parameter(
        ARRAY | NONE,
        """A factor on the whole penalty of each feature, used as given. Zero leaves a feature
        unpenalised.""",
    ),
}
GRID = {
    "alphas": Parameter(
        integer("[1, inf)") | ARRAY,
        """The alphas to try, or how many to space evenly in logarithm, down from the smallest that
        makes every penalised coefficient zero.""",
    ),
    "eps": Parameter(
        real("(0, inf)"), "The ratio of the smallest alpha to the largest, in an automatic grid."
    ),
}
L1_RATIOS = Parameter(
    real("[0, 1]") | ARRAY, "The L1 share of the penalty, or a list of shares to choose from."
)


def factors(values: Any, size: int, name: str = "penalty_factor") -> np.ndarray | None:
    """None, or that many finite factors that are not negative."""
    if values is None:
        return None
    values = np.ascontiguousarray(values, float)
    if values.shape != (size,) or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{name} must be {size} finite numbers, none negative. Got {values}.")
    return values


def factor_penalty(penalty_factor: Any, n_features: int, positive: bool = False) -> Penalty:
    both = factors(penalty_factor, n_features)
    return Penalty(both, both, positive=positive)


def l1_ratios(given: Any) -> np.ndarray:
    ratios = np.atleast_1d(np.asarray(given, float))
    if ratios.ndim != 1 or not len(ratios) or not ((ratios >= 0) & (ratios <= 1)).all():
        raise ValueError(f"l1_ratio must be one or more numbers from 0 to 1. Got {given}.")
    return ratios


def split_strengths(alphas: Any, l1_ratio: float) -> np.ndarray:
    """A row (l1, l2) for each alpha."""
    return np.array([(alpha * l1_ratio, alpha * (1 - l1_ratio)) for alpha in map(float, alphas)])


def alpha_sequence(
    alphas: Any, eps: float, l1_ratio: float, largest_l1: Callable[[], float]
) -> np.ndarray:
    """The given alphas in falling order, or that many, from where the L1 term is `largest_l1()`."""
    if np.ndim(alphas):
        if np.asarray(alphas).dtype.kind in "US":
            raise TypeError("alphas must be numbers, not strings.")
        grid = np.asarray(alphas, float)
        if grid.ndim != 1 or not len(grid) or not (np.isfinite(grid) & (grid >= 0)).all():
            raise ValueError("alphas must be a list of one or more finite numbers, none negative.")
        return np.sort(grid)[::-1]
    if l1_ratio == 0:
        raise ValueError(
            "With l1_ratio=0 no alpha zeroes the coefficients, so alphas must be listed."
        )
    largest = largest_l1() / l1_ratio
    if largest == 0:  # any alpha gives the same solution
        return np.full(alphas, np.finfo(float).resolution)
    return np.sort(largest * eps ** np.linspace(0, 1, alphas))[::-1]
