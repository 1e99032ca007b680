"""Each public estimator, set up to fit a small table quickly and repeatably."""

import inspect

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags

from sklin import linear_model, tree

CLASSES = {
    name: cls
    for module in (linear_model, tree)
    for name in module.__all__
    if inspect.isclass(cls := getattr(module, name)) and issubclass(cls, BaseEstimator)
    if hasattr(cls, "fit") and not name.startswith("Base")
}
SGD_FAMILY = {name for name in CLASSES if name.startswith(("SGD", "Passive", "Perceptron"))}


def make(name, **params):
    model = CLASSES[name]()
    defaults = {"random_state": 0}
    if name.endswith(("Lasso", "ElasticNet", "LassoLars", "QuantileRegressor")):
        defaults["alpha"] = 0.02
    if name == "TheilSenRegressor":
        defaults["max_subpopulation"] = 200
    if name.endswith(("PoissonRegressorCV", "GammaRegressorCV", "TweedieRegressorCV")):
        defaults["alphas"] = 4
    known = model.get_params()
    return model.set_params(
        **{key: value for key, value in (defaults | params).items() if key in known}
    )


def table(name, n=90, p=5, seed=0):
    """X holds multiples of 1/64 and many zeros, so that every storage form has the same values."""
    rng = np.random.default_rng(seed)
    X = np.round(64 * rng.normal(size=(n, p))) / 64 * (rng.random((n, p)) < 0.7)
    scores = X[:, :3] @ rng.normal(size=(3, 3)) + 0.5 * rng.normal(size=(n, 3))
    model = CLASSES[name]()
    if is_classifier(model):
        return X, scores.argmax(1)
    if name.startswith("MultiTask"):
        return X, scores
    return X, np.exp(scores[:, 0] / 3) if get_tags(model).target_tags.positive_only else scores[
        :, 0
    ]


def answers(model, X):
    """The finest-grained predictions that the model offers."""
    for method in ("decision_function", "predict_proba", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(X)
