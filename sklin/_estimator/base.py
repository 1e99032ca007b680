"""The base class of every estimator."""

import functools
import inspect
import operator
from collections.abc import Mapping
from typing import Any, ClassVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sklin._estimator import saving
from sklin._estimator.parameters import Function, Parameter, check_parameters, fill_docstring
from sklin._interop import to_sklearn


class Estimator(BaseEstimator):
    """A scikit-learn estimator with declared parameters and a versioned saved state.

    `_parameters` may declare more than the class takes, so that a family can share one table.
    """

    _parameters: ClassVar[Mapping[str, Parameter]] = {}

    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "{parameters}" in (cls.__doc__ or ""):
            signature = inspect.signature(cls.__init__).parameters.values()
            cls.__doc__ = fill_docstring(cls.__doc__, cls._parameters, signature)
            saving.publish(cls)

    def to_sklearn(self) -> Any:
        """The equivalent fitted scikit-learn estimator, as `sklin.to_sklearn` gives it."""
        check_is_fitted(self)
        return to_sklearn(self)

    def __getstate__(self) -> dict[str, Any]:
        return saving.stamp(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(saving.unstamp(state, type(self).__name__))


def fit_method(method: Function) -> Function:
    """Check the parameters before a fit, and put back the attributes if it fails or is stopped.

    A stream of small calls passes the very same objects each time, and they are checked once.
    """
    passed: tuple[Any, ...] = (None,)

    @functools.wraps(method)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        nonlocal passed
        before, declared = vars(self).copy(), self._parameters
        given = (declared, *map(before.get, declared))
        if not all(map(operator.is_, given, passed)):
            check_parameters(type(self).__name__, declared, before)
            if method.__name__ == "partial_fit":  # others' parameters may be too large to hold
                passed = given
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Function, guarded)
