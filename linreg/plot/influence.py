"""The four standard diagnostic plots of a least-squares fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from linreg.estimators.model import Model
from linreg.inputs.arrays import Array, Vector
from linreg.plot import canvas, fits
from linreg.plot.canvas import COLOURS, MAX_SCATTER_POINTS
from linreg.statistics.diagnostics import Diagnostics
from linreg.statistics.distributions import compute_normal_quantile

_LINE_HEIGHT = 0.05  # of a label, as a fraction of the height of the axes


def diagnostics(
    model: Model, X: Any = None, y: Any = None, sample_weight: Any = None, *, labels: int = 3
) -> Figure:
    """Draw the residual, normal Q–Q, scale-location and leverage plots of `model` on a new figure.

    `X`, `y` and `sample_weight` are the training data, as for `Model.diagnostics`. `labels` is
    the number of most influential rows to annotate.

    Raises:
        InputError: If the rows are not the training rows.
        NotConvergedError: If the model is not the least-squares solution.
        NotFittedError: If the model has not been fitted.
        ParameterError: If the model has a penalty, or `X` is None and it has no training data.
    """
    from matplotlib import pyplot

    result = model.diagnostics(X, y, sample_weight)
    figure, axes = pyplot.subplots(2, 2, figsize=(9, 7), layout="constrained")
    _draw_panels(result, _get_fitted_target_name(model, y), labels, list(axes.flat))
    return figure


def report(model: Model, X: Any = None, y: Any = None, sample_weight: Any = None) -> Figure:
    """Draw the fit of `model` beside its diagnostics, or beside its residuals if it has none.

    `X`, `y` and `sample_weight` are the training data, as for `Model.diagnostics`. The figure needs
    no display: write it with `save`.

    Raises:
        InputError: If the rows are not the training rows.
        NotFittedError: If the model has not been fitted.
        ParameterError: If `X` is None and the model has no training data.
    """
    figure, axes = canvas.panels(2, 3) if fits.supports_inference(model) else canvas.panels(1, 2)
    draw = fits.fitted_line if fits.is_univariate(model) else fits.predicted_against_actual
    draw(model, X, y, axes[0])
    if fits.supports_inference(model):
        result, target = model.diagnostics(X, y, sample_weight), _get_fitted_target_name(model, y)
        _draw_panels(result, target, 3, axes[1:3] + axes[4:])
        canvas.prepare_axes(axes[3], "Histogram of the residuals", f"residual of {target}", "rows")
        axes[3].hist(result.residuals, "sturges", color=COLOURS[0])
    else:
        fits.residuals(model, X, y, axes[1])
    for ax in axes:
        if isinstance(locator := ax.xaxis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=5)  # more tick labels could overlap
    return figure


def _get_fitted_target_name(model: Model, y: Any) -> str:
    spec = model.encoding_
    return spec.formula.target.label if spec else fits.get_target_name(model, y)


def _draw_panels(result: Diagnostics, target: str, label_count: int, axes: list[Axes]) -> None:
    t, labelled_rows = result.studentized, result.most_influential(label_count)
    sqrt_abs_t, quantiles = np.sqrt(abs(t)), _compute_normal_scores(t, labelled_rows)
    fitted_label, t_label = f"fitted {target}", "studentized residual"
    plots = [
        ("Residuals", fitted_label, "residual", result.fitted, result.residuals),
        ("Normal Q–Q", "normal quantile", t_label, quantiles, t),
        ("Scale and location", fitted_label, f"√|{t_label}|", result.fitted, sqrt_abs_t),
        ("Leverage", "leverage", t_label, result.leverage, np.where(result.leverage < 1, t, 0)),
    ]
    row_ids = result.labels[labelled_rows]
    labels = [f"line {row_id}" if result.unit == "line" else row_id for row_id in row_ids]
    for ax, (title, xlabel, ylabel, x, y) in zip(axes, plots, strict=True):
        canvas.draw_points(canvas.prepare_axes(ax, title, xlabel, ylabel), x, y)
        _annotate_points(ax, labels, x[labelled_rows], y[labelled_rows])
    axes[0].axhline(0, color="#999999", linewidth=0.8)
    axes[1].axline((0, 0), slope=1, color=COLOURS[1], linestyle="--")
    axes[3].locator_params(axis="x", nbins=5)
    _draw_binned_means(axes[0], result.fitted, result.residuals)
    _draw_binned_means(axes[2], result.fitted, sqrt_abs_t)
    _draw_cooks_contours(axes[3], result.leverage)


def _annotate_points(ax: Axes, labels: list[Any], x: Vector, y: Vector) -> None:
    """Label each point on the side facing the centre, at heights that do not overlap."""
    bottom, top = ax.get_ylim()
    heights, previous_height = (y - bottom) / (top - bottom), 1.0
    descending = [index for index in np.argsort(-y, kind="stable") if np.isfinite(y[index])]
    for rank, index in enumerate(descending):
        min_height = _LINE_HEIGHT * (len(descending) - rank)  # reserves the lines below it
        max_height = previous_height - _LINE_HEIGHT
        previous_height = heights[index] = max(min(heights[index], max_height), min_height)
    for label, point_x, point_y, height in zip(labels, x, y, heights, strict=True):
        is_left = point_x < np.mean(ax.get_xlim())
        ax.annotate(
            canvas.escape_label(label),
            (point_x, point_y),
            (15 if is_left else -15, height),
            textcoords=("offset points", "axes fraction"),
            ha="left" if is_left else "right",
            va="center",
            fontsize=8,
            arrowprops={"arrowstyle": "-", "linewidth": 0.5, "relpos": (0 if is_left else 1, 0.5)},
        )


def _compute_normal_scores(t: Vector, required_rows: Array) -> Vector:
    """Return Φ⁻¹((rank + ½) / n) for each of `t`. For large n, most central ranks are left NaN."""
    order = np.argsort(t, kind="stable")[: np.count_nonzero(~np.isnan(t))]
    n, ranks = len(order), np.arange(len(order))
    is_in_tail = np.minimum(ranks, n - ranks) < MAX_SCATTER_POINTS / 4
    stride = 3 * n // MAX_SCATTER_POINTS + 1
    is_shown = is_in_tail | (ranks % stride == 0) | np.isin(order, required_rows)
    scores = np.full(len(t), np.nan)
    scores[order[is_shown]] = [compute_normal_quantile((r + 0.5) / n) for r in ranks[is_shown]]
    return scores


def _draw_binned_means(ax: Axes, x: Vector, y: Vector) -> None:
    """Draw a line through the means of equal-count bins of `x`, if there are at least 15 points."""
    finite_rows = np.flatnonzero(np.isfinite(y))
    if len(finite_rows) >= 15:
        bin_count = min(int(np.cbrt(len(finite_rows))) + 1, 20)
        bins = np.array_split(finite_rows[np.argsort(x[finite_rows], kind="stable")], bin_count)
        means = np.array([(x[rows].mean(), y[rows].mean()) for rows in bins])
        ax.plot(*means.T, color=COLOURS[1])


def _draw_cooks_contours(ax: Axes, leverage: Vector) -> None:
    """Draw the contours where Cook's distance is 0.5, if they are within the axis limits."""
    parameter_count = round(leverage.sum())  # the trace of the hat matrix
    df_residual = len(leverage) - parameter_count
    h = np.linspace(1e-9, min(ax.get_xlim()[1], 1), 400)
    squared_r = 0.5 * parameter_count * (1 - h) / h  # r is the internally studentized residual
    h, squared_r = h[squared_r < df_residual], squared_r[squared_r < df_residual]
    t = np.sqrt(squared_r * (df_residual - 1) / (df_residual - squared_r))
    if (t < np.abs(ax.get_ylim()).max()).any():
        ax.autoscale(False)
        ax.plot(h, t, h, -t, color=COLOURS[1], linestyle="--", linewidth=1)
        ax.set_title("Leverage (dashes: Cook's distance 0.5)")
