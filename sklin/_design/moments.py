"""Sums of squares and products: all that a least-squares fit needs to know of tall data."""

from collections.abc import Callable

import numpy as np

from sklin._kernels.linear.centring import centre_sums


class Moments:
    """The centred products of X and k targets, from their raw sums.

    `sums` is ZᵀWZ for Z = [X − x_shift, 1, y − y_shift]. Sums over separate rows add up, which
    gives every training set from its folds, or a whole table from its partitions.

    Attributes
    ----------
    gram, correlation, target_squares : AᵀWA (p × p), AᵀWb (p × k) and the diagonal of bᵀWb,
        where A and b are X and y less their weighted means, or as they are without centring.
    x_mean, y_mean : those means, or zeros.
    """

    def __init__(
        self,
        sums: np.ndarray,
        n_features: int,
        centred: bool,
        x_shift: np.ndarray | None,
        y_shift: np.ndarray | None,
    ) -> None:
        p = n_features
        self.sums, self.centred, self.x_shift, self.y_shift = sums, centred, x_shift, y_shift
        self.total_weight = float(sums[p, p])
        self.gram, self.correlation, squares, self.drift = centre_sums(sums, p, centred)
        self.square_norms, self.target_squares = squares[:p], squares[p + 1 :]

    @property
    def x_mean(self) -> np.ndarray:
        drift = self.drift[: len(self.gram)]
        return drift if self.x_shift is None else self.x_shift + drift

    @property
    def y_mean(self) -> np.ndarray:
        drift = self.drift[len(self.gram) + 1 :]
        return drift if self.y_shift is None else self.y_shift + drift

    def pulls(self, coef: np.ndarray) -> np.ndarray:
        """AᵀW(b − Aw), for p × k coefficients."""
        return self.correlation - self.gram @ coef

    def with_sums(self, sums: np.ndarray) -> "Moments":
        """The moments of other rows of the same table."""
        return Moments(sums, len(self.gram), self.centred, self.x_shift, self.y_shift)


class GivenMoments(Moments):
    """A problem that is known only by its products, and has no means."""

    def __init__(
        self,
        gram: np.ndarray,
        correlation: np.ndarray,
        target_squares: np.ndarray,
        n_samples: float,
    ) -> None:
        self.gram, self.correlation, self.target_squares = gram, correlation, target_squares
        self.square_norms, self.total_weight = gram.diagonal(), n_samples


def refuse_overflow(squares: np.ndarray, n_features: int, diagnose: Callable[[], None]) -> None:
    """Raise unless the sums of squares, X's columns first, leave room to compute with."""
    if not squares.max() < 1e300:
        diagnose()
        column = int(np.argmin(squares < 1e300))
        culprit = f"Column {column} of X" if column < n_features else "y"
        raise ValueError(f"{culprit} is too large: its squares add up to over 1e300. Rescale it.")
