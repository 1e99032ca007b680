"""Quantile regression."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.parameters import NONE, Parameter, ParameterError, instance, one_of, real
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.quantile import QuantileFit, QuantileProblem
from sklin._solvers.robust_units import without_idle_rows
from sklin._threads import serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._parameters import COMMON

MAX_STEPS = 500


class QuantileRegressor(LinearRegressor):
    """A linear model of a conditional quantile, which outliers in y do not move.

    With the residuals r = y - X @ w - b, the fit minimises::

        mean(maximum(quantile * r, (quantile - 1) * r)) + alpha * sum(abs(w))

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes w. Those that the penalty removes are exactly zero.
    intercept_ : float
        The intercept b.
    n_iter_ : int
        The solver's steps.
    """

    _parameters = COMMON | {
        "quantile": Parameter(real("(0, 1)"), "The share of targets meant to lie below the fit."),
        "alpha": Parameter(real("[0, inf)"), "The strength of the L1 penalty."),
        "solver": Parameter(
            one_of("auto", "interior-point", "highs", "highs-ds", "highs-ipm", "revised simplex"),
            """The "interior-point" solver is our own, near linear in the rows. The "highs"
            names run SciPy's `linprog`, and "revised simplex" is its "highs-ds". "auto" runs
            ours, and "highs" if that cannot certify an optimum or `solver_options` is given.""",
        ),
        "solver_options": Parameter(
            NONE | instance("dict", dict),
            """The `options` of `linprog`. "interior-point" takes only "maxiter".""",
        ),
    }

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        solver_options: dict[str, Any] | None = None,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.solver_options = solver_options

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row."""
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0])
        weight = sample_weights(sample_weight, len(y))
        if weight is not None:  # a power of two, so that weights that tie at the quantile still do
            weight = np.ldexp(weight, -np.frexp(weight.max())[1])
        with serial_blas:
            design, y = without_idle_rows(make_design(X, weight, self.fit_intercept, self), y)
            design.refuse_underflow()
            fit = self._solve(QuantileProblem(design, y, self.quantile, self.alpha))
        if fit.failure:
            warnings.warn(
                f"The {self.solver!r} solver did not reach the optimum: {fit.failure}. "
                "Try another solver, or raise the limits in solver_options.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.coef_, self.intercept_, self.n_iter_ = fit.coef, fit.intercept, fit.n_iter
        return self

    def _solve(self, problem: QuantileProblem) -> QuantileFit:
        options = self.solver_options or {}
        if self.solver == "interior-point":
            if unknown := set(options) - {"maxiter"}:
                raise ParameterError(f"The 'interior-point' solver has no options {unknown}.")
            return problem.by_interior_point(options.get("maxiter", MAX_STEPS))
        if self.solver == "auto" and not options:
            fit = problem.by_interior_point(MAX_STEPS)
            if not fit.failure:
                return fit
        method = {"auto": "highs", "revised simplex": "highs-ds"}.get(self.solver, self.solver)
        return problem.by_linprog(method, options)
