"""`summary` against statsmodels, and against closed forms where that has no answer."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklin import linear_model as lm
from sklin.inference import summary

rng = np.random.default_rng(0)
N = 300
X = rng.normal(size=(N, 3)) * [1, 50, 0.01] + [0, 1000, 0]
SCORE = 1 + (X - X.mean(0)) @ [0.4, 0.004, 0]
MEAN = np.exp(SCORE)
REAL = SCORE + rng.normal(size=N) * (1 + np.abs(X[:, 0]))
COUNTS = rng.poisson(MEAN).astype(float)
AMOUNTS = rng.gamma(4, MEAN / 4)
BINARY = (SCORE - 1 + rng.logistic(size=N) > 0).astype(int)
WEIGHT = rng.integers(0, 4, N)
A = sm.add_constant(X)
F, LOG = sm.families, sm.families.links.Log()

GLMS = {
    "logistic": (lm.LogisticRegression(C=np.inf), F.Binomial(), BINARY),
    "poisson": (lm.PoissonRegressor(alpha=0), F.Poisson(), COUNTS),
    "gamma": (lm.GammaRegressor(alpha=0), F.Gamma(LOG), AMOUNTS),
    "gaussian": (lm.TweedieRegressor(alpha=0), F.Gaussian(), REAL),
    "log gaussian": (lm.TweedieRegressor(alpha=0, link="log"), F.Gaussian(LOG), AMOUNTS),
    "inverse gaussian": (lm.TweedieRegressor(alpha=0, power=3), F.InverseGaussian(LOG), AMOUNTS),
    "identity gamma": (
        lm.TweedieRegressor(alpha=0, power=2, link="identity"),
        F.Gamma(F.links.Identity()),
        AMOUNTS + 5,
    ),
    "tweedie": (lm.TweedieRegressor(alpha=0, power=1.5), F.Tweedie(LOG, 1.5), COUNTS * AMOUNTS),
}


def assert_matches(ours, theirs):
    assert_allclose(ours.coef, theirs.params, rtol=1e-6)
    assert_allclose(ours.std_error, theirs.bse, rtol=1e-6)
    assert_allclose(ours.statistic, theirs.tvalues, rtol=1e-6)
    assert_allclose(ours.p_value, theirs.pvalues, rtol=1e-5, atol=1e-12)
    assert_allclose(np.c_[ours.lower, ours.upper], theirs.conf_int(1 - ours.confidence), rtol=1e-6)
    assert_allclose(ours.aic, theirs.aic, rtol=1e-7)
    assert_allclose(ours.bic, getattr(theirs, "bic_llf", None) or theirs.bic, rtol=1e-7)
    assert_allclose(ours.deviance, getattr(theirs, "deviance", None) or theirs.ssr, rtol=1e-7)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "HC1", "HC2", "HC3"])
@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares(cov_type, intercept):
    design, model = A if intercept else X, lm.LinearRegression(fit_intercept=intercept)
    ours = summary(model.fit(X, REAL), X, REAL, cov_type=cov_type, confidence=0.9)
    assert_matches(ours, sm.OLS(REAL, design).fit(cov_type=cov_type))

    ours = summary(model.fit(X, REAL, WEIGHT), X, REAL, sample_weight=WEIGHT, cov_type=cov_type)
    assert_matches(
        ours, sm.OLS(REAL.repeat(WEIGHT), design.repeat(WEIGHT, 0)).fit(cov_type=cov_type)
    )

    ours = summary(
        model, X, REAL, sample_weight=WEIGHT / 7, cov_type=cov_type, weights_are="precisions"
    )
    kept = WEIGHT > 0
    assert_matches(ours, sm.WLS(REAL[kept], design[kept], WEIGHT[kept] / 7).fit(cov_type=cov_type))


@pytest.mark.filterwarnings("ignore:The Identity link")
@pytest.mark.parametrize("name", GLMS)
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
@pytest.mark.parametrize("weighted", [False, True])
def test_glms(name, cov_type, weighted):
    model, family, y = GLMS[name]
    weight, counts = (WEIGHT, WEIGHT) if weighted else (None, 1)
    ours = summary(model.fit(X, y, weight), X, y, sample_weight=weight, cov_type=cov_type)
    theirs = sm.GLM(y.repeat(counts), A.repeat(counts, 0), family)
    assert_matches(ours, theirs.fit(cov_type=cov_type, tol=1e-11, tol_criterion="params"))


@pytest.mark.parametrize("name", ["poisson", "gamma", "tweedie"])
def test_glms_with_precisions(name):
    model, family, y = GLMS[name]
    weight = WEIGHT + 0.5
    ours = summary(model.fit(X, y, weight), X, y, sample_weight=weight, weights_are="precisions")
    assert_matches(
        ours, sm.GLM(y, A, family, var_weights=weight).fit(tol=1e-11, tol_criterion="params")
    )


@pytest.mark.parametrize("name", ["logistic", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
def test_glms_with_an_offset(name, cov_type):
    model, family, y = GLMS[name]
    offset = np.log(WEIGHT + 0.5)
    ours = summary(model.fit(X, y, offset=offset), X, y, offset=offset, cov_type=cov_type)
    theirs = sm.GLM(y, A, family, offset=offset)
    assert_matches(ours, theirs.fit(cov_type=cov_type, tol=1e-11, tol_criterion="params"))
    with pytest.raises(ValueError, match="not the best fit"):
        summary(model, X, y)


@pytest.mark.parametrize("cov_type, power", [("HC2", 1), ("HC3", 2)])
def test_leverage_corrections_of_a_glm(cov_type, power):
    model = lm.PoissonRegressor(alpha=0, tol=1e-10).fit(X, COUNTS)
    mean = model.predict(X)
    bread = np.linalg.inv(A.T * mean @ A)
    leverage = mean * np.einsum("ij,jk,ik->i", A, bread, A)
    expected = bread @ (A.T * ((COUNTS - mean) ** 2 / (1 - leverage) ** power) @ A) @ bread
    assert_allclose(summary(model, X, COUNTS, cov_type=cov_type).covariance, expected, rtol=1e-6)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
def test_multinomial(cov_type):
    y = np.array(list("abc"))[(COUNTS + BINARY).astype(int) % 3]
    ours = summary(lm.LogisticRegression(penalty=None).fit(X, y), X, y, cov_type=cov_type)
    theirs = sm.MNLogit(y, A).fit(cov_type=cov_type, disp=False)
    assert ours.names[3:5] == ["b: x2", "c: intercept"]
    assert_allclose(ours.coef, theirs.params.T.ravel(), rtol=1e-6)
    assert_allclose(ours.std_error, theirs.bse.T.ravel(), rtol=1e-6)
    assert_allclose([ours.aic, ours.bic], [theirs.aic, theirs.bic])


def test_storage_and_offsets_of_columns_do_not_matter():
    table = np.round(X * [8, 1, 800]) * (np.arange(N)[:, None] % [2, 1, 3] == 0)
    expected = summary(
        lm.PoissonRegressor(alpha=0).fit(table, COUNTS), table, COUNTS, cov_type="HC3"
    )
    for held in (
        sp.csr_array(table),
        sp.csc_array(table),
        np.float32(table),
        table + [0, 1.7e9, 0],
    ):
        ours = summary(lm.PoissonRegressor(alpha=0).fit(held, COUNTS), held, COUNTS, cov_type="HC3")
        assert_allclose(ours.statistic[1:], expected.statistic[1:], rtol=1e-6)


def test_ill_conditioned_columns_keep_their_digits():
    """A polynomial of degree 6, against the inverse of its Gram matrix in exact fractions."""
    powers = np.arange(20, 61)[:, None] ** np.arange(7)
    y = rng.normal(size=len(powers))
    gram = powers.astype(object).T @ powers.astype(object)
    rows = np.c_[gram, np.eye(7, dtype=int).astype(object)] * Fraction(1)
    for j in range(7):
        rows[j] /= rows[j, j]
        rows[np.arange(7) != j] -= np.outer(rows[np.arange(7) != j, j], rows[j])
    ours = summary(lm.LinearRegression().fit(powers[:, 1:], y), powers[:, 1:], y)
    assert_allclose(ours.covariance / ours.dispersion, rows[:, 7:].astype(float), rtol=1e-8)


def test_a_pipeline_names_the_rows_and_text_stays_text():
    frame = pd.DataFrame({"size": np.array(["<b>", "L&M", "S"])[np.arange(N) % 3]})
    frame.iloc[0] = "!"
    frame.iloc[1] = "!"
    steps = make_pipeline(OneHotEncoder(drop="first"), lm.LinearRegression()).fit(frame, REAL)
    table = summary(steps, frame, REAL)
    assert table.names == ["intercept", "size_<b>", "size_L&M", "size_S"]
    assert "size_&lt;b&gt;" in table._repr_html_() and "<b>" not in table._repr_html_()
    assert len({len(line) for line in str(table).splitlines()[1:-1]}) == 1
    assert table.to_frame().loc["size_S", "p_value"] == table.p_value[3]
    assert str(pickle.loads(pickle.dumps(table))) == str(table)


@pytest.mark.parametrize(
    "model, table, y, message",
    [
        (lm.Lasso(), X, REAL, "penalised.*alpha=0"),
        (lm.Ridge(), X, REAL, "penalised"),
        (lm.LogisticRegression(), X, BINARY, "penalised.*C=np.inf"),
        (lm.LinearRegression(positive=True), X, REAL, "positive=True"),
        (lm.LogisticRegression(C=np.inf, class_weight="balanced"), X, BINARY, "class_weight"),
        (
            lm.LinearRegression(),
            np.c_[X, X[:, 0] - X[:, 2]],
            REAL,
            r"\['x0', 'x2', 'x3'\].*collinear",
        ),
        (lm.LinearRegression(), np.c_[X, np.full(N, 0.1)], REAL, r"\['x3'\] are constant"),
        (lm.LinearRegression(), X[:4], REAL[:4], "no degrees of freedom"),
        (lm.LinearRegression(), X, np.c_[REAL, REAL], "several targets"),
        (lm.LogisticRegression(C=np.inf), X, X[:, 0] > 0, "separable"),
        (lm.BayesianRidge(), X, REAL, "not sklin.linear_model.BayesianRidge"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_refusals(model, table, y, message):
    with pytest.raises(ValueError, match=message):
        summary(model.fit(table, y), table, y)


def test_other_data_is_refused():
    with pytest.raises(ValueError, match="not the best fit to this data"):
        summary(lm.LinearRegression().fit(X, REAL, WEIGHT), X, REAL)
