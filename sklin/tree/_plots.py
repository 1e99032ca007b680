"""Pictures of trees, by matplotlib."""

from typing import Any, NamedTuple

import numpy as np

from sklin import _plotting
from sklin._estimator.features import check_fitted
from sklin._estimator.parameters import check_parameters, documented
from sklin.tree._boxes import Box, Boxes
from sklin.tree._layout import centres
from sklin.tree._wording import EXPORT_PARAMETERS

# Font sizes in points. Matplotlib draws none below one.
SMALLEST_FONT, LEGIBLE_FONT, LARGEST_FONT = 1, 7, 14
MOST_INCHES = 60
# Lengths in font sizes.
PADDING, BETWEEN_BOXES, BETWEEN_ROWS = 0.3, 0.6, 2.0


class _Drawing(NamedTuple):
    """The boxes' middles and heights and the size of the whole, in pixels from the top left."""

    x: np.ndarray
    y: np.ndarray
    heights: np.ndarray
    size: np.ndarray


@documented(EXPORT_PARAMETERS)
def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int | None = 3,
    ax: Any = None,
    fontsize: int | None = None,
) -> list[Any]:
    """Draw a fitted tree, and return the annotations of its boxes and edges.

    If no figure is open, a new one is made large enough to read. An open one keeps its size,
    unless the boxes would overlap even in the smallest font.

    Parameters
    ----------
    decision_tree : a fitted tree estimator
    ax : matplotlib Axes, default=None
        Where to draw, after clearing it. None is the current axes.
    {parameters}
    """
    options = dict(locals())
    check_parameters("plot_tree", EXPORT_PARAMETERS, options)
    described = Boxes(decision_tree, options)
    boxes: list[Box] = list(described)
    names = [described.wording.name(box.feature) if box.feature >= 0 else "" for box in boxes]
    texts = ["\n".join(described.lines(box, name + box.test)) for box, name in zip(boxes, names)]
    index = {box.node: i for i, box in enumerate(boxes)}
    parents = [index.get(box.parent, -1) for box in boxes]

    pyplot = _plotting.pyplot()
    is_new = ax is None and not pyplot.get_fignums()
    ax = pyplot.figure().add_axes((0.01, 0.01, 0.98, 0.98)) if is_new else ax or pyplot.gca()
    ax.clear()
    ax.set_axis_off()
    style = _plotting.literal_style("".join(texts) + "".join(box.edge for box in boxes))
    style |= {"ha": "center", "va": "center"}
    size, drawing = _fit(
        ax, lambda size: _arrange(ax, boxes, texts, parents, style, size), fontsize, is_new
    )
    style |= {"fontsize": size, "xycoords": "axes fraction", "annotation_clip": False}
    x, y = drawing.x / drawing.size[0], 1 - drawing.y / drawing.size[1]
    half_heights = drawing.heights / drawing.size[1] / 2 * min(1, drawing.size[1] / ax.bbox.height)
    line = {"linewidth": min(1, size / 10), "edgecolor": pyplot.rcParams["text.color"]}
    shape = f"{'round' if rounded else 'square'},pad={PADDING}"

    artists = []
    for i, (box, parent) in enumerate(zip(boxes, parents)):
        colour = box.colour if filled or box.cut_off else ax.get_facecolor()
        frame = {"boxstyle": shape, "facecolor": colour, **line}
        if parent < 0:
            artists.append(ax.annotate(texts[i], (x[i], y[i]), bbox=frame, **style))
            continue
        start = x[parent], y[parent] - half_heights[parent]
        arrow = {"arrowstyle": "<-", "relpos": (0.5, 1), "shrinkA": 0, "shrinkB": 0, **line}
        artists.append(
            ax.annotate(texts[i], start, (x[i], y[i]), bbox=frame, arrowprops=arrow, **style)
        )
        top = np.array([x[i], y[i] + half_heights[i]])
        if box.edge:
            backing = {
                "boxstyle": "square,pad=0.1",
                "facecolor": ax.get_facecolor(),
                "linewidth": 0,
            }
            above = {"va": "bottom", "textcoords": "offset fontsize", "bbox": backing, "zorder": 4}
            artists.append(ax.annotate(box.edge, top, (0, 0.7), **style | above))
        elif parent == 0:
            words, side = ("  False", "left") if box.branch else ("True  ", "right")
            artists.append(
                ax.annotate(words, (top + start) / 2, **style | {"ha": side, "va": "bottom"})
            )
    return artists


