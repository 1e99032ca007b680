"""Dense tables that are sparse in all but storage: dummies and counts, even standardised."""

import numpy as np

from sklin._design.dense import DenseStorage
from sklin._design.sparse import SparseStorage
from sklin._design.storage import Storage
from sklin._kernels.linear.dense_passes import compress_lines
from sklin._threads import map_ranges

# The largest share of unusual values at which compressing pays, and takes little memory.
MAX_DENSITY = 0.08
SAMPLE = 9


def compact(storage: Storage, weight: np.ndarray | None, centred: bool) -> Storage:
    """The matrix in compressed form, if nearly all of each column is one value; or else as it is.

    With centring, that value becomes the shift. Without, it must be zero. The sample's median
    finds it, and is a good shift for any other column too.
    """
    n_rows, n_columns = storage.shape
    if not isinstance(storage, DenseStorage) or n_rows * n_columns < 2**16:
        return storage
    positions = (np.arange(SAMPLE) + 0.5) / SAMPLE
    if weight is None:
        sample = storage.X[(positions * n_rows).astype(int)]
    else:
        passed = weight.cumsum()
        sample = storage.X[passed.searchsorted(positions * passed[-1])]
    if np.mean(sample[1:] != sample[:-1] if centred else sample != 0) > MAX_DENSITY:
        return storage
    shift = np.sort(sample, axis=0)[SAMPLE // 2].astype(float) if centred else None
    kernel = DenseStorage(storage.X, shift).kernel
    n_lines, length = storage.shape if kernel.by_rows else storage.shape[::-1]
    sizes = np.zeros(n_lines + 1, np.int64)
    overflowed = []

    def compress(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        room = int(2 * MAX_DENSITY * (stop - start) * length) + 2048
        values, indices = np.empty(room), np.empty(room, np.int32)
        count = compress_lines(kernel, values, indices, sizes[1:], start, stop)
        overflowed.append(count < 0)
        return values[:count], indices[:count]

    parts = map_ranges(compress, n_lines, storage.entries)
    if any(overflowed):
        return storage
    values, indices = map(np.concatenate, zip(*parts))
    return SparseStorage((values, indices, sizes.cumsum()), storage.shape, kernel.by_rows, shift)
