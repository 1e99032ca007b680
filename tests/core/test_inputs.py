"""Parameters and data, good and bad, as they reach an estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from sklin._estimator.targets import class_weights, encode_labels, label_targets
from sklin.linear_model import Lasso

rng = np.random.default_rng(0)
X, y = rng.normal(size=(40, 3)), rng.normal(size=40)
NAMES = ["age", "price", "flag"]


@pytest.mark.parametrize(
    "name, value",
    [
        ("alpha", -1),
        ("alpha", np.nan),
        ("alpha", "1"),
        ("max_iter", 1.5),
        ("positive", 1),
        ("selection", None),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"The '{name}' parameter of Lasso must be"):
        Lasso(**{name: value}).fit(X, y)


def test_parameters_are_documented_from_their_rules():
    assert "alpha : float in [0, inf), default=1.0\n    The strength" in Lasso.__doc__


@pytest.mark.parametrize("value, word", [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("shape", [(40, 3), (30, 900), (30_000, 40)])
def test_a_value_that_is_not_finite_is_located(value, word, container, shape):
    clean = np.random.default_rng(0).normal(size=shape)
    model = Lasso(100).fit(clean, clean[:, 0])
    bad = clean.copy()
    bad[-1, 2] = value
    with pytest.raises(ValueError, match=f"{word} in column 2"):
        model.fit(container(bad), clean[:, 0])
    with pytest.raises(ValueError, match=f"{word} in column 2"):
        model.predict(container(bad))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(frame):
    columns = {"age": np.arange(40), "price": X[:, 1], "flag": X[:, 2] > 0}
    model = Lasso(0.01).fit(frame(columns), y)
    assert model.feature_names_in_.tolist() == NAMES
    assert_allclose(model.coef_, Lasso(0.01).fit(np.column_stack([*columns.values()]), y).coef_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(columns)[NAMES[::-1]])
    for price, message in [
        ([None] + [1.5] * 39, "NaN in column 'price'"),
        (["dear"] * 40, "Column 'price' of X .* is not numeric"),
        (np.arange(40).astype("datetime64[ms]"), "Column 'price' of X .* is not numeric"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(frame(columns | {"price": price}), y)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_masked_values_count_as_missing():
    with pytest.raises(ValueError, match="NaN in column 0"):
        Lasso().fit(np.ma.masked_equal(X, X[5, 0]), y)


def test_memory_mapped_input(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(Lasso(0.01).fit(mapped, y).predict(mapped), Lasso(0.01).fit(X, y).predict(X))


@pytest.mark.parametrize("container", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize(
    "part, position, value",
    [("indices", 4, 99), ("indices", 4, -1), ("indptr", 1, 999), ("indptr", -1, 999)],
)
def test_corrupt_sparse_input_is_refused(container, part, position, value):
    corrupt = container(X)
    getattr(corrupt, part)[position] = value
    with pytest.raises(ValueError, match="corrupt"):
        Lasso().fit(corrupt, y)


def test_repeated_small_integers_do_not_overflow():
    counts = sp.coo_array((np.full(3, 100, np.int8), ([0, 0, 1], [0, 0, 0])), shape=(3, 1))
    assert_allclose(Lasso(0).fit(counts, [2, 1, 0]).coef_, [0.01])


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, 0], y), "Expected 2D"),
        ((X, y[1:]), "inconsistent numbers of samples"),
        ((X, y * np.nan), "y contains NaN"),
        ((X, ["a"] * 40), "y must hold numbers"),
        ((X, y * 1e200), "y is too large"),
        ((X, y, -np.ones(40)), "Negative values in sample_weight"),
        ((X, y, np.zeros(40)), "sample_weight is zero"),
        ((X, y, np.ones(3)), "sample_weight has shape"),
        ((X[:, :2] * np.nan, y), "NaN in column 0"),
    ],
)
def test_a_refused_fit_leaves_the_estimator_as_it_was(arguments, message):
    fresh, fitted = Lasso(0.01), Lasso(0.01).fit(X, y)
    before = fitted.predict(X)
    for model in (fresh, fitted):
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
    assert_array_equal(fitted.predict(X), before)
    with pytest.raises(NotFittedError):
        fresh.predict(X)


@pytest.mark.parametrize(
    "labels",
    [
        [3, -1, 3, 7],
        [10**15, 2, 2],
        [True, False],
        [2.0, 1.0],
        ["b", "a", "b"],
        np.array(["b", "a"], object),
        np.array([127, -128] * 200, np.int8),
    ],
    ids=lambda labels: str(labels[0]),
)
def test_labels_are_encoded_as_numpy_does(labels):
    labels = label_targets(labels, len(labels))
    for ours, theirs in zip(encode_labels(labels), np.unique(labels, return_inverse=True)):
        assert_array_equal(ours, theirs, strict=True)


def test_balanced_class_weights_even_out_the_sample_weights():
    codes, weight = np.array([0, 0, 1]), np.array([1.0, 2.0, 1.0])
    assert_allclose(class_weights("balanced", np.arange(2), codes, weight), [2 / 3, 2])
