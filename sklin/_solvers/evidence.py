"""Bayesian linear regression, with its precisions set by maximising the evidence.

The noise has precision α and the coefficients λ, each with a gamma prior. The updates are those of
MacKay (1992), with one λ for all coefficients, or one each (Tipping, 2001). They stop when the
coefficients move by less than `tol` posterior standard deviations.
"""

import math
from typing import NamedTuple

import numpy as np

from sklin._design.squares import Squares
from sklin._kernels.linear.cholesky import Cholesky
from sklin._solvers.spectrum import decompose, fits_densely
from sklin._threads import checkpoint


class Prior(NamedTuple):
    """The prior `shape · log(x) − rate · x` of a precision x."""

    shape: float
    rate: float

    def update(self, count: np.ndarray | float, squares: np.ndarray | float) -> np.ndarray:
        """The precision of `count` values with this sum of squares, kept finite and positive."""
        return np.maximum(count + 2 * self.shape, 1e-30) / np.maximum(
            squares + 2 * self.rate, 1e-200
        )

    def log_density(self, precision: np.ndarray | float) -> float:
        return float(np.sum(self.shape * np.log(precision) - self.rate * precision))


class Settings(NamedTuple):
    noise: Prior
    slopes: Prior
    tol: float
    max_iter: int


class Posterior(NamedTuple):
    coef: np.ndarray
    columns: np.ndarray  # those not dropped, which the covariance covers
    covariance: np.ndarray
    noise_precision: float
    slope_precision: np.ndarray | float
    scores: list[float]
    n_iter: int
    converged: bool


def shared_precision(
    problem: Squares, settings: Settings, alpha: float | None, lam: float | None
) -> Posterior:
    """One λ for all coefficients, from the given starts if any. Scores are the log evidence."""
    spectrum, count = decompose(problem), problem.design.total_weight
    values, targets = spectrum.values, spectrum.projected[:, 0]
    squares, floor = values**2, float(spectrum.least_squares[0])
    alpha = _first_noise_precision(problem) if alpha is None else alpha
    lam = float(_first_slope_precision(alpha, squares.max(initial=0))) if lam is None else lam
    alpha, lam = max(alpha, 1e-200), max(lam, 1e-200)
    scores, previous, converged = [], None, False
    for n_iter in range(settings.max_iter + 1):
        curvatures = alpha * squares + lam
        z = alpha * values * targets / curvatures  # the coefficients, in the spectrum's basis
        residual = floor + np.sum((lam * targets / curvatures) ** 2)
        evidence = count * math.log(alpha / (2 * math.pi)) - np.log(curvatures / lam).sum()
        scores.append(
            (evidence - alpha * residual - lam * (z @ z)) / 2
            + settings.noise.log_density(alpha)
            + settings.slopes.log_density(lam)
        )
        if converged or n_iter == settings.max_iter:
            break
        converged = previous is not None and (z - previous) ** 2 @ curvatures <= settings.tol**2
        determined, previous = np.sum(alpha * squares / curvatures), z
        lam = float(settings.slopes.update(determined, z @ z))
        alpha = float(settings.noise.update(count - determined, residual))
    vectors = spectrum.vectors()
    p, rank = vectors.shape
    # Directions that the data say nothing of keep the prior's variance.
    unseen = 1 / lam if rank < p else 0
    covariance = (vectors * (1 / curvatures - unseen)) @ vectors.T
    covariance.flat[:: p + 1] += unseen
    return Posterior(vectors @ z, np.arange(p), covariance, alpha, lam, scores, n_iter, converged)


def separate_precisions(problem: Squares, settings: Settings, threshold: float) -> Posterior:
    """A λ for each coefficient, which is dropped once that reaches `threshold`.

    One that is small merely because its column is in large units is spared: it is three standard
    deviations from zero, and would pass the threshold were X and y standardised.
    """
    kept_set = _Kept(problem)
    count, norms = problem.design.total_weight, problem.square_norms
    alpha = _first_noise_precision(problem)
    lam = _first_slope_precision(alpha, norms)
    total = problem.target_squares[0]
    coef, scores, converged, n_iter = np.zeros(len(norms)), [], False, 0
    while not converged and n_iter < settings.max_iter and len(kept := kept_set.columns):
        checkpoint()
        n_iter += 1
        w, variances, log_determinant = kept_set.posterior(alpha, lam[kept])
        residual, determined = kept_set.residual(w), (1 - lam[kept] * variances).clip(0)
        lam[kept] = settings.slopes.update(determined, w**2)
        alpha = float(settings.noise.update(count - determined.sum(), residual))
        spared = (w**2 > 9 * variances) & (w**2 * norms[kept] * threshold > total)
        stays = (lam[kept] < threshold) | spared
        w[~stays] = 0
        converged = n_iter > 1 and np.max((w - coef[kept]) ** 2 / variances) <= settings.tol**2
        coef[kept] = w
        evidence = count * math.log(alpha) + np.log(lam).sum() + log_determinant
        scores.append(
            (evidence - alpha * residual - lam @ coef**2) / 2
            + settings.noise.log_density(alpha)
            + settings.slopes.log_density(lam)
        )
        kept_set.keep(stays)
    covariance = np.empty((0, 0))
    if len(kept := kept_set.columns):
        factor = kept_set.factor(alpha, lam[kept])
        coef[kept] = factor.solve(kept_set.correlation)[:, 0]
        covariance = factor.solve(np.eye(len(kept))) / alpha
    return Posterior(coef, kept, covariance, alpha, lam, scores, n_iter, converged or not len(kept))


