import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as reference
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import PolynomialFeatures
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits

from sklin.linear_model import ElasticNet, Lasso, enet_path, lasso_path

SHAPES = [(80, 10), (60, 500)]


def problem(n, p, n_targets=None, seed=0):
    rng = np.random.default_rng(seed)
    X = np.round(8 * rng.normal(size=(n, p)) + 8 * rng.normal(size=(n, 1))) / 8
    X *= rng.random((n, p)) < 0.6
    shape = () if n_targets is None else (n_targets,)
    return X, X[:, :6] @ rng.normal(size=(6, *shape)) + 0.3 * rng.normal(size=(n, *shape)) + 2


def objective(model, X, y):
    w, ratio = model.coef_, model.l1_ratio
    penalty = ratio * np.abs(w).sum() + (1 - ratio) * w @ w / 2
    return np.mean((y - X @ w - model.intercept_) ** 2) / 2 + model.alpha * penalty


def breach(model, X, y):
    """The largest breach of the lasso's optimality conditions, as a fraction of alpha."""
    A, w = X - X.mean(0), model.coef_
    pull = A.T @ (y - y.mean() - A @ w) / (len(y) * model.alpha)
    return np.where(w != 0, np.abs(pull - np.sign(w)), np.abs(pull) - 1).max()


@pytest.mark.parametrize("estimator", [Lasso(), ElasticNet(), Lasso(alpha=0.01)], ids=repr)
def test_conforms(estimator):
    assert_conforms(estimator)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratio": 1},
        {"l1_ratio": 0, "alpha": 5},
        {"positive": True},
        {"fit_intercept": False},
        {"precompute": True},
        {"selection": "random", "random_state": 0},
    ],
    ids=str,
)
def test_agrees_with_scikit_learn(shape, options):
    X, y = problem(*shape)
    weight = np.random.default_rng(1).random(len(y))
    options = {"alpha": 0.1, "tol": 1e-13, "max_iter": 100_000} | options
    ours = ElasticNet(**options).fit(X, y, weight)
    theirs = reference.ElasticNet(**options).fit(X, y, weight)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize("n_targets", [None, 1, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, int])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_attributes_have_scikit_learns_shapes_and_types(n_targets, dtype, fit_intercept):
    X, y = problem(50, 8, n_targets)
    X = X.astype(dtype)
    ours, theirs = (
        cls(alpha=0.05, fit_intercept=fit_intercept).fit(X, y) for cls in (Lasso, reference.Lasso)
    )
    for name in ("coef_", "intercept_", "dual_gap_", "n_iter_", "sparse_coef_"):
        mine, wanted = getattr(ours, name), getattr(theirs, name)
        assert (name, type(mine), np.shape(mine)) == (name, type(wanted), np.shape(wanted))
        assert getattr(mine, "dtype", None) == getattr(wanted, "dtype", None)
    assert ours.predict(X).dtype == theirs.predict(X).dtype
    assert_allclose(ours.predict(X), theirs.predict(X), atol=5e-3, strict=True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tol", [0.1, 1e-4])
def test_gap_bounds_the_distance_from_the_optimum(shape, tol):
    X, y = problem(*shape)
    best = objective(reference.Lasso(0.02, tol=1e-13, max_iter=100_000).fit(X, y), X, y)
    model = Lasso(0.02, tol=tol).fit(X, y)
    value = objective(model, X, y)
    assert value - best - 1e-14 <= model.dual_gap_ <= tol * value


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", FORMS)
def test_storage_does_not_matter(shape, form):
    X, y = problem(*shape)
    expected = Lasso(0.05, tol=1e-10).fit(X, y)
    held = FORMS[form](X)
    before = contents(held)
    model = Lasso(0.05, tol=1e-10, copy_X=False).fit(held, y)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.predict(held), X @ expected.coef_ + expected.intercept_, atol=1e-5)
    assert contents(held) == before


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_weights_mean_repetition(shape, container):
    X, y = problem(*shape)
    counts = np.random.default_rng(1).integers(0, 4, len(y))
    repeated = ElasticNet(0.05, tol=1e-11).fit(X.repeat(counts, 0), y.repeat(counts))
    X[counts == 0], y[counts == 0] = 1e30, -1e30
    for unit in (1, 1e-300, 1e300):
        weighted = ElasticNet(0.05, tol=1e-11).fit(container(X), y, counts * unit)
        assert_allclose(weighted.coef_, repeated.coef_, atol=1e-8)
        assert_allclose(weighted.intercept_, repeated.intercept_, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", [np.array, sp.csr_array, sp.csc_array])
def test_offsets_and_common_units_do_not_matter(shape, container):
    X, y = problem(*shape)
    expected = Lasso(0.05, tol=1e-10).fit(X, y).coef_
    offsets = 1.7e9 * (np.arange(shape[1]) < 3)
    assert_allclose(
        Lasso(0.05, tol=1e-10).fit(container(X + offsets), y + 1e7).coef_, expected, atol=1e-6
    )
    for x_unit, y_unit in [(1e-9, 1), (1, 1e-9), (1e70, 1e70), (1e-70, 1e-70)]:
        model = Lasso(0.05 * x_unit * y_unit, tol=1e-10).fit(container(X * x_unit), y * y_unit)
        assert_allclose(model.coef_ * x_unit / y_unit, expected, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_columns_in_different_units(shape, container):
    X, y = problem(*shape)
    X[:, :3] *= [1e7, 1e-4, 1e3]
    exact = Lasso(0.05, tol=1e-13).fit(X, y)
    assert breach(exact, X, y) < 1e-4
    assert_allclose(Lasso(0.05).fit(container(X), y).coef_, exact.coef_, rtol=1e-2)


def test_collinear_columns_converge_by_default():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    assert breach(Lasso(0.01).fit(X, y), X, y) < 1e-3


@pytest.mark.parametrize("shape", [(80, 10), (600, 400)])
def test_no_penalty_is_least_squares(shape):
    X, y = problem(*shape)
    expected = np.linalg.lstsq(np.c_[X, np.ones(len(y))], y)[0]
    model = Lasso(0).fit(X, y)
    assert_allclose(np.r_[model.coef_, model.intercept_], expected, atol=1e-8)


def test_wide_data_without_a_penalty_is_interpolated():
    X, y = problem(30, 800)
    assert_allclose(Lasso(0).fit(X, y).predict(X), y, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_constant_columns_and_targets(shape):
    X, y = problem(*shape)
    X[:, 1] = 19.99
    weight = np.random.default_rng(1).random(len(y))
    for held in (X, sp.csr_array(X)):
        assert ElasticNet(0.1, l1_ratio=0).fit(held, y, weight).coef_[1] == 0
        model = Lasso(1e-20).fit(held, np.full(len(y), 3.3), weight)
        assert not model.coef_.any() and model.intercept_ == 3.3


@pytest.mark.parametrize("shape", SHAPES)
def test_targets_are_fitted_separately(shape):
    X, Y = problem(*shape, n_targets=3)
    model = Lasso(0.05, tol=1e-10).fit(X, Y)
    for coef, y in zip(model.coef_, Y.T):
        assert_allclose(coef, Lasso(0.05, tol=1e-10).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_warm_start(shape):
    X, y = problem(*shape)
    model = Lasso(0.05, warm_start=True).fit(X, y)
    assert model.n_iter_ > 0
    assert model.fit(X, y).n_iter_ == 0
    model.coef_ = np.full(shape[1], 1e9)
    assert breach(model.set_params(max_iter=10_000).fit(X, y), X, y) < 1e-2
    with pytest.raises(ValueError, match="Cannot start from coef_"):
        model.fit(X[:, 1:], y)


@pytest.mark.parametrize("shape", [(200, 60), (60, 500)])
def test_says_when_it_has_not_converged(shape):
    X, y = problem(*shape)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = Lasso(1e-3, max_iter=1).fit(X, y)
    assert model.n_iter_ == 1
    assert model.dual_gap_ >= objective(model, X, y) - objective(Lasso(1e-3).fit(X, y), X, y)


def test_a_seed_fixes_the_shuffling():
    X, y = problem(60, 500)
    first, again, other = (
        Lasso(0.05, selection="random", random_state=seed, tol=0.1).fit(X, y).coef_
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_a_given_gram_matrix_must_be_the_right_one():
    X, y = problem(80, 10)
    expected = Lasso(0.05).fit(X, y).coef_
    centred = X - X.mean(0)
    for gram in (X.T @ X, centred.T @ centred):
        assert_allclose(Lasso(0.05, precompute=gram).fit(X, y).coef_, expected)
    for wrong in (np.eye(10), np.eye(3)):
        with pytest.raises(ValueError, match="not the Gram matrix"):
            Lasso(precompute=wrong).fit(X, y)


@pytest.mark.parametrize("shape", [(20_000, 60), (400, 4000)])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_thread_count_does_not_matter(shape, container):
    X, y = problem(*shape)
    X = container(X)
    with threadpool_limits(1):
        serial = Lasso(0.03).fit(X, y).coef_
    with threadpool_limits(3):
        assert_allclose(Lasso(0.03).fit(X, y).coef_, serial, atol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_targets", [None, 2])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_path_agrees_with_scikit_learn(shape, n_targets, container):
    X, y = problem(*shape, n_targets)
    options = {"l1_ratio": 0.8, "alphas": 30, "eps": 0.05, "tol": 1e-13, "max_iter": 100_000}
    ours, theirs = enet_path(container(X), y, **options), reference.enet_path(X, y, **options)
    assert_allclose(ours[0], theirs[0], strict=True)
    assert_allclose(ours[1], theirs[1], atol=1e-6, strict=True)
    assert ours[2].shape == (30,)


def test_path_options(capsys):
    X, y = problem(60, 500)
    weight = np.arange(60) % 3
    options = {"positive": True, "tol": 1e-10}
    alphas, coefs, _, n_iter = lasso_path(
        X, y, alphas=[0.1, 0.3], sample_weight=weight, return_n_iter=True, verbose=True, **options
    )
    assert alphas.tolist() == [0.3, 0.1] and min(n_iter) > 0
    assert "2/2" in capsys.readouterr().err
    single = Lasso(0.1, fit_intercept=False, **options).fit(X, y, weight)
    assert_allclose(coefs[:, 1], single.coef_, atol=1e-8)
    start = lasso_path(X, y, alphas=[0.1])[1][:, 0]
    assert lasso_path(X, y, alphas=[0.1], coef_init=start, return_n_iter=True)[3] == [0]
    assert len(lasso_path(X, y, n_alphas=4, eps=0.1)[0]) == 4


@pytest.mark.parametrize(
    "options, message",
    [
        ({"alphas": [-1]}, "none negative"),
        ({"alphas": []}, "one or more"),
        ({"l1_ratio": 0}, "alphas must be listed"),
        ({"tol": -1}, "'tol' parameter"),
        ({"fit_intercept": True}, "Unexpected parameters"),
        ({"coef_init": [1, 2]}, "coef_init of shape"),
    ],
)
def test_path_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        enet_path(*problem(20, 8), **options)
