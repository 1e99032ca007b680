"""X as a canonical CSR or CSC matrix, read in place and never made dense."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sklin._design.storage import Storage, sum_ranges
from sklin._kernels.linear import compressed_passes
from sklin._kernels.linear.compressed import Compressed
from sklin._threads import map_ranges, parallel_map


class SparseStorage(Storage):
    """The arrays of a compressed matrix, with any shift already subtracted from them."""

    kernel: Compressed

    def __init__(
        self,
        arrays: tuple[np.ndarray, np.ndarray, np.ndarray],
        shape: tuple[int, int],
        is_csr: bool,
        shift: np.ndarray | None = None,
    ) -> None:
        self.data = arrays[0]
        self.indices = np.ascontiguousarray(arrays[1], np.int32)
        self.starts = np.ascontiguousarray(arrays[2], np.int64)
        self.shape, self.is_csr, self.shift, self.entries = shape, is_csr, shift, len(self.data)
        self.kernel = Compressed(self.data, self.indices, self.starts, shape[is_csr])

    @classmethod
    def of(cls, X: Any, shift: np.ndarray | None = None) -> "SparseStorage":
        return cls((X.data, X.indices, X.indptr), X.shape, X.format == "csr", shift)

    @property
    def block_rows(self) -> int:
        # Two long vectors, read at random, would evict each other between short blocks.
        return super().block_rows * (16 if self.shape[1] > 2**14 else 1)

    def times(self, v: np.ndarray) -> np.ndarray:
        return self._kernel_times(v) if self.is_csr else self._kernel_transposed_times(v)

    def transposed_times(self, u: np.ndarray) -> np.ndarray:
        return self._kernel_transposed_times(u) if self.is_csr else self._kernel_times(u)

    def shifted(self, weight: np.ndarray | None) -> "SparseStorage":
        """Centre the columns whose mean is over ten standard deviations.

        Such a column is non-zero on 99% of the weight, so filling it in costs next to nothing.
        """
        n_rows = self.shape[0]
        weight = np.ones(n_rows) if weight is None else weight
        sums, squares, _ = self.column_sums(weight, weight)
        with np.errstate(all="ignore"):
            means = sums / weight.sum()
            far = np.flatnonzero(np.isfinite(squares) & (sums * means > 0.99 * squares))
        if not len(far):
            return self
        shift = np.zeros(self.shape[1])
        shift[far] = means[far]
        ones = sp.csr_array(np.ones((n_rows, 1)))
        centred = self.values() - (ones @ sp.csr_array(shift[None])).sorted_indices()
        return self.of(centred, shift)

    def column_sums(self, weight: np.ndarray, u: np.ndarray) -> np.ndarray:
        def part(start: int, stop: int) -> np.ndarray:
            out = np.zeros((self.shape[1], 3))
            compressed_passes.add_column_sums(self.kernel, self.is_csr, weight, u, out, start, stop)
            return out

        return sum_ranges(part, self.kernel.n_rows, 2 * self.entries).T.copy()

    def gram(
        self,
        weight: np.ndarray | None,
        extra: np.ndarray | None = None,
        rows: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> np.ndarray:
        columns = np.arange(self.shape[1]) if columns is None else columns
        return self._gram_rows(columns, 0, weight, extra, rows)

    def cross_gram(self, weight: np.ndarray | None, new: np.ndarray, old: np.ndarray) -> np.ndarray:
        return self._gram_rows(np.concatenate([old, new]), len(old), weight, None, None)

    def gram_cost(self, columns: np.ndarray | None = None) -> float:
        size = self.shape[1] if columns is None else len(columns)
        entries = self.entries if columns is None else self.column_entries(columns)
        return entries * (2 + entries / self.shape[0]) + 4 * size**2

    def take_cost(self, columns: np.ndarray) -> float:
        return self.is_csr * self.entries + 4 * self.column_entries(columns)

    def column_entries(self, columns: np.ndarray) -> int:
        if self.is_csr:
            return sum(int(counts[columns].sum()) for _, _, counts in self._index_counts)
        return int((self.starts[columns + 1] - self.starts[columns]).sum())

    def take_columns(self, columns: np.ndarray) -> "SparseStorage":
        shift = None if self.shift is None else self.shift[columns]
        if self.is_csr:
            return SparseStorage(
                self._transpose(columns), (self.shape[0], len(columns)), False, shift
            )
        return self.of(self._scipy[:, columns], shift)

    def take_rows(self, rows: np.ndarray | slice) -> "SparseStorage":
        return self.of(self.by_rows()._scipy[rows], self.shift)

    def with_constant(self, value: float) -> "SparseStorage":
        column = type(self._scipy)(np.full((self.shape[0], 1), value, self.data.dtype))
        return self.of(sp.hstack([self._scipy, column], self._scipy.format))

    def by_rows(self, contiguous: bool = False) -> "SparseStorage":
        return self if self.is_csr else self._as_csr

    def values(self) -> Any:
        return self._scipy.astype(float, copy=False)

    def dense_values(self) -> np.ndarray:
        return self.values().toarray()

    def transposed(self) -> "SparseStorage":
        arrays = self.data, self.indices, self.starts
        return SparseStorage(arrays, self.shape[::-1], not self.is_csr)

    def _gram_rows(
        self,
        columns: np.ndarray,
        n_old: int,
        weight: np.ndarray | None,
        extra: np.ndarray | None,
        rows: np.ndarray | None,
    ) -> np.ndarray:
        size = len(columns)
        if not self.is_csr and size < self.shape[1]:
            return self.take_columns(columns)._gram_rows(
                np.arange(size), n_old, weight, extra, rows
            )
        kernel, slots = self.by_rows().kernel, _slots(columns, self.shape[1])
        # Each thread fills a matrix of its own, which is worth it only beside a larger X.
        work = 4 * self.entries if (size - n_old) * size < self.entries else 0
        return sum_ranges(
            lambda start, stop: compressed_passes.gram_rows(
                kernel, slots, size, n_old, extra, weight, rows, start, stop
            ),
            self.shape[0] if rows is None else len(rows),
            work,
        )

    @cached_property
    def _as_csr(self) -> "SparseStorage":
        return SparseStorage(
            self._transpose(np.arange(self.shape[0])), self.shape, True, self.shift
        )

    @cached_property
    def _scipy(self) -> Any:
        # SciPy would widen every index to match 64-bit offsets.
        starts = self.starts.astype(np.int32) if self.entries < 2**31 else self.starts
        container = sp.csr_array if self.is_csr else sp.csc_array
        return container((self.data, self.indices, starts), self.shape)

    @cached_property
    def _index_counts(self) -> list[tuple[int, int, np.ndarray]]:
        """For each thread's range of lines, how often each index occurs."""

        def count(start: int, stop: int) -> tuple[int, int, np.ndarray]:
            indices = self.indices[self.starts[start] : self.starts[stop]]
            return start, stop, compressed_passes.count_indices(indices, self.kernel.n_columns)

        return map_ranges(count, self.kernel.n_rows, 2 * self.entries)

    def _transpose(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arrays of the other compressed form, with the lines `kept` alone."""
        slots = _slots(kept, self.kernel.n_columns)
        counts = np.array([counts[kept] for _, _, counts in self._index_counts])
        starts = np.concatenate([[0], counts.sum(0).cumsum()])
        cursors = starts[:-1] + counts.cumsum(0) - counts
        data, indices = np.empty(starts[-1], self.data.dtype), np.empty(starts[-1], np.int32)

        def fill(part: int) -> None:
            start, stop, _ = self._index_counts[part]
            compressed_passes.transpose_lines(
                self.kernel, slots, cursors[part], data, indices, start, stop
            )

        parallel_map(fill, range(len(counts)))
        return data, indices, starts


def _slots(chosen: np.ndarray, size: int) -> np.ndarray:
    """For each index below `size`, its place among the chosen ones, or −1."""
    slots = np.full(size, -1, np.int32)
    slots[chosen] = np.arange(len(chosen))
    return slots
