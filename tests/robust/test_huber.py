import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning

from sklin.linear_model import HuberRegressor


def problem(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X[:, :3] @ [2, -1, 0.5] + rng.standard_t(2, n) + 3


@pytest.mark.parametrize("shape", [(500, 6), (60, 15), (20_000, 30)])
@pytest.mark.parametrize(
    "options", [{}, {"alpha": 30}, {"epsilon": 3}, {"fit_intercept": False}], ids=str
)
def test_meets_the_optimality_conditions(shape, options):
    X, y = problem(*shape)
    weight = np.random.default_rng(1).integers(3, size=len(y)) + 1.0
    model = HuberRegressor(tol=1e-8, **options).fit(X, y, weight)
    t = (y - model.predict(X)) / model.scale_
    pull = t.clip(-model.epsilon, model.epsilon)
    assert_allclose(X.T @ (weight * pull), model.alpha * model.coef_, atol=1e-6 * len(y))
    assert not model.fit_intercept or abs(weight @ pull) < 1e-6 * len(y)
    assert np.average(pull**2, weights=weight) == pytest.approx(1, abs=1e-6)
    assert_array_equal(model.outliers_, pull != t)


def test_agrees_with_scikit_learn():
    X, y = problem(300, 5)
    ours, theirs = HuberRegressor().fit(X, y), reference.HuberRegressor().fit(X, y)
    for name in ("coef_", "intercept_", "scale_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)


def test_at_epsilon_one_it_is_the_median_regression():
    X, y = problem(301, 4)
    median = reference.QuantileRegressor(alpha=0).fit(X, y)
    assert_allclose(HuberRegressor(epsilon=1, alpha=0).fit(X, y).coef_, median.coef_, atol=1e-6)


def test_wide_data_is_interpolated_with_the_least_norm():
    X, y = problem(20, 50)
    wanted = np.linalg.pinv(X - X.mean(0)) @ (y - y.mean())
    assert_allclose(HuberRegressor().fit(X, y).coef_, wanted, atol=1e-6)


def test_an_exact_majority_is_found():
    X, y = problem(400, 3)
    spoilt = np.arange(400) < 40
    model = HuberRegressor().fit(X, np.where(spoilt, y, X[:, 0]))
    assert_allclose(model.coef_, [1, 0, 0], atol=1e-8)
    assert_array_equal(model.outliers_, spoilt)


def test_the_size_of_an_outlier_does_not_matter():
    X, y = problem(400, 3)
    near, far = (HuberRegressor().fit(X, y + size * (np.arange(400) < 40)) for size in (1e3, 1e15))
    assert_allclose(far.coef_, near.coef_, atol=1e-4)


def test_a_far_target_that_its_row_explains_is_fitted():
    X, y = problem(400, 3)
    X[0, 0], y[0] = 1e6, 2e6
    assert HuberRegressor().fit(X, y).coef_[0] == pytest.approx(2, abs=1e-4)


def test_warm_start_and_the_limit_on_steps():
    X, y = problem(400, 3)
    assert HuberRegressor(warm_start=True).fit(X, y).fit(X, y).n_iter_ == 1
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        HuberRegressor(max_iter=1).fit(X, y)
