"""The matplotlib backend that adds figures to a block's outputs, in the build and the browser."""

import sys
from typing import Any

import numpy as np
from matplotlib._pylab_helpers import Gcf
from matplotlib.artist import Artist
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from .figure_svg import convert_to_svg
from .runner import FIGURE_SETTINGS, OutputRecorder


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        """Do nothing: an open figure is shown when its block ends."""

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        # During an exercise's check, stdout is not a recorder, and the figures stay open for it.
        if isinstance(sys.stdout, OutputRecorder):
            record_figures(sys.stdout)


class FigureCanvas(FigureCanvasSVG):
    manager_class = FigureManager


def record_figures(recorder: OutputRecorder, value: Any = None) -> None:
    """Add pyplot's open figures to `recorder` and close them. Add the figure of `value` too."""
    managers = sorted(Gcf.get_all_fig_managers(), key=lambda manager: manager.num)
    figures = [manager.canvas.figure for manager in managers]
    figures += [artist.get_figure(root=True) for artist in find_artists(value)]  # type: ignore[misc]
    close_figures()
    for figure in dict.fromkeys(figures):
        if isinstance(figure, Figure) and FIGURE_SETTINGS.widths:
            recorder.append_whole("svg", convert_to_svg(figure, FIGURE_SETTINGS.widths))


def close_figures() -> None:
    Gcf.destroy_all()


def is_plot_result(value: Any) -> bool:
    """Return whether `value` is a handle to something drawn, whose repr would say nothing."""
    is_handle = type(value).__module__.startswith("matplotlib.") and " at 0x" in repr(value)
    return is_handle or bool(find_artists(value))


def find_artists(value: Any, max_depth: int = 3) -> list[Artist]:
    """Return the artists in `value`, such as the lines in the list that `plot` returns."""
    if isinstance(value, Artist):
        return [value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    elif isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple) and max_depth:
        return [artist for item in value for artist in find_artists(item, max_depth - 1)]
    return []
