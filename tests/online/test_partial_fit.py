import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as reference
from sklearn.base import clone, is_classifier

from sklin.linear_model import (
    PassiveAggressiveClassifier,
    Perceptron,
    SGDClassifier,
    SGDOneClassSVM,
    SGDRegressor,
)

MODELS = [
    SGDClassifier(alpha=0.01, random_state=0),
    SGDClassifier(alpha=0.01, average=50, random_state=0),
    SGDRegressor(average=True, random_state=np.random.RandomState(0)),
    SGDOneClassSVM(random_state=0),
    Perceptron(),
    PassiveAggressiveClassifier(random_state=0),
]
rng = np.random.default_rng(0)
X = rng.normal(size=(120, 5))
Y = np.digitize(X[:, 0] + X[:, 1], [-0.5, 0.5])


def feed(model, X, y, size):
    options = {"classes": [0, 1, 2]} if is_classifier(model) else {}
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], **options)
    return model


@pytest.mark.parametrize("size", [1, 40])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_batches_add_up_to_one_pass(model, size):
    model = clone(model).set_params(shuffle=False, max_iter=1, tol=None)
    whole, streamed = clone(model).fit(X, Y), feed(model, X, Y, size)
    assert streamed.t_ == whole.t_
    assert_allclose(streamed.coef_, whole.coef_, atol=1e-10)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_resumes_exactly_after_pickling_and_in_constant_space(model):
    rare = sp.random_array((120, 200), density=0.03, format="csr", rng=0)
    model = feed(clone(model), rare, Y, 30)
    saved = pickle.dumps(model)
    restored = feed(pickle.loads(saved), rare, Y, 30)
    assert_array_equal(restored.coef_, feed(model, rare, Y, 30).coef_)
    assert len(pickle.dumps(model)) == len(saved)


def test_agrees_with_scikit_learn():
    ours, theirs = (
        feed(cls(penalty="elasticnet", alpha=0.01, shuffle=False), X, Y, 7)
        for cls in (SGDClassifier, reference.SGDClassifier)
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)


def test_goes_on_from_assigned_and_sparsified_weights():
    model = SGDRegressor(eta0=1e-9).partial_fit(X, Y)
    model.coef_, model.intercept_ = np.arange(5.0), np.array([7.0])
    model.sparsify().partial_fit(X, Y)
    assert_allclose([*model.coef_, *model.intercept_], [0, 1, 2, 3, 4, 7], atol=1e-5)


def test_a_bad_batch_changes_nothing():
    model = feed(SGDClassifier(average=True, random_state=0), X, Y, 60)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="infinity in column 2"):
        model.partial_fit(np.where(np.arange(5) == 2, np.inf, X), Y)
    with pytest.raises(ValueError, match="outside the classes"):
        model.partial_fit(X, Y + 1)
    with pytest.raises(ValueError, match="features"):
        model.partial_fit(X[:, :4], Y)
    with pytest.raises(ValueError, match="earlier classes"):
        model.partial_fit(X, Y, classes=[0, 1, 2, 3])
    assert pickle.dumps(model) == before


def test_a_diverging_stream_is_an_error():
    with pytest.raises(ValueError, match="StandardScaler"):
        feed(SGDRegressor(), 1000 * X, Y, 1)
