import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from conformance import assert_conforms
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import linear_model as reference
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits

from sklin.linear_model import LogisticRegression

SOLVERS = ["auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"]
EXACT = {"tol": 1e-12, "max_iter": 5000, "random_state": 0}


def problem(n=200, p=6, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = np.round(8 * rng.normal(0.3, 1, (n, p))) / 8 * (rng.random((n, p)) < 0.7)
    return X, rng.gumbel(X[:, :4] @ rng.normal(size=(4, n_classes))).argmax(1)


def assert_same_model(model, other, atol=1e-8):
    assert_allclose(model.coef_, other.coef_, atol=atol)
    assert_allclose(model.intercept_, other.intercept_, atol=atol)


def relative_gap(model, X, y):
    """What an exact Newton step on standardised columns would gain, over the objective."""
    k, spread = len(model.coef_), np.where(X.std(0) > 0, X.std(0), 1)
    A, l2 = np.c_[(X - X.mean(0)) / spread, np.ones(len(X))], np.r_[spread**-2.0, 0] / model.C
    z = model.decision_function(X).reshape(len(X), k)
    P = expit(z) if k == 1 else softmax(z, 1)
    w = np.c_[model.coef_ * spread, np.zeros(k)]
    gradient = ((P - np.eye(max(k, 2))[y][:, -k:]).T @ A + l2 * w).ravel()
    hessian = np.block(
        [[A.T * (P[:, a] * ((a == b) - P[:, b])) @ A for b in range(k)] for a in range(k)]
    ) + np.diag(np.tile(l2, k))
    objective = np.sum(l2 * w**2) / 2 - model.predict_log_proba(X)[np.arange(len(y)), y].sum()
    return gradient @ np.linalg.lstsq(hessian, gradient, rcond=1e-14)[0] / 2 / objective


@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 0.5, "tol": 1e-10}, {"solver": "liblinear"}], ids=str
)
def test_conforms(options):
    assert_conforms(LogisticRegression(**options))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_all_solvers_reach_scikit_learns_optimum(n_classes, fit_intercept):
    X, y = problem(n_classes=n_classes)
    weight = np.random.default_rng(1).random(len(y))
    options = {"C": 0.5, "fit_intercept": fit_intercept, "class_weight": "balanced", **EXACT}
    expected = reference.LogisticRegression(solver="newton-cholesky", **options).fit(X, y, weight)
    for solver in SOLVERS:
        for table in (X, sp.csr_array(X)):
            model = LogisticRegression(solver=solver, **options).fit(table, y, weight)
            assert_same_model(model, expected)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-8)
    assert_allclose(model.predict_log_proba(X), expected.predict_log_proba(X), atol=1e-7)


