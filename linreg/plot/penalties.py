"""Plots of the `PenaltyChoice` that `choose_penalty` returns."""

import numpy as np
from matplotlib.axes import Axes

from linreg.model_selection.penalties import PenaltyChoice
from linreg.plot.canvas import COLOURS, cycle_styles, escape_label, prepare_axes

_MAX_LABELS = 12  # the period of `cycle_styles`


def penalty_path(choice: PenaltyChoice, ax: Axes | None = None) -> Axes:
    """Draw on `ax` the standardized slopes of `choice` by penalty, and label the largest twelve."""
    order = np.argsort(choice.penalties)
    penalties, slopes = choice.penalties[order], choice.coefficients[order] * choice.scale
    ax = _prepare_penalty_axes(choice, ax, f"The {choice.kind} path", "standardized slope")
    ranking = np.argsort(-abs(slopes).max(axis=0), kind="stable")
    ax.plot(penalties, slopes[:, ranking[_MAX_LABELS:]], color="#CCCCCC", linewidth=0.8)
    for column, style in zip(ranking[:_MAX_LABELS], cycle_styles(), strict=False):
        ax.plot(penalties, slopes[:, column], label=escape_label(choice.names[column]), **style)
    ax.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def penalty_error(choice: PenaltyChoice, ax: Axes | None = None) -> Axes:
    """Draw on `ax` the cross-validated MSE of `choice` by penalty, ± one standard error."""
    order = np.argsort(choice.penalties)
    penalties, mse, se = choice.penalties[order], choice.mse[order], choice.standard_errors[order]
    ax = _prepare_penalty_axes(choice, ax, "The error on held-out rows", "cross-validated MSE")
    ax.plot(penalties, mse, color=COLOURS[0])
    ax.fill_between(penalties, mse - se, mse + se, color=COLOURS[0], alpha=0.2, linewidth=0)
    if mse.max() > 10 * mse.min():  # a linear scale would flatten the minimum
        ax.set_yscale("log")
    ax.axvline(choice.one_se_penalty, color="#555555", linestyle=":", label="within one std error")
    ax.legend(fontsize=8)
    return ax


def _prepare_penalty_axes(choice: PenaltyChoice, ax: Axes | None, title: str, ylabel: str) -> Axes:
    ax = prepare_axes(ax, title, f"{choice.kind} penalty", ylabel)
    if choice.penalties.all():
        ax.set_xscale("log")
    else:  # a log scale cannot show 0
        ax.set_xscale("symlog", linthresh=min(choice.penalties[choice.penalties > 0], default=1))
    ax.axvline(choice.penalty, color="#555555", linestyle="--", linewidth=1, label="lowest error")
    return ax
