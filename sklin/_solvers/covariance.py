"""Covariances of fitted coefficients, from each row's derivatives in its scores."""

from collections.abc import Iterator

import numpy as np

from sklin._design.design import Design
from sklin._threads import checkpoint

# Below this ratio of the correlation matrix's eigenvalues, its rounding hides the smallest.
COLLINEAR = 1e-14


class CollinearError(ValueError):
    """Its argument lists the columns that depend on each other, or on the intercept."""


class Basis:
    """Z = [1, X] T, where T makes the columns of Z nearly orthonormal under the design's weights.

    Forming XᵀWX squares the condition number. That matrix is used only to find T, and everything
    else is summed over Z, so that errors grow with the condition number itself.
    """

    def __init__(self, design: Design) -> None:
        self.design, moments = design, design.moments()
        norms = np.sqrt(moments.square_norms)
        if not norms.all():
            raise CollinearError(np.flatnonzero(norms == 0))
        values, vectors = np.linalg.eigh(moments.gram / norms / norms[:, None])
        if values[0] < COLLINEAR * values[-1]:
            raise CollinearError(np.flatnonzero(np.abs(vectors[:, 0]) > 1e-5))
        self.slopes = np.ascontiguousarray(vectors / np.sqrt(values) / norms[:, None])
        self.level = 1 / np.sqrt(design.total_weight)
        self.centre = moments.drift[: len(norms)] @ self.slopes
        self.transform = self.slopes
        if design.centred:
            self.transform = np.zeros((len(norms) + 1,) * 2)
            self.transform[0] = np.append(self.level, -moments.x_mean @ self.slopes)
            self.transform[1:, 1:] = self.slopes

    def information(self, curvature: np.ndarray) -> np.ndarray:
        """Σ curvature_i ⊗ z_i z_iᵀ, given a k × k matrix for each row."""
        k, size = curvature.shape[1], len(self.transform)
        total = np.zeros((k, size, k, size))
        for rows, block in self._blocks():
            for a, b in np.ndindex(k, k):
                total[a, :, b] += block.T @ (curvature[rows, a, b, None] * block)
        return total.reshape(k * size, -1)

    def quadratic_forms(self, matrix: np.ndarray) -> np.ndarray:
        """z_iᵀ matrix z_i for each row."""
        return np.concatenate([((block @ matrix) * block).sum(1) for _, block in self._blocks()])

    def restore(self, covariance: np.ndarray) -> np.ndarray:
        """Turn the covariance of Z's coefficients into that of X's, with the intercept first."""
        transform = np.kron(np.eye(len(covariance) // len(self.transform)), self.transform)
        return transform @ covariance @ transform.T

    def _blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        n, p = self.design.shape
        storage, height = self.design.storage.by_rows(), max(256, 2**18 // p)
        for start in range(0, n, height):
            checkpoint()
            rows = slice(start, start + height)
            block = storage.take_rows(rows).times(self.slopes) - self.centre
            yield rows, np.insert(block, 0, self.level, 1) if self.design.centred else block
