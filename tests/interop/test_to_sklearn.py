import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.linear_model
import sklearn.tree
from every_estimator import CLASSES, make, table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklin import to_sklearn

METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "apply")


def assert_stands_in(other, model, X, y, methods=METHODS):
    saved = pickle.dumps(other)
    assert b"sklin" not in saved
    other = pickle.loads(saved)
    for method in methods:
        if hasattr(model, method):
            assert_allclose(getattr(other, method)(X), getattr(model, method)(X), atol=1e-12)
    with warnings.catch_warnings(action="ignore"):
        clone(other).fit(X, y)


@pytest.mark.parametrize("name", sorted(CLASSES.keys() - {"ID3Classifier"}))
def test_every_estimator(name):
    X, y = table(name)
    X = pd.DataFrame(X, columns=list("abcde"))
    model = make(name, Cs=2, cv=3, alphas=[0.1, 0.01]).fit(X, y)
    before = pickle.dumps(model)
    with warnings.catch_warnings(action="error"):
        other = model.to_sklearn()
    assert_stands_in(other, model, X, y)
    assert list(other.feature_names_in_) == list("abcde")
    if hasattr(sklearn.linear_model, name) or hasattr(sklearn.tree, name):
        assert type(other).__name__ == name.replace("PassiveAggressive", "SGD")
    if hasattr(model, "score"):
        assert other.score(X, y) == pytest.approx(model.score(X, y))
    if hasattr(other, "coef_"):
        other.coef_ *= 0
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        (
            "SGDClassifier",
            {"loss": "log", "penalty": "none"},
            {"loss": "log_loss", "penalty": None},
        ),
        ("SGDClassifier", {"loss": "modified_huber", "average": True}, {"average": True}),
        ("SGDRegressor", {"loss": "squared_loss"}, {"loss": "squared_error"}),
        (
            "PassiveAggressiveClassifier",
            {"loss": "squared_hinge", "C": 0.5},
            {"loss": "hinge", "learning_rate": "pa2", "eta0": 0.5},
        ),
        ("QuantileRegressor", {"solver": "interior-point"}, {"solver": "highs"}),
        ("Lasso", {"penalty_factor": np.arange(5)}, {"alpha": 0.02}),
        ("TweedieRegressor", {"power": 0, "link": "log"}, {"link": "log", "solver": "lbfgs"}),
        ("LogisticRegression", {"penalty": "l1"}, {"l1_ratio": 1, "solver": "saga"}),
        ("LogisticRegression", {"penalty": "none"}, {"C": np.inf}),
        ("LogisticRegressionCV", {"penalty": "l1", "Cs": 2}, {"l1_ratios": [1]}),
        ("RANSACRegressor", {"estimator": make("Ridge"), "min_samples": 9}, {"min_samples": 9}),
        ("DecisionTreeRegressor", {"criterion": "quantile"}, {"criterion": "absolute_error"}),
        ("DecisionTreeRegressor", {"max_leaf_nodes": 6, "max_bins": 8}, {"max_leaf_nodes": 6}),
        ("C45Classifier", {"min_samples_leaf": 2.5}, {"min_samples_leaf": 3}),
    ],
)
def test_parameters_are_translated(name, params, expected):
    X, y = table(name)
    y = np.exp(y) if name == "TweedieRegressor" else y
    model = make(name, **params).fit(X, y)
    assert_stands_in(model.to_sklearn(), model, X, y)
    assert expected.items() <= model.to_sklearn().get_params().items()


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {"multi_class": "ovr", "class_weight": {0: 2}},
        {"multi_class": "multinomial"},
        {"solver": "liblinear", "l1_ratio": 0.5, "l1_ratios": [0.5]},
    ],
)
def test_each_form_of_logistic_model(name, n_classes, params):
    X, y = table(name)
    y = y.clip(max=n_classes - 1) * 2
    model = make(name, Cs=[0.5, 2], cv=2, **params).fit(X, y)
    assert_stands_in(model.to_sklearn(), model, X, y, ["predict", "predict_proba"])


def test_a_two_class_multinomial_model_refits_to_the_same_optimum():
    X, y = table("LogisticRegression")
    model = make("LogisticRegression", multi_class="multinomial", C=0.2, l1_ratio=0.3, tol=1e-10)
    other = model.set_params(max_iter=5000).fit(X, y > 0).to_sklearn()
    assert_allclose(clone(other).fit(X, y > 0).coef_, other.coef_, atol=1e-5)


@pytest.mark.parametrize("name", ["RidgeClassifier", "DecisionTreeClassifier"])
def test_several_labels(name):
    X, y = table(name)
    Y = np.c_[y > 0, y == 1].astype(int)
    model = make(name).fit(X, Y)
    assert_stands_in(model.to_sklearn(), model, X, Y)


@pytest.mark.parametrize("name", ["BayesianRidge", "ARDRegression"])
def test_standard_deviations(name):
    X, y = table(name)
    model = make(name).fit(X + 3, y)
    assert_allclose(model.to_sklearn().predict(X, True), model.predict(X, True))


def test_the_chosen_penalty_becomes_a_parameter():
    tree = make("DecisionTreeRegressorCV").fit(*table("DecisionTreeRegressorCV"))
    assert tree.to_sklearn().ccp_alpha == tree.ccp_alpha_ > 0
    glm = make("GammaRegressorCV", l1_ratio=0.5, alphas=5).fit(*table("GammaRegressorCV"))
    assert glm.to_sklearn().alpha == glm.alpha_


def test_estimators_are_found_at_any_depth():
    X, y = table("Lasso")
    chosen = make_pipeline(StandardScaler(), SelectFromModel(make("Lasso")))
    columns = ColumnTransformer([("chosen", chosen, [0, 1, 2])], remainder="passthrough")
    inner = Pipeline([("columns", columns), ("last", make("Ridge"))])
    others = [make("Lasso"), TransformedTargetRegressor(make("DecisionTreeRegressor"))]
    search = GridSearchCV(inner, {"last": others}, cv=2).fit(X, y)
    before = search.predict(X)
    other = to_sklearn(search)
    assert_stands_in(other, search, X, y)
    assert other.best_score_ == search.best_score_
    other.best_estimator_.fit(2 * X, y)
    assert_array_equal(search.predict(X), before)
    assert type(search.estimator[-1]) is CLASSES["Ridge"]


def test_an_ensemble_with_text_labels():
    X, y = table("DecisionTreeClassifier")
    y = np.array(["x", "y", "z"])[y]
    bag = BaggingClassifier(make("DecisionTreeClassifier"), 3, random_state=0).fit(X, y)
    assert_stands_in(to_sklearn(bag), bag, X, y, ["predict_proba"])
    model = make("LogisticRegression", multi_class="ovr").fit(X, y).sparsify()
    assert_array_equal(model.to_sklearn().predict(X), model.predict(X))


def test_refusals():
    class Shifted(CLASSES["Ridge"]):
        def predict(self, X):
            return super().predict(X) + 1

    with pytest.raises(NotFittedError):
        make("Lasso").to_sklearn()
    with pytest.raises(ValueError, match="fitted with an offset"):
        make("PoissonRegressor").fit(*table("PoissonRegressor"), offset=1).to_sklearn()
    with pytest.raises(TypeError, match="subclass"):
        Shifted().fit(*table("Ridge")).to_sklearn()


def test_importing_sklin_loads_neither_scikit_learns_models_nor_matplotlib():
    program = """if True:
        import sys, sklin.linear_model, sklin.tree
        heavy = "sklin._conversion", "sklearn.linear_model", "sklearn.tree", "matplotlib"
        print([name for name in heavy if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
