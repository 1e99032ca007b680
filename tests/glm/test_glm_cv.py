"""The cross-validated Tweedie family against loops of single fits, and `rule`."""

import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import GroupKFold, KFold

from sklin import linear_model as lm

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
N = 150
X = rng.normal(size=(N, 8)) * (rng.random((N, 8)) < 0.7)
OFFSET = rng.normal(size=N) / 2
Y = rng.gamma(2, np.exp(X[:, :2] @ [0.5, -0.4] + OFFSET) / 2)
WEIGHT = rng.integers(0, 4, N)
FACTORS = np.array([1, 0, 2, 1, 1, 0.5, 1, 1])
FOLDS = list(KFold(3).split(X))


@pytest.mark.parametrize("table", [X + 100, sp.csr_array(X)])
@pytest.mark.parametrize("power", [0, 1, 1.5, 2])
def test_it_equals_a_loop_of_single_fits(table, power):
    options = {"power": power, "penalty_factor": FACTORS, "tol": 1e-9}
    model = lm.TweedieRegressorCV(l1_ratio=[0, 0.7], alphas=6, cv=FOLDS, **options)
    model.fit(table, Y, WEIGHT, offset=OFFSET)

    def fit(alpha, ratio, rows):
        single = lm.TweedieRegressor(alpha=alpha, l1_ratio=ratio, **options)
        return single.fit(table[rows], Y[rows], WEIGHT[rows], offset=OFFSET[rows])

    expected = np.empty((2, 6, 3))
    for r, a, f in np.ndindex(expected.shape):
        train, test = FOLDS[f]
        single = fit(model.alphas_[r, a], [0, 0.7][r], train)
        mean = single.predict(table[test], offset=OFFSET[test])
        expected[r, a, f] = mean_tweedie_deviance(
            Y[test], mean, sample_weight=WEIGHT[test], power=power
        )
    assert_allclose(model.deviance_path_, expected, rtol=1e-6)
    r, a = np.unravel_index(expected.mean(2).argmin(), (2, 6))
    assert (model.alpha_, model.l1_ratio_) == (model.alphas_[r, a], [0, 0.7][r])
    assert_allclose(model.coef_, fit(model.alpha_, model.l1_ratio_, np.arange(N)).coef_, atol=1e-7)
    assert (np.diff(model.alphas_) < 0).all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("factors", [None, FACTORS])
def test_the_l1_grid_starts_where_the_first_feature_enters(intercept, factors):
    options = {"l1_ratio": 0.5, "penalty_factor": factors, "fit_intercept": intercept}
    model = lm.PoissonRegressorCV(alphas=4, **options).fit(X, Y, WEIGHT, offset=OFFSET)
    assert model.deviance_path_.shape == (4, 5)
    assert_allclose(model.alphas_[-1] / model.alphas_[0], 1e-3)
    for scale, entered in ((1.001, 0), (0.999, 1)):
        single = lm.PoissonRegressor(alpha=scale * model.alphas_[0], tol=1e-8, **options)
        coef = single.fit(X, Y, WEIGHT, offset=OFFSET).coef_
        assert np.count_nonzero(coef * (1 if factors is None else factors)) == entered


@pytest.mark.parametrize("units", [1, 1e-6, [1e4, 1e-3, 1, 1, 1, 1, 1, 1]])
def test_the_l2_grid_runs_from_no_fit_to_the_unpenalised_one_in_any_units(units):
    table = X * units
    alphas = lm.PoissonRegressorCV(alphas=5).fit(table, Y).alphas_
    top, bottom, free = (
        lm.PoissonRegressor(alpha=alpha).fit(table, Y).coef_ * units
        for alpha in (alphas[0], alphas[-1], 0)
    )
    assert np.abs(top).max() < 0.15 * np.abs(free).max()
    assert_allclose(bottom, free, atol=2e-3)


def test_one_standard_error():
    model = lm.GammaRegressorCV(l1_ratio=1, alphas=30, rule="1se").fit(X, Y)
    means = model.deviance_path_.mean(1)
    limit = means.min() + model.deviance_path_[means.argmin()].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alphas_[means <= limit].max() > model.alphas_[means.argmin()]


def test_one_standard_error_for_logistic_regression():
    Cs, y = rng.permutation(np.geomspace(1e-3, 10, 15)), Y > 1
    model = lm.LogisticRegressionCV(
        Cs=Cs, scoring="neg_log_loss", rule="1se", use_legacy_attributes=False
    ).fit(X, y)
    means = model.scores_[:, 0].mean(0)
    limit = means.max() - model.scores_[:, 0, means.argmax()].std(ddof=1) / np.sqrt(5)
    assert model.C_ == Cs[means >= limit].min() < Cs[means.argmax()]
    assert_allclose(model.coef_, lm.LogisticRegression(C=model.C_).fit(X, y).coef_, atol=1e-4)
    with pytest.raises(ValueError, match="needs refit=True"):
        model.set_params(refit=False).fit(X, y)


def test_listed_alphas_groups_and_a_fold_without_weight():
    groups = np.arange(N) % 3
    model = lm.PoissonRegressorCV(alphas=[0.1, 10, 1], l1_ratio=[0, 1], cv=GroupKFold(3))
    with config_context(enable_metadata_routing=True):
        model.fit(X, Y, groups > 0, offset=OFFSET, groups=groups)
    assert list(model.alphas_) == [10, 1, 0.1]
    assert np.isnan(model.deviance_path_).all((0, 1)).sum() == 1
    assert model.alpha_ == 0.1


@pytest.mark.parametrize("cls", [lm.PoissonRegressorCV, lm.GammaRegressorCV, lm.TweedieRegressorCV])
def test_conformance(cls):
    assert_conforms(cls(alphas=3, cv=3, l1_ratio=0.5 * (cls is lm.GammaRegressorCV)))
