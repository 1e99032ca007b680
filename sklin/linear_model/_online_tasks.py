"""`fit` and `partial_fit` for the classifiers and the regressors that learn row by row."""

from typing import Any, Self

import numpy as np

from sklin._design.design import store
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, fit_features
from sklin._estimator.parameters import ParameterError
from sklin._estimator.targets import (
    class_weights,
    encode_labels,
    label_targets,
    real_targets,
    sample_weights,
)
from sklin._solvers.sgd import Examples
from sklin.linear_model._base import LinearRegressor
from sklin.linear_model._classifier import LinearClassifier
from sklin.linear_model._online import OnlineModel

FEW_LABELS = 16  # are found quicker in a list than by NumPy


class OnlineClassifier(LinearClassifier, OnlineModel):
    """One model for two classes, and otherwise one for each class against the rest."""

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit to dense or sparse X, starting from zero or from the weights given."""
        X = fit_features(self, X)
        self.classes_, codes = encode_labels(label_targets(y, X.shape[0]))
        self._fit(X, self._examples(X, codes, sample_weight), coef_init, intercept_init)
        return self

    @fit_method
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call must list all the `classes` to come."""
        if self.class_weight == "balanced":
            raise ParameterError(
                "class_weight='balanced' needs all of y, which partial_fit never sees. Pass a "
                "dict, such as compute_class_weight gives for a sample of y."
            )
        X = self._stream_features(X)
        y = label_targets(y, X.shape[0])
        if "classes_" not in self.__dict__:
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self.classes_ = np.unique(classes)
        known = self.classes_.tolist()
        if classes is not None and set(np.asarray(classes).tolist()) != set(known):
            raise ValueError(f"classes={classes} differs from the earlier classes {known}.")
        present, positions = (y, None) if len(y) <= FEW_LABELS else encode_labels(y)
        try:
            codes = np.array([known.index(label) for label in present.tolist()], float)
        except ValueError:
            unknown = set(present.tolist()) - set(known)
            raise ValueError(f"y has labels {unknown} outside the classes {known}.") from None
        codes = codes if positions is None else codes[positions]
        self._partial_fit(X, self._examples(X, codes, sample_weight))
        return self

    def _examples(self, X: Matrix, codes: np.ndarray, sample_weight: Any) -> Examples:
        """Against the rest, a class's weight applies to its own rows alone."""
        k, weight = len(self.classes_), sample_weights(sample_weight, len(codes))
        if k < 2:
            raise ValueError("A classifier needs at least two classes, but y has one class.")
        factors = [1.0] * k
        if self.class_weight is not None:
            by_class = class_weights(self.class_weight, self.classes_, codes, None)
            if k == 2:
                weight = by_class[codes.astype(np.intp)] * (1 if weight is None else weight)
            else:
                factors = by_class.tolist()
        labels = [(1, 1.0)] if k == 2 else list(enumerate(factors))
        return Examples(store(X), codes.astype(float, copy=False), weight, labels)


class OnlineRegressor(LinearRegressor, OnlineModel):
    _flat_coef = True

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit to dense or sparse X, starting from zero or from the weights given."""
        X = fit_features(self, X)
        self._fit(X, self._examples(X, y, sample_weight), coef_init, intercept_init)
        return self

    @fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over these rows."""
        X = self._stream_features(X)
        self._partial_fit(X, self._examples(X, y, sample_weight))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row of X."""
        return self._linear_predictor(X).reshape(-1)  # `sparsify` makes `coef_` a matrix

    def _examples(self, X: Matrix, y: Any, sample_weight: Any) -> Examples:
        n = X.shape[0]
        return Examples(store(X), real_targets(y, n), sample_weights(sample_weight, n), None)
