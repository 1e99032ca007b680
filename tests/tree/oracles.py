"""Plain and slow statements of what a tree must do, for the tests to compare with."""

from itertools import combinations

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy

from sklin.tree import DecisionTreeClassifier, DecisionTreeRegressor

CLASSIFYING = ["gini", "entropy"]
CRITERIA = [*CLASSIFYING, "squared_error", "poisson", "absolute_error", "quantile"]
QUANTILE = 0.3


def make_tree(criterion, **parameters):
    parameters.setdefault("random_state", 0)
    if criterion in CLASSIFYING:
        return DecisionTreeClassifier(criterion=criterion, **parameters)
    return DecisionTreeRegressor(criterion=criterion, quantile=QUANTILE, **parameters)


def make_targets(criterion, signal, rng, n_classes=3):
    noisy = np.nan_to_num(signal) + rng.normal(size=signal.shape)
    if criterion in CLASSIFYING:
        return np.searchsorted(np.quantile(noisy, np.arange(1, n_classes) / n_classes), noisy)
    return np.abs(noisy).round(1) + (criterion == "poisson") * (noisy == noisy.max())


def mixed_table(n, rng, missing=0.1):
    """Continuous, few-valued, mostly zero, mostly seven and constant columns."""
    X = rng.normal(size=(n, 8))
    X[:, 1] = rng.integers(-3, 4, n)
    X[:, 2] *= rng.random(n) < 0.1
    X[:, 3] = np.where(rng.random(n) < 0.9, 7, rng.integers(0, 15, n))
    X[:, 4] = rng.integers(2, size=n)
    X[:, 5] = 1.5
    X[:, 6] = X[:, 6].round(1)
    X[:, :3][rng.random((n, 3)) < missing] = np.nan
    return X, np.nan_to_num(X) @ [1, 0.3, 2, 0.3, 1, 0, 0.5, 0] - 2


def loss(criterion, y, w):
    """The weight times the impurity of a set of rows, averaged over the outputs."""
    if y.ndim == 2:
        return np.mean([loss(criterion, column, w) for column in y.T])
    if criterion in CLASSIFYING:
        p = np.bincount(y, w) / w.sum()
        return w.sum() * (1 - p @ p if criterion == "gini" else -xlogy(p, p).sum() / np.log(2))
    mean = w @ y / w.sum()
    if criterion == "squared_error":
        return w @ (y - mean) ** 2
    if criterion == "poisson":
        return w @ xlogy(y, y / mean) if mean > 0 else np.inf
    errors = y - np.unique(y)[:, None]
    if criterion == "absolute_error":
        return (np.abs(errors) @ w).min()
    return (np.maximum(QUANTILE * errors, (QUANTILE - 1) * errors) @ w).min()


def partitions(x, nominal):
    """Every mask that a split on one column can give."""
    missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if nominal:
        sizes = range(len(values) + 1)
        known = [np.isin(x, subset) for size in sizes for subset in combinations(values, size)]
        return known
    known = [x <= value for value in values]
    return known + [mask | missing for mask in known] if missing.any() else known


def least_split_loss(criterion, X, y, w, nominal=(), min_leaf=1, min_weight=0):
    losses = [
        loss(criterion, y[left], w[left]) + loss(criterion, y[~left], w[~left])
        for j, x in enumerate(X.T)
        for left in partitions(x, j in nominal)
        if min(left.sum(), (~left).sum()) >= min_leaf
        and min(w[left].sum(), w[~left].sum()) >= min_weight * (1 - 1e-12)
    ]
    return min(losses, default=np.inf)


def assert_greedy(model, X, y, w, nominal=(), nodes=None):
    """Each node describes its rows, and has their best split or none to make."""
    tree, criterion = model.tree_, model.criterion
    visits = model.decision_path(X).tocsc()
    risks = tree.impurity * tree.weighted_n_node_samples
    limits = model.min_samples_leaf, model.min_weight_fraction_leaf * w.sum()
    for node in range(tree.node_count) if nodes is None else nodes:
        rows = visits.indices[visits.indptr[node] : visits.indptr[node + 1]]
        rows = rows[w[rows] > 0]
        assert tree.n_node_samples[node] == len(rows)
        assert_allclose(risks[node], loss(criterion, y[rows], w[rows]), atol=1e-9)
        if tree.depths[node] == model.max_depth or (y[rows] == y[rows[0]]).all():
            assert len(tree.children_of(node)) == 0
            continue
        best = least_split_loss(criterion, X[rows], y[rows], w[rows], nominal, *limits)
        children = tree.children_of(node)
        assert_allclose(risks[children].sum() if len(children) else np.inf, best, atol=1e-8)


def assert_same_tree(first, second, exactly=True):
    """`exactly` is bit for bit; otherwise the splits must be the same and the values near."""
    first, second = first.tree_.__getstate__(), second.tree_.__getstate__()
    for name in first:
        if exactly or name not in (
            "n_node_samples",
            "weighted_n_node_samples",
            "impurity",
            "value",
        ):
            assert_array_equal(first[name], second[name], name)
        elif name in ("impurity", "value"):
            assert_allclose(first[name], second[name], atol=1e-9, err_msg=name)
