"""The lasso and the elastic net, at one alpha or with alpha chosen by cross-validation."""

from typing import Any, Self

from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

from sklin.linear_model._descent_base import DescentCV, DescentRegressor
from sklin.linear_model._paths import enet_path, lasso_path


class ElasticNet(MultiOutputMixin, DescentRegressor):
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
        penalty_factor: Any = None,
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
        self.penalty_factor = penalty_factor

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to dense or sparse X, and one target or a column for each of several.

        A `sample_weight` counts as that many repeats of its row. `check_input=False` permits
        skipping the checks; they cost next to nothing, and are made all the same.
        """
        return super().fit(X, y, sample_weight)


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
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor


class ElasticNetCV(DescentCV):
    """`ElasticNet` with `alpha`, and perhaps `l1_ratio`, chosen by cross-validation.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The choice.
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The grid, falling.
    mse_path_ : ndarray of shape (n_l1_ratios, n_alphas, n_folds)
        The mean squared test errors, without any axis of length one.
    coef_, intercept_, dual_gap_, n_iter_
        Those of `ElasticNet`, refitted on all rows.
    """

    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: bool | int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.n_alphas = n_alphas
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.rule = rule


class LassoCV(DescentCV):
    """`Lasso` with `alpha` chosen by cross-validation.

    It has the attributes of `ElasticNetCV`, apart from `l1_ratio_`.

    Parameters
    ----------
    {parameters}
    """

    path = staticmethod(lasso_path)

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.eps = eps
        self.n_alphas = n_alphas
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.rule = rule
