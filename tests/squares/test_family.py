"""What every estimator of the squared-loss family must do."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose
from regression_problems import assert_same_kinds, counts, problem
from sklearn import linear_model as reference
from sklearn.base import clone
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits

from sklin import linear_model as lm

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
PATH = TIGHT | {"alphas": 8, "eps": 0.05, "cv": 3}
OPTIONS = {
    "Ridge": {},
    "RidgeCV": {},
    "RidgeClassifier": {},
    "RidgeClassifierCV": {},
    "LassoCV": PATH,
    "ElasticNetCV": PATH | {"l1_ratio": [0.5, 0.9]},
    "MultiTaskLasso": TIGHT | {"alpha": 0.1},
    "MultiTaskElasticNet": TIGHT | {"alpha": 0.1},
    "MultiTaskLassoCV": PATH,
    "MultiTaskElasticNetCV": PATH,
    "Lars": {"n_nonzero_coefs": 5},
    "LassoLars": {"alpha": 0.05},
    "LarsCV": {"cv": 3, "max_iter": 5},
    "LassoLarsCV": {"cv": 3, "max_iter": 15},
    "LassoLarsIC": {"noise_variance": 0.3, "max_iter": 15},
    "OrthogonalMatchingPursuit": {"n_nonzero_coefs": 4},
    "OrthogonalMatchingPursuitCV": {"cv": 3},
    "BayesianRidge": {"tol": 1e-9, "max_iter": 5000},
    "ARDRegression": {"tol": 1e-7, "max_iter": 5000},
}
SHAPES = [(80, 10), (40, 90)]
each_estimator = pytest.mark.parametrize("name", OPTIONS)
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=["tall", "wide"])


def make(name, library=lm, **options):
    return getattr(library, name)(**OPTIONS[name] | options)


def data(name, shape):
    X, y = problem(*shape, 3 if "MultiTask" in name else None)
    return X, np.digitize(y, [1, 3]) if "Classifier" in name else y


@pytest.mark.parametrize("name", [n for n in OPTIONS if "Ridge" in n or "ARD" in n])
def test_conforms(name):
    exemptions = {}
    if name in ("Ridge", "RidgeClassifier"):
        exemptions["check_non_transformer_estimators_n_iter"] = "A direct solver has no iterations."
    if name in ("RidgeCV", "RidgeClassifierCV"):
        for storage in ("dense", "sparse"):
            check = f"check_sample_weight_equivalence_on_{storage}_data"
            exemptions[check] = "Leave-one-out counts rows."
    assert_conforms(getattr(lm, name)(), exemptions)


@each_estimator
@each_shape
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_agrees_with_scikit_learn(name, shape, fit_intercept):
    X, y = data(name, shape)
    ours, theirs = (
        make(name, lib, fit_intercept=fit_intercept).fit(X, y) for lib in (lm, reference)
    )
    assert_same_kinds(ours, theirs)
    rtol = 5e-3 if name == "ARDRegression" else 1e-5  # a dropped feature's precision is mid-course
    for attribute, wanted in vars(theirs).items():
        if attribute.endswith("_") and attribute not in ("n_iter_", "dual_gap_", "solver_"):
            assert_allclose(getattr(ours, attribute), wanted, rtol, 1e-6, err_msg=attribute)


@each_estimator
@each_shape
def test_storage_does_not_matter(name, shape):
    X, y = data(name, shape)
    expected = make(name).fit(X, y).coef_
    for form in ("Fortran float32", "strided", "read-only", "CSC", "repeated entries", "polars"):
        held = FORMS[form](X)
        before = contents(held)
        model = pickle.loads(pickle.dumps(make(name).fit(held, y)))
        assert_allclose(model.coef_, expected, atol=1e-5, err_msg=form)
        assert model.coef_.dtype == (np.float32 if "32" in form else float)
        assert contents(held) == before


@each_estimator
@each_shape
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_weights_mean_repetition_and_offsets_do_not_matter(name, shape, container):
    X, y = data(name, shape)
    repeats, weighted = counts(len(y)), make(name)
    repeated = clone(weighted)
    if name.endswith("CV"):
        for model, fold in [
            (weighted, np.arange(len(y))),
            (repeated, np.arange(len(y)).repeat(repeats)),
        ]:
            model.set_params(cv=[(fold % 3 != k, fold % 3 == k) for k in range(3)])
    repeated.fit(X.repeat(repeats, 0), y.repeat(repeats, 0))
    X[:, :2] += 2.0**30
    X[repeats == 0] = 1e30
    weighted.fit(container(X), y, sample_weight=repeats)
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-5)


@pytest.mark.parametrize("name", [n for n in OPTIONS if "Classifier" not in n])
@each_shape
@pytest.mark.filterwarnings("ignore:The pursuit stopped short")
def test_constant_columns_and_targets(name, shape):
    X, y = data(name, shape)
    X[:, 1] = 19.99
    assert not make(name).fit(X, y).coef_[..., 1].any()
    model = make(name).fit(X, np.full(y.shape, 3.3))
    assert not model.coef_.any() and np.all(model.intercept_ == 3.3)
    assert_allclose(make(name).fit(X * 0, y).intercept_, y.mean(0))


@pytest.mark.parametrize(
    "name", ["RidgeCV", "LassoCV", "LassoLarsCV", "OrthogonalMatchingPursuitCV"]
)
@pytest.mark.parametrize("shape", [(20_000, 60), (200, 3000)])
def test_thread_count_does_not_matter(name, shape):
    X, y = data(name, shape)
    with threadpool_limits(1):
        serial = make(name).fit(X, y).coef_
    with threadpool_limits(3):
        assert_allclose(make(name).fit(X, y).coef_, serial, atol=1e-9)
