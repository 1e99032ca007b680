"""An origin and a unit for y that its outliers do not move."""

import numpy as np

from sklin._design.design import Design


def robust_units(design: Design, y: np.ndarray, level: float) -> tuple[np.ndarray, float, float]:
    """(y − origin) / unit, the origin and the unit.

    The origin is y's quantile at `level`, if the design is centred. The unit is the median of the
    distances from it that are not zero.
    """
    origin = _quantile(y, level, design.weight) if design.centred else 0.0
    y = y - origin
    off = y != 0
    weight = None if design.weight is None else design.weight[off]
    unit = _quantile(np.abs(y[off]), 0.5, weight) if off.any() else 1.0
    return y / unit, origin, unit


def without_idle_rows(design: Design, y: np.ndarray) -> tuple[Design, np.ndarray]:
    """The design and y without the rows of zero weight, which have no interior to move in."""
    if design.weight is None or design.weight.all():
        return design, y
    design.square_norms  # noqa: B018  (checks the rows that are about to go)
    rows = np.flatnonzero(design.weight)
    return design.take_rows(rows), y[rows]


def _quantile(values: np.ndarray, level: float, weight: np.ndarray | None) -> float:
    """The smallest value with at least that share of the weight at or below it."""
    if weight is not None:
        return float(np.quantile(values, level, weights=weight, method="inverted_cdf"))
    rank = int(np.ceil(level * len(values))) - 1
    return float(np.partition(values, rank)[rank])
