"""What the pictures of a tree show: a box for each node, with its text and colour."""

import colorsys
from typing import Any, NamedTuple

import numpy as np

from sklin.tree._binary import BinaryTreeEstimator
from sklin.tree._structure import Tree
from sklin.tree._wording import Wording

MOST_LEVELS = 20  # of one condition
LINE_LENGTH = 32  # beyond it, lists of levels are broken
NUMBERS_A_LINE = 10


class Box(NamedTuple):
    node: int
    depth: int
    parent: int  # a node, or -1
    branch: int
    edge: str  # the condition on the edge from the parent, if it is not in the parent's box
    feature: int  # -2 if the box tests none
    test: str  # the words that follow the feature's name
    lines: list[str]  # the figures
    colour: str
    cut_off: bool  # whether it stands for a subtree below the depth that is shown


class Boxes:
    """The boxes of a tree in depth-first order, under the options of `export_graphviz`."""

    def __init__(self, model: Any, options: dict[str, Any]) -> None:
        self.options, self.criterion = options, getattr(model, "criterion", "entropy")
        self.wording = Wording(model, options["feature_names"], options["class_names"], "x[{}]")
        self.tree = tree = self.wording.tree
        # CART asks a question in each box. Other trees name the feature, and label its edges.
        self.asks = isinstance(model, BinaryTreeEstimator) or not isinstance(model.tree_, Tree)
        self.shades = -tree.impurity if tree.n_outputs > 1 else tree.value[:, 0, 0]
        self.shade_range = self.shades.min(), np.ptp(self.shades) or 1

    def __iter__(self) -> Any:
        tree, max_depth = self.tree, self.options["max_depth"]
        stack = [(0, 0, -1, 0, "")]
        while stack:
            node, depth, *_ = place = stack.pop()
            if max_depth is not None and depth > max_depth:
                yield Box(*place, -2, "", ["(...)"], "#C0C0C0", True)
                continue
            children, test = tree.children_of(node).tolist(), ""
            if children:
                edges = list(map(_broken, self.wording.conditions(node, self.number, MOST_LEVELS)))
                if self.asks and len(children) == 2:
                    test, edges = f" {edges[0]}", ["", ""]
                edges = [
                    edge.removeprefix("= ").replace(">  ", "> ", edge[:1] == ">") for edge in edges
                ]
                stack += [(children[k], depth + 1, node, k, edges[k]) for k in range(len(edges))][
                    ::-1
                ]
            feature = tree.feature[node] if children else -2
            yield Box(*place, feature, test, self.figures(node), self.colour(node), False)

    def number(self, value: float) -> str:
        precision = self.options["precision"]
        return str(float(value) if precision is None else round(float(value), precision))

    def is_labelled(self, node: int) -> bool:
        return self.options["label"] == "all" or (self.options["label"] == "root" and node == 0)

    def lines(self, box: Box, test: str) -> list[str]:
        """All the lines of a box, given its test as it is to be written."""
        number = "node " * self.is_labelled(box.node) + f"#{box.node}"
        numbered = self.options["node_ids"] and not box.cut_off
        return [number] * bool(numbered) + [test] * bool(box.feature >= 0) + box.lines

    def figures(self, node: int) -> list[str]:
        tree, options, figures = self.tree, self.options, {}
        if options["impurity"]:
            figures[self.criterion] = self.number(tree.impurity[node])
        rows = tree.n_node_samples[node]
        percent = f"{100 * rows / tree.n_node_samples[0]:.1f}%"
        figures["samples"] = percent if options["proportion"] else str(rows)
        figures["value"] = self.value(node)
        names = options["class_names"]
        if (
            self.wording.is_classifier
            and tree.n_outputs == 1
            and names is not None
            and names is not False
        ):
            numbered = f"y[{self.wording.majority(tree.value[node, 0])}]"
            figures["class"] = (
                numbered if names is True else self.wording.predicted_classes(node)[0]
            )
        return [f"{name} = " * self.is_labelled(node) + words for name, words in figures.items()]

    def value(self, node: int) -> str:
        value, number = self.tree.value[node], self.number
        if value.size == 1 and not self.wording.is_classifier:
            return number(value.item())
        whole = False
        if self.wording.is_classifier and not self.options["proportion"]:
            value = value * self.tree.weighted_n_node_samples[node]
            whole = np.allclose(value, value.round(), rtol=1e-12, atol=0)
        rows = []
        for row in value:
            words = [f"{v:.0f}" if whole else number(v) for v in row]
            starts = range(0, len(words), NUMBERS_A_LINE)
            rows.append(
                "[" + "\n".join(", ".join(words[i : i + NUMBERS_A_LINE]) for i in starts) + "]"
            )
        return rows[0] if len(rows) == 1 else "[" + "\n".join(rows) + "]"

    def colour(self, node: int) -> str:
        """The hue is the class, and the strength its lead; or the strength is the value."""
        shares, hue = self.tree.value[node, 0], 25.0
        if self.tree.n_outputs == 1 and len(shares) > 1:
            second, first = np.sort(shares)[-2:]
            strength = (first - second) / (1 - second)
            hue = int(hue + 360 * shares.argmax() / len(shares))
        else:
            strength = (self.shades[node] - self.shade_range[0]) / self.shade_range[1]
        full = [int(255 * part) for part in colorsys.hsv_to_rgb(hue / 360 % 1, 0.75, 0.9)]
        return "#" + "".join(
            f"{round(strength * part + (1 - strength) * 255):02x}" for part in full
        )


def _broken(condition: str) -> str:
    """Break a long list of levels after its commas."""
    if not condition.startswith("in {"):
        return condition
    lines: list[str] = []
    for piece in condition.split(", "):
        if lines and len(lines[-1]) + len(piece) < LINE_LENGTH:
            lines[-1] += f", {piece}"
        else:
            lines.append(piece)
    return ",\n".join(lines)
