"""What cross-validating estimators share: folds, metadata routing and the choice from a curve."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from sklin._estimator.parameters import (
    CALLABLE,
    NONE,
    Parameter,
    Rule,
    has_methods,
    instance,
    integer,
    one_of,
)

FOLDS = {
    "cv": Parameter(
        NONE
        | integer("[2, inf)")
        | has_methods("splitter", "split", "get_n_splits")
        | Rule("iterable", lambda cv: isinstance(cv, Iterable) and not isinstance(cv, str)),
        """How to split the rows: a number of folds (five by default, stratified for a classifier),
        a scikit-learn splitter, or pairs of training and test indices.""",
    ),
    "scoring": Parameter(
        NONE | instance("str", str) | CALLABLE,
        "A scikit-learn scorer, or its name. By default, the estimator's own `score`.",
    ),
    "rule": Parameter(
        one_of("min", "1se"),
        """Whether to choose the model with the least cross-validated error, or the simplest within
        one standard error of that.""",
    ),
}


class Fold(NamedTuple):
    """Row numbers, as contiguous `intp` arrays that are in range and not empty."""

    train: np.ndarray
    test: np.ndarray


class Routed(NamedTuple):
    """Keyword arguments for the splitter's `split` and, for all rows, for the scorer."""

    split: dict[str, Any]
    score: dict[str, Any]


class CrossValidated:
    """A mixin for estimators with `cv`, and perhaps `scoring`. It goes before `Estimator`."""

    cv: Any

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that `fit` passes metadata on to the splitter, and to the scorer if there is one."""
        router = MetadataRouter(owner=self).add_self_request(self)
        mapping = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=self.cv, method_mapping=mapping)
        if (scoring := getattr(self, "scoring", None)) is not None:
            mapping = MethodMapping().add(caller="fit", callee="score")
            router.add(scorer=get_scorer(scoring), method_mapping=mapping)
        return router

    def _route(self, params: Mapping[str, Any], sample_weight: Any = None) -> Routed:
        """Share out the extra arguments of `fit`.

        The scorer gets the weights unless routing is on and it has declined them.
        """
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if not get_config()["enable_metadata_routing"]:
            if params:
                raise ValueError(
                    f"Passing {sorted(params)} to {type(self).__name__}.fit needs metadata "
                    "routing. Call sklearn.set_config(enable_metadata_routing=True)."
                )
            return Routed({}, weights)
        scored = getattr(self, "scoring", None) is not None
        wanted = scored or get_routing_for_object(self.cv).consumes("split", weights)
        routed = process_routing(self, "fit", **params, **(weights if wanted else {}))
        return Routed(dict(routed.splitter.split), dict(routed.scorer.score) if scored else weights)

    def _folds(self, X: Any, y: np.ndarray, routed: Routed) -> list[Fold]:
        """The folds that `cv` asks for."""
        splitter = check_cv(self.cv, y, classifier=is_classifier(self))
        folds = [
            Fold(_row_numbers(train, len(y)), _row_numbers(test, len(y)))
            for train, test in splitter.split(X, y, **routed.split)
        ]
        if not folds:
            raise ValueError("cv gave no folds. If it is a generator, an earlier fit used it up.")
        return folds


def for_rows(params: Mapping[str, Any], rows: np.ndarray, n_samples: int) -> dict[str, Any]:
    """A scorer's arguments for some rows: those that have an entry a row are cut down to them."""
    return {
        name: np.asarray(value)[rows] if np.shape(value)[:1] == (n_samples,) else value
        for name, value in params.items()
    }


def choose(errors: np.ndarray, rule: str = "min") -> int:
    """The best row of n_candidates × n_folds errors, where the simplest candidates come first.

    "1se" takes the first whose mean is within one standard error of the least (Breiman et al.,
    1984). A candidate with an error of NaN is passed over.
    """
    means = errors.mean(1)
    if np.isnan(means).all():
        raise ValueError("Cross-validation scored every candidate as NaN. Check cv and scoring.")
    best = int(np.nanargmin(means))
    if rule == "min" or errors.shape[1] == 1:
        return best
    standard_error = errors[best].std(ddof=1) / np.sqrt(errors.shape[1])
    return int(np.argmax(means <= means[best] + standard_error))


def choose_on_grid(errors: np.ndarray, rule: str) -> tuple[int, int]:
    """The best of n_paths × n_candidates × n_folds errors: the path with the least mean, and
    the candidate on it that `rule` picks. A fold that could score nothing is left out."""
    blank = np.isnan(errors).all((0, 1))
    scored = errors if blank.all() else errors[:, :, ~blank]
    path = choose(scored.reshape(-1, scored.shape[2])) // scored.shape[1]
    return path, choose(scored[path], rule)


def _row_numbers(index: Any, n_samples: int) -> np.ndarray:
    """Kernels trust row numbers, so those from a user's splitter are checked."""
    rows = np.asarray(index)
    if rows.dtype == bool and rows.shape == (n_samples,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError("cv gave a fold with no training rows or no test rows.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise ValueError("cv must give pairs of lists of row numbers.")
    if rows.max() >= n_samples or (lowest := int(rows.min())) < -n_samples:
        raise ValueError(f"cv gave a row number outside the {n_samples} rows of X.")
    rows = np.ascontiguousarray(rows, np.intp)
    return rows % n_samples if lowest < 0 else rows
