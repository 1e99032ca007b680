"""Random sample consensus around any regressor."""

import contextlib
import math
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, MultiOutputMixin, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from sklin._design.design import store
from sklin._estimator.base import Estimator, fit_method
from sklin._estimator.features import Matrix, check_finite, fit_features, predict_features
from sklin._estimator.folds import for_rows
from sklin._estimator.parameters import (
    CALLABLE,
    NONE,
    SEED,
    Parameter,
    Rule,
    draw_seed,
    has_methods,
    integer,
    one_of,
    real,
)
from sklin._estimator.targets import real_targets, sample_weights
from sklin._solvers import consensus
from sklin._solvers.consensus import Limits, LinearTrials, Trial
from sklin._threads import serial_blas
from sklin.linear_model._least_squares import LinearRegression

KERNEL_FEATURES = 300  # beyond this, LAPACK solves a subset faster than the kernel
COUNT = integer("[0, inf)") | Rule(
    "inf", lambda value: isinstance(value, float) and value == math.inf
)


class NoConsensusError(ValueError):
    skips: Counter[str]


class RANSACRegressor(MetaEstimatorMixin, RegressorMixin, MultiOutputMixin, Estimator):
    """A regressor fitted to the largest set of rows that a fit to a small random subset explains.

    It withstands outliers in X and in y, even a majority, given enough trials.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    estimator_ : estimator
        The final fit, to the inliers.
    inlier_mask_ : ndarray of shape (n_samples,)
        Whether each row is an inlier. A row of zero weight is not.
    n_trials_ : int
        The subsets that were tried.
    n_skips_no_inliers_, n_skips_invalid_data_, n_skips_invalid_model_ : int
        The trials that had no inliers, or that a callback refused. They are set even if all were.
    """

    _parameters = {
        "estimator": Parameter(
            has_methods("regressor", "fit", "predict", "score") | NONE,
            "The model to fit. None is `LinearRegression`, whose trials run in a kernel.",
        ),
        "min_samples": Parameter(
            integer("[1, inf)") | real("[0, 1]") | NONE,
            """The rows in a subset, or below one their share. None, for `LinearRegression` alone,
            is one more than the features.""",
        ),
        "residual_threshold": Parameter(
            real("[0, inf)") | NONE,
            "The largest `loss` of an inlier. None is the median absolute deviation of y.",
        ),
        "is_data_valid": Parameter(CALLABLE | NONE, "Takes a subset's X and y, and may refuse it."),
        "is_model_valid": Parameter(
            CALLABLE | NONE, "Takes a subset's model, X and y, and may refuse it."
        ),
        "max_trials": Parameter(COUNT, "The most subsets to try."),
        "max_skips": Parameter(COUNT, "The search ends once more trials than this are skipped."),
        "stop_n_inliers": Parameter(COUNT, "The search ends at a trial with this many inliers."),
        "stop_score": Parameter(
            real("[-inf, inf]"), "The search ends at a best trial with this score on its inliers."
        ),
        "stop_probability": Parameter(
            real("[0, 1]"),
            "The search ends once a subset of inliers alone has been drawn with this probability.",
        ),
        "loss": Parameter(
            one_of("absolute_error", "squared_error") | CALLABLE,
            "Each row's error. A callable takes y and the predictions.",
        ),
        "random_state": Parameter(SEED, "Seeds the subsets, and the estimator if it takes a seed."),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        min_samples: float | None = None,
        residual_threshold: float | None = None,
        is_data_valid: Any = None,
        is_model_valid: Any = None,
        max_trials: float = 100,
        max_skips: float = np.inf,
        stop_n_inliers: float = np.inf,
        stop_score: float = np.inf,
        stop_probability: float = 0.99,
        loss: Any = "absolute_error",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.min_samples = min_samples
        self.residual_threshold = residual_threshold
        self.is_data_valid = is_data_valid
        self.is_model_valid = is_model_valid
        self.max_trials = max_trials
        self.max_skips = max_skips
        self.stop_n_inliers = stop_n_inliers
        self.stop_score = stop_score
        self.stop_probability = stop_probability
        self.loss = loss
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit to dense or sparse X, and one target or a column for each of several.

        Rows of zero `sample_weight` are dropped, and the estimator gets the others' weights.
        `fit_params` reach it through metadata routing.
        """
        try:
            return self._fit(X, y, sample_weight, fit_params)
        except NoConsensusError as error:
            self._record(error.skips)
            raise

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict with `estimator_`, to which `params` are routed."""
        return self._fitted().predict(
            predict_features(self, X), **self._route("predict", params)["predict"]
        )

    def score(self, X: Any, y: Any, **params: Any) -> float:
        """Score with `estimator_`, to which `params` are routed."""
        return self._fitted().score(
            predict_features(self, X), y, **self._route("score", params)["score"]
        )

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that each method passes metadata on to the estimator's, and `fit` to `score` too."""
        mapping = MethodMapping().add(caller="fit", callee="score")
        for method in ("fit", "predict", "score"):
            mapping.add(caller=method, callee=method)
        return MetadataRouter(owner=self).add(estimator=self.estimator, method_mapping=mapping)

    @fit_method
    def _fit(self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]) -> Self:
        X = fit_features(self, X)
        check_finite(X, self)
        X, n = X if isinstance(X, np.ndarray) else X.tocsr(), X.shape[0]
        y = real_targets(y, n, multi_output=True)
        model = LinearRegression() if self.estimator is None else clone(self.estimator)
        if self.estimator is not None and "random_state" in model.get_params(deep=False):
            model.set_params(random_state=self.random_state)
        weight = sample_weights(sample_weight, n)
        if weight is not None and not has_fit_parameter(model, "sample_weight"):
            raise ValueError(f"{type(model).__name__} does not support sample_weight.")
        routed = self._route("fit", params, weight)
        kept = np.arange(n) if weight is None else np.flatnonzero(weight)
        if len(kept) < n:
            X, y = X[kept], y[kept]
            routed = {method: for_rows(own, kept, n) for method, own in routed.items()}

        inliers = np.flatnonzero(self._search(model, X, y, routed).mask)
        self.estimator_ = model
        model.fit(X[inliers], y[inliers], **for_rows(routed["fit"], inliers, len(y)))
        self.inlier_mask_ = np.zeros(n, bool)
        self.inlier_mask_[kept[inliers]] = True
        return self

    def _search(self, model: Any, X: Matrix, y: np.ndarray, routed: dict[str, Any]) -> Trial:
        size, threshold = self._subset_size(model, *X.shape), self.residual_threshold
        if threshold is None:
            threshold = float(np.median(np.abs(y - np.median(y))))
        batches = consensus.subset_batches(len(y), size, draw_seed(self.random_state))
        in_kernel = (
            _is_least_squares(type(model))
            and not (model.positive or callable(self.loss) or routed["score"])
            and self.is_data_valid is self.is_model_valid is None
            and X.shape[1] <= KERNEL_FEATURES
        )
        trials: Iterator[Trial | str]
        if in_kernel:
            weight = sample_weights(routed["fit"].get("sample_weight"), len(y), relative=True)
            squared, targets = self.loss == "squared_error", y.reshape(len(y), -1)
            trials = LinearTrials(
                store(X), targets, weight, model.fit_intercept, squared, threshold
            )(batches)
        else:
            attempt = partial(self._trial, model, X, y, routed, threshold)
            trials = map(attempt, chain.from_iterable(batches))
        limits = Limits(
            self.max_trials,
            self.max_skips,
            self.stop_n_inliers,
            self.stop_score,
            self.stop_probability,
        )
        with serial_blas if in_kernel else contextlib.nullcontext():
            best, self.n_trials_, skips = consensus.search(trials, limits, len(y), size)
        if best is None or not best.mask.any():
            error = NoConsensusError(
                f"RANSAC could not find a valid consensus set in {self.n_trials_} trials, skipped "
                f"for {dict(skips)}. Raise max_trials, max_skips or residual_threshold."
            )
            error.skips = skips
            raise error
        if skips.total() > self.max_skips:
            message = f"RANSAC stopped early, having skipped {dict(skips)}. Raise max_skips."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        self._record(skips)
        return best

    def _trial(
        self,
        model: Any,
        X: Matrix,
        y: np.ndarray,
        routed: dict[str, Any],
        threshold: float,
        rows: np.ndarray,
    ) -> Trial | str:
        """Fit a copy of any estimator to these rows, or give the reason to skip them."""
        subset = X[rows], y[rows]
        if self.is_data_valid is not None and not self.is_data_valid(*subset):
            return consensus.INVALID_DATA
        model = clone(model)
        model.fit(*subset, **for_rows(routed["fit"], rows, len(y)))
        if self.is_model_valid is not None and not self.is_model_valid(model, *subset):
            return consensus.INVALID_MODEL
        if callable(self.loss):
            errors = np.reshape(self.loss(y, model.predict(X)), len(y))
        else:
            errors = consensus.row_errors(y, model.predict(X), self.loss == "squared_error")
        mask = errors <= threshold

        def score(mask: np.ndarray) -> float:
            inliers = np.flatnonzero(mask)
            return model.score(X[inliers], y[inliers], **for_rows(routed["score"], inliers, len(y)))

        return Trial(int(mask.sum()), lambda: mask, score)

    def _subset_size(self, model: Any, n: int, p: int) -> int:
        size = self.min_samples
        if size is None and not any(map(_is_least_squares, type(model).__mro__)):
            raise ValueError("min_samples must be set when the estimator is not LinearRegression.")
        size = p + 1 if size is None else math.ceil(size * n) if size < 1 else int(size)
        if not 1 <= size <= n:
            raise ValueError(f"min_samples must be from 1 to n_samples = {n}, but it is {size}.")
        return size

    def _route(self, method: str, params: dict[str, Any], weight: Any = None) -> dict[str, Any]:
        """The estimator's keyword arguments, for each of its methods."""
        weights = {} if weight is None else {"sample_weight": weight}
        if get_config()["enable_metadata_routing"] and self.estimator is not None:
            routed = process_routing(self, method, **params, **weights).estimator
            return {name: dict(routed[name]) for name in (method, "score")}
        if set(params) - ({"sample_weight"} if method == "score" else set()):
            raise ValueError(
                f"Passing {sorted(params)} to RANSACRegressor.{method} needs an estimator, and "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        return {"fit": weights, "predict": {}, "score": params}

    def _record(self, skips: Counter[str]) -> None:
        for reason in consensus.SKIPS:
            setattr(self, f"n_skips_{reason}_", skips[reason])

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.estimator_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = (
            self.estimator is None or get_tags(self.estimator).input_tags.sparse
        )
        return tags


def _is_least_squares(kind: type) -> bool:
    """Whether it is our `LinearRegression` or scikit-learn's, which programs may still pass."""
    return kind.__name__ == "LinearRegression" and kind.__module__.startswith(
        ("sklin.", "sklearn.")
    )
