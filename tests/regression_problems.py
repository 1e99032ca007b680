"""Inputs and oracles that the tests of the squared-loss family share."""

from fractions import Fraction

import numpy as np


def problem(n, p, n_targets=None, seed=0):
    """Correlated columns with zeros in them, whose values float32 can hold."""
    rng = np.random.default_rng(seed)
    X = np.round(64 * rng.normal(size=(n, p)) + 64 * rng.normal(size=(n, 1))) / 64
    X *= rng.random((n, p)) < 0.6
    shape = () if n_targets is None else (n_targets,)
    return X, X[:, :6] @ rng.normal(size=(6, *shape)) + 0.3 * rng.normal(size=(n, *shape)) + 2


def counts(n):
    """Weights that are whole numbers, some of them zero."""
    return np.random.default_rng(1).integers(0, 4, n)


def exact_ridge(X, y, alpha=0):
    """The slopes and then the intercept, from the normal equations in rational arithmetic."""
    rational = np.vectorize(Fraction, otypes=[object])
    A = rational(np.c_[X, np.ones(len(y))])
    system = A.T @ np.c_[A, rational(y)]
    for j in range(X.shape[1]):
        system[j, j] += Fraction(alpha)
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


def assert_same_kinds(ours, theirs):
    """Each fitted attribute of scikit-learn's model has the same type and shape in ours."""
    for name, wanted in vars(theirs).items():
        if name.endswith("_") and not name.startswith("_"):
            mine = getattr(ours, name)
            assert (name, np.shape(mine)) == (name, np.shape(wanted))
            if isinstance(wanted, np.ndarray):
                assert (name, mine.dtype) == (name, wanted.dtype)
