"""The solvers against the optimality conditions, with gradients computed here in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from sklin._design.design import Design
from sklin._kernels.linear.losses import LogLoss, MultinomialLoss, SquaredLoss, TweedieLoss
from sklin._solvers import proximal_newton
from sklin._solvers.glm import solve_path
from sklin._solvers.inverses import Cholesky
from sklin._solvers.newton import Control, Point, minimise
from sklin._solvers.penalty import Penalty
from sklin._solvers.risk import Risk
from sklin._solvers.smooth_steps import ExactNewton

# For each loss: a target drawn from scores z, and the slope at z.
LOSSES = {
    "squared": (SquaredLoss(), lambda r, z: r.normal(z[:, 0]), lambda z, y: z - y),
    "log": (
        LogLoss(),
        lambda r, z: np.sign(r.logistic(z[:, 0])),
        lambda z, y: -y * expit(-y * z),
    ),
    "multinomial": (
        MultinomialLoss(3),
        lambda r, z: r.gumbel(z).argmax(1),
        lambda z, y: softmax(z, 1) - (y == np.arange(3)),
    ),
    "poisson": (
        TweedieLoss(1, True),
        lambda r, z: r.poisson(np.exp(z[:, 0])),
        lambda z, y: np.exp(z) - y,
    ),
    "gamma": (
        TweedieLoss(2, True),
        lambda r, z: r.gamma(3, np.exp(z[:, 0])),
        lambda z, y: 1 - y * np.exp(-z),
    ),
    "inverse gaussian": (
        TweedieLoss(3, True),
        lambda r, z: r.gamma(9, np.exp(z[:, 0] / 3) / 9),
        lambda z, y: np.exp(-z) - y * np.exp(-2 * z),
    ),
    "identity poisson": (
        TweedieLoss(1, False),
        lambda r, z: r.poisson(30 + 9 * z[:, 0]),
        lambda z, y: 1 - y / z,
    ),
}


def largest_breach(name, solver, strengths, shape=(150, 8), form=np.array, intercept=True):
    """Of the optimality conditions, under weights, an offset and penalty factors with zeros."""
    loss, draw, slope = LOSSES[name]
    rng, (n, p) = np.random.default_rng(0), shape
    X = rng.normal(0.5, 1, shape) * (rng.random(shape) < 0.5)
    y = draw(rng, X[:, :4] @ rng.normal(0, 0.4, (4, loss.n_scores))).astype(float)
    weight, offset = rng.integers(0, 4, n) / 2, rng.normal(0, 0.2, (n, loss.n_scores))
    factors = rng.uniform(0.5, 2, (2, p))
    factors[:, 1], factors[0, 2], factors[1, 3] = 0, 0, 0
    risk = Risk(Design.of(form(X), weight, intercept), loss, y, offset)
    strengths = np.array(strengths, float)
    fits = solve_path(risk, strengths, solver, Control(1e-11, 3000), Penalty(*factors))
    breach = 0
    for fit, strength in zip(fits, strengths):
        assert fit.converged
        w, b = risk.unpack(fit.coef)
        l1, l2 = (factors * strength[:, None])[..., None]
        slopes = weight[:, None] * slope(X @ w + b + offset, y[:, None])
        pull = X.T @ slopes + l2 * w
        by_slope = np.where(w != 0, np.abs(pull + l1 * np.sign(w)), np.abs(pull) - l1)
        breach = max(breach, by_slope.max(), intercept * np.abs(slopes.sum(0)).max())
    return breach


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton-cg", "newton-cholesky"])
@pytest.mark.parametrize("name", LOSSES)
def test_path_through_every_kind_of_penalty(name, solver):
    path = [(500, 0), (5, 0), (1, 1), (0, 9), (0, 0.1), (0, 0)]
    assert largest_breach(name, solver, path) < 1e-6


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["squared", "log", "multinomial"])
def test_row_solvers(name, intercept, form):
    options = {"form": form, "intercept": intercept}
    assert largest_breach(name, "saga", [(3, 0), (1, 2)], **options) < 1e-6
    assert largest_breach(name, "sag", [(0, 2)], **options) < 1e-6


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton-cg"])
@pytest.mark.parametrize("name", ["log", "multinomial", "poisson"])
def test_too_wide_for_a_hessian(name, solver, intercept):
    assert largest_breach(name, solver, [(0, 30), (0, 5)], (60, 400), intercept=intercept) < 1e-5


@pytest.mark.parametrize(
    "form, intercept", [(np.array, True), (sp.csr_array, True), (sp.csc_array, False)]
)
@pytest.mark.parametrize("name", ["log", "multinomial", "poisson"])
def test_descent_on_columns(name, form, intercept, monkeypatch):
    monkeypatch.setattr(proximal_newton.ProximalNewton, "_hessian_pays", lambda self: False)
    assert largest_breach(name, "auto", [(5, 0), (2, 3)], (80, 150), form, intercept) < 1e-5


@pytest.mark.parametrize("name", ["log", "multinomial", "gamma"])
def test_tall_enough_for_sampled_hessians(name):
    assert largest_breach(name, "auto", [(30, 0), (0, 1), (0, 0)], (12_000, 6)) < 1e-5


def test_driver_needs_only_values_gradients_and_hessians():
    class Hyperbola:
        """Newton's method diverges on it without a line search."""

        magnitude, floor, n_slopes = 0, -np.inf, 1

        def evaluate(self, coef):
            value = np.hypot(1, coef[0] - 7)
            return Point(coef, value, (coef - 7) / value)

        def hessian(self, point):
            return np.array([[point.value**-3]])

    objective = Hyperbola()
    start = objective.evaluate(np.zeros(1))
    result = minimise(objective, ExactNewton(objective), start, Control(1e-8, 50))
    assert result.converged
    assert_allclose(result.coef, 7)


def test_singular_solve_has_least_norm_in_the_given_units():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(30, 3))[:, [0, 1, 2, 0, 1]] * [1e9, 1, 1e-9, 2e9, 3]
    solution = Cholesky(A.T @ A, 5).solve(A.T @ A @ [5e-9, 10, 1e9, 0, 0])
    assert_allclose(solution, [1e-9, 1, 1e9, 2e-9, 3], rtol=1e-9)
