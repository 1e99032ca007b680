"""Growing an ID3 or C4.5 tree on several threads, with a result that does not depend on them.

The few large nodes are split a level at a time, with their features shared out. The subtrees below
them are then grown whole.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from sklin._design import Matrix
from sklin._design.ranked_table import RankedTable, ranked_table
from sklin._kernels.tree.members import list_members
from sklin._kernels.tree.multiway import Bud, Grower, list_nodes
from sklin._threads import parallel_map, threads_for

Result = TypeVar("Result")

MOST_NODES = 50_000_000  # empty leaves count, so columns of many levels multiply them
WORK_A_VALUE = 6  # in one node, in the units of `threads_for`
LEVELS_AHEAD = 8  # a guess at the depth of a subtree
SUBTREES_A_THREAD = 3


class MultiwayRules(NamedTuple):
    """`by_ratio` chooses C4.5's rules over ID3's. `least_weight` is C4.5's M."""

    by_ratio: bool
    epsilon: float
    least_weight: float
    max_depth: int
    declared_classes: int


def grow_multiway(
    X: Matrix,
    labels: np.ndarray,
    weight: np.ndarray | None,
    n_classes: int,
    n_levels: np.ndarray,
    origins: np.ndarray,
    rules: MultiwayRules,
) -> dict[str, np.ndarray]:
    """The arrays of a `Tree` that describe its splits, and each node's class `counts`."""
    rows = np.arange(len(labels)) if weight is None else weight.nonzero()[0]
    crew = _Crew(ranked_table(X, rows, n_levels, origins), n_classes, rules)
    shares = 1.0 if weight is None else weight[rows]
    root = crew.growers[0].root(list_members(np.arange(len(rows)), labels[rows], shares))
    crew.grow(root)
    n_nodes = 1 + sum(grower.n_branches for grower in crew.growers)
    if n_nodes > MOST_NODES:
        raise ValueError(
            f"The tree would have {n_nodes} nodes, and the limit is {MOST_NODES}. A split has a "
            f"branch for every level, and column {n_levels.argmax()} has {n_levels.max()}. "
            "Group its levels, drop it, or set max_depth."
        )
    arrays = list_nodes(root, n_nodes, n_classes)
    tested = arrays["feature"].clip(0)
    sizes = np.where(arrays["feature"] >= 0, n_levels[tested], 0)
    arrays["level_offsets"] = offsets = np.append(0, sizes.cumsum())
    codes = np.arange(offsets[-1]) - offsets[:-1].repeat(sizes)
    branches = (codes + origins[tested].repeat(sizes)) % sizes.repeat(sizes)
    arrays["level_codes"], arrays["level_branches"] = np.array([codes, branches], np.int32)
    return arrays


class _Crew:
    """The growers of one tree. A task borrows one that is idle."""

    def __init__(self, table: RankedTable, n_classes: int, rules: MultiwayRules) -> None:
        self.n_features = len(table.n_levels)
        self.row_work = WORK_A_VALUE * len(table.ranks) / table.n_rows
        self.threads = threads_for(LEVELS_AHEAD * self.row_work * table.n_rows)
        self.is_dense = table.by_row is None
        self.growers = [Grower(table, n_classes, rules) for _ in range(self.threads)]
        self.idle = self.growers.copy()

    def run(self, step: Callable[..., Result], tasks: list[tuple], work: float) -> list[Result]:
        def perform(task: tuple) -> Result:
            grower = self.idle.pop()
            result = step(grower, *task)
            self.idle.append(grower)
            return result

        return parallel_map(perform, tasks, work * self.row_work)

    def grow(self, root: Bud) -> None:
        if self.threads == 1:
            return self.growers[0].grow(root)
        limit = root.size / (SUBTREES_A_THREAD * self.threads)
        large, small = [root], []
        while large:
            children = self.split(large)
            large = [bud for bud in children if bud.size > limit]
            small += [bud for bud in children if bud.size <= limit]
        small.sort(key=lambda bud: -bud.size)
        self.run(Grower.grow, [(bud,) for bud in small], LEVELS_AHEAD * root.size)

    def split(self, buds: list[Bud]) -> list[Bud]:
        n_rows = sum(bud.size for bud in buds)
        parts = min(self.threads, self.n_features) if self.is_dense else 1
        bounds = [self.n_features * part // parts for part in range(parts + 1)]
        searches = [(bud, *bounds[part : part + 2]) for bud in buds for part in range(parts)]
        found = self.run(Grower.search, searches, n_rows)
        splits = [(bud, b"".join(found[i * parts : (i + 1) * parts])) for i, bud in enumerate(buds)]
        return [child for each in self.run(Grower.split, splits, 0) for child in each]
