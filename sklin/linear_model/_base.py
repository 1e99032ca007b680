"""What linear estimators share: building a design, storing a fit, and predicting."""

import functools
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from sklin._design.design import Design, store
from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._estimator.base import Estimator
from sklin._estimator.features import Matrix, check_finite, predict_features
from sklin._kernels.common.scan import all_finite
from sklin._threads import serial_blas

# Below this many multiply-adds, NumPy's product is done before a kernel is set up.
SMALL_PRODUCT = 8192


def make_design(
    X: Matrix, weight: np.ndarray | None, centred: bool, estimator: Estimator | None = None
) -> Design:
    """A design whose first pass refuses NaN and infinity, naming the estimator's column."""
    return Design.of(X, weight, centred, functools.partial(check_finite, X, estimator))


def checked_start(coef: Any, name: str, n_targets: int, n_features: int) -> np.ndarray:
    """Coefficients that a user gave or an earlier fit left, as n_features × n_targets."""
    start = np.atleast_2d(np.asarray(coef.toarray() if sp.issparse(coef) else coef, float))
    if start.shape != (n_targets, n_features):
        raise ValueError(
            f"Cannot start from {name} of shape {np.shape(coef)}: the data has {n_targets} "
            f"target(s) and {n_features} features."
        )
    if not np.isfinite(start).all():
        raise ValueError(f"Cannot start from {name}: it holds NaN or infinity.")
    return start.T


class LinearModel(Estimator):
    """An estimator that predicts from `X @ coef_.T + intercept_`."""

    coef_: Any
    intercept_: Any

    def _warm_start(self, n_targets: int, n_features: int) -> np.ndarray | None:
        """The last fit's slopes as n_features × n_targets, if `warm_start` asks for them."""
        if not self.warm_start or getattr(self, "coef_", None) is None:
            return None
        return checked_start(self.coef_, "coef_", n_targets, n_features)

    def _store_solution(
        self, coef: np.ndarray, x_mean: np.ndarray, y_mean: Any, dtype: np.dtype
    ) -> None:
        """Keep the p or k × p slopes of a centred fit, and the intercept that goes with them.

        The intercept makes up for their rounding to float32, which a large mean would magnify.
        """
        self.coef_ = np.ascontiguousarray(coef, dtype)
        self.intercept_ = (y_mean - self.coef_.dot(x_mean)).astype(dtype)

    def _linear_predictor(self, X: Any) -> np.ndarray:
        """Summed in float64, and returned as float32 only if X and `coef_` both are."""
        X, coef = predict_features(self, X), self.coef_
        if type(coef) is not np.ndarray:
            coef = coef.toarray() if sp.issparse(coef) else np.asarray(coef)
        if X.shape[1] != coef.shape[-1]:
            raise ValueError(f"X has {X.shape[1]} features, but coef_ has {coef.shape[-1]}.")
        if type(X) is np.ndarray and len(X) * coef.size < SMALL_PRODUCT:
            if not all_finite(X.ravel("K")):
                check_finite(X, self)
            scores = X.dot(coef.T if coef.itemsize == 8 else coef.T.astype(float))
        else:
            with serial_blas:
                scores = store(X).times(np.ascontiguousarray(np.atleast_2d(coef).T, float))
            if not all_finite(scores.ravel()):  # any bad value shows, even times zero
                check_finite(X, self)
            scores = scores if coef.ndim == 2 else scores[:, 0]
        scores += self.intercept_
        return scores.astype(np.float32) if coef.itemsize == 4 == X.dtype.itemsize else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(RegressorMixin, LinearModel):
    def _store_centred(
        self, coef: np.ndarray, problem: Moments | Regression, dtype: np.dtype, ndim: int
    ) -> None:
        """Keep the solution of a least-squares problem whose y had `ndim` dimensions."""
        y_mean = problem.y_mean if ndim == 2 else problem.y_mean[0]
        self._store_solution(coef, problem.x_mean, y_mean, dtype)
        if not self.fit_intercept:
            self.intercept_ = 0.0

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row of X, or each of its targets if there are several."""
        return self._linear_predictor(X)
