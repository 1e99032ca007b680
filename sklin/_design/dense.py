"""X as a NumPy array, read in place."""

from itertools import combinations_with_replacement, pairwise

import numpy as np

from sklin._design.storage import Storage, sum_ranges
from sklin._kernels.linear import dense_passes
from sklin._kernels.linear.dense import Dense
from sklin._kernels.linear.matrix import aligned_lines
from sklin._threads import map_ranges, parallel_map

# BLAS does about this many multiply-adds in the time that a product takes to read one value.
BLAS_SPEED = 10
# Columns in a tile of a Gram matrix. Threads share tiles, so that each needs no whole matrix.
TILE = 512


class DenseStorage(Storage):
    kernel: Dense

    def __init__(self, X: np.ndarray, shift: np.ndarray | None = None) -> None:
        if not (X.flags.forc or _has_contiguous_lines(X)):
            X = np.ascontiguousarray(X)
        self.X, self.shift = X, shift
        self.shape, self.entries = (X.shape[0], X.shape[1]), X.size
        self.kernel = Dense(X, shift)

    @property
    def block_rows(self) -> int:
        return super().block_rows if self.kernel.by_rows else 512  # short stretches read slowly

    def shifted(self, weight: np.ndarray | None) -> "DenseStorage":
        shift = dense_passes.choose_shift(self.kernel, weight)
        return self if shift is None else DenseStorage(self.X, shift)

    def column_sums(self, weight: np.ndarray, u: np.ndarray) -> np.ndarray:
        def part(start: int, stop: int) -> np.ndarray:
            out = np.zeros((3, self.shape[1]))
            dense_passes.add_column_sums(self.kernel, weight, u, out, start, stop)
            return out

        return sum_ranges(part, self.shape[0], self.entries)

    def gram(
        self,
        weight: np.ndarray | None,
        extra: np.ndarray | None = None,
        rows: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> np.ndarray:
        columns = np.arange(self.shape[1]) if columns is None else columns
        size = len(columns)
        if size <= 2 * TILE:
            return self._product(columns, None, extra, weight, rows)
        # The extra columns ride on the last tile, which is the left factor wherever it appears.
        tiles = [slice(*ends) for ends in pairwise([*range(0, size, TILE), None])]
        out = np.empty((size + (0 if extra is None else extra.shape[1]),) * 2)

        def fill(pair: tuple[slice, slice]) -> None:
            right, left = pair
            appended = extra if left is tiles[-1] else None
            other = None if left is right else columns[right]
            block = self._product(columns[left], other, appended, weight, rows)
            out[left, right], out[right, left] = block, block.T

        parallel_map(fill, list(combinations_with_replacement(tiles, 2)))
        return out

    def cross_gram(self, weight: np.ndarray | None, new: np.ndarray, old: np.ndarray) -> np.ndarray:
        if not len(old):
            return self.gram(weight, columns=new)
        tiles = np.array_split(old, 1 + len(old) // (2 * TILE))
        blocks = [self._product(new, tile, None, weight, None) for tile in tiles]
        return np.hstack([*blocks, self.gram(weight, columns=new)])

    def gram_cost(self, columns: np.ndarray | None = None) -> float:
        size = self.shape[1] if columns is None else len(columns)
        return self.shape[0] * size * (1 + size / (2 * BLAS_SPEED))

    def take_cost(self, columns: np.ndarray) -> float:
        return 12 * self.column_entries(columns)

    def column_entries(self, columns: np.ndarray) -> int:
        return self.shape[0] * len(columns)

    def take_columns(self, columns: np.ndarray) -> "DenseStorage":
        if not self.kernel.by_rows and np.array_equal(columns, np.arange(self.shape[1])):
            return self
        out = aligned_lines(len(columns), self.shape[0], self.X.dtype)
        map_ranges(
            lambda start, stop: dense_passes.copy_columns(self.X, columns, out, start, stop),
            self.shape[0],
            4 * out.size,
        )
        return DenseStorage(
            out.T[: self.shape[0]], None if self.shift is None else self.shift[columns]
        )

    def take_rows(self, rows: np.ndarray | slice) -> "DenseStorage":
        return DenseStorage(self.X[rows], self.shift)

    def with_constant(self, value: float) -> "DenseStorage":
        return DenseStorage(np.hstack([self.X, np.full((len(self.X), 1), value, self.X.dtype)]))

    def by_rows(self, contiguous: bool = False) -> "DenseStorage":
        if self.kernel.by_rows or not contiguous:
            return self
        transposed = DenseStorage(self.X.T).take_columns(np.arange(self.shape[0]))
        return DenseStorage(transposed.X.T, self.shift)

    def values(self) -> np.ndarray:
        return np.asarray(self.X, float) if self.shift is None else self.X - self.shift

    def dense_values(self) -> np.ndarray:
        return self.values()

    def transposed(self) -> "DenseStorage":
        return DenseStorage((self.X if self.shift is None else self.values()).T)

    def keep_shift(self, columns: np.ndarray) -> "DenseStorage":
        if self.shift is None:
            return self
        return DenseStorage(self.X, self.shift * columns if columns.any() else None)

    def _product(
        self,
        left: np.ndarray,
        right: np.ndarray | None,
        extra: np.ndarray | None,
        weight: np.ndarray | None,
        rows: np.ndarray | None,
    ) -> np.ndarray:
        n_rows = self.shape[0] if rows is None else len(rows)
        other = len(left) / 2 if right is None else len(right)
        return sum_ranges(
            lambda start, stop: dense_passes.cross_products(
                self.kernel, left, right, extra, weight, rows, start, stop
            ),
            n_rows,
            n_rows * (len(left) + other + len(left) * other / BLAS_SPEED),
        )


def _has_contiguous_lines(X: np.ndarray) -> bool:
    """Whether X is a slice of a C- or Fortran-ordered array that skips nothing along its lines."""
    down, across = X.strides
    return across == X.itemsize or (down == X.itemsize and across >= len(X) * X.itemsize)
