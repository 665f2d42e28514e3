"""Plots of a feature selection, a bootstrap and a learning curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from linreg.errors import ParameterError, format_choices
from linreg.model_selection.bootstrap import Bootstrap
from linreg.model_selection.learning_curve import LearningCurve
from linreg.model_selection.selection import CRITERION_LABELS, FeatureSelection
from linreg.plot.canvas import COLOURS, prepare_axes


def selection_scores(selection: FeatureSelection, ax: Axes | None = None) -> Axes:
    """Draw on `ax` the criterion of `selection` by the number of columns, and mark the choice."""
    ax = prepare_axes(ax, selection.table().title, "columns", CRITERION_LABELS[selection.criterion])
    sizes = [size for size, terms in enumerate(selection.subsets) if terms is not None]
    ax.plot(sizes, selection.scores[sizes], marker="o", markersize=4, color=COLOURS[0])
    size = selection.subsets.index(selection.selected)
    ax.plot(size, selection.scores[size], "D", color=COLOURS[1], label="selected")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(fontsize=8)
    return ax


def bootstrap_distribution(
    bootstrap: Bootstrap, name: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw on `ax` a histogram of the coefficient `name` (by default the last) over the resamples.

    Raises:
        ParameterError: If `bootstrap` has no such coefficient.
    """
    name = bootstrap.names[-1] if name is None else name
    if name not in bootstrap.names:
        hint = format_choices(name, bootstrap.names)
        raise ParameterError(f"The bootstrap has no coefficient {name!r}.{hint}")
    index = bootstrap.names.index(name)
    values = bootstrap.coefficients[:, index]
    values = values[~np.isnan(values)]
    title = f"Estimates from {len(values):,} of {len(bootstrap.coefficients):,} resamples"
    ax = prepare_axes(ax, title, f"coefficient of {name}", "resamples")
    is_constant = len(values) and np.ptp(values) <= 1e-12 * abs(values[0])  # as in an exact fit
    ax.hist(np.full_like(values, values[0]) if is_constant else values, 30, color=COLOURS[5])
    ax.axvline(bootstrap.estimates[index], color="#222222", label="estimate")
    labels = f"{100 * bootstrap.level:g}% interval", None
    for bound, label in zip(bootstrap.confidence_intervals[index], labels, strict=True):
        ax.axvline(bound, color=COLOURS[1], linestyle="--", label=label)
    ax.legend(fontsize=8)
    return ax


def learning_curve(curve: LearningCurve, ax: Axes | None = None) -> Axes:
    """Draw on `ax` the training and validation MSE of `curve` by the number of training rows."""
    ax = prepare_axes(ax, "Learning curve", "training rows", f"MSE of {curve.target}")
    ax.plot(curve.train_sizes, curve.validation_mse, "o-", color=COLOURS[1], label="validation")
    ax.plot(curve.train_sizes, curve.train_mse, "s--", color=COLOURS[0], label="training")
    final_mse = curve.validation_mse[-1]
    if (curve.validation_mse > 10 * final_mse).any():  # a linear scale would hide the final gap
        ax.set_yscale("symlog", linthresh=2 * final_mse)
    ax.legend(fontsize=8)
    return ax
