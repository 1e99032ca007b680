"""Thresholds for tools that round X to float32.

Rounding keeps order, so it can misplace only the values that round to the same number as the
threshold. `Tree.tie_branch` says where those belong.
"""

from copy import copy

import numpy as np

from sklin._design.separate_columns import SeparateColumns
from sklin._estimator.features import Matrix
from sklin.tree._structure import Tree

BOTH = 2
CELLS_A_BLOCK = 2**22


def float32_thresholds(tree: Tree) -> np.ndarray:
    """Thresholds that part the rounded training values as the tree does. NaN where none can."""
    nearest = _rounded(tree.threshold)
    below = np.nextafter(nearest, np.float32(-np.inf))
    cases = [np.isinf(tree.threshold), tree.tie_branch == 0, tree.tie_branch == 1]
    return np.select(cases, [nearest, nearest, below], np.nan)


def measure_ties(tree: Tree, X: Matrix, weight: np.ndarray | None) -> Tree:
    """Set `tie_branch` from the training rows, where growth did not see the values at each cut."""
    tree.tie_branch = np.zeros(tree.node_count, np.int8)
    counted = np.ones(X.shape[0], bool) if weight is None else weight > 0
    raised, is_leaf = _shifted_leaves(tree, X, 1), tree.n_children == 0
    sizes = np.bincount(raised[counted], minlength=tree.node_count)
    if np.array_equal(sizes[is_leaf], tree.n_node_samples[is_leaf]):
        return tree  # as is usual, no value lies just above a threshold

    near = (counted & (raised != _shifted_leaves(tree, X, -1))).nonzero()[0]
    if not len(near):
        return tree
    X = X[near] if isinstance(X, np.ndarray | SeparateColumns) else X.tocsr()[near]
    rows, nodes = tree._paths_to(_shifted_leaves(tree, X, 0)).nonzero()
    rows, nodes = rows[~is_leaf[nodes]], nodes[~is_leaf[nodes]]
    values, thresholds = np.asarray(X[rows, tree.feature[nodes]]).ravel(), tree.threshold[nodes]
    tied, above = _rounded(values) == _rounded(thresholds), values > thresholds
    tree.tie_branch[nodes[tied & above]] = 1
    tree.tie_branch[np.intersect1d(nodes[tied & above], nodes[tied & ~above])] = BOTH
    return tree


def _shifted_leaves(tree: Tree, X: Matrix, direction: int) -> np.ndarray:
    """The leaves if each threshold moves up or down, past all values that round as it does."""
    single, shifted = np.finfo(np.float32), copy(tree)
    sizes = np.abs(tree.threshold).clip(single.tiny, single.max)
    shifted.threshold = tree.threshold + direction * single.eps * sizes
    if not isinstance(X, SeparateColumns):
        return shifted.apply(X)
    step = 1 + CELLS_A_BLOCK // X.shape[1]
    return np.concatenate([shifted.apply(X[i : i + step]) for i in range(0, len(X), step)])


def _rounded(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
