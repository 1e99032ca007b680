"""The measures by which trees choose their splits, for any two columns."""

from typing import Any, NamedTuple

import numpy as np

from sklin._estimator.features import is_frame
from sklin._estimator.targets import sample_weights
from sklin.tree._reading import read_column
from sklin.tree._reshaping import impurities


def entropy(y: Any, sample_weight: Any = None) -> float:
    """The entropy of some labels, in bits: −Σ p log₂ p over their shares of the weight."""
    labels, weight = _labels(y, sample_weight)
    return _entropy(np.bincount(labels, weight))


def information_gain(x: Any, y: Any, sample_weight: Any = None) -> float:
    """How many bits of the entropy of y go when the rows are split by the distinct values of x.

    As in C4.5, the gain is that of the rows where x is known, times their share of the weight.
    """
    return _Split.of(x, y, sample_weight).gain()


def gain_ratio(x: Any, y: Any, sample_weight: Any = None) -> float:
    """`information_gain` over the entropy of x, in which missing is a value; zero if that is."""
    split = _Split.of(x, y, sample_weight)
    information = _entropy(np.append(split.branches, split.missing))
    return split.gain() / information if information > 0 else 0.0


def gini_index(x: Any, y: Any, sample_weight: Any = None) -> float:
    """The mean Gini impurity of y within the distinct values of x, where x is known."""
    split = _Split.of(x, y, sample_weight)
    if not split.cells.any():
        raise ValueError("x is missing in every row, so it has no Gini index.")
    return float(split.cells @ (1 - split.purity) / split.cells.sum())


class _Split(NamedTuple):
    """Weights: of the filled cells of the table of x against y, of its margins, and outside it."""

    cells: np.ndarray
    purity: np.ndarray  # each cell's share of its branch
    branches: np.ndarray
    classes: np.ndarray
    missing: float

    @classmethod
    def of(cls, x: Any, y: Any, sample_weight: Any) -> "_Split":
        values, (labels, weight) = _codes(x, "x"), _labels(y, sample_weight)
        if len(values) != len(labels):
            raise ValueError(f"x and y have different lengths: {len(values)} and {len(labels)}.")
        missing, known = weight[values < 0].sum(), (values >= 0) & (weight > 0)
        values, n_classes, labels, weight = (
            values[known],
            labels.max() + 1,
            labels[known],
            weight[known],
        )
        keys, cell_of = np.unique(values * n_classes + labels, return_inverse=True)
        cells, branches = np.bincount(cell_of, weight), np.bincount(values, weight)
        purity = cells / branches[keys // n_classes]
        return cls(cells, purity, branches, np.bincount(labels, weight), missing)

    def gain(self) -> float:
        known = self.cells.sum()
        removed = known * _entropy(self.classes) + self.cells @ np.log2(self.purity)
        return float(max(removed, 0) / (known + self.missing))


def _entropy(weights: np.ndarray) -> float:
    return float(impurities(weights / (weights.sum() or 1), "entropy")) + 0.0


def _labels(y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
    labels = _codes(y, "y")
    if labels.min() < 0:
        raise ValueError("Input y contains NaN or None. Drop the rows that have no label.")
    weight = sample_weights(sample_weight, len(labels), relative=True)
    return labels, np.ones(len(labels)) if weight is None else weight


def _codes(column: Any, name: str) -> np.ndarray:
    """A number for each distinct value, and -1 for a missing one."""
    if isinstance(column, np.ma.MaskedArray) or not hasattr(column, "shape"):
        column = np.array(column.tolist() if hasattr(column, "mask") else column, object)
    if len(column.shape) != 1 or not len(column):
        raise ValueError(f"{name} must be one column with some rows, but has shape {column.shape}.")
    table = column.to_frame() if hasattr(column, "to_frame") else None
    try:
        reading = read_column(table if is_frame(table) else np.asarray(column)[:, None], 0, True)
    except TypeError as error:
        raise ValueError(f"{name} cannot be used: {error}.") from error
    return reading.as_levels().values.astype(np.intp)
