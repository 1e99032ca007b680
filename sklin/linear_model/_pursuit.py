"""Orthogonal matching pursuit: greedy selection with a least-squares refit at each step."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from sklin._design.design import Design
from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._design.splits import Splits
from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features, to_matrix
from sklin._estimator.folds import FOLDS, CrossValidated, choose_on_grid
from sklin._estimator.parameters import (
    ARRAY,
    BOOL,
    NONE,
    VERBOSITY,
    Parameter,
    check_parameters,
    documented,
    integer,
    real,
)
from sklin._estimator.progress import Progress
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.stepwise import DOUBTFUL_PIVOT, Pursuit, matching_pursuit, refine
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._gram import PRECOMPUTE, given_problem, make_problem, refuse_faint_data
from sklin.linear_model._lars_paths import passes_for
from sklin.linear_model._parameters import COMMON

_NEVER_WRITTEN = Parameter(BOOL, "Permits overwriting the input. It is never written to.")
PURSUIT = (
    COMMON
    | FOLDS
    | dict.fromkeys(["copy", "copy_Gram", "copy_Xy"], _NEVER_WRITTEN)
    | {
        "n_nonzero_coefs": Parameter(
            integer("[1, inf)") | NONE,
            "How many features to use: by default a tenth, and at least one.",
        ),
        "tol": Parameter(
            real("[0, inf)") | NONE,
            "If given, features are added until the residuals' sum of squares is within it.",
        ),
        "max_iter": Parameter(
            integer("[1, inf)") | NONE,
            "The most features to try: by default a tenth, and at least five.",
        ),
        "precompute": PRECOMPUTE,
        "norms_squared": Parameter(
            real("[0, inf)") | ARRAY | NONE, "Each target's sum of squares, which `tol` needs."
        ),
        "return_path": Parameter(
            BOOL, "Whether to return the solution after each step, on a last axis."
        ),
        "return_n_iter": Parameter(BOOL, "Whether to return the number of features used too."),
        "verbose": Parameter(VERBOSITY, "Whether to show a progress bar."),
    }
)


class OrthogonalMatchingPursuit(MultiOutputMixin, LinearRegressor):
    """Least squares on a few features, each chosen for its correlation with the residual.

    Correlations are in the columns' own units, so scale them alike first.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : int, or list of int with several targets
        The number of features used.
    n_nonzero_coefs_ : int or None
        The number asked for, or None if `tol` decided.
    """

    _parameters = PURSUIT

    def __init__(
        self,
        *,
        n_nonzero_coefs: int | None = None,
        tol: float | None = None,
        fit_intercept: bool = True,
        precompute: Any = "auto",
    ) -> None:
        self.n_nonzero_coefs = n_nonzero_coefs
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.precompute = precompute

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X, and one target or a column for each of several.

        A `sample_weight` counts as that many repeats of its row.
        """
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0], multi_output=True)
        size = _size(self.n_nonzero_coefs, self.tol, X.shape[1])
        design = make_design(X, sample_weights(sample_weight, len(y)), self.fit_intercept, self)
        problem, found = _pursue(design, y, size, self.tol, self.precompute)
        self.n_nonzero_coefs_ = size if self.tol is None else None
        _store(self, problem, found, X.dtype, y.ndim)
        return self


