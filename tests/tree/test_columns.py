"""Strings, categories and dates: how they are read, and how they are split."""

import datetime
import gzip
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tree.oracles import CRITERIA, assert_greedy, assert_same_tree, loss, make_targets, make_tree

from sklin.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

COLOURS = ["red", "green", None, "blue", "red", "grey", "green", None, "blue", "grey"]
SCORES = [1.0, 5, 9, 1, 1, 5, 5, 9, 1, 5]


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    n_levels=st.integers(2, 7),
    n_classes=st.integers(2, 4),
    weighted=st.booleans(),
)
def test_subsets_are_the_best(criterion, seed, n_levels, n_classes, weighted):
    rng = np.random.default_rng(seed)
    levels = rng.integers(n_levels + 1, size=80)
    X = np.where(levels < n_levels, 3.0 * levels, np.nan)[:, None]
    y = make_targets(criterion, rng.normal(size=n_levels + 1)[levels], rng, n_classes)
    y = y + (criterion == "poisson")
    w = rng.lognormal(size=80) if weighted else np.ones(80)
    model = make_tree(criterion, categorical_features=[0], max_depth=2).fit(X, y, w)
    assert_greedy(model, X, y, w, nominal=[0])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_levels", [40, 3000])
def test_many_levels(criterion, n_levels):
    rng = np.random.default_rng(0)
    levels = rng.integers(n_levels, size=6000)
    y = 1 + rng.integers(4, size=n_levels)[levels]
    X = pd.DataFrame({"id": [f"k{level}" for level in levels]})
    model = make_tree(criterion).fit(X, y)
    assert model.get_n_leaves() == 4
    assert_array_equal(model.predict(X), y)
    assert_allclose(model.tree_.impurity[0] * 6000, loss(criterion, y, np.ones(6000)))


@pytest.mark.parametrize(
    "store",
    [
        lambda c: pd.DataFrame({"c": c}, dtype=object),
        lambda c: pd.DataFrame({"c": c}, dtype="string"),
        lambda c: pd.DataFrame({"c": c}).convert_dtypes(dtype_backend="pyarrow"),
        lambda c: pd.DataFrame(
            {"c": pd.Categorical(c, ["unused", "red", "grey", "green", "blue"])}
        ),
        lambda c: pl.DataFrame({"c": c}),
        lambda c: pl.DataFrame({"c": c}, schema={"c": pl.Categorical}),
    ],
)
def test_levels_are_matched_by_value(store):
    clean = DecisionTreeRegressor(random_state=0).fit(pd.DataFrame({"c": COLOURS}), SCORES)
    model = DecisionTreeRegressor(random_state=0).fit(store(COLOURS), SCORES)
    assert_same_tree(clean, model)
    assert model.categories_[0].tolist() == ["blue", "green", "grey", "red"]
    assert_array_equal(clean.predict(store(["grey", "unused", "red", None])), [5, 9, 1, 9])
    assert_array_equal(clean.predict(pd.DataFrame({"c": [np.nan]})), [9])


def test_arrays_of_objects_may_hold_strings():
    X = np.array([COLOURS, range(10)], object).T
    model = ExtraTreeRegressor(random_state=0).fit(X, SCORES)
    assert model.is_categorical_.tolist() == [True, False]
    assert_array_equal(model.predict(X.tolist()), SCORES)


@pytest.mark.parametrize("named", [["n"], [1], [-1], [False, True], np.array([1])])
@pytest.mark.parametrize("dtype", ["int64", "Int8", "float32", "category"])
def test_numbers_are_numeric_unless_named(named, dtype):
    X = pd.DataFrame({"flag": [True] * 3, "n": pd.Series([10, 20, 30], dtype=dtype)})
    assert DecisionTreeClassifier().fit(X, [0, 1, 0]).get_n_leaves() == 3
    model = DecisionTreeClassifier(categorical_features=named).fit(X, [0, 1, 0])
    assert model.get_n_leaves() == 2
    assert_array_equal(
        model.predict(pl.DataFrame({"flag": [True, None], "n": [20.0, 21.0]})), [1, 0]
    )


@pytest.mark.parametrize(
    "store",
    [
        lambda c, order: pd.DataFrame({"c": pd.Categorical(c, order, ordered=True)}),
        lambda c, order: pl.DataFrame({"c": c}, schema={"c": pl.Enum(order)}),
    ],
)
def test_ordered_categories_split_in_order(store):
    sizes = ["small", "medium", "large", "huge"]
    model = DecisionTreeClassifier().fit(store(sizes[:3], sizes), [0, 1, 2])
    assert_array_equal(model.predict(store(sizes, sizes[::-1])), [0, 1, 2, 2])
    assert DecisionTreeClassifier().fit(store(sizes[:3], sizes), [0, 1, 0]).get_n_leaves() == 3


