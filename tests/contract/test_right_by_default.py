"""The rules that hold for every estimator, each with its exemptions."""

import io
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from every_estimator import CLASSES, SGD_FAMILY, answers, make, table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import get_tags
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits

from sklin import tree

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

every = pytest.mark.parametrize("name", CLASSES)
TREES = set(tree.__all__)
# Theil-Sen takes a spatial median over the intercept and the slopes together.
RAW_SCALE = SGD_FAMILY | {"TheilSenRegressor"}
COUNT_OR_DRAW_ROWS = SGD_FAMILY | {"RANSACRegressor", "TheilSenRegressor", "C45Classifier"}


@every
def test_storage_does_not_matter_and_is_left_alone(name):
    X, y = table(name)
    expected = answers(make(name).fit(X, y), X)
    for form, hold in FORMS.items():
        held, labels = hold(X), y.copy()
        if sp.issparse(held) and not get_tags(make(name)).input_tags.sparse:
            continue
        before = contents(held)
        model = make(name).fit(held, labels)
        assert_allclose(answers(model, held), expected, rtol=1e-3, atol=1e-3, err_msg=form)
        assert contents(held) == before
        assert_array_equal(labels, y)


@pytest.mark.parametrize(
    "name", [name for name in CLASSES if name not in COUNT_OR_DRAW_ROWS and "CV" not in name]
)
def test_weights_mean_repetition(name):
    X, y = table(name)
    counts = np.random.default_rng(1).integers(0, 4, len(y))
    repeated = make(name).fit(X.repeat(counts, 0), y.repeat(counts, 0))
    weighted = make(name).fit(X, y, sample_weight=counts)
    assert_allclose(answers(weighted, X), answers(repeated, X), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in CLASSES if name not in RAW_SCALE])
def test_a_column_far_from_zero_changes_nothing(name):
    X, y = table(name)
    shifted = X + np.array([2.0**30, 0, 0, -(2.0**20), 0])
    expected = answers(make(name).fit(X, y), X)
    assert_allclose(answers(make(name).fit(shifted, y), shifted), expected, rtol=1e-3, atol=1e-3)


UNPENALISED = {
    "LinearRegression": {},
    "LogisticRegression": {"C": np.inf},
    "Lars": {},
    "RANSACRegressor": {},
} | dict.fromkeys(
    [
        "Ridge",
        "RidgeClassifier",
        "Lasso",
        "ElasticNet",
        "MultiTaskLasso",
        "PoissonRegressor",
        "GammaRegressor",
        "TweedieRegressor",
        "HuberRegressor",
        "QuantileRegressor",
    ],
    {"alpha": 0},
)


@pytest.mark.parametrize("name", [name for name in CLASSES if name in TREES or name in UNPENALISED])
def test_units_change_nothing_without_a_penalty(name):
    X, y = table(name)
    scaled = X * 2.0 ** np.array([40, -40, 0, 20, -20])
    params = UNPENALISED.get(name, {})
    if name == "ID3Classifier":  # whole numbers are its levels, and fractions are binned
        scaled = X * 2.0 ** np.array([0, -40, 0, -10, -20])
    expected = answers(make(name, **params).fit(X, y), X)
    model = make(name, **params).fit(scaled, y)
    assert_allclose(answers(model, scaled), expected, rtol=1e-3, atol=1e-3)


@every
def test_thread_count_does_not_matter(name):
    X, y = table(name, 25_000, 36) if "CV" not in name or name not in TREES else table(name, 4000)
    params = {"max_depth": 8} | ({"max_iter": 5, "tol": None} if name in SGD_FAMILY else {})
    results = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            results.append(answers(make(name, **params).fit(X, y), X[:200]))
    assert_allclose(*results, rtol=0, atol=0 if name in TREES else 1e-7)


@every
def test_a_saved_model_names_only_public_classes(name):
    X, y = table(name)
    model, modules = make(name).fit(X, y), set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    loaded = Recorder(io.BytesIO(pickle.dumps(model))).load()
    assert {m for m in modules if not m.startswith(("numpy", "scipy"))} <= {
        "sklin.linear_model",
        "sklin.tree",
    }
    assert_array_equal(answers(loaded, X), answers(model, X))
