"""Direct solutions of ‖b − Aw‖²_W + l2 ‖w‖², of the least norm where there are many.

Cholesky serves where the scaled condition number allows, and the `Spectrum` elsewhere. Either is
refined against X itself, which makes up for what forming products of X with itself has lost.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np
import scipy.optimize

from sklin._design.design import Design
from sklin._design.squares import Squares
from sklin._kernels.linear.cholesky import Cholesky
from sklin._solvers.spectrum import EPSILON, USUAL_CUTOFF, Spectrum, decompose, fits_densely
from sklin._threads import serial_blas

# Condition numbers of a scaled Gram matrix: up to the first, its solution needs no refining, and
# up to the second, refining converges quickly.
HARMLESS, REFINABLE = 2e3, 1e10
# With more distinct penalties than this, one spectrum is cheaper than a factorisation for each.
FEW_PENALTIES = 8


class Solution(NamedTuple):
    coef: np.ndarray  # p × k
    rank: int  # of A, if there is no penalty
    spectrum: Spectrum | None = None  # if Cholesky did not serve


def blas_threads(design: Design) -> AbstractContextManager[None]:
    """A context for a direct fit: only a large factorisation gains from BLAS's own threads."""
    side = min(design.shape)
    return (
        serial_blas.unless_trifling(design.storage.entries * side) if side < 700 else nullcontext()
    )


def is_affordable(design: Design, passes: float, allowance: float) -> bool:
    """Whether a direct solution costs no more than `passes` over X plus a fixed `allowance`."""
    (n, p), storage = design.shape, design.storage
    if storage.entries == n * p:
        return True
    gram_cost = (storage if p <= n else storage.transposed()).gram_cost()
    return gram_cost + min(n, p) ** 3 / 60 <= passes * storage.entries + allowance


def solve(problem: Squares, l2: np.ndarray, cutoff: float = USUAL_CUTOFF) -> Solution | None:
    """Solve with the penalty `l2[t]` for target t. `cutoff` is that of `decompose`.

    Returns None for a wide problem that is ill-conditioned and too sparse to factorise.
    """
    solution = None
    if cutoff <= USUAL_CUTOFF and len(strengths := set(l2.tolist())) <= FEW_PENALTIES:
        solution = (_primal if problem.is_tall else _dual)(problem, l2, strengths)
    if solution is None and (problem.is_tall or fits_densely(problem)):
        solution = solve_by_spectrum(decompose(problem, cutoff), l2)
    return solution


def solve_by_spectrum(spectrum: Spectrum, l2: np.ndarray) -> Solution:
    coef, right = spectrum.ridge(l2), spectrum.right
    if right is not None and spectrum.error > 32 * EPSILON * HARMLESS**0.5:
        curvatures = spectrum.values[:, None] ** 2 + l2
        _refine(spectrum.problem, coef, l2, lambda g: right @ (right.T @ g / curvatures))
    return Solution(coef, len(spectrum.values), spectrum)


def solve_nonnegative(spectrum: Spectrum, l2: np.ndarray) -> np.ndarray:
    """The p × k solution with w ≥ 0, by Lawson and Hanson's method on a square root of AᵀWA."""
    root = spectrum.values[:, None] * spectrum.vectors().T
    p = root.shape[1]
    coef = np.zeros((p, len(l2)))
    for t, (strength, target) in enumerate(zip(l2, spectrum.projected.T)):
        system = root
        if strength:
            system = np.vstack([root, np.sqrt(strength) * np.eye(p)])
            target = np.concatenate([target, np.zeros(p)])
        if size := np.abs(target).max(initial=0):
            norms = np.linalg.norm(system, axis=0)
            norms[norms == 0] = np.inf
            scaled = scipy.optimize.nnls(system / norms, target / size, maxiter=30 * p)[0]
            coef[:, t] = scaled * size / norms
    return coef


def singular_values(problem: Squares, solution: Solution) -> np.ndarray:
    """All min(n, p) singular values of √W A, falling, with zeros beyond its rank."""
    out, rank = np.zeros(min(problem.design.shape)), solution.rank
    if solution.spectrum is not None:
        out[:rank] = solution.spectrum.values
        return out
    squares = np.linalg.eigvalsh(problem.moments.gram if problem.is_tall else problem.row_gram)
    if not rank or squares[-rank] > 1e-8 * squares[-1]:
        out[:rank] = np.sqrt(squares[: -rank - 1 : -1])
    else:  # the small ones are lost to the columns' units
        values = decompose(problem).values
        out[: len(values)] = values
    return out


def _primal(problem: Squares, l2: np.ndarray, strengths: set[float]) -> Solution | None:
    """Solve (AᵀWA + l2) w = AᵀWb."""
    gram = problem.moments.gram
    factors = {strength: Cholesky(gram, np.full(len(gram), strength)) for strength in strengths}
    worst = min(factors.values(), key=lambda factor: factor.rcond)
    if worst.rcond * REFINABLE < 1:
        return None
    coef = _solve_each(factors, l2, problem.moments.correlation)
    if worst.rcond * HARMLESS < 1:
        _refine(problem, coef, l2, lambda g: _solve_each(factors, l2, g), EPSILON / worst.rcond)
    return Solution(coef, worst.rank)


def _dual(problem: Squares, l2: np.ndarray, strengths: set[float]) -> Solution | None:
    """Solve (√W A Aᵀ √W + l2) a = √W b, and take w = Aᵀ√W a."""
    design, gram, roots = problem.design, problem.row_gram, problem.roots
    if not problem.largest_rank:
        return None
    if design.centred:  # Lift the null vector that centring makes, to which b is orthogonal.
        gram = gram + roots * (roots.T * (gram.trace() / design.total_weight**2))
    factors = {strength: Cholesky(gram, np.full(len(gram), strength)) for strength in strengths}
    rcond = min(factor.rcond for factor in factors.values())
    if rcond < 1e-8:
        return None
    dual = _solve_each(factors, l2, roots * problem.y)
    coef = design.rmatvec(roots * dual)
    if rcond * HARMLESS < 1:
        residual = roots * (problem.y - design.matvec(coef)) - l2 * dual
        coef += design.rmatvec(roots * _solve_each(factors, l2, residual))
    coef[problem.square_norms == 0] = 0
    return Solution(coef, problem.largest_rank)


def _solve_each(factors: dict[float, Cholesky], l2: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve for each column of `right` with the factor for its penalty."""
    if len(factors) == 1:
        return factors[l2[0]].solve(right)
    out = np.empty(right.shape)
    for strength, factor in factors.items():
        out[:, l2 == strength] = factor.solve(right[:, l2 == strength])
    return out


def _refine(
    problem: Squares,
    coef: np.ndarray,
    l2: np.ndarray,
    inverse: Callable[[np.ndarray], np.ndarray],
    contraction: float = 1e-3,
) -> None:
    """Take Newton steps in place, each of which should cut the error by `contraction`.

    They end when the next would be lost in rounding, or when one fails to halve the error.
    """
    norms, previous = np.sqrt(problem.square_norms), np.full(len(l2), np.inf)
    for _ in range(8):
        step = inverse(problem.pull(coef) - l2 * coef)
        size = norms @ np.abs(step)
        helps = size < previous / 2
        coef[:, helps] += step[:, helps]
        if not (helps & (contraction * size > EPSILON * (norms @ np.abs(coef)))).any():
            return
        previous = size