def plot_pruning_curve(model: Any, *, ax: Any = None) -> Any:
    """Draw a cross-validated tree's held-out loss against its size, and return the axes.

    Parameters
    ----------
    model : a fitted DecisionTreeClassifierCV or DecisionTreeRegressorCV
    ax : matplotlib Axes, default=None
        Where to draw. None is the current axes.
    """
    check_fitted(model)
    if not hasattr(model, "cv_loss_"):
        raise TypeError(f"Expected a cross-validated tree, but got {type(model).__name__}.")
    ax = ax or _plotting.pyplot().gca()
    leaves, chosen = model.n_leaves_path_, model.best_index_
    choice = f"{leaves[chosen]} leaves, ccp_alpha = {model.ccp_alpha_:.3g}"
    _plotting.draw_validation_curve(ax, leaves, model.cv_loss_, model.cv_se_, chosen, choice)
    measure = "error rate" if hasattr(model, "classes_") else f"{model.criterion} loss"
    ax.set(xscale="log", xlabel="leaves", ylabel=measure.replace("_error loss", " error"))
    ax.xaxis.set_major_formatter("{x:g}")
    return ax


def _fit(ax: Any, arrange: Any, fontsize: int | None, may_grow: bool) -> tuple[float, _Drawing]:
    """Choose the font size, and enlarge the figure if need be.

    Letters are fitted to pixels and do not scale with their font, so each size is measured.
    """

    def grow_to(drawing: _Drawing, most: float) -> None:
        inches = ax.figure.figure.get_size_inches()
        wanted = inches * 1.001 * drawing.size / ax.bbox.size
        ax.figure.figure.set_size_inches(np.maximum(inches, np.minimum(wanted, most)))

    if may_grow:
        grow_to(arrange(fontsize or LEGIBLE_FONT), MOST_INCHES)
    if fontsize is not None:
        return fontsize, arrange(fontsize)
    size: float = LARGEST_FONT
    while (room := min(ax.bbox.size / (drawing := arrange(size)).size)) < 1:
        if size == SMALLEST_FONT:
            grow_to(drawing, 2**15 / ax.figure.dpi)
            break
        size = max(SMALLEST_FONT, size * min(room, 0.95))
    return size, drawing


def _arrange(
    ax: Any,
    boxes: list[Box],
    texts: list[str],
    parents: list[int],
    style: dict[str, Any],
    size: float,
) -> _Drawing:
    probe = ax.text(0, 0, "", fontsize=size, **style)

    def measure(text: str) -> np.ndarray:
        probe.set_text(text)
        return probe.get_window_extent().size

    em = size * ax.figure.dpi / 72
    widths, heights = np.array([measure(text) for text in texts]).T + 2 * PADDING * em
    edge_widths, edge_heights = np.array([measure(box.edge) for box in boxes]).T
    probe.remove()
    widths = np.maximum(widths, edge_widths) + BETWEEN_BOXES * em
    depths = np.array([box.depth for box in boxes])
    rows, gaps = np.zeros((2, depths.max() + 1))
    np.maximum.at(rows, depths, heights)
    np.maximum.at(gaps, depths, edge_heights + BETWEEN_ROWS * em)
    gaps[0] = em / 2
    bottoms = (gaps + rows).cumsum()
    x = centres(parents, widths)
    whole = np.array([(x + widths / 2).max(), bottoms[-1] + em / 2])
    return _Drawing(x, (bottoms - rows / 2)[depths], heights, whole)
