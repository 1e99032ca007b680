import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from regression_problems import exact_ridge, problem

from sklin import linear_model as lm


def assert_optimal(X, y, method, positive=False, **options):
    """The optimality conditions hold at every knot and midway between knots, down to zero."""
    alphas, _, coefs = lm.lars_path(
        X, y, method=method, positive=positive, max_iter=5000, **options
    )
    assert alphas[-1] == 0 and (np.diff(alphas) <= 0).all()
    alphas = np.r_[alphas, (alphas[1:] + alphas[:-1]) / 2]
    coefs = np.c_[coefs, (coefs[:, 1:] + coefs[:, :-1]) / 2]
    pulls = X.T @ (y[:, None] - X @ coefs) / len(y)
    slack = 1e-9 * np.linalg.norm(X, axis=0)[:, None] * np.linalg.norm(y) / len(y)
    assert ((pulls if positive else np.abs(pulls)) <= alphas + slack).all()
    signs = np.sign(coefs if method == "lasso" else pulls)
    assert (np.abs(pulls - signs * alphas) <= slack)[coefs != 0].all()
    assert not positive or coefs.min() >= 0


RULES = [("lar", False), ("lasso", False), ("lasso", True)]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(80, 30), (40, 40), (30, 200)])
@pytest.mark.parametrize("kind", ["plain", "duplicates", "units", "noiseless"])
def test_every_knot_is_optimal(rule, shape, kind):
    X, y = problem(*shape)
    if kind == "duplicates":
        X[:, 7:10] = X[:, 0, None] * [1, -1, 2]
        X[:, 10] = (X[:, 1] + X[:, 2]) / 2
    if kind == "units":
        X[:, :3] *= [1e7, 1e-4, 1e3]
    if kind == "noiseless":
        y = X[:, :3].sum(1)
    assert_optimal(X, y, *rule)


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.integers(2, 9), st.integers(1, 14), st.sampled_from(RULES))
def test_every_knot_is_optimal_under_ties(seed, n, p, rule):
    rng = np.random.default_rng(seed)
    X = rng.integers(-(seed % 2), 2, (n, p)).astype(float)
    assert_optimal(X, rng.integers(-1, 3, n).astype(float), *rule)


def test_the_gram_forms_agree():
    X, y = problem(50, 12)
    options = {"method": "lasso", "alpha_min": 0.01}
    alphas, active, coefs = lm.lars_path(X, y, **options)
    for other in (
        lm.lars_path_gram(X.T @ y, X.T @ X, n_samples=50, **options),
        lm.lars_path(X, y, Gram=X.T @ X, **options),
        lm.lars_path(X, y, X.T @ y, Gram=X.T @ X, **options),
    ):
        assert other[1] == active
        assert_allclose(other[0], alphas)
        assert_allclose(other[2], coefs, atol=1e-12)
    assert alphas[-1] == 0.01
    assert_allclose(lm.lars_path(X, y, return_path=False, **options)[2], coefs[:, -1])


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_common_units_do_not_matter(unit):
    X, y = problem(50, 8)
    assert_allclose(lm.Lars().fit(X * unit, y * unit).coef_, exact_ridge(X, y)[:-1])


def test_targets_are_fitted_separately():
    X, Y = problem(30, 100, 3)
    model = lm.LassoLars(0.05).fit(X, Y)
    assert_allclose(model.coef_, lm.Lasso(0.05, tol=1e-12).fit(X, Y).coef_, atol=1e-8)
    assert len(model.coef_path_) == len(model.alphas_) == 3


def greedy_path(X, y, size):
    chosen, coef = [], np.zeros(X.shape[1])
    for _ in range(size):
        chosen.append(np.abs(X.T @ (y - X @ coef)).argmax())
        coef[chosen] = np.linalg.lstsq(X[:, chosen], y)[0]
        yield coef.copy()


@pytest.mark.parametrize("shape", [(80, 20), (60, 900)])
@pytest.mark.parametrize("container", [np.array, sp.csc_array])
def test_pursuit_follows_its_definition(shape, container):
    X, Y = problem(*shape, 4)
    expected = np.array([list(greedy_path(X, y, 15)) for y in Y.T]).transpose(2, 0, 1)
    paths = lm.orthogonal_mp(container(X), Y, n_nonzero_coefs=15, return_path=True)
    assert_allclose(paths, expected, atol=1e-10)
    ends = lm.orthogonal_mp_gram(X.T @ X, X.T @ Y, n_nonzero_coefs=15)
    assert_allclose(ends, expected[..., -1], atol=1e-10)


@pytest.mark.parametrize("unit", [1e-12, 1])
def test_pursuit_says_when_no_column_helps(unit):
    X = problem(60, 8)[0]
    with pytest.warns(RuntimeWarning, match="stopped short"):
        coef, n_iter = lm.orthogonal_mp(X, unit * X[:, 2], n_nonzero_coefs=7, return_n_iter=True)
    assert n_iter < 7
    assert_allclose(coef / unit, np.eye(8)[2], atol=1e-12)
