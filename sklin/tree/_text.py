"""A tree as indented text, or as one rule for each leaf."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sklin._estimator.parameters import check_parameters, documented
from sklin.tree._wording import EXPORT_PARAMETERS, NamesError, Wording, among


@documented(EXPORT_PARAMETERS)
def export_text(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = 2,
    show_weights: bool = False,
) -> str:
    """A fitted tree as text, with a line for each branch and for each leaf.

    Parameters
    ----------
    decision_tree : a fitted tree estimator
    {parameters}
    """
    check_parameters("export_text", EXPORT_PARAMETERS, locals())
    wording = _wording(decision_tree, feature_names, class_names)
    tree, number, spacing = wording.tree, _formatter(decimals), spacing or 3
    lines = []
    stack = [(0, 0, "")]
    while stack:
        node, depth, condition = stack.pop()
        indent = ("|" + " " * spacing) * depth + "|" + "-" * spacing
        if depth:
            lines.append(f"{indent[spacing + 1 :]} {condition}\n")
        children = tree.children_of(node)
        if not len(children):
            lines.append(f"{indent} {_leaf(wording, node, number, show_weights)}\n")
        elif max_depth is not None and depth > max_depth:
            lines.append(f"{indent} truncated branch of depth {_height(wording, node)}\n")
        else:
            name = wording.name(tree.feature[node])
            branches = zip(children, wording.conditions(node, number))
            stack += [(child, depth + 1, f"{name} {words}") for child, words in branches][::-1]
    return "".join(lines)


@documented(EXPORT_PARAMETERS)
def export_rules(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    decimals: int | None = None,
) -> str:
    """A fitted tree as if-then rules: a line for each leaf, with its prediction and support.

    The tests of one feature on the way to a leaf are merged into one condition. "or missing" marks
    those that training rows met by lacking the value.

    Parameters
    ----------
    decision_tree : a fitted tree estimator
    {parameters}
    """
    check_parameters("export_rules", EXPORT_PARAMETERS, locals())
    wording = _wording(decision_tree, feature_names, class_names)
    tree, number = wording.tree, _formatter(decimals)
    lines = []
    stack: list[tuple[int, dict[int, _Range]]] = [(0, {})]
    while stack:
        node, ranges = stack.pop()
        children, feature = tree.children_of(node), int(tree.feature[node])
        for branch in reversed(range(len(children))):
            narrowed = ranges.get(feature, _Range()).narrowed(wording, node, branch)
            stack.append((children[branch], ranges | {feature: narrowed}))
        if not len(children):
            conditions = [each.words(wording, feature, number) for feature, each in ranges.items()]
            outcome = _outcome(wording, node, _formatter(decimals, digits=6))
            lines.append(f"if {' and '.join(conditions) or 'true'} then {outcome}\n")
    return "".join(lines)


class _Range(NamedTuple):
    """The values of one feature that lead to a node."""

    low: float = -np.inf
    high: float = np.inf
    codes: frozenset[int] | None = None
    takes_missing: bool = True
    saw_missing: bool = False

    def narrowed(self, wording: Wording, node: int, branch: int) -> "_Range":
        tree = wording.tree
        low, high, kept = self.low, self.high, self.codes
        codes, branches = tree.levels_of(node)
        if len(codes):
            here = frozenset(codes[branches == branch].tolist())
            kept = here if kept is None else kept & here
        elif branch == 0:
            high = min(high, float(tree.threshold[node]))
        else:
            low = max(low, float(tree.threshold[node]))
        takes_missing = self.takes_missing and tree.missing_branch[node] == branch
        return _Range(low, high, kept, takes_missing, tree.saw_missing[node])

    def words(self, wording: Wording, feature: int, number: Callable[[float], str]) -> str:
        name = wording.name(feature)
        if self.low >= self.high or self.codes == frozenset():
            return f"{name} is missing"
        low, high = (
            wording.threshold(feature, end, number) if np.isfinite(end) else None
            for end in (self.low, self.high)
        )
        if self.codes is not None:
            words = f"{name} {among(wording.level_names(feature, sorted(self.codes)))}"
        elif high is None:
            words = f"{name} is not missing" if low is None else f"{name} > {low}"
        else:
            words = f"{name} <= {high}" if low is None else f"{low} < {name} <= {high}"
        return f"({words} or missing)" if self.takes_missing and self.saw_missing else words


def _wording(model: Any, feature_names: Any, class_names: Any) -> Wording:
    wording = Wording(model, feature_names, class_names, "feature_{}")
    if wording.classes and len(wording.classes[0]) != wording.tree.n_classes[0]:
        raise NamesError(f"class_names must hold {wording.tree.n_classes[0]} names.")
    return wording


def _formatter(decimals: int | None, digits: int = 12) -> Callable[[float], str]:
    return (f"{{:.{digits}g}}" if decimals is None else f"{{:.{decimals}f}}").format


def _listed(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"[{', '.join(words)}]"


def _leaf(wording: Wording, node: int, number: Callable[[float], str], show_weights: bool) -> str:
    tree = wording.tree
    if not wording.is_classifier:
        return f"value: [{', '.join(map(number, tree.value[node].flat))}]"
    words = f"class: {_listed(wording.predicted_classes(node))}"
    if show_weights:
        weights = tree.value[node] * tree.weighted_n_node_samples[node]
        by_output = [f"[{', '.join(map(number, w[:n]))}]" for w, n in zip(weights, tree.n_classes)]
        return f"weights: {_listed(by_output)} {words}"
    return words


def _outcome(wording: Wording, node: int, number: Callable[[float], str]) -> str:
    tree = wording.tree
    rows, weight = tree.n_node_samples[node], tree.weighted_n_node_samples[node]
    support = f"samples = {rows}" + f", weight = {weight:.6g}" * bool(weight != rows)
    if not wording.is_classifier:
        return f"value = {_listed([number(v) for v in tree.value[node].flat])} ({support})"
    chances = _listed([f"{share:.3g}" for share in tree.value[node].max(axis=1)])
    return (
        f"class = {_listed(wording.predicted_classes(node))} ({support}, probability = {chances})"
    )


def _height(wording: Wording, node: int) -> int:
    """The number of nodes on the longest way down from a node, itself included."""
    level, height = [node], 0
    while level:
        level = [child for parent in level for child in wording.tree.children_of(parent)]
        height += 1
    return height
