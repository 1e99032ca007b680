"""Regression on the Tweedie family of distributions, which has the Poisson and the gamma."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, fit_features
from sklin._estimator.parameters import Parameter, one_of, real
from sklin._estimator.targets import offsets, real_targets, sample_weights
from sklin._kernels.linear.losses import Loss, SquaredLoss, TweedieLoss
from sklin._solvers.glm import Fit, solve_path
from sklin._solvers.risk import Risk
from sklin._threads import serial_blas
from sklin.linear_model._base import LinearRegressor, make_design
from sklin.linear_model._newton import NEWTON, make_control, warn_unless_converged
from sklin.linear_model._offsets import OffsetModel
from sklin.linear_model._penalties import PENALTIES, factor_penalty, split_strengths

GLM = {
    **NEWTON,
    **PENALTIES,
    "alpha": Parameter(real("[0, inf)"), "The strength of the penalty."),
    "l1_ratio": Parameter(real("[0, 1]"), "The L1 share of the penalty."),
    "power": Parameter(
        real(),
        """The variance grows as this power of the mean: 0 is the normal distribution, 1 the
        Poisson, 2 the gamma and 3 the inverse Gaussian. Between 1 and 2, y is a Poisson sum of
        gamma amounts, and may be zero.""",
    ),
    "link": Parameter(
        one_of("auto", "identity", "log"),
        """Whether `X @ w + b` is the mean or its logarithm. "auto" takes the logarithm if `power`
        is positive.""",
    ),
    "solver": Parameter(
        one_of("auto", "lbfgs", "newton-cg", "newton-cholesky"),
        """All reach the same optimum. "auto" mixes them to suit the data, and alone takes an L1
        penalty.""",
    ),
}


class TweedieModel(OffsetModel, LinearRegressor):
    """A subclass says which member of the family it fits, through `power` and `link`."""

    power: float
    link = "log"

    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """Predict the mean of y for each row of X, with its `offset` if the fit had one."""
        scores = self._scores(X, offset)
        return np.exp(scores, out=scores) if self._has_log_link else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """D², the share of y's deviance about its mean that is explained. For `power=0`, R²."""
        self._require_offset(offset)
        scores = np.ascontiguousarray(self._scores(X, offset), float)
        y, weight = self._targets(y, sample_weight, len(scores))
        loss = self._loss()
        level = loss.best_constant(y, weight)
        least, magnitude = loss.baseline(y, weight)
        deviance = loss.total(scores, y, weight) - least
        null_deviance = loss.total(np.full(len(y), level), y, weight) - least
        if np.ptp(y if weight is None else y[weight > 0]) == 0:  # R²'s convention
            return float(deviance <= 1e-14 * magnitude)
        return 1 - deviance / null_deviance

    def _risk(self, X: Matrix, y: Any, sample_weight: Any, offset: Any) -> Risk:
        y, weight = self._targets(y, sample_weight, X.shape[0])
        design = make_design(X, weight, self.fit_intercept, self).compacted()
        return Risk(design, self._loss(), y, offsets(offset, len(y)))

    def _check_solver(self, has_l1: bool) -> None:
        if has_l1 and self.solver != "auto":
            raise ValueError(f"Solver {self.solver!r} cannot fit an L1 penalty. Use 'auto'.")

    def _store_fit(self, risk: Risk, fit: Fit, dtype: np.dtype) -> None:
        slopes, intercepts = risk.unpack(fit.coef, dtype)
        self.coef_, self.intercept_ = slopes[:, 0], intercepts[0] if self.fit_intercept else 0.0
        self.n_iter_, self._has_offset = fit.n_iter, risk.offset is not None

    @property
    def _has_log_link(self) -> bool:
        return self.link == "log" or (self.link == "auto" and self.power > 0)

    def _loss(self) -> Loss:
        if self.power == 0 and not self._has_log_link:
            return SquaredLoss()
        return TweedieLoss(self.power, self._has_log_link)

    def _targets(
        self, y: Any, sample_weight: Any, n_samples: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        y = real_targets(y, n_samples)
        weight = sample_weights(sample_weight, n_samples, relative=True)
        if self.power > 0 and (outside := y <= 0 if self.power >= 2 else y < 0).any():
            if weight is not None and not weight[outside].any():  # such rows are as if dropped
                return np.where(outside, 1.0, y), weight
            row = int((outside if weight is None else outside & (weight > 0)).argmax())
            family = {1.0: "Poisson distribution", 2.0: "gamma distribution"}.get(
                self.power, f"Tweedie distribution of power {self.power:g}"
            )
            raise ValueError(
                f"y is {y[row]:g} in row {row}, out of the valid range of the {family}: "
                f"it must be {'positive' if self.power >= 2 else 'zero or more'}."
            )
        return y, weight

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = real("(0, inf)").allows(self.power)
        return tags


class TweedieFamily(TweedieModel):
    """The fit for one penalty."""

    _parameters = GLM

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose
        self.penalty_factor = penalty_factor

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row.

        An `offset` is added to `X @ w + b`. For counts, it is the logarithm of the exposure.
        """
        self._check_solver(self.alpha * self.l1_ratio > 0)
        X = fit_features(self, X)
        penalty = factor_penalty(self.penalty_factor, X.shape[1])
        control = make_control(self, self.solver, self.verbose)
        with serial_blas:
            risk = self._risk(X, y, sample_weight, offset)
            slopes = self._warm_start(1, X.shape[1])
            guess = None if slopes is None else risk.pack(slopes, self.intercept_)
            strengths = split_strengths([self.alpha], self.l1_ratio) * risk.design.total_weight
            (fit,) = solve_path(risk, strengths, self.solver, control, penalty, guess)
        warn_unless_converged([fit], self.solver, control)
        self._store_fit(risk, fit, X.dtype)
        return self


class TweedieRegressor(TweedieFamily):
    """A generalised linear model whose variance is a power of its mean.

    The fit minimises::

        mean(deviance(y, inverse_link(X @ w + b))) / 2
        + alpha * sum(penalty_factor * (l1_ratio * abs(w) + (1 - l1_ratio) * w ** 2 / 2))

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes w.
    intercept_ : float
        The intercept b.
    n_iter_ : int
        The steps taken.
    """

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        link: str = "auto",
        solver: str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        penalty_factor: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            l1_ratio=l1_ratio,
            fit_intercept=fit_intercept,
            solver=solver,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            verbose=verbose,
            penalty_factor=penalty_factor,
        )
        self.power = power
        self.link = link


class PoissonRegressor(TweedieFamily):
    """Regression for counts and rates: `TweedieRegressor(power=1, link="log")`.

    It has the objective and attributes of `TweedieRegressor`.

    Parameters
    ----------
    {parameters}
    """

    power = 1


class GammaRegressor(TweedieFamily):
    """Regression for positive amounts: `TweedieRegressor(power=2, link="log")`.

    It has the objective and attributes of `TweedieRegressor`.

    Parameters
    ----------
    {parameters}
    """

    power = 2
