import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from regression_problems import counts, exact_ridge, problem
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from sklin.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV, ridge_regression

SOLVERS = ["auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(60, 8), (14, 20)])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_every_solver_reaches_the_optimum_in_mixed_units(solver, shape, container):
    X, Y = problem(*shape, 2)
    X[:, 0], X[:, 1] = 1e7 * X[:, 0], X[:, 1] + 1.7e9
    repeats, alphas = counts(len(Y)), [0.5, 3]
    model = Ridge(alphas, solver=solver, tol=1e-13, max_iter=50_000, random_state=0)
    model.fit(container(X), Y, repeats)
    for coef, y, alpha in zip(model.coef_, Y.T, alphas):
        exact = exact_ridge(X.repeat(repeats, 0), y.repeat(repeats), alpha)[:-1]
        assert_allclose(coef * X.std(0), exact * X.std(0), atol=1e-5)


def test_many_penalties_share_one_decomposition():
    X, Y = problem(60, 8, 12)
    alphas = np.geomspace(1e-3, 1e3, 12)
    assert_allclose(Ridge(alphas).fit(X, Y).coef_, reference.Ridge(alphas).fit(X, Y).coef_)


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("shape", [(60, 8), (14, 20)])
def test_positive_meets_the_optimality_conditions(solver, shape):
    X, y = problem(*shape)
    X[:, 0] *= 1e7
    model = Ridge(solver=solver, positive=True, tol=1e-9).fit(X, y)
    pull = (X.T @ (y - model.predict(X)) - model.coef_) / X.std(0)
    assert model.coef_.min() == 0
    assert np.where(model.coef_ > 0, np.abs(pull), pull).max() < 1e-6


@pytest.mark.parametrize("shape", [(5000, 2000), (2000, 5000)])
def test_large_sparse_data_is_solved_iteratively(shape):
    rng = np.random.default_rng(0)
    X, y = sp.random_array(shape, density=0.003, rng=rng, format="csr"), rng.normal(size=shape[0])
    model, best = Ridge().fit(X, y), reference.Ridge(tol=1e-12).fit(X, y)
    assert model.solver_ == "sparse_cg"
    assert_allclose(model.coef_, best.coef_, atol=2e-3)


@pytest.mark.parametrize("solver", ["lsqr", "sparse_cg", "sag", "lbfgs"])
def test_says_when_it_has_not_converged(solver):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Ridge(solver=solver, max_iter=1, positive=solver == "lbfgs").fit(*problem(60, 30))


def test_the_function():
    X, y = problem(60, 8)
    assert_allclose(ridge_regression(X, y, 2), reference.ridge_regression(X, y, 2))
    coef, n_iter, intercept = ridge_regression(X, y, 2, return_n_iter=True, return_intercept=True)
    assert n_iter is None
    assert_allclose(np.r_[coef, intercept], exact_ridge(X, y, 2))


@pytest.mark.parametrize(
    "model, message",
    [
        (Ridge([1, 2]), "1 target"),
        (Ridge([np.nan]), "finite"),
        (Ridge(solver="lbfgs"), "positive=True"),
        (Ridge(solver="svd", positive=True), "positive=True"),
        (RidgeCV([0, 1]), "above zero"),
        (RidgeCV(cv=3, store_cv_results=True), "need cv=None"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*problem(20, 8))


@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classifier_agrees_with_scikit_learn(class_weight, n_classes):
    X, y = problem(80, 8)
    labels = np.array(list("abc"))[np.digitize(y, [1, 3][: n_classes - 1])]
    ours, theirs = (
        cls(class_weight=class_weight).fit(X, labels)
        for cls in (RidgeClassifier, reference.RidgeClassifier)
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_multilabel():
    X, Y = problem(80, 8, 3)
    labels = (Y > 2).astype(int)
    expected = reference.RidgeClassifierCV().fit(X, labels).predict(X)
    assert_array_equal(RidgeClassifierCV().fit(X, labels).predict(X), expected)


@pytest.mark.parametrize("shape", [(12, 6), (7, 6), (8, 12)])
@pytest.mark.parametrize("unit", [1, 1e8])
@pytest.mark.parametrize("gcv_mode", [None, "svd"])
def test_leave_one_out_is_exact_at_tiny_alphas(shape, unit, gcv_mode):
    X, y = problem(*shape)
    X[:, 0] *= unit
    X[:, 1] = np.arange(len(y)) == 3  # gives its row a leverage of one
    alphas = [1e-14, 1e-7, 1]
    model = RidgeCV(alphas, store_cv_results=True, gcv_mode=gcv_mode).fit(X, y)
    for i in (0, 3):
        fits = [exact_ridge(np.delete(X, i, 0), np.delete(y, i), alpha) for alpha in alphas]
        assert_allclose(model.cv_results_[i], (y[i] - fits @ np.r_[X[i], 1]) ** 2, rtol=1e-5)


@pytest.mark.parametrize("shape", [(30, 8), (12, 20)])
def test_weighted_leave_one_out_predictions(shape):
    X, y = problem(*shape)
    weight = counts(len(y))
    model = RidgeCV([2], scoring="r2", store_cv_results=True).fit(sp.csr_array(X), y, weight)
    for i in range(len(y)):
        others = reference.Ridge(2).fit(X, y, weight * (np.arange(len(y)) != i))
        assert_allclose(model.cv_results_[i], others.predict(X[[i]]))


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_an_alpha_for_each_target(scoring):
    X, Y = problem(40, 12, 3)
    Y[:, 1] = np.random.default_rng(3).normal(size=40)
    options = {"alphas": np.geomspace(0.01, 1e3, 9), "scoring": scoring}
    joint = RidgeCV(alpha_per_target=True, **options).fit(X, Y)
    assert len(set(joint.alpha_)) > 1
    assert_allclose(joint.coef_, [RidgeCV(**options).fit(X, y).coef_ for y in Y.T])


def test_a_binary_classifier_is_scored_against_its_labels():
    X, y = problem(60, 8)
    labels = np.where(y > 2, "yes", "no")
    model = RidgeClassifierCV([1], scoring="roc_auc", store_cv_results=True).fit(X, labels)
    assert model.best_score_ == roc_auc_score(labels, model.cv_results_.ravel())


@pytest.mark.parametrize("shape", [(60, 8), (30, 50)])
@pytest.mark.parametrize("cv", [4, ShuffleSplit(3, random_state=0)])
def test_folds_agree_with_a_grid_search(shape, cv):
    X, y = problem(*shape)
    alphas = [0.01, 1, 100]
    search = GridSearchCV(reference.Ridge(), {"alpha": alphas}, cv=cv).fit(X, y)
    model = RidgeCV(alphas, cv=cv).fit(X, y)
    assert_allclose(model.best_score_, search.best_score_)
    assert_allclose(model.coef_, search.best_estimator_.coef_)


@pytest.mark.parametrize("solver", SOLVERS)
def test_without_a_penalty_every_solver_has_the_least_norm(solver):
    X, y = problem(10, 40)
    X[:, :5] *= 4
    model = Ridge(0, solver=solver, tol=1e-10, fit_intercept=False, random_state=0).fit(X, y)
    assert_allclose(model.coef_, np.linalg.pinv(X) @ y, atol=1e-8)
