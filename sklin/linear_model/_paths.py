"""Lasso and elastic-net solutions along a grid of penalties."""

from typing import Any

import numpy as np
import scipy.sparse as sp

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
)
from sklin._estimator.progress import Progress
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.elastic_net import solve_path
from sklin._threads import serial_blas
from sklin.linear_model._base import checked_start, make_design
from sklin.linear_model._descent import (
    DESCENT,
    alpha_grid,
    make_control,
    passes_for,
    warn_unless_converged,
)
from sklin.linear_model._gram import make_problem, refuse_faint_data
from sklin.linear_model._penalties import GRID, factor_penalty, split_strengths

PATH = (
    DESCENT
    | GRID
    | {
        "n_alphas": Parameter(
            integer("[1, inf)") | NONE, "The size of the grid, if `alphas` is None."
        ),
        "alphas": GRID["alphas"]._replace(rule=GRID["alphas"].rule | NONE),
        "Xy": Parameter(
            ARRAY | NONE, "Offers `X.T @ y`. It has nothing to do: checking X yields that product."
        ),
        "coef_init": Parameter(
            ARRAY | NONE, "Where to start: (n_features,) or (n_targets, n_features)."
        ),
        "verbose": Parameter(VERBOSITY, "Whether to show a progress bar."),
        "return_n_iter": Parameter(BOOL, "Whether to return the sweeps made for each alpha too."),
        "check_input": Parameter(
            BOOL, "False permits skipping the checks, which are made all the same."
        ),
    }
)
_SOLVER_DEFAULTS: dict[str, Any] = {
    "tol": 1e-4,
    "max_iter": 1000,
    "selection": "cyclic",
    "random_state": None,
}


@documented(PATH)
def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | None = 100,
    alphas: Any = None,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    penalty_factor: Any = None,
    **params: Any,
) -> tuple[Any, ...]:
    """Solve the problem of `ElasticNet`, without an intercept, for each alpha of a grid.

    Several targets are fitted jointly: the L1 term then sums, over features, the Euclidean norm
    of a feature's coefficients, so that all targets use the same features.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    {parameters}
    **params
        `tol`, `max_iter`, `selection`, `random_state` and `sample_weight`, as for `ElasticNet`.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        In falling order.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
    dual_gaps : ndarray of shape (n_alphas,)
    n_iters : list of int
        Only with `return_n_iter`.
    """
    check_parameters("the path", PATH, locals() | params)
    sample_weight = params.pop("sample_weight", None)
    if unknown := params.keys() - _SOLVER_DEFAULTS.keys():
        raise ValueError(f"Unexpected parameters for a path: {', '.join(sorted(unknown))}.")
    control = make_control(**_SOLVER_DEFAULTS | params, precompute=precompute)
    X = to_matrix(X)
    y = real_targets(y.toarray() if sp.issparse(y) else y, X.shape[0], multi_output=True)
    if positive and y.ndim == 2:
        raise ValueError("positive=True needs a one-dimensional y.")
    targets = y.reshape(len(y), -1)
    start = (
        None
        if coef_init is None
        else checked_start(coef_init, "coef_init", targets.shape[1], X.shape[1])
    )
    if alphas is None:
        alphas = n_alphas or 100
    penalty = factor_penalty(penalty_factor, X.shape[1], positive)

    count = len(alphas) if np.ndim(alphas) else alphas
    with serial_blas, Progress(verbose, "path", count) as progress:
        design = make_design(X, sample_weights(sample_weight, len(y), relative=True), centred=False)
        problem = make_problem(design, targets, passes_for(count), precompute)
        alphas = alpha_grid(problem, penalty, alphas, l1_ratio, eps)
        refuse_faint_data(design, problem, alphas[-1])
        path = solve_path(
            problem,
            split_strengths(alphas, l1_ratio),
            penalty,
            control,
            start,
            advance=progress.advance,
        )
    warn_unless_converged([path], control)

    coefs = path.coefs.astype(X.dtype, copy=False).T
    results = alphas, coefs if y.ndim == 2 else coefs[0], path.gaps
    return (*results, path.n_iter.tolist()) if return_n_iter else results


@documented(PATH)
def lasso_path(
    X: Any,
    y: Any,
    *,
    eps: float = 1e-3,
    n_alphas: int | None = 100,
    alphas: Any = None,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    penalty_factor: Any = None,
    **params: Any,
) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`: the same X, y and `params`, and the same results.

    Parameters
    ----------
    {parameters}
    """
    arguments = locals().copy()
    del arguments["params"]
    return enet_path(l1_ratio=1.0, **arguments, **params)
