"""The pruning path against the textbook algorithm, and its cross-validation against refits."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance
from sklearn.model_selection import GroupKFold, KFold
from tree.oracles import CRITERIA, QUANTILE, assert_same_tree, make_targets, make_tree, mixed_table

from sklin.tree import DecisionTreeClassifierCV, DecisionTreeRegressorCV

LOSSES = {
    "gini": lambda y, predicted: y != predicted,
    "squared_error": lambda y, predicted: (y - predicted) ** 2,
    "absolute_error": lambda y, predicted: np.abs(y - predicted),
    "quantile": np.vectorize(
        lambda y, predicted: mean_pinball_loss([y], [predicted], alpha=QUANTILE)
    ),
    "poisson": np.vectorize(lambda y, predicted: mean_poisson_deviance([y], [predicted]) / 2),
}


def least_cost(tree, alpha):
    """The least impurity plus alpha a leaf of any subtree, and the fewest leaves that reach it."""
    cost, leaves = tree.risks() + alpha, np.ones(tree.node_count, int)
    for node in np.flatnonzero(tree.n_children)[::-1]:
        children = tree.children_of(node)
        if cost[children].sum() < cost[node] - 1e-13:
            cost[node], leaves[node] = cost[children].sum(), leaves[children].sum()
    return cost[0], leaves[0]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_path_lists_the_optimal_subtrees(criterion):
    rng = np.random.default_rng(0)
    X, signal = mixed_table(120, rng)
    y, model = make_targets(criterion, signal, rng), make_tree(criterion, categorical_features=[1])
    path, full = model.cost_complexity_pruning_path(X, y), model.fit(X, y).tree_
    assert path.ccp_alphas[0] == 0 and path.n_leaves[0] == full.n_leaves and path.n_leaves[-1] == 1
    assert (np.diff(path.ccp_alphas) > 1e-12).all()
    for k, alpha in enumerate(path.ccp_alphas[1:], 1):
        cost, leaves = least_cost(full, alpha)
        assert leaves == path.n_leaves[k] < least_cost(full, alpha * (1 - 1e-6))[1]
        assert_allclose(path.impurities[k] + alpha * leaves, cost)
        pruned = model.set_params(ccp_alpha=alpha).fit(X, y).tree_
        assert pruned.n_leaves == leaves
        visits = np.bincount(model.apply(X), minlength=pruned.node_count)
        assert_array_equal(visits, pruned.n_node_samples * (pruned.n_children == 0))


def test_worked_example():
    X, y = np.repeat([[0], [1]], [12, 8], axis=0), np.repeat([0, 1, 0, 1], [9, 3, 1, 7])
    path = make_tree("gini").cost_complexity_pruning_path(X, y)
    assert_allclose([path.ccp_alphas, path.impurities], [[0, 0.1875], [0.3125, 0.5]])


def cross_validated(criterion, **parameters):
    if criterion == "gini":
        return DecisionTreeClassifierCV(random_state=0, **parameters)
    return DecisionTreeRegressorCV(
        criterion=criterion, quantile=QUANTILE, random_state=0, **parameters
    )


@pytest.mark.parametrize("criterion", LOSSES)
@pytest.mark.parametrize("weighted", [False, True])
def test_curve_is_that_of_refitted_trees(criterion, weighted):
    rng = np.random.default_rng(1)
    X, signal = mixed_table(60, rng)
    y, w = make_targets(criterion, signal, rng), rng.uniform(1, 1 + weighted, 60)
    folds = list(KFold(3).split(X))
    model = cross_validated(criterion, cv=folds, max_depth=3).fit(X, y, w)
    for k, alpha in enumerate(model.ccp_alphas_):
        tree = make_tree(criterion, ccp_alpha=alpha, max_depth=3)
        predicted = [
            tree.fit(X[train], y[train], w[train]).predict(X[test]) for train, test in folds
        ]
        losses = LOSSES[criterion](y, np.concatenate(predicted))
        mean = np.average(losses, weights=w)
        assert_allclose(model.cv_loss_[k], mean)
        assert_allclose(model.cv_se_[k], np.linalg.norm(w * (losses - mean)) / w.sum())
        assert_allclose(model.loss_path_[k, 0], np.average(losses[:20], weights=w[:20]))
        assert tree.fit(X, y, w).get_n_leaves() == model.n_leaves_path_[k]
    assert_same_tree(model, tree.set_params(ccp_alpha=model.ccp_alpha_).fit(X, y, w))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_rules(criterion):
    rng = np.random.default_rng(2)
    X, signal = mixed_table(1500, rng, missing=0)
    y, groups = make_targets(criterion, signal, rng), np.arange(1500) % 7
    least = cross_validated(criterion, cv=GroupKFold(4)).fit(X, y, groups=groups)
    simple = cross_validated(criterion, cv=GroupKFold(4), rule="1se").fit(
        sp.csr_array(X), y, groups=groups
    )
    assert_array_equal(least.cv_loss_, simple.cv_loss_)
    best, loss = least.best_index_, least.cv_loss_
    assert loss[best] == pytest.approx(loss.min())
    assert simple.best_index_ == np.flatnonzero(loss <= loss[best] + least.cv_se_[best])[-1]
    assert 1 < simple.get_n_leaves() < least.get_n_leaves() < least.n_leaves_path_[0]


def test_a_constant_target_has_one_candidate():
    model = DecisionTreeRegressorCV().fit(np.arange(10.0)[:, None], np.ones(10))
    assert model.get_n_leaves() == 1
    assert_array_equal(model.cv_loss_, [0])
