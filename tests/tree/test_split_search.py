"""Every criterion against brute force, and against scikit-learn."""

import numpy as np
import pytest
import sklearn.tree
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tree.oracles import CRITERIA, assert_greedy, make_targets, make_tree, mixed_table

from sklin.tree import DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "whole": lambda rng, n: np.r_[1.0, rng.integers(0, 4, n - 1)],
    "real": lambda rng, n: rng.lognormal(size=n),
}


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 24),
    weights=st.sampled_from(list(WEIGHTS)),
    missing=st.sampled_from([0, 0.3]),
    n_classes=st.integers(2, 4),
    min_leaf=st.sampled_from([1, 1, 3]),
    min_weight=st.sampled_from([0, 0, 0.1]),
)
def test_every_split_is_the_best(
    criterion, seed, n, weights, missing, n_classes, min_leaf, min_weight
):
    rng = np.random.default_rng(seed)
    X, signal = mixed_table(n, rng, missing)
    y, w = make_targets(criterion, signal, rng, n_classes), WEIGHTS[weights](rng, n)
    y[0] += criterion == "poisson"
    model = make_tree(criterion, min_samples_leaf=min_leaf, min_weight_fraction_leaf=min_weight)
    assert_greedy(model.fit(X, y, w), X, y, w)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weights", ["none", "real"])
def test_several_outputs(criterion, weights):
    rng = np.random.default_rng(0)
    X, signal = mixed_table(30, rng)
    y = np.column_stack([make_targets(criterion, s * signal, rng, 3 + s) for s in (1, -1, 0)])
    y = y + (criterion == "poisson")
    w = WEIGHTS[weights](rng, 30)
    assert_greedy(make_tree(criterion, max_depth=3).fit(X, y, w), X, y, w)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("weights", ["none", "real"])
def test_counted_features_in_a_large_table(criterion, weights):
    rng = np.random.default_rng(1)
    X, signal = mixed_table(3000, rng)
    X = X[:, 1:6].round()
    y, w = make_targets(criterion, signal, rng), WEIGHTS[weights](rng, 3000)
    model = make_tree(criterion).fit(X, y, w)
    assert_greedy(model, X, y, w, nodes=[0, 1, 2, *rng.choice(model.tree_.node_count, 30)])


@pytest.mark.parametrize(
    "criterion, parameters",
    [
        ("gini", {"max_depth": 4}),
        ("entropy", {"max_leaf_nodes": 15}),
        ("gini", {"min_impurity_decrease": 0.004, "class_weight": {0: 2.5}}),
        ("entropy", {"min_impurity_decrease": 0.01}),
        ("squared_error", {"min_samples_leaf": 0.02, "min_samples_split": 90}),
        ("squared_error", {"max_leaf_nodes": 30, "max_depth": 6, "min_samples_leaf": 10}),
        ("squared_error", {"ccp_alpha": 0.01, "min_samples_leaf": 10}),
        ("squared_error", {"monotonic_cst": [1, -1, 0, 0], "min_samples_leaf": 20}),
        ("poisson", {"min_impurity_decrease": 0.003, "min_weight_fraction_leaf": 0.01}),
        ("absolute_error", {"min_impurity_decrease": 0.005, "min_samples_leaf": 20}),
    ],
)
def test_same_tree_as_scikit_learn(criterion, parameters):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(1500, 4)).astype(np.float32)
    y = make_targets(criterion, X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3], rng)
    y = y + rng.random(1500) if y.dtype == float else y
    X[rng.random(1500) < 0.1, 2] = np.nan
    w = rng.uniform(0.5, 2, 1500)
    ours = make_tree(criterion, **parameters).fit(X, y, w)
    theirs = getattr(sklearn.tree, type(ours).__name__)(criterion=criterion, **parameters).fit(
        X, y, w
    )
    for name in ("children_left", "children_right", "feature", "n_node_samples"):
        assert_array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name))
    for name in ("threshold", "impurity", "value", "weighted_n_node_samples"):
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
    assert_allclose(ours.predict(X), theirs.predict(X))


def test_quantile_leaves_predict_their_quantile():
    rng = np.random.default_rng(3)
    X, y = rng.integers(3, size=(300, 1)), rng.exponential(size=300)
    model = DecisionTreeRegressor(criterion="quantile", quantile=0.9).fit(X, y)
    expected = [np.quantile(y[X[:, 0] == v], 0.9, method="averaged_inverted_cdf") for v in range(3)]
    assert_allclose(model.predict([[0], [1], [2]]), expected)


def test_the_seed_chooses_among_equal_splits():
    X = np.repeat(np.arange(6.0)[:, None], 3, axis=1) * [1, -1, 0.1]
    y = [0.1, 0.3, 0.2, 1.7, 1.9, 1.3]
    roots = [
        make_tree("squared_error", random_state=s).fit(X, y).tree_.feature[0] for s in range(60)
    ]
    assert np.bincount(roots).min() >= 10


@pytest.mark.parametrize("n_features", [6, 30])
def test_max_features_draws_evenly_and_goes_on_when_it_must(n_features):
    X, y = np.random.default_rng(4).normal(size=(20, n_features)), np.arange(20) % 2
    X[:, 3:] = 0
    models = [make_tree("gini", max_features=1, random_state=s).fit(X, y) for s in range(90)]
    assert np.bincount([model.tree_.feature[0] for model in models]).min() >= 15
    assert all(model.score(X, y) == 1 for model in models)


def test_random_thresholds_are_uniform_between_the_extremes():
    X, y = np.array([[2.0], [2.1], [2.2], [6.0]]), [0, 1, 0, 1]
    drawn = [ExtraTreeClassifier(random_state=s).fit(X, y).tree_.threshold[0] for s in range(200)]
    assert_allclose(np.quantile(drawn, [0, 0.25, 0.5, 0.75, 1]), [2, 3, 4, 5, 6], atol=0.35)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("parameters", [{}, {"splitter": "random"}, {"max_bins": 16}])
def test_monotonic_constraints_hold(criterion, parameters):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(400, 3))
    y = make_targets(criterion, 3 + X[:, 0] + 2 * np.sin(3 * X[:, 0]) - X[:, 1], rng, 2)
    X[rng.random(X.shape) < 0.2] = np.nan
    model = make_tree(criterion, monotonic_cst=[1, -1, 0], **parameters).fit(X, y)
    predict = getattr(model, "predict_proba", model.predict)
    for step in ([0.3, 0, 0], [0, -0.3, 0]):
        change = (predict(X + step) - predict(X)).reshape(400, -1)[:, -1]
        assert change.min() >= 0 < change.max()


def test_random_trees_grow_until_pure():
    rng = np.random.default_rng(6)
    X, y = mixed_table(500, rng)
    y += rng.random(500)
    assert_array_equal(ExtraTreeRegressor(random_state=0).fit(X, y).predict(X), y)
