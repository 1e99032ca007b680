import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits

from sklin import linear_model
from sklin.linear_model import (
    PassiveAggressiveRegressor,
    SGDClassifier,
    SGDOneClassSVM,
    SGDRegressor,
)

NAMES = [
    "SGDClassifier",
    "SGDRegressor",
    "SGDOneClassSVM",
    "Perceptron",
    "PassiveAggressiveClassifier",
    "PassiveAggressiveRegressor",
]
EXEMPT = {
    f"check_sample_weight_equivalence_on_{storage}_data": "a weight scales one step"
    for storage in ("dense", "sparse")
}


def problem(n=200, p=6, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.integers(-16, 16, (n, p)) + 0.5) / 16 * (rng.random((n, p)) < density)
    return X, X @ rng.normal(size=p) + 0.3 * rng.normal(size=n) + 0.3


def classes(y, k):
    return np.digitize(y, np.quantile(y, np.arange(1, k) / k))


def assert_same_as_scikit_learn(name, X, y, fit_options=None, **options):
    ours, theirs = (
        getattr(module, name)(shuffle=False, random_state=0, **options).fit(
            X, y, **fit_options or {}
        )
        for module in (linear_model, reference)
    )
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    for attribute in ("coef_", "offset_" if "OneClass" in name else "intercept_"):
        wanted = getattr(theirs, attribute)
        assert_allclose(getattr(ours, attribute), wanted, rtol=1e-6, atol=1e-9, strict=True)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6, strict=True)
    return ours, theirs


@pytest.mark.parametrize("name", NAMES)
def test_conforms(name):
    assert_conforms(getattr(linear_model, name)(), EXEMPT)


@pytest.mark.parametrize("schedule", ["optimal", "constant", "invscaling", "adaptive"])
@pytest.mark.parametrize("loss", SGDClassifier.loss_functions)
def test_every_loss_and_schedule_agrees_with_scikit_learn(loss, schedule):
    X, y = problem()
    ours, theirs = assert_same_as_scikit_learn(
        "SGDClassifier", X, classes(y, 3), loss=loss, learning_rate=schedule, alpha=0.1
    )
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
    if hasattr(ours, "predict_proba"):
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": None},
        {"penalty": "l1"},
        {"penalty": "elasticnet"},
        {"average": True},
        {"average": 300},
        {"fit_intercept": False},
        {"penalty": None, "early_stopping": True},
        {"learning_rate": "pa1", "loss": "epsilon_insensitive"},
        {"learning_rate": "pa2", "loss": "epsilon_insensitive"},
    ],
    ids=str,
)
def test_regressor_options_agree_with_scikit_learn(options):
    X, y = problem()
    weight = {"sample_weight": np.linspace(0.5, 2, len(y))}
    assert_same_as_scikit_learn("SGDRegressor", X, y, weight, alpha=0.01, **options)


def test_starts_from_given_weights():
    X, y = problem()
    model = SGDRegressor(max_iter=1, tol=None, eta0=1e-9).fit(X, y, np.ones(6), intercept_init=1)
    assert_allclose([*model.coef_, *model.intercept_], 1, atol=1e-5)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 2, 1: 0.5}], ids=str)
def test_class_weights_agree_with_scikit_learn(k, class_weight):
    X, y = problem()
    labels = np.digitize(y, [0, 0.5][: k - 1])
    assert_same_as_scikit_learn("SGDClassifier", X, labels, class_weight=class_weight)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "name, options",
    [
        ("Perceptron", {}),
        ("SGDOneClassSVM", {"nu": 0.2}),
        ("PassiveAggressiveClassifier", {}),
        ("PassiveAggressiveClassifier", {"loss": "squared_hinge", "C": 0.1}),
        ("PassiveAggressiveRegressor", {}),
        ("PassiveAggressiveRegressor", {"loss": "squared_epsilon_insensitive"}),
    ],
)
def test_the_other_learners_agree_with_scikit_learn(name, options):
    X, y = problem()
    assert_same_as_scikit_learn(name, X + 1, y if "Regressor" in name else y > 0, **options)


