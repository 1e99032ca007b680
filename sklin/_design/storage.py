"""What the linear models need from a way of storing X."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from sklin._kernels.linear.matrix import Matrix
from sklin._threads import map_ranges


class Storage(ABC):
    """The matrix X − shift, where the shift moves far-off columns near zero and is often None.

    Costs are in units of reading one stored value during a product.
    """

    shape: tuple[int, int]
    shift: np.ndarray | None
    entries: int  # stored values
    kernel: (
        Matrix  # its rows are X's after `by_rows`, and its lines are columns after `take_columns`
    )

    @property
    def block_rows(self) -> int:
        """How many rows to read at once, if they are to be read again from cache."""
        return min(max(2**14 * self.shape[0] // (1 + self.entries), 8), 256)

    @property
    def is_tall_array(self) -> bool:
        """Whether X is dense with ten rows a column or more. Fits make no copy of such an X."""
        n, p = self.shape
        return self.entries == n * p and n >= 10 * p

    def times(self, v: np.ndarray) -> np.ndarray:
        """The product with a C-ordered p × k matrix."""
        return self._kernel_times(v)

    def transposed_times(self, u: np.ndarray) -> np.ndarray:
        """The transpose's product with a C-ordered n × k matrix."""
        return self._kernel_transposed_times(u)

    @abstractmethod
    def shifted(self, weight: np.ndarray | None) -> "Storage":
        """This X, with a shift after which no weighted mean dwarfs its column's spread."""

    @abstractmethod
    def column_sums(self, weight: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Σ w x, Σ w x² and Σ u x for each column, as three rows, in one pass."""

    @abstractmethod
    def gram(
        self,
        weight: np.ndarray | None,
        extra: np.ndarray | None = None,
        rows: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> np.ndarray:
        """AᵀWA over `rows`, where A is `columns` followed by the n × k matrix `extra`."""

    @abstractmethod
    def cross_gram(self, weight: np.ndarray | None, new: np.ndarray, old: np.ndarray) -> np.ndarray:
        """The rows that the columns `new` add to the Gram matrix of the columns `old`."""

    @abstractmethod
    def gram_cost(self, columns: np.ndarray | None = None) -> float: ...

    @abstractmethod
    def take_cost(self, columns: np.ndarray) -> float: ...

    @abstractmethod
    def column_entries(self, columns: np.ndarray) -> int:
        """The stored values in these columns."""

    @abstractmethod
    def take_columns(self, columns: np.ndarray) -> "Storage":
        """These distinct columns, each contiguous: usually a copy."""

    @abstractmethod
    def take_rows(self, rows: np.ndarray | slice) -> "Storage":
        """These rows, with the same shift."""

    @abstractmethod
    def with_constant(self, value: float) -> "Storage":
        """A copy with one more column, all of this value. There must be no shift."""

    @abstractmethod
    def by_rows(self, contiguous: bool = False) -> "Storage":
        """This matrix with access to ranges of rows, and quick access to one if `contiguous`."""

    @abstractmethod
    def values(self) -> Any:
        """X − shift as a float64 array or SciPy matrix, which may be the caller's own."""

    @abstractmethod
    def dense_values(self) -> np.ndarray:
        """`values` as an array, for a small block."""

    @abstractmethod
    def transposed(self) -> "Storage":
        """The transpose of X − shift."""

    def keep_shift(self, columns: np.ndarray) -> "Storage":
        """This X, where only the columns marked True need keep their shift."""
        return self

    def _kernel_times(self, v: np.ndarray) -> np.ndarray:
        out = np.empty((self.kernel.n_rows, v.shape[1]))
        map_ranges(
            lambda start, stop: self.kernel.multiply(v, out, start, stop),
            len(out),
            self.entries * (1 + v.shape[1] // 4),
        )
        return out

    def _kernel_transposed_times(self, u: np.ndarray) -> np.ndarray:
        def product(start: int, stop: int) -> np.ndarray:
            out = np.zeros((self.kernel.n_columns, u.shape[1]))
            self.kernel.add_multiply_transposed(u, out, start, stop)
            return out

        return sum_ranges(product, len(u), self.entries * (1 + u.shape[1] // 4))


def sum_ranges(function: Callable[[int, int], np.ndarray], size: int, work: float) -> np.ndarray:
    """The sum of the fresh arrays that `function` returns for each thread's part of a range."""
    total, *others = map_ranges(function, size, work)
    for part in others:
        with np.errstate(all="ignore"):  # bad values are reported later
            total += part
    return total
