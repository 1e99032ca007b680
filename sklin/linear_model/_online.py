"""What the estimators that learn row by row share: their recipe, their state and its updates."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from sklin._estimator.features import Matrix, check_finite, fit_features, predict_features
from sklin._estimator.parameters import ParameterError, draw_seed
from sklin._estimator.progress import Progress
from sklin._kernels.linear.sgd import LOSSES, SCHEDULES
from sklin._solvers.sgd import (
    AVERAGED,
    INTERCEPT,
    MEAN_INTERCEPT,
    MEMORY_SIZE,
    Examples,
    Plan,
    Recipe,
    State,
    train,
)
from sklin.linear_model._base import LinearModel, checked_start
from sklin.linear_model._classifier import SparseCoefMixin
from sklin.linear_model._online_parameters import ONLINE

DEFAULT_ETA0 = 0.01
OLD_LOSS_NAMES = {"log": "log_loss", "squared_loss": "squared_error"}
SCALE_X = "Scale the columns of X, for instance with StandardScaler, or take shorter steps."


class OnlineModel(SparseCoefMixin, LinearModel):
    """A linear model, or one for each class, that stochastic steps fit.

    The class attributes stand in for the parameters that a subclass does not take. Between calls
    the weights are `coef_` and `intercept_`, which users may assign. Once those hold means, the
    latest slopes are in `_latest`.
    """

    _parameters = ONLINE
    _flat_coef = False
    _memory: np.ndarray
    _latest: np.ndarray | None

    loss: str
    penalty: str | None = None
    alpha: float = 0.0
    l1_ratio: float | None = None
    epsilon: float = 0.0
    eta0: float = DEFAULT_ETA0
    power_t: float = 0.5
    early_stopping: bool = False
    n_iter_no_change: int = 5
    average: bool | int = False

    def _steps(self) -> tuple[str, str, float]:
        """The names of the loss and the schedule, and `eta0`."""
        return OLD_LOSS_NAMES.get(self.loss, self.loss), self.learning_rate, self.eta0

    def _strength(self) -> float:
        return self.alpha

    def _recipe(self) -> Recipe:
        (loss, schedule, eta0), penalty, alpha = self._steps(), self.penalty, self._strength()
        if (alpha if schedule == "optimal" else eta0) == 0:
            name = "alpha" if schedule == "optimal" else "eta0"
            raise ParameterError(f"{name} must be positive, as it sets the {schedule!r} steps.")
        if schedule in ("pa1", "pa2") and loss not in ("hinge", "epsilon_insensitive"):
            raise ParameterError(
                f"learning_rate={schedule!r} needs the loss 'hinge' or 'epsilon_insensitive'."
            )
        ratio = self.l1_ratio if penalty == "elasticnet" else penalty == "l1"
        if ratio is None:
            raise ParameterError("l1_ratio must be set when penalty is 'elasticnet'.")
        strength = 0 if penalty is None or penalty == "none" else alpha
        return Recipe(
            LOSSES[loss], self.epsilon, SCHEDULES[schedule], eta0, self.power_t, alpha,
            strength * ratio, strength * (1 - ratio), self.fit_intercept, 0.0, self.average,
        )  # fmt: skip

    def _fit(self, X: Matrix, examples: Examples, coef_init: Any, intercept_init: Any) -> None:
        if self.warm_start and hasattr(self, "coef_"):
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self._intercepts() if intercept_init is None else intercept_init
        recipe, held_out = self._recipe(), self._held_out(X, examples)
        plan = Plan(
            draw_seed(self.random_state) if self.shuffle else None,
            self.max_iter,
            self.tol,
            self.n_iter_no_change,
            held_out,
        )
        state = self._first_state(examples, coef_init, intercept_init)
        epochs = self._train(examples, recipe, plan, state)
        if epochs is None and self._steps()[1:] == ("invscaling", DEFAULT_ETA0):
            # The user chose no step, so the default gets a second, shorter try.
            state = self._first_state(examples, coef_init, intercept_init)
            epochs = self._train(examples, recipe._replace(eta0=DEFAULT_ETA0 / 100), plan, state)
            if epochs is not None:
                _warn(f"The default steps diverged, so the fit used a hundredth of them. {SCALE_X}")
        self._keep(X, state, epochs, 1.0)
        if self.tol is not None and epochs == self.max_iter:
            _warn(f"The fit was still improving after {epochs} passes. Raise max_iter.")

    def _train(self, examples: Examples, recipe: Recipe, plan: Plan, state: State) -> int | None:
        def show(epoch: int, model: int, criterion: float) -> None:
            assert progress.advance is not None
            progress.advance(epoch - progress.done, self._describe(criterion))

        with Progress(self.verbose == 1, type(self).__name__, self.max_iter) as progress:
            if self.verbose:
                plan = plan._replace(report=show if self.verbose == 1 else self._report)
            return train(examples, recipe, plan, 1.0, state)

    def _stream_features(self, X: Any) -> Matrix:
        if self.early_stopping:
            raise ParameterError("early_stopping must be False for partial_fit.")
        return predict_features(self, X) if "t_" in self.__dict__ else fit_features(self, X)

    def _partial_fit(self, X: Matrix, examples: Examples) -> None:
        if "t_" in self.__dict__:
            t, state = self.t_, self._resumed_state(examples)
        elif "coef_" in self.__dict__:
            t, state = 1.0, self._first_state(examples, self.coef_, self._intercepts())
        else:
            t, state = 1.0, self._first_state(examples, None, None)
        seed = draw_seed(self.random_state) if self.shuffle and len(examples.y) > 1 else None
        plan = Plan(seed, report=self._report) if self.verbose else Plan(seed)
        self._keep(X, state, train(examples, self._recipe(), plan, t, state), t)

    def _first_state(self, examples: Examples, coef: Any, intercept: Any) -> State:
        shape = len(examples.labels or [None]), examples.storage.shape[1]
        slopes, memory = np.zeros(shape), np.zeros((shape[0], MEMORY_SIZE))
        if coef is not None:
            slopes[:] = checked_start(coef, "coef_init", *shape).T
        if intercept is not None:
            memory[:, INTERCEPT] = checked_start(intercept, "the intercepts", 1, shape[0])[:, 0]
        return State(slopes, np.zeros(shape) if self.average else None, memory)

    def _resumed_state(self, examples: Examples) -> State:
        """A copy, so that a call that fails changes nothing."""
        coef, memory = self.coef_, self._memory.copy()
        shape = len(examples.labels or [None]), examples.storage.shape[1]
        if type(coef) is not np.ndarray or coef.shape != shape[self._flat_coef :]:
            coef = checked_start(coef, "coef_", *shape).T
        if len(memory) != shape[0] or (self._latest is not None and self._latest.shape != shape):
            raise ValueError("The classes or features are not those of the earlier calls.")
        slopes = np.array(coef, float, order="C", ndmin=2)
        if self._latest is not None and self.average:
            memory[:, MEAN_INTERCEPT] = self._intercepts()
            return State(self._latest.copy(), slopes, memory)
        memory[:, INTERCEPT] = self._intercepts()
        if self._latest is not None:
            memory[:, AVERAGED] = 0
        return State(slopes, np.zeros(shape) if self.average else None, memory)

    def _keep(self, X: Matrix, state: State, epochs: int | None, t: float) -> None:
        slopes, means, memory = state
        dtype, column = X.dtype, INTERCEPT
        if epochs is None or (dtype.itemsize == 4 and np.abs(slopes).max() > 1e38):
            check_finite(X, self)
            raise ValueError(f"{type(self).__name__} diverged: its weights overflow. {SCALE_X}")
        self._memory, self._latest = memory, None
        if means is not None and any(counts := memory[:, AVERAGED].tolist()):
            for k, count in enumerate(counts):
                if not count:  # this model stopped before averaging began
                    means[k], memory[k, MEAN_INTERCEPT] = slopes[k], memory[k, INTERCEPT]
            self._latest, slopes, column = slopes, means, MEAN_INTERCEPT
        self.coef_ = (slopes[0] if self._flat_coef else slopes).astype(dtype, copy=False)
        self._set_intercepts(memory[:, column].astype(dtype if len(memory) > 1 else float))
        self.n_iter_, self.t_ = epochs, t + epochs * X.shape[0]

    def _intercepts(self) -> Any:
        return getattr(self, "intercept_", None)

    def _set_intercepts(self, intercepts: np.ndarray) -> None:
        self.intercept_ = intercepts

    def _held_out(self, X: Matrix, examples: Examples) -> np.ndarray | None:
        if not self.early_stopping:
            return None
        check_finite(X, self)
        splitter = (ShuffleSplit if examples.labels is None else StratifiedShuffleSplit)(
            1, test_size=self.validation_fraction, random_state=self.random_state
        )
        _, rows = next(splitter.split(examples.y, examples.y))
        if examples.weight is not None and not examples.weight[rows].any():
            raise ValueError("All the validation rows have zero weight. Try another random_state.")
        marks = np.zeros(len(examples.y), np.uint8)
        marks[rows] = 1
        return marks

    def _report(self, epoch: int, model: int, criterion: float) -> None:
        print(f"Epoch {epoch}, model {model}: {self._describe(criterion)}")

    def _describe(self, criterion: float) -> str:
        return f"{'validation score' if self.early_stopping else 'objective'} {criterion:.6g}"


def _warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=5)
