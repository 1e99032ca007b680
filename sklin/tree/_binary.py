"""The fit that all CART estimators share: from parameters to rules of growth, and on to a tree."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from sklin._design.bins import InfinityFound
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, check_finite
from sklin._estimator.parameters import draw_seed
from sklin._estimator.targets import sample_weights
from sklin._solvers.tree.cost_complexity import PruningSequence
from sklin._solvers.tree.growth import MOST_ROWS, Rules, grow
from sklin.tree._base import TreeClassifier, TreeEstimator, TreeRegressor
from sklin.tree._columns import count_levels
from sklin.tree._held_out import Rows
from sklin.tree._parameters import CLASSIFIER_PARAMETERS, REGRESSOR_PARAMETERS
from sklin.tree._pruning import grow_and_prune
from sklin.tree._rounding import measure_ties
from sklin.tree._structure import Tree


class BinaryTreeEstimator(TreeEstimator):
    """Grows binary trees. Subclasses decide how to prune them."""

    criterion: str
    splitter: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: Any
    random_state: Any
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    monotonic_cst: Any
    categorical_features: Any
    max_bins: int | None
    max_features_: int
    _fit_targets: Any

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Matrix, np.ndarray, np.ndarray | None]:
        X = self._fit_features(X, self.categorical_features, may_separate=True)
        y, weight = self._fit_targets(y, X.shape[0], sample_weights(sample_weight, X.shape[0]))
        if weight is not None and weight.max() > np.finfo(float).max / len(weight):
            raise ValueError("The weights are too large to add up. Scale sample_weight down.")
        if self.criterion == "poisson":
            counted = y if weight is None else y[weight > 0]
            if counted.min() < 0 or not counted.any():
                raise ValueError('With criterion="poisson", y must not be negative, nor all zero.')
        self.max_features_ = _count_features(self.max_features, X.shape[1])
        return X, y, weight

    def _rules(self, n_rows: int, seed: int) -> Rules:
        quantile = vars(self)["quantile"] if self.criterion == "quantile" else 0.5
        return Rules(
            criterion=self.criterion,
            quantile=quantile,
            random_cuts=self.splitter == "random",
            max_features=min(self.max_features_, self.n_features_in_),
            max_depth=min(self.max_depth or MOST_ROWS, MOST_ROWS),
            min_samples_split=_count_rows(self.min_samples_split, n_rows),
            min_samples_leaf=_count_rows(self.min_samples_leaf, n_rows),
            min_weight_fraction_leaf=self.min_weight_fraction_leaf,
            min_impurity_decrease=self.min_impurity_decrease,
            max_leaf_nodes=self.max_leaf_nodes,
            max_bins=self.max_bins,
            monotonic=None if self.monotonic_cst is None else self._directions(),
            seed=seed,
        )

    def _directions(self) -> np.ndarray | None:
        given, n_features = self.monotonic_cst, self.n_features_in_
        if isinstance(given, dict):
            names = list(getattr(self, "feature_names_in_", ()))
            if strangers := set(given) - set(names):
                raise ValueError(f"monotonic_cst names {strangers}, which X has no columns for.")
            given = [given.get(name, 0) for name in names] or [0] * n_features
        directions = np.asarray(given)
        if directions.shape != (n_features,) or not np.isin(directions, (-1, 0, 1)).all():
            raise ValueError(
                f"monotonic_cst must hold -1, 0 or 1 for each of {n_features} features."
            )
        if self.n_outputs_ > 1 or vars(self).get("n_classes_", 0) > 2:
            raise ValueError("monotonic_cst needs a single output, of at most two classes.")
        if directions[count_levels(self._encodings, n_features) > 0].any():
            raise ValueError("monotonic_cst cannot constrain a column whose levels have no order.")
        return directions.astype(np.int8) if directions.any() else None

    def _grow(self, X: Matrix, y: np.ndarray, weight: np.ndarray | None, rules: Rules) -> Tree:
        n_classes = np.full(self.n_outputs_, vars(self).get("n_classes_", 1), np.intp)
        most_classes = int(n_classes.max()) if isinstance(self, TreeClassifier) else 0
        try:
            arrays = grow(
                X, y, weight, most_classes, count_levels(self._encodings, X.shape[1]), rules
            )
        except InfinityFound:
            check_finite(X[:], self, allow_nan=True)
            raise
        tree = Tree(X.shape[1], n_classes, **arrays)
        return tree if rules.max_bins is None else measure_ties(tree, X, weight)


class BinaryClassifier(TreeClassifier, BinaryTreeEstimator):
    _parameters = CLASSIFIER_PARAMETERS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


class BinaryRegressor(TreeRegressor, BinaryTreeEstimator):
    _parameters = REGRESSOR_PARAMETERS


class BaseDecisionTree(BinaryTreeEstimator):
    """The base class of the decision trees and extremely randomised trees."""

    ccp_alpha: float
    __metadata_request__fit = {"check_input": UNUSED}

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
        """Grow the tree, and prune it if asked to.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            NaN is a missing value. A DataFrame may hold strings, categories and dates.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.
        check_input : bool, default=True
            Has no effect: the checks cost next to nothing, so they always run.
        """
        rows = Rows(*self._training_data(X, y, sample_weight))
        seed = draw_seed(self.random_state)

        def grow(weight: np.ndarray | None, n_rows: int) -> Tree:
            tree = self._grow(rows.X, rows.y, weight, self._rules(n_rows, seed))
            if self.ccp_alpha == 0:
                return tree
            return tree.pruned(
                PruningSequence(tree.parents, tree.risks()).collapsed(self.ccp_alpha)
            )

        self.tree_ = grow_and_prune(self, grow, rows)
        return self

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree on a copy of this estimator, and list the trees that pruning gives.

        Returns
        -------
        Bunch
            `ccp_alphas` rises strictly from zero, with the least alpha that gives each tree;
            `impurities` and `n_leaves` describe those trees. The last is the root alone.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0, pruning=None, pruning_params=None)
        tree = unpruned.fit(X, y, sample_weight).tree_
        path = PruningSequence(tree.parents, tree.risks()).path()
        return Bunch(ccp_alphas=path.alphas, impurities=path.risks, n_leaves=path.n_leaves)


def _count_rows(given: float, n_rows: int) -> int:
    if isinstance(given, float | np.floating):
        return math.ceil(given * n_rows)
    return min(int(given), MOST_ROWS + 1)


def _count_features(given: Any, n_features: int) -> int:
    if given is None:
        return n_features
    if isinstance(given, str):
        return max(1, int((math.sqrt if given == "sqrt" else math.log2)(n_features)))
    return max(1, int(given * n_features)) if isinstance(given, float | np.floating) else given
