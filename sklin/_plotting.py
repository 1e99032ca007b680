"""What plots share. Matplotlib is imported only when one is drawn."""

from typing import Any

import numpy as np

MOST_MARKERS = 60


def pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install 'sklin[plot]'.") from error
    return pyplot


def literal_style(text: str) -> dict[str, Any]:
    """Properties under which users' text shows as it is written, in fonts that have its letters."""
    return {"family": _font_families(text), "parse_math": False, "usetex": False}


def draw_legend(ax: Any, artists: list[Any], labels: list[str], **options: Any) -> None:
    """The labels are set afterwards, since a legend passes over those that start with "_"."""
    legend, style = (
        ax.legend(artists, ["."] * len(labels), **options),
        literal_style("".join(labels)),
    )
    for text, label in zip(legend.get_texts(), labels):
        text.set(text=label, **style)


def draw_validation_curve(
    ax: Any,
    x: np.ndarray,
    mean: np.ndarray,
    error: np.ndarray,
    chosen: int,
    choice: str,
    higher_is_better: bool = False,
) -> tuple[Any, Any, Any]:
    """Draw held-out means with their standard errors, the limit of the "1se" rule, and the point
    that was `chosen`, described as `choice`. Return the line, the band and the point."""
    sign = -1 if higher_is_better else 1
    (line,) = ax.plot(x, mean, marker="." * (len(x) < MOST_MARKERS), label="held-out mean")
    fill = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
    band = ax.fill_between(x, mean - error, mean + error, label="± 1 standard error", **fill)
    limit = (mean + sign * error)[np.nanargmin(sign * mean)]
    ax.axhline(limit, color="grey", linestyle=":", label="1 standard error from the best")
    (point,) = ax.plot(x[chosen], mean[chosen], "o", label=f"chosen: {choice}")
    ax.legend()
    return line, band, point


def _font_families(text: str) -> list[str]:
    """The default fonts, then installed ones that have the letters which those lack."""
    from matplotlib import font_manager, rcParams

    def letters(path: Any) -> set[int]:
        return set(font_manager.get_font(path).get_charmap())

    families = list(rcParams["font.family"])
    lacking = set(map(ord, text.replace("\n", "")))
    lacking -= letters(font_manager.findfont(font_manager.FontProperties()))
    for font in font_manager.fontManager.ttflist:
        if lacking and "Last Resort" not in font.name and lacking & (found := letters(font.fname)):
            families.append(font.name)
            lacking -= found
    return families
