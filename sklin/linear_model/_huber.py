"""Huber regression."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._design.design import store
from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.parameters import Parameter, integer, real
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.huber import solve_huber
from sklin._solvers.newton import Control
from sklin._solvers.robust_units import without_idle_rows
from sklin._threads import serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._newton import NEWTON


class HuberRegressor(LinearRegressor):
    """Ridge regression in which large errors count linearly, so outliers in y have little pull.

    With t = (y - X @ w - b) / scale, the fit minimises over w, b and the scale::

        scale * sum(1 + where(abs(t) < epsilon, t ** 2, 2 * epsilon * abs(t) - epsilon ** 2))
        + alpha * sum(w ** 2)

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes w.
    intercept_ : float
        The intercept b.
    scale_ : float
        The scale of the errors. It is next to zero if enough rows are fitted exactly.
    outliers_ : ndarray of shape (n_samples,)
        Whether each row's error is over epsilon times the scale.
    n_iter_ : int
        The solver's steps.
    """

    _parameters = NEWTON | {
        "epsilon": Parameter(
            real("[1, inf)"), "How many scales off a row is an outlier. Smaller is more robust."
        ),
        "alpha": Parameter(real("[0, inf)"), "The strength of the L2 penalty."),
        "max_iter": Parameter(integer("[0, inf)"), "The most steps."),
    }

    def __init__(
        self,
        *,
        epsilon: float = 1.35,
        max_iter: int = 100,
        alpha: float = 1e-4,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-5,
    ) -> None:
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.alpha = alpha
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row."""
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0])
        weight = sample_weights(sample_weight, len(y))
        slopes = self._warm_start(1, X.shape[1])
        start = None if slopes is None else (slopes[:, 0], getattr(self, "intercept_", 0.0))
        with serial_blas:
            design, kept = without_idle_rows(make_design(X, weight, self.fit_intercept, self), y)
            control = Control(self.tol, self.max_iter)
            fit = solve_huber(design, kept, self.epsilon, self.alpha, control, start)
            errors = y - fit.intercept - store(X).times(fit.coef[:, None])[:, 0]
        if not fit.converged:
            warnings.warn(
                f"HuberRegressor did not converge to tol={self.tol:g} in {fit.n_iter} steps. "
                "Raise max_iter, alpha or epsilon.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self.scale_, self.n_iter_ = fit.scale, fit.n_iter
        self.outliers_ = np.abs(errors) > max(self.epsilon * fit.scale, fit.resolution)
        return self
