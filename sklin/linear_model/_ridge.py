"""Ridge regression, and classification by it."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags

from sklin._design.squares import Squares
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, fit_features, to_matrix
from sklin._estimator.parameters import (
    ARRAY,
    BOOL,
    NONE,
    VERBOSITY,
    Parameter,
    check_parameters,
    documented,
    draw_seed,
    instance,
    integer,
    one_of,
    real,
)
from sklin._estimator.progress import Progress
from sklin._estimator.targets import (
    class_weights,
    encode_labels,
    label_targets,
    real_targets,
    sample_weights,
)
from sklin._solvers import direct
from sklin._solvers.iterative_squares import (
    average_gradients,
    bidiagonalisation,
    bounded_lbfgs,
    conjugate_gradients,
)
from sklin._solvers.spectrum import decompose
from sklin.linear_model._base import LinearModel, LinearRegressor, make_design
from sklin.linear_model._classifier import LinearClassifier
from sklin.linear_model._parameters import COMMON
from sklin.linear_model._penalties import PENALTIES, factors
from sklin.linear_model._squares import (
    make_squares,
    refuse_faint_columns,
    solve_iteratively,
    split_unit,
)

RIDGE = (
    COMMON
    | PENALTIES
    | {
        "alpha": Parameter(
            real("[0, inf)") | ARRAY, "The strength of the penalty, or one for each target."
        ),
        "solver": Parameter(
            one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
            """The default is direct, unless X is sparse and so large that "sparse_cg" wins.
        "cholesky" turns to "svd" if X is too ill-conditioned for it. "lbfgs" is for `positive`.""",
        ),
        "max_iter": Parameter(
            NONE | integer("[1, inf)"),
            """The most iterations of an iterative solver. By default 1000, plus 100,000 / n_samples
        for "sag" and "saga", or plus ten times the shorter side of X for the others.""",
        ),
        "tol": Parameter(
            real("[0, inf)"),
            """An iterative solver stops once the objective is within this fraction of its minimum,
        and the gradient on scaled columns has shrunk by as much.""",
        ),
        "class_weight": Parameter(
            NONE | instance("dict", dict) | one_of("balanced"),
            'A weight for each class\'s rows. "balanced" gives all classes the same total weight.',
        ),
        "verbose": Parameter(VERBOSITY, 'Whether "sag" and "saga" show a progress bar.'),
        "return_n_iter": Parameter(BOOL, "Whether to return `n_iter_` too."),
        "return_intercept": Parameter(BOOL, "Whether to fit an intercept, and return it last."),
        "check_input": Parameter(
            BOOL, "False permits skipping the checks, which are made all the same."
        ),
    }
)
_BY_PRODUCTS = {"sparse_cg": conjugate_gradients, "lsqr": bidiagonalisation, "lbfgs": bounded_lbfgs}


class RidgeFit(NamedTuple):
    coef: np.ndarray  # p × k
    solver: str
    n_iter: np.ndarray | None = None


def solve_ridge(
    problem: Squares,
    l2: np.ndarray,
    solver: str = "auto",
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int | None = None,
    random_state: Any = None,
    verbose: bool | int = 0,
) -> RidgeFit:
    """Solve with the penalty `l2[t]` for target t, by the named solver or the best for the data."""
    if solver != "auto" and positive != (solver == "lbfgs"):
        raise ValueError('solver="lbfgs" is for positive=True, which no other named solver takes.')
    design, fit = problem.design, None
    with direct.blas_threads(design):
        if solver == "svd":
            spectrum = decompose(problem, orthogonal=True)
            fit = RidgeFit(direct.solve_by_spectrum(spectrum, l2).coef, solver)
        elif solver == "auto" and positive:
            if design.shape[1] <= 500:
                fit = RidgeFit(direct.solve_nonnegative(decompose(problem), l2), "nnls")
        elif solver in ("auto", "cholesky"):
            worthwhile = solver == "cholesky" or direct.is_affordable(design, 60 * len(l2), 3e6)
            if worthwhile and (solution := direct.solve(problem, l2)):
                fit = RidgeFit(solution.coef, "cholesky" if solution.spectrum is None else "svd")
        if fit is None:
            if solver in ("auto", "cholesky"):
                solver = "lbfgs" if positive else "sparse_cg"
            fit = _iterate(problem, l2, solver, tol, max_iter, random_state, verbose)
        if l2.min() < 1e-100:
            refuse_faint_columns(problem)
    return fit


def _iterate(
    problem: Squares,
    l2: np.ndarray,
    solver: str,
    tol: float,
    max_iter: int | None,
    seed: Any,
    verbose: bool | int,
) -> RidgeFit:
    if solver in _BY_PRODUCTS:
        coef, n_iter = solve_iteratively(_BY_PRODUCTS[solver], problem, l2, tol, max_iter)
        return RidgeFit(coef, solver, n_iter if solver == "lsqr" else None)
    # An epoch of few rows gets little done, and those of no weight take no part in it.
    epochs = max_iter or 1000 + 100_000 // int(np.count_nonzero(problem.roots))
    with Progress(verbose, "Ridge", epochs * len(l2)) as progress:
        method = partial(
            average_gradients, saga=solver == "saga", seed=draw_seed(seed), advance=progress.advance
        )
        coef, n_iter = solve_iteratively(method, problem, l2, tol, epochs)
    return RidgeFit(coef, solver, n_iter)


def checked_alphas(alphas: Any, name: str) -> np.ndarray:
    """One or several penalties as a vector."""
    values = np.atleast_1d(alphas)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold numbers. Got {alphas!r} instead.")
    if values.ndim > 1 or not (len(values) and 0 <= values.min() <= values.max() < np.inf):
        raise ValueError(f"{name} must be one or more finite numbers, none negative.")
    return values.astype(float)


def _for_each_target(alpha: Any, n_targets: int) -> np.ndarray:
    if isinstance(alpha, float):
        return np.full(n_targets, alpha)
    alphas = checked_alphas(alpha, "alpha")
    if len(alphas) not in (1, n_targets):
        raise ValueError(f"alpha has {len(alphas)} values, but y has {n_targets} target(s).")
    return np.resize(alphas, n_targets)


class RidgeModel(LinearModel):
    """What ridge estimators share: posing the problem and storing its solution."""

    def _pose(self, X: Matrix, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """The real targets and the weights."""
        y = real_targets(y, X.shape[0], multi_output=True)
        return y, sample_weights(sample_weight, len(y))

    def _scaled_problem(
        self, X: Matrix, y: np.ndarray, weight: np.ndarray | None, l2: float
    ) -> tuple[Squares, np.ndarray | None]:
        """The problem on a copy of X whose columns are scaled to make their penalties equal, and
        those scales; or without `penalty_factor`, on X itself.

        An unpenalised column is made so large that a penalty of `l2` is lost in its rounding.
        """
        shares = factors(self.penalty_factor, X.shape[1])
        if shares is None:
            return make_squares(X, y, weight, self.fit_intercept, self), None
        norms = make_design(X, weight, self.fit_intercept, self).square_norms
        negligible = np.where(norms > 0, 1e-18 * norms / (l2 or 1), 1)
        scales = np.maximum(shares, negligible, where=shares == 0, out=shares.copy()) ** -0.5
        scaled = X * scales if isinstance(X, np.ndarray) else to_matrix(X.multiply(scales))
        return make_squares(scaled, y, weight, self.fit_intercept, self), scales

    def _store_ridge(
        self, problem: Squares, coef: np.ndarray, scales: np.ndarray | None, y_ndim: int, dtype: Any
    ) -> None:
        y_mean = problem.y_origin if y_ndim == 2 else problem.y_origin[0]
        slopes, x_mean = coef[:, 0] if coef.shape[1] == 1 else coef.T, problem.x_mean
        if scales is not None:
            slopes, x_mean = slopes * scales, x_mean / scales
        self._store_solution(slopes, x_mean, y_mean, dtype)
        if not problem.design.centred:
            self.intercept_ = 0.0


class SignedTargets(LinearClassifier, RidgeModel):
    """Classification by regression on targets that are 1 for a row's class and −1 for others."""

    _multilabel = False

    def _pose(self, X: Matrix, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray | None]:
        y = y.toarray() if sp.issparse(y) else y
        multilabel = np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1
        labels = label_targets(y, X.shape[0], multi_output=multilabel)
        weight = sample_weights(sample_weight, len(labels))
        self._multilabel = multilabel
        if multilabel:
            if not any(np.isin(labels, (absent, 1)).all() for absent in (0, -1)):
                raise ValueError("A y with several columns must hold only 1 and either 0 or -1.")
            self.classes_, members = np.arange(labels.shape[1]), labels == 1
        else:
            self.classes_, codes = encode_labels(labels)
            n_classes = len(self.classes_)
            members = codes[:, None] == (np.arange(n_classes) if n_classes > 2 else 1)
        if self.class_weight is not None:
            shares = np.ones(len(labels))
            for column in labels.reshape(len(labels), -1).T:
                classes, codes = encode_labels(column)
                shares *= class_weights(self.class_weight, classes, codes, weight)[codes]
            weight = sample_weights(shares if weight is None else shares * weight, len(labels))
        return np.where(members, 1.0, -1.0), weight

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row of X or, after a multilabel fit, 0 or 1 for each label."""
        if self._multilabel:
            return (self.decision_function(X) > 0).astype(int)
        return super().predict(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class _SingleRidge(RidgeModel):
    _parameters = RIDGE

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row."""
        X = fit_features(self, X)
        y, weight = self._pose(X, y, sample_weight)
        weight, unit = split_unit(weight)
        l2 = _for_each_target(self.alpha, y.size // len(y)) / unit
        problem, scales = self._scaled_problem(X, y, weight, l2.max())
        coef, self.solver_, self.n_iter_ = solve_ridge(
            problem, l2, self.solver, self.positive, self.tol, self.max_iter, self.random_state,
            self.verbose,
        )  # fmt: skip
        self._store_ridge(problem, coef, scales, y.ndim, X.dtype)
        return self


class Ridge(MultiOutputMixin, LinearRegressor, _SingleRidge):
    """Least squares with an L2 penalty.

    The fit minimises, for each target separately::

        sum((y - X @ w - b) ** 2) + alpha * sum(w ** 2)

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The slopes w.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept b.
    solver_ : str
        The solver that ran. "nnls" is the exact method that "auto" may choose with `positive`.
    n_iter_ : ndarray of shape (n_targets,) or None
        The iterations of "lsqr", "sag" and "saga".
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        verbose: bool | int = 0,
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.verbose = verbose
        self.penalty_factor = penalty_factor


class RidgeClassifier(SignedTargets, _SingleRidge):
    """`Ridge` on targets that are 1 for a row's class and −1 for the others.

    With two classes there is one target, which scores the second. y may also be a matrix of 0
    and 1, with a column for each label. It has `classes_` and the attributes of `Ridge`.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        verbose: bool | int = 0,
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.verbose = verbose
        self.penalty_factor = penalty_factor


@documented(RIDGE)
def ridge_regression(
    X: Any,
    y: Any,
    alpha: Any,
    *,
    sample_weight: Any = None,
    solver: str = "auto",
    max_iter: int | None = None,
    tol: float = 1e-4,
    verbose: bool | int = 0,
    positive: bool = False,
    random_state: Any = None,
    return_n_iter: bool = False,
    return_intercept: bool = False,
    check_input: bool = True,
) -> Any:
    """Solve the problem of `Ridge`, by default without an intercept.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    sample_weight : float or array-like of shape (n_samples,), default=None
    {parameters}

    Returns
    -------
    coef : ndarray of shape (n_features,) or (n_targets, n_features)
    n_iter : ndarray of shape (n_targets,) or None
        Only with `return_n_iter`.
    intercept : float or ndarray of shape (n_targets,)
        Only with `return_intercept`.
    """
    check_parameters("ridge_regression", RIDGE, locals())
    model = Ridge(
        alpha,
        fit_intercept=return_intercept,
        max_iter=max_iter,
        tol=tol,
        solver=solver,
        positive=positive,
        random_state=random_state,
        verbose=verbose,
    ).fit(to_matrix(X), y, sample_weight)
    extras = [model.n_iter_] * return_n_iter + [model.intercept_] * return_intercept
    return (model.coef_, *extras) if extras else model.coef_
