"""What all the robust regressors share, and the outliers that each withstands."""

import numpy as np
import pytest
from conformance import assert_conforms
from numpy.testing import assert_allclose
from sklearn.base import clone
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits

from sklin.linear_model import HuberRegressor, QuantileRegressor, RANSACRegressor, TheilSenRegressor

MODELS = {
    "huber": HuberRegressor(),
    "quantile": QuantileRegressor(alpha=0),
    "theil-sen": TheilSenRegressor(random_state=0),
    "ransac": RANSACRegressor(residual_threshold=0.5, max_trials=2000, random_state=0),
}
SLOPES = np.array([2.0, -1.0])


def problem(n=400):
    rng = np.random.default_rng(0)
    X = np.round(64 * rng.normal(size=(n, 2))) / 64
    return X, X @ SLOPES + 1 + 0.1 * rng.normal(size=n)


def slopes(name, X, y):
    model = clone(MODELS[name]).fit(X, y)
    return getattr(model, "estimator_", model).coef_


@pytest.mark.parametrize(
    "model", [HuberRegressor(), QuantileRegressor(), QuantileRegressor(alpha=0.01)], ids=repr
)
def test_conforms(model):
    assert_conforms(model)


def test_theil_sen_and_ransac_conform():
    assert_conforms(TheilSenRegressor(max_subpopulation=200))
    exempt = {
        f"check_sample_weight_equivalence_on_{storage}_data": "subsets are drawn from the rows"
        for storage in ("dense", "sparse")
    }
    assert_conforms(RANSACRegressor(), exempt)


@pytest.mark.parametrize(
    "name, held, broken",
    [("huber", 0.2, 0.45), ("quantile", 0.3, 0.6), ("theil-sen", 0.15, 0.6), ("ransac", 0.7, 1)],
)
def test_outliers_in_y(name, held, broken):
    X, y = problem()
    wild = 1e9 * np.random.default_rng(1).uniform(1, 2, len(y))
    share = np.arange(len(y)) / len(y)
    assert_allclose(slopes(name, X, np.where(share < held, wild, y)), SLOPES, atol=0.1)
    assert np.abs(slopes(name, X, np.where(share < broken, wild, y)) - SLOPES).max() > 100


@pytest.mark.parametrize(
    "name, share, holds",
    [
        ("huber", 0.01, False),
        ("quantile", 0.01, False),
        ("theil-sen", 0.1, True),
        ("theil-sen", 0.45, False),
        ("ransac", 0.45, True),
    ],
)
def test_outliers_in_x(name, share, holds):
    X, y = problem()
    X[: int(share * len(X)), 0] += 1000
    error = abs(slopes(name, X, y)[0] - SLOPES[0])
    assert error < 0.2 if holds else error > 1.5


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", MODELS)
def test_storage_does_not_matter(name, form):
    X, y = problem(60)
    X[::3, 0] = 0
    held = FORMS[form](X)
    before = contents(held)
    assert_allclose(slopes(name, held, y), slopes(name, X, y), rtol=1e-6)
    assert contents(held) == before


@pytest.mark.parametrize("name", ["huber", "quantile", "ransac"])
def test_units_and_offsets_of_x_do_not_matter(name):
    X, y = problem()
    moved = slopes(name, X * [1e7, 1] + [0, 1.7e9], y)
    assert_allclose(moved * [1e7, 1], slopes(name, X, y), rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
@pytest.mark.parametrize(
    "model", [HuberRegressor(alpha=0), MODELS["quantile"], MODELS["theil-sen"]], ids=repr
)
def test_units_of_y_do_not_matter(model, unit):
    X, y = problem()
    assert_allclose(clone(model).fit(X, y * unit).coef_ / unit, clone(model).fit(X, y).coef_)


@pytest.mark.parametrize("name", MODELS)
def test_threads_do_not_matter(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 20))
    y = X.sum(1) + 0.02 * rng.normal(size=len(X))
    with threadpool_limits(1):
        serial = slopes(name, X, y)
    assert_allclose(slopes(name, X, y), serial, rtol=1e-8)


@pytest.mark.parametrize("name", MODELS)
def test_missing_value_is_named(name):
    X, y = problem()
    X[5, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in column 1"):
        slopes(name, X, y)
