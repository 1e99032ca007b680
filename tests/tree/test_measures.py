import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score

from sklin.tree import entropy, gain_ratio, gini_index, information_gain

GROUP, LIKES, COUNTS = ["boy", "boy", "girl", "girl"], [1, 0, 1, 0], [9, 3, 1, 7]


@pytest.mark.parametrize("store", [list, np.array, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("unit", [1, 1e-300, 1e307])
def test_worked_example(store, unit):
    x, y, w = store(GROUP), store(LIKES), np.multiply(COUNTS, unit)
    assert entropy(y, w) == pytest.approx(1)
    assert entropy(x, w) == pytest.approx(0.97095, abs=1e-5)
    assert information_gain(x, y, w) == pytest.approx(0.29581, abs=1e-5)
    assert gain_ratio(x, y, w) == pytest.approx(0.30466, abs=1e-5)
    assert gini_index(x, y, sample_weight=w) == pytest.approx(0.3125)


def test_gain_is_mutual_information():
    x, y = np.random.default_rng(0).integers(9, size=(2, 200))
    assert information_gain(x / 7, y) == pytest.approx(mutual_info_score(x, y) / np.log(2))


@pytest.mark.parametrize(
    "x", [[*GROUP, None], [0, 0, 1, 1, np.nan], np.ma.masked_equal([0, 0, 1, 1, 5], 5)]
)
def test_missing_values_count_as_in_c45(x):
    y, w = [*LIKES, 1], [*COUNTS, 5]
    assert information_gain(x, y, w) == pytest.approx(0.8 * 0.29581, abs=1e-5)
    assert gain_ratio(x, y, w) == pytest.approx(
        0.8 * 0.29581 / entropy([0, 1, 2], [12, 8, 5]), abs=1e-5
    )
    assert gini_index(x, y, w) == pytest.approx(0.3125)


def test_degenerate_columns():
    assert entropy(["a", "a"]) == gain_ratio([1, 1], [0, 1]) == gain_ratio([None] * 2, [0, 1]) == 0
    distinct = np.arange(2**15)
    assert information_gain(distinct, distinct) == pytest.approx(15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1]), "different lengths"),
        (([1, 2], [1, None]), "y contains NaN"),
        (([[1, 2]], [1]), "x must be one column"),
        (([], []), "x must be one column"),
        (([1, "a"], [1, 2]), "x cannot be used"),
        (([1, 2], [1, 2], [1, -1]), "Negative"),
        (([None, None], [1, 2]), "missing in every row"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        gini_index(*arguments)
