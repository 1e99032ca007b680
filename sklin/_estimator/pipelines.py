"""Reaching the model at the end of a Pipeline."""

from contextlib import suppress
from typing import Any

from sklearn.pipeline import Pipeline


def last_step(model: Any) -> Any:
    while isinstance(model, Pipeline):
        model = model[-1]
    return model


def last_step_inputs(model: Any, X: Any) -> tuple[Any, list[str]]:
    """The X that reaches a fitted model's `last_step`, and the names of its columns."""
    names = None
    while isinstance(model, Pipeline):
        if len(model) > 1:
            X = model[:-1].transform(X)
            with suppress(AttributeError):  # not every transformer names its output
                names = model[:-1].get_feature_names_out(names)
        model = model[-1]
    names = getattr(model, "feature_names_in_", names)
    if names is None or len(names) != model.n_features_in_:
        names = [f"x{j}" for j in range(model.n_features_in_)]
    return X, list(map(str, names))
