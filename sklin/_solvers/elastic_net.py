"""The path routine that every squared-loss L1 fit shares, single fits included.

It minimises ½‖b − Aw‖²_W / ΣW + penalty(w) for each of a sequence of strengths.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklin._design.moments import Moments
from sklin._design.regression import Regression
from sklin._kernels.linear.descent import descend
from sklin._kernels.linear.quadratic import GramQuadratic
from sklin._solvers.penalty import Penalty
from sklin._solvers.working_set import Control, WorkingSet
from sklin._threads import checkpoint

# Penalties whose solutions are checked together, since a pass over X serves eight vectors for
# not much more than the price of one. They may span this ratio of strengths at most.
BATCH, BATCH_SPAN = 8, 0.65
# The relative gap asked of a working set that is still far from complete.
ROUGH_TOL = 0.1
# Blocks that pull with this share of what it takes to enter are admitted ahead of need.
NEAR = 0.9


class Path(NamedTuple):
    coefs: np.ndarray  # n_strengths × p × n_tasks
    n_iter: np.ndarray
    gaps: np.ndarray
    shortfalls: np.ndarray  # each gap over its target: above 1 if it did not converge


def largest_strength(problem: Moments | Regression, penalty: Penalty) -> float:
    """The smallest l1 at which every penalised block is zero."""
    pulls, factors = problem.correlation, penalty.l1_factors
    if factors is not None and not factors.all():
        if not factors.any():
            return 0.0
        # No pull exceeds ‖A‖‖b‖, so at this strength only the unpenalised blocks are fitted.
        bound = math.sqrt(problem.square_norms.sum()) * math.sqrt(problem.target_squares.sum())
        strengths = np.array([[bound / factors[factors > 0].min() / problem.total_weight, 0]])
        pulls = problem.pulls(
            solve_path(problem, strengths, penalty, Control(1e-10, 1000)).coefs[0]
        )
    entry = penalty.entry_strengths(pulls)
    return float(entry[entry < np.inf].max()) / problem.total_weight


def solve_path(
    problem: Moments | Regression,
    strengths: np.ndarray,
    penalty: Penalty,
    control: Control,
    start: np.ndarray | None = None,
    tasks: slice = slice(None),
    advance: Callable[[int], None] | None = None,
) -> Path:
    """Solve for each row (l1, l2) of `strengths` in turn, from the p × n_tasks point `start`.

    The targets in `tasks` are fitted jointly, sharing their zeros. `advance` is told of the rows
    as they are solved.
    """
    correlation = problem.correlation[:, tasks]
    coefs, reports = np.zeros((len(strengths), *correlation.shape)), np.zeros((len(strengths), 3))
    if start is not None:
        coefs[0] = start
    strengths = strengths * problem.total_weight
    if isinstance(problem, Moments):
        _descend_on_gram(problem, tasks, strengths, penalty, control, coefs, reports, advance)
    else:
        working_set = WorkingSet(problem, penalty, tasks, control)
        _GrowingSearch(working_set, strengths, control, coefs, reports).run(advance)
    return Path(
        coefs, reports[:, 0].astype(int), reports[:, 1] / problem.total_weight, reports[:, 2]
    )


def _descend_on_gram(
    problem: Moments,
    tasks: slice,
    strengths: np.ndarray,
    penalty: Penalty,
    control: Control,
    coefs: np.ndarray,
    reports: np.ndarray,
    advance: Callable[[int], None] | None,
) -> None:
    gram, norms, correlation = problem.gram, problem.square_norms, problem.correlation[:, tasks]
    blocks, ordered = None, coefs
    if penalty.groups is not None:
        blocks = np.arange(penalty.groups.max() + 1)
        order = penalty.columns(blocks)
        gram, norms, correlation = gram[np.ix_(order, order)], norms[order], correlation[order]
        ordered = coefs.take(order, 1)
    quadratic = GramQuadratic(gram, norms, correlation, problem.target_squares[tasks].sum())
    point = penalty.iterate(quadratic, blocks)
    size = BATCH if advance else len(strengths)
    for first in range(0, len(strengths), size):
        descend(
            point, strengths[: first + size], ordered, reports, first, 1,
            control.tol, control.max_iter, math.inf, control.seed,
        )  # fmt: skip
        if advance:
            advance(min(size, len(strengths) - first))
    if blocks is not None:
        coefs[:, order] = ordered


class _GrowingSearch:
    """Solve on a working set, look for outside blocks that break optimality, and admit them.

    With none in breach, the working set's duality gap is that of the whole problem. Checking a
    batch of strengths in one pass follows Qian et al. (2020).
    """

    def __init__(
        self,
        working_set: WorkingSet,
        strengths: np.ndarray,
        control: Control,
        coefs: np.ndarray,
        reports: np.ndarray,
    ) -> None:
        self.working_set, self.penalty, self.control = working_set, working_set.penalty, control
        self.strengths, self.coefs, self.reports = strengths, coefs, reports
        self.solved, self.guessed = 0, 1  # rows of `coefs` that are final, and that are not blank
        # So many columns cost about as much to solve on as the passes of one more round.
        n, p = working_set.design.shape
        self.least_growth = max(32, min(n // 2, max(p // 20, math.isqrt(40 * p))))
        storage = working_set.design.storage
        if storage.is_tall_array and storage.gram_cost() <= 32 * storage.entries:
            self.least_growth = p  # a Gram matrix is quicker made at once than in pieces
        # For each block, the l1 below which it wants to enter, and whether it is in use.
        self.entry = self.penalty.entry_strengths(working_set.correlation)
        self.in_use = self.penalty.norms(coefs[0]) > 0
        self.block_size = p / len(self.entry)  # on average

    def run(self, advance: Callable[[int], None] | None) -> None:
        if self.in_use.any():
            self.working_set.choose(np.flatnonzero(self.in_use))
            start = self.coefs[:1, self.working_set.columns]
            self.entry = self.penalty.entry_strengths(self.working_set.pulls(start))[:, 0]
        stalled = False
        while (row := self.solved) < len(self.strengths):
            checkpoint()
            l1 = self.strengths[row : row + BATCH, 0]
            size = max(1, int((l1 > BATCH_SPAN * l1[0]).sum()))
            settled = self.admit(l1[0], l1[size - 1], size) or stalled
            tol = self.control.tol if settled else max(self.control.tol, ROUGH_TOL)
            resumed, sweeps = row < self.guessed, self.reports[row, 0]
            points = self.solve(row + (size if settled else 1), tol)
            # A point that stays put beside its worst outside blocks needs no further ones.
            stalled = resumed and self.reports[row, 0] == sweeps
            self.check(points, tol == self.control.tol, stalled)
            stalled &= self.solved == row
            if advance:
                advance(self.solved - row)

    def admit(self, first_l1: float, last_l1: float, n_penalties: int) -> bool:
        """Renew the working set. Returns whether it is likely to need no more for `first_l1`."""
        self.in_use |= self.entry == np.inf
        n_used = int(np.count_nonzero(self.in_use))
        entry = np.where(self.in_use, -1, self.entry)
        least = math.ceil((300 if n_penalties > 1 else self.least_growth) / self.block_size)
        if n_penalties > 1:  # along a path the support grows gently
            room = max(least, n_used // 2)
        elif n_used > 0.85 * len(self.working_set.blocks):  # nearly all that were offered are used
            most = int(self.working_set.design.shape[0] / self.block_size)  # rarely more are
            room = max(least, n_used, min(3 * n_used, most))
        else:
            room = max(least, n_used)
        candidates = np.flatnonzero(entry >= NEAR * last_l1)
        if len(candidates) > room or not (len(candidates) or n_used):
            candidates = np.argpartition(-entry, min(room, len(entry) - 1))[:room]
        chosen = self.in_use.copy()
        chosen[candidates] = True
        # Leaving out a few blocks saves little, and risks another round to fetch them.
        size, held = np.count_nonzero(chosen), self.working_set.blocks
        if size > 0.8 * len(chosen):
            chosen[:] = True
        elif n_penalties == 1 and np.count_nonzero(~chosen[held]) < size / 8:
            chosen[held] = True
        self.working_set.choose(np.flatnonzero(chosen), n_penalties, self.reports[self.solved, 0])
        n_breaches = int(np.count_nonzero(entry > first_l1))
        return bool(chosen.all()) or n_breaches <= (
            room if n_penalties > 1 else max(8 / self.block_size, n_used // 8)
        )

    def solve(self, stop: int, tol: float) -> np.ndarray:
        """Descend on the working set up to row `stop`, and return the new points on its columns."""
        held, control = self.working_set, self.control
        base = max(self.solved - 2, 0)  # two finished rows give the path's direction
        coefs = self.coefs[base:stop].take(held.columns, 1)
        strengths, reports = self.strengths[base:stop], self.reports[base:stop]
        row, guessed = self.solved - base, self.guessed - base
        while True:
            point = self.penalty.iterate(held.quadratic(), held.blocks)
            row, _ = descend(
                point, strengths, coefs, reports, row, guessed,
                tol, control.max_iter, held.max_work, control.seed,
            )  # fmt: skip
            if row == len(coefs):
                break
            held.use_gram()
            guessed = max(guessed, row + 1)
        coefs = coefs[self.solved - base :]
        self.coefs[self.solved : min(stop, self.guessed)] = 0
        self.coefs[self.solved : stop, held.columns] = coefs
        self.guessed = max(self.guessed, stop)
        return coefs

    def check(self, points: np.ndarray, precise: bool, first_is_final: bool) -> None:
        """Accept the leading points that no outside block objects to."""
        held, row = self.working_set, self.solved
        if precise and len(held.blocks) == len(self.entry):
            self.solved += len(points)
            self.in_use[:] = True
            return
        entry = self.penalty.entry_strengths(held.pulls(points))
        breaches = entry > self.strengths[row : row + len(points), 0]
        breaches[held.blocks] = False
        failed = np.arange(len(points) + 1) == len(points)
        failed[np.flatnonzero(breaches) % len(points)] = True
        failed[0] &= not first_is_final
        self.solved += int(failed.argmax()) if precise else 0
        latest = min(self.solved - row, len(points) - 1)
        self.entry = entry[:, latest].copy()
        self.in_use = self.penalty.norms(self.coefs[row + latest]) > 0
