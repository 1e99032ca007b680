"""A tree in Graphviz's DOT language, laid out as scikit-learn writes it."""

import html
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from sklin._estimator.parameters import check_parameters, documented
from sklin.tree._boxes import Box, Boxes
from sklin.tree._wording import EXPORT_PARAMETERS


@documented(EXPORT_PARAMETERS)
def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int | None = 3,
    fontname: str = "helvetica",
) -> str | None:
    """A fitted tree in the DOT language, which `dot -Tpng` turns into a picture.

    Parameters
    ----------
    decision_tree : a fitted tree estimator
    out_file : path, text file or None, default=None
        Where to write. If None, the text is returned.
    {parameters}
    """
    options = dict(locals())
    check_parameters("export_graphviz", EXPORT_PARAMETERS, options)
    boxes = Boxes(decision_tree, options)
    font = f"fontname={_quoted(fontname)}"
    style = ", ".join(["filled"] * bool(filled) + ["rounded"] * bool(rounded))
    statements = [
        "node [shape=box, " + f'style="{style}", color="black", ' * bool(style) + f"{font}]",
        *["graph [ranksep=equally, splines=polyline]"] * bool(leaves_parallel),
        f"edge [{font}]",
        *["rankdir=LR"] * bool(rotate),
    ]
    rows = defaultdict(list)
    for box in boxes:
        text = _html_label(boxes, box) if special_characters else _plain_label(boxes, box)
        statements.append(
            f"{box.node} [label={text}" + f', fillcolor="{box.colour}"' * bool(filled) + "]"
        )
        if box.parent >= 0:
            statements.append(f"{box.parent} -> {box.node}{_edge_attributes(box, rotate)}")
        rows[box.depth if box.feature >= 0 else float("inf")].append(str(box.node))
    if leaves_parallel:
        statements += [f"{{rank=same ; {'; '.join(rows[depth])}}}" for depth in sorted(rows)]
    dot = "digraph Tree {\n" + "".join(f"{statement} ;\n" for statement in statements) + "}"
    if out_file is None:
        return dot
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(dot, encoding="utf-8")
    else:
        out_file.write(dot)
    return None


def _quoted(text: str) -> str:
    """Graphviz reads HTML entities even in plain strings."""
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _plain_label(boxes: Boxes, box: Box) -> str:
    test = boxes.wording.name(box.feature) + box.test if box.feature >= 0 else ""
    return _quoted("\n".join(boxes.lines(box, test)))


def _html_label(boxes: Boxes, box: Box) -> str:
    def escaped(text: str) -> str:
        return html.escape(text.replace("\\", "\\\\")).replace("\n", "<br/>")

    test = ""
    if box.feature >= 0:
        numbered = boxes.wording.feature_names is None
        name = (
            f"x<SUB>{box.feature}</SUB>" if numbered else escaped(boxes.wording.name(box.feature))
        )
        test = name + re.sub("^ &lt;=", " &le;", escaped(box.test))
    lines = boxes.lines(box._replace(lines=list(map(escaped, box.lines))), test)
    return f"<{'<br/>'.join(lines)}>"


def _edge_attributes(box: Box, rotate: bool) -> str:
    if box.edge:
        return f" [label={_quoted(box.edge)}]"
    if box.parent > 0 or box.cut_off:
        return ""
    angle = 45 if (box.branch == 0) != rotate else -45
    return f' [labeldistance=2.5, labelangle={angle}, headlabel="{box.branch == 0}"]'
