"""C4.5, release 8 (Quinlan, 1993 and 1996)."""

import warnings
from typing import Any

import numpy as np

from sklin._estimator.features import Matrix
from sklin.tree._multiway import MultiwayClassifier
from sklin.tree._parameters import C45_PARAMETERS


class C45Classifier(MultiwayClassifier):
    """A tree that splits by gain ratio: a branch for each level, or two for a number.

    A row that lacks the tested value follows every branch, with its weight divided among them.
    The defaults are those of Weka's J48, and so is the tree.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Those that occur in y, sorted.
    n_classes_ : int
    tree_ : Tree
        The nodes, as arrays. Their impurity is entropy in bits.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in entropy.
    categories_ : list
        For each feature the array of its levels, or None.
    is_categorical_ : ndarray of shape (n_features,)
    n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.
    """

    _parameters = C45_PARAMETERS

    min_samples_leaf: float
    categorical_features: Any

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_samples_leaf: float = 2,
        pruning: str | None = "ebp",
        subtree_raising: bool = True,
        epsilon: float = 0.0,
        max_depth: int | None = None,
        class_weight: Any = None,
        categorical_features: Any = "auto",
        pruning_params: dict[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def _read_columns(self, X: Any, named: Any = "auto") -> Matrix:
        return super()._read_columns(X, self.categorical_features)

    def _least_weight(self) -> float:
        return self.min_samples_leaf

    def _prepare(self, X: Matrix, weight: np.ndarray | None) -> Matrix:
        if weight is not None and weight.sum() < 2 * self.min_samples_leaf <= len(weight):
            warnings.warn(
                f"The weights add up to {weight.sum():.3g}. C4.5 counts them as rows, which is too "
                "few for a split. Scale sample_weight to average one, or lower min_samples_leaf.",
                stacklevel=4,
            )
        return X
