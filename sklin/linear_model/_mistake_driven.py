"""The perceptron and the passive-aggressive learners, which only a row's errors move."""

from typing import Any

from sklin._estimator.parameters import Parameter, one_of
from sklin.linear_model._online_parameters import ONLINE
from sklin.linear_model._online_tasks import OnlineClassifier, OnlineRegressor

VARIANTS = "The plain loss gives the steps of PA-I, and its square those of PA-II."


class Perceptron(OnlineClassifier):
    """A linear classifier that takes a step of constant size at each row it gets wrong.

    It has the attributes of `SGDClassifier`.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start

    def _steps(self) -> tuple[str, str, float]:
        return "perceptron", "constant", self.eta0


class PassiveAggressiveClassifier(OnlineClassifier):
    """A classifier that gives each row a margin of one, by the least change that C allows.

    The method is that of Crammer et al. (2006). It has the attributes of `SGDClassifier`.

    Parameters
    ----------
    {parameters}
    """

    _parameters = ONLINE | {"loss": Parameter(one_of("hinge", "squared_hinge"), VARIANTS)}

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        shuffle: bool = True,
        verbose: int = 0,
        loss: str = "hinge",
        n_jobs: int | None = None,
        random_state: Any = None,
        warm_start: bool = False,
        class_weight: Any = None,
        average: bool | int = False,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.verbose = verbose
        self.loss = loss
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.average = average

    def _steps(self) -> tuple[str, str, float]:
        return "hinge", "pa1" if self.loss == "hinge" else "pa2", self.C


class PassiveAggressiveRegressor(OnlineRegressor):
    """A regressor that fits each row to within epsilon, by the least change that C allows.

    The method is that of Crammer et al. (2006). It has the attributes of `SGDRegressor`.

    Parameters
    ----------
    {parameters}
    """

    _parameters = ONLINE | {
        "loss": Parameter(one_of("epsilon_insensitive", "squared_epsilon_insensitive"), VARIANTS)
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        shuffle: bool = True,
        verbose: int = 0,
        loss: str = "epsilon_insensitive",
        epsilon: float = 0.1,
        random_state: Any = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.verbose = verbose
        self.loss = loss
        self.epsilon = epsilon
        self.random_state = random_state
        self.warm_start = warm_start
        self.average = average

    def _steps(self) -> tuple[str, str, float]:
        return "epsilon_insensitive", "pa1" if self.loss == "epsilon_insensitive" else "pa2", self.C
