"""A maximum-likelihood fit, and what its rows' derivatives say of its uncertainty."""

import numpy as np
from scipy.linalg import inv
from scipy.special import gammaln, log_wright_bessel, xlogy

from sklin._kernels.linear.losses import SquaredLoss, TweedieLoss
from sklin._solvers.covariance import Basis
from sklin._solvers.glm import solve_path
from sklin._solvers.newton import Control
from sklin._solvers.risk import Risk


class Likelihood:
    """The optimum of an unpenalised risk, found from a `guess` that must be near it already.

    A row stands for `repeats` observations, which share its weight. With three or more classes,
    the first one's scores are taken as zero.
    """

    def __init__(self, risk: Risk, guess: np.ndarray, repeats: np.ndarray) -> None:
        self.risk, self.repeats = risk, repeats
        self.weight = np.ones(risk.n) if risk.design.weight is None else risk.design.weight
        self.n_samples = float(repeats.sum())
        self.n_coefs = (risk.p + risk.intercept) * max(risk.k - 1, 1)
        self.df_residual = self.n_samples - self.n_coefs
        if self.df_residual <= 0:
            raise ValueError(
                f"{self.n_samples:g} observations leave no degrees of freedom for {self.n_coefs} "
                "coefficients. If weights are not repeats, pass weights_are='precisions'."
            )
        self.basis = Basis(risk.design)
        (fit,) = solve_path(
            risk, np.zeros((1, 2)), "newton-cholesky", Control(1e-10, 50), guess=guess
        )
        if fit.separable:
            raise ValueError(
                "The classes are separable, in whole or in part, so some coefficients are infinite "
                "and have no standard error."
            )
        self.point = risk.evaluate(fit.coef)
        self.deviance = max(2 * self.point.value, 0)
        excess = risk.evaluate(guess).value - self.point.value
        if not excess <= 1e-4 * self.point.value + 1e-9 * risk.start().value:
            raise ValueError(
                "The model is not the best fit to this data. Pass the X, y, sample_weight and "
                "offset that it was fitted to, and make sure that the fit converged."
            )
        self.slopes, self.observed = self._derivatives(self.point.rows)
        self.power = (
            0.0 if isinstance(risk.loss, SquaredLoss) else getattr(risk.loss, "power", None)
        )
        self.expected = self.observed
        if isinstance(risk.loss, TweedieLoss):
            # The curvature is linear in y, so its expectation is its value at y's mean. The loss
            # floors it where it is not convex, but here the true one is needed.
            power, means = risk.loss.power, self._means()
            at_mean = Risk(risk.design, risk.loss, means, risk.offset)
            self.expected = self._derivatives(at_mean.evaluate(fit.coef).rows)[1]
            rate = 1 - power if risk.loss.log_link else -power / means[:, None]
            self.observed = self.expected + (rate * self.slopes)[:, :, None]
        self.dispersion = 1.0
        if self.power not in (None, 1):
            kept = self.weight > 0
            pearson = (self.slopes[kept, 0] ** 2 / self.expected[kept, 0, 0]).sum()
            self.dispersion = float(pearson / self.df_residual)

    def coefficients(self) -> np.ndarray:
        """Flat, score after score, with each one's intercept first."""
        slopes, intercepts = self.risk.unpack(self.point.coef)
        table = np.vstack([intercepts, slopes]) if self.risk.intercept else slopes
        return (table if self.risk.k == 1 else table[:, 1:] - table[:, :1]).T.ravel()

    def classical_covariance(self) -> np.ndarray:
        """The inverse of Fisher's information."""
        return self.dispersion * self.basis.restore(inv(self.basis.information(self.expected)))

    def sandwich_covariance(self, leverage_power: int) -> np.ndarray:
        """H⁻¹ (Σ g gᵀ / (1 − leverage)^power) H⁻¹, over the observations' gradients g."""
        shares = np.divide(1, self.repeats, out=np.zeros(self.risk.n), where=self.repeats > 0)
        if leverage_power:
            fisher = inv(self.basis.information(self.expected))
            leverage = self.basis.quadratic_forms(fisher) * self.expected[:, 0, 0] * shares
            if leverage.max() > 1 - 1e-9:
                raise ValueError(
                    f"Row {leverage.argmax()} has a leverage of one, which leaves HC2 and HC3 "
                    "undefined. Use HC1."
                )
            shares /= (1 - leverage) ** leverage_power
        bread = inv(self.basis.information(self.observed))
        products = shares[:, None, None] * self.slopes[:, :, None] * self.slopes[:, None]
        return self.basis.restore(bread @ self.basis.information(products) @ bread)

    def log_likelihood(self) -> float:
        """At Pearson's dispersion, or for least squares at the most likely one."""
        if self.power is None:
            return -self.deviance / 2
        is_gaussian = isinstance(self.risk.loss, SquaredLoss)
        dispersion = self.deviance / self.n_samples if is_gaussian else self.dispersion
        if dispersion == 0:
            return np.inf
        kept = self.weight > 0
        repeats = self.repeats[kept]
        by_row = dispersion * repeats / self.weight[kept]
        saturated = repeats @ _saturated_log_density(self.risk.y[kept], self.power, by_row)
        return float(saturated - self.deviance / (2 * dispersion))

    def _derivatives(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weighted gradient and Hessian in its free scores."""
        if self.risk.k == 1:
            return rows[0], rows[1, :, :, None]
        weighted = rows[1, :, 1:]  # probabilities p, and the Hessian is diag(p) − ppᵀ
        probabilities = (weighted.T / self.risk.row_weights).T
        return rows[0, :, 1:], weighted[:, :, None] * (
            np.eye(self.risk.k - 1) - probabilities[:, None]
        )

    def _means(self) -> np.ndarray:
        risk, coef = self.risk, self.point.coef
        scores = risk.storage.times(coef[: risk.p, None]) + (coef[-1] if risk.intercept else 0)
        scores = (scores if risk.offset is None else scores + risk.offset)[:, 0]
        scores[self.weight == 0] = 1
        return np.exp(scores) if getattr(risk.loss, "log_link", False) else scores


def _saturated_log_density(y: np.ndarray, power: float, dispersion: np.ndarray) -> np.ndarray:
    """log f(y) at a mean of y. At another mean, it is less by the deviance over 2 × dispersion.

    It is NaN for the powers whose density has no closed form or series here.
    """
    if power in (0, 3):
        return -np.log(2 * np.pi * dispersion * y**power) / 2
    if power == 1:
        return (xlogy(y, y) - y - gammaln(y + 1)) / dispersion
    if power == 2:
        shape = 1 / dispersion
        return shape * np.log(shape) - shape - gammaln(shape) - np.log(y)
    if not 1 < power < 2:
        return np.full(len(y), np.nan)
    # A Poisson number of gamma amounts (Dunn and Smyth, 2005), which is surely zero at mean zero.
    shape, amount = (2 - power) / (power - 1), np.where(y > 0, y, 1)
    rate = amount ** (2 - power) / ((2 - power) * dispersion)
    series = log_wright_bessel(shape, 0, rate * (shape * rate) ** shape)
    return np.where(y > 0, series - np.log(amount) - (1 + shape) * rate, 0)
