"""Growing a binary tree on several threads, with a result that does not depend on them.

Threads share the features of a node that dwarfs the others, and otherwise take whole subtrees.
"""

import heapq
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from sklin._design import Matrix
from sklin._design.bins import InfinityFound, quantile_bins
from sklin._design.tree_table import parts_for, training_table
from sklin._kernels.tree.growth import Bud, Growth, Worker
from sklin._threads import parallel_map, threads_for

# Positions and ranks have 30 bits, and a tree has up to twice as many nodes as rows.
MOST_ROWS = 2**30 - 2
WORK_A_VALUE = 6  # in one pass over a node, in the units of `threads_for`
LEVELS_AHEAD = 4  # a guess at how many passes a subtree is worth
LEAST_SHARED_COST = 5000  # below it, even asking for threads is too slow


class Rules(NamedTuple):
    """How a tree is grown. Counts are absolute, and a limit that does not apply is large."""

    criterion: str
    quantile: float
    random_cuts: bool
    max_features: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    max_leaf_nodes: int | None
    max_bins: int | None
    monotonic: np.ndarray | None  # int8
    seed: int


def grow(
    X: Matrix,
    y: np.ndarray,
    weight: np.ndarray | None,
    n_classes: int,
    n_levels: np.ndarray,
    rules: Rules,
) -> dict[str, np.ndarray]:
    """The arrays of a `Tree`.

    `y` has a column for each output, of class numbers below `n_classes` unless that is zero.
    `n_levels` is positive for the nominal features, whose values in X are codes below it.
    """
    if weight is None:
        rows, targets = np.arange(len(y), dtype=np.int32), y.astype(float, order="C")
    else:
        rows = weight.nonzero()[0].astype(np.int32)
        targets = np.ascontiguousarray(y[rows], float)
    if n_classes and y.shape[1] > 1:
        targets += n_classes * np.arange(y.shape[1])
    shares = None if weight is None else weight[rows]
    if shares is not None and (shares == 1).all():
        shares = None

    bins = None if rules.max_bins is None else quantile_bins(X, weight, n_levels, rules.max_bins)
    channels = 1 if (n_classes, y.shape[1]) == (2, 1) else max(n_classes, 1) * y.shape[1]
    tallied = not rules.random_cuts and rules.criterion not in ("absolute_error", "quantile")
    table = training_table(
        X,
        rows,
        n_levels,
        bins,
        tally_length=tallied * (1 + (shares is not None) + channels),
        max_features=rules.max_features,
        needs_order=not rules.random_cuts,
    )
    if table.has_infinity:
        raise InfinityFound
    crew = _Crew(Growth(table, targets, shares, n_classes, rules), X.shape[1], rules)
    del table
    arrays = crew.grow()
    if bins is not None:
        numeric = (arrays["feature"] >= 0) & (n_levels == 0)[arrays["feature"].clip(0)]
        numeric &= np.isfinite(arrays["threshold"])
        between = arrays["threshold"][numeric]
        arrays["threshold"][numeric] = bins.thresholds(arrays["feature"][numeric], between)
    return arrays


class _Crew:
    """The workers of one tree. The first does what cannot be shared."""

    def __init__(self, growth: Growth, n_features: int, rules: Rules) -> None:
        self.growth, self.n_features, self.rules = growth, n_features, rules
        self.workers = [Worker(growth)]

    def grow(self) -> dict[str, np.ndarray]:
        root = self.workers[0].open_root(self.rules.seed)
        split_order = None
        if root is not None:
            if root.is_counted:
                self.share(Worker.count, root)
            if self.rules.max_leaf_nodes is None:
                self.grow_fully(root)
            else:
                split_order = self.grow_best_first(root, self.rules.max_leaf_nodes)
        n_nodes = 1 + 2 * sum(worker.n_splits for worker in self.workers)
        self.workers.clear()
        return self.growth.finish(n_nodes, split_order)

    def hire(self, size: int) -> list[Worker]:
        self.workers += [Worker(self.growth) for _ in range(size - len(self.workers))]
        return self.workers[:size]

    def share(self, step: Callable[[Worker, Bud, int, int], None], bud: Bud) -> list[Worker]:
        """Run a step on all of a node's features, and return the team, if it took one."""
        if bud.cost < LEAST_SHARED_COST:
            step(self.workers[0], bud, 0, 1)
            return []
        team = self.hire(parts_for(self.n_features, WORK_A_VALUE * bud.cost))
        parallel_map(lambda part: step(team[part], bud, part, len(team)), range(len(team)))
        return team

    def find_split(self, bud: Bud) -> bool:
        return self.workers[0].choose(bud, self.share(Worker.search, bud))

    def split(self, bud: Bud) -> list[Bud]:
        self.workers[0].split(bud)
        self.share(Worker.hand_down, bud)
        return self.workers[0].children(bud)

    def grow_fully(self, root: Bud) -> None:
        buds = [root]
        while buds:
            buds.sort(key=lambda bud: -bud.cost)
            total = sum(bud.cost for bud in buds)
            threads = threads_for(WORK_A_VALUE * LEVELS_AHEAD * total)
            if threads == 1:
                while buds:
                    self.workers[0].grow(buds.pop())
            elif buds[0].cost * threads > 1.5 * total:
                largest = buds.pop(0)
                buds += self.split(largest) if self.find_split(largest) else []
            else:
                buds = self.grow_until_one_is_idle(buds, threads)

    def grow_until_one_is_idle(self, buds: list[Bud], threads: int) -> list[Bud]:
        """Give each thread subtrees until none is left to give, and return the unfinished nodes."""
        tickets = count()

        def work(worker: Worker) -> list[Bud]:
            unfinished: list[Bud] = []
            while (ticket := next(tickets)) < len(buds):
                unfinished += worker.grow(buds[ticket])
            self.growth.regrouping = True
            return unfinished

        unfinished = parallel_map(work, self.hire(min(threads, len(buds))))
        self.growth.regrouping = False
        return [bud for buds in unfinished for bud in buds]

    def grow_best_first(self, root: Bud, max_leaves: int) -> list[Bud]:
        """Always make the split that gains most. Return the nodes in the order of their splits."""
        heap: list[tuple[float, int, Bud]] = []
        order: list[Bud] = []
        buds, tickets = [root], count()
        while len(order) + 1 < max_leaves:
            for bud in buds:
                self.workers[0].list_if_small(bud)
                if self.find_split(bud):
                    heapq.heappush(heap, (-bud.gain, next(tickets), bud))
            if not heap:
                break
            order.append(heapq.heappop(heap)[2])
            buds = self.split(order[-1])
        return order
