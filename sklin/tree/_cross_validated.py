"""Trees that choose their own pruning by cross-validation (Breiman et al., 1984, chapter 3)."""

from typing import Any

import numpy as np

from sklin._estimator.base import fit_method
from sklin._estimator.parameters import draw_seed
from sklin._solvers.tree.cost_complexity import PruningSequence
from sklin.tree._binary import BinaryClassifier, BinaryRegressor, BinaryTreeEstimator
from sklin.tree._held_out import Rows, candidates, loss_curve, sums_by_fold
from sklin.tree._structure import Tree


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
        rows = Rows(*self._training_data(X, y, sample_weight))
        seed = draw_seed(self.random_state)

        def grow(weight: np.ndarray | None, n_rows: int) -> Tree:
            return self._grow(rows.X, rows.y, weight, self._rules(n_rows, seed))

        tree = grow(rows.weight, len(rows.y))
        sequence = PruningSequence(tree.parents, tree.risks())
        path = sequence.path()
        self.ccp_alphas_ = candidates(path.alphas)
        self.n_leaves_path_ = np.r_[path.n_leaves[:-1], 1]
        sums = sums_by_fold(self, grow, Tree.risks, self.ccp_alphas_, rows, self.cv, groups)
        self.loss_path_, self.cv_loss_, self.cv_se_, self.best_index_ = loss_curve(sums, self.rule)
        self.ccp_alpha_ = float(self.ccp_alphas_[self.best_index_])
        self.tree_ = tree.pruned(sequence.collapsed(self.ccp_alpha_))
        return self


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
