import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from every_estimator import CLASSES, make, table
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklin.linear_model import CoefficientPathDisplay, CVCurveDisplay, lars_path, lasso_path

matplotlib.use("agg")

FAMILIES = ("Lasso", "ElasticNet", "Lars", "Logistic", "Poisson", "Gamma", "Tweedie")
WITH_PATHS = [
    name for name in CLASSES if name.startswith("Ridge") or any(part in name for part in FAMILIES)
]
WITH_FOLDS = [name for name in CLASSES if name.endswith("CV") and "Tree" not in name]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", WITH_PATHS)
def test_the_path_passes_through_the_models_own_fit(name):
    X, y = table(name)
    weight = 1 + np.arange(len(y)) % 3
    weights = {} if name == "LassoLarsIC" else {"sample_weight": weight}
    model = make(name, tol=1e-10, Cs=3, cv=2, l1_ratio=0.7).fit(X, y, **weights)
    before, coef = pickle.dumps(model), np.atleast_2d(model.coef_)
    options = {"target": len(coef) - 1, **weights}
    whole = CoefficientPathDisplay.from_estimator(model, X, y, alphas=8, **options)
    sizes = np.abs(whole.coefs).sum(0)
    assert sizes[0] < 0.1 * sizes[-1]
    alpha = whole.chosen or 0.0
    path = CoefficientPathDisplay.from_estimator(model, X, y, alphas=[alpha], **options)
    found = [np.interp(-alpha, -path.alphas, line) for line in path.coefs]
    assert_allclose(found, coef[-1], atol=1e-4)
    assert pickle.dumps(model) == before


def test_a_path_with_an_offset_and_sparse_columns():
    X, y = table("PoissonRegressor")
    model = make("PoissonRegressor", alpha=0.01, tol=1e-10).fit(X, y, offset=X[:, 0])
    path = CoefficientPathDisplay.from_estimator(
        model, sp.csr_array(X), y, offset=X[:, 0], alphas=[1, 0.01]
    )
    assert_allclose(path.coefs[:, 1], model.coef_, atol=1e-5)
    with pytest.raises(ValueError, match="needs one too"):
        CoefficientPathDisplay.from_estimator(model, X, y)


def test_paths_from_arrays():
    X, y = table("Lasso")
    alphas, coefs, _ = lasso_path(X, y)
    ax = pyplot.subplots()[1]
    display = CoefficientPathDisplay.from_path(alphas, coefs, max_names=2, ax=ax)
    assert (display.ax_, display.figure_, ax.get_xscale()) == (ax, ax.figure, "log")
    assert list(display.lines_) == list(np.argsort(-abs(coefs).sum(1))[:2])
    for j, line in display.lines_.items():
        assert_array_equal(line.get_xydata(), np.c_[alphas, coefs[j]])
    assert len(display.others_.get_segments()) == 3
    alphas, _, coefs = lars_path(X, y)
    assert CoefficientPathDisplay.from_path(alphas, coefs).ax_.get_xscale() == "linear"


def test_names_come_through_a_pipeline_and_stay_text():
    X, y = table("Ridge")
    X = pd.DataFrame(X, columns=["$a^{$", "_b", "цена", "$1 to $2", "<e>"])
    model = make_pipeline(StandardScaler(), make("Ridge")).fit(X, y)
    display = CoefficientPathDisplay.from_estimator(model, X, y, alphas=3)
    display.figure_.canvas.draw()
    shown = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert shown == [*X.columns[list(display.lines_)], "alpha = 1"]
    assert len(shown) == 6


@pytest.mark.parametrize("name", WITH_FOLDS)
def test_the_chosen_point_is_the_best_of_the_curve(name):
    X, y = table(name)
    ratios = [0.2, 1.0, 0.6]
    params = {"l1_ratio": ratios, "l1_ratios": ratios, "Cs": 3, "store_cv_results": True}
    if "Ridge" not in name:
        params |= {"alphas": 7, "cv": 3}
    model = make(name, **params).fit(X, y)
    display = CVCurveDisplay.from_estimator(make_pipeline(model))
    means = display.line_.get_ydata()
    assert display.chosen_.get_xdata() == pytest.approx(display.chosen)
    assert display.chosen_.get_ydata() == (max if "Logistic" in name else min)(means)
    for errors in (getattr(model, path, None) for path in ("mse_path_", "deviance_path_")):
        if errors is not None:
            assert min(means) == pytest.approx(errors.mean(-1).min())


def test_the_band_and_the_rule_of_one_standard_error():
    model = make("LassoCV", rule="1se").fit(*table("LassoCV"))
    display = CVCurveDisplay.from_estimator(model)
    means, errors = model.mse_path_.mean(1), model.mse_path_.std(1, ddof=1) / 5**0.5
    heights = display.fill_between_.get_paths()[0].vertices[:, 1]
    assert_allclose(np.unique(heights), np.unique([means - errors, means + errors]))
    limit = display.ax_.lines[1].get_ydata()[0]
    assert display.chosen_.get_xdata() == model.alphas_[means <= limit].max() == model.alpha_


def test_both_layouts_of_logistic_scores_give_one_curve():
    old = make("LogisticRegressionCV", Cs=3, cv=2, l1_ratios=[0, 1], scoring="neg_log_loss")
    new = clone(old).set_params(use_legacy_attributes=False)
    old, new = (CVCurveDisplay.from_estimator(m.fit(*table("SGDClassifier"))) for m in (old, new))
    assert_array_equal(old.errors, new.errors)
    assert (old.ax_.get_xlabel(), old.ax_.get_ylabel()) == ("C", "neg_log_loss")


def test_refusals():
    X, y = table("LogisticRegression")
    with pytest.raises(NotFittedError):
        CVCurveDisplay.from_estimator(make("LassoCV"))
    with pytest.raises(TypeError, match="cross-validated"):
        CVCurveDisplay.from_estimator(make("Lasso").fit(X, y))
    with pytest.raises(ValueError, match="store_cv_results=True"):
        CVCurveDisplay.from_estimator(make("RidgeCV").fit(X, y))
    with pytest.raises(TypeError, match="HuberRegressor"):
        CoefficientPathDisplay.from_estimator(make("HuberRegressor").fit(X, y), X, y)
    with pytest.raises(ValueError, match="target=, from 0 to 2"):
        CoefficientPathDisplay.from_estimator(make("LogisticRegression").fit(X, y), X, y, alphas=2)
    with pytest.raises(ValueError, match="each of 3 alphas"):
        CoefficientPathDisplay.from_path([3, 2, 1], np.ones((3, 2)))
    with pytest.raises(ValueError, match="each of 2 features"):
        CoefficientPathDisplay.from_path([3, 2, 1], np.ones((2, 3)), feature_names=["a"])
    assert not pyplot.get_fignums()
