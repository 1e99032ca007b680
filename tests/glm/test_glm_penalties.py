"""`penalty_factor` and `l1_ratio`, against the optimality conditions."""

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from sklin import linear_model as lm

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def problem(n=150, p=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.7)
    X[:, -1] = 0
    factors = rng.uniform(0.5, 3, p)
    factors[[1, -1]] = 0
    return X, X[:, :3] @ rng.normal(size=(3, 3)) / 2, factors, rng


def assert_optimal(pull, coef, strengths, l1_ratio, atol):
    """`pull` is minus the gradient of the loss."""
    pull, l1 = pull - strengths * (1 - l1_ratio) * coef, strengths * l1_ratio
    assert_allclose(pull, np.where(coef == 0, np.clip(pull, -l1, l1), l1 * np.sign(coef)), 0, atol)


@pytest.mark.parametrize("shape", [(150, 6), (60, 400), (400, 600)])
@pytest.mark.parametrize(
    "form, power", [(np.asarray, 0), (np.asarray, 1), (sp.csr_array, 1.5), (np.asarray, 2)]
)
@pytest.mark.parametrize("l1_ratio", [0, 0.4, 1])
def test_tweedie(shape, form, power, l1_ratio):
    X, scores, factors, rng = problem(*shape)
    y, weight = rng.gamma(3, np.exp(scores[:, 0]) / 3), rng.integers(0, 4, len(X))
    model = lm.TweedieRegressor(
        power=power, alpha=0.02, l1_ratio=l1_ratio, penalty_factor=factors, tol=1e-8
    ).fit(form(X), y, weight, offset=scores[:, 1])
    mean = model.predict(X, offset=scores[:, 1])
    residuals = weight / weight.sum() * (y - mean) * (mean ** (1 - power) if power else 1)
    assert_optimal(residuals @ X, model.coef_, 0.02 * factors, l1_ratio, 1e-6)
    assert abs(residuals.sum()) < 1e-6


def test_poisson_matches_statsmodels():
    X, scores, factors, rng = problem()
    X, y = X[:, :-1], rng.poisson(np.exp(scores[:, 0]))
    model = lm.PoissonRegressor(alpha=0.05, l1_ratio=0.8, penalty_factor=factors[:-1]).fit(X, y)
    glm = sm.GLM(y, sm.add_constant(X), sm.families.Poisson())
    theirs = glm.fit_regularized(  # from zero, it would drop a feature too early
        alpha=np.append(0, 0.05 * factors[:-1]), L1_wt=0.8, start_params=glm.fit().params
    )
    assert_allclose([model.intercept_, *model.coef_], theirs.params, atol=1e-4)


@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg", "newton-cholesky"])
def test_named_glm_solvers_take_factors_and_refuse_l1(solver):
    X, scores, factors, rng = problem()
    y = rng.poisson(np.exp(scores[:, 0]))
    model = lm.PoissonRegressor(solver=solver, penalty_factor=factors, tol=1e-8).fit(X, y)
    assert_optimal((y - model.predict(X)) @ X / len(y), model.coef_, factors, 0, 1e-6)
    with pytest.raises(ValueError, match=f"'{solver}' cannot fit an L1"):
        model.set_params(l1_ratio=0.5).fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "solver, l1_ratio",
    [(solver, 0) for solver in ("lbfgs", "newton-cg", "newton-cholesky", "sag")]
    + [(solver, ratio) for solver in ("auto", "liblinear", "saga") for ratio in (0, 0.5, 1)],
)
def test_logistic(n_classes, form, solver, l1_ratio):
    X, scores, factors, rng = problem()
    y = (scores + rng.gumbel(size=scores.shape))[:, :n_classes].argmax(1)
    model = lm.LogisticRegression(
        C=0.3, l1_ratio=l1_ratio, solver=solver, penalty_factor=factors, tol=1e-8, max_iter=5000
    ).fit(form(X), y)
    if solver == "liblinear" and n_classes == 3:
        predicted = 1 / (1 + np.exp(-model.decision_function(X)))
    else:
        predicted = model.predict_proba(X)
    residuals = (np.eye(n_classes)[y] - predicted)[:, -len(model.coef_) :]
    assert_optimal(0.3 * residuals.T @ X, model.coef_, factors, l1_ratio, 1e-4)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_wide_multinomial(l1_ratio):
    X, scores, factors, rng = problem(200, 1500)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(1)
    model = lm.LogisticRegression(C=0.2, l1_ratio=l1_ratio, penalty_factor=factors, tol=1e-6)
    residuals = np.eye(3)[y] - model.fit(X, y).predict_proba(X)
    assert_optimal(0.2 * residuals.T @ X, model.coef_, factors, l1_ratio, 1e-4)


def test_the_dual_takes_positive_factors_and_refuses_zero():
    X, scores, factors, _ = problem()
    y = scores[:, 0] > scores[:, 1]
    model = lm.LogisticRegression(solver="liblinear", dual=True, tol=1e-8, max_iter=5000)
    model.set_params(penalty_factor=factors + 1).fit(X, y)
    assert_optimal((y - model.predict_proba(X)[:, 1]) @ X, model.coef_[0], factors + 1, 0, 1e-4)
    with pytest.raises(ValueError, match="dual=True cannot take a penalty_factor of zero"):
        model.set_params(penalty_factor=factors).fit(X, y)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("partly", [False, True])
def test_an_unpenalised_feature_that_separates_is_reported(l1_ratio, partly):
    X, scores, factors, _ = problem()
    y = scores[:, 0] > 0
    X[:, 1] = y * (np.arange(len(y)) < 20) if partly else y
    with pytest.warns(ConvergenceWarning, match="separable"):
        lm.LogisticRegression(l1_ratio=l1_ratio, penalty_factor=factors).fit(X, y)


@pytest.mark.parametrize(
    "cls", [lm.LogisticRegression, lm.LogisticRegressionCV, lm.GammaRegressor, lm.GammaRegressorCV]
)
@pytest.mark.parametrize("factors", [[1, 1], [-1] * 6, [np.nan] * 6])
def test_bad_factors_are_refused(cls, factors):
    X, scores, *_ = problem()
    with pytest.raises(ValueError, match="penalty_factor must be 6 finite"):
        cls(penalty_factor=factors).fit(X, 1 + (scores[:, 0] > 0))
