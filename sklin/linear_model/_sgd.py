"""Linear classifiers and regressors fitted by stochastic gradient descent."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from sklin._estimator.parameters import Parameter, one_of
from sklin._kernels.linear.sgd import LOSSES
from sklin.linear_model._classifier import one_vs_rest_probabilities
from sklin.linear_model._online import OLD_LOSS_NAMES
from sklin.linear_model._online_parameters import ONLINE
from sklin.linear_model._online_tasks import OnlineClassifier, OnlineRegressor

REGRESSION_LOSSES = ("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive")


def _has_probabilities(model: "SGDClassifier") -> bool:
    if model.loss not in ("log_loss", "log", "modified_huber"):
        raise AttributeError(f"probability estimates are not available for loss={model.loss!r}")
    return True


class SGDClassifier(OnlineClassifier):
    """A linear classifier that learns row by row: by default, a support vector machine.

    The steps minimise the mean loss plus alpha times the penalty. They are taken in the units of
    X, so its columns should be standardised.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The slopes: one row for two classes, and otherwise one for each class against the rest.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    n_iter_ : int
        The passes that the last call made.
    t_ : float
        One more than the rows seen in all passes.
    """

    loss_functions = tuple(LOSSES)
    _parameters = ONLINE | {
        "loss": Parameter(
            one_of(*LOSSES, *OLD_LOSS_NAMES),
            """The loss of each row. "log_loss" and "modified_huber" give probabilities, and the
            losses of `SGDRegressor` take the targets to be -1 and 1.""",
        )
    }

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class for each row of X, from its model against the rest."""
        scores = self.decision_function(X)
        if self.loss != "modified_huber":
            return one_vs_rest_probabilities(scores)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        shares = 1 + scores.clip(-1, 1)
        shares[~shares.any(1)] = 1
        return shares / shares.sum(1, keepdims=True)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class SGDRegressor(OnlineRegressor):
    """A linear regressor that learns row by row.

    The steps minimise the mean loss plus alpha times the penalty. They are taken in the units of
    X, so its columns should be standardised.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes.
    intercept_ : ndarray of shape (1,)
        The intercept.
    n_iter_ : int
        The passes that the last call made.
    t_ : float
        One more than the rows seen in all passes.
    """

    loss_functions = REGRESSION_LOSSES
    _parameters = ONLINE | {
        "loss": Parameter(one_of(*REGRESSION_LOSSES, "squared_loss"), "The loss of each row.")
    }

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: Any = None,
        learning_rate: str = "invscaling",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.average = average
