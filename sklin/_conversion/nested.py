"""Finding sklin's estimators inside others, and replacing them in a copy."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sklin._conversion.linear import convert_linear
from sklin._conversion.trees import convert_tree
from sklin._estimator.base import Estimator
from sklin.tree._base import TreeEstimator


def convert(model: Any) -> Any:
    """A deep copy in which each of sklin's estimators, fitted or not, is scikit-learn's."""
    parts = list(_parts(model))
    copies = {id(part): _replacement(part) for part in parts if isinstance(part, Estimator)}
    for part in parts:
        if isinstance(part, np.ma.MaskedArray):  # in `cv_results_`; its own copy ignores `copies`
            copies[id(part)] = np.ma.array(deepcopy(part.data, copies), mask=part.mask.copy())
    return deepcopy(model, copies)


def _replacement(model: Estimator) -> Any:
    if not type(model).__module__.startswith("sklin."):
        raise TypeError(
            f"Cannot convert {type(model).__name__} to scikit-learn: it is a subclass of an sklin "
            "estimator, and may predict in its own way."
        )
    converted = convert_tree(model) if isinstance(model, TreeEstimator) else convert_linear(model)
    return convert(converted)  # RANSAC holds other estimators, and no array may stay shared


def _parts(model: Any) -> Iterator[Any]:
    """All that a model holds, down to sklin's estimators."""
    waiting, seen = [model], set()
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen.add(id(value))
            yield value
            if not isinstance(value, Estimator):
                waiting.extend(_members(value))


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, BaseEstimator):
        return vars(value).values()
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.asarray(value).flat
    return value if isinstance(value, list | tuple) else ()
