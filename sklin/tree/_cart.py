"""Classification and regression trees (Breiman et al., 1984), and their randomised variants."""

from typing import Any

from sklin.tree._binary import BaseDecisionTree, BinaryClassifier, BinaryRegressor


class DecisionTreeClassifier(BinaryClassifier, BaseDecisionTree):
    """A binary classification tree over numbers, categories and dates, any of them missing.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list with one for each output
    n_classes_ : int, or an ndarray with one for each output
    tree_ : Tree
        The nodes, as arrays.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in impurity.
    categories_ : list
        For each feature the array of its levels, or None.
    is_categorical_ : ndarray of shape (n_features,)
    max_features_ : int
        How many features each node drew.
    n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.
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
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "auto",
        max_bins: int | None = None,
        pruning: str | None = None,
        pruning_params: dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())


class DecisionTreeRegressor(BinaryRegressor, BaseDecisionTree):
    """A binary regression tree over numbers, categories and dates, any of them missing.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    tree_ : Tree
        The nodes, as arrays.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in impurity.
    categories_ : list
        For each feature the array of its levels, or None.
    is_categorical_ : ndarray of shape (n_features,)
    max_features_ : int
        How many features each node drew.
    n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.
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
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "auto",
        max_bins: int | None = None,
        quantile: float = 0.5,
        pruning: str | None = None,
        pruning_params: dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())


class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree that takes the best of a few random splits, for use in ensembles.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    Those of `DecisionTreeClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "auto",
        max_bins: int | None = None,
        pruning: str | None = None,
        pruning_params: dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())


class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree that takes the best of a few random splits, for use in ensembles.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    Those of `DecisionTreeRegressor`.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "auto",
        max_bins: int | None = None,
        quantile: float = 0.5,
        pruning: str | None = None,
        pruning_params: dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())
