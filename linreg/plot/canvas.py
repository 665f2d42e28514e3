"""Figures, styles, labels and scatter plots shared by the plotting functions."""

from collections.abc import Iterator
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from linreg.display import escape_control_characters
from linreg.errors import InputTypeError, ParameterError
from linreg.inputs.arrays import Vector

# Okabe and Ito's palette, which stays distinct with colour blindness. Line styles differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MAX_SCATTER_POINTS = 5_000  # convention: above it, a hexbin plot is faster and keeps the outliers
_LINE_STYLES = ("-", "--", "-.", ":")
_DENSITY_CMAP = LinearSegmentedColormap.from_list("density", ["#9CCBE8", COLOURS[0], "#00263D"])


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    """Return a figure that needs no display, and its `rows` × `columns` axes in row-major order."""
    figure = Figure(figsize=(5.5 * columns, 4.2 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def save(figure: Figure | Axes, path: str | PathLike[str]) -> None:
    """Write `figure`, or the figure of these axes, to `path` in the format of its extension.

    Raises:
        InputTypeError: If `figure` is not what a plotting function returns.
        ParameterError: If the extension is not .png, .jpg, .svg or .pdf.
    """
    root = getattr(figure, "figure", None)  # a figure's is itself
    if not isinstance(root, Figure):
        raise InputTypeError(
            f"figure must be a figure or axes, not a {type(figure).__name__}. Pass the result of "
            "a plotting function, as in plot.save(plot.residuals(model), 'residuals.png')."
        )
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg", ".svg", ".pdf"):
        raise ParameterError(f"Cannot save a plot as '{path}'. Use .png, .jpg, .svg or .pdf.")
    root.savefig(path, dpi=130)


def escape_label(label: object) -> str:
    """Escape `label`: matplotlib parses $…$ as maths, and hides a label that starts with _."""
    text = escape_control_characters(str(label)).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def prepare_axes(ax: Axes | None, title: str, xlabel: str, ylabel: str) -> Axes:
    """Set the title and labels of `ax`, or of new axes if it is None, and return those axes."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set(title=title, xlabel=escape_label(xlabel), ylabel=escape_label(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_points(ax: Axes, x: Vector, y: Vector) -> None:
    """Draw the finite (`x`, `y`) pairs as a scatter plot, or a hexbin plot if there are many."""
    is_finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[is_finite], y[is_finite]
    if len(x) > MAX_SCATTER_POINTS:
        ax.hexbin(x, y, gridsize=70, bins="log", mincnt=1, cmap=_DENSITY_CMAP, linewidths=0.2)
    else:
        ax.scatter(x, y, **get_point_style(len(x)))


def get_point_style(point_count: int) -> dict[str, Any]:
    size, opacity = (30, 0.9) if point_count < 200 else (9, 0.4)
    return {"s": size, "alpha": opacity, "color": COLOURS[0], "linewidths": 0}


def cycle_styles() -> Iterator[dict[str, Any]]:
    for color, line_style in zip(cycle(COLOURS), cycle(_LINE_STYLES)):
        yield {"color": color, "linestyle": line_style}
