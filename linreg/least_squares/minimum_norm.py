"""The minimum-norm solution of a rank-deficient least-squares problem."""

import numpy as np

from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.predictor import LinearPredictor
from linreg.linalg.error_bounds import RANK_ERROR


def minimize_coefficient_norm(fit: FitResult) -> FitResult:
    """Return the solution of minimum ‖slopes‖ that has the fitted values of `fit`."""
    problem = fit.problem
    if not any(problem.dependent_columns.values()):  # a constant column keeps the slope 0
        return fit
    summary = fit.summary if problem.has_intercept else fit.summary.uncentered
    independent, spread = problem.independent_columns, summary.spread[:-1]
    # X = X[:, independent]·C, so slopes θ keep the fitted values if Cθ equals the present slopes.
    factor = summary.correlation_factor[:, :-1]
    C = np.linalg.lstsq(factor[:, independent], factor, rcond=0)[0]
    C[abs(C) < RANK_ERROR] = 0  # a ratio of two columns' units would magnify this rounding error
    C *= spread / spread[independent, None]
    C[:, independent] = np.eye(len(independent))
    slopes = np.linalg.lstsq(C, fit.predictor.coef[independent], rcond=0)[0]
    slopes[independent] += fit.predictor.coef[independent] - C @ slopes  # if C is ill conditioned
    intercept = fit.coefficients[0] + summary.mean[:-1] @ (fit.predictor.coef - slopes)
    coefficients = np.append(intercept, slopes)
    predictor = LinearPredictor.from_coefficients(problem, coefficients, mean_residual=0.0)
    return FitResult(problem, coefficients, predictor, None, fit.converged)
