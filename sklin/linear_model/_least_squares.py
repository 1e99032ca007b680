"""Ordinary least squares."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from sklin._design.squares import Squares
from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.parameters import Parameter, real
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers import direct
from sklin._solvers.iterative_squares import bounded_lbfgs, conjugate_gradients
from sklin._solvers.spectrum import decompose, fits_densely
from sklin.linear_model._base import LinearRegressor
from sklin.linear_model._parameters import COMMON
from sklin.linear_model._squares import (
    make_squares,
    refuse_faint_columns,
    solve_iteratively,
    split_unit,
)


class LinearRegression(MultiOutputMixin, LinearRegressor):
    """Ordinary least squares: minimises `sum((y - X @ w - b) ** 2)`.

    If many w do so, the fit is the one of least Euclidean norm. The rank is judged on columns
    scaled to a common norm, so their units do not matter.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The slopes w.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept b.
    rank_ : int
        The rank of X, once centred and weighted. A sparse X that is too large to factorise is
        solved iteratively, and has neither this nor `singular_`.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        Its singular values, falling, with zeros beyond `rank_`.
    """

    _parameters = COMMON | {
        "tol": Parameter(
            real("[0, inf)"),
            """A direction whose relative singular value, on scaled columns, is below `tol` is
            dropped if rounding could explain it; above the default, it is dropped in any case.
            An iterative fit stops once its scaled gradient has shrunk by `tol` squared.""",
        ),
    }

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X, and one target or a column for each of several.

        A `sample_weight` counts as that many repeats of its row.
        """
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0], multi_output=True)
        weight, unit = split_unit(sample_weights(sample_weight, len(y)))
        problem = make_squares(X, y, weight, self.fit_intercept, self)
        no_penalty = np.zeros(problem.y.shape[1])

        with direct.blas_threads(problem.design):
            solution = self._solve_directly(problem, no_penalty)
            if solution is None:
                method = bounded_lbfgs if self.positive else conjugate_gradients
                coef = solve_iteratively(method, problem, no_penalty, self.tol, None)[0]
                for name in ("rank_", "singular_"):
                    self.__dict__.pop(name, None)
            else:
                coef, self.rank_ = solution.coef, solution.rank
                singular = direct.singular_values(problem, solution) * unit**0.5
                self.singular_ = singular.astype(X.dtype, copy=False)
            refuse_faint_columns(problem)

        only = 0 if y.ndim == 1 else slice(None)
        self._store_solution(coef.T[only], problem.x_mean, problem.y_origin[only], X.dtype)
        if not self.fit_intercept:
            self.intercept_ = 0.0
        return self

    def _solve_directly(self, problem: Squares, no_penalty: np.ndarray) -> direct.Solution | None:
        if not direct.is_affordable(problem.design, passes=100, allowance=3e6):
            return None
        if not self.positive:
            return direct.solve(problem, no_penalty, self.tol)
        if not (problem.is_tall or fits_densely(problem)):
            return None
        spectrum = decompose(problem, self.tol)
        coef = direct.solve_nonnegative(spectrum, no_penalty)
        return direct.Solution(coef, len(spectrum.values), spectrum)
