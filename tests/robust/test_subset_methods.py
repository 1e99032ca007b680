"""Theil–Sen and RANSAC, which both fit small subsets of the rows."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsRegressor

from sklin._kernels.linear.subsets import draw_subsets
from sklin.linear_model import Lasso, LinearRegression, RANSACRegressor, TheilSenRegressor


def problem(n, p, n_targets=None):
    rng = np.random.default_rng(0)
    shape = () if n_targets is None else (n_targets,)
    X = rng.normal(size=(n, p))
    y = X @ rng.normal(size=(p, *shape)) + 1 + 0.05 * rng.normal(size=(n, *shape))
    y[::5] += 20
    return X, y


def test_subsets_are_uniform():
    subsets = np.sort(draw_subsets(6, 3, 0, 0, 20_000))
    distinct, counts = np.unique(subsets, axis=0, return_counts=True)
    assert len(distinct) == 20
    assert (np.diff(distinct) > 0).all()
    assert_allclose(counts, 1000, atol=130)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n, p, size", [(30, 1, None), (15, 2, None), (12, 2, 5), (6, 9, None)])
def test_theil_sen_on_all_subsets_agrees_with_scikit_learn(n, p, size, fit_intercept):
    X, y = problem(n, p)
    options = {"n_subsamples": size, "fit_intercept": fit_intercept, "tol": 1e-11, "max_iter": 9999}
    ours = TheilSenRegressor(**options).fit(X, y)
    theirs = reference.TheilSenRegressor(**options).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert ours.n_subpopulation_ == theirs.n_subpopulation_
    assert ours.breakdown_ == pytest.approx(theirs.breakdown_)


def test_theil_sen_finds_an_exact_majority_despite_ties():
    x = np.arange(40.0) // 2
    model = TheilSenRegressor().fit(x[:, None], np.where(np.arange(40) < 4, 99, 3 * x + 1))
    assert_allclose([*model.coef_, model.intercept_], [3, 1], rtol=1e-12)


def test_theil_sen_says_when_it_runs_out_of_steps():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        TheilSenRegressor(max_iter=1, tol=0).fit(*problem(20, 2))


@pytest.mark.parametrize("n_targets", [None, 2])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "squared_error", "min_samples": 8},
        {"min_samples": 2, "stop_n_inliers": 60},
        {"stop_score": 0.9, "stop_probability": 1},
        {"estimator": LinearRegression(fit_intercept=False), "residual_threshold": 1.5},
    ],
    ids=str,
)
def test_the_kernel_and_the_general_loop_agree(options, weighted, n_targets):
    X, y = problem(150, 3, n_targets)
    weight = np.arange(150) % 7 if weighted else None
    options = {"residual_threshold": 0.2, "random_state": 0} | options
    kernel = RANSACRegressor(**options).fit(X, y, weight)
    loop = RANSACRegressor(is_data_valid=lambda X, y: True, **options).fit(X, y, weight)
    assert kernel.n_trials_ == loop.n_trials_
    assert_array_equal(kernel.inlier_mask_, loop.inlier_mask_)
    assert not weighted or not kernel.inlier_mask_[::7].any()


def test_ransac_stops_at_the_trials_that_the_formula_asks_for():
    X, y = problem(200, 1)
    model = RANSACRegressor(residual_threshold=5, random_state=0).fit(X, y)
    assert_array_equal(model.inlier_mask_, np.arange(200) % 5 > 0)
    assert model.n_trials_ == np.ceil(np.log(0.01) / np.log(1 - 0.8**2))


def test_ransac_takes_any_estimator_and_loss():
    X, y = problem(200, 1)
    model = RANSACRegressor(
        KNeighborsRegressor(8),
        min_samples=0.04,
        loss=lambda y, predicted: np.abs(y - predicted) ** 3,
        residual_threshold=100,
        random_state=0,
    )
    assert_array_equal(model.fit(X, y).inlier_mask_, np.arange(200) % 5 > 0)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X, y, np.ones(200))


def test_ransac_without_consensus_reports_and_stays_unfitted():
    X, y = problem(50, 1)
    model = RANSACRegressor(is_model_valid=lambda *arguments: False, max_trials=7)
    with pytest.raises(ValueError, match="consensus"):
        model.fit(X, y)
    assert model.n_skips_invalid_model_ == 7
    with pytest.raises(sklearn.exceptions.NotFittedError):
        model.predict(X)


def test_ransac_routes_weights():
    X, y = problem(100, 2)
    weight = np.linspace(1, 9, 100)
    with sklearn.config_context(enable_metadata_routing=True):
        base = Lasso(1e-3).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        model = RANSACRegressor(base, min_samples=4, random_state=0).fit(X, y, weight)
        assert model.score(X, y, sample_weight=weight) != model.score(X, y)
    mask = model.inlier_mask_
    assert_allclose(model.estimator_.coef_, Lasso(1e-3).fit(X[mask], y[mask], weight[mask]).coef_)
