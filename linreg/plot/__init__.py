"""Plots. A function that takes `ax` draws on it, or on a new figure if None, and returns it."""

from linreg.plot.canvas import COLOURS, panels, save
from linreg.plot.descents import comparison_figure, cost_curves, descent_paths
from linreg.plot.fits import fitted_line, predicted_against_actual, residuals
from linreg.plot.influence import diagnostics, report
from linreg.plot.penalties import penalty_error, penalty_path
from linreg.plot.selection import bootstrap_distribution, learning_curve, selection_scores

__all__ = [
    "COLOURS",
    "bootstrap_distribution",
    "comparison_figure",
    "cost_curves",
    "descent_paths",
    "diagnostics",
    "fitted_line",
    "learning_curve",
    "panels",
    "penalty_error",
    "penalty_path",
    "predicted_against_actual",
    "report",
    "residuals",
    "save",
    "selection_scores",
]
