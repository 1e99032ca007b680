"""A least-squares problem, with the products that direct solvers ask of it."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtpmqrt, dtpqrt

from sklin._design.design import Design
from sklin._design.moments import Moments, refuse_overflow
from sklin._kernels.linear.compensated import add_gradient
from sklin._threads import checkpoint, map_ranges

# Values in a block of rows that is copied: it stays in cache, and a tall X is never copied whole.
BLOCK_VALUES = 2**17


class Squares:
    """The problem ‖b − Aw‖²_W for the n × k targets y, where b is y centred as A is.

    A tall problem is summarised by its `moments`, and a wide one by its `row_gram`. `epsilon` is
    the relative rounding error of X's values.
    """

    def __init__(
        self,
        design: Design,
        y: np.ndarray,
        epsilon: float = float(np.finfo(float).eps),
        moments: Moments | None = None,
    ) -> None:
        self.design, self.raw_y, self.epsilon = design, y, epsilon
        self.y, self.y_origin = design.centre_targets(y)
        self.is_tall = design.shape[1] <= design.shape[0]
        self._moments = moments

    @property
    def moments(self) -> Moments:
        if self._moments is None:
            self._moments = self.design.moments(self.y, self.y_origin)
        return self._moments

    @property
    def square_norms(self) -> np.ndarray:
        return self._statistics.square_norms

    @property
    def x_mean(self) -> np.ndarray:
        return self.design.mean if self._moments is None else self._moments.x_mean

    @cached_property
    def target_squares(self) -> np.ndarray:
        squares = np.einsum("it,it->t", self.y, self.design.weighted(self.y))
        refuse_overflow(squares, 0, self.design.diagnose)
        return squares

    @cached_property
    def roots(self) -> np.ndarray:
        """The diagonal of √W, as a column."""
        weight = self.design.weight
        return np.ones((len(self.y), 1)) if weight is None else np.sqrt(weight)[:, None]

    @cached_property
    def largest_rank(self) -> int:
        rows = int(np.count_nonzero(self.roots)) - self.design.centred
        return min(rows, int(np.count_nonzero(self.square_norms)))

    @cached_property
    def row_gram(self) -> np.ndarray:
        """√W A Aᵀ √W."""
        storage, drift = self.design.storage, self._drift
        refuse_overflow(self.square_norms.sum(keepdims=True), 1, self.design.diagnose)
        gram = storage.transposed().gram(None)
        if self.design.centred:
            overlap = storage.times(drift[:, None]) - drift @ drift / 2
            gram -= overlap
            gram -= overlap.T
        if self.design.weight is not None:
            gram *= self.roots
            gram *= self.roots.T
        return gram

    def row_blocks(self, start: int, stop: int, width: int) -> Iterator[slice]:
        """Cut a range of rows into blocks, for work that takes `width` values a row."""
        height = max(256, BLOCK_VALUES // width)
        for first in range(start, stop, height):
            checkpoint()
            yield slice(first, min(first + height, stop))

    def rooted_rows(self, rows: slice) -> np.ndarray:
        """These rows of √W A, as a dense array."""
        block = self.design.storage.by_rows().take_rows(rows).dense_values() - self._drift
        block *= self.roots[rows]
        block[:, self.square_norms == 0] = 0
        return block

    def rooted_product(self, v: np.ndarray, rows: slice) -> np.ndarray:
        """These rows of √W A v, for a C-ordered p × m matrix."""
        product = self.design.storage.by_rows().take_rows(rows).times(v)
        if self.design.centred:
            product -= self._drift @ v
        if self.design.weight is not None:
            product *= self.roots[rows]
        return product

    def rooted_norms(self, v: np.ndarray, less_targets: bool = False) -> np.ndarray:
        """The squared norm of each column of √W A v, or of √W (Av − b)."""
        v = np.ascontiguousarray(v)

        def part(start: int, stop: int) -> np.ndarray:
            total = np.zeros(v.shape[1])
            for rows in self.row_blocks(start, stop, v.shape[1]):
                product = self.rooted_product(v, rows)
                if less_targets:
                    product -= self.roots[rows] * self.y[rows]
                total += np.einsum("it,it->t", product, product)
            return total

        return np.sum(map_ranges(part, len(self.y), self.design.storage.entries), 0)

    def triangle(self) -> tuple[np.ndarray, np.ndarray]:
        """R and Qᵀ√W b for the Householder factorisation √W A = QR, made block by block."""
        (n, p), k = self.design.shape, self.y.shape[1]
        triangle, top = np.zeros((p, p), order="F"), np.zeros((p, k), order="F")
        for rows in self.row_blocks(0, n, p + k):
            triangle, *reflectors, _ = dtpqrt(
                0, min(16, p), triangle, self.rooted_rows(rows), overwrite_a=True, overwrite_b=True
            )
            top = dtpmqrt(0, *reflectors, top, self.roots[rows] * self.y[rows], trans="T")[0]
        return triangle, top

    def pull(self, coef: np.ndarray) -> np.ndarray:
        """AᵀW(b − Aw), as p × k. With few targets it is summed in twice the working precision."""
        design = self.design
        if coef.shape[1] > 4:
            return design.rmatvec(design.weighted(self.y - design.matvec(coef)))
        # Subtracting a shift rounds, unless it is within a factor of two of the values.
        mean = self.x_mean
        far = np.abs(mean) > 1e3 * np.sqrt(self.square_norms / design.total_weight)
        storage = design.storage.by_rows().keep_shift(far)
        if storage.shift is not None:
            mean = np.where(storage.shift != 0, self._drift, mean)
        intercepts, slopes = self.y_origin - mean @ coef, np.ascontiguousarray(coef.T)

        def part(start: int, stop: int) -> np.ndarray:
            out = np.zeros((len(slopes), 2, len(coef) + 1))
            for rows in self.row_blocks(start, stop, 1 + storage.entries // len(self.y)):
                block = storage.take_rows(rows).by_rows(contiguous=True).kernel
                weight = None if design.weight is None else design.weight[rows]
                for t, slope in enumerate(slopes):
                    add_gradient(block, self.raw_y[rows, t], weight, slope, intercepts[t], out[t])
            return out

        parts = np.concatenate(map_ranges(part, len(self.y), 4 * storage.entries), 1)
        sums = np.array([list(map(math.fsum, terms.T.tolist())) for terms in parts]).T
        return mean[:, None] * sums[-1] - sums[:-1]

    @property
    def _statistics(self) -> Design | Moments:
        """Whichever knows the column statistics without a further pass."""
        return self.design if self._moments is None else self._moments

    @property
    def _drift(self) -> np.ndarray:
        return self._statistics.drift[: self.design.shape[1]]
