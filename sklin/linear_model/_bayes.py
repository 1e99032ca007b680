"""Bayesian ridge regression and automatic relevance determination."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklin._design.design import store
from sklin._design.squares import Squares
from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features, predict_features
from sklin._estimator.parameters import BOOL, NONE, VERBOSITY, Parameter, integer, real
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers import evidence
from sklin._solvers.direct import blas_threads
from sklin._threads import serial_blas
from sklin.linear_model._base import LinearRegressor
from sklin.linear_model._parameters import COMMON
from sklin.linear_model._squares import make_squares

_SIZE = real("[0, inf)")
BAYES = COMMON | {
    "max_iter": Parameter(integer("[1, inf)"), "The most updates of the precisions."),
    "tol": Parameter(
        _SIZE,
        """The fit stops when an update moves the coefficients by less than this many posterior
        standard deviations.""",
    ),
    "alpha_1": Parameter(_SIZE, "The shape of the gamma prior on the noise's precision."),
    "alpha_2": Parameter(_SIZE, "Its rate, in the squared units of y."),
    "lambda_1": Parameter(_SIZE, "The shape of the gamma prior on the coefficients' precision."),
    "lambda_2": Parameter(_SIZE, "Its rate, in the squared units of a coefficient."),
    "alpha_init": Parameter(NONE | _SIZE, "The noise's first precision: by default 1 / var(y)."),
    "lambda_init": Parameter(
        NONE | _SIZE,
        "The coefficients' first precision: by default 1, or less if that would drown the data.",
    ),
    "threshold_lambda": Parameter(
        _SIZE,
        """The precision at which a coefficient is set to zero, unless it is three standard
        deviations from zero and would stay below this were X and y standardised.""",
    ),
    "compute_score": Parameter(BOOL, "Whether to keep `scores_`."),
    "verbose": Parameter(VERBOSITY, "Whether to print the number of updates made."),
}


class _Bayesian(LinearRegressor):
    _parameters = BAYES

    def _maximise(self, problem: Squares, settings: evidence.Settings) -> evidence.Posterior:
        raise NotImplementedError

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row."""
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0])
        weight = sample_weights(sample_weight, len(y))
        problem = make_squares(X, y, weight, self.fit_intercept, self)
        settings = evidence.Settings(
            evidence.Prior(self.alpha_1, self.alpha_2),
            evidence.Prior(self.lambda_1, self.lambda_2),
            self.tol,
            self.max_iter,
        )
        posterior = self._maximise(problem, settings)
        if not posterior.converged:
            warnings.warn(
                f"The precisions did not settle in {self.max_iter} updates. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        elif self.verbose:
            print(f"Converged after {posterior.n_iter} updates.")
        self._store_solution(posterior.coef, problem.x_mean, problem.y_origin[0], X.dtype)
        self.sigma_ = posterior.covariance.astype(X.dtype, copy=False)
        self._sigma_columns = posterior.columns
        self.alpha_, self.lambda_ = posterior.noise_precision, posterior.slope_precision
        self.n_iter_ = posterior.n_iter
        self.scores_: Any = np.array(posterior.scores) if self.compute_score else []
        self.X_offset_, self.X_scale_ = problem.x_mean.astype(X.dtype), np.ones_like(self.coef_)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict the mean of y for each row and, with `return_std`, its standard deviation too.

        That counts the noise and the doubt about the slopes, but not about the intercept.
        """
        mean = self._linear_predictor(X)
        if not return_std:
            return mean
        storage, columns = store(predict_features(self, X)).by_rows(), self._sigma_columns
        variances = np.full(len(mean), 1 / self.alpha_)
        height = 1 + 2**18 // storage.shape[1]
        for first in range(0, len(mean), height):
            rows = slice(first, first + height)
            block = storage.take_rows(rows).dense_values()[:, columns] - self.X_offset_[columns]
            variances[rows] += np.einsum("ij,ij->i", block @ self.sigma_, block).clip(0)
        return mean, np.sqrt(variances).astype(mean.dtype, copy=False)


class BayesianRidge(_Bayesian):
    """Ridge regression whose penalty and noise level maximise the evidence.

    The noise is Gaussian with precision `alpha_`, and the coefficients have a Gaussian prior with
    precision `lambda_`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_, sigma_ : ndarrays of shape (n_features,) and (n_features, n_features)
        The posterior mean and covariance of the slopes.
    intercept_, alpha_, lambda_ : float
    scores_ : ndarray of shape (n_iter_ + 1,)
        With `compute_score`: the log evidence plus log priors, at the start and after each update.
    n_iter_ : int
    X_offset_, X_scale_ : ndarray of shape (n_features,)
        The column means, or zeros without an intercept; and ones.
    """

    def __init__(
        self,
        *,
        max_iter: int = 300,
        tol: float = 1e-3,
        alpha_1: float = 1e-6,
        alpha_2: float = 1e-6,
        lambda_1: float = 1e-6,
        lambda_2: float = 1e-6,
        alpha_init: float | None = None,
        lambda_init: float | None = None,
        compute_score: bool = False,
        fit_intercept: bool = True,
        copy_X: bool = True,
        verbose: bool = False,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.alpha_init = alpha_init
        self.lambda_init = lambda_init
        self.compute_score = compute_score
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.verbose = verbose

    def _maximise(self, problem: Squares, settings: evidence.Settings) -> evidence.Posterior:
        with blas_threads(problem.design):
            return evidence.shared_precision(problem, settings, self.alpha_init, self.lambda_init)


class ARDRegression(_Bayesian):
    """Bayesian regression with a precision for each coefficient, which drops irrelevant ones.

    It has the attributes of `BayesianRidge`, but `lambda_` has an entry for each feature, `sigma_`
    covers only the features kept, and `scores_` has one value for each update.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        *,
        max_iter: int = 300,
        tol: float = 1e-3,
        alpha_1: float = 1e-6,
        alpha_2: float = 1e-6,
        lambda_1: float = 1e-6,
        lambda_2: float = 1e-6,
        compute_score: bool = False,
        threshold_lambda: float = 1e4,
        fit_intercept: bool = True,
        copy_X: bool = True,
        verbose: bool = False,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.compute_score = compute_score
        self.threshold_lambda = threshold_lambda
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.verbose = verbose

    def _maximise(self, problem: Squares, settings: evidence.Settings) -> evidence.Posterior:
        if problem.design.shape[0] < 2:
            raise ValueError("ARDRegression needs two rows or more, but got 1 sample.")
        with serial_blas:
            return evidence.separate_precisions(problem, settings, self.threshold_lambda)
