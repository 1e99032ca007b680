import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp
from sklearn.metrics import mean_tweedie_deviance

from sklin._design.design import Design
from sklin._kernels.linear.losses import LogLoss, MultinomialLoss, SquaredLoss, TweedieLoss
from sklin._kernels.linear.rows import draw_rows
from sklin._solvers.risk import Risk


def at_scores(loss, z, y):
    """The point at which the rows have exactly these scores."""
    risk = Risk(Design.of(np.zeros((len(y), 1))), loss, np.asarray(y, float), offset=z)
    return risk.evaluate(np.zeros(risk.size))


def test_exp_is_accurate_over_its_range():
    z = np.linspace(-707, 708, 100_001)
    mean = at_scores(TweedieLoss(1, True), z, np.zeros(len(z))).rows[1, :, 0]
    assert_allclose(mean, np.exp(z), rtol=1e-15)


@pytest.mark.parametrize("z", [-1e300, -800, -40, -1, -1e-9, 0, 0.3, 0.89, 5, 40, 700, 1e300])
def test_log_loss_keeps_its_digits(z):
    point = at_scores(LogLoss(), np.full(9, float(z)), np.ones(9))
    assert_allclose(point.value / 9, np.logaddexp(0, -z), rtol=2e-15)
    assert_allclose(
        point.rows[:, 0, 0], [-expit(-z), expit(z) * expit(-z)], rtol=2e-15, atol=1e-307
    )


def test_multinomial_loss_keeps_its_digits():
    z = np.random.default_rng(0).normal(0, 300, (50, 7))
    y = np.arange(50) % 7
    expected = np.sum(logsumexp(z, axis=1) - z[np.arange(50), y])
    assert_allclose(at_scores(MultinomialLoss(7), z, y).value, expected, rtol=1e-14)
    confident = at_scores(MultinomialLoss(3), np.array([[60.0, 0, 0]]), [0])
    assert_allclose([confident.value, -confident.rows[0, 0, 0]], 2 * np.exp(-60), rtol=1e-14)


@pytest.mark.parametrize("log_link", [True, False])
@pytest.mark.parametrize("power", [-1, 1, 1.3, 2, 3.5])
def test_tweedie_loss_is_half_the_deviance(power, log_link):
    rng = np.random.default_rng(0)
    mean, y = rng.gamma(2, size=(2, 99))
    y[:9] *= -1 if power < 0 else power >= 2
    point = at_scores(TweedieLoss(power, log_link), np.log(mean) if log_link else mean, y)
    assert_allclose(point.value, 99 * mean_tweedie_deviance(y, mean, power=power) / 2, rtol=1e-12)
    assert_allclose(point.rows[0, :, 0], (mean - y) * mean ** (log_link - power), rtol=1e-11)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize(
    "loss",
    [SquaredLoss(), LogLoss(), MultinomialLoss(4), TweedieLoss(1.5, True), TweedieLoss(2, True)],
    ids=["squared", "log", "multinomial", "tweedie", "gamma"],
)
def test_derivatives_match_differences(loss, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 5)) * (rng.random((700, 5)) < 0.7)
    y = rng.choice([-1.0, 1] if isinstance(loss, LogLoss) else [1.0, 2, 3], 700)
    risk = Risk(Design.of(form(X), rng.integers(0, 3, 700) / 2, True), loss, y)
    coef, v = rng.normal(0, 0.2, (2, risk.size))
    point, above, below = (risk.evaluate(coef + h * v) for h in (0, 1e-5, -1e-5))
    assert_allclose(point.gradient @ v, (above.value - below.value) / 2e-5, rtol=1e-6)
    change = (above.gradient - below.gradient) / 2e-5
    assert_allclose(risk.hessian_times(point, v), change, atol=1e-5)
    assert_allclose(risk.hessian(point) @ v, change, atol=1e-5)
    sampled, exact = risk.hessian(point, 20_000), risk.hessian(point)
    assert np.abs(sampled - exact).max() < 0.02 * exact.max()


def test_rows_are_drawn_in_proportion_to_their_weight():
    weight = np.random.default_rng(0).integers(0, 5, 1000).astype(float)
    rows, share = draw_rows(weight, 4000, 1)
    assert share == pytest.approx(weight.sum() / 4000)
    assert np.abs(np.bincount(rows, minlength=1000) - weight / share).max() < 2
    assert weight[rows].all()
