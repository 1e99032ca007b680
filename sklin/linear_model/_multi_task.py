"""The lasso and the elastic net for several targets that share their features."""

from typing import Any

from sklearn.utils import Tags

from sklin.linear_model._descent_base import DescentCV, DescentModel, DescentRegressor
from sklin.linear_model._paths import enet_path, lasso_path


class MultiTask(DescentModel):
    _multi_task = True

    path = staticmethod(enet_path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags


class MultiTaskElasticNet(MultiTask, DescentRegressor):
    """An elastic net in which each feature serves all targets or none.

    With `W[:, j]` the coefficients of feature j, the fit minimises::

        sum((Y - X @ W.T - b) ** 2) / (2 * n_samples)
        + alpha * sum(l1_ratio * norm(W[:, j]) + (1 - l1_ratio) * norm(W[:, j]) ** 2 / 2)

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_targets, n_features)
        The slopes W. `sparse_coef_` holds them as a sparse matrix.
    intercept_ : ndarray of shape (n_targets,)
    dual_gap_ : float
        A bound on how far the objective is above its minimum.
    eps_ : float
        `tol` times the targets' sum of squares about their means.
    n_iter_ : int
        The sweeps made.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor


class MultiTaskLasso(MultiTaskElasticNet):
    """`MultiTaskElasticNet` with `l1_ratio=1`, and the same attributes.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor


class MultiTaskElasticNetCV(MultiTask, DescentCV):
    """`MultiTaskElasticNet` with `alpha`, and perhaps `l1_ratio`, chosen by cross-validation.

    It has the attributes of `ElasticNetCV`, with a row of `coef_` for each target.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: bool | int = 0,
        n_jobs: int | None = None,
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
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.rule = rule


class MultiTaskLassoCV(MultiTask, DescentCV):
    """`MultiTaskLasso` with `alpha` chosen by cross-validation.

    It has the attributes of `LassoCV`, with a row of `coef_` for each target.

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
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.eps = eps
        self.n_alphas = n_alphas
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.rule = rule