class OrthogonalMatchingPursuitCV(CrossValidated, LinearRegressor):
    """`OrthogonalMatchingPursuit` with the number of features chosen by cross-validation.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    n_nonzero_coefs_ : int
        The choice.
    mse_path_ : ndarray of shape (n_steps, n_folds)
        The mean squared test errors with one feature, two, and so on.
    coef_, intercept_, n_iter_
        Those of the refit on all rows.
    """

    _parameters = PURSUIT

    def __init__(
        self,
        *,
        copy: bool = True,
        fit_intercept: bool = True,
        max_iter: int | None = None,
        cv: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        rule: str = "min",
    ) -> None:
        self.copy = copy
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.cv = cv
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.rule = rule

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Pursue on each fold, choose the number of features, and refit on all rows.

        `sample_weight` weighs the test errors too. With metadata routing, `fit_params` go to `cv`.
        """
        routed = self._route(fit_params, sample_weight)
        X = fit_features(self, X)
        y, p = real_targets(y, X.shape[0]), X.shape[1]
        weight, folds = (
            sample_weights(sample_weight, len(y), relative=True),
            self._folds(X, y, routed),
        )
        steps = min(self.max_iter or max(p // 10, 5), *X.shape)

        def validate(fold: int) -> np.ndarray:
            training = splits.training(fold)
            coefs = matching_pursuit(training, steps, keep_path=True).coefs[0]
            errors = splits.errors(fold, splits.compress(training, coefs[:, :, None]))
            if progress.advance:
                progress.advance()
            return errors

        with serial_blas, Progress(self.verbose, type(self).__name__, len(folds)) as progress:
            design = make_design(X, weight, self.fit_intercept, self)
            splits = Splits(design, y[:, None], folds, passes_for(len(folds) * steps))
            refuse_faint_data(design, splits.whole, 0)
            curves = parallel_map(validate, range(len(folds)), 10 * len(folds) * steps**2 * p)
            shortest = min(map(len, curves))  # a fold that is fitted exactly ends early
            self.mse_path_ = np.column_stack([curve[:shortest] for curve in curves])
            self.n_nonzero_coefs_ = np.int64(choose_on_grid(self.mse_path_[None], self.rule)[1] + 1)
            found = _polished(
                matching_pursuit(splits.whole, int(self.n_nonzero_coefs_)), design, y[:, None]
            )
        _store(self, splits.whole, found, X.dtype, 1)
        return self


@documented(PURSUIT)
def orthogonal_mp(
    X: Any,
    y: Any,
    *,
    n_nonzero_coefs: int | None = None,
    tol: float | None = None,
    precompute: Any = False,
    copy_X: bool = True,
    return_path: bool = False,
    return_n_iter: bool = False,
    sample_weight: Any = None,
) -> Any:
    """The coefficients of `OrthogonalMatchingPursuit`, without an intercept.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    {parameters}
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    coef : ndarray of shape (n_features, n_targets) or (n_features, n_targets, n_steps)
        Without any axis of length one. A target that needs fewer steps repeats its last.
    n_iter : int, or list of int with several targets
        Only with `return_n_iter`.
    """
    check_parameters("orthogonal_mp", PURSUIT, locals())
    X = to_matrix(X)
    y = real_targets(y, X.shape[0], multi_output=True)
    design = make_design(X, sample_weights(sample_weight, len(y)), centred=False)
    _, found = _pursue(
        design, y, _size(n_nonzero_coefs, tol, X.shape[1]), tol, precompute, return_path
    )
    return _results(found, np.dtype(float), return_n_iter)


@documented(PURSUIT)
def orthogonal_mp_gram(
    Gram: Any,
    Xy: Any,
    *,
    n_nonzero_coefs: int | None = None,
    tol: float | None = None,
    norms_squared: Any = None,
    copy_Gram: bool = True,
    copy_Xy: bool = True,
    return_path: bool = False,
    return_n_iter: bool = False,
) -> Any:
    """`orthogonal_mp` from the products of X and y alone, with the same results.

    Parameters
    ----------
    Gram : array-like of shape (n_features, n_features)
        `X.T @ X`.
    Xy : array-like of shape (n_features,) or (n_features, n_targets)
        `X.T @ y`.
    {parameters}
    """
    check_parameters("orthogonal_mp_gram", PURSUIT, locals())
    if tol is not None and norms_squared is None:
        raise ValueError("tol needs norms_squared, the targets' sums of squares.")
    problem = given_problem(Gram, Xy, norms_squared, 1)
    found = matching_pursuit(
        problem, _size(n_nonzero_coefs, tol, len(problem.gram)), tol, return_path
    )
    _warn_if_exhausted(found)
    return _results(found, to_matrix(Gram).dtype, return_n_iter)


def _size(n_nonzero_coefs: int | None, tol: float | None, n_features: int) -> int:
    """The most features that a pursuit may use."""
    if tol is not None:
        return n_features
    if n_nonzero_coefs is not None and n_nonzero_coefs > n_features:
        raise ValueError(
            f"n_nonzero_coefs={n_nonzero_coefs} is more than the {n_features} features."
        )
    return n_nonzero_coefs or max(n_features // 10, 1)


def _pursue(
    design: Design,
    y: np.ndarray,
    size: int,
    tol: float | None,
    precompute: Any,
    keep_path: bool = False,
) -> tuple[Moments | Regression, Pursuit]:
    targets = y.reshape(len(y), -1)
    with serial_blas:
        passes = passes_for(targets.shape[1] * min(size, len(y)))
        problem = make_problem(design, targets, passes, precompute)
        refuse_faint_data(design, problem, 0)
        found = _polished(matching_pursuit(problem, size, tol, keep_path), design, targets)
    _warn_if_exhausted(found)
    return problem, found


def _polished(found: Pursuit, design: Design, targets: np.ndarray) -> Pursuit:
    """With the last solutions corrected from X itself, where columns are nearly dependent."""
    for target in np.flatnonzero(found.least_pivots < DOUBTFUL_PIVOT):
        coef = found.coefs[target, -1]
        refine(design, targets[:, target], coef, np.flatnonzero(coef), 0.0)
    return found


def _warn_if_exhausted(found: Pursuit) -> None:
    if found.exhausted.any():
        warnings.warn(
            "The pursuit stopped short of its goal: no other column can lower the residual.",
            RuntimeWarning,
            stacklevel=3,
        )


def _store(
    model: Any, problem: Moments | Regression, found: Pursuit, dtype: np.dtype, ndim: int
) -> None:
    only = 0 if len(found.sizes) == 1 else slice(None)
    model.n_iter_ = found.sizes.tolist()[only]
    model._store_centred(found.coefs[only, -1], problem, dtype, ndim)


def _results(found: Pursuit, dtype: np.dtype, return_n_iter: bool) -> Any:
    coef = np.squeeze(found.coefs.transpose(2, 0, 1).astype(dtype, copy=False))
    n_iter = found.sizes.tolist()
    return (coef, n_iter[0] if len(n_iter) == 1 else n_iter) if return_n_iter else coef
