"""The Frisch–Newton interior-point method for quantile regression (Portnoy and Koenker, 1997).

It minimises Σ wᵢ ρᵢ(yᵢ − aᵢᵀθ), where ρᵢ(r) = r (τᵢ − [r < 0]), together with the dual:
maximise Σ wᵢ yᵢ pullᵢ subject to Σ wᵢ pullᵢ aᵢ = 0 and τᵢ − 1 ≤ pullᵢ ≤ τᵢ. A pull's distances
from its two bounds pair with the negative and positive parts of its residual, and Mehrotra's
predictor and corrector drive the products to zero. Each step solves one p × p system.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from sklin._design.storage import Storage
from sklin._threads import checkpoint

GAP = 1e-9  # relative to the objective
INFEASIBILITY = 1e-8  # of the dual's constraints, relative to their terms
TOWARDS_BOUNDARY = 0.9995
SIDES = np.array([[1.0], [-1.0]])


class Solution(NamedTuple):
    theta: np.ndarray  # the slopes, then the intercept
    pull: np.ndarray  # of each row of X
    n_iter: int
    converged: bool


class Program:
    """The rows of X with a column of ones, then a row for each slope's L1 penalty.

    The weights add up to one, and a typical y is about one. `norms` holds the columns' spreads.
    """

    def __init__(
        self,
        storage: Storage,
        y: np.ndarray,
        weight: np.ndarray,
        quantile: float,
        alpha: float,
        intercept: bool,
        norms: np.ndarray,
    ) -> None:
        self.storage, self.intercept = storage, intercept
        self.n, self.p = storage.shape
        self.norms = np.append(norms, 1.0)
        # α|θⱼ| is the loss at the median of a row with target 0, weight 1 / p and value 2αp.
        self.penalised = self.p if alpha else 0
        self.lever = 2 * alpha * self.p
        self.y = np.concatenate([y, np.zeros(self.penalised)])
        self.weight = np.concatenate([weight, np.full(self.penalised, 1 / self.p)])
        self.quantile = np.repeat([quantile, 0.5], [self.n, self.penalised])
        self.extra = np.full((self.n, 2), float(intercept))

    def times(self, theta: np.ndarray) -> np.ndarray:
        out = self.storage.times(theta[:-1, None])[:, 0]
        out += theta[-1]
        return np.concatenate([out, self.lever * theta[:-1]]) if self.penalised else out

    def transposed_times(self, u: np.ndarray) -> np.ndarray:
        out = np.empty(self.p + 1)
        out[:-1] = self.storage.transposed_times(u[: self.n, None])[:, 0]
        out[: self.penalised] += self.lever * u[self.n :]
        out[-1] = self.intercept and u[: self.n].sum()
        return out

    def normal_equations(self, h: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """AᵀHA and AᵀH target, in one pass."""
        n, own = self.n, np.arange(self.penalised)
        self.extra[:, 1] = target[:n]
        sums = self.storage.gram(h[:n], self.extra)
        if self.penalised:
            sums[own, own] += self.lever**2 * h[n:]
            sums[-1, own] += self.lever * h[n:] * target[n:]
        return sums[:-1, :-1], sums[-1, :-1]

    def losses(self, residual: np.ndarray) -> np.ndarray:
        return residual * (self.quantile - (residual < 0))


def solve_program(program: Program, max_iter: int) -> Solution:
    weight, quantile = program.weight, program.quantile
    theta = np.zeros(program.p + 1)
    slacks = np.array([1 - quantile, quantile])
    parts = np.maximum(-SIDES * program.y, 0) + 0.3
    n_iter, closed = 0, False
    while True:
        checkpoint()
        residual, pull = parts[1] - parts[0], quantile - slacks[1]
        products = slacks * parts
        gap = (products @ weight).sum()
        ratios = parts / slacks
        stiffness = ratios[0] + ratios[1]
        h = weight / stiffness
        # Outliers inflate the objective, and an exact fit without a penalty makes it vanish.
        objective = max(weight @ (residual * pull), 0 if program.penalised else 1e-6)
        closed = gap <= GAP * min(objective, 1)
        if closed or n_iter == max_iter or not 1e-30 < gap < np.inf:
            break
        n_iter += 1

        # The predictor aims at products of zero. Its reach sets the corrector's target.
        gram, correlation = program.normal_equations(h, residual + pull * stiffness)
        solve = factorise(gram)
        growth = SIDES * ((residual - program.times(solve(correlation))) / stiffness)
        growth /= slacks
        dual_step = step_length(growth.min())
        decay = 1 + growth
        primal_step = step_length(-decay.max())
        predicted = (products * (1 + dual_step * growth) * (1 - primal_step * decay)) @ weight
        target = gap / (2 * weight.sum()) * (predicted.sum() / gap) ** 2

        aims = target / slacks
        aims += parts * (growth * decay - 1)
        drive = aims[0] - aims[1]
        direction = solve(program.transposed_times(h * drive + weight * pull))
        slack_change = SIDES * ((drive - program.times(direction)) / stiffness)
        part_change = aims - ratios * slack_change
        primal_step = step_length((part_change / parts).min())
        slacks += step_length((slack_change / slacks).min()) * slack_change
        parts += primal_step * part_change
        theta += primal_step * direction

    imbalance = np.abs(program.transposed_times(weight * pull)) / program.norms
    converged = bool(closed and imbalance.max() <= INFEASIBILITY)
    if converged:
        theta = _land(program, theta, h, gap)
    return Solution(theta, pull[: program.n], n_iter, converged)


def factorise(gram: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A solver for a positive semidefinite system, by Cholesky with the least damping that works.

    Damping is relative to the diagonal, so the units of the columns do not matter.
    """
    diagonal = gram.diagonal()
    diagonal = np.where(diagonal > 0, diagonal, 1.0)
    for damping in (1e-15, 1e-13, 1e-10, 1e-6, 1):
        damped = gram.copy()
        damped.flat[:: len(gram) + 1] += damping * diagonal
        factor, failed = dpotrf(damped.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            break
    return lambda right: dpotrs(factor, right, lower=True)[0]


def step_length(worst_relative_change: float) -> float:
    """The longest step, up to one, that keeps a positive vector positive."""
    return TOWARDS_BOUNDARY / max(-worst_relative_change, TOWARDS_BOUNDARY)


def _land(program: Program, theta: np.ndarray, h: np.ndarray, gap: float) -> np.ndarray:
    """Step from the interior onto the optimal face (Mehrotra and Ye, 1993).

    By now `h` dwarfs all rows but those that the optimum fits exactly, so least squares under it
    lands there. Slopes that this step wipes out are zeros, and the others take it without them.
    """
    residual = program.y - program.times(theta)
    gram, correlation = program.normal_equations(h, residual)
    landed = theta + factorise(gram)(correlation)
    zero = np.abs(landed) <= 0.1 * np.abs(theta) + 1e-14 / program.norms
    if zero.any():
        free = ~zero
        landed = np.where(zero, 0, theta)
        if free.any():
            solve = factorise(gram[free][:, free])
            landed[free] += solve(correlation[free] + gram[free][:, zero] @ theta[zero])
    rise = program.losses(program.y - program.times(landed)) - program.losses(residual)
    return landed if program.weight @ rise <= gap + 1e-15 else theta
