"""How the estimators built on coordinate descent fit, at one alpha or by cross-validation."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import get_config

from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._design.splits import Splits
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, check_fitted, fit_features
from sklin._estimator.folds import FOLDS, CrossValidated, choose_on_grid
from sklin._estimator.parameters import NONE, VERBOSITY, Parameter, integer
from sklin._estimator.progress import Progress
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.elastic_net import Control, Path, solve_path
from sklin._solvers.penalty import Penalty
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._descent import (
    DESCENT,
    alpha_grid,
    make_control,
    passes_for,
    warn_unless_converged,
)
from sklin.linear_model._gram import gram_budget, make_problem, refuse_faint_data
from sklin.linear_model._penalties import (
    GRID,
    L1_RATIOS,
    factor_penalty,
    l1_ratios,
    split_strengths,
)


class DescentModel(LinearRegressor):
    """The class attributes stand in for the parameters that a subclass does not take."""

    l1_ratio: Any = 1.0
    precompute: Any = False
    positive = False
    _multi_task = False  # whether the targets are fitted jointly

    dual_gap_: Any
    n_iter_: Any

    def _penalty(self, n_features: int) -> Penalty:
        return factor_penalty(self.penalty_factor, n_features, self.positive)

    def _control(self) -> Control:
        return make_control(
            self.tol, self.max_iter, self.selection, self.random_state, self.precompute
        )

    def _inputs(
        self, X: Any, y: Any, sample_weight: Any, multi_output: bool
    ) -> tuple[Matrix, np.ndarray, np.ndarray | None]:
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0], multi_output)
        if self._multi_task and y.ndim == 1:
            name = type(self).__name__
            raise ValueError(
                f"{name} needs a column of y for each target. "
                f"For one, use {name.removeprefix('MultiTask')}."
            )
        return X, y, sample_weights(sample_weight, len(y), relative=True)

    def _store_fits(
        self, problem: Moments | Regression, fits: list[Path], dtype: np.dtype, ndim: int
    ) -> None:
        """Keep one joint fit, or one for each target, where y had `ndim` dimensions."""
        if self._multi_task:
            coef, self.dual_gap_, self.n_iter_ = (
                fits[0].coefs[0].T,
                float(fits[0].gaps[0]),
                int(fits[0].n_iter[0]),
            )
        else:
            only = 0 if len(fits) == 1 else slice(None)
            self.dual_gap_ = np.array([fit.gaps[0] for fit in fits], dtype)[only]
            self.n_iter_ = [int(fit.n_iter[0]) for fit in fits][only]
            coef = np.array([fit.coefs[0, :, 0] for fit in fits])[only]
        self._store_centred(coef, problem, dtype, ndim)


class DescentRegressor(DescentModel):
    _parameters = DESCENT

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row."""
        X, y, weight = self._inputs(X, y, sample_weight, multi_output=True)
        targets = y.reshape(len(y), -1)
        n_targets, p = targets.shape[1], X.shape[1]
        start, penalty, control = self._warm_start(n_targets, p), self._penalty(p), self._control()
        strengths = split_strengths([self.alpha], self.l1_ratio)
        parts = [slice(None)] if self._multi_task else [slice(t, t + 1) for t in range(n_targets)]

        def solve(own: slice) -> Path:
            return solve_path(
                problem, strengths, penalty, control, None if start is None else start[:, own], own
            )

        with serial_blas.unless_trifling(targets.size * p * p):
            design = make_design(X, weight, self.fit_intercept, self)
            problem = make_problem(design, targets, passes_for(n_targets), self.precompute)
            refuse_faint_data(design, problem, self.alpha)
            fits = parallel_map(solve, parts, 20 * n_targets * p * p)
        warn_unless_converged(fits, control)
        self._store_fits(problem, fits, X.dtype, y.ndim)
        if self._multi_task:
            self.eps_ = self.tol * float(
                problem.target_squares.sum() * len(y) / problem.total_weight
            )
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` in CSR form, with one row a target."""
        check_fitted(self)
        container = sp.csr_array if get_config()["sparse_interface"] == "sparray" else sp.csr_matrix
        return container(np.atleast_2d(self.coef_))


class DescentCV(CrossValidated, DescentModel):
    _parameters = (
        DESCENT
        | GRID
        | FOLDS
        | {
            "l1_ratio": L1_RATIOS,
            "alphas": GRID["alphas"]._replace(rule=GRID["alphas"].rule | NONE),
            "n_alphas": Parameter(
                integer("[1, inf)") | NONE, "The size of the grid, unless `alphas` lists it."
            ),
            "verbose": Parameter(VERBOSITY, "Whether to show a progress bar."),
        }
    )

    n_alphas: int | None = None

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Follow the path on each fold, choose the penalty, and refit on all rows.

        `sample_weight` weighs the test errors too. With metadata routing on, `params` go to `cv`.
        """
        routed = self._route(params, sample_weight)
        X, y, weight = self._inputs(X, y, sample_weight, self._multi_task)
        alphas = self.alphas if np.ndim(self.alphas) else self.n_alphas or self.alphas or 100
        folds, ratios = self._folds(X, y, routed), l1_ratios(self.l1_ratio)
        penalty, control = self._penalty(X.shape[1]), self._control()

        def validate(task: tuple[int, int]) -> tuple[np.ndarray, Path]:
            (ratio, fold), training = task, splits.training(task[1])
            strengths = split_strengths(grids[ratio], ratios[ratio])
            path = solve_path(training, strengths, penalty, control, advance=progress.advance)
            errors = splits.errors(fold, splits.compress(training, path.coefs))
            return errors, path._replace(coefs=np.empty(0))

        with serial_blas:
            design = make_design(X, weight, self.fit_intercept, self)
            budget = gram_budget(design, 2 * passes_for(100), self.precompute)
            splits = Splits(design, y.reshape(len(y), -1), folds, budget)
            grids = np.array(
                [alpha_grid(splits.whole, penalty, alphas, ratio, self.eps) for ratio in ratios]
            )
            refuse_faint_data(design, splits.whole, grids.min())
            tasks = list(np.ndindex(len(ratios), len(folds)))
            with Progress(self.verbose, type(self).__name__, grids.size * len(folds)) as progress:
                results = parallel_map(
                    validate, tasks, 20 * grids.size * len(folds) * X.shape[1] ** 2
                )
            errors = (
                np.array([errors for errors, _ in results])
                .reshape(len(ratios), len(folds), -1)
                .transpose(0, 2, 1)
            )
            ratio, position = choose_on_grid(errors, self.rule)
            strengths = split_strengths([grids[ratio, position]], ratios[ratio])
            fit = solve_path(splits.whole, strengths, penalty, control)
        warn_unless_converged([fit, *(path for _, path in results)], control)

        self.alpha_, self.mse_path_ = grids[ratio, position], np.squeeze(errors)
        self.alphas_ = grids[0] if len(ratios) == 1 or np.ndim(self.alphas) else grids
        if "l1_ratio" in vars(self):
            self.l1_ratio_ = ratios[ratio]
        self._store_fits(splits.whole, [fit], X.dtype, y.ndim)
        return self