class _Kept:
    """The columns not yet dropped: as they are while they outnumber the rows, then by moments."""

    def __init__(self, problem: Squares) -> None:
        self.problem, self.columns = problem, np.arange(problem.design.shape[1])
        self.rows: np.ndarray | None = None
        self.gram: np.ndarray | None = None
        if problem.is_tall or not fits_densely(problem):
            self.gram, self.correlation = problem.moments.gram, problem.moments.correlation
        else:
            self.rows, self.targets = problem.rooted_rows(slice(None)), problem.roots * problem.y
            self.correlation = self.rows.T @ self.targets

    def keep(self, stays: np.ndarray) -> None:
        if not stays.all():
            self.columns, self.correlation = self.columns[stays], self.correlation[stays]
            if self.rows is not None:
                self.rows = self.rows[:, stays]
            if self.gram is not None:
                self.gram = self.gram[stays].compress(stays, 1)

    def factor(self, alpha: float, lam: np.ndarray) -> Cholesky:
        """Of the posterior precision over α."""
        if self.gram is None:
            assert self.rows is not None
            self.gram = self.rows.T @ self.rows
        return _damped(self.gram, lam / alpha)

    def posterior(self, alpha: float, lam: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The mean, the variances and the logarithm of the covariance's determinant."""
        if self.rows is None or len(self.rows) >= len(lam):
            factor = self.factor(alpha, lam)
            log_determinant = -factor.log_determinant() - len(lam) * math.log(alpha)
            mean = factor.solve(self.correlation)[:, 0]
            return mean, factor.inverse_diagonal() / alpha, log_determinant
        n, scaled = len(self.rows), self.rows / np.sqrt(lam)  # Woodbury's identity
        factor = _damped(scaled @ scaled.T, np.full(n, 1 / alpha))
        solved = factor.solve(scaled)
        variances = (1 - np.einsum("ij,ij->j", scaled, solved)).clip(1e-16) / lam
        log_determinant = -factor.log_determinant() - n * math.log(alpha) - np.log(lam).sum()
        return self.targets[:, 0] @ solved / np.sqrt(lam), variances, log_determinant

    def residual(self, w: np.ndarray) -> float:
        """The weighted residual sum of squares."""
        if self.rows is not None:
            return float(np.sum((self.targets[:, 0] - self.rows @ w) ** 2))
        total = self.problem.target_squares[0]
        residual = total + w @ (self.gram @ w - 2 * self.correlation[:, 0])
        if residual > 1e-9 * total:
            return float(residual)
        coef = np.zeros((self.problem.design.shape[1], 1))
        coef[self.columns, 0] = w
        return float(self.problem.rooted_norms(coef, less_targets=True)[0])


def _damped(gram: np.ndarray, added: np.ndarray) -> Cholesky:
    """Rounding can leave a Gram matrix slightly indefinite, which a weak prior may not make up."""
    for damping in (0, 1e-14, 1e-12, 1e-10):
        if (factor := Cholesky(gram, added + damping * gram.diagonal())).rcond > 1e-15:
            break
    return factor


def _first_noise_precision(problem: Squares) -> float:
    """One over the variance of y."""
    y, weight = problem.y[:, 0], problem.design.weight
    variance = problem.target_squares[0] / problem.design.total_weight
    if not problem.design.centred:
        variance = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
    return float(1 / variance) if variance > 1e-200 else 1 / float(np.finfo(float).eps)


def _first_slope_precision(alpha: float, square_norms: np.ndarray) -> np.ndarray:
    """One, unless the units are such that this prior would drown the data for good."""
    return np.where(square_norms > 0, np.minimum(1, 1e4 * alpha * square_norms), 1.0)
