"""What linear classifiers share: scores, labels, and coefficients kept sparse."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, log_expit, softmax
from sklearn import get_config
from sklearn.base import ClassifierMixin

from sklin._estimator.features import check_fitted
from sklin.linear_model._base import LinearModel


class LinearClassifier(ClassifierMixin, LinearModel):
    """`coef_` has a row for each class, or with two classes one row, which scores the second."""

    classes_: np.ndarray

    def decision_function(self, X: Any) -> np.ndarray:
        """Score each row of X for each class. With two classes, only the second has a score."""
        scores = self._linear_predictor(X)
        return scores[:, 0] if scores.ndim == 2 and scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row of X: the one with the highest score."""
        return self._labels(self.decision_function(X))

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        best = scores > 0 if scores.ndim == 1 else scores.argmax(1)
        return np.asarray(self.classes_).take(best)


class SparseCoefMixin:
    """For a `LinearModel` whose coefficients may be mostly zero."""

    coef_: Any

    def sparsify(self: Any) -> Any:
        """Keep `coef_` in CSR form, which makes a saved model small if most of it is zero."""
        check_fitted(self)
        container = sp.csr_array if get_config()["sparse_interface"] == "sparray" else sp.csr_matrix
        self.coef_ = container(self.coef_ if sp.issparse(self.coef_) else np.atleast_2d(self.coef_))
        return self

    def densify(self: Any) -> Any:
        """Keep `coef_` as an array, as a fit leaves it."""
        check_fitted(self)
        if sp.issparse(self.coef_):
            self.coef_ = self.coef_.toarray()
        return self


def one_vs_rest_probabilities(scores: np.ndarray) -> np.ndarray:
    """Each class's logistic probability against the rest, scaled so that a row sums to one.

    `scores` is what `decision_function` returns.
    """
    if scores.ndim == 1:
        return expit(scores[:, None] * np.array([-1, 1], scores.dtype))
    return softmax(log_expit(scores), axis=1)  # in logarithms, since every one may underflow
