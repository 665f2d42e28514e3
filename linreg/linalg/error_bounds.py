"""The accuracy tolerances, and the rounding-error model that is compared with them.

A prediction error is the RMS change in the fitted values, in standard deviations of y. An error D
moves a coefficient by at most D times its unscaled standard error. See docs/accuracy.md.
"""

import math

from linreg.inputs.arrays import EPSILON

# Conventions. By default each coefficient's error is at most one of these two fractions.
RELATIVE_TOLERANCE = 1e-12  # of the coefficient
STANDARD_ERROR_TOLERANCE = 1e-8  # of its standard error
FULL_PRECISION_TOLERANCE = EPSILON / 8  # of the coefficient, with every_digit=True
MAX_RELATIVE_ERROR = 1e-4  # a direct solution that is less accurate is rejected
NEGLIGIBLE = 1e-8  # a standardized coefficient or gradient below this counts as 0
MAX_CHOLESKY_KAPPA = 100  # a Gram matrix is used only below this condition estimate

# Measured relative errors: above the worst seen on repeated rows, whose errors do not cancel.
FACTORIZATION_ERROR = 4 * EPSILON  # in a column of R
SUMMATION_ERROR = 48 * EPSILON  # in a sum of products over the rows

# Allowances for relative rounding errors, by convention.
NORMAL_RESIDUAL_ERROR = 512 * EPSILON  # in XᵀWr, if it were computed without splitting
BACKWARD_ERROR = 256 * EPSILON  # per parameter, in a backward-stable solver's solution
RANK_ERROR = 256 * EPSILON  # in a column after factorization, or in a file with 15 digits
RESIDUAL_ERROR = 100 * EPSILON  # in y − ŷ, relative to the sum of its terms' magnitudes


def estimate_rounding_error(
    solution_norm: float, residual_norm: float, kappa: float, error_amplification: float
) -> float:
    """Estimate the largest prediction error that rounding in the factor R can cause.

    Args:
        solution_norm: The 2-norm of the standardized slopes, plus 1 for y's own coefficient.
        residual_norm: The RMSE, in standard deviations of y.
        kappa: The largest √VIF (variance inflation factor), a condition number estimate.
        error_amplification: The factor by which computing R amplified summation errors.
    """
    summation_gain = kappa * residual_norm + error_amplification * solution_norm
    return FACTORIZATION_ERROR * solution_norm + SUMMATION_ERROR * summation_gain


def compute_statistical_tolerance(residual_norm: float, df_residual: int) -> float:
    """Return the prediction error that keeps every coefficient within STANDARD_ERROR_TOLERANCE."""
    return STANDARD_ERROR_TOLERANCE * residual_norm / math.sqrt(max(df_residual, 1))
