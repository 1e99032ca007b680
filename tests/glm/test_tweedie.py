import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from conformance import assert_conforms
from numpy.testing import assert_allclose
from sklearn import linear_model as reference
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import d2_tweedie_score
from storage_forms import FORMS

from sklin.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor

SOLVERS = ["auto", "lbfgs", "newton-cg", "newton-cholesky"]
FAMILIES = [(power, link) for power in (-1, 0, 1, 1.5, 2, 3) for link in ("identity", "log")]


def problem(n=300, p=5):
    rng = np.random.default_rng(0)
    X = np.round(8 * rng.normal(size=(n, p))) / 8 * (rng.random((n, p)) < 0.7)
    return X, rng.gamma(8, np.exp(X[:, :3] @ [0.2, -0.1, 0.15]) / 4)


@pytest.mark.parametrize(
    "model",
    [PoissonRegressor(), GammaRegressor(), TweedieRegressor(), TweedieRegressor(power=1.5)],
    ids=repr,
)
def test_conforms(model):
    assert_conforms(model)


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
@pytest.mark.parametrize("power, link", FAMILIES)
def test_every_solver_matches_statsmodels_without_a_penalty(power, link):
    X, y = problem()
    weight = np.random.default_rng(1).integers(1, 4, len(y))
    links = sm.families.links
    family = sm.families.Tweedie(links.Log() if link == "log" else links.Identity(), power)
    expected = sm.GLM(y, sm.add_constant(X), family, freq_weights=weight).fit(
        tol=1e-13, tol_criterion="params"
    )
    for solver in SOLVERS:
        model = TweedieRegressor(power=power, link=link, alpha=0, solver=solver, tol=1e-11)
        model.fit(X, y, weight)
        assert_allclose([model.intercept_, *model.coef_], expected.params, atol=1e-9)
    d2 = d2_tweedie_score(y, model.predict(X), power=power, sample_weight=weight)
    assert model.score(X, y, weight) == pytest.approx(d2)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", ["PoissonRegressor", "GammaRegressor", "TweedieRegressor"])
def test_agrees_with_scikit_learn(name, fit_intercept):
    X, y = problem()
    weight = np.random.default_rng(1).random(len(y))
    options = {"alpha": 0.3, "tol": 1e-12, "fit_intercept": fit_intercept}
    ours = globals()[name](**options).fit(X, y, weight)
    theirs = getattr(reference, name)(solver="newton-cholesky", **options).fit(X, y, weight)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("form", FORMS)
def test_storage_does_not_matter(form):
    X, y = problem()
    model = PoissonRegressor(alpha=0.01)
    table = FORMS[form](X)
    assert_allclose(clone(model).fit(table, y).predict(table), model.fit(X, y).predict(X), 1e-6)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("unit", [1e-30, 1e-9, 1e12, 1e30])
@pytest.mark.parametrize("power, link", FAMILIES)
def test_units_and_offsets_do_not_matter(power, link, unit, form):
    X, y = problem()
    moved = X * [1e9, 60, 1e-9, 1, 1] + [0, 1.7e9, 0, 0, 0]
    model = TweedieRegressor(power=power, link=link, alpha=0)
    expected = clone(model).fit(X, y).predict(X)
    assert_allclose(model.fit(form(moved), y * unit).predict(moved) / unit, expected, 1e-3)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("power, link", [(1, "identity"), (1, "log"), (2, "log"), (3, "log")])
def test_a_column_of_ones_serves_as_the_intercept(power, link, unit):
    X, y = problem()
    model = TweedieRegressor(power=power, link=link, alpha=0)
    expected = clone(model).fit(X, y).predict(X)
    X = sm.add_constant(X)
    assert_allclose(
        model.set_params(fit_intercept=False).fit(X, y * unit).predict(X) / unit, expected, 1e-3
    )


def test_identity_link_with_no_positive_means_is_refused():
    with pytest.raises(ValueError, match="mean positive"):
        TweedieRegressor(power=1, link="identity", fit_intercept=False).fit([[1], [-1]], [1, 2])


@pytest.mark.parametrize("power", [0, 1, 2])
def test_exact_fits_converge(power):
    X, _ = problem()
    model = TweedieRegressor(power=power, link="log", alpha=0)
    assert_allclose(model.fit(X, np.exp(X[:, 0] + 9)).coef_, [1, 0, 0, 0, 0], atol=1e-9)
    assert model.fit(X, np.full(len(X), 3.3)).score(X, np.full(len(X), 3.3)) == 1


def test_wide_unpenalised_fit_has_the_least_norm():
    X, y = problem(20, 400)
    X *= np.linspace(0.2, 3, 400)
    model = PoissonRegressor(alpha=0, tol=1e-8).fit(X, y)
    assert_allclose(model.coef_, np.linalg.pinv(X - X.mean(0), 1e-10) @ np.log(y), atol=1e-7)


@pytest.mark.parametrize(
    "model, value, name",
    [
        (PoissonRegressor(), -1, "Poisson"),
        (GammaRegressor(), 0, "gamma"),
        (TweedieRegressor(power=1.5), -1, "power 1.5"),
        (TweedieRegressor(power=3), 0, "power 3"),
    ],
)
def test_target_outside_the_domain_is_refused_by_name(model, value, name):
    X, y = problem()
    y[4] = value
    with pytest.raises(ValueError, match=f"row 4.*{name}"):
        model.fit(X, y)
    kept = np.arange(len(y)) != 4
    assert_allclose(clone(model).fit(X, y, kept).coef_, model.fit(X[kept], y[kept]).coef_)


@pytest.mark.parametrize("size", [1e-200, 1e200])
@pytest.mark.parametrize("power", [0, 1, 1.5, 2, 3])
def test_extreme_targets_give_the_right_model_or_an_error(power, size):
    X, y = problem()
    model = TweedieRegressor(power=power, alpha=0)
    if power == 0:
        with pytest.raises(ValueError, match="Rescale"):
            model.fit(X, y * size)
    else:
        assert_allclose(clone(model).fit(X, y * size).coef_, model.fit(X, y).coef_, atol=1e-4)


def test_counts_of_zero_have_no_optimum():
    X, _ = problem()
    with pytest.warns(ConvergenceWarning):
        assert PoissonRegressor().fit(X, np.zeros(len(X))).predict(X).max() < 1e-12


def test_warm_start_resumes():
    X, y = problem()
    model = PoissonRegressor(alpha=0.01, warm_start=True).fit(X + 1000, y)
    assert model.n_iter_ > 2
    assert model.fit(X + 1000, y).n_iter_ == 1
