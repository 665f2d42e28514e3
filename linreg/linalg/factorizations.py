"""The mean and the R factor of the centred, weighted table [X y], by TSQR or CholeskyQR.

CholeskyQR is fast, but squares the condition number; TSQR is slower, and always stable.
References: Demmel, Grigori, Hoemmen and Langou (2012), SIAM J. Sci. Comput. 34, for TSQR;
Yamamoto, Nakatsukasa, Yanagisawa and Fukaya (2015), ETNA 44, for CholeskyQR and CholeskyQR2.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.inputs.arrays import EPSILON, Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.linalg import error_bounds
from linreg.linalg.gram_matrix import choose_origin, compute_gram_matrix, compute_residual_products
from linreg.linalg.primitives import (
    MAX_SAFE_NORM,
    MIN_SAFE_NORM,
    compute_column_norms,
    compute_norm,
    compute_r_factor,
    invert_upper_triangular,
)

# Conventions. A relative residual is the fraction of a column's norm that is orthogonal to the
# earlier columns: a diagonal entry of the correlation matrix's Cholesky factor.
_MIN_RESIDUAL_RATIO = 1e-3  # y's, over the solution norm; below it the RMSE has under 8 digits
_MAX_PILOT_RESIDUAL = 0.3  # a pilot fit is subtracted if y's is below this
_REORTHOGONALIZATION_THRESHOLD = 0.1  # a column is reorthogonalized if its own is below this
_NEGLIGIBLE_RESIDUAL = 1e-10  # one below this is the first pass's rounding error
_MAX_COMBINATION_COEFFICIENT = 16  # a residual formed with larger ones suffers cancellation
_DIAGONAL_SHIFT = 16 * EPSILON  # per column, as in shifted CholeskyQR
_MAX_ORIGIN_DISTANCE = 4  # from the mean, in standard deviations
_MIN_PILOT_CELLS, _MIN_PILOT_ROWS_PER_COLUMN, _PILOT_EXTRA_ROWS = 400_000, 200, 40
_MIN_TSQR_LEAF_ROWS = 256
_MAX_TSQR_CELLS = 5_000  # up to this size, TSQR is also the faster method


class Factorization(NamedTuple):
    """The fields of a `Summary` that a factorization computes. The mean is origin + offset."""

    origin: Vector
    offset: Vector
    R: Matrix
    error_amplification: float


class _CenteredGram(NamedTuple):
    """A Gram matrix about the mean, origin + offset, as a correlation matrix and column norms."""

    origin: Vector
    offset: Vector
    correlations: Matrix
    norms: Vector
    nonzero_norms: Vector  # with 1 for a constant column
    cancellation_ratio: float  # the largest of a sum of squares before centring to after it


def factorize_householder(rows: RowBlock) -> Factorization:
    """Centre a copy of `rows`, and factorize it by two-level TSQR with Householder reflections."""
    weights, m = rows.weights, len(rows)
    normalized_weights = np.full(m, 1 / m) if weights is None else weights / rows.total_weight
    # Shifting by one of the rows makes a constant column exactly 0.
    index = normalized_weights.argmax()
    origin = np.concatenate([rows.X[index], rows.y[index : index + 1]])
    origin += normalized_weights.dot(rows.subtract_origin(origin))
    table = rows.subtract_origin(origin)
    offset = (table.T * normalized_weights).sum(axis=1)  # NumPy sums pairwise along the last axis
    table -= offset
    if weights is not None:
        table *= np.sqrt(weights)[:, None]
    leaf_size = max(_MIN_TSQR_LEAF_ROWS, 8 * table.shape[1])  # short sums limit error growth
    if stop := m // leaf_size * leaf_size:
        leaf_factors = compute_r_factor(table[:stop].reshape(-1, leaf_size, table.shape[1]))
        table = np.concatenate([*leaf_factors, table[stop:]])
    return Factorization(origin, offset, compute_r_factor(table), error_amplification=1.0)


def factorize_cholesky(rows: RowBlock) -> Factorization | None:
    """Factorize `rows` by CholeskyQR, in two passes if needed. Return None if TSQR is better."""
    if rows.X.size <= _MAX_TSQR_CELLS or len(rows) <= rows.X.shape[1] + 1:
        return None
    origin = choose_origin(rows)
    if factorization := _factorize_with_pilot_fit(rows, origin):
        return factorization
    gram = _center_gram_matrix(rows, origin, compute_gram_matrix(rows, origin))
    if gram is None:
        return None
    return _factorize_gram_matrix(gram, len(rows)) or _reorthogonalize_columns(rows, gram)


def _center_gram_matrix(rows: RowBlock, origin: Vector, gram: Matrix) -> _CenteredGram | None:
    """Centre and scale a `compute_gram_matrix` result. Return None on overflow or cancellation."""
    column_sums = gram[-1]
    offset = column_sums / rows.total_weight
    centered = gram[:-1] - offset[:, None] * column_sums
    squares = centered.diagonal()
    squared_distances = offset * column_sums / squares  # of the origin, in standard deviations
    is_usable = (squares > MIN_SAFE_NORM**2) & (squares < MAX_SAFE_NORM**2)  # false for NaN
    is_usable &= squared_distances < _MAX_ORIGIN_DISTANCE**2
    nonzero_norms = np.sqrt(squares)
    for column in (~is_usable).nonzero()[0]:  # acceptable only if exactly constant
        values = rows.X[:, column] if column < rows.X.shape[1] else rows.y
        has_low_order_part = rows.low_order_part is not None
        if gram[column, column] != 0 or has_low_order_part or (values != origin[column]).any():
            return None
        nonzero_norms[column] = centered[column, column] = 1
    correlations = centered / nonzero_norms / nonzero_norms[:, None]
    cancellation = 1 + float(squared_distances.max(initial=0, where=is_usable))
    return _CenteredGram(
        origin, offset, correlations, nonzero_norms * is_usable, nonzero_norms, cancellation
    )


def _factorize_gram_matrix(gram: _CenteredGram, row_count: int) -> Factorization | None:
    """Return the one-pass CholeskyQR factorization, or None if it misses the tolerance."""
    if (result := _try_well_conditioned_cholesky(gram.correlations)) is None:
        return None
    R, kappa, solution_norm = result
    residual_norm, amplification = R[-1, -1], kappa * gram.cancellation_ratio
    error = error_bounds.estimate_rounding_error(solution_norm, residual_norm, kappa, amplification)
    if error > error_bounds.compute_statistical_tolerance(residual_norm, row_count):
        return None
    return Factorization(gram.origin, gram.offset, R * gram.norms, amplification)


def _factorize_with_pilot_fit(rows: RowBlock, origin: Vector) -> Factorization | None:
    """Factorize [X r] in one pass, for the residuals r of a fit to a sample, then restore y.

    This avoids cancellation where X nearly determines y. Return None if it does not apply.
    """
    m, d = rows.X.shape
    if m < _MIN_PILOT_ROWS_PER_COLUMN * d or m * d < _MIN_PILOT_CELLS:
        return None
    sample = rows[:: m // (d + _PILOT_EXTRA_ROWS)].subtract_origin(origin)
    sample_R = compute_r_factor(np.column_stack([np.ones(len(sample)), sample]))
    centered_norms = compute_column_norms(sample_R[1:])
    relative_residuals = abs(sample_R.diagonal()) / centered_norms
    is_well_conditioned = (relative_residuals[:-1] > 1 / error_bounds.MAX_CHOLESKY_KAPPA).all()
    if not (is_well_conditioned and relative_residuals[-1] < _MAX_PILOT_RESIDUAL):
        return None
    pilot = np.linalg.solve(sample_R[:-1, :-1], sample_R[:-1, -1])
    intercept, slopes = pilot[0], pilot[1:]
    products = compute_gram_matrix(rows, origin, np.concatenate([-slopes, [1, -intercept]]))
    # A term below y's rounding error keeps the matrix positive definite when r is exactly 0.
    products[d, d] += rows.total_weight * (EPSILON / 8 * centered_norms[-1]) ** 2 / len(sample)
    gram = _center_gram_matrix(rows, origin, products)
    if gram is None or (factorization := _factorize_gram_matrix(gram, m)) is None:
        return None
    _, offset, R, amplification = factorization
    offset[d] += intercept + offset[:d] @ slopes
    R[:, d] += R[:, :d] @ slopes
    return Factorization(origin, offset, R, amplification * gram.norms[d] / compute_norm(R[:, d]))


def _reorthogonalize_columns(rows: RowBlock, gram: _CenteredGram) -> Factorization | None:
    """Factorize with a second pass over `rows`, as in CholeskyQR2. Return None if inaccurate.

    The standardized table A becomes A·T, where each nearly collinear column (or else y) is replaced
    by its residual on the earlier columns. A·T is well conditioned, with factor F, and R = F·T⁻¹.
    """
    origin, offset, correlations, norms, nonzero_norms, _ = gram
    width = len(correlations)
    T = np.eye(width)
    # The diagonal shift exceeds the rounding error, so a singular matrix can be factorized too.
    if (first_R := _try_cholesky(correlations + _DIAGONAL_SHIFT * width * np.eye(width))) is None:
        return None
    is_collinear = first_R.diagonal() < _REORTHOGONALIZATION_THRESHOLD
    replaced = np.flatnonzero(is_collinear) if is_collinear.any() else np.array([width - 1])
    T[:, replaced] = invert_upper_triangular(first_R)[:, replaced] * first_R.diagonal()[replaced]
    if abs(T[:, :-1]).max(initial=0) > _MAX_COMBINATION_COEFFICIENT:
        return None

    # Form the correlation matrix of A·T, with E for its replaced columns.
    combinations = T[:, replaced] / nonzero_norms[:, None]
    combinations = np.vstack([combinations, -offset @ combinations])
    sums = compute_residual_products(rows, origin, combinations)
    cross_products, E_sums, E_gram = sums[:width], sums[width], sums[width + 1 :]
    E_means = E_sums / rows.total_weight
    products, new_norms = correlations.copy(), np.ones(width)
    products[:, replaced] = (cross_products - np.outer(offset, E_sums)) / nonzero_norms[:, None]
    products[replaced] = products[:, replaced].T
    products[np.ix_(replaced, replaced)] = E_gram - np.outer(E_means, E_sums)
    new_norms[replaced] = np.sqrt(E_gram.diagonal()) + EPSILON**2
    products /= np.outer(new_norms, new_norms)

    # A negligible residual has an arbitrary direction. Shift its diagonal to stay definite.
    is_resolved = new_norms > _NEGLIGIBLE_RESIDUAL
    F = _try_cholesky(products + np.diag(_NEGLIGIBLE_RESIDUAL * ~is_resolved))
    if F is None or not _try_well_conditioned_cholesky(products[np.ix_(is_resolved, is_resolved)]):
        return None
    T_inverse = invert_upper_triangular(T)
    offset = offset + E_means @ T_inverse[replaced] * nonzero_norms
    R = (F * new_norms @ T_inverse) * norms
    return Factorization(origin, offset, R, error_amplification=0.0)


def _try_cholesky(matrix: Matrix) -> Matrix | None:
    try:
        return np.linalg.cholesky(matrix).T
    except np.linalg.LinAlgError:
        return None


def _try_well_conditioned_cholesky(correlations: Matrix) -> tuple[Matrix, float, float] | None:
    """Return (R, kappa, solution_norm), or None if X or y is too nearly collinear to trust R."""
    if (R := _try_cholesky(correlations)) is None:
        return None
    inverse, residual_norm = invert_upper_triangular(R), R[-1, -1]
    variance_inflation_factors = np.vecdot(inverse[:-1, :-1], inverse[:-1, :-1])
    kappa = math.sqrt(variance_inflation_factors.max(initial=1))
    solution_norm = 1 + residual_norm * compute_norm(inverse[:-1, -1])
    is_resolved = residual_norm > _MIN_RESIDUAL_RATIO * solution_norm
    is_accurate = is_resolved and kappa < error_bounds.MAX_CHOLESKY_KAPPA
    return (R, kappa, solution_norm) if is_accurate else None