@pytest.mark.parametrize("l1_ratio", [0.4, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_l1_solvers_reach_scikit_learns_optimum(n_classes, l1_ratio):
    X, y = problem(n_classes=n_classes)
    options = {"C": 0.1, "l1_ratio": l1_ratio, **EXACT}
    expected = reference.LogisticRegression(solver="saga", **options).fit(X, y)
    assert (expected.coef_ == 0).any()
    for solver in ("auto", "saga"):
        for table in (X, sp.csr_array(X)):
            model = LogisticRegression(solver=solver, **options).fit(table, y)
            assert_same_model(model, expected)
            assert_array_equal(model.coef_ == 0, expected.coef_ == 0)


@pytest.mark.filterwarnings("ignore:Liblinear failed")
@pytest.mark.parametrize("form", [np.array, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("options", [{}, {"dual": True}, {"l1_ratio": 1}], ids=str)
def test_liblinear_penalises_the_intercept(options, form):
    X, y = problem(n_classes=3)
    options = EXACT | options | {"solver": "liblinear", "C": 0.2, "intercept_scaling": 0.7}
    model = LogisticRegression(**options).fit(form(X), y)
    theirs = reference.LogisticRegression(**options | {"tol": 1e-9, "max_iter": 200})
    expected = OneVsRestClassifier(theirs).fit(X, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)
    assert_same_model(model, LogisticRegression(**options | {"dual": False}).fit(X, y))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{"C": np.inf}, {"penalty": None}, {"penalty": "none"}], ids=str
)
def test_unpenalised_fit_matches_statsmodels(options, n_classes):
    X, y = problem(n_classes=n_classes)
    expected = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0, tol=1e-12).params.T
    model = LogisticRegression(tol=1e-9, **options).fit(X, y)
    fitted = np.c_[model.intercept_, model.coef_]
    assert_allclose(fitted if n_classes == 2 else fitted[1:] - fitted[0], expected, atol=1e-8)


def test_older_spellings():
    X, y = problem(n_classes=3)
    l1 = LogisticRegression(l1_ratio=1).fit(X, y)
    assert_same_model(LogisticRegression(penalty="l1").fit(X, y), l1)
    assert_same_model(LogisticRegression("elasticnet", l1_ratio=1).fit(X, y), l1)
    ovr = LogisticRegression(multi_class="ovr").fit(X, y)
    expected = OneVsRestClassifier(LogisticRegression()).fit(X, y)
    assert_allclose(ovr.predict_proba(X), expected.predict_proba(X))
    assert_allclose(np.exp(ovr.predict_log_proba(X)), ovr.predict_proba(X))


def test_two_multinomial_classes_have_opposite_coefficients():
    X, y = problem()
    model = LogisticRegression(multi_class="multinomial", C=0.1, tol=1e-10).fit(X, y)
    scores = model.decision_function(X)
    probability = softmax(np.c_[-scores, scores], 1)
    assert_allclose(model.predict_proba(X), probability)
    assert_allclose(0.1 * X.T @ (y - probability[:, 1]), model.coef_[0])


@pytest.mark.parametrize("solver", SOLVERS[:4])
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_raw_tables_converge(load, solver):
    X, y = load(return_X_y=True)
    assert relative_gap(LogisticRegression(solver=solver).fit(X, y), X, y) < 1e-7


def test_many_classes_converge():
    X, y = load_digits(return_X_y=True)
    X, y = X[:700, 16:48], y[:700]
    assert relative_gap(LogisticRegression().fit(X, y), X, y) < 1e-6


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("solver", SOLVERS)
def test_units_and_offsets_do_not_matter(solver, form):
    X, y = problem(400)
    scale, offset = np.array([1e9, 60, 1, 1e-12, 1, 1]), np.array([0, 1.7e9, 0, 0, 2020, 0])
    model = LogisticRegression(C=np.inf, solver=solver, random_state=0)
    expected = clone(model).fit(X, y)
    model.fit(form(X * scale + offset), y)
    assert_allclose(model.coef_ * scale, expected.coef_, atol=2e-3)
    assert_allclose(model.predict_proba(X * scale + offset), expected.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_rare_features_that_a_sample_of_rows_would_miss(l1_ratio):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(60_000, 3)), rng.random((60_000, 3)) < 3e-4]
    y = rng.logistic(X @ [1, -1, 0, 2, -2, 3]) > 0
    model = LogisticRegression(C=100, l1_ratio=l1_ratio).fit(X, y)
    assert_same_model(model, clone(model).set_params(tol=1e-10).fit(X, y), atol=0.05)
    assert np.abs(X.T @ (y - model.predict_proba(X)[:, 1]))[3:].max() < 0.1


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("form", FORMS)
def test_storage_does_not_matter(form, l1_ratio):
    X, y = problem(n_classes=3)
    model = LogisticRegression(l1_ratio=l1_ratio, tol=1e-9)
    table = FORMS[form](X)
    before = contents(table)
    assert_same_model(clone(model).fit(table, y), model.fit(X, y), atol=1e-6)
    assert contents(table) == before


@pytest.mark.parametrize("solver", [*SOLVERS, "liblinear"])
def test_weights_mean_repetition(solver):
    X, y = problem(n_classes=3)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    counts[0], X[counts == 0] = 300, 1e50
    X[0] = 1
    model = LogisticRegression(solver=solver, **EXACT)
    repeated = clone(model).fit(X.repeat(counts, 0), y.repeat(counts))
    assert_same_model(model.fit(X, y, counts), repeated)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "saga"}], ids=str)
def test_thread_count_changes_only_rounding(options):
    X, y = problem(40_000, 20)
    model = LogisticRegression(random_state=0, **options)
    with threadpool_limits(1):
        serial = clone(model).fit(X, y)
    assert_same_model(model.fit(X, y), serial, atol=1e-11)


def test_dependent_columns_get_the_least_norm():
    X, y = problem()
    single = LogisticRegression(C=np.inf, tol=1e-9).fit(X, y).coef_[0]
    extended = np.c_[X, 2 * X[:, 0], np.full(len(X), 7.3)]
    model = LogisticRegression(C=np.inf, tol=1e-9).fit(extended, y)
    assert_allclose(model.coef_[0], [single[0] / 5, *single[1:], 2 * single[0] / 5, 0], atol=1e-8)


