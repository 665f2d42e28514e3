"""A checked fit beside the reference."""

import numpy as np
from matplotlib.figure import Figure

from linreg.checks.report import Report
from linreg.errors import ParameterError
from linreg.plot.canvas import COLOURS, draw_points, escape_label, panels, prepare_axes

_REFERENCE_STYLE = {"color": "0.6", "linewidth": 5, "alpha": 0.6, "label": "reference"}


def draw_check_report(report: Report) -> Figure:
    """Return the fitted line, and for a descent the cost curve, of the fit in `report`.

    Raises:
        ParameterError: If `report` has no fit that could be called.
    """
    curves = report.curves
    if curves is None:
        raise ParameterError(
            f"There is nothing to plot for {report.file}. Pass a file with a fit that runs."
        )
    figure, axes = panels(1, 2 if curves.costs else 1)
    style = {"color": COLOURS[1], "label": escape_label(curves.name)}

    ax = prepare_axes(axes[0], "Fitted line", "x", "y")
    x = np.array([min(curves.x), max(curves.x)])
    draw_points(ax, np.array(curves.x), np.array(curves.y))
    ax.plot(x, curves.reference_line[0] + curves.reference_line[1] * x)[0].set(**_REFERENCE_STYLE)
    ax.set_ylim(ax.get_ylim())  # A diverged line must not hide the data.
    predictions = curves.line[0] + curves.line[1] * x
    ax.plot(x, predictions)[0].set(**style)
    y_min, y_max = ax.get_ylim()
    if not (predictions.min() < y_max and predictions.max() > y_min):  # Also true for NaN.
        ax.set_title("Fitted line (out of range)")

    if curves.costs:
        ax = prepare_axes(axes[1], "Cost (rate 0.02)", "iteration", "MSE")
        ax.semilogy(curves.iterations, curves.reference_costs)[0].set(**_REFERENCE_STYLE)
        ax.semilogy(curves.iterations, np.minimum(curves.costs, 1e12))[0].set(**style)
    handles, labels = axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    return figure
