import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from tree.c45_oracle import Node, Oracle, assert_matches
from tree.oracles import assert_same_tree

from sklin._solvers.tree import multiway
from sklin.tree import ID3Classifier, export_rules


def by_the_book(oracle, w, unused):
    node = Node(oracle.counts(w))
    if np.count_nonzero(node.counts) > 1 and unused:
        gains = np.array([oracle.gain(w, oracle.sides(j, None)) for j in unused])
        if gains.max() >= 1e-6:
            node.feature = unused[np.argmax(gains > gains.max() - 1e-12)]
            rest = [j for j in unused if j != node.feature]
            node.children = [by_the_book(oracle, part, rest) for part in oracle.divide(w, node)]
    return node


@pytest.mark.parametrize("seed", range(8))
def test_against_the_rules(seed):
    rng, n_levels = np.random.default_rng(seed), np.array([2, 3, 3, 5, 2])
    X = np.column_stack([rng.permutation(np.arange(90) % k) for k in n_levels]).astype(float)
    y = (X[:, 0] + X[:, 3] + (rng.random(90) < 0.3)).astype(int) % (2 + seed % 3)
    w = rng.lognormal(size=90) * 1e-9 if seed % 2 else np.ones(90)
    expected = by_the_book(Oracle(X, y, n_levels), w, list(range(5)))
    assert_matches(ID3Classifier().fit(X - 1, y, w).tree_, expected)


def test_epsilon_bounds_the_gain():
    X = np.repeat([["boy"], ["girl"]], [12, 8], axis=0)
    y = np.repeat([1, 0, 1, 0], [9, 3, 1, 7])
    assert [ID3Classifier(epsilon=e).fit(X, y).get_n_leaves() for e in (0.29, 0.30)] == [2, 1]


def test_exclusive_or_needs_an_epsilon_of_zero():
    X, y = [[7, 0, 0], [7, 0, 1], [7, 1, 0], [7, 1, 1]], [0, 1, 1, 0]
    assert ID3Classifier().fit(X, y).get_depth() == 0
    assert ID3Classifier(epsilon=0).fit(X, y).get_depth() == 2


def test_fractions_are_cut_at_quantiles():
    x = np.arange(-6, 6)[:, None] / 2
    model = ID3Classifier(n_bins=3).fit(x, np.repeat(list("abc"), 4))
    assert_array_equal(model.bin_edges_[0], [-1.25, 0.75])
    assert model.predict([[-99], [-1.25], [-1.2], [0.75], [99]]).tolist() == list("aabbc")
    conditions = [
        rule.split(" then")[0] for rule in export_rules(model, feature_names=["x"]).splitlines()
    ]
    assert conditions == ["if x = (-inf, -1.25]", "if x = (-1.25, 0.75]", "if x = (0.75, inf)"]


def test_times_are_cut_and_whole_numbers_are_not():
    X = pd.DataFrame({"day": pd.date_range("2020", periods=8), "number": np.arange(8.0)})
    model = ID3Classifier(n_bins=2).fit(X, np.arange(8) // 4)
    assert model.categories_[0].tolist() == ["(-inf, 2020-01-04 12:00]", "(2020-01-04 12:00, inf)"]
    assert model.categories_[1].tolist() == list(range(8))
    assert model.bin_edges_[1] is None
    assert_array_equal(model.predict(X), np.arange(8) // 4)


def test_large_whole_numbers_stay_apart():
    X = pd.DataFrame({"id": 2**60 + np.arange(4)})
    for table in X, X.to_numpy(), pl.from_pandas(X):
        assert_array_equal(ID3Classifier().fit(table, [0, 1, 0, 1]).predict(table), [0, 1, 0, 1])


@pytest.mark.parametrize(("levels", "new"), [(["a", "b"], "c"), ([1, 5], 3), ([1, 5], 0)])
def test_a_new_level_takes_every_branch(levels, new):
    model = ID3Classifier().fit(pd.DataFrame({"c": np.repeat(levels, [3, 1])}), [0, 0, 0, 1])
    assert_allclose(model.predict_proba(pd.DataFrame({"c": [new]})), [[0.75, 0.25]])


@pytest.mark.parametrize("store", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("values", [["a", "b"], [1, 2], [0.5, 1.5], [True, False]])
def test_missing_values_point_to_c45(values, store):
    incomplete = store({"other": [1, 2], "c": [values[0], None]})
    model = ID3Classifier().fit(store({"other": [1, 2], "c": values}), [0, 1])
    for call in lambda: model.fit(incomplete, [0, 1]), lambda: model.predict(incomplete):
        with pytest.raises(ValueError, match=r"'c'.*C45Classifier"):
            call()


def test_weights_are_repetition():
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(200, 3)), rng.integers(3, size=200), rng.integers(4, size=200)
    repeated = ID3Classifier().fit(X.repeat(w, 0), y.repeat(w))
    assert_same_tree(ID3Classifier().fit(X, y, w), repeated, exactly=False)


def test_sparse_rows_get_the_level_of_zero():
    model = ID3Classifier(n_bins=2).fit([[-2.5], [-1.5], [0.5], [1.5]], [0, 0, 1, 1])
    assert_array_equal(model.predict(sp.csr_array([[0], [-3]])), [1, 0])


def test_too_many_nodes_are_refused(monkeypatch):
    monkeypatch.setattr(multiway, "MOST_NODES", 50)
    with pytest.raises(ValueError, match="column 0 has 100"):
        ID3Classifier().fit(np.arange(100)[:, None], np.arange(100) % 2)
