"""The linear one-class support vector machine."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from sklin._design.design import store
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, fit_features
from sklin._estimator.parameters import Parameter, one_of
from sklin._estimator.targets import sample_weights
from sklin._solvers.sgd import Examples, Recipe, State
from sklin.linear_model._online import OnlineModel
from sklin.linear_model._online_parameters import ONLINE


class SGDOneClassSVM(OutlierMixin, OnlineModel):
    """An outlier detector that learns row by row a plane between the data and the origin.

    The steps minimise::

        mean(maximum(offset - X @ w, 0)) + nu * (sum(w ** 2) / 2 - offset)

    With b = 1 - offset, that is the hinge loss for a target of 1, with a pull of nu on b.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes w.
    offset_ : ndarray of shape (1,)
        The score below which a row is an outlier.
    n_iter_ : int
        The passes that the last call made.
    t_ : float
        One more than the rows seen in all passes.
    """

    _parameters = ONLINE | {
        "learning_rate": Parameter(
            one_of("constant", "optimal", "invscaling", "adaptive"),
            "The schedule of steps, as for `SGDClassifier` with nu in place of alpha.",
        )
    }
    _flat_coef = True
    loss, penalty = "hinge", "l2"
    intercept_ = 0.0  # of the raw scores
    offset_: np.ndarray

    def __init__(
        self,
        nu: float = 0.5,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.nu = nu
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.warm_start = warm_start
        self.average = average

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any = None,
        coef_init: Any = None,
        offset_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit to dense or sparse X, starting from zero or from the weights given. y is not used."""
        X = fit_features(self, X)
        intercept = None if offset_init is None else 1 - np.asarray(offset_init, float)
        self._fit(X, self._examples(X, sample_weight), coef_init, intercept)
        return self

    @fit_method
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. y is not used."""
        X = self._stream_features(X)
        self._partial_fit(X, self._examples(X, sample_weight))
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Score each row of X: the lower, the more of an outlier."""
        return self._linear_predictor(X).reshape(-1)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores less `offset_`, which are negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for each row of X that is an outlier, and 1 for the others."""
        return np.where(self.decision_function(X) >= 0, 1, -1).astype(np.int32)

    def _examples(self, X: Matrix, sample_weight: Any) -> Examples:
        n = X.shape[0]
        return Examples(store(X), np.ones(n), sample_weights(sample_weight, n), [(1, 1.0)])

    def _strength(self) -> float:
        return self.nu

    def _recipe(self) -> Recipe:
        return super()._recipe()._replace(intercept_pull=self.nu)

    def _first_state(self, examples: Examples, coef: Any, intercept: Any) -> State:
        return super()._first_state(examples, coef, 1.0 if intercept is None else intercept)

    def _intercepts(self) -> Any:
        return 1 - np.asarray(self.offset_) if hasattr(self, "offset_") else None

    def _set_intercepts(self, intercepts: np.ndarray) -> None:
        self.offset_ = 1 - intercepts
