"""Convert a matplotlib figure to SVG that follows the page's theme and is legible at its width."""

import io
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from html import escape
from uuid import uuid4

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.collections import Collection, QuadMesh
from matplotlib.colors import ListedColormap, same_color
from matplotlib.figure import Figure
from matplotlib.text import Text

from .figure_style import CSS_COLOURS
from .substitutes.unsupported import raise_unsupported

POINTS_PER_INCH = 72
MIN_FIGURE_INCHES = 4.6  # one point per pixel on a phone that is 360 pixels wide
MIN_COLUMN_INCHES = 1.5
MIN_FONT_POINTS = 10  # in a figure that has been narrowed
CHARACTER_WIDTH = 0.62  # a generous average for DejaVu Sans, as a fraction of the font size
MIN_CONTINUOUS_COLOURS = 256  # a shorter colour map is a list of named colours


def convert_to_svg(figure: Figure, widths: Sequence[int]) -> str:
    """Return an <svg> element for each of `widths`, in CSS pixels, that needs its own layout."""
    FigureCanvasSVG(figure)  # attaches itself, in place of a canvas that may need Agg
    prepare_artists(figure)
    elements = []
    for inches in dict.fromkeys(choose_inches(figure, width) for width in widths):
        with narrow_figure(figure, inches):
            elements.append(render_svg(figure))
    return "".join(elements)


def prepare_artists(figure: Figure) -> None:
    if same_color(figure.get_facecolor(), "white"):
        figure.set_facecolor("none")
    for ax in figure.axes:
        for artist in ax.get_children():
            if artist.get_rasterized():  # as a colour bar is; the browser has no raster backend
                artist.set_rasterized(False)
                if isinstance(artist, QuadMesh):
                    artist.set_edgecolor("face")  # hides the seams between cells
        for collection in ax.collections:
            exempt_colormap_from_theme(collection)


def exempt_colormap_from_theme(collection: Collection) -> None:
    """Move a colour map's pure black and white by one level, or the dark theme would swap them."""
    colormap = collection.get_cmap()
    if collection.get_array() is None or colormap.N < MIN_CONTINUOUS_COLOURS:
        return
    colours = colormap(np.arange(colormap.N))
    channel_sums = np.round(255 * colours[:, :3]).sum(axis=1)
    if np.isin(channel_sums, [0, 3 * 255]).any():
        colours[:, :3] = np.clip(colours[:, :3], 1 / 255, 254 / 255)
        adjusted = ListedColormap(colours, colormap.name).with_extremes(
            bad=tuple(colormap.get_bad()),
            under=tuple(colormap.get_under()),
            over=tuple(colormap.get_over()),
        )
        collection.set_cmap(adjusted)


def choose_inches(figure: Figure, width: int) -> float:
    """Return the figure width at which a point is about one of the `width` pixels, or more."""
    grids = [grid for ax in figure.axes if (grid := ax.get_gridspec())]
    column_count = max((grid.ncols for grid in grids), default=1)
    limits = [width / POINTS_PER_INCH, MIN_FIGURE_INCHES, MIN_COLUMN_INCHES * column_count]
    limits += [round(legend.get_window_extent().width / figure.dpi, 1) for legend in figure.legends]
    return min(figure.get_figwidth(), max(limits))


@contextmanager
def narrow_figure(figure: Figure, inches: float) -> Iterator[None]:
    """Temporarily make `figure` `inches` wide, with no small text and with wrapped titles."""
    width, height = figure.get_size_inches()
    with ExitStack() as stack:
        if inches < width:
            stack.callback(figure.set_size_inches, width, height)
            # The height shrinks less than the width, because the text keeps its size.
            figure.set_size_inches(inches, height * np.sqrt(inches / width))
            for text in figure.findobj(Text):
                if float(text.get_fontsize()) < MIN_FONT_POINTS:
                    stack.callback(text.set_fontsize, text.get_fontsize())
                    text.set_fontsize(MIN_FONT_POINTS)
            for ax in figure.axes:
                stack.callback(ax.title.set_text, ax.get_title())
                wrap_title(ax, inches)
            # Around axes of fixed aspect, the layout converges slowly, and would cut off a label.
            engine = figure.get_layout_engine()
            if engine and any(ax.get_aspect() != "auto" for ax in figure.axes):
                engine.execute(figure)
        yield


def wrap_title(ax: Axes, figure_inches: float) -> None:
    """Break the title of `ax` into lines that fit its columns. Mathtext cannot be broken."""
    cell, title = ax.get_subplotspec(), ax.get_title()
    if cell and "$" not in title:
        points = POINTS_PER_INCH * figure_inches * len(cell.colspan) / cell.get_gridspec().ncols
        line_length = max(1, int(points / CHARACTER_WIDTH / float(ax.title.get_fontsize())))
        lines = [textwrap.fill(line, line_length) for line in title.split("\n")]
        ax.title.set_text("\n".join(lines))


def render_svg(figure: Figure) -> str:
    buffer, dpi = io.StringIO(), figure.dpi
    # savefig would draw the figure twice.
    FigureCanvasSVG(figure).print_svg(buffer)  # type: ignore[no-untyped-call]
    figure.dpi = dpi
    svg = buffer.getvalue()
    if '<filter id="colorAdd"' in svg:  # browsers ignore the filter, and draw flat triangles
        raise_unsupported("Gouraud shading")
    svg = re.sub(r"(?s)<(metadata|style).*?</\1>|<!--.*?-->", "", svg[svg.index("<svg") :])
    svg = re.sub(r"#[0-9a-f]{6}\b", lambda colour: CSS_COLOURS.get(colour[0], colour[0]), svg)
    svg = re.sub(r' (?:d|x|y)="[^"]*"', lambda attribute: shorten_numbers(attribute[0]), svg)
    # The figures of a page share one document, so their ids must differ.
    svg = re.sub(r'( id="|href="#|url\(#)', rf"\1f{uuid4().hex[:6]}-", svg)
    attributes = (
        f'style="--inches: {figure.get_figwidth():.3g}" '
        f'data-description="{escape(describe_figure(figure))}"'
    )
    return " ".join(svg.replace("<svg", f"<svg {attributes}", 1).split())


def shorten_numbers(text: str) -> str:
    """Cut the coordinates in `text` to two decimal places, which is finer than a screen shows."""
    return re.sub(r"(\.\d\d)\d+", r"\1", text)


def describe_figure(figure: Figure) -> str:
    """Return alternative text made of the titles and axis labels of `figure`."""
    parts = [figure.get_suptitle(), *map(describe_axes, figure.axes)]
    return ". ".join(["A figure", *filter(None, parts)]) + "."


def describe_axes(ax: Axes) -> str:
    labels = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
    return ": ".join(filter(None, [ax.get_title(), labels]))
