"""Random sample consensus (Fischler and Bolles, 1981): its stopping rules, and linear trials."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sklin._design.storage import Storage, sum_ranges
from sklin._kernels.linear.subsets import count_inliers, draw_subsets, fit_subsets
from sklin._threads import map_ranges

NO_INLIERS, INVALID_DATA, INVALID_MODEL = SKIPS = "no_inliers", "invalid_data", "invalid_model"
MAX_BATCH = 64


class Trial:
    """A fit to one subset. Its mask and score are worked out only if the search asks for them."""

    def __init__(
        self, n_inliers: int, mask: Callable[[], np.ndarray], score: Callable[[np.ndarray], float]
    ) -> None:
        self.n_inliers, self._mask, self._score = n_inliers, mask, score

    @cached_property
    def mask(self) -> np.ndarray:
        return self._mask()

    @cached_property
    def score(self) -> float:
        return self._score(self.mask)


class Limits(NamedTuple):
    max_trials: float
    max_skips: float
    n_inliers: float
    score: float
    probability: float


def search(
    trials: Iterator[Trial | str], limits: Limits, n_rows: int, size: int
) -> tuple[Trial | None, int, Counter[str]]:
    """The best trial, the number made, and how many were skipped for each reason in `SKIPS`.

    The best has the most inliers, and among equals the highest score on them.
    """
    best, n_trials, max_trials = None, 0, limits.max_trials
    skips: Counter[str] = Counter()
    while n_trials < max_trials and skips.total() <= limits.max_skips:
        n_trials += 1
        trial = next(trials)
        if isinstance(trial, str) or not trial.n_inliers:
            skips[trial if isinstance(trial, str) else NO_INLIERS] += 1
            continue
        if best is not None and (
            trial.n_inliers < best.n_inliers
            or (trial.n_inliers == best.n_inliers and trial.score < best.score)
        ):
            continue
        best = trial
        clean = (best.n_inliers / n_rows) ** size
        max_trials = min(max_trials, trials_needed(clean, limits.probability))
        if best.n_inliers >= limits.n_inliers or (
            limits.score < math.inf and best.score >= limits.score
        ):
            break
    return best, n_trials, skips


def trials_needed(clean: float, probability: float) -> float:
    """To draw a subset of inliers with that probability, if the share `clean` of them are."""
    if probability == 0 or clean == 1:
        return 1
    if probability == 1 or clean == 0:
        return math.inf
    return math.log1p(-probability) / math.log1p(-clean)


def subset_batches(n_rows: int, size: int, seed: int) -> Iterator[np.ndarray]:
    """Random subsets without end, in batches that start small since the search may end early."""
    start = 0
    while True:
        stop = start + min(max(4, start), MAX_BATCH, 1 + 2**20 // size)
        yield draw_subsets(n_rows, size, seed, start, stop)
        start = stop


class LinearTrials:
    """Least-squares trials, a batch of which share one pass over X. y is n × k."""

    def __init__(
        self,
        storage: Storage,
        y: np.ndarray,
        weight: np.ndarray | None,
        intercept: bool,
        squared: bool,
        threshold: float,
    ) -> None:
        self.storage, self.y, self.weight, self.intercept = storage.by_rows(), y, weight, intercept
        self.squared, self.threshold = squared, threshold

    def __call__(self, batches: Iterator[np.ndarray]) -> Iterator[Trial]:
        for subsets in batches:
            fits = self._fit(subsets)
            for fit, count in zip(fits, self._count(fits).tolist()):
                yield Trial(int(count), partial(self._mask, fit), partial(self._score, fit))

    def _fit(self, subsets: np.ndarray) -> np.ndarray:
        def part(start: int, stop: int) -> np.ndarray:
            kernel = self.storage.kernel
            return fit_subsets(
                kernel, self.y, self.weight, subsets[start:stop], self.intercept, False
            )

        work = subsets.size * self.storage.shape[1] ** 2 / 2
        return np.concatenate(map_ranges(part, len(subsets), work))

    def _count(self, fits: np.ndarray) -> np.ndarray:
        table = np.ascontiguousarray(fits.T).reshape(fits.shape[2], -1)
        count = partial(
            count_inliers,
            self.storage.kernel,
            self.y,
            table[1:],
            table[0],
            self.squared,
            self.threshold,
        )
        return sum_ranges(
            count, len(self.y), table.shape[1] * (self.storage.entries / 8 + len(self.y))
        )

    def _predict(self, fit: np.ndarray) -> np.ndarray:
        return self.storage.times(np.ascontiguousarray(fit[:, 1:].T)) + fit[:, 0]

    def _mask(self, fit: np.ndarray) -> np.ndarray:
        return row_errors(self.y, self._predict(fit), self.squared) <= self.threshold

    def _score(self, fit: np.ndarray, mask: np.ndarray) -> float:
        """R² on the inliers. Ties are frequent, and `r2_score` costs more than their trials."""
        y = self.y[mask]
        errors = ((y - self._predict(fit)[mask]) ** 2).sum(0)
        squares = ((y - y.mean(0)) ** 2).sum(0) if len(y) else errors
        return 1 - float(
            np.divide(errors, squares, out=1.0 * (errors > 0), where=squares > 0).mean()
        )


def row_errors(y: np.ndarray, predicted: np.ndarray, squared: bool) -> np.ndarray:
    """Each row's absolute or squared error, summed over its targets."""
    errors = np.abs(y.reshape(len(y), -1) - np.reshape(predicted, (len(y), -1)))
    return (errors * errors if squared else errors).sum(1)
