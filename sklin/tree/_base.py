"""What every tree estimator does once it has a `tree_`, and how it reads its inputs."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.metadata_routing import UNUSED

from sklin._estimator.base import Estimator
from sklin._estimator.features import Matrix, check_finite, check_fitted
from sklin._estimator.targets import class_weights, encode_labels, label_targets, real_targets
from sklin._solvers.tree.growth import MOST_ROWS
from sklin.tree._columns import Encodings, fit_columns, predict_columns
from sklin.tree._structure import Tree


class TreeEstimator(Estimator):
    """A subclass's `fit` calls `_fit_features`, and sets `tree_`."""

    tree_: Tree
    _known_targets: Any
    n_outputs_: int
    _encodings: Encodings = {}
    _divides_rows = False  # whether a row that lacks the tested value takes every branch
    __metadata_request__predict = {"check_input": UNUSED}

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the `locals()` of an `__init__` as the parameters."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _fit_features(
        self, X: Any, categorical: Any, declared_levels: bool = False, may_separate: bool = False
    ) -> Matrix:
        """X as `fit_columns` converts it. Infinities are left to the first pass over it."""
        shape = getattr(X, "shape", None)
        if shape and shape[0] > MOST_ROWS:
            raise ValueError(f"X has {shape[0]} rows, and a tree takes at most {MOST_ROWS}.")
        matrix, self._encodings = fit_columns(self, X, categorical, declared_levels, may_separate)
        return matrix

    def _predict_features(self, X: Any) -> Matrix:
        return predict_columns(self, X, self._encodings)

    def _leaves(self, X: Matrix) -> np.ndarray:
        """The leaf of each row of a converted X."""
        tree = self.tree_
        leaves = tree._leaves(X) if X.shape[1] == tree.n_features else None
        if leaves is None:
            check_finite(X, self, allow_nan=True)
            return tree.apply(X)
        return leaves

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The index of the leaf that each row reaches. X is checked whatever `check_input` says."""
        return self._leaves(self._predict_features(X))

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of shape (n_samples, n_nodes), with a one where a row passes a node."""
        leaves = self.apply(X)
        return self.tree_._paths_to(leaves)

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        check_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the decrease in impurity; all zero if there is none."""
        check_fitted(self)
        return self.tree_.compute_feature_importances()

    @property
    def categories_(self) -> list[np.ndarray | None]:
        """For each feature its levels, which the codes in `tree_` index, or None."""
        check_fitted(self)
        return [self._encodings.get(j, (None, None))[1] for j in range(self.n_features_in_)]

    @property
    def is_categorical_(self) -> np.ndarray:
        """Which features have levels, in order or not."""
        return np.array([levels is not None for levels in self.categories_])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class TreeClassifier(ClassifierMixin, TreeEstimator):
    classes_: Any
    n_classes_: Any
    class_weight: Any
    __metadata_request__predict_proba = {"check_input": UNUSED}

    def _fit_targets(
        self, y: Any, n_samples: int, weight: np.ndarray | None, multi_output: bool = True
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Record the classes. Return their numbers, a column an output, and the rows' weights."""
        labels = label_targets(y, n_samples, multi_output).reshape(n_samples, -1)
        classes, codes = zip(*map(encode_labels, labels.T))
        self.n_outputs_ = len(classes)
        n_classes = np.array([len(each) for each in classes], np.intp)
        self.classes_ = list(classes) if self.n_outputs_ > 1 else classes[0]
        self.n_classes_ = n_classes if self.n_outputs_ > 1 else n_classes[0]
        combined = self._with_class_weights(classes, codes, weight)
        return np.column_stack(codes) if self.n_outputs_ > 1 else codes[0][:, None], combined

    def _known_targets(
        self, y: Any, n_samples: int, weight: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """As `_fit_targets`, after the fit. A row of a class that was not in it gets no weight."""
        labels = _with_outputs(label_targets(y, n_samples, True), self.n_outputs_)
        classes = self.classes_ if self.n_outputs_ > 1 else [self.classes_]
        codes = np.empty(labels.shape, np.intp)
        for output, known in enumerate(classes):
            numbers = {label: code for code, label in enumerate(known.tolist())}
            given, index = encode_labels(labels[:, output])
            codes[:, output] = np.array([numbers.get(label, -1) for label in given.tolist()])[index]
        if codes.min() < 0:
            weight = (codes.min(axis=1) >= 0) * (1.0 if weight is None else weight)
            if not weight.any():
                raise ValueError("y holds none of the classes that the tree was fitted on.")
        codes = codes.clip(0)
        return codes, self._with_class_weights(classes, codes.T, weight)

    def _with_class_weights(
        self, classes: Any, codes: Any, weight: np.ndarray | None
    ) -> np.ndarray | None:
        combined = weight
        for output, given in enumerate(self._class_weight_by_output()):
            by_row = class_weights(given, classes[output], codes[output], weight)[codes[output]]
            combined = by_row if combined is None else combined * by_row
            if not combined.any():
                raise ValueError("class_weight and sample_weight leave no row with any weight.")
        return combined

    def _class_weight_by_output(self) -> list[Any]:
        given = self.class_weight
        if given is None:
            return []
        if isinstance(given, str):
            return [given] * self.n_outputs_
        given = given if isinstance(given, list) else [given]
        if len(given) != self.n_outputs_ or not all(isinstance(each, dict) for each in given):
            raise ValueError(
                f"class_weight must give one dict for each of {self.n_outputs_} outputs."
            )
        return given

    def _fractions(self, X: Any) -> np.ndarray:
        """Class fractions of shape (n_samples, n_outputs, max_n_classes)."""
        leaves = self.apply(X)
        return self.tree_.value.take(leaves, axis=0)

    def _majority(self, fractions: np.ndarray) -> np.ndarray:
        """The number of the class that fractions in the last axis predict."""
        return fractions.argmax(axis=-1)

    def _predicted_codes(self, X: Any) -> np.ndarray:
        """Class numbers of shape (n_samples, n_outputs)."""
        leaves = self.apply(X)
        if len(leaves) > len(self.tree_.value):
            return self._majority(self.tree_.value).take(leaves, axis=0)
        return self._majority(self.tree_.value.take(leaves, axis=0))

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The heaviest class in each row's leaf; of equals, the first."""
        codes = self._predicted_codes(X)
        if self.n_outputs_ == 1:
            return self.classes_.take(codes[:, 0])
        return np.column_stack([each.take(column) for each, column in zip(self.classes_, codes.T)])

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """The classes' shares of the weight in each row's leaf; a list for several outputs."""
        fractions = self._fractions(X)
        if self.n_outputs_ == 1:
            return fractions[:, 0]
        return [fractions[:, output, :count] for output, count in enumerate(self.n_classes_)]

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`, with minus infinity for a class that a leaf lacks."""
        fractions = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return (
                np.log(fractions) if self.n_outputs_ == 1 else [np.log(each) for each in fractions]
            )


class TreeRegressor(MultiOutputMixin, RegressorMixin, TreeEstimator):
    def _fit_targets(
        self, y: Any, n_samples: int, weight: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The targets with a column for each output, and the weights."""
        targets = real_targets(y, n_samples, multi_output=True).reshape(n_samples, -1)
        self.n_outputs_ = targets.shape[1]
        return targets, weight

    def _known_targets(
        self, y: Any, n_samples: int, weight: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """As `_fit_targets`, after the fit."""
        return _with_outputs(real_targets(y, n_samples, True), self.n_outputs_), weight

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The value of each row's leaf."""
        leaves = self._leaves(self._predict_features(X))
        value = self.tree_.value
        return value.take(leaves) if self.n_outputs_ == 1 else value.take(leaves, axis=0)[:, :, 0]


def _with_outputs(y: np.ndarray, n_outputs: int) -> np.ndarray:
    y = y.reshape(len(y), -1)
    if y.shape[1] != n_outputs:
        raise ValueError(f"y has {y.shape[1]} outputs, but the tree was fitted on {n_outputs}.")
    return y
