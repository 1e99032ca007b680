"""Trees that choose their own pruning by cross-validation (Breiman et al., 1984, chapter 3)."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix
from sklin._estimator.parameters import draw_seed
from sklin._kernels.tree.pruning import losses_as_leaf
from sklin._solvers.tree.cost_complexity import PruningSequence
from sklin._threads import parallel_map
from sklin.tree._binary import BinaryClassifier, BinaryRegressor, BinaryTreeEstimator
from sklin.tree._structure import Tree

# Larger tables grow one fold at a time, on all threads, to take the memory of one tree.
MOST_CELLS_SIDE_BY_SIDE = 1_000_000

_LOSSES = {
    "squared_error": "square",
    "friedman_mse": "square",
    "absolute_error": "pinball",
    "quantile": "pinball",
    "poisson": "deviance",
}


class _CrossValidatedTree(BinaryTreeEstimator):
    cv: Any
    rule: str

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Grow a tree on all rows and one on each fold, and prune the first as the others advise.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            Weighs rows both in growth and in the held-out loss.
        groups : array-like of shape (n_samples,), default=None
            For a `cv` that splits by group.
        """
        X, y, weight = self._training_data(X, y, sample_weight)
        folds = self._folds(y, groups)
        seed = draw_seed(self.random_state)
        tree = self._grow(X, y, weight, self._rules(len(y), seed))
        sequence = PruningSequence(tree.parents, tree.risks())
        path = sequence.path()
        # Each tree stands for the geometric middle of its range of alphas.
        self.ccp_alphas_ = np.r_[np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:]), np.inf]
        self.n_leaves_path_ = np.r_[path.n_leaves[:-1], 1]

        row_weight = np.ones(len(y)) if weight is None else weight
        sums = parallel_map(
            lambda fold: self._held_out_sums(X, y, row_weight, seed, *fold),
            folds,
            50 * X.size * len(folds) if X.size <= MOST_CELLS_SIDE_BY_SIDE else 0,
        )
        self._choose(np.array(sums))
        self.tree_ = tree.pruned(sequence.collapsed(self.ccp_alpha_))
        return self

    def _folds(self, y: np.ndarray, groups: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        targets = y[:, 0] if self.n_outputs_ == 1 else y
        splitter = check_cv(self.cv, targets, classifier=is_classifier(self))
        rows = np.arange(len(y))
        folds = [(rows[a], rows[b]) for a, b in splitter.split(rows[:, None], targets, groups)]
        if not folds:
            raise ValueError("cv gave no folds. If it is a generator, it may have been used up.")
        return folds

    def _held_out_sums(
        self,
        X: Matrix,
        y: np.ndarray,
        weight: np.ndarray,
        seed: int,
        train: np.ndarray,
        test: np.ndarray,
    ) -> np.ndarray:
        """For each candidate Σ w l, Σ w² l, Σ w² l², Σ w and Σ w² over a fold's held-out rows."""
        training_weight = weight * np.bincount(train, minlength=len(y))
        if not training_weight.any():
            raise ValueError("A fold of cv has no training row with any weight.")
        rules = self._rules(len(train), seed)
        tree = self._grow(X, y, training_weight, rules)
        held_out = weight[test] / weight.max()
        by_node = losses_as_leaf(
            tree.parents,
            self._leaves_in(tree, X[test]),
            np.ascontiguousarray(
                tree.value.argmax(2) if is_classifier(self) else tree.value[:, :, 0], float
            ),
            np.ascontiguousarray(y[test], float),
            held_out,
            _LOSSES.get(self.criterion, "mistake"),
            rules.quantile,
        )
        if self.criterion == "absolute_error":
            by_node *= 2, 2, 4
        sequence = PruningSequence(tree.parents, tree.risks())
        sums = sequence.sum_over_leaves(by_node, self.ccp_alphas_).clip(0)
        return np.array(np.broadcast_arrays(*sums, held_out.sum(), np.square(held_out).sum()))

    @staticmethod
    def _leaves_in(tree: Tree, X: Matrix) -> np.ndarray:
        return tree.apply(X) if X.shape[0] else np.empty(0, np.intp)

    def _choose(self, sums: np.ndarray) -> None:
        """Set the curve and the chosen alpha from the folds' `_held_out_sums`."""
        loss, weighted_loss, squares, weight, squared_weight = sums.sum(axis=0)
        if not weight.any():
            raise ValueError("cv holds out no row with any weight.")
        with np.errstate(invalid="ignore"):  # a fold of no weight, or an infinite deviance
            self.loss_path_ = (sums[:, 0] / sums[:, 3]).T
            self.cv_loss_ = mean = loss / weight
            scatter = squares - 2 * mean * weighted_loss + mean**2 * squared_weight
        self.cv_se_ = np.sqrt(scatter.clip(0)) / weight
        best = mean.argmin()
        limit = mean[best] + 1e-12 * mean[np.isfinite(mean)].max(initial=0)
        if self.rule == "1se" and np.isfinite(limit):
            limit += self.cv_se_[best]
        self.best_index_ = int(np.flatnonzero(mean <= limit)[-1])
        self.ccp_alpha_ = float(self.ccp_alphas_[self.best_index_])


class DecisionTreeClassifierCV(BinaryClassifier, _CrossValidatedTree):
    """A classification tree, pruned to the size that misclassifies the fewest held-out rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    ccp_alpha_ : float
        The chosen price of a leaf. Given as `ccp_alpha`, it prunes to the same tree.
    ccp_alphas_ : ndarray of shape (n_alphas,)
        The candidates, one for each tree in the pruning path. The last leaves the root alone.
    n_leaves_path_ : ndarray of shape (n_alphas,)
        The sizes of those trees.
    loss_path_ : ndarray of shape (n_alphas, n_folds)
        The mean held-out loss in each fold.
    cv_loss_, cv_se_ : ndarray of shape (n_alphas,)
        The mean loss over all held-out rows, and its standard error.
    best_index_ : int
        The chosen candidate.

    The others are those of `DecisionTreeClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "auto",
        max_bins: int | None = None,
        cv: Any = None,
        rule: str = "min",
    ) -> None:
        self._store(locals())


class DecisionTreeRegressorCV(BinaryRegressor, _CrossValidatedTree):
    """A regression tree, pruned to the size with the least held-out loss under its criterion.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    ccp_alpha_ : float
        The chosen price of a leaf. Given as `ccp_alpha`, it prunes to the same tree.
    ccp_alphas_ : ndarray of shape (n_alphas,)
        The candidates, one for each tree in the pruning path. The last leaves the root alone.
    n_leaves_path_ : ndarray of shape (n_alphas,)
        The sizes of those trees.
    loss_path_ : ndarray of shape (n_alphas, n_folds)
        The mean held-out loss in each fold.
    cv_loss_, cv_se_ : ndarray of shape (n_alphas,)
        The mean loss over all held-out rows, and its standard error.
    best_index_ : int
        The chosen candidate.

    The others are those of `DecisionTreeRegressor`.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "auto",
        max_bins: int | None = None,
        quantile: float = 0.5,
        cv: Any = None,
        rule: str = "min",
    ) -> None:
        self._store(locals())
