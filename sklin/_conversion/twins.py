"""A scikit-learn estimator with the parameters and attributes of one of ours."""

import inspect
from typing import Any

from sklearn.utils._param_validation import make_constraint

from sklin._estimator.base import Estimator

# What every fit leaves, as opposed to the record of a search.
FITTED = ("n_features_in_", "feature_names_in_", "classes_")


def twin(model: Estimator, cls: type, kept: tuple[str, ...] | None = None, **changes: Any) -> Any:
    """A `cls` with the model's fitted attributes, or just the `kept` ones, and its parameters.

    A parameter that `cls` lacks is dropped, and a value that it would refuse gives way to its
    default, as `solver="auto"` does.
    """
    names = inspect.signature(cls).parameters
    given = model.get_params(deep=False) | changes
    params = {name: given[name] for name in names if name in given}
    other = cls(**{name: value for name, value in params.items() if _takes(cls, name, value)})
    for name, value in vars(model).items():
        if name.endswith("_") and (kept is None or name in FITTED + kept):
            setattr(other, name, value)
    return other


def refusal(model: Estimator, reason: str) -> ValueError:
    return ValueError(f"Cannot convert this {type(model).__name__} to scikit-learn: {reason}")


def _takes(cls: Any, name: str, value: Any) -> bool:
    rules = cls._parameter_constraints.get(name, "no_validation")
    return rules == "no_validation" or any(
        make_constraint(rule).is_satisfied_by(value) for rule in rules
    )
