"""`offset=` against statsmodels and optimality conditions, and its way through searches."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import config_context, metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklin import linear_model as lm

rng = np.random.default_rng(0)
N = 240
X = rng.normal(size=(N, 3))
OFFSET = rng.normal(size=N) + 0.5 * X[:, 0]
SCORE = X @ [0.5, -0.3, 0] + OFFSET
COUNTS = rng.poisson(np.exp(SCORE)).astype(float)
AMOUNTS = rng.gamma(4, np.exp(SCORE) / 4)
BINARY = (SCORE + rng.logistic(size=N) > 0).astype(int)
OFFSETS = rng.normal(size=(N, 3))
CLASSES = (X + OFFSETS + rng.gumbel(size=(N, 3))).argmax(1)
WEIGHT = rng.integers(0, 4, N)
FOLDS = list(KFold(3).split(X))
F, LOG = sm.families, sm.families.links.Log()


@pytest.mark.parametrize("table", [X, sp.csr_array(X)])
@pytest.mark.parametrize("shift", [0, 40])
@pytest.mark.parametrize(
    "power, family, y",
    [
        (0, F.Gaussian(), AMOUNTS),
        (1, F.Poisson(), COUNTS),
        (1.5, F.Tweedie(LOG, 1.5), COUNTS),
        (2, F.Gamma(LOG), AMOUNTS),
    ],
)
def test_tweedie_matches_statsmodels(table, shift, power, family, y):
    theirs = sm.GLM(y, sm.add_constant(X), family, OFFSET, var_weights=WEIGHT + 1).fit(tol=1e-13)
    offset = OFFSET + shift
    model = lm.TweedieRegressor(power=power, alpha=0, tol=1e-9)
    model.fit(table, y, WEIGHT + 1, offset=offset)
    assert_allclose([model.intercept_ + shift, *model.coef_], theirs.params, atol=1e-6)
    assert_allclose(model.predict(table, offset=offset), theirs.mu, atol=1e-5, rtol=1e-5)
    expected = metrics.d2_tweedie_score(y, theirs.mu, power=power)
    assert_allclose(model.score(table, y, offset=offset), expected, rtol=1e-6)


def test_an_exposure_is_a_weight_on_the_rate():
    exposure = np.exp(OFFSET)
    counts = lm.PoissonRegressor(alpha=0, tol=1e-9).fit(X, COUNTS, offset=OFFSET)
    rates = clone(counts).fit(X, COUNTS / exposure, exposure)
    assert_allclose(counts.predict(X, offset=0), rates.predict(X), rtol=1e-7)


@pytest.mark.parametrize(
    "solver", ["auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga", "liblinear", "dual"]
)
def test_every_logistic_solver_takes_it(solver):
    options = {"solver": "liblinear", "dual": True} if solver == "dual" else {"solver": solver}
    model = lm.LogisticRegression(tol=1e-8, max_iter=5000, random_state=0, **options)
    model.fit(X, BINARY, WEIGHT, offset=OFFSET)
    scores = X @ model.coef_[0] + model.intercept_ + OFFSET
    assert_allclose(X.T @ (WEIGHT * (BINARY - expit(scores))), model.coef_[0], atol=1e-4)
    assert_allclose(model.decision_function(X, offset=OFFSET), scores)
    assert_allclose(model.predict_proba(X, offset=OFFSET)[:, 1], expit(scores))
    assert_allclose(model.predict_log_proba(X, offset=OFFSET)[:, 1], np.log(expit(scores)))
    assert_array_equal(model.predict(X, offset=OFFSET), scores > 0)
    assert model.score(X, BINARY, offset=OFFSET) == np.mean((scores > 0) == BINARY)


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "saga"])
def test_several_classes_have_a_column_each(solver):
    model = lm.LogisticRegression(solver=solver, tol=1e-8, max_iter=5000, random_state=0)
    targets = np.eye(3)[CLASSES]
    scores = model.fit(X, CLASSES, offset=OFFSETS).decision_function(X, offset=OFFSETS)
    assert_allclose(scores, X @ model.coef_.T + model.intercept_ + OFFSETS)
    assert_allclose((targets - softmax(scores, axis=1)).T @ X, model.coef_, atol=1e-4)

    model.set_params(multi_class="ovr").fit(X, CLASSES, offset=OFFSETS)
    scores = model.decision_function(X, offset=OFFSETS)
    assert_allclose((targets - expit(scores)).T @ X, model.coef_, atol=1e-4)

    model.set_params(multi_class="multinomial").fit(X, BINARY, offset=OFFSET)
    residuals = BINARY - model.predict_proba(X, offset=OFFSET)[:, 1]
    assert_allclose(residuals @ X, model.coef_[0], atol=1e-4)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "f1_macro"])
@pytest.mark.parametrize("y, offset", [(BINARY, OFFSET), (CLASSES, OFFSETS)])
def test_logistic_cv_scores_with_it(scoring, y, offset):
    model = lm.LogisticRegressionCV(
        Cs=[0.01, 1], cv=FOLDS, scoring=scoring, tol=1e-9, use_legacy_attributes=False
    ).fit(X, y, offset=offset)
    scorer = lm.OffsetScorer(scoring or "accuracy")
    search = GridSearchCV(
        lm.LogisticRegression(tol=1e-9), {"C": [0.01, 1]}, cv=FOLDS, scoring=scorer
    )
    with config_context(enable_metadata_routing=True):
        search.fit(X, y, offset=offset)
    assert_allclose(model.scores_.mean(0)[0], search.cv_results_["mean_test_score"], rtol=1e-6)
    assert_allclose(model.coef_, search.best_estimator_.coef_, atol=1e-6)
    assert_allclose(model.score(X, y, offset=offset), scorer(model, X, y, offset=offset))


def steps(alpha=1.0):
    return Pipeline([("scale", StandardScaler()), ("model", lm.PoissonRegressor(alpha=alpha))])


@pytest.mark.parametrize("scoring", [None, lm.OffsetScorer("neg_mean_poisson_deviance")])
def test_it_is_routed_through_a_search_over_a_pipeline(scoring):
    def by_hand(alpha, train, test):
        model = steps(alpha).fit(X[train], COUNTS[train], model__offset=OFFSET[train])
        predicted = model.predict(X[test], offset=OFFSET[test])
        if scoring is None:
            return metrics.d2_tweedie_score(COUNTS[test], predicted, power=1)
        return -metrics.mean_poisson_deviance(COUNTS[test], predicted)

    expected = [np.mean([by_hand(alpha, *fold) for fold in FOLDS]) for alpha in (0.01, 10)]
    search = GridSearchCV(steps(), {"model__alpha": [0.01, 10]}, cv=FOLDS, scoring=scoring)
    with config_context(enable_metadata_routing=True):
        search.fit(X, COUNTS, offset=OFFSET)
        assert search.score(X, COUNTS, offset=OFFSET) > expected[1]
        assert_allclose(search.best_estimator_.predict(X, offset=OFFSET).sum(), COUNTS.sum(), 1e-4)
    assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert b"_offsets" not in pickle.dumps(search)


def test_a_search_that_drops_it_says_so():
    search = GridSearchCV(steps(), {"model__alpha": [1]}, error_score="raise")
    with pytest.raises(ValueError, match=r"score needs the rows' offset.*enable_metadata_routing"):
        search.fit(X, COUNTS, model__offset=OFFSET)
    search.set_params(scoring="neg_mean_poisson_deviance")
    with config_context(enable_metadata_routing=True), pytest.warns(match="OffsetScorer"):
        search.fit(X, COUNTS, offset=OFFSET)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model", [lm.PoissonRegressor(), lm.LogisticRegression(), lm.LogisticRegressionCV(Cs=2)]
)
def test_a_model_remembers_it_until_the_next_fit(model):
    model = pickle.loads(pickle.dumps(model.fit(X, BINARY, offset=OFFSET)))
    with pytest.warns(match="predicting without one"):
        predicted = model.predict(X)
    assert_array_equal(predicted, model.predict(X, offset=0))
    with pytest.raises(ValueError, match="score needs"):
        model.score(X, BINARY)
    assert model.fit(X, BINARY).score(X, BINARY) > 0

    for bad, message in ((OFFSET[1:], "offset has shape"), (OFFSET * np.nan, "offset contains")):
        with pytest.raises(ValueError, match=message):
            model.fit(X, BINARY, offset=bad)
        with pytest.raises(ValueError, match=message):
            model.predict(X, offset=bad)