@pytest.mark.parametrize(
    "store",
    [
        lambda t: pd.DataFrame({"t": t.as_unit("s")}),
        lambda t: pd.DataFrame({"t": t.as_unit("ns")}),
        lambda t: pd.DataFrame({"t": t.tz_localize("UTC").tz_convert("Asia/Tokyo")}),
        lambda t: pd.DataFrame({"t": t.to_period("D")}),
        lambda t: pd.DataFrame({"t": t.date}),
        lambda t: pd.DataFrame({"t": pd.Categorical(t)}),
        lambda t: pd.DataFrame({"t": t}).convert_dtypes(dtype_backend="pyarrow"),
        lambda t: pl.DataFrame({"t": t.as_unit("us").to_numpy()}),
        lambda t: pl.DataFrame({"t": t.as_unit("us").to_numpy()}).cast(pl.Date),
    ],
)
def test_dates_split_as_dates(store):
    days = pd.to_datetime(["1969-12-30", "2024-03-01", "2024-03-03", None])
    clean = DecisionTreeClassifier(random_state=0).fit(pd.DataFrame({"t": days}), range(4))
    assert_same_tree(clean, DecisionTreeClassifier(random_state=0).fit(store(days), range(4)))
    assert_array_equal(clean.predict(store(days)), range(4))
    assert datetime.datetime(2024, 3, 2, tzinfo=datetime.UTC).timestamp() in clean.tree_.threshold


def test_durations_split_as_durations():
    waits = [datetime.timedelta(milliseconds=ms) for ms in (1, 2, 3000)]
    model = DecisionTreeClassifier().fit(pd.DataFrame({"wait": waits}), range(3))
    assert_array_equal(model.predict(pl.DataFrame({"wait": waits})), range(3))


@pytest.mark.parametrize(
    "parameters, fitted, queried, message",
    [
        ({}, ["a", 1], None, "'c'.*mixes"),
        ({}, ["a", "b"], [0, 1], "'c'.*text in the fit"),
        ({}, [0, 1], ["a", "b"], "'c'"),
        ({}, pd.to_datetime([0, 1]), [0, 1], "'c'.*date in the fit"),
        ({}, [0, np.inf], None, "infinity in column 'c'"),
        ({}, [0, 1], [0, np.inf], "infinity in column 'c'"),
        ({"categorical_features": None}, ["a", "b"], None, "'c'.*not numeric"),
        ({"categorical_features": ["d"]}, [0, 1], None, "'d'"),
        ({"categorical_features": [1]}, [0, 1], None, "no column"),
        ({"categorical_features": [True, True]}, [0, 1], None, "mask"),
        ({"monotonic_cst": {"c": 1}}, ["a", "b"], None, "no order"),
    ],
)
def test_errors_name_the_cause(parameters, fitted, queried, message):
    with pytest.raises(ValueError, match=message):
        model = DecisionTreeClassifier(**parameters).fit(pd.DataFrame({"c": fitted}), [0, 1])
        model.predict(pd.DataFrame({"c": queried}))


@pytest.mark.skipif("SKLIN_TREE_DATA" not in os.environ, reason="SKLIN_TREE_DATA is not set")
@pytest.mark.parametrize("name", ["cpu-vendor", "credit-g", "penguins", "soybean"])
@pytest.mark.parametrize("run", ["coarse", "fine"])
def test_splits_are_as_good_as_rparts(name, run):
    """At each node of rpart's tree, a stump on the same rows must gain as much."""
    home = Path(os.environ["SKLIN_TREE_DATA"])
    about = json.loads((home / "datasets.json").read_text())[name]
    recorded = json.loads(gzip.decompress((home / f"rpart/{name}.json.gz").read_bytes()))
    nominal = dict.fromkeys(about["nominal"], str)
    table = pd.read_csv(home / about["file"], dtype=nominal, keep_default_na=False, na_values=[""])
    criterion = "gini" if recorded.get("classes") else "squared_error"
    min_leaf = recorded["runs"][run]["control"]["minbucket"]
    stack = [(recorded["runs"][run]["tree"], table.iloc[recorded["rows"]])]
    while stack:
        node, rows = stack.pop()
        assert len(rows) == node["n"]
        if "children" not in node:
            continue
        stump = make_tree(criterion, max_depth=1, min_samples_leaf=min_leaf)
        risks = stump.fit(rows.iloc[:, :-1], rows.iloc[:, -1]).tree_.risks()
        scale = len(rows) if criterion == "gini" else 1 / risks[0]
        assert_allclose((risks[0] - risks[1:].sum()) * scale, node["improve"], atol=2e-6)
        x = rows[node["feature"]]
        left = x < node["threshold"] if "threshold" in node else x.isin(node["left_levels"])
        stack += zip(node["children"], (rows[left], rows[~left]))
