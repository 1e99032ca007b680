"""The cross-validated, multi-task and group forms of the lasso, and `penalty_factor`."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn import linear_model as reference
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit

from sklin import linear_model as lm
from sklin._design.design import Design
from sklin._design.splits import Splits

TIGHT = {"tol": 1e-12, "max_iter": 100_000}


def problem(n, p, *tasks):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))) * (rng.random((n, p)) < 0.7)
    return X, X[:, :6] @ rng.normal(size=(6, *tasks)) + rng.normal(size=(n, *tasks)) + 3


@pytest.mark.parametrize(
    "name",
    [
        "LassoCV",
        "ElasticNetCV",
        "MultiTaskLasso",
        "MultiTaskElasticNet",
        "MultiTaskLassoCV",
        "MultiTaskElasticNetCV",
        "GroupLasso",
        "GroupLassoCV",
    ],
)
def test_conforms(name):
    assert_conforms(getattr(lm, name)())


@pytest.mark.parametrize("shape", [(100, 8), (40, 300)])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    "name, options, tasks",
    [
        ("LassoCV", {"positive": True}, ()),
        ("LassoCV", {"cv": TimeSeriesSplit(3), "fit_intercept": False}, ()),
        (
            "ElasticNetCV",
            {"l1_ratio": [0.3, 0.9], "cv": KFold(3, shuffle=True, random_state=0)},
            (),
        ),
        ("MultiTaskElasticNetCV", {"cv": 3}, (3,)),
    ],
)
def test_cross_validation_agrees_with_scikit_learn(shape, container, name, options, tasks):
    X, y = problem(*shape, *tasks)
    weight, options = (
        np.random.default_rng(1).random(len(y)),
        options | TIGHT | {"alphas": 8, "eps": 0.03},
    )
    ours = getattr(lm, name)(**options).fit(container(X), y, weight)
    theirs = getattr(reference, name)(**options).fit(X, y, weight)
    for attribute in ("alphas_", "alpha_", "mse_path_", "coef_", "intercept_"):
        assert_allclose(
            getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-5, atol=1e-6, strict=True
        )


def test_errors_of_an_exact_fit_are_not_lost_in_rounding():
    X, _ = problem(100, 8)
    model = lm.LassoCV(alphas=[1e-9]).fit(X + 1e4, X @ np.arange(1.0, 9))
    assert ((model.mse_path_ > 1e-19) & (model.mse_path_ < 1e-16)).all()


def test_tall_data_with_many_columns_is_split_by_weights():
    X, y = problem(400, 30)
    wide = np.c_[X, np.random.default_rng(2).normal(size=(400, 40))].repeat(2, 0)
    folds = list(KFold(4).split(wide))
    by_moments, by_weights = (
        Splits(Design.of(wide, centred=True), y.repeat(2)[:, None], folds, passes)
        for passes in (99, 0)
    )
    coefs = np.random.default_rng(3).normal(size=(2, 70, 1))
    assert_allclose(by_weights.training(1).correlation, by_moments.training(1).correlation)
    assert_allclose(
        *(s.errors(1, s.compress(s.training(1), coefs)) for s in (by_moments, by_weights))
    )


def test_one_standard_error_rule():
    X, y = problem(100, 20)
    best, simple = (lm.LassoCV(rule=rule).fit(X, y) for rule in ("min", "1se"))
    errors = best.mse_path_[best.alphas_ == best.alpha_][0]
    within = best.mse_path_.mean(1) <= errors.mean() + errors.std(ddof=1) / np.sqrt(5)
    assert simple.alpha_ == best.alphas_[within].max() > best.alpha_
    assert_allclose(simple.coef_, lm.Lasso(simple.alpha_).fit(X, y).coef_)


def test_folds_without_weight_and_routed_groups():
    X, y = problem(30, 8)
    weight = (np.arange(30) % 3 > 0).astype(float)
    options = {"cv": LeaveOneOut(), "alphas": 10}
    dropped = lm.LassoCV(**options).fit(X[weight > 0], y[weight > 0])
    assert_allclose(lm.LassoCV(**options).fit(X, y, weight).coef_, dropped.coef_)
    groups = np.arange(30) % 4
    listed = lm.LassoCV(cv=list(GroupKFold(2).split(X, y, groups))).fit(X, y)
    with config_context(enable_metadata_routing=True):
        assert_allclose(
            lm.LassoCV(cv=GroupKFold(2)).fit(X, y, groups=groups).mse_path_, listed.mse_path_
        )


@pytest.mark.parametrize("shape", [(100, 8), (40, 300)])
def test_multi_task_agrees_with_scikit_learn(shape):
    X, Y = problem(*shape, 3)
    ours, theirs = (
        library.MultiTaskElasticNet(0.2, **TIGHT).fit(X, Y) for library in (lm, reference)
    )
    for attribute in ("coef_", "intercept_", "eps_"):
        assert_allclose(
            getattr(ours, attribute), getattr(theirs, attribute), atol=1e-7, strict=True
        )
    with pytest.raises(ValueError, match="For one, use Lasso"):
        lm.MultiTaskLasso().fit(X, Y[:, 0])


@pytest.mark.parametrize("shape", [(100, 8), (40, 300)])
def test_penalty_factor_scales_both_terms_as_given(shape):
    X, y = problem(*shape)
    factor = np.random.default_rng(1).uniform(0.5, 3, shape[1]) * (np.arange(shape[1]) > 1)
    model = lm.ElasticNet(0.2, l1_ratio=0.7, penalty_factor=factor, **TIGHT).fit(X, y)
    w = model.coef_
    pull = X.T @ (y - model.predict(X)) / len(y) - 0.2 * 0.3 * factor * w
    assert_allclose(pull[w != 0], (0.14 * factor * np.sign(w))[w != 0], atol=1e-9)
    assert (np.abs(pull) <= 0.14 * factor + 1e-9).all()

    top = lm.LassoCV(penalty_factor=factor, alphas=5, eps=0.1).fit(X, y).alphas_[0]
    sizes = [
        np.count_nonzero(lm.Lasso(top * step, penalty_factor=factor).fit(X, y).coef_)
        for step in (1.001, 0.99)
    ]
    assert sizes[0] == 2 < sizes[1]
    with pytest.raises(ValueError, match=f"penalty_factor must be {shape[1]} finite"):
        lm.Lasso(penalty_factor=-factor).fit(X, y)


@pytest.mark.parametrize("shape", [(100, 12), (40, 300)])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_group_lasso_is_optimal(shape, container):
    X, y = problem(*shape)
    X[:, 0] *= 1e4
    labels = np.random.default_rng(1).permutation(np.arange(shape[1]) // 4)
    model = lm.GroupLasso(labels, 0.15, tol=1e-14, max_iter=10_000).fit(container(X), y)
    pulls = X.T @ (y - model.predict(X)) / len(y)
    norms = []
    for label in np.unique(labels):
        w, pull = model.coef_[labels == label], pulls[labels == label]
        norms.append(np.linalg.norm(w))
        if norms[-1]:
            assert_allclose(pull, 0.15 * 2 * w / norms[-1], atol=1e-5)
        assert np.linalg.norm(pull) <= 0.15 * 2 + 1e-5
    assert max(norms) > 0 and (shape[1] == 12 or min(norms) == 0)


def test_ways_to_give_groups():
    X, y = problem(60, 6)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    expected = lm.GroupLasso(2, 0.3, group_weights=[1, 0, 2]).fit(X, y).coef_
    for groups in (list("xxyyzz"), [[1, 0], [2, 3], [4, 5]], [["a", "b"], ["d", "c"], ["e", "f"]]):
        assert_allclose(
            lm.GroupLasso(groups, 0.3, group_weights=[1, 0, 2]).fit(frame, y).coef_, expected
        )
    assert_allclose(lm.GroupLasso(1, 0.3).fit(X, y).coef_, lm.Lasso(0.3).fit(X, y).coef_)
    for groups in (4, [0, 1], [[0, 1], [1, 2, 3, 4]]):
        with pytest.raises(ValueError, match="groups"):
            lm.GroupLasso(groups).fit(X, y)


def test_group_lasso_cross_validation_and_its_progress_bar(capsys):
    X, y = problem(60, 12)
    model = lm.GroupLassoCV(3, alphas=10, cv=2, verbose=True, **TIGHT).fit(X, y)
    assert "20/20" in capsys.readouterr().err
    refit = lm.GroupLasso(3, model.alphas_[4], **TIGHT).fit(X[30:], y[30:])
    assert_allclose(
        model.mse_path_[4, 0], np.mean((refit.predict(X[:30]) - y[:30]) ** 2), rtol=1e-5
    )
    assert not lm.GroupLasso(3, model.alphas_[0] * 1.001).fit(X, y).coef_.any()


@pytest.mark.parametrize("size", [5, 40])
@pytest.mark.parametrize("positive", [False, True])
def test_groups_of_long_correlated_columns_are_optimal(size, positive):
    """Long columns get several steps within each block, unless the block is very wide."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(420, 1200))
    X += np.roll(X, 1, 1)
    X[:, 2] = 3
    y = X[:, :50] @ rng.normal(size=50) + rng.normal(size=420)
    model = lm.GroupLasso(size, 0.2, positive=positive, tol=1e-9, max_iter=5000).fit(X, y)
    pulls = (X.T @ (y - model.predict(X)) / len(y)).reshape(-1, size) / (0.2 * size**0.5)
    pulls, w = np.maximum(pulls, 0) if positive else pulls, model.coef_.reshape(-1, size)
    used = w.any(1)
    assert_allclose(pulls[used], w[used] / np.linalg.norm(w[used], axis=1)[:, None], atol=1e-5)
    assert np.linalg.norm(pulls[~used], axis=1).max() <= 1
