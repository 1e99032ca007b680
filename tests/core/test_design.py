"""Each product of the design matrix, in each storage, against plain NumPy on a centred copy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from storage_forms import ARRAYS

from sklin._design.design import Design


def table(n, p):
    rng = np.random.default_rng(n)
    X = rng.integers(-40, 40, (n, p)) / 8 * (rng.random((n, p)) < 0.4)
    X[:, 0] += 2.0**20
    X[:, -1] = 3
    return X, rng.random(n) * (rng.random(n) < 0.9), rng


def close(actual, desired):
    assert_allclose(actual, desired, rtol=1e-9, atol=1e-9 * np.abs(desired).max())


@pytest.mark.parametrize("form", ARRAYS)
@pytest.mark.parametrize("shape", [(7, 3), (2500, 45), (40, 1100)])
@pytest.mark.parametrize("centred, weighted", [(True, True), (True, False), (False, True)])
def test_products(form, shape, centred, weighted):
    X, weight, rng = table(*shape)
    design = Design.of(ARRAYS[form](X), weight if weighted else None, centred)
    weight = weight if weighted else np.ones(len(X))
    mean = np.average(X, axis=0, weights=weight) * centred
    A = X - mean
    for k in [(), (1,), (3,), (13,), (19,)]:
        u, v = rng.normal(size=(shape[0], *k)), rng.normal(size=(shape[1], *k))
        close(design.rmatvec(u), A.T @ u)
        close(design.matvec(v), A @ v)
    close(design.mean, mean)
    close(design.square_norms, weight @ A**2)
    assert (design.square_norms[-1] == 0) == centred

    gram = A.T * weight @ A
    y = rng.normal(size=(len(X), 2)) + 1000
    y_mean = np.average(y, axis=0, weights=weight) * centred
    moments = design.moments(*design.centre_targets(y))
    close(moments.gram, gram)
    close(moments.correlation, A.T * weight @ (y - y_mean))
    close(moments.target_squares, weight @ (y - y_mean) ** 2)
    close(moments.x_mean, mean)
    close(moments.y_mean, y_mean)

    chosen = rng.permutation(shape[1])[:30]
    old, new = chosen[:2], chosen[2:]
    close(design.extend_gram(gram, old, old, new), gram[np.ix_(chosen, chosen)])
    close(design.take_columns(chosen).matvec(v[: len(chosen)]), A[:, chosen] @ v[: len(chosen)])


@pytest.mark.parametrize("form", ARRAYS)
def test_moments_of_folds_add_up_to_those_of_their_rows(form):
    X, weight, rng = table(900, 6)
    y = rng.normal(size=(900, 1))
    design = Design.of(ARRAYS[form](X), weight, centred=True)
    rows = rng.permutation(900)[:700]
    first, second = (design.moments(*design.centre_targets(y), part) for part in np.split(rows, 2))
    joined = first.with_sums(first.sums + second.sums)
    A = X[rows] - np.average(X[rows], axis=0, weights=weight[rows])
    close(joined.gram, A.T * weight[rows] @ A)
    close(joined.y_mean, np.average(y[rows], axis=0, weights=weight[rows]))
    close(design.take_rows(rows).square_norms, weight[rows] @ A**2)


@pytest.mark.parametrize("form", ["C", "Fortran", "CSR", "CSC"])
def test_products_shared_between_threads(form):
    X, weight, rng = table(30_000, 80)
    design = Design.of(ARRAYS[form](X), weight, centred=True)
    A = X - np.average(X, axis=0, weights=weight)
    u = rng.normal(size=len(X))
    close(design.rmatvec(u), A.T @ u)
    close(design.matvec(u[:80]), A @ u[:80])
    close(design.moments().gram, A.T * weight @ A)
    close(design.take_columns(np.arange(1, 60)).matvec(u[:59]), A[:, 1:60] @ u[:59])
    rows = design.storage.by_rows(contiguous=True).values()
    assert_array_equal(rows @ np.eye(80), X - design.storage.shift)


@pytest.mark.parametrize("form", ["C", "CSR"])
def test_values_whose_squares_leave_the_range_are_named(form):
    X = np.random.default_rng(0).normal(size=(20, 3))
    with pytest.raises(ValueError, match="Column 1 of X is too large"):
        Design.of(ARRAYS[form](X * [1, 1e200, 1]), centred=True).moments()
    with pytest.raises(ValueError, match="Column 2 of X is below"):
        Design.of(ARRAYS[form](X * [0, 1, 1e-200]), centred=True).refuse_underflow()


@pytest.mark.parametrize("form", ["C", "Fortran", "float32"])
@pytest.mark.parametrize("centred", [True, False])
def test_a_dense_table_of_rare_values_is_compressed(form, centred):
    rng = np.random.default_rng(0)
    X = (rng.random((3001, 301)) < 0.02) * 3.0 - centred * rng.integers(5, size=301)
    X[:, 0] = 2.0**20 + np.arange(3001)
    weight, u = rng.random((2, 3001))
    design = Design.of(ARRAYS[form](X), weight, centred).compacted()
    A = X - centred * np.average(X, axis=0, weights=weight)
    assert design.storage.entries < 0.03 * X.size
    close(design.rmatvec(u), A.T @ u)
    close(design.mean, (X - A)[0])
    X[200:490] = X[510:800] = X[850:1150] = 7  # dense stretches that the sample misses
    close(Design.of(X).compacted().rmatvec(u), X.T @ u)
