"""Least-angle regression, and the lasso fitted by it."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import UNUSED

from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.parameters import BOOL, NONE, Parameter, integer, real
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.stepwise import EPSILON, Knots, least_angle
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._gram import make_problem, refuse_faint_data
from sklin.linear_model._lars_paths import LARS, passes_for, polished, report


class LeastAngleModel(LinearRegressor):
    """The class attributes stand in for the parameters that a subclass does not take."""

    method = "lar"
    positive = False
    fit_path = True

    def _follow(
        self, problem: Moments | Regression, steps: float, alpha: float = 0, target: int = 0
    ) -> Knots:
        return least_angle(
            problem,
            target,
            lasso=self.method == "lasso",
            max_iter=steps,
            alpha_min=alpha,
            positive=self.positive,
            eps=self.eps,
            keep_path=self.fit_path,
        )

    def _store_paths(
        self, problem: Moments | Regression, paths: list[Knots], dtype: np.dtype, ndim: int
    ) -> None:
        """Keep a path for each target, where y had `ndim` dimensions."""
        for path in paths:
            report(path, self.verbose)
        only = 0 if len(paths) == 1 else slice(None)
        self.alphas_ = [path.alphas.astype(dtype, copy=False) for path in paths][only]
        self.n_iter_ = [path.n_iter for path in paths][only]
        coef = np.array([path.coefs[-1] for path in paths])
        if self.fit_path:
            self.active_ = [list(path.active) for path in paths][only]
            self.coef_path_ = [path.coefs.T.astype(dtype, copy=False) for path in paths][only]
            coef = coef[only]
        else:
            for name in ("active_", "coef_path_"):
                self.__dict__.pop(name, None)
        self._store_centred(coef, problem, dtype, ndim)


class Lars(MultiOutputMixin, LeastAngleModel):
    """Least-angle regression: features join one at a time, and stay equally correlated with the
    residual as their coefficients move towards least squares.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) with several or no path
    intercept_ : float or ndarray of shape (n_targets,)
    alphas_ : ndarray of shape (n_knots,)
        The largest correlation with the residual at each knot. With several targets, this and
        those below are lists.
    coef_path_ : ndarray of shape (n_features, n_knots)
        Only with `fit_path`.
    active_ : list of int
        The features in use, in their order of entry. Only with `fit_path`.
    n_iter_ : int
    """

    _parameters = LARS | {
        "alpha": Parameter(real("[0, inf)"), "The strength of the penalty."),
        "n_nonzero_coefs": Parameter(
            integer("[1, inf)") | real("[inf, inf]"), "The most features to use."
        ),
        "fit_path": Parameter(BOOL, "Whether to keep the whole path."),
        "jitter": Parameter(
            real("[0, inf)") | NONE, "Adds uniform noise up to this to y. Ties need none."
        ),
    }
    __metadata_request__fit = {"Xy": UNUSED}

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        verbose: bool | int = False,
        precompute: Any = "auto",
        n_nonzero_coefs: int = 500,
        eps: float = EPSILON,
        copy_X: bool = True,
        fit_path: bool = True,
        jitter: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.precompute = precompute
        self.n_nonzero_coefs = n_nonzero_coefs
        self.eps = eps
        self.copy_X = copy_X
        self.fit_path = fit_path
        self.jitter = jitter
        self.random_state = random_state

    @fit_method
    def fit(self, X: Any, y: Any, Xy: Any = None, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X, and one target or a column for each of several.

        `Xy` offers `X.T @ y`, and has nothing to do: checking X yields that product. A
        `sample_weight` counts as that many repeats of its row.
        """
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0], multi_output=True)
        weight, targets = (
            sample_weights(sample_weight, len(y), relative=True),
            y.reshape(len(y), -1),
        )
        if self.jitter is not None:
            noise = check_random_state(self.random_state).uniform(0, self.jitter, len(y))
            targets = targets + noise[:, None]
        steps, alpha = (
            (self.max_iter, self.alpha) if self.method == "lasso" else (self.n_nonzero_coefs, 0)
        )
        n_targets, length = targets.shape[1], min(steps, *X.shape)

        def follow(target: int) -> Knots:
            return polished(self._follow(problem, steps, alpha, target), design, targets[:, target])

        with serial_blas:
            design = make_design(X, weight, self.fit_intercept, self)
            problem = make_problem(design, targets, passes_for(n_targets * length), self.precompute)
            refuse_faint_data(design, problem, alpha)
            paths = parallel_map(follow, range(n_targets), n_targets * length**2 * X.shape[1])
        if self.method == "lasso" and not all(path.finished for path in paths):
            warnings.warn(
                f"The path did not get down to alpha={alpha:g} in {steps} steps. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self._store_paths(problem, paths, X.dtype, y.ndim)
        return self


class LassoLars(Lars):
    """The lasso, solved exactly by following its path down to `alpha`.

    It has the objective of `Lasso` and the attributes of `Lars`.

    Parameters
    ----------
    {parameters}
    """

    method = "lasso"

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        verbose: bool | int = False,
        precompute: Any = "auto",
        max_iter: int = 500,
        eps: float = EPSILON,
        copy_X: bool = True,
        fit_path: bool = True,
        positive: bool = False,
        jitter: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.precompute = precompute
        self.max_iter = max_iter
        self.eps = eps
        self.copy_X = copy_X
        self.fit_path = fit_path
        self.positive = positive
        self.jitter = jitter
        self.random_state = random_state
