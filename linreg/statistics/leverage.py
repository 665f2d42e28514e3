"""Leverage, the diagonal of the hat matrix (Hoaglin and Welsch, 1978), and estimability."""

from collections.abc import Iterator

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock
from linreg.least_squares.problem import StandardizedProblem

HIGH_LEVERAGE = 0.9999  # above this, the subtraction 1 − h loses more than 4 digits
_MAX_MEAN = 8  # standard deviations: below this, centring last saves a copy and loses under 1 digit
_COLLINEARITY_RTOL = 1e-9  # convention: allows for rounding in the combination coefficients


def compute_leverage(problem: StandardizedProblem, rows: RowBlock) -> Vector:
    """Return h = w·xᵀ(XᵀWX)⁻¹x for each of `rows`. XᵀWX is `problem`'s, with any ridge term."""
    blocks = iter_whitened_blocks(problem, rows)
    squared_norms: Vector = np.concatenate([np.einsum("ij,ij->i", Z, Z) for _, Z in blocks])
    return squared_norms * compute_weight_fractions(problem, rows)


def compute_hat_factor(problem: StandardizedProblem, rows: RowBlock) -> Matrix:
    """Return the rows of Z that correspond to `rows`, where ZZᵀ is `problem`'s hat matrix."""
    blocks = [Z for _, Z in iter_hat_factors(problem, rows)]
    return np.vstack([np.empty((0, problem.parameter_count)), *blocks])


def iter_hat_factors(
    problem: StandardizedProblem, rows: RowBlock
) -> Iterator[tuple[slice, Matrix]]:
    """Yield `compute_hat_factor` in blocks that fit in the cache, each after its slice."""
    scales = np.broadcast_to(np.sqrt(compute_weight_fractions(problem, rows)), len(rows))
    for block, Z in iter_whitened_blocks(problem, rows):
        Z *= scales[block, None]
        yield block, Z


def compute_weight_fractions(problem: StandardizedProblem, rows: RowBlock) -> Vector | float:
    """Return the weights of `rows` divided by `problem`'s total training weight."""
    return (1.0 if rows.weights is None else rows.weights) / problem.full_summary.weight


def iter_whitened_blocks(
    problem: StandardizedProblem, rows: RowBlock
) -> Iterator[tuple[slice, Matrix]]:
    """Yield slices of `rows`, in the coordinates where the training XᵀWX / Σw is the identity.

    There is one column for each estimated coefficient, starting with any intercept.
    """
    transform = np.zeros((problem.feature_count, problem.parameter_count))
    slopes = slice(int(problem.has_intercept), None)
    transform[problem.independent_columns, slopes] = problem.R_inverse / problem.x_scale[:, None]
    summary = problem.full_summary
    is_far = problem.has_intercept and (abs(problem.mean[:-1]) > _MAX_MEAN * problem.x_scale).any()
    origin = summary.origin[:-1] * is_far
    shift = ((origin - summary.origin[:-1]) - summary.offset[:-1]) @ transform
    shift[:1] = 1
    block_size = BLOCK_CELLS // (problem.feature_count + 1) + 256
    for start in range(0, len(rows), block_size):
        block = slice(start, start + block_size)
        X = rows.get_shifted_features(origin, block)
        whitened = (transform.T @ X.T).T  # column-major, which speeds up the operations that follow
        if problem.has_intercept:
            whitened += shift
        yield block, whitened


def find_non_estimable_rows(problem: StandardizedProblem, rows: RowBlock) -> Array:
    """Return a mask of the entries of `rows.X` that violate a collinearity of `problem`'s X.

    Such a row is outside the row space of X, so the least-squares solutions disagree on it.
    """
    summary = problem.full_summary if problem.has_intercept else problem.full_summary.uncentered
    independent, dependent = problem.independent_columns, list(problem.dependent_columns)
    basis = summary.correlation_factor[:, independent]
    combination = np.linalg.lstsq(basis, summary.R[:, dependent], rcond=0)[0]
    combination /= problem.x_scale[:, None] * np.sqrt(summary.weight)
    centered = rows.get_shifted_features(summary.origin[:-1]) - summary.offset[:-1]
    input_rounding = 4 * np.maximum(summary.precision[:-1], rows.precision[:-1]) * abs(rows.X)
    rounding = _COLLINEARITY_RTOL * (abs(centered) + summary.spread[:-1]) + input_rounding
    tolerance = rounding[:, dependent] + rounding[:, independent] @ abs(combination)
    deviation = centered[:, dependent] - centered[:, independent] @ combination
    is_violated = np.zeros(centered.shape, dtype=bool)
    is_violated[:, dependent] = abs(deviation) > tolerance
    return is_violated
