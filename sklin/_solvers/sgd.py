"""Stochastic gradient descent for one model or one a class: their state, threads and divergence."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sklin._design.storage import Storage
from sklin._kernels.linear.sgd import LOSSES, Run
from sklin._threads import parallel_map, threads_for

# The columns of `State.memory`, in the order of the kernel's `Memory`. Saved models hold them.
INTERCEPT, MEAN_INTERCEPT, AVERAGED = range(3)
MEMORY_SIZE = 6
LANES = 4  # values in a vector register
FEW_STEPS = 64  # so few targets do not show how large the others are
QUADRATIC = (LOSSES["squared_error"], LOSSES["squared_epsilon_insensitive"])


class Recipe(NamedTuple):
    """What a step does. The order of the fields is the kernel's."""

    loss: int
    epsilon: float
    schedule: int
    eta0: float
    power_t: float
    alpha: float  # sets the "optimal" schedule
    l1: float
    l2: float
    intercept: bool
    intercept_pull: float  # the objective has this times the intercept
    average_from: float  # the first step that is averaged, or zero for none


class Plan(NamedTuple):
    """How the epochs go. The fields are the arguments of `Run.train`."""

    seed: int | None
    max_epochs: int = 1
    tol: float | None = None
    patience: int = 1
    held_out: np.ndarray | None = None
    report: Callable[[int, int, float], None] | None = None


class Examples(NamedTuple):
    storage: Storage
    y: np.ndarray  # targets, or the classes' numbers as floats
    weight: np.ndarray | None
    labels: Sequence[tuple[int, float]] | None  # each model's class and its weight, if classes


class State(NamedTuple):
    """A row for each model."""

    slopes: np.ndarray
    means: np.ndarray | None
    memory: np.ndarray


def train(examples: Examples, recipe: Recipe, plan: Plan, t: float, state: State) -> int | None:
    """Advance `state` in place from step `t`. Returns the epochs made, or None on divergence.

    All models see the rows in one order, so how they are grouped changes no result.
    """
    storage, y, weight, labels = examples
    kernel, k = storage.by_rows(contiguous=True).kernel, len(state.slopes)
    threads = min(k, threads_for(k * storage.entries * plan.max_epochs)) if k > 1 else 1
    # With sparse rows, one cache line then serves a feature's weights in several models.
    n, p = storage.shape
    interleave = k > threads and 8 * p < storage.entries < n * p and (k + LANES) * p < 2**31
    if plan.report is not None or not (threads > 1 or interleave):
        run = Run(kernel, y, weight, recipe, t, *state, labels)
        epochs = run.train(*plan)
        exploded = labels is None and _exploded(run, y, recipe, epochs)
        return epochs if run.finite and not exploded else None

    def train_group(group: int) -> int:
        assert labels is not None
        own = slice(k * group // threads, k * (group + 1) // threads)
        arrange = _interleaved if interleave else np.copy
        slopes, memory = arrange(state.slopes[own]), state.memory[own].copy()
        means = None if state.means is None else arrange(state.means[own])
        run = Run(kernel, y, weight, recipe, t, slopes, means, memory, labels[own])
        epochs = run.train(*plan)
        for whole, part in zip(state, (slopes, means, memory)):
            if whole is not None:
                whole[own] = part
        return epochs if run.finite else 0

    counts = parallel_map(train_group, range(threads))
    return max(counts) if all(counts) else None


def _interleaved(rows: np.ndarray) -> np.ndarray:
    """A copy in which each column's values are adjacent, and fill whole registers."""
    k, p = rows.shape
    table = np.zeros((p, k + -k % LANES))
    table[:, :k] = rows.T
    return table[:, :k].T


def _exploded(run: Run, y: np.ndarray, recipe: Recipe, epochs: int) -> bool:
    """Whether a regression ended with errors out of all bounds, or a thousand times its targets.

    An early blow-up dies away as the steps shorten. A classifier's is harmless, since only the
    signs of its scores matter.
    """
    if run.clipped or recipe.loss not in QUADRATIC or epochs * len(y) < FEW_STEPS:
        return run.clipped
    return 0 < 1e3 * max(y.max(), -y.min()) < run.last_loss**0.5
