"""Trees as scikit-learn's, which are binary, test numbers alone, and round X to float32."""

from typing import Any

import numpy as np
from sklearn import tree as models
from sklearn.tree._tree import NODE_DTYPE, Tree

from sklin._conversion.twins import refusal, twin
from sklin.tree._multiway import MultiwayClassifier
from sklin.tree._rounding import float32_thresholds

CRITERIA = {"friedman_mse": "squared_error", "quantile": "absolute_error"}
GROWN = ("n_outputs_", "n_classes_", "max_features_")


def convert_tree(model: Any) -> Any:
    if isinstance(model, MultiwayClassifier):
        other = twin(model, models.DecisionTreeClassifier, GROWN, criterion="entropy")
        other.min_samples_leaf = int(np.ceil(model._least_weight() or 1))
    else:
        changes = {"criterion": CRITERIA.get(model.criterion, model.criterion)}
        if hasattr(model, "ccp_alpha_"):
            changes["ccp_alpha"] = model.ccp_alpha_
        if isinstance(model.monotonic_cst, dict) and hasattr(model, "tree_"):
            changes["monotonic_cst"] = model._directions()
        cls = getattr(models, type(model).__name__.removesuffix("CV"))
        other = twin(model, cls, GROWN, **changes)
    if hasattr(model, "tree_"):
        _refuse_other_splits(model)
        other.tree_ = _structure(model)
        other.max_features_ = getattr(model, "max_features_", model.n_features_in_)
    return other


def _refuse_other_splits(model: Any) -> None:
    tree = model.tree_
    for column, (kind, levels) in model._encodings.items():
        held = f"holds {kind}s" if levels is None else "is split as categorical"
        ways = " and split two ways" if tree.n_children.max() > 2 else ""
        raise refusal(
            model,
            f"column {_name(model, column)} {held}, and scikit-learn's trees take numbers "
            f"alone{ways}. Fit a binary tree on encoded columns, in a Pipeline.",
        )
    if model._divides_rows:
        below = np.bincount(tree.parents[1:], tree.n_node_samples[1:], tree.node_count)
        if (below > tree.n_node_samples).any():
            raise refusal(
                model,
                "it divides rows with missing values among branches, and scikit-learn's trees send "
                "them down one. Fill them in first, in a Pipeline.",
            )


def _structure(model: Any) -> Tree:
    own = model.tree_
    nodes = np.zeros(own.node_count, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = own.children_left, own.children_right
    for name in ("feature", "impurity", "n_node_samples", "weighted_n_node_samples"):
        nodes[name] = getattr(own, name)
    nodes["threshold"], nodes["missing_go_to_left"] = _thresholds(model), own.missing_go_to_left
    state = {"max_depth": own.max_depth, "node_count": own.node_count, "nodes": nodes}
    structure = Tree(own.n_features, own.n_classes, own.n_outputs)
    structure.__setstate__(state | {"values": _values(model)})
    return structure


def _thresholds(model: Any) -> np.ndarray:
    tree = model.tree_
    thresholds = float32_thresholds(tree)
    for node in np.isnan(thresholds).nonzero()[0]:
        raise refusal(
            model,
            f"the split of column {_name(model, tree.feature[node])} at {tree.threshold[node]} "
            "parts values that are equal in float32, to which scikit-learn rounds X. Centre the "
            "column, or fit on X.astype('float32').",
        )
    return thresholds


def _values(model: Any) -> np.ndarray:
    """Where C4.5 breaks a tie for a later class, that class leads by the last bit."""
    values = model.tree_.value.copy()
    if isinstance(model, MultiwayClassifier):
        shares = values[:, 0]
        winners = model._majority(shares)
        nodes = (winners != shares.argmax(1)).nonzero()[0]
        shares[nodes, winners[nodes]] = np.nextafter(shares[nodes].max(1), 1)
    return values


def _name(model: Any, column: int) -> str:
    return repr(getattr(model, "feature_names_in_", range(model.n_features_in_))[column])