@pytest.mark.parametrize("solver", SOLVERS[:4])
@pytest.mark.parametrize("kind", ["whole", "one level", "one class", "wide"])
def test_separable_classes_end_promptly_with_a_warning(kind, solver):
    X, y = problem(30, 300) if kind == "wide" else problem()
    if kind == "whole":
        y = X[:, 0] > 0.3
    elif kind == "one level":
        X[:, 5] = (y == 1) & (np.arange(len(y)) < 20)
    elif kind == "one class":
        X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(C=np.inf, solver=solver).fit(X, y)
    assert model.n_iter_ < 50
    assert model.score(X, y) > 0.75


@pytest.mark.parametrize("size", [1e-200, 1e-100, 1e100, 1e200])
@pytest.mark.parametrize(
    "options",
    [{"solver": solver} for solver in SOLVERS]
    + [{"solver": "liblinear", "dual": True}, {"l1_ratio": 1}, {"C": np.inf}],
    ids=str,
)
def test_extreme_entries_give_a_model_or_name_their_column(options, size):
    X, y = problem(60)
    X[:, 2] *= size
    model = LogisticRegression(**options)
    if size == 1e200 or (size == 1e-200 and "C" in options):
        with pytest.raises(ValueError, match="Column 2"):
            model.fit(X, y)
        return
    with warnings.catch_warnings():
        if "dual" in options or "sag" in model.solver:
            warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()
    assert "dual" in options or model.score(X, y) > 0.65


@pytest.mark.parametrize("solver", [*SOLVERS, "liblinear"])
def test_says_when_it_has_not_converged(solver):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert LogisticRegression(solver=solver, max_iter=1).fit(*problem()).n_iter_ == 1


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "liblinear"}], ids=str)
def test_warm_start_resumes(options):
    X, y = problem(n_classes=3)
    model = LogisticRegression(warm_start=True, **options).fit(X + 9, y)
    first = pickle.loads(pickle.dumps(model))
    assert model.sparsify().fit(X + 9, y).n_iter_.max() <= 2 < first.n_iter_.min()
    assert_same_model(model, first, atol=5e-3)
    model.coef_ = 1e6 * model.coef_  # where every curvature is zero
    assert_same_model(model.fit(X + 9, y), first, atol=5e-3)


def test_sparsify_keeps_predictions():
    X, y = problem(n_classes=3)
    model = LogisticRegression(l1_ratio=1, C=0.05).fit(X, y)
    expected = model.predict_proba(X)
    assert model.sparsify().coef_.nnz < 18
    assert_allclose(model.predict_proba(sp.csr_array(X)), expected)
    assert isinstance(model.densify().coef_, np.ndarray)


@pytest.mark.parametrize(
    "shape, options, share",
    [((30_000, 60), {}, 0.3), ((40, 6000), {}, 2), ((40, 6000), {"l1_ratio": 1}, 2)],
)
def test_memory_is_neither_a_copy_nor_features_squared(shape, options, share):
    X, y = problem(*shape)
    tracemalloc.start()
    LogisticRegression(**options).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < share * X.nbytes


def test_verbose_prints_each_step(capsys):
    model = LogisticRegression(verbose=1).fit(*problem())
    assert capsys.readouterr().out.count("Iteration") == model.n_iter_[0]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"solver": "lbfgs", "l1_ratio": 0.5}, "cannot fit an L1"),
        ({"dual": True}, "dual=True needs"),
        ({"dual": True, "solver": "liblinear", "penalty": "l1"}, "dual=True needs"),
        ({"solver": "liblinear", "multi_class": "multinomial"}, "multinomial"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "l1_ratio must be given"),
        ({"class_weight": {0: 0}}, "only one class"),
        ({"C": 0}, "'C' parameter"),
    ],
)
def test_refuses_what_it_cannot_do(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(*problem())


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("solver", ["auto", "saga", "liblinear"])
def test_names_a_column_that_is_not_finite(solver, value, form):
    X, y = problem()
    X[7, 3] = value
    with pytest.raises(ValueError, match="column 3"):
        LogisticRegression(solver=solver).fit(form(X), y, np.arange(len(y)) != 7)
