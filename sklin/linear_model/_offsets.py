"""Offsets: known terms of the linear predictor, such as the logarithm of an exposure."""

import functools
import warnings
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRequest

from sklin._estimator import saving
from sklin._estimator.targets import offsets
from sklin.linear_model._base import LinearModel

PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
IN_A_SEARCH = (
    "A search passes it on only with sklearn.set_config(enable_metadata_routing=True), and with "
    "no `scoring` or one wrapped in OffsetScorer."
)


class OffsetModel(LinearModel):
    """A model that remembers whether it was fitted with an offset.

    An offset that reached the fit and not the score would make a search choose wrongly, so
    metadata routing gives it to every method without being asked.
    """

    __metadata_request__fit = __metadata_request__score = {"offset": True}
    __metadata_request__predict = __metadata_request__fit

    _has_offset = False

    def _scores(self, X: Any, offset: Any) -> np.ndarray:
        """X @ coef_.T + intercept_ + offset."""
        scores = self._linear_predictor(X)
        if offset is not None:
            scores += offsets(offset, *scores.shape).reshape(scores.shape)  # type: ignore[union-attr]
        elif self._has_offset:
            warnings.warn(
                f"This {type(self).__name__} was fitted with an offset, and is predicting without "
                f"one. Pass the rows' offset, or offset=0 to leave it out. {IN_A_SEARCH}",
                stacklevel=3,
            )
        return scores

    def _require_offset(self, offset: Any) -> None:
        """A prediction without the offset is a rate, but a score without it means nothing."""
        if offset is None and self._has_offset:
            raise ValueError(
                f"This {type(self).__name__} was fitted with an offset, so score needs the rows' "
                f"offset too. {IN_A_SEARCH}"
            )


class OffsetScorer:
    """A scorer that predicts with the rows' offset, which scikit-learn's scorers cannot.

    With metadata routing on, a search gives it the `offset` and `sample_weight` of the test rows.

    Parameters
    ----------
    scoring : str or callable
        A scikit-learn scorer, or its name.
    """

    def __init__(self, scoring: Any) -> None:
        self.scoring = scoring

    def __call__(self, estimator: Any, X: Any, y: Any, offset: Any = None, **params: Any) -> float:
        """Score the predictions of an estimator, or of a Pipeline, for X and `offset`."""
        return get_scorer(self.scoring)(with_offset(estimator, offset), X, y, **params)

    def __repr__(self) -> str:
        return f"OffsetScorer({self.scoring!r})"

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for `offset` and `sample_weight`."""
        request = MetadataRequest(owner=self)
        for name in ("offset", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request


saving.publish(OffsetScorer)


def with_offset(estimator: Any, offset: Any) -> Any:
    """The estimator as a scorer must see it: with the offset bound to its predictions."""
    return estimator if offset is None else _Bound(estimator, offset)


class _Bound:
    def __init__(self, estimator: Any, offset: Any) -> None:
        self._estimator, self._offset = estimator, offset

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._estimator, name)
        if name not in (*PREDICTIONS, "score"):
            return value
        return functools.update_wrapper(functools.partial(value, offset=self._offset), value)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._estimator)
