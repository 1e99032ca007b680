"""What ID3 and C4.5 share: declared levels and classes, and rows that reach several leaves."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sklin._design.bins import InfinityFound
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, check_finite, is_frame
from sklin._estimator.targets import sample_weights
from sklin._kernels.tree.blending import Blender
from sklin._solvers.tree.growth import MOST_ROWS
from sklin._solvers.tree.multiway import MultiwayRules, grow_multiway
from sklin._solvers.tree.pruning import TOLERANCE, useless
from sklin._threads import map_ranges
from sklin.tree._base import TreeClassifier
from sklin.tree._columns import count_levels, predict_columns
from sklin.tree._held_out import Rows
from sklin.tree._pruning import grow_and_prune
from sklin.tree._reshaping import heaviest_branches, set_counts, training_errors
from sklin.tree._rounding import measure_ties
from sklin.tree._structure import Tree


class MultiwayClassifier(TreeClassifier):
    """`classes_` is sorted, as scikit-learn's metrics assume; `_class_order` breaks ties."""

    _divides_rows = True

    epsilon: float
    max_depth: int | None
    _class_order: np.ndarray
    _n_declared_classes: int

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Grow the tree, and prune it if asked to.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            A DataFrame may hold strings, categories and dates. A category column keeps its
            declared levels and their order.
        y : array-like of shape (n_samples,)
            If it is of a category type, its first declared class wins a tie.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.
        """
        matrix = self._read_columns(X)
        n_rows = matrix.shape[0]
        labels, weight = self._fit_targets(y, n_rows, sample_weights(sample_weight, n_rows), False)
        if weight is not None and weight.max() > 1e290:
            raise ValueError("The weights are too large to add up. Scale sample_weight down.")
        self._record_class_order(y, labels[:, 0], weight)
        if weight is not None and not weight.all() and self._forget_levels(X, matrix, weight > 0):
            matrix = predict_columns(self, X, self._encodings)
        rows = Rows(self._prepare(matrix, weight), labels, weight)
        self.tree_ = grow_and_prune(self, lambda weight, _: self._grow(rows, weight), rows)
        return self

    def _prepare(self, X: Matrix, weight: np.ndarray | None) -> Matrix:
        """The last step before growth, from converted columns to those that the tree tests."""
        raise NotImplementedError

    def _least_weight(self) -> float | None:
        """C4.5's M, or None to grow as ID3 does."""
        return None

    def _origins(self) -> np.ndarray:
        """For each feature, the branch of the level whose code is zero."""
        return np.zeros(self.n_features_in_, np.intp)

    def _read_columns(self, X: Any, named: Any = "auto") -> Matrix:
        """Booleans and categories are nominal, ordered or not, beside strings and the `named`."""
        typed = [j for j, dtype in enumerate(_column_types(X)) if _is_nominal(dtype)]
        if typed and not isinstance(named, str):
            is_mask = len(named) == X.shape[1] and np.asarray(named).dtype == bool
            named = [*(np.flatnonzero(named) if is_mask else named), *typed]
        elif typed:
            named = typed
        matrix = self._fit_features(X, named, declared_levels=True)
        self._encodings = {
            j: ("nominal" if kind == "ordered" else kind, levels)
            for j, (kind, levels) in self._encodings.items()
        }
        return matrix

    def _forget_levels(self, X: Any, matrix: Matrix, counted: np.ndarray) -> bool:
        """Drop the undeclared levels that no `counted` row holds. Return whether there were any."""
        declared = {j for j, dtype in enumerate(_column_types(X)) if _declared(dtype) is not None}
        changed = False
        for j, (kind, levels) in self._encodings.items():
            if levels is not None and j not in declared:
                column = matrix[:, [j]]
                codes = (column.toarray() if sp.issparse(column) else column)[counted]
                held = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(levels)) > 0
                self._encodings[j] = kind, levels[held]
                changed |= not held.all()
        return changed

    def _record_class_order(self, y: Any, labels: np.ndarray, weight: np.ndarray | None) -> None:
        declared = _declared(getattr(y, "dtype", None))
        if declared is None:
            self._class_order = np.arange(self.n_classes_)
            self._n_declared_classes = int(np.count_nonzero(np.bincount(labels, weight)))
        else:
            places = {label: place for place, label in enumerate(declared)}
            self._class_order = np.argsort([places[label] for label in self.classes_.tolist()])
            self._n_declared_classes = len(declared)

    def _grow(self, rows: Rows, weight: np.ndarray | None) -> Tree:
        least_weight = self._least_weight()
        rules = MultiwayRules(
            by_ratio=least_weight is not None,
            epsilon=self.epsilon,
            least_weight=least_weight or 0,
            max_depth=min(self.max_depth or MOST_ROWS, MOST_ROWS),
            declared_classes=self._n_declared_classes,
        )
        n_levels = count_levels(self._encodings, self.n_features_in_)
        try:
            arrays = grow_multiway(
                rows.X, rows.y[:, 0], weight, self.n_classes_, n_levels, self._origins(), rules
            )
        except InfinityFound:
            check_finite(rows.X, self, allow_nan=True)
            raise
        counts = arrays.pop("counts")
        tree = Tree(self.n_features_in_, np.array([self.n_classes_], np.intp), **arrays)
        set_counts(tree, counts, "entropy", TOLERANCE * rules.by_ratio)
        tree.missing_branch = heaviest_branches(tree)
        if not rules.by_ratio:
            return tree
        tree = tree.pruned(useless(tree.parents, training_errors(tree)))
        return tree if self._encodings else measure_ties(tree, rows.X, weight)

    def _majority(self, fractions: np.ndarray) -> np.ndarray:
        order = self._class_order
        leading = fractions >= fractions.max(axis=-1, keepdims=True) - TOLERANCE
        return order[leading[..., order].argmax(axis=-1)]

    def _fractions(self, X: Any) -> np.ndarray:
        return self._blended(self._predict_features(X))[0]

    def _predicted_codes(self, X: Any) -> np.ndarray:
        fractions, leaves, divided = self._blended(self._predict_features(X))
        if len(leaves) < self.tree_.node_count:
            return self._majority(fractions)
        codes = self._majority(self.tree_.value).take(leaves, axis=0)
        codes[divided] = self._majority(fractions[divided])
        return codes

    def _blended(self, X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Class fractions, the leaves that `apply` gives, and which rows hold a missing value."""
        tree, X = self.tree_, X.tocsr() if sp.issparse(X) else X
        leaves = self._leaves(X)
        fractions = tree.value.take(leaves, axis=0)
        if sp.issparse(X):
            divided = np.unique(X.indptr.searchsorted(np.isnan(X.data).nonzero()[0], "right") - 1)
        else:
            divided = np.isnan(X).any(axis=1).nonzero()[0]

        def blend(start: int, stop: int) -> None:
            Blender(tree, X).blend(tree.value[:, 0], divided[start:stop], fractions[:, 0])

        if len(divided):
            map_ranges(blend, len(divided), 400 * len(divided))
        return fractions, leaves, divided


def _column_types(X: Any) -> list[Any]:
    if is_frame(X):
        return list(X.dtypes)
    is_boolean = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == bool
    return [X.dtype] * X.shape[1] if is_boolean else []


def _declared(dtype: Any) -> list[Any] | None:
    """The levels of a pandas category type or a polars Enum."""
    return (
        dtype.categories.to_list() if type(dtype).__name__ in ("CategoricalDtype", "Enum") else None
    )


def _is_nominal(dtype: Any) -> bool:
    """Whether a type that would be read as numbers is one of labels."""
    if type(dtype).__name__ == "CategoricalDtype":
        return dtype.categories.dtype.kind in "biuf"
    return str(dtype).lower().startswith("bool")
