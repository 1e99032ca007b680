import numpy as np
import onnxruntime
import pandas as pd
import pytest
import shap
import skl2onnx
import skops.io
from every_estimator import CLASSES, answers, make, table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklin import to_sklearn


@pytest.mark.parametrize(
    "name",
    ["DecisionTreeClassifier", "DecisionTreeRegressorCV", "ExtraTreeRegressor", "C45Classifier"],
)
def test_shap_values_of_trees_add_up(name):
    X, y = table(name)
    model = make(name).fit(X / 3, y)
    explained = shap.TreeExplainer(model.to_sklearn())(X / 3)
    assert_allclose(explained.values.sum(1) + explained.base_values, answers(model, X / 3), 0, 1e-9)


@pytest.mark.parametrize("name", ["Lasso", "GroupLassoCV", "LogisticRegression"])
def test_shap_values_of_linear_models_add_up(name):
    X, y = table(name)
    model = make(name).fit(X, y)
    for given in model, model.to_sklearn():
        explained = shap.LinearExplainer(given, X)(X)
        assert_allclose(explained.values.sum(1) + explained.base_values, answers(model, X), 0, 1e-9)


@pytest.mark.parametrize(
    ("name", "params", "n_classes"),
    [
        ("LogisticRegression", {}, 2),
        ("LogisticRegression", {}, 3),
        ("LogisticRegression", {"multi_class": "multinomial"}, 2),
        ("LogisticRegression", {"multi_class": "ovr"}, 3),
        ("LogisticRegression", {"solver": "liblinear"}, 2),
        ("LogisticRegression", {"solver": "liblinear"}, 3),
        ("LogisticRegressionCV", {"Cs": 3}, 3),
        ("SGDClassifier", {"loss": "log", "alpha": 0.01}, 3),
        ("RidgeClassifier", {}, 3),
        ("DecisionTreeClassifier", {}, 2),
        ("DecisionTreeClassifierCV", {}, 3),
        ("DecisionTreeRegressor", {}, None),
        ("ElasticNetCV", {}, None),
        ("GroupLasso", {}, None),
        ("PoissonRegressor", {}, None),
        ("RANSACRegressor", {}, None),
    ],
)
def test_onnxruntime_predicts_as_we_do(name, params, n_classes):
    X, y = table(name)
    y = y.clip(max=n_classes - 1) if n_classes else y
    model = make_pipeline(StandardScaler(), make(name, **params)).fit(X, y)
    options = {"zipmap": False} if hasattr(model, "predict_proba") else None
    exported = skl2onnx.to_onnx(to_sklearn(model), np.float32(X[:1]), options=options)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    outputs = session.run(None, {"X": np.float32(X)})
    assert_allclose(outputs[0].ravel(), model.predict(X), atol=1e-5)
    if options:
        assert_allclose(outputs[1], model.predict_proba(X), atol=1e-4)


def through_skops(model, packages):
    saved = skops.io.dumps(model)
    unknown = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith(packages) and "sklin._" not in name for name in unknown), unknown
    return skops.io.loads(saved, trusted=unknown)


@pytest.mark.parametrize("name", CLASSES)
def test_skops_saves_and_loads(name):
    X, y = table(name)
    model = make(name, Cs=2, cv=3, alphas=[0.1, 0.01]).fit(X, y)
    assert_array_equal(answers(through_skops(model, "sklin."), X), answers(model, X))
    if name != "ID3Classifier":
        loaded = through_skops(model.to_sklearn(), "sklearn.")
        assert_allclose(answers(loaded, X), answers(model, X), atol=1e-12)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "ID3Classifier", "C45Classifier"])
def test_skops_keeps_levels_and_dates(name):
    X = pd.DataFrame({"level": list("xyz") * 4, "day": pd.date_range("2020", periods=12)})
    model = make(name).fit(X, list("abcabcabbabb"))
    assert_array_equal(through_skops(model, "sklin.").predict_proba(X), model.predict_proba(X))
