"""Least squares on many samples of the rows, as corrections to the fit of all the rows.

Let Z be an orthonormal basis of X, r the residuals, and C the diagonal matrix of a sample's row
counts. The correction in that basis is (ZᵀCZ)⁻¹ZᵀCr. ZᵀCZ is well conditioned unless the sample
lacks a direction of X, so one Gram matrix of [Z r] for each sample is accurate.
"""

import numpy as np

from linreg.inputs.arrays import Array, Matrix
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.fit_result import FitResult
from linreg.statistics.leverage import compute_hat_factor, compute_weight_fractions

_MAX_INVERSE_TRACE = 1e5  # above this, ZᵀCZ may be singular
_DIAGONAL_SHIFT = 1e-14  # keeps a singular ZᵀCZ invertible


def compute_basis_and_residuals(fit: FitResult, rows: RowBlock) -> Matrix:
    """Return [Z r] for the training `rows` of `fit`, weighted, with r in standard units."""
    scales = np.sqrt(compute_weight_fractions(fit.problem, rows)) / fit.problem.y_scale
    residuals = fit.predictor.compute_residuals(rows) * scales
    return np.column_stack([compute_hat_factor(fit.problem, rows), residuals])


def solve_corrections(grams: Array) -> tuple[Matrix, Array]:
    """Return the correction for each Gram matrix of [Z r], and a mask of the accurate ones."""
    inverses = np.linalg.inv(grams[:, :-1, :-1] + _DIAGONAL_SHIFT * np.eye(grams.shape[1] - 1))
    corrections = (inverses @ grams[:, :-1, -1:])[..., 0]
    return corrections, abs(np.linalg.trace(inverses)) < _MAX_INVERSE_TRACE
