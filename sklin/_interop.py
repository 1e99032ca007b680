"""The way into tools that know only scikit-learn's classes."""

from typing import Any


def to_sklearn(model: Any) -> Any:
    """Copy a model, with scikit-learn's equivalent in the place of each sklin estimator.

    The result predicts as the model does, and loads where sklin is not installed.

    Parameters
    ----------
    model : estimator
        One of sklin's, or a Pipeline, search or ensemble that holds some at any depth. Its other
        parts are copied as they are, and what is not fitted stays so.

    Raises
    ------
    ValueError
        If no scikit-learn estimator can predict the same. The message says why.
    """
    from sklin._conversion.nested import convert  # here, since it loads scikit-learn's models

    return convert(model)
