"""The one tree structure, of binary or multiway splits on numbers or levels."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import get_config

from sklin._estimator import saving
from sklin._estimator.features import Matrix, check_finite, to_matrix
from sklin._kernels.tree import pruning, routing
from sklin._threads import map_ranges

LEAF, UNDEFINED = -1, -2

_BY_NODE = {
    "feature": np.intp,
    "threshold": np.float64,
    "missing_branch": np.int32,
    "saw_missing": np.bool_,
    "tie_branch": np.int8,
    "impurity": np.float64,
    "n_node_samples": np.intp,
    "weighted_n_node_samples": np.float64,
    "value": np.float64,
}
_ARRAYS = _BY_NODE | {
    "child_offsets": np.int32,
    "children": np.int32,
    "level_offsets": np.intp,
    "level_codes": np.int32,
    "level_branches": np.int32,
    "n_classes": np.intp,
}
_DERIVED = ("_router", "_ancestry", "_binary_children", "missing_go_to_left")


class Tree:
    """A fitted tree as arrays indexed by node. The root is 0, and a parent precedes its children.

    A split's *branches* are its children, counted from zero. A numeric split has two, and
    `x <= threshold` takes the first. A split on levels has any number, and lists the code of each
    level that it knows with its branch; codes index the estimator's `categories_`.

    Attributes
    ----------
    child_offsets, children : ndarray of int32
        The children of node i are `children[child_offsets[i]:child_offsets[i + 1]]`.
    feature : ndarray of intp
        The column that a node tests, or -2 for a leaf.
    threshold : ndarray of float64
        -2 for a leaf or a split on levels. Infinity parts the known values from the missing ones.
    level_offsets, level_codes, level_branches : ndarray
        Node i lists `level_codes[level_offsets[i]:level_offsets[i + 1]]`, in rising order.
    missing_branch : ndarray of int32
        The branch of NaN and of levels that the node does not list, or -1 for a leaf.
    saw_missing : ndarray of bool
        Whether training rows took that branch for lack of a value. If not, it is the heaviest.
    tie_branch : ndarray of int8
        For tools that round X to float32: the branch that values must take if they round to the
        same number as the threshold, or 2 if such training values took both.
    impurity, n_node_samples, weighted_n_node_samples : ndarray
        Of the training rows that reach the node.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The prediction: class fractions, or the target's mean or quantile.
    n_features : int
    n_classes : ndarray of shape (n_outputs,)
        Ones, in regression.
    """

    child_offsets: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    level_offsets: np.ndarray
    level_codes: np.ndarray
    level_branches: np.ndarray
    missing_branch: np.ndarray
    saw_missing: np.ndarray
    tie_branch: np.ndarray
    impurity: np.ndarray
    n_node_samples: np.ndarray
    weighted_n_node_samples: np.ndarray
    value: np.ndarray
    n_features: int
    n_classes: np.ndarray

    def __init__(self, n_features: int, n_classes: np.ndarray, **arrays: np.ndarray) -> None:
        """Take the arrays by name. Levels, `saw_missing` and `tie_branch` may be left out."""
        for name in {"saw_missing", "tie_branch"} - arrays.keys():
            arrays[name] = np.zeros(len(arrays["feature"]), _ARRAYS[name])
        if "level_offsets" not in arrays:
            arrays["level_offsets"] = np.zeros(len(arrays["child_offsets"]), np.intp)
            arrays["level_codes"] = arrays["level_branches"] = np.empty(0, np.int32)
        vars(self).update(arrays, n_features=n_features, n_classes=n_classes)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _ARRAYS and name != "n_features":
            raise AttributeError(f"{name} cannot be set: a Tree derives it from its arrays.")
        for derived in _DERIVED:
            vars(self).pop(derived, None)
        vars(self)[name] = value

    def __getstate__(self) -> dict[str, Any]:
        return saving.stamp({name: vars(self)[name] for name in ("n_features", *_ARRAYS)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(saving.unstamp(state, "Tree"))
        self._router.ancestry()

    @cached_property
    def _router(self) -> routing.Router:
        """Arrays get their native types here, and their lengths are checked."""
        state = vars(self)
        try:
            for name, dtype in _ARRAYS.items():
                array = np.asarray(state[name]).astype(dtype, "C", "same_kind", copy=False)
                state[name] = np.require(array, requirements="A")
            count = len(self.feature)
            shapes = dict.fromkeys(_BY_NODE, (count,)) | {
                "value": (count, len(self.n_classes), self.n_classes.max()),
                "child_offsets": (count + 1,),
                "children": (count - 1,),
                "level_offsets": (count + 1,),
                "level_branches": (len(self.level_codes),),
            }
            if any(state[name].shape != shape for name, shape in shapes.items()):
                raise ValueError("The lengths of the arrays disagree.")
            return routing.Router(self)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(routing.DAMAGE) from error

    @cached_property
    def _ancestry(self) -> tuple[np.ndarray, np.ndarray]:
        parents, depths = self._router.ancestry()
        return _read_only(parents), _read_only(depths)

    @property
    def parents(self) -> np.ndarray:
        """The parent of each node, or -1 for the root."""
        return self._ancestry[0]

    @property
    def depths(self) -> np.ndarray:
        """The number of splits above each node."""
        return self._ancestry[1]

    @property
    def n_children(self) -> np.ndarray:
        return np.diff(self.child_offsets)

    @property
    def node_count(self) -> int:
        return len(self.feature)

    capacity = node_count

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.n_children == 0))

    @property
    def max_depth(self) -> int:
        return int(self.depths.max())

    @property
    def n_outputs(self) -> int:
        return len(self.n_classes)

    @property
    def max_n_classes(self) -> int:
        return self.value.shape[2]

    @cached_property
    def _binary_children(self) -> np.ndarray:
        inner = self.n_children > 0
        if (self.n_children[inner] != 2).any():
            raise ValueError(
                "This tree has multiway splits, so its children are not left and right. "
                "Use children_of(node), or children and child_offsets."
            )
        sides = np.full((2, self.node_count), LEAF, np.intp)
        sides[:, inner] = self.children.reshape(-1, 2).T
        return _read_only(sides)

    @property
    def children_left(self) -> np.ndarray:
        """Each node's first child in a binary tree, or -1. To cut branches off, use `pruned`."""
        return self._binary_children[0]

    @property
    def children_right(self) -> np.ndarray:
        return self._binary_children[1]

    @cached_property
    def missing_go_to_left(self) -> np.ndarray:
        return _read_only((self.missing_branch == 0).astype(np.uint8))

    def children_of(self, node: int) -> np.ndarray:
        return self.children[self.child_offsets[node] : self.child_offsets[node + 1]]

    def levels_of(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The codes that a node lists and their branches: none, unless it tests levels."""
        listed = slice(self.level_offsets[node], self.level_offsets[node + 1])
        return self.level_codes[listed], self.level_branches[listed]

    def compute_node_depths(self) -> np.ndarray:
        """The number of nodes from the root to each node, both included."""
        return self.depths + 1

    def compute_feature_importances(self, normalize: bool = True) -> np.ndarray:
        """How much each feature's splits lower the tree's impurity."""
        risks, inner = self.risks(), self.n_children > 0
        gains = risks - np.bincount(self.parents[1:], risks[1:], self.node_count)
        totals = np.bincount(self.feature[inner], gains[inner].clip(0), self.n_features).astype(
            float
        )
        return totals / totals.sum() if normalize and totals.any() else totals

    def risks(self) -> np.ndarray:
        """Each node's impurity times its share of the training weight."""
        return self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0])

    def apply(self, X: Any) -> np.ndarray:
        """The leaf of each row of numbers, in which levels stand as their codes."""
        X = to_matrix(X)
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features, but the tree has {self.n_features}.")
        leaves = self._leaves(X)
        if leaves is None:
            check_finite(X, allow_nan=True)
        assert leaves is not None
        return leaves

    def _leaves(self, X: Matrix) -> np.ndarray | None:
        """`apply` for a checked matrix of the right width. None if it holds an infinity."""
        router, n_rows = self._router, X.shape[0]
        few = n_rows < 32 + len(self.feature) // 16
        if few and isinstance(X, np.ndarray):
            return router.route_few(X)
        leaves = np.empty(n_rows, np.intp)
        if isinstance(X, np.ndarray):
            packed = router.pack(X.strides[1])

            def route(start: int, stop: int) -> bool:
                return router.route_many(packed, X[start:stop], leaves[start:stop])

        else:
            X, forks = X.tocsr(), None if few else router.pack(8)
            starts, indices = X.indptr.astype(np.int64), np.ascontiguousarray(X.indices)

            def route(start: int, stop: int) -> bool:
                router.route_sparse(forks, starts[start:], indices, X.data, leaves[start:stop])
                return not np.isinf(X.data[starts[start] : starts[stop]]).any()

        return leaves if all(map_ranges(route, n_rows, 40 * n_rows + X.size)) else None

    def predict(self, X: Any) -> np.ndarray:
        """The `value` of each row's leaf, without the axis of the outputs if there is only one."""
        leaves = self.apply(X)
        return self.value[leaves, 0] if self.n_outputs == 1 else self.value[leaves]

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix with a one for each node that each row passes."""
        return self._paths_to(self.apply(X))

    def _paths_to(self, leaves: np.ndarray) -> Any:
        starts = np.r_[0, (self.depths[leaves] + 1).cumsum()]
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        nodes = np.empty(starts[-1], starts.dtype)
        routing.list_paths(self.parents, leaves, starts, nodes)
        csr = sp.csr_array if get_config()["sparse_interface"] == "sparray" else sp.csr_matrix
        shape = len(leaves), self.node_count
        return csr((np.ones(len(nodes), np.intp), nodes, starts), shape=shape)

    def pruned(self, collapsed: np.ndarray) -> "Tree":
        """A copy in which the nodes of a boolean mask are leaves. The others keep their order."""
        collapsed = np.ascontiguousarray(collapsed, bool)
        if collapsed.shape != (self.node_count,):
            raise ValueError(f"The mask must have one value for each of {self.node_count} nodes.")
        return self._subset(pruning.survivors(self.parents, collapsed.view(np.uint8)), collapsed)

    def _subset(self, kept: np.ndarray, collapsed: np.ndarray) -> "Tree":
        """The `kept` nodes, which must include all children of those that are not `collapsed`."""
        arrays = {name: getattr(self, name)[kept] for name in _BY_NODE}
        arrays["feature"][collapsed[kept]] = arrays["threshold"][collapsed[kept]] = UNDEFINED
        arrays["missing_branch"][collapsed[kept]] = LEAF
        arrays["saw_missing"][collapsed[kept]] = arrays["tie_branch"][collapsed[kept]] = 0
        for offsets, members in (
            ("child_offsets", ["children"]),
            ("level_offsets", ["level_codes", "level_branches"]),
        ):
            sizes = np.diff(getattr(self, offsets))
            arrays[offsets] = np.r_[0, (sizes * ~collapsed)[kept].cumsum()].astype(_ARRAYS[offsets])
            listed = np.repeat(kept & ~collapsed, sizes)
            arrays |= {name: getattr(self, name)[listed] for name in members}
        arrays["children"] = (kept.cumsum(dtype=np.int32) - 1)[arrays["children"]]
        return Tree(self.n_features, self.n_classes.copy(), **arrays)


saving.publish(Tree)


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
