"""A fitted tree in words: the names and conditions that every export shares."""

import math
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from sklin._estimator.features import check_fitted
from sklin._estimator.parameters import ARRAY, BOOL, NONE, Parameter, instance, integer, one_of
from sklin.tree._structure import Tree

EXPORT_PARAMETERS = {
    "feature_names": Parameter(
        NONE | ARRAY, "One for each feature. None takes those of the fit, or else numbers them."
    ),
    "class_names": Parameter(
        NONE | ARRAY | BOOL,
        """One for each class, in the order of `classes_`. Pictures show the predicted class only
        if this is given, and number the classes if it is True.""",
    ),
    "max_depth": Parameter(NONE | integer("[0, inf)"), "Nodes below this depth are left out."),
    "spacing": Parameter(
        NONE | integer("[1, inf)"), "The width of a level's indentation, less one."
    ),
    "decimals": Parameter(NONE | integer("[0, inf)"), "The decimals shown; None keeps 12 digits."),
    "show_weights": Parameter(BOOL, "Whether a classifier's leaves show the weight of each class."),
    "label": Parameter(one_of("all", "root", "none"), "Which nodes say what their figures are."),
    "filled": Parameter(BOOL, "Whether to colour nodes by their class and purity, or their value."),
    "leaves_parallel": Parameter(BOOL, "Whether to put all leaves in the last row."),
    "impurity": Parameter(BOOL, "Whether to show each node's impurity."),
    "node_ids": Parameter(BOOL, "Whether to show each node's index."),
    "proportion": Parameter(BOOL, "Whether to show rows and classes as shares instead of counts."),
    "rotate": Parameter(BOOL, "Whether the tree grows to the right instead of downwards."),
    "rounded": Parameter(BOOL, "Whether boxes have round corners."),
    "special_characters": Parameter(BOOL, "Whether to use HTML labels, with subscripts and ≤."),
    "precision": Parameter(NONE | integer("[0, inf)"), "The most decimals shown."),
    "fontname": Parameter(instance("str", str), "The font of all text."),
    "fontsize": Parameter(
        NONE | integer("[0, inf)"), "In points. None takes the largest that fits."
    ),
}


class NamesError(ValueError, IndexError):
    """The wrong number of names. scikit-learn raises either, so programs catch either."""


class Wording:
    """Reads one of sklin's trees, or one of scikit-learn's, such as a member of a forest."""

    def __init__(self, model: Any, feature_names: Any, class_names: Any, numbered: str) -> None:
        """`numbered` is the format of the names of features that have none."""
        if not hasattr(model, "fit"):
            raise TypeError(f"Expected a fitted tree estimator, but got {type(model).__name__}.")
        check_fitted(model)
        if not hasattr(model, "tree_"):
            raise TypeError(f"Expected a single tree, but {type(model).__name__} has no tree_.")
        self.tree = model.tree_ if isinstance(model.tree_, Tree) else _adopt(model.tree_)
        self.tree._router.ancestry()
        self.encodings = getattr(model, "_encodings", {})
        self.is_classifier = is_classifier(model)
        self.majority = getattr(model, "_majority", lambda fractions: fractions.argmax(axis=-1))
        self.numbered = numbered
        if feature_names is None:
            feature_names = getattr(model, "feature_names_in_", None)
        self.feature_names = None if feature_names is None else list(feature_names)
        if self.feature_names is not None:
            if len(self.feature_names) != self.tree.n_features:
                raise NamesError(f"feature_names must hold {self.tree.n_features} names.")
            if not all(isinstance(name, str) for name in self.feature_names):
                raise ValueError("feature_names must all be strings.")
        self.classes: list[list[str]] = []
        if self.is_classifier:
            by_output = model.classes_ if self.tree.n_outputs > 1 else [model.classes_]
            if self.tree.n_outputs == 1 and not isinstance(class_names, bool | np.bool_ | None):
                if len(class_names) < len(model.classes_):
                    raise NamesError(f"class_names must hold {len(model.classes_)} names.")
                by_output = [class_names]
            self.classes = [[str(name) for name in names] for names in by_output]

    def name(self, feature: int) -> str:
        if self.feature_names is None:
            return self.numbered.format(feature)
        return self.feature_names[feature]

    def predicted_classes(self, node: int) -> list[str]:
        """One for each output."""
        return [names[k] for names, k in zip(self.classes, self.majority(self.tree.value[node]))]

    def threshold(self, feature: int, value: float, number: Any) -> str:
        """A threshold as a date, a duration, the last level below it, or else by `number`."""
        kind, levels = self.encodings.get(feature, ("number", None))
        if kind == "ordered":
            return str(levels[math.floor(value)])
        return number(value) if kind == "number" else time_words(kind, value)

    def level_names(self, feature: int, codes: Any) -> list[str]:
        return [str(level) for level in self.encodings[feature][1][np.asarray(codes, np.intp)]]

    def conditions(self, node: int, number: Any, most_levels: int | None = None) -> list[str]:
        """What takes a row down each branch of a node, as words to follow the feature's name."""
        feature, threshold = self.tree.feature[node], float(self.tree.threshold[node])
        codes, branches = self.tree.levels_of(node)
        if len(codes):
            return [
                among(self.level_names(feature, codes[branches == branch]), most_levels)
                for branch in range(len(self.tree.children_of(node)))
            ]
        if threshold == np.inf:
            return ["is not missing", "is missing"]
        shown = self.threshold(feature, threshold, number)
        return [f"<= {shown}", f">  {shown}"]


def time_words(kind: str, seconds: float) -> str:
    """Seconds as a "date" or a "duration"."""
    if kind == "date":
        whole, fraction = divmod(seconds, 1)
        moment = np.datetime64(int(whole), "s") + np.timedelta64(round(fraction * 1e6), "us")
        return str(np.datetime_as_string(moment, "auto")).replace("T", " ")
    days, rest = divmod(abs(seconds), 86400)
    clock = f"{rest // 3600:02.0f}:{rest // 60 % 60:02.0f}:{rest % 60:09.6f}"
    return "-" * (seconds < 0) + f"{days:.0f} days " * (days > 0) + clock.rstrip("0").rstrip(".")


def among(levels: list[str], most: int | None = None) -> str:
    """The condition that a value is one of some levels."""
    if len(levels) < 2:
        return f"= {levels[0]}" if levels else "is missing"
    if most is not None and len(levels) > most:
        levels = [*levels[: most - 1], f"and {len(levels) - most + 1} more"]
    return f"in {{{', '.join(levels)}}}"


def _adopt(foreign: Any) -> Tree:
    inner = foreign.children_left >= 0
    copied = (
        "feature",
        "threshold",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
        "value",
    )
    return Tree(
        foreign.n_features,
        foreign.n_classes,
        child_offsets=np.r_[0, 2 * inner.cumsum()],
        children=np.c_[foreign.children_left, foreign.children_right][inner].ravel(),
        missing_branch=np.where(inner, foreign.missing_go_to_left == 0, -1),
        **{name: getattr(foreign, name) for name in copied},
    )
