"""Logistic regression."""

import math
import warnings
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax, softmax
from sklearn.metrics import accuracy_score

from sklin._estimator.base import fit_method
from sklin._estimator.callbacks import Watched
from sklin._estimator.features import fit_features
from sklin._estimator.parameters import BOOL, NONE, Parameter, instance, integer, one_of, real
from sklin._estimator.progress import Progress
from sklin._threads import serial_blas
from sklin.linear_model._classifier import (
    LinearClassifier,
    SparseCoefMixin,
    one_vs_rest_probabilities,
)
from sklin.linear_model._logistic_problem import (
    LogisticProblem,
    check_solver,
    is_one_vs_rest,
    l1_share,
)
from sklin.linear_model._newton import NEWTON, ROW_SOLVERS, warn_unless_converged
from sklin.linear_model._offsets import OffsetModel
from sklin.linear_model._penalties import PENALTIES

LOGISTIC = {
    **NEWTON,
    **PENALTIES,
    "penalty": Parameter(
        one_of("l1", "l2", "elasticnet", "none", "deprecated") | NONE,
        """Another way to set the penalty: "l1" and "l2" override its L1 share, and "none" or None
        removes it. The other two values change nothing.""",
    ),
    "C": Parameter(real("(0, inf]"), "The inverse of the penalty's strength. `np.inf` is none."),
    "l1_ratio": Parameter(real("[0, 1]") | NONE, "The L1 share of the penalty. None is 0."),
    "dual": Parameter(
        BOOL, 'Whether "liblinear" descends on the dual problem, which needs a pure L2 penalty.'
    ),
    "intercept_scaling": Parameter(
        real("(0, inf)"),
        """For "liblinear" alone, whose intercept is the coefficient of a column of this value and
        is penalised. The larger it is, the less the penalty matters.""",
    ),
    "class_weight": Parameter(
        instance("dict", dict) | one_of("balanced") | NONE,
        'A factor on the weight of each class\'s rows. "balanced" gives all the same total.',
    ),
    "solver": Parameter(
        one_of("auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
        """The default takes any penalty and picks a method to suit the data. Of the others, only
        "liblinear" and "saga" take an L1 penalty. All reach the same optimum, except that
        "liblinear" penalises the intercept and fits one class against the rest.""",
    ),
    "n_jobs": Parameter(
        integer() | NONE, "A hint that has nothing to do: fits use as many threads as BLAS may."
    ),
    "multi_class": Parameter(
        one_of("auto", "ovr", "multinomial", "deprecated"),
        """Whether to fit each class against the rest, or all at once. "auto" and "deprecated" fit
        three or more classes at once, unless the solver is "liblinear".""",
    ),
}


class LogisticClassifier(SparseCoefMixin, OffsetModel, LinearClassifier, Watched):
    """Predictions from the scores of a logistic model, with the rows' offset if the fit had one."""

    __metadata_request__decision_function = {"offset": True}
    __metadata_request__predict_proba = __metadata_request__decision_function
    __metadata_request__predict_log_proba = __metadata_request__decision_function

    def decision_function(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """Score each row of X for each class. With two classes, only the second has a score."""
        scores = self._scores(X, offset)
        return scores[:, 0] if scores.ndim == 2 and scores.shape[1] == 1 else scores

    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """Predict the class of each row of X: the one with the highest score."""
        return self._labels(self.decision_function(X, offset=offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of the rows whose class is predicted rightly."""
        self._require_offset(offset)
        return accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight)

    def predict_proba(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The probability of each class in `classes_`, for each row of X."""
        scores = self._logits(X, offset)
        if scores.ndim == 1 or is_one_vs_rest(self):
            return one_vs_rest_probabilities(scores)
        return softmax(scores, axis=1)

    def predict_log_proba(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        scores = self._logits(X, offset)
        if scores.ndim == 1:
            return log_expit(np.column_stack([-scores, scores]))
        return log_softmax(log_expit(scores) if is_one_vs_rest(self) else scores, axis=1)

    def _logits(self, X: Any, offset: Any) -> np.ndarray:
        scores = self.decision_function(X, offset=offset)
        return 2 * scores if scores.ndim == 1 and self.multi_class == "multinomial" else scores


class LogisticRegression(LogisticClassifier):
    """Logistic regression, binary or multinomial, with an L2, L1 or elastic-net penalty or none.

    The fit minimises::

        C * sum(log_loss(y, X @ w + b))
        + sum(penalty_factor * (l1_ratio * abs(w) + (1 - l1_ratio) * w ** 2 / 2))

    Columns need no scaling for it to converge, though their units set how much each is penalised.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The slopes w.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        The intercepts b.
    n_iter_ : ndarray of shape (1,), or (n_classes,) for one class against the rest
        The steps taken.
    """

    _parameters = LOGISTIC

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        multi_class: str = "auto",
        penalty_factor: Any = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.multi_class = multi_class
        self.penalty_factor = penalty_factor

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Fit to dense or sparse X. A `sample_weight` counts as that many repeats of its row.

        An `offset` is added to `decision_function`, and has its shape.
        """
        C, l1_ratio = self.C, l1_share(self, "l1_ratio", self.l1_ratio)
        if self.penalty in (None, "none"):
            if C not in (1, np.inf):
                warnings.warn(f"C={C} is ignored, because penalty={self.penalty!r}.", stacklevel=3)
            C = np.inf
        check_solver(self, l1_ratio > 0, math.isfinite(C))

        given, X = X, fit_features(self, X)
        dtype = float if self.solver == "liblinear" else X.dtype
        with serial_blas:
            problem = LogisticProblem(self, X, y, sample_weight, offset, self.verbose)
            slopes, start = self._warm_start(problem.n_scores, X.shape[1]), None
            if slopes is not None:
                start = slopes.T, np.broadcast_to(self.intercept_, problem.n_scores)
            has_bar = self.verbose and problem.solver in ROW_SOLVERS
            with (
                self._root_task(problem.n_watched, given, y, sample_weight, offset) as task,
                Progress(has_bar, type(self).__name__, problem.n_parts * self.max_iter) as progress,
            ):
                if has_bar:
                    problem.control = problem.control._replace(advance=progress.advance)
                path = problem.solve(np.array([C], float), l1_ratio, start, dtype=dtype, task=task)
                self.__dict__.update(problem.attributes(path.coefs[0], path.intercepts[0]))
                self.n_iter_ = path.n_iter[0]
        warn_unless_converged(path.fits, self.solver, problem.control)
        return self
