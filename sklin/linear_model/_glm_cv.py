"""The Tweedie family, with its penalty chosen by cross-validation."""

import functools
from typing import Any, Self

import numpy as np

from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.folds import FOLDS, CrossValidated, choose_on_grid
from sklin._estimator.parameters import VERBOSITY, Parameter
from sklin._estimator.progress import Progress
from sklin._solvers.glm import Fit, null_point, solve_path
from sklin._solvers.newton import Point
from sklin._solvers.penalty import Penalty
from sklin._solvers.risk import Risk
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._glm import GLM, TweedieModel
from sklin.linear_model._newton import make_control, warn_unless_converged
from sklin.linear_model._penalties import (
    GRID,
    L1_RATIOS,
    alpha_sequence,
    factor_penalty,
    l1_ratios,
    split_strengths,
)

# An L2 penalty of this many times the Hessian's trace leaves under 0.1 degrees of freedom.
OVERWHELMING = 10


class TweedieFamilyCV(CrossValidated, TweedieModel):
    _parameters = (
        GLM
        | GRID
        | FOLDS
        | {
            "l1_ratio": L1_RATIOS,
            "verbose": Parameter(VERBOSITY, "Whether to show a progress bar."),
        }
    )

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.0,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        cv: Any = None,
        verbose: int = 0,
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.verbose = verbose
        self.penalty_factor = penalty_factor
        self.rule = rule

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, **params: Any
    ) -> Self:
        """Follow the path on each fold, choose the penalty, and refit on all rows.

        `sample_weight` and `offset` count in the test deviances too. With metadata routing on,
        `params` go to `cv`.
        """
        routed, ratios = self._route(params, sample_weight), l1_ratios(self.l1_ratio)
        self._check_solver(bool(ratios.any()))
        X = fit_features(self, X)
        penalty = factor_penalty(self.penalty_factor, X.shape[1])
        control = make_control(self, self.solver)

        def solve(part: Risk, alphas: Any, ratio: float, advance: Any = None) -> list[Fit]:
            strengths = split_strengths(alphas, ratio) * part.design.total_weight
            return solve_path(part, strengths, self.solver, control, penalty, None, advance)

        def validate(task: tuple[int, ...]) -> tuple[list[float], list[Fit]]:
            ratio, fold = task
            training, test = map(risk.take_rows, folds[fold])
            if not training.design.total_weight:
                raise ValueError("cv gave a fold whose training rows all have zero weight.")
            fits = solve(training, grids[ratio], ratios[ratio], progress.advance)
            deviances = [_mean_deviance(test, fit.coef) for fit in fits]
            return deviances, [fit for fit in fits if not fit.converged]

        with serial_blas:
            risk = self._risk(X, y, sample_weight, offset)
            folds, grids = self._folds(X, risk.y, routed), self._grids(risk, penalty, ratios)
            tasks, n_fits = list(np.ndindex(len(ratios), len(folds))), grids.size * len(folds)
            with Progress(self.verbose, type(self).__name__, n_fits) as progress:
                results = parallel_map(validate, tasks, n_fits * risk.work)
            errors = np.reshape([errors for errors, _ in results], (len(ratios), len(folds), -1))
            errors = errors.transpose(0, 2, 1)
            ratio, position = choose_on_grid(errors, self.rule)
            (fit,) = solve(risk, [grids[ratio, position]], ratios[ratio])
        failures = [failure for _, fits in results for failure in fits]
        warn_unless_converged([fit, *failures], self.solver, control)

        self.alpha_, self.l1_ratio_ = grids[ratio, position], ratios[ratio]
        self.alphas_ = grids[0] if len(ratios) == 1 or np.ndim(self.alphas) else grids
        self.deviance_path_ = np.squeeze(errors)
        self._store_fit(risk, fit, X.dtype)
        return self

    def _grids(self, risk: Risk, penalty: Penalty, ratios: np.ndarray) -> np.ndarray:
        """The falling alphas for each L1 share."""
        null = functools.cache(lambda: null_point(risk, penalty))

        def largest_l1() -> float:
            entry = penalty.entry_strengths(null().gradient[: risk.p, None])
            return float(entry.max(initial=0, where=entry < np.inf)) / risk.design.total_weight

        def grid(ratio: float) -> np.ndarray:
            if ratio > 0 or np.ndim(self.alphas):
                return alpha_sequence(self.alphas, self.eps, ratio, largest_l1)
            return _l2_grid(risk, null(), penalty, self.alphas, self.eps)

        return np.array([grid(ratio) for ratio in ratios])


def _l2_grid(risk: Risk, null: Point, penalty: Penalty, size: int, eps: float) -> np.ndarray:
    """From where all coefficients are nearly zero, down to where each is nearly unpenalised.

    A coefficient on its own is halved when alpha equals its curvature, so those set the range.
    """
    curvatures = risk.design.reweighted(risk.class_curvatures(null)[0]).square_norms
    halving = penalty.entry_strengths(curvatures[:, None]) / risk.design.total_weight
    halving = halving[(halving > 0) & (halving < np.inf)]
    if not len(halving):  # any alpha gives the same solution
        return np.ones(size)
    return np.sort(np.geomspace(OVERWHELMING * halving.sum(), eps * halving.min(), size))[::-1]


def _mean_deviance(test: Risk, coef: np.ndarray) -> float:
    """NaN if no row has weight, and infinite if a row's mean is outside the family's range."""
    if not test.design.total_weight:
        return np.nan
    with np.errstate(all="ignore"):
        value = test.evaluate(coef).value
    return 2 * value / test.design.total_weight if value < np.inf else np.inf


class TweedieRegressorCV(TweedieFamilyCV):
    """`TweedieRegressor`, with `alpha` and `l1_ratio` chosen by cross-validated deviance.

    Each fold follows the alphas downwards, starting each fit from the one before. With no L1 share
    no alpha zeroes the coefficients, so an automatic grid runs from ten times the sum of the
    features' curvatures down to `eps` times the least of them.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_, intercept_, n_iter_
        As for `TweedieRegressor`, from the fit to all rows.
    alpha_, l1_ratio_ : float
        The values chosen.
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The alphas tried, falling. Each L1 share has its own automatic grid.
    deviance_path_ : ndarray of shape (n_l1_ratios, n_alphas, n_folds)
        Each fit's mean deviance on its test rows. An axis of length one is left out.
    """

    def __init__(
        self,
        *,
        power: float = 0.0,
        link: str = "auto",
        l1_ratio: Any = 0.0,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        cv: Any = None,
        verbose: int = 0,
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        super().__init__(
            l1_ratio=l1_ratio,
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            solver=solver,
            max_iter=max_iter,
            tol=tol,
            cv=cv,
            verbose=verbose,
            penalty_factor=penalty_factor,
            rule=rule,
        )
        self.power = power
        self.link = link


class PoissonRegressorCV(TweedieFamilyCV):
    """`TweedieRegressorCV(power=1, link="log")`, whose attributes it has.

    Parameters
    ----------
    {parameters}
    """

    power = 1


class GammaRegressorCV(TweedieFamilyCV):
    """`TweedieRegressorCV(power=2, link="log")`, whose attributes it has.

    Parameters
    ----------
    {parameters}
    """

    power = 2