def test_average_under_l1_is_the_mean_of_the_steps():
    X, y = problem(40)
    options = {"penalty": "elasticnet", "alpha": 0.1, "shuffle": False, "tol": None, "max_iter": 1}
    steps = [SGDRegressor(**options).fit(X[:n], y[:n]).coef_ for n in range(1, 41)]
    assert_allclose(SGDRegressor(average=True, **options).fit(X, y).coef_, np.mean(steps, 0))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
def test_storage_does_not_matter(form, penalty):
    X, y = problem(300, 60, density=0.06)
    model = SGDClassifier("log_loss", penalty=penalty, alpha=0.01, average=True, random_state=0)
    wanted = model.fit(X, classes(y, 3)).decision_function(X)
    held = FORMS[form](X)
    before = contents(held)
    assert_allclose(model.fit(held, classes(y, 3)).decision_function(held), wanted, atol=1e-5)
    assert contents(held) == before


@pytest.mark.parametrize("cls", [SGDRegressor, PassiveAggressiveRegressor])
@pytest.mark.parametrize("density", [0.5, 0.02])
def test_sparse_fit_learns_an_offset(cls, density):
    X, y = problem(3000, 200, density)
    X = sp.csr_array(X / np.sqrt(200 * density) * 2)
    plain, moved = (
        cls(random_state=0).fit(X[:2000], y[:2000] + offset).score(X[2000:], y[2000:] + offset)
        for offset in (0, 50)
    )
    assert plain > 0.4
    assert moved > plain - 0.1


def test_as_accurate_as_scikit_learn_on_rare_features():
    X, _ = problem(2000, 1500, density=0.02)
    X, labels = sp.csr_array(np.abs(X) / 3), classes(np.abs(X) @ np.sin(np.arange(1500)), 3)
    ours, theirs = (
        cls(max_iter=10, tol=None, random_state=0).fit(X, labels).score(X, labels)
        for cls in (SGDClassifier, reference.SGDClassifier)
    )
    assert ours > theirs - 0.01


def test_threads_do_not_matter():
    X, y = problem(2000, 100, density=0.3)
    model = SGDClassifier(random_state=0, alpha=0.01)
    for held in (X, sp.csr_array(X)):
        with threadpool_limits(1):
            serial = model.fit(held, classes(y, 5)).coef_
        assert_allclose(model.fit(held, classes(y, 5)).coef_, serial, atol=1e-12)


def test_one_class_leaves_the_share_nu_outside():
    X = problem(2000)[0] + 1
    model = SGDOneClassSVM(
        nu=0.2, tol=None, max_iter=200, learning_rate="constant", eta0=1e-3, random_state=0
    ).fit(X)
    assert np.mean(model.predict(X) == -1) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    "scale, options", [(1e4, {}), (1e200, {}), (1, {"learning_rate": "constant", "eta0": 10})]
)
def test_divergence_is_an_error_that_suggests_scaling(scale, options):
    X, y = problem()
    model = SGDRegressor(random_state=0, **options)
    with pytest.raises(ValueError, match="StandardScaler"):
        model.fit(X * scale, y)
    assert not hasattr(model, "coef_")


def test_default_steps_are_shortened_if_that_is_enough():
    X, y = problem()
    with pytest.warns(ConvergenceWarning, match="StandardScaler"):
        assert SGDRegressor(random_state=0).fit(X * 100, y).score(X * 100, y) > 0.5


def test_an_early_blow_up_that_dies_away_is_no_error():
    X, y = problem(20_000)
    model = SGDRegressor(learning_rate="optimal", max_iter=5, tol=None, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.5


@pytest.mark.parametrize("early_stopping", [False, True])
def test_missing_value_is_named(early_stopping):
    X, y = problem()
    X[17, 4] = np.nan
    with pytest.raises(ValueError, match="NaN in column 4"):
        SGDClassifier(early_stopping=early_stopping).fit(X, y > 0)


def test_old_spellings_and_verbose(capsys):
    X, y = problem()
    options = {"max_iter": 2, "tol": None, "random_state": 0}
    old = SGDClassifier("log", penalty="none", verbose=2, **options).fit(X, y > 0)
    new = SGDClassifier("log_loss", penalty=None, **options).fit(X, y > 0)
    assert_array_equal(old.predict_proba(X), new.predict_proba(X))
    assert capsys.readouterr().out.count("objective") == 2
