import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn import linear_model as reference
from sklearn.datasets import make_classification
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold

from sklin.linear_model import LogisticRegression, LogisticRegressionCV


def problem(n_classes=2):
    return make_classification(150, 8, n_informative=4, n_classes=n_classes, random_state=0)


def test_conforms():
    assert_conforms(LogisticRegressionCV(Cs=4, cv=3))


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "f1_macro"])
@pytest.mark.parametrize("n_classes, options", [(2, {}), (3, {}), (3, {"solver": "liblinear"})])
def test_is_a_grid_search(n_classes, options, scoring, form):
    X, y = problem(n_classes)
    weight = np.random.default_rng(0).random(len(y))
    options = options | {"tol": 1e-9}
    Cs, ratios = [3, 0.05, 0.4], [0, 0.6]
    model = LogisticRegressionCV(
        Cs=Cs, l1_ratios=ratios, cv=3, scoring=scoring, use_legacy_attributes=False, **options
    ).fit(form(X), y, weight)
    search = GridSearchCV(
        LogisticRegression(**options), {"C": Cs, "l1_ratio": ratios}, cv=3, scoring=scoring
    ).fit(X, y, sample_weight=weight)
    assert_allclose(model.scores_.mean(0).T.ravel(), search.cv_results_["mean_test_score"], 1e-6)
    best = model.scores_.mean(0)[ratios.index(model.l1_ratio_), Cs.index(model.C_)]
    assert best == pytest.approx(search.best_score_)
    refit = LogisticRegression(C=model.C_, l1_ratio=model.l1_ratio_, **options).fit(X, y, weight)
    assert_allclose(model.predict_proba(X), refit.predict_proba(X), atol=1e-7)
    assert model.score(X, y) == pytest.approx(get_scorer(scoring or "accuracy")(refit, X, y))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratios": (0,)},
        {"use_legacy_attributes": False},
        {"refit": False},
        {"fit_intercept": False},
    ],
    ids=str,
)
def test_attributes_are_scikit_learns(options, n_classes):
    X, y = problem(n_classes)
    options = options | {"Cs": [0.01, 0.1, 1], "cv": 2, "tol": 1e-10, "solver": "newton-cholesky"}
    ours = LogisticRegressionCV(scoring="neg_log_loss", **options).fit(X, y)
    theirs = reference.LogisticRegressionCV(scoring="neg_log_loss", **options).fit(X, y)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for name in ("C_", "Cs_", "scores_", "coefs_paths_", "coef_", "intercept_"):
        mine, wanted = getattr(ours, name), getattr(theirs, name)
        assert type(mine) is type(wanted)
        if isinstance(wanted, dict):
            assert list(mine) == list(wanted)
            mine, wanted = list(mine.values()), list(wanted.values())
        assert_allclose(mine, wanted, atol=1e-6, strict=True)
    for name in ("l1_ratio_", "l1_ratios_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_folds_may_lack_a_class(n_classes):
    X, y = problem(n_classes)
    X, y = X[y.argsort()], np.array(list("abc"))[np.sort(y)]
    cv = [(np.flatnonzero(y != "a"), np.flatnonzero(y == "a")), *StratifiedKFold(2).split(X, y)]
    model = LogisticRegressionCV(cv=cv, Cs=2, scoring="neg_brier_score").fit(X, y)
    assert (model.scores_["b"][0] < -0.99).all()


def test_repeated_training_rows_count_twice():
    X, y = problem()
    train = np.r_[:100, :40]
    model = LogisticRegressionCV(Cs=[1], cv=[(train, np.r_[100:150])], refit=False).fit(X, y)
    assert_allclose(model.coef_, LogisticRegression().fit(X[train], y[train]).coef_, atol=1e-6)


def test_groups_are_routed_to_the_splitter():
    X, y = problem()
    with config_context(enable_metadata_routing=True):
        model = LogisticRegressionCV(Cs=3, cv=GroupKFold(3)).fit(X, y, groups=np.arange(150) // 50)
    expected = LogisticRegressionCV(Cs=3, cv=KFold(3)).fit(X, y)
    assert_allclose(np.sort(model.scores_[1], 0), np.sort(expected.scores_[1], 0))


@pytest.mark.parametrize("options", [{"Cs": [1, -1]}, {"Cs": []}, {"l1_ratios": [2]}], ids=str)
def test_refuses_a_bad_grid(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LogisticRegressionCV(**options).fit(*problem())
