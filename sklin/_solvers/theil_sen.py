"""The two halves of Theil–Sen: fits to subsets of the rows, and their spatial median."""

from itertools import chain, combinations

import numpy as np

from sklin._design.storage import Storage
from sklin._kernels.linear.spatial_median import spatial_median
from sklin._kernels.linear.subsets import draw_subsets, fit_subsets
from sklin._threads import parallel_map

ROWS_PER_BATCH = 16384


def subset_fits(
    storage: Storage, y: np.ndarray, size: int, count: int, seed: int | None, intercept: bool
) -> np.ndarray:
    """A column of intercept and slopes for `count` random subsets, or for all without a seed."""
    n, p = storage.shape
    kernel, batch = storage.by_rows().kernel, 1 + ROWS_PER_BATCH // size
    out = np.empty((1 + p, count))
    if seed is None:
        every = chain.from_iterable(combinations(range(n), size))
        listed = np.fromiter(every, np.intp, count * size).reshape(count, size)

    def fit(start: int) -> None:
        stop = min(start + batch, count)
        subsets = listed[start:stop] if seed is None else draw_subsets(n, size, seed, start, stop)
        out[:, start:stop] = fit_subsets(kernel, y[:, None], None, subsets, intercept, True)[:, 0].T

    parallel_map(fit, range(0, count, batch), count * size * (p + 4) ** 2)
    return out


def median_fit(fits: np.ndarray, max_iter: int, tol: float) -> tuple[np.ndarray, int, bool]:
    """The spatial median of the columns, the steps taken, and whether they converged.

    It starts from the median of each coordinate, in units in which no square underflows.
    """
    middle = fits.shape[1] // 2
    ordered = np.partition(fits, middle)
    start = (ordered[:, middle] + ordered[:, : (fits.shape[1] + 1) // 2].max(1)) / 2
    offsets = np.subtract(fits, start[:, None], out=ordered)
    unit = max(offsets.max(), -offsets.min()) or 1.0
    offsets /= unit
    rounding = 1e-15 * np.abs(start).max() / unit
    step, n_iter, converged = spatial_median(offsets, max_iter, tol, rounding)
    return start + unit * step, n_iter, converged
