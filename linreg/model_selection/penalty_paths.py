"""Ridge and lasso regularization paths, computed from a summary."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg.inputs.arrays import Matrix, Vector
from linreg.least_squares.lasso_path import solve_lasso_path
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary

_MAX_SCALE_RATIO = 1e6  # above this, an SVD loses more than 6 digits of the smallest column


def build_path_problem(summary: Summary, objective: Objective) -> StandardizedProblem:
    """Return the problem at lasso=1, which retains collinear columns and scales the thresholds."""
    return StandardizedProblem(summary, replace(objective, lasso=1.0))


@np.errstate(all="ignore")
def compute_penalty_path(
    summary: Summary, kind: str, penalties: Any, objective: Objective | None = None
) -> Matrix:
    """Return `solve_path` for `summary`, with the intercept and scaling of `objective`."""
    problem = build_path_problem(summary, objective or Objective())
    return solve_path(problem, kind, np.asarray(penalties, dtype=float))


def solve_path(problem: StandardizedProblem, kind: str, penalties: Vector) -> Matrix:
    """Return a row [intercept, *slopes] for each of `penalties`, of `kind` "ridge" or "lasso"."""
    compute_path = _compute_ridge_path if kind == "ridge" else solve_lasso_path
    slopes, is_zero = np.zeros((len(penalties), len(problem.independent_columns))), penalties == 0
    if slopes[~is_zero].size:
        slopes[~is_zero] = compute_path(problem, penalties[~is_zero])
    path = problem.expand_coefficients(problem.to_coefficients(slopes))
    if is_zero.any():  # without a penalty, collinear columns must be dropped
        ols = StandardizedProblem(problem.full_summary, replace(problem.objective, lasso=0.0))
        path[is_zero] = ols.expand_coefficients(ols.to_coefficients(ols.R_inverse @ ols.z))
    return path


def _compute_ridge_path(problem: StandardizedProblem, penalties: Vector) -> Matrix:
    """Solve ridge by the SVD X = U·diag(s)·Vᵀ: θ = V·diag(s / (s² + penalty))·Uᵀy.

    See Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, section 3.4.1.
    """
    scales = problem.x_scale / problem.divisors  # of the columns in the solver's coordinates
    if scales.max() > _MAX_SCALE_RATIO * scales.min():
        return np.array([_solve_ridge_by_qr(problem, penalty) for penalty in penalties])
    U, s, Vt = np.linalg.svd(problem.R * scales, full_matrices=False)
    slopes: Matrix = (s / (s * s + penalties[:, None]) * (problem.z @ U)) @ Vt * scales
    return slopes


def _solve_ridge_by_qr(problem: StandardizedProblem, penalty: float) -> Vector:
    objective = replace(problem.objective, ridge=penalty, lasso=0)
    augmented = StandardizedProblem(problem.full_summary, objective, problem.dependent_columns)
    slopes: Vector = augmented.R_inverse @ augmented.z * (problem.x_scale / augmented.x_scale)
    return slopes
