"""X with sample weights and centring, both implicit, whatever its storage."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sklin._design.compaction import compact
from sklin._design.dense import DenseStorage
from sklin._design.moments import Moments, refuse_overflow
from sklin._design.sparse import SparseStorage
from sklin._design.storage import Storage
from sklin._kernels.linear import centring


def store(X: Any) -> Storage:
    return DenseStorage(X) if isinstance(X, np.ndarray) else SparseStorage.of(X)


class Design:
    """A = X − 1 meanᵀ under weights W. Without centring, the mean counts as zero.

    The mean is kept in two parts: the storage's `shift`, subtracted as X is read, and the small
    remainder `drift`, subtracted from the products. So a timestamp loses no digits, and a sparse
    matrix stays sparse.

    X is checked on the first pass that sums its squares. If they are not finite, `diagnose` gets
    the chance to say why.
    """

    def __init__(
        self,
        storage: Storage,
        weight: np.ndarray | None,
        centred: bool,
        diagnose: Callable[[], None] = lambda: None,
    ) -> None:
        self.storage, self.weight, self.centred, self.diagnose = storage, weight, centred, diagnose
        self.shape = storage.shape
        self.total_weight = float(self.shape[0] if weight is None else weight.sum())
        self._statistics: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        weight: np.ndarray | None = None,
        centred: bool = False,
        diagnose: Callable[[], None] = lambda: None,
    ) -> "Design":
        storage = store(X)
        return cls(storage.shifted(weight) if centred else storage, weight, centred, diagnose)

    @property
    def drift(self) -> np.ndarray:
        """The weighted column means of the storage."""
        return self._summary()[0] if self.centred else np.zeros(self.shape[1])

    @property
    def mean(self) -> np.ndarray:
        return self.drift if self.storage.shift is None else self.storage.shift + self.drift

    @property
    def square_norms(self) -> np.ndarray:
        """The diagonal of AᵀWA: exactly zero for a column that centring removes."""
        return self._summary()[1]

    def matvec(self, v: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Av, or A[:, columns] v, for a vector or a matrix."""
        if columns is not None:
            if self.storage.take_cost(columns) < self.storage.entries:
                return self.take_columns(columns).matvec(v)
            given, v = v, np.zeros((self.shape[1], *v.shape[1:]))
            v[columns] = given
        product = self.storage.times(_as_matrix(v))
        if self.centred:
            product -= self.drift @ v
        return product[:, 0] if v.ndim == 1 else product

    def rmatvec(self, u: np.ndarray) -> np.ndarray:
        """Aᵀu, without weights, for a vector or an n × k matrix.

        With one vector, the same pass finds the means and norms if they are not yet known.
        """
        vectors = _as_matrix(u)
        if self._statistics is None and vectors.shape[1] == 1:
            product = self._summarise(vectors[:, 0])[:, None]
        else:
            product = self.storage.transposed_times(vectors)
        if self.centred:
            product -= self.drift[:, None] * vectors.sum(0)
        return product[:, 0] if u.ndim == 1 else product

    def weighted(self, u: np.ndarray) -> np.ndarray:
        """Wu, for a vector or an n × k matrix."""
        if self.weight is None:
            return u
        return u * (self.weight if u.ndim == 1 else self.weight[:, None])

    def centre_targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The n × k targets less their means, and the means. A constant becomes exactly zero."""
        if not self.centred:
            return y, np.zeros(y.shape[1])
        return centring.centre_targets(np.ascontiguousarray(y), self.weight, self.total_weight)

    def moments(
        self,
        y: np.ndarray | None = None,
        origin: np.ndarray | None = None,
        rows: np.ndarray | None = None,
    ) -> Moments:
        """The sums of squares and products of X and the n × k targets `y`, in one pass.

        `y` and `origin` are what `centre_targets` returns. Moments of separate `rows` add up.
        """
        extra = np.ones((self.shape[0], 1 if y is None else 1 + y.shape[1]))
        if y is not None:
            extra[:, 1:] = y
        sums = self.storage.gram(self.weight, extra, rows)
        refuse_overflow(sums.diagonal(), self.shape[1], self.diagnose)
        return Moments(sums, self.shape[1], self.centred, self.storage.shift, origin)

    def extend_gram(
        self, gram: np.ndarray, kept: np.ndarray, old: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        """AᵀWA for the columns `old` then `new`. The old are at positions `kept` of `gram`."""
        added = (
            self.storage.cross_gram(self.weight, new, old) if len(new) else np.empty((0, len(old)))
        )
        drift = self.drift[np.concatenate([old, new])]
        return centring.extend_gram(gram, kept, added, drift, self.total_weight)

    def reweighted(self, weight: np.ndarray | None) -> "Design":
        """The same X, centred for other weights, such as those of a Newton step."""
        return Design(self.storage, weight, self.centred, self.diagnose)

    def compacted(self) -> "Design":
        """This design, compressed if that makes it far smaller. Worth it before many passes."""
        storage = compact(self.storage, self.weight, self.centred)
        if storage is self.storage:
            return self
        return Design(storage, self.weight, self.centred, self.diagnose)

    def take_columns(self, columns: np.ndarray) -> "Design":
        """A copy of these distinct columns, each contiguous."""
        part = Design(self.storage.take_columns(columns), self.weight, self.centred, self.diagnose)
        if self._statistics is not None:
            part._statistics = self._statistics[0][columns], self._statistics[1][columns]
        return part

    def take_rows(self, rows: np.ndarray | slice) -> "Design":
        """These rows, centred on their own means."""
        weight = None if self.weight is None else np.ascontiguousarray(self.weight[rows])
        return Design(self.storage.take_rows(rows), weight, self.centred, self.diagnose)

    def refuse_underflow(self) -> None:
        """Refuse a column whose squares vanish although it varies. A penalised fit rightly takes
        it for a constant, so only fits with next to no penalty need ask."""
        faint = np.flatnonzero(self.square_norms < 1e-290)
        if len(faint):
            probe = self.weighted(np.random.default_rng(0).random((self.shape[0], 1)))
            storage = self.storage.take_columns(faint)
            size = np.abs(storage.transposed_times(probe)[:, 0]) / self.total_weight
            if (tiny := faint[(size > 0) & (size < 1e-145)]).size:
                raise ValueError(f"Column {tiny[0]} of X is below 1e-145 in size. Rescale it.")

    def _summary(self) -> tuple[np.ndarray, np.ndarray]:
        if self._statistics is None:
            self._summarise(None)
        assert self._statistics is not None
        return self._statistics

    def _summarise(self, u: np.ndarray | None) -> np.ndarray:
        """Find the means and norms, and return the storage's product with u."""
        weight = np.ones(self.shape[0]) if self.weight is None else self.weight
        sums, squares, product = self.storage.column_sums(weight, weight if u is None else u)
        refuse_overflow(squares, self.shape[1], self.diagnose)
        drift = sums / self.total_weight if self.centred else np.zeros_like(sums)
        self._statistics = drift, centring.centre_squares(squares, sums, drift)
        return product


def _as_matrix(v: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(v, float).reshape(len(v), -1)
