"""The solver beneath the lasso family, judged by the optimality conditions of its objective."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from sklin._design.design import Design
from sklin._design.regression import Regression
from sklin._solvers.elastic_net import Control, largest_strength, solve_path
from sklin._solvers.penalty import Penalty


def worst_breach(X, y, weight, w, l1, l2, groups, positive):
    """The largest distance of a block's pull from its subdifferential."""
    A, b = (M - np.average(M, axis=0, weights=weight) for M in (X, y))
    pull = A.T * weight @ (b - A @ w) / weight.sum()
    worst = 0
    for g in range(len(l1)):
        own, force = w[groups == g], pull[groups == g] - l2[g] * w[groups == g]
        if positive:
            assert own.min() >= 0
            force = np.where(own > 0, force, force.clip(0))
        norm = np.linalg.norm(own)
        breach = (
            np.linalg.norm(force - l1[g] * own / norm) if norm else np.linalg.norm(force) - l1[g]
        )
        worst = max(worst, breach)
    return worst


@pytest.mark.parametrize("route", ["moments", "columns", "sparse", "growing gram"])
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(60, 8), (150, 90), (40, 200)]),
    n_tasks=st.sampled_from([1, 1, 3]),
    grouped=st.booleans(),
    positive=st.booleans(),
    ridge=st.sampled_from([0, 0.3]),
    shuffled=st.booleans(),
)
def test_path_is_optimal(route, seed, shape, n_tasks, grouped, positive, ridge, shuffled):
    rng = np.random.default_rng(seed)
    n, p = shape
    X = (rng.normal(size=shape) + 0.5) * (rng.random(shape) < 0.6) * rng.lognormal(size=p)
    y = X[:, :5] @ rng.normal(size=(5, n_tasks)) + rng.normal(size=(n, n_tasks))
    weight = rng.integers(0, 4, n).astype(float)
    groups = rng.permutation(np.arange(p) // 3) if grouped else np.arange(p)
    l1_factors, l2_factors = rng.uniform(0.5, 2, (2, groups.max() + 1))
    design = Design.of(sp.csr_array(X) if route == "sparse" else X, weight, centred=True)
    problem = (
        design.moments(*design.centre_targets(y)) if route == "moments" else Regression(design, y)
    )
    top = largest_strength(problem, Penalty())
    l1_factors[0] = 0
    penalty = Penalty(l1_factors, l2_factors, groups if grouped else None, positive)
    strengths = np.outer(top * np.r_[np.geomspace(1, 0.5, 12), 0.05], [1, ridge])
    control = Control(1e-14, 20_000, seed if shuffled else None, route == "growing gram")
    path = solve_path(
        problem, strengths, penalty, control, start=rng.normal(size=(p, n_tasks)) * (seed % 2)
    )
    assert path.shortfalls.max() <= 1
    for w, (l1, l2) in zip(path.coefs, strengths):
        breach = worst_breach(X, y, weight, w, l1 * l1_factors, l2 * l2_factors, groups, positive)
        assert breach < 1e-6 * top


def test_largest_strength_is_where_the_first_block_enters():
    rng = np.random.default_rng(0)
    problem = Regression(Design.of(rng.normal(size=(30, 12))), rng.normal(size=(30, 2)))
    penalty = Penalty(rng.uniform(1, 2, 4), groups=np.arange(12) % 4)
    strengths = largest_strength(problem, penalty) * np.array([[1.0001, 0], [0.9999, 0]])
    coefs = solve_path(problem, strengths, penalty, Control(1e-10, 1000)).coefs
    assert np.count_nonzero(coefs, axis=(1, 2)).tolist() == [0, 6]
