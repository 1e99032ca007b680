import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from every_estimator import make, table
from numpy.testing import assert_allclose, assert_array_equal

GROWERS = [
    ("DecisionTreeClassifier", {}),
    ("DecisionTreeClassifier", {"max_bins": 16}),
    ("DecisionTreeClassifier", {"pruning": "ebp"}),
    ("DecisionTreeClassifier", {"pruning": "rep"}),
    ("ExtraTreeClassifier", {}),
    ("C45Classifier", {}),
]


def rounding_merges_a_split(model, X):
    """By brute force over the rows that reach each node."""
    tree, paths = model.tree_, model.decision_path(X).toarray() > 0
    for node in np.flatnonzero(tree.feature >= 0):
        values = X[paths[:, node], tree.feature[node]].astype(float)
        right, rounded = values > tree.threshold[node], values.astype(np.float32)
        if np.intersect1d(rounded[right], rounded[~right]).size:
            return True
    return False


@pytest.mark.parametrize(("name", "params"), GROWERS)
@pytest.mark.parametrize("form", [np.asarray, sp.csc_array, np.float32])
def test_rounded_rows_go_the_same_way_or_the_tree_is_refused(name, params, form):
    """Values lie about one float32 step apart, so that thresholds often tie with them."""
    refused = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        levels = rng.choice([-1, 1]) * (1 + 2.0**-23 * rng.uniform(0, 8, 6))
        codes = rng.integers(6, size=(60, 2))
        X, y = levels[codes], (codes[:, 0] + (codes[:, 1] > 2)) % 2
        X = X.astype(np.float32) if form is np.float32 else X
        model = make(name, **params).fit(form(X), y)
        refused.append(rounding_merges_a_split(model, X))
        if refused[-1]:
            with pytest.raises(ValueError, match="equal in float32"):
                model.to_sklearn()
        else:
            assert_array_equal(model.to_sklearn().apply(X), model.apply(X))
    assert not all(refused)
    assert any(refused) == (form is not np.float32)


@pytest.mark.parametrize("params", [{}, {"max_bins": 64}])
def test_a_long_frame_of_few_values(params):
    codes = np.random.default_rng(0).integers(4, size=20_000)
    X = pd.DataFrame({"near": (1 + 2.0**-23 * np.array([0.4, 0.7, 2, 2.6]))[codes], "zero": 0})
    model = make("DecisionTreeRegressor", **params).fit(X, codes)
    assert_array_equal(model.to_sklearn().predict(X), codes)


def test_float32_rows_of_any_value_follow_a_tree_that_was_fitted_on_float32():
    X, y = table("DecisionTreeRegressor")
    model = make("DecisionTreeRegressor").fit(np.float32(X / 3), y)
    on_thresholds = np.float32(model.tree_.threshold)[:, None].repeat(5, 1)
    assert_array_equal(model.to_sklearn().apply(on_thresholds), model.apply(on_thresholds))


def test_missing_values_weights_and_importances():
    X, y = table("DecisionTreeRegressor")
    X[y > 1, 0] = np.nan
    model = make("DecisionTreeRegressor").fit(X, y, np.arange(len(y)) % 3 + 0.5)
    X[::2, 1] = np.nan
    assert_array_equal(model.to_sklearn().predict(X), model.predict(X))
    assert_allclose(model.to_sklearn().feature_importances_, model.feature_importances_)


def test_c45_keeps_its_tie_break():
    y = pd.Series(pd.Categorical(list("abab"), ["b", "a"]))
    model = make("C45Classifier").fit(np.zeros((4, 1)), y)
    assert list(model.to_sklearn().predict([[0]])) == list(model.predict([[0]])) == ["b"]


@pytest.mark.parametrize(
    ("name", "column", "reason"),
    [
        ("DecisionTreeClassifier", list("xyz") * 4, "'x' is split as categorical"),
        ("DecisionTreeClassifier", pd.date_range("2020", periods=12), "'x' holds dates"),
        ("DecisionTreeClassifier", 1.7e9 + np.arange(12), "'x' at 17000.* equal in float32"),
        ("ID3Classifier", [0, 1, 2] * 4, "two ways"),
        ("C45Classifier", [np.nan, 1, 2] + [0, 1, 2] * 3, "missing values"),
    ],
)
def test_refusals_give_the_reason(name, column, reason):
    model = make(name).fit(pd.DataFrame({"x": column}), [0, 1, 2] * 4)
    with pytest.raises(ValueError, match=reason):
        model.to_sklearn()
