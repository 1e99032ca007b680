"""A least-squares problem too wide for its whole Gram matrix."""

import numpy as np

from sklin._design.design import Design
from sklin._design.moments import Moments, refuse_overflow


class Regression:
    """A design with n × k targets, which answers as `Moments` does but keeps the columns."""

    def __init__(self, design: Design, y: np.ndarray) -> None:
        self.design, self.total_weight = design, design.total_weight
        self.y, self.y_mean = design.centre_targets(y)
        self.weighted_y = design.weighted(self.y)
        self.target_squares = np.einsum("it,it->t", self.y, self.weighted_y)
        refuse_overflow(self.target_squares, 0, design.diagnose)
        self.correlation = design.rmatvec(self.weighted_y)
        self.square_norms, self.x_mean = design.square_norms, design.mean

    def pulls(self, coef: np.ndarray) -> np.ndarray:
        """AᵀW(b − Aw), for p × k coefficients."""
        return self.design.rmatvec(self.design.weighted(self.y - self.design.matvec(coef)))


def least_squares_problem(design: Design, y: np.ndarray, passes: float) -> Moments | Regression:
    """The problem as `Moments` if they cost no more than that many passes over X, or are tiny."""
    if design.shape[1] > 128:
        design = design.compacted()
    if suits_moments(design, passes):
        return design.moments(*design.centre_targets(y))
    return Regression(design, y)


def suits_moments(design: Design, passes: float) -> bool:
    storage, p = design.storage, design.shape[1]
    return p <= 64 or (p * p <= storage.entries and storage.gram_cost() <= passes * storage.entries)
