"""Plots of iterative solvers: cost curves, and trajectories on the cost contours."""

import math
import textwrap
from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.comparison import Comparison, get_label, index_by_label
from linreg.errors import DivergenceError, InputError, ParameterError
from linreg.estimators.iterative.history import History
from linreg.estimators.solver import Solver
from linreg.inputs.arrays import Array
from linreg.plot.canvas import cycle_styles, escape_label, panels, prepare_axes
from linreg.plot.fits import predicted_against_actual

Descent = Solver | History | DivergenceError
Descents = Descent | Iterable[Descent] | Mapping[str, Descent]


def cost_curves(descents: Descents, ax: Axes | None = None, *, best_cost: float = 0.0) -> Axes:
    """Draw the cost, with any penalty, after each step: on a log scale if it spans a wide range.

    Args:
        descents: A fitted iterative solver, a `History` or a `DivergenceError`; a list of them;
            or a dict of them by label.
        ax: The axes to draw on.
        best_cost: Subtracted from every cost. Pass the minimum to see the rate of convergence.

    Raises:
        InputError: If `descents` is empty, or one of them has no history.
    """
    histories = _collect_histories(descents)
    ylabel = "cost above the minimum" if best_cost else "cost J(θ)"
    ax = prepare_axes(ax, "The cost curve", "step (an epoch, for mini-batch)", ylabel)
    for (label, history), style in zip(histories.items(), cycle_styles(), strict=False):
        ax.plot(history.step, history.cost - best_cost, label=_wrap_label(label), **style)
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ax.set_xlim(left=0)
    costs = np.concatenate([history.cost for history in histories.values()]) - best_cost
    if np.nanmax(costs) > 100 * np.nanmin(costs):
        ax.set_yscale("log", nonpositive="mask")
    _add_legend(ax, len(histories))
    return ax


def descent_paths(
    descents: Descents, ax: Axes | None = None, *, parameters: tuple[int, int] = (0, 1)
) -> Axes:
    """Draw the trajectory of θ on the contours of the cost, in the solver's coordinates.

    Args:
        descents: As for `cost_curves`, all with the same data and standardization.
        ax: The axes to draw on.
        parameters: The two indices of θ to show; 0 is the intercept. The contours fix the
            other entries at the iterate with the lowest cost.

    Raises:
        ParameterError: If `parameters` are not two indices of θ.
        InputError: As for `cost_curves`, or if the descents have different cost surfaces.
    """
    histories = _collect_histories(descents)
    reference = min(histories.values(), key=lambda history: history.cost.min())
    best_theta = reference.theta[reference.cost.argmin()]
    indices = list(parameters)
    if len(set(indices)) != 2 or not set(indices) <= set(range(len(best_theta))):
        raise ParameterError(
            f"parameters must be two different indices of θ, which has {len(best_theta)} entries; "
            f"got {parameters}."
        )
    for label, history in histories.items():
        if history.theta.shape[1] != len(best_theta) or not np.allclose(
            history.cost_at(best_theta + 1), reference.cost_at(best_theta + 1), atol=0
        ):
            raise InputError(
                f"{label} has a different cost surface from the others. Fit all to the same data "
                "with the same penalty, standardize and fit_intercept, or draw them separately."
            )

    visible = np.vstack([h.theta[_find_visible_steps(h)][:, indices] for h in histories.values()])
    half_width = 0.65 * (np.ptp(visible, axis=0).max() or 1.0)
    center = (visible.min(axis=0) + visible.max(axis=0)) / 2
    x, y = np.meshgrid(*np.linspace(center - half_width, center + half_width, 200).T)
    thetas = np.tile(best_theta, (*x.shape, 1))
    thetas[..., indices] = np.stack([x, y], axis=-1)
    cost = reference.cost_at(thetas)

    ax = prepare_axes(ax, "Descent on the cost contours", f"θ[{indices[0]}]", f"θ[{indices[1]}]")
    levels = cost.min() + np.ptp(cost) * np.linspace(0.03, 1, 16) ** 2  # evenly spaced ellipses
    ax.contour(x, y, cost, levels=levels, colors="#999999", linewidths=0.6)
    for (label, history), style in zip(histories.items(), cycle_styles(), strict=False):
        path = history.theta[: _find_visible_steps(history)[-1] + 3, indices]
        ax.plot(*path.T, marker=".", markersize=5, linewidth=1, label=_wrap_label(label), **style)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), aspect="equal")
    _add_legend(ax, len(histories))
    return ax


def comparison_figure(comparison: Comparison, *, target: str = "") -> Figure:
    """Draw the cost curves and test predictions of a `comparison`, with y labelled `target`."""
    best, test = comparison.best, comparison.test
    figure, axes = panels(1, 2 if comparison.histories else 1)
    if comparison.histories:
        cost_curves(comparison.histories, axes[0], best_cost=(best.fit_.rmse or 0.0) ** 2)
    predicted_against_actual(best, test, None, axes[-1], target=target)
    axes[-1].set_title("The best fit on the test rows")
    return figure


def _wrap_label(label: str) -> str:
    return "\n".join(map(escape_label, textwrap.wrap(str(label), 36)))


def _add_legend(ax: Axes, entry_count: int) -> None:
    legend = ax.legend(fontsize="small", ncols=math.ceil(entry_count / 12))
    legend.set_in_layout(False)  # otherwise a large legend shrinks the axes


def _find_visible_steps(history: History) -> Array:
    """Return the indices of the iterates that set the axis limits, which excludes diverged ones."""
    return np.flatnonzero(history.cost <= 4 * history.cost[0])


def _collect_histories(descents: Descents) -> dict[str, History]:
    if isinstance(descents, Descent):
        descents = {getattr(descents, "name", type(descents).__name__): descents}
    if not isinstance(descents, Mapping):
        descents = index_by_label((get_label(descent), descent) for descent in descents)
    histories = {}
    for label, descent in descents.items():
        history = getattr(descent, "history_", None) or getattr(descent, "history", descent)
        if not isinstance(history, History):
            raise InputError(f"{label} has no history_. Pass a fitted solver such as batch_gd.")
        histories[label] = history
    if not histories:
        raise InputError("descents is empty. Pass a fitted iterative solver, such as batch_gd.")
    return histories
