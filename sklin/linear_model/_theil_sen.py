"""The Theil–Sen estimator."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import binom
from sklearn.exceptions import ConvergenceWarning

from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.parameters import NONE, VERBOSITY, Parameter, draw_seed, integer, real
from sklin._estimator.targets import real_targets
from sklin._solvers.theil_sen import median_fit, subset_fits
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._parameters import COMMON

# A subset is solved as a dense block, whatever the storage of X.
MAX_SUBSET_VALUES = 2**28


class TheilSenRegressor(LinearRegressor):
    """The spatial median of least-squares fits to small subsets of the rows.

    It withstands outliers in X as well as in y, up to the share `breakdown_`. The median is taken
    of the intercept and slopes as they are, so the columns should be in comparable units.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes.
    intercept_ : float
        The intercept.
    breakdown_ : float
        The share of outliers at which half of the subsets hold one.
    n_iter_ : int
        The steps taken towards the spatial median.
    n_subpopulation_ : int
        The subsets that were fitted.
    """

    _parameters = COMMON | {
        "max_subpopulation": Parameter(
            real("[1, inf)"), "If there are more subsets than this, this many are drawn at random."
        ),
        "n_subsamples": Parameter(
            NONE | integer("[1, inf)"),
            """The rows in a subset. None takes one for each coefficient, which is the most robust;
            all the rows give least squares.""",
        ),
        "max_iter": Parameter(integer("[0, inf)"), "The most steps towards the spatial median."),
        "tol": Parameter(
            real("[0, inf)"),
            """The median is found when the unit vectors from it to the subsets' fits have a mean
            shorter than this.""",
        ),
        "n_jobs": Parameter(
            NONE | integer(), "A hint with nothing to do: the fit uses as many threads as BLAS."
        ),
        "verbose": Parameter(VERBOSITY, "Whether to print the breakdown point and the subsets."),
    }

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        max_subpopulation: float = 1e4,
        n_subsamples: int | None = None,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.max_subpopulation = max_subpopulation
        self.n_subsamples = n_subsamples
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to dense or sparse X."""
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0])
        design = make_design(X, None, False, self)
        design.refuse_underflow()
        n, size = len(y), self._subset_size(*X.shape)
        possible = np.rint(binom(n, size))
        self.n_subpopulation_ = count = int(min(possible, self.max_subpopulation))
        self.breakdown_ = (1 - 0.5 ** (1 / size)) * (n - size + 1) / n
        if self.verbose:
            print(
                f"Fitting {count} subsets of {size} of the {n} rows. The breakdown point is "
                f"{self.breakdown_:.3f}, or {int(self.breakdown_ * n)} outliers."
            )
        seed = draw_seed(self.random_state) if count < possible else None
        fits = subset_fits(design.storage, y, size, count, seed, self.fit_intercept)
        if not np.isfinite(fits).all():
            raise ValueError("The slopes of y on X overflow. Rescale y or X.")
        median, self.n_iter_, converged = median_fit(fits, self.max_iter, self.tol)
        if not converged:
            warnings.warn(
                f"The spatial median was not reached in {self.max_iter} steps. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.intercept_, self.coef_ = median[0], median[1:]
        return self

    def _subset_size(self, n: int, p: int) -> int:
        least = min(n, p + self.fit_intercept)
        size = least if self.n_subsamples is None else self.n_subsamples
        if not least <= size <= n:
            raise ValueError(
                f"n_subsamples must be from {least} to {n} for {n} rows and {p} features. "
                f"Got {size} instead."
            )
        if size * p > MAX_SUBSET_VALUES:
            raise ValueError(
                f"A subset of {size} rows and {p} features has more than {MAX_SUBSET_VALUES} "
                "values. Select fewer features, or use HuberRegressor."
            )
        return size
