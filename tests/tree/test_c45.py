import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tree.c45_oracle import Oracle, assert_matches
from tree.oracles import assert_same_tree

from sklin.tree import C45Classifier, export_text


def random_problem(seed):
    """Two numeric and three nominal columns, often with missing values or weights."""
    rng = np.random.default_rng(seed)
    n, n_levels = rng.integers(20, 120), np.array([0, 3, 0, 2, 7])
    X = np.column_stack([rng.permutation(np.arange(n) % (k or 12)) for k in n_levels]).astype(float)
    signal = X[:, 0] / 4 + (X[:, 1] == 1) * 2 - X[:, 3] * X[:, 2] / 4 + X[:, 4] % 2
    signal += rng.normal(size=n) * rng.choice([0.3, 1])
    y = np.searchsorted(np.quantile(signal, [0.4, 0.7][: 1 + seed % 2]), signal)
    X[12:][rng.random((n - 12, 5)) < rng.choice([0, 0.05, 0.3])] = np.nan
    for j in n_levels.nonzero()[0]:
        X[: n_levels[j], j] = np.arange(n_levels[j])
    w = [np.ones(n), rng.integers(1, 30, n) * 1.0, rng.lognormal(size=n)][seed % 3]
    return X, y, w, n_levels


@pytest.mark.parametrize("seed", range(24))
def test_against_the_rules(seed):
    X, y, w, n_levels = random_problem(seed)
    least, confidence = [(2, 0.25), (1, 0.5), (4, 0.1), (2, 0.25)][seed % 4]
    oracle = Oracle(X, y, n_levels, least, confidence)
    model = C45Classifier(min_samples_leaf=least, confidence=confidence)
    model.set_params(categorical_features=n_levels > 0, pruning=None)
    expected = oracle.collapse(oracle.grow(w))
    assert_matches(model.fit(X, y, w).tree_, expected)
    expected = oracle.prune(expected, w)
    assert_matches(model.set_params(pruning="ebp").fit(X, y, w).tree_, expected)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    assert_allclose(
        model.predict_proba(X), [oracle.probabilities(expected, x) for x in X], atol=1e-9
    )


@pytest.mark.parametrize("unit", [1, 2.0**-600, 2.0**600])
def test_threshold_is_a_value_of_the_whole_table(unit):
    X = pd.DataFrame({"sunny": [True] * 5 + [False] * 9})
    X["humidity"] = np.array([70, 70, 85, 90, 95, 75, 78, 80, 86, 90, 91, 95, 96, 96]) * unit
    model = C45Classifier().fit(X, [1, 1, 0, 0, 0] + [1] * 9)
    assert_array_equal(model.tree_.feature[model.tree_.feature >= 0], [0, 1])
    assert model.tree_.threshold.max() == 75 * unit


def test_neighbouring_floats_are_parted():
    x = (1 + np.arange(40) * 2.0**-52)[:, None]
    assert_array_equal(C45Classifier().fit(x, np.arange(40) // 10).predict(x), np.arange(40) // 10)


def test_a_missing_value_takes_every_branch():
    X = pd.DataFrame({"group": ["a"] * 12 + ["b"] * 8 + [None]})
    model = C45Classifier().fit(X, [1] * 9 + [0] * 3 + [1] + [0] * 7 + [1])
    assert_allclose(model.tree_.weighted_n_node_samples, [21, 12.6, 8.4])
    assert_array_equal(model.tree_.n_node_samples, [21, 13, 9])
    strangers = pd.DataFrame({"group": [None, "new"]})
    assert_allclose(model.predict_proba(strangers), [[10 / 21, 11 / 21]] * 2)
    assert_array_equal(model.apply(strangers), [1, 1])


def categories(values, levels, **options):
    return pd.DataFrame({"c": pd.Categorical(values, levels, **options)})


@pytest.mark.parametrize(
    "store",
    [
        categories,
        lambda values, levels: categories(values, levels, ordered=True),
        lambda values, levels: categories([ord(v) for v in values], [ord(v) for v in levels]),
        lambda values, levels: pl.DataFrame({"c": pl.Series(values, dtype=pl.Enum(levels))}),
    ],
)
def test_declared_levels_are_branches(store):
    model = C45Classifier().fit(store(list("aaaaazzzz"), list("zma")), [0] * 5 + [1] * 4)
    assert_array_equal(model.tree_.n_node_samples, [9, 4, 0, 5])
    assert_allclose(model.predict_proba(store(["m"], list("amz"))), [[5 / 9, 4 / 9]])


def test_the_first_declared_class_wins_a_tie():
    X, y = np.zeros((4, 1)), pd.Categorical(["no", "yes"] * 2, ["maybe", "yes", "no"])
    model = C45Classifier().fit(X, y)
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.predict(X).tolist() == ["yes"] * 4
    assert export_text(model) == "|--- class: yes\n"
    assert C45Classifier().fit(X, list(y)).predict(X).tolist() == ["no"] * 4


def test_declared_classes_lower_the_least_side():
    x, y = np.arange(200.0)[:, None], (np.arange(200) < 6) * 1
    assert C45Classifier(pruning=None).fit(x, y).tree_.threshold[0] == 9
    assert C45Classifier(pruning=None).fit(x, pd.Categorical(y, range(4))).tree_.threshold[0] == 5


def test_a_numeric_split_needs_enough_rows():
    x, y = np.array([[0], [0], [1], [1], [np.nan], [np.nan]]), [0, 0, 1, 1, 0, 1]
    assert C45Classifier(pruning=None).fit(x, y, [5] * 6).get_n_leaves() == 2
    assert C45Classifier(pruning=None).fit(x[1:], y[1:], [5] * 5).get_n_leaves() == 1


def test_epsilon_bounds_the_gain_ratio():
    X = pd.DataFrame({"group": np.repeat(["boy", "girl"], [12, 8])})
    y = np.repeat([1, 0, 1, 0], [9, 3, 1, 7])
    assert [C45Classifier(epsilon=e).fit(X, y).get_n_leaves() for e in (0.30, 0.31)] == [2, 1]


@pytest.mark.parametrize("named", [["code"], [1], [False, True, False], np.array([0, 1, 0], bool)])
def test_named_columns_join_the_typed_ones(named):
    X = pd.DataFrame({"flag": [True, False], "code": [3, 4], "size": [1, 2]})
    model = C45Classifier(categorical_features=named).fit(X, [0, 1])
    assert_array_equal(model.is_categorical_, [True, True, False])


def test_whole_weights_are_repetition():
    X, y, _, n_levels = random_problem(4)
    w = np.random.default_rng(0).integers(1, 3, len(y))
    weighted = C45Classifier(categorical_features=n_levels > 0).fit(X, y, w)
    repeated = C45Classifier(categorical_features=n_levels > 0).fit(X.repeat(w, 0), y.repeat(w))
    assert weighted.get_depth() > 1
    assert_same_tree(weighted, repeated, exactly=False)


def test_weights_that_sum_to_one_get_a_warning():
    with pytest.warns(UserWarning, match="add up to 1"):
        C45Classifier().fit(np.eye(10), np.arange(10) % 2, np.full(10, 0.1))


def test_a_deep_tree():
    x = np.arange(36_000.0)[:, None]
    y = x[:, 0] // 30 % 2
    model = C45Classifier().fit(x, y)
    assert model.get_depth() == 1199
    assert_array_equal(model.predict(x[::50]), y[::50])
    assert_allclose(model.predict_proba([[np.nan]]), [[0.5, 0.5]])
