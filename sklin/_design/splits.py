"""A least-squares problem cut into training and test sets."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from sklin._design.design import Design
from sklin._design.moments import Moments
from sklin._design.regression import Regression, suits_moments


class Fits(NamedTuple):
    """m models of k targets, in the units of the shifted X and y."""

    columns: np.ndarray  # those that any of them uses
    slopes: np.ndarray  # len(columns) × m × k
    intercepts: np.ndarray  # m × k

    def halved(self) -> "Fits":
        """These models, with the mean of each two neighbours between them."""
        doubled = (values.repeat(2, -2) for values in (self.slopes, self.intercepts))
        slopes, intercepts = ((both[..., 1:, :] + both[..., :-1, :]) / 2 for both in doubled)
        return Fits(self.columns, slopes, intercepts)


class Splits:
    """The `whole` problem, each fold's training problem, and errors on its test rows.

    If the test sets share out the rows of a tall X, one pass over each gives all of these.
    """

    whole: Moments | Regression

    def __init__(
        self,
        design: Design,
        y: np.ndarray,
        folds: Sequence[tuple[np.ndarray, np.ndarray]],
        passes: float,
    ) -> None:
        self.design = design = design.compacted() if design.shape[1] > 128 else design
        self.folds, self.raw_y = folds, y
        self.y, self.origin = design.centre_targets(y)
        self.parts: list[np.ndarray] = []
        n, p = design.shape
        if not suits_moments(design, passes):
            self.whole = Regression(design, y)
        elif len(folds) * p * p > max(design.storage.entries, 2**20) or not _is_partition(folds, n):
            self.whole = design.moments(self.y, self.origin)
        else:
            parts = [design.moments(self.y, self.origin, test) for _, test in folds]
            self.parts = [part.sums for part in parts]
            self.whole = parts[0].with_sums(np.sum(self.parts, 0))

    def training(self, fold: int) -> Moments | Regression:
        design, rows = self.design, self.folds[fold][0]
        weight = np.ones(design.shape[0]) if design.weight is None else design.weight
        if not weight[rows].any():
            raise ValueError("cv gave a fold whose training rows all have zero weight.")
        if isinstance(self.whole, Moments):
            if self.parts:
                return self.whole.with_sums(
                    reduce(np.add, self.parts[:fold] + self.parts[fold + 1 :])
                )
            return design.moments(self.y, self.origin, rows)
        if design.storage.is_tall_array:  # the other rows get no weight, which spares a copy
            return Regression(
                design.reweighted(weight * np.bincount(rows, None, len(weight))), self.raw_y
            )
        return Regression(design.take_rows(rows), self.raw_y[rows])

    def compress(self, training: Moments | Regression, coefs: np.ndarray) -> Fits:
        """All that is needed of m × p × k coefficients that were fitted to `training`."""
        columns = np.flatnonzero(coefs.any((0, 2)))
        slopes = np.ascontiguousarray(coefs.take(columns, 1).transpose(1, 0, 2))
        if isinstance(training, Moments):
            x_drift, y_drift = training.drift[columns], training.drift[len(training.gram) + 1 :]
        else:
            x_drift, y_drift = training.design.drift[columns], training.y_mean - self.origin
        return Fits(columns, slopes, y_drift - np.tensordot(x_drift, slopes, 1))

    def errors(self, fold: int, fits: Fits) -> np.ndarray:
        """The mean squared test error of each fit. It is NaN if the test rows carry no weight."""
        design, rows, columns = self.design, self.folds[fold][1], fits.columns
        (size, m, k), p = fits.slopes.shape, design.shape[1]
        weight = np.ones(len(rows)) if design.weight is None else design.weight[rows]
        if not weight.any():
            return np.full(m, np.nan)
        slopes, intercepts = fits.slopes.reshape(size, m * k), fits.intercepts.ravel()
        if self.parts and len(rows) > size:
            # The residual is [X, 1, y] times this mix. Rounding spoils its square if it is tiny.
            mix = np.vstack([slopes, intercepts, -np.tile(np.eye(k), m)])
            used = np.r_[columns, p : p + 1 + k]
            sums = self.parts[fold][np.ix_(used, used)]
            squares = np.einsum("ij,ij->j", sums @ mix, mix)
            if (squares > 1e-9 * (sums.diagonal() @ mix**2)).all():
                return squares.reshape(m, k).mean(1) / weight.sum()
        squares = np.zeros(m * k)
        height = 1 + 2**20 // max(m * k, design.storage.entries // design.shape[0])
        for start in range(0, len(rows), height):
            part = slice(start, start + height)
            residuals = intercepts - np.tile(self.y[rows[part]], m)
            if size:
                residuals += (
                    design.storage.take_rows(rows[part]).take_columns(columns).times(slopes)
                )
            squares += np.einsum("i,ij,ij->j", weight[part], residuals, residuals)
        return squares.reshape(m, k).mean(1) / weight.sum()


def _is_partition(folds: Sequence[tuple[np.ndarray, np.ndarray]], n_rows: int) -> bool:
    """Whether each row is tested once, and is a training row of every other fold."""
    sets = [[test for _, test in folds], *folds]
    return all((np.bincount(np.concatenate(rows), None, n_rows) == 1).all() for rows in sets)
