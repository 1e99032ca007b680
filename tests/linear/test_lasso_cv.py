import numpy as np
import pytest
from numpy.testing import assert_allclose
from regression_problems import problem
from sklearn import config_context
from sklearn import linear_model as reference
from sklearn.model_selection import GroupKFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from sklin.linear_model import ElasticNetCV, Lasso, LassoCV, MultiTaskLasso, MultiTaskLassoCV

SPLITTERS = [3, LeaveOneOut(), ShuffleSplit(3, random_state=0), TimeSeriesSplit(3)]


@pytest.mark.parametrize("shape", [(40, 8), (36, 100)])
@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_errors_agree_with_scikit_learn_for_any_splitter(shape, cv):
    X, y = problem(*shape)
    weight = np.random.default_rng(1).random(len(y))
    options = {"alphas": [0.1, 0.5], "cv": cv, "positive": True, "tol": 1e-12, "max_iter": 10**5}
    ours, theirs = (cls(**options).fit(X, y, weight) for cls in (LassoCV, reference.LassoCV))
    assert_allclose(ours.mse_path_, theirs.mse_path_, atol=1e-6)


def test_an_outlier_in_one_fold_does_not_blur_the_others():
    X, y = problem(60, 8)
    X[5, 0] = 1e12
    fit = Lasso(0.05).fit(X[30:], y[30:])
    errors = LassoCV(alphas=[0.05], cv=2).fit(X, y).mse_path_
    assert_allclose(errors[0], np.mean((y[:30] - fit.predict(X[:30])) ** 2), rtol=1e-6)


def test_groups_are_routed_to_the_splitter():
    X, y = problem(60, 8)
    groups = np.arange(60) % 6
    expected = LassoCV(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y).mse_path_
    with config_context(enable_metadata_routing=True):
        assert_allclose(LassoCV(cv=GroupKFold(3)).fit(X, y, groups=groups).mse_path_, expected)


def test_the_grid_follows_the_units():
    X, y = problem(60, 8)
    expected = LassoCV(alphas=7).fit(X, y).alphas_
    assert_allclose(LassoCV(alphas=7).fit(X, 1e-20 * y).alphas_, 1e-20 * expected)


def test_tasks_share_their_features():
    X, Y = problem(60, 30, 3)
    model = MultiTaskLasso(0.2, tol=1e-10).fit(X, Y)
    pulls, norms = (Y - model.predict(X)).T @ X / 60, np.linalg.norm(model.coef_, axis=0)
    used = norms > 0
    assert 0 < used.sum() < 30 and np.linalg.norm(pulls[:, ~used], axis=0).max() <= 0.2
    assert_allclose(pulls[:, used], 0.2 * model.coef_[:, used] / norms[used], atol=1e-6)


@pytest.mark.parametrize(
    "model, weight, message",
    [
        (ElasticNetCV(l1_ratio=[0.5, 2]), None, "from 0 to 1"),
        (MultiTaskLassoCV(), None, "use LassoCV"),
        (LassoCV(cv=2), np.arange(20) < 10, "zero weight"),
    ],
)
def test_refusals(model, weight, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*problem(20, 8), weight)


def test_n_alphas_sizes_the_grid():
    X = np.random.default_rng(0).normal(size=(30, 4))
    assert len(LassoCV(n_alphas=7, alphas=None).fit(X, X[:, 0]).alphas_) == 7
