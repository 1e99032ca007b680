"""The whole piecewise-linear path of least-angle regression or the lasso."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._design.design import Design
from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._estimator.features import to_matrix
from sklin._estimator.parameters import (
    ARRAY,
    BOOL,
    NONE,
    VERBOSITY,
    Parameter,
    check_parameters,
    documented,
    integer,
    one_of,
    real,
)
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.stepwise import DOUBTFUL_PIVOT, EPSILON, Knots, least_angle, refine
from sklin._threads import serial_blas
from sklin.linear_model._base import make_design
from sklin.linear_model._gram import PRECOMPUTE, given_problem, make_problem, refuse_faint_data
from sklin.linear_model._parameters import COMMON

LARS = COMMON | {
    "precompute": PRECOMPUTE,
    "max_iter": Parameter(
        integer("[0, inf)") | real("[inf, inf]"),
        "The most steps, in each of which a feature joins or leaves.",
    ),
    "eps": Parameter(
        real("[0, inf)"),
        """The relative error assumed in the Gram matrix. A column that cannot be told from a mix of
        the active ones, within it, is passed over.""",
    ),
    "verbose": Parameter(VERBOSITY, "Whether to print each knot's alpha and number of features."),
}
_PATH = LARS | {
    "Gram": PRECOMPUTE,
    "Xy": Parameter(ARRAY | NONE, "`X.T @ y`, which is used only if y is None."),
    "alpha_min": Parameter(
        real("[0, inf)"), "Where the path stops. For the lasso, this is its alpha."
    ),
    "method": Parameter(
        one_of("lar", "lasso"), 'With "lasso", a coefficient that reaches zero leaves.'
    ),
    "copy_Gram": Parameter(BOOL, "Permits overwriting Gram. It is never written to."),
    "return_path": Parameter(BOOL, "Whether to return every knot, or only the last."),
    "return_n_iter": Parameter(BOOL, "Whether to return the number of steps too."),
}
_GRAM_PATH = _PATH | {
    "Xy": Parameter(ARRAY, "`X.T @ y`."),
    "Gram": Parameter(ARRAY, "`X.T @ X`."),
    "n_samples": Parameter(real("(0, inf)"), "The number of rows of X."),
}


def passes_for(steps: float) -> float:
    """Without the whole Gram matrix, a few steps share each pass over X."""
    return 4 + steps / 2


def polished(knots: Knots, design: Design, y: np.ndarray) -> Knots:
    """With the last knot corrected from X itself, if its columns are nearly dependent."""
    if knots.least_pivot < DOUBTFUL_PIVOT:
        last = knots.coefs[-1]
        before, moving = last.copy(), last[knots.active] != 0
        refine(design, y, last, knots.active[moving], knots.pulls[moving])
        if (last * before < 0).any():  # too near a knot to tell on which side
            last[:] = before
    return knots


def report(knots: Knots, verbose: bool | int) -> None:
    if verbose:
        for alpha, coef in zip(knots.alphas, knots.coefs):
            print(f"alpha {alpha:.6g}: {np.count_nonzero(coef)} features")
    if knots.degenerate:
        warnings.warn(
            "Some columns are too nearly dependent on the active ones to join them, so the path is "
            "not exact. Drop such columns, or stop at a larger alpha.",
            ConvergenceWarning,
            stacklevel=4,
        )


@documented(_PATH)
def lars_path(
    X: Any,
    y: Any,
    Xy: Any = None,
    *,
    Gram: Any = None,
    max_iter: int = 500,
    alpha_min: float = 0,
    method: str = "lar",
    copy_X: bool = True,
    eps: float = EPSILON,
    copy_Gram: bool = True,
    verbose: bool | int = 0,
    return_path: bool = True,
    return_n_iter: bool = False,
    positive: bool = False,
    sample_weight: Any = None,
) -> tuple[Any, ...]:
    """The knots of the least-angle or lasso path, without an intercept.

    Between two knots, the coefficients are linear in alpha.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or None
    {parameters}
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    alphas : ndarray of shape (n_knots,)
        At each knot, the largest correlation `abs(X.T @ residual) / n_samples`.
    active : list of int
        The features in use at the end, in their order of entry.
    coefs : ndarray of shape (n_features, n_knots), or (n_features,) without `return_path`
    n_iter : int
        Only with `return_n_iter`.
    """
    options = locals()
    check_parameters("lars_path", _PATH, options)
    if X is None:
        raise ValueError("lars_path needs X. If only its Gram matrix is known, use lars_path_gram.")
    X = to_matrix(X)
    if y is None and Xy is not None and sample_weight is None:
        with serial_blas:
            given = given_problem(make_design(X, None, False).moments().gram, Xy, None, X.shape[0])
        return _results(_follow(given, options), options, X.dtype)
    y = real_targets(y, X.shape[0])
    with serial_blas:
        design = make_design(X, sample_weights(sample_weight, len(y), relative=True), False)
        problem = make_problem(design, y[:, None], passes_for(min(max_iter, *X.shape)), Gram)
        refuse_faint_data(design, problem, alpha_min)
        return _results(polished(_follow(problem, options), design, y), options, X.dtype)


@documented(_GRAM_PATH)
def lars_path_gram(
    Xy: Any,
    Gram: Any,
    *,
    n_samples: int,
    max_iter: int = 500,
    alpha_min: float = 0,
    method: str = "lar",
    copy_X: bool = True,
    eps: float = EPSILON,
    copy_Gram: bool = True,
    verbose: bool | int = 0,
    return_path: bool = True,
    return_n_iter: bool = False,
    positive: bool = False,
) -> tuple[Any, ...]:
    """`lars_path` from the products of X and y alone, with the same results.

    Parameters
    ----------
    {parameters}
    """
    options = locals()
    check_parameters("lars_path_gram", _GRAM_PATH, options)
    problem = given_problem(Gram, Xy, None, n_samples)
    return _results(_follow(problem, options), options, to_matrix(Gram).dtype)


def _follow(problem: Moments | Regression, options: dict[str, Any]) -> Knots:
    if problem.correlation.shape[1] > 1:
        raise ValueError("Xy must be for one target.")
    lasso = options["method"] == "lasso"
    if options["positive"] and not lasso:
        raise ValueError("positive=True needs method='lasso'.")
    shared = {name: options[name] for name in ("max_iter", "alpha_min", "positive", "eps")}
    return least_angle(problem, 0, lasso=lasso, keep_path=options["return_path"], **shared)


def _results(knots: Knots, options: dict[str, Any], dtype: np.dtype) -> tuple[Any, ...]:
    report(knots, options["verbose"])
    coefs = (knots.coefs.T if options["return_path"] else knots.coefs[0]).astype(dtype, copy=False)
    results = knots.alphas.astype(dtype, copy=False), list(knots.active), coefs
    return (*results, knots.n_iter) if options["return_n_iter"] else results
