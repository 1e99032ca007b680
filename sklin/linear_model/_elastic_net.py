"""The lasso and the elastic net."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

from sklin._estimator.base import fit_method
from sklin._estimator.features import check_fitted, fit_features
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers.elastic_net import Path, solve_path
from sklin._solvers.penalty import Penalty
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._descent import (
    DESCENT,
    make_control,
    make_problem,
    refuse_faint_data,
    split_strengths,
    warn_unless_converged,
)
from sklin.linear_model._paths import enet_path


class ElasticNet(MultiOutputMixin, LinearRegressor):
    """Least squares with a mix of L1 and L2 penalties, fitted by coordinate descent.

    The fit minimises, for each target separately::

        mean((y - X @ w - b) ** 2) / 2
        + alpha * (l1_ratio * sum(abs(w)) + (1 - l1_ratio) * sum(w ** 2) / 2)

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The slopes w. `sparse_coef_` holds them as a sparse matrix.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept b.
    dual_gap_ : float or ndarray of shape (n_targets,)
        A bound on how far the objective is above its minimum.
    n_iter_ : int, or list of int with several targets
        The sweeps made.
    """

    _parameters = DESCENT
    __metadata_request__fit = {"check_input": UNUSED}

    path = staticmethod(enet_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to dense or sparse X, and one target or a column for each of several.

        A `sample_weight` counts as that many repeats of its row. `check_input=False` permits
        skipping the checks; they cost next to nothing, and are made all the same.
        """
        X = fit_features(self, X)
        y = real_targets(y, X.shape[0], multi_output=True)
        weight = sample_weights(sample_weight, len(y), relative=True)
        targets = y.reshape(len(y), -1)
        n_targets = targets.shape[1]
        start = self._warm_start(n_targets, X.shape[1])
        control = make_control(
            self.tol, self.max_iter, self.selection, self.random_state, self.precompute
        )
        strengths = split_strengths([self.alpha], self.l1_ratio)
        penalty = Penalty(positive=self.positive)

        def solve(target: int) -> Path:
            own = slice(target, target + 1)
            return solve_path(
                problem, strengths, penalty, control, None if start is None else start[:, own], own
            )

        with serial_blas.unless_trifling(targets.size * X.shape[1] ** 2):
            design = make_design(X, weight, self.fit_intercept, self)
            problem = make_problem(design, targets, n_targets, self.precompute)
            refuse_faint_data(design, problem, self.alpha)
            paths = parallel_map(solve, range(n_targets), n_targets * X.shape[1] ** 2 * 20)
        warn_unless_converged(paths, control)

        only = 0 if n_targets == 1 else slice(None)
        self.dual_gap_ = np.array([path.gaps[0] for path in paths], X.dtype)[only]
        self.n_iter_ = [int(path.n_iter[0]) for path in paths][only]
        coef = np.array([path.coefs[0, :, 0] for path in paths])[only]
        y_mean = problem.y_mean if y.ndim == 2 else problem.y_mean[0]
        self._store_solution(coef, problem.x_mean, y_mean, X.dtype)
        if not self.fit_intercept:
            self.intercept_ = 0.0
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` in CSR form, with one row a target."""
        check_fitted(self)
        container = sp.csr_array if get_config()["sparse_interface"] == "sparray" else sp.csr_matrix
        return container(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Least squares with an L1 penalty, fitted by coordinate descent.

    The fit minimises, for each target separately::

        mean((y - X @ w - b) ** 2) / 2 + alpha * sum(abs(w))

    It has the attributes of `ElasticNet`.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
