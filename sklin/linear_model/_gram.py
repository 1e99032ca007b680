"""Posing a least-squares problem for the sparse models, with or without its Gram matrix."""

from typing import Any

import numpy as np

from sklin._design.design import Design
from sklin._design.moments import GivenMoments, Moments
from sklin._design.regression import Regression, least_squares_problem
from sklin._estimator.features import check_finite, to_matrix
from sklin._estimator.parameters import ARRAY, BOOL, NONE, Parameter, one_of
from sklin._estimator.targets import real_targets

PRECOMPUTE = Parameter(
    BOOL | one_of("auto") | ARRAY | NONE,
    """A hint that changes no result. True asks for a Gram matrix wherever one fits in memory;
    otherwise the solver decides. An array is taken as True, once it is seen to be the Gram
    matrix of X.""",
)
_FLAGS = (bool, np.bool_, str, type(None))  # the values that are not a matrix


def asks_for_gram(precompute: Any) -> bool:
    return not isinstance(precompute, _FLAGS) or precompute not in (False, None, "auto")


def gram_budget(design: Design, passes: float, precompute: Any) -> float:
    """How many passes over X the whole Gram matrix may cost, if the other way takes `passes`."""
    if not isinstance(precompute, _FLAGS):
        _check_gram(design, np.asarray(precompute, float))
    return np.inf if asks_for_gram(precompute) else passes


def make_problem(
    design: Design, y: np.ndarray, passes: float, precompute: Any = False
) -> Moments | Regression:
    """The problem for n × k targets."""
    return least_squares_problem(design, y, gram_budget(design, passes, precompute))


def given_problem(gram: Any, correlation: Any, target_squares: Any, n_samples: float) -> Moments:
    """The problem that a user knows only by XᵀX and XᵀY, and perhaps the diagonal of YᵀY."""
    gram = to_matrix(gram)
    check_finite(gram)
    gram = np.ascontiguousarray(gram if isinstance(gram, np.ndarray) else gram.toarray(), float)
    if gram.shape[0] != gram.shape[1] or gram.diagonal().min() < 0:
        raise ValueError("Gram must be square, with no negative value on its diagonal.")
    if np.shape(correlation)[:1] != gram.shape[:1]:
        raise ValueError(f"Xy has shape {np.shape(correlation)}, but Gram has {len(gram)} rows.")
    correlation = real_targets(correlation, len(gram), multi_output=True).reshape(len(gram), -1)
    if target_squares is None:  # they are at least this, which serves to judge rounding
        diagonal = np.where(gram.diagonal() > 0, gram.diagonal(), np.inf)
        target_squares = (correlation**2 / diagonal[:, None]).max(0)
    squares = np.broadcast_to(np.asarray(target_squares, float).ravel(), correlation.shape[1])
    return GivenMoments(gram, correlation, squares, n_samples)


def refuse_faint_data(design: Design, problem: Moments | Regression, alpha: float) -> None:
    """Values too small to square count as zero, which is wrong only if alpha is as small."""
    if alpha < 1e-100:
        if problem.square_norms.min() < 1e-290:
            design.refuse_underflow()
        if problem.correlation[:, problem.target_squares < 1e-290].any():
            raise ValueError("y is below 1e-145 in size. Rescale it.")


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
    raise ValueError("The array given as precomputed is not the Gram matrix of X.")
