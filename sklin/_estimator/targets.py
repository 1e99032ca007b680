"""The one way in for y and for weights."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from sklin._kernels.common.scan import all_finite


def real_targets(y: Any, n_samples: int, multi_output: bool = False) -> np.ndarray:
    """y as a finite, C-contiguous float64 array, two-dimensional only with `multi_output`."""
    return _finite_floats(_shaped(y, n_samples, multi_output), "y")


def label_targets(y: Any, n_samples: int, multi_output: bool = False) -> np.ndarray:
    """y as an array of class labels, two-dimensional only with `multi_output`."""
    y = _shaped(y, n_samples, multi_output)
    if y.dtype.kind == "f":
        _finite_floats(y, "y")
        if (y != np.floor(y)).any():
            raise ValueError(
                "Unknown label type: continuous. A classifier needs discrete classes in y."
            )
    elif y.dtype.kind == "O":
        if not all(issubclass(kind, str) for kind in set(map(type, y.flat))):
            if any(label is None or str(label) in ("nan", "<NA>") for label in y.flat):
                raise ValueError("Input y contains NaN or None. Drop the rows that have no label.")
            raise ValueError("Unknown label type: the objects in y must all be strings.")
    elif y.dtype.kind not in "biuU":
        check_classification_targets(y)
    return y


def encode_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of a vector of labels, and each label's index among them as `intp`."""
    if labels.dtype.kind in "biuf":
        low, high = int(labels.min()), int(labels.max())
        if high - low <= len(labels) and max(-low, high) < 2**53:  # counting beats sorting
            offsets = labels.astype(np.intp) - low
            present = np.bincount(offsets).astype(bool)
            classes = (present.nonzero()[0] + low).astype(labels.dtype)
            return classes, offsets if present.all() else (present.cumsum() - 1)[offsets]
    if labels.dtype.kind == "O":  # and so does hashing
        index = {label: code for code, label in enumerate(sorted(set(labels)))}
        codes = np.fromiter(map(index.__getitem__, labels), np.intp, len(labels))
        return np.array(list(index), dtype=object), codes
    classes = np.unique(labels)
    return classes, classes.searchsorted(labels)


def sample_weights(sample_weight: Any, n_samples: int, relative: bool = False) -> np.ndarray | None:
    """None, or a contiguous float64 weight for each row: none negative, and not all zero.

    Where only `relative` weights matter, the largest is made one, so that no sum overflows.
    """
    if sample_weight is None:
        return None
    if isinstance(sample_weight, np.ndarray) and not sample_weight.ndim:
        raise TypeError("sample_weight must be a number or a vector, not an array of no dimension.")
    weight = np.asarray(sample_weight)
    weight = _finite_floats(weight if weight.ndim else np.full(n_samples, weight), "sample_weight")
    if weight.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_samples} rows.")
    if weight.min() < 0:
        raise ValueError("Negative values in sample_weight: a weight is a number of repetitions.")
    if not weight.any():
        raise ValueError("Every value in sample_weight is zero, which leaves no row to fit.")
    return weight / weight.max() if relative else weight


def offsets(offset: Any, n_samples: int, n_scores: int = 1) -> np.ndarray | None:
    """None, or the finite numbers to add to the scores: one a row, or with several a matrix."""
    if offset is None:
        return None
    shape = (n_samples,) if n_scores == 1 else (n_samples, n_scores)
    values = np.asarray(offset)
    values = _finite_floats(values if values.ndim else np.full(shape, values), "offset")
    if values.shape not in (shape, (n_samples, n_scores)):
        raise ValueError(f"offset has shape {values.shape}, but the scores have shape {shape}.")
    return values.reshape(shape)


def class_weights(
    class_weight: Mapping[Any, float] | str,
    classes: np.ndarray,
    codes: np.ndarray,
    weight: np.ndarray | None,
) -> np.ndarray:
    """A weight for each class. "balanced" gives all classes the same total of sample `weight`."""
    if isinstance(class_weight, str):
        totals = np.bincount(codes, weight, len(classes))
        present = totals > 0
        return present * totals.sum() / (present.sum() * np.where(present, totals, 1))
    labels = classes.tolist()
    unnamed = [label for label in labels if label not in class_weight]
    if unnamed and (strangers := set(class_weight) - set(labels)):
        raise ValueError(f"class_weight names {strangers}, which y lacks, and omits {unnamed}.")
    weights = _finite_floats(
        np.array([class_weight.get(label, 1) for label in labels]), "class_weight"
    )
    if weights.min() < 0 or not weights.any():
        raise ValueError("The values of class_weight must not be negative, nor all zero.")
    return weights


def _shaped(y: Any, n_samples: int, multi_output: bool) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sp.issparse(y):
        raise TypeError("Sparse y is not supported. Convert it with y.toarray().")
    if isinstance(y, np.ma.MaskedArray) and y.mask.any():
        raise ValueError("Input y has masked values. Drop those rows.")
    y = np.asarray(y)
    if y.ndim == 2 and y.shape[1] == 1 and not multi_output:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
            DataConversionWarning,
            stacklevel=5,
        )
        y = y[:, 0]
    if not 1 <= y.ndim <= 1 + multi_output or 0 in y.shape[1:]:
        wanted = "a 1d or 2d array" if multi_output else "a 1d array"
        raise ValueError(f"y should be {wanted}, got an array of shape {y.shape} instead.")
    if len(y) != n_samples:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_samples} and {len(y)}.")
    return y


def _finite_floats(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    try:
        values = np.ascontiguousarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Input {name} must hold numbers, with none missing: {error}") from error
    if not all_finite(values.ravel()):
        raise ValueError(
            f"Input {name} contains {'NaN' if np.isnan(values).any() else 'infinity'}."
        )
    return values
