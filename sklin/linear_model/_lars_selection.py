"""Choosing a point on a least-angle path, by cross-validation or an information criterion."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from sklin._design.design import Design
from sklin._design.splits import Splits
from sklin._estimator.base import fit_method
from sklin._estimator.features import fit_features
from sklin._estimator.folds import FOLDS, CrossValidated, choose_on_grid
from sklin._estimator.parameters import NONE, VERBOSITY, Parameter, integer, one_of, real
from sklin._estimator.progress import Progress
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.stepwise import EPSILON, errors_between
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._base import make_design
from sklin.linear_model._gram import gram_budget, make_problem, refuse_faint_data
from sklin.linear_model._lars import LeastAngleModel
from sklin.linear_model._lars_paths import LARS, passes_for, polished, report
from sklin.linear_model._least_squares import LinearRegression


class LarsCV(CrossValidated, LeastAngleModel):
    """`Lars`, stopped where cross-validation finds the least error.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    alpha_ : float
        The choice.
    cv_alphas_ : ndarray of shape (n_alphas,)
        The knots of all folds, rising.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared test errors.
    coef_, intercept_, alphas_, coef_path_, active_, n_iter_
        Those of `Lars`, refitted on all rows.
    """

    _parameters = (
        LARS
        | FOLDS
        | {
            "max_n_alphas": Parameter(
                integer("[1, inf)"),
                "Above twice this many knots, only an evenly spaced choice is tried.",
            ),
            "verbose": Parameter(
                VERBOSITY, "Whether to show a progress bar, and print the knots of the final fit."
            ),
        }
    )

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        verbose: bool | int = False,
        max_iter: int = 500,
        precompute: Any = "auto",
        cv: Any = None,
        max_n_alphas: int = 1000,
        n_jobs: int | None = None,
        eps: float = EPSILON,
        copy_X: bool = True,
        rule: str = "min",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.max_iter = max_iter
        self.precompute = precompute
        self.cv = cv
        self.max_n_alphas = max_n_alphas
        self.n_jobs = n_jobs
        self.eps = eps
        self.copy_X = copy_X
        self.rule = rule

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Follow the path on each fold, choose alpha, and refit on all rows.

        `sample_weight` weighs the test errors too. With metadata routing on, `params` go to `cv`.
        """
        routed = self._route(params, sample_weight)
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0])
        weight, folds = (
            sample_weights(sample_weight, len(y), relative=True),
            self._folds(X, y, routed),
        )
        length = min(self.max_iter, *X.shape)
        work = len(folds) * length**2 * X.shape[1]

        def validate(fold: int) -> tuple[np.ndarray, np.ndarray]:
            """The knots, and the test errors at them and halfway between them."""
            training = splits.training(fold)
            knots = self._follow(training, self.max_iter)
            errors = splits.errors(
                fold, splits.compress(training, knots.coefs[:, :, None]).halved()
            )
            if progress.advance:
                progress.advance()
            return knots.alphas, errors

        with serial_blas:
            design = make_design(X, weight, self.fit_intercept, self)
            budget = gram_budget(design, passes_for(len(folds) * length), self.precompute)
            splits = Splits(design, y[:, None], folds, budget)
            refuse_faint_data(design, splits.whole, 0)
            with Progress(self.verbose, type(self).__name__, len(folds)) as progress:
                paths = parallel_map(validate, range(len(folds)), work)
            alphas = np.unique(np.concatenate([knots for knots, _ in paths]))
            alphas = alphas[:: max(1, len(alphas) // self.max_n_alphas)]
            errors = np.column_stack([errors_between(*path, alphas) for path in paths])
            self.alpha_ = alphas[::-1][choose_on_grid(errors[None, ::-1], self.rule)[1]]
            path = polished(self._follow(splits.whole, self.max_iter, self.alpha_), design, y)
        self.cv_alphas_, self.mse_path_ = alphas, errors
        self._store_paths(splits.whole, [path], X.dtype, 1)
        return self


class LassoLarsCV(LarsCV):
    """`LassoLars` with `alpha` chosen by cross-validation. It has the attributes of `LarsCV`.

    Parameters
    ----------
    {parameters}
    """

    method = "lasso"

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        verbose: bool | int = False,
        max_iter: int = 500,
        precompute: Any = "auto",
        cv: Any = None,
        max_n_alphas: int = 1000,
        n_jobs: int | None = None,
        eps: float = EPSILON,
        copy_X: bool = True,
        positive: bool = False,
        rule: str = "min",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.max_iter = max_iter
        self.precompute = precompute
        self.cv = cv
        self.max_n_alphas = max_n_alphas
        self.n_jobs = n_jobs
        self.eps = eps
        self.copy_X = copy_X
        self.positive = positive
        self.rule = rule


class LassoLarsIC(LeastAngleModel):
    """`LassoLars` at the knot with the least AIC or BIC (Zou, Hastie and Tibshirani, 2007).

    With noise variance s and k non-zero coefficients, the criterion is::

        n * log(2 * pi * s) + sum(residual ** 2) / s + k * (2 if AIC else log(n))

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    alpha_ : float
        The choice.
    alphas_, criterion_ : ndarray of shape (n_knots,)
    noise_variance_ : float
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    """

    _parameters = LARS | {
        "criterion": Parameter(one_of("aic", "bic"), "Akaike's criterion or the Bayesian one."),
        "noise_variance": Parameter(
            real("[0, inf)") | NONE,
            "By default it is estimated from least squares, which needs more rows than columns.",
        ),
    }
    __metadata_request__fit = {"copy_X": UNUSED}

    method = "lasso"

    def __init__(
        self,
        criterion: str = "aic",
        *,
        fit_intercept: bool = True,
        verbose: bool | int = False,
        precompute: Any = "auto",
        max_iter: int = 500,
        eps: float = EPSILON,
        copy_X: bool = True,
        positive: bool = False,
        noise_variance: float | None = None,
    ) -> None:
        self.criterion = criterion
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.precompute = precompute
        self.max_iter = max_iter
        self.eps = eps
        self.copy_X = copy_X
        self.positive = positive
        self.noise_variance = noise_variance

    @fit_method
    def fit(self, X: Any, y: Any, copy_X: bool | None = None, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X, which is never written to, whatever `copy_X` permits.

        A `sample_weight` counts as that many repeats of its row, in the criterion too.
        """
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0])
        with serial_blas:
            design = make_design(X, sample_weights(sample_weight, len(y)), self.fit_intercept, self)
            passes = passes_for(min(self.max_iter, *X.shape))
            problem = make_problem(design, y[:, None], passes, self.precompute)
            refuse_faint_data(design, problem, 0)
            path = self._follow(problem, self.max_iter)
            # At a knot, the residual's product with the fit is the largest correlation times ‖w‖₁.
            n = problem.total_weight
            explained = path.coefs @ problem.correlation[:, 0] + n * path.alphas * np.abs(
                path.coefs
            ).sum(1)
            squares = np.maximum(problem.target_squares[0] - explained, 0)
        variance = (
            self._estimate_variance(X, y, design)
            if self.noise_variance is None
            else self.noise_variance
        )
        report(path, self.verbose)
        # An exact fit leaves a variance of mere rounding, which must not decide between knots.
        floored = max(variance, 1e-13 * problem.target_squares[0] / n, 1e-300)
        cost = np.count_nonzero(path.coefs, axis=1) * (2 if self.criterion == "aic" else np.log(n))
        self.criterion_ = n * np.log(2 * np.pi * floored) + squares / floored + cost
        best = self.criterion_.argmin()
        self.alphas_, self.n_iter_ = path.alphas.astype(X.dtype), path.n_iter
        self.alpha_, self.noise_variance_ = self.alphas_[best], X.dtype.type(variance)
        self._store_centred(path.coefs[best], problem, X.dtype, 1)
        return self

    def _estimate_variance(self, X: Any, y: np.ndarray, design: Design) -> float:
        model = LinearRegression(fit_intercept=self.fit_intercept, positive=self.positive)
        coef = model.fit(X, y, design.weight).coef_
        spare = design.total_weight - self.fit_intercept
        freedom = spare - X.shape[1]
        if freedom <= 0 and spare - getattr(model, "rank_", spare) > 1:  # as when rows repeat
            freedom = spare - model.rank_
        if freedom <= 0:
            raise ValueError(
                f"n_samples={design.total_weight:g} is too few to estimate the noise from "
                f"{X.shape[1]} features. Give noise_variance."
            )
        residual = design.centre_targets(y[:, None])[0][:, 0] - design.matvec(coef)
        return float(residual @ design.weighted(residual)) / freedom
