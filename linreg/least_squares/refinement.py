"""Mixed-precision iterative refinement on the seminormal equations RᵀRδ = XᵀWr.

Reference: Björck (1996), Numerical Methods for Least Squares Problems. `linalg.error_bounds`
defines the prediction error, in which all errors and tolerances here are measured.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from linreg.errors import InputError
from linreg.inputs.arrays import EPSILON, Vector
from linreg.inputs.sources import RowSource
from linreg.least_squares.problem import StandardizedProblem
from linreg.linalg import error_bounds
from linreg.linalg.double_double import SLICE_BITS, two_product, two_sum
from linreg.linalg.normal_residual import compute_normal_residual
from linreg.linalg.primitives import compute_norm

_SLICE_COUNTS, _MAX_PASSES = range(2, 7), 10
# Conventions. A step above this multiple of the error estimate, plus this fraction of the RMSE,
# means that the data has changed.
_CHANGED_DATA_FACTOR, _CHANGED_DATA_FRACTION = 1e4, 1e-7
_CHANGED_DATA_MESSAGE = "The rows changed between two passes. Yield the same rows each time."


class RefinedSolution(NamedTuple):
    """The minimiser of the cost, in the data's units."""

    coefficients: Vector  # the intercept, then the slopes of the independent columns
    errors: Vector  # an estimated bound on the rounding error of each
    rmse: float  # the square root of the minimum cost
    meets_tolerance: bool


def refine_solution(
    problem: StandardizedProblem,
    initial_slopes: Vector | None = None,
    source: RowSource | None = None,
    full_precision: bool = False,
) -> RefinedSolution:
    """Refine the standardized `initial_slopes` (by default R⁻¹z) with one step on the summary.

    If the estimated error exceeds the tolerance, continue on the rows of `source`, if given.
    `full_precision` tightens the tolerance to float64's precision.
    """
    slopes = problem.R_inverse.dot(problem.z) if initial_slopes is None else initial_slopes
    step = problem.R_inverse.dot(problem.z - problem.R.dot(slopes))
    slopes = slopes + step
    solution_norm = 1 + compute_norm(slopes) + compute_norm(step)
    error = _estimate_summary_error(problem, solution_norm)
    coefficients, residual_norm = problem.to_coefficients(slopes), problem.residual_norm
    tolerance = _compute_tolerance(problem, coefficients, full_precision)
    if source is not None and error > tolerance:
        solution = _DoubleDoubleCoefficients(problem, slopes, solution_norm, error)
        for _ in range(_MAX_PASSES):
            error, residual_norm = solution.apply_correction(source, tolerance)
            coefficients = solution.to_coefficients()
            tolerance = _compute_tolerance(problem, coefficients, full_precision)
            if error <= tolerance:
                break
        # A coefficient below the resolution of double-double arithmetic is exactly 0.
        sensitivities = problem.unscaled_standard_errors * problem.coefficient_scales
        coefficients[abs(coefficients) < 4 * EPSILON**2 * solution_norm * sensitivities] = 0
    errors = error * problem.unscaled_standard_errors * problem.coefficient_scales
    rmse = residual_norm * problem.y_scale
    return RefinedSolution(coefficients, errors, rmse, error <= tolerance)


def _estimate_summary_error(problem: StandardizedProblem, solution_norm: float) -> float:
    """Estimate the prediction error of a solution that is computed from the summary alone."""
    amplification, kappa = problem.full_summary.error_amplification, problem.kappa
    if problem.objective.ridge or not problem.has_intercept or math.isnan(amplification):
        # The recorded amplification is for the residuals of the unpenalised fit with an intercept.
        # For any other fit, assume the worst case of a factor computed from the Gram matrix.
        amplification = float(np.fmax(amplification, min(kappa, error_bounds.MAX_CHOLESKY_KAPPA)))
    residual_norm = problem.residual_norm
    return error_bounds.estimate_rounding_error(solution_norm, residual_norm, kappa, amplification)


def _compute_tolerance(
    problem: StandardizedProblem, coefficients: Vector, full_precision: bool
) -> float:
    """Return the largest prediction error that keeps all `coefficients` within tolerance."""
    magnitudes = abs(coefficients) / problem.coefficient_scales
    if not full_precision and _is_noise_free(problem, magnitudes):
        # An exact 0 has no relative accuracy, so measure every error against the largest slope.
        largest_slope = magnitudes[1:].max() if problem.z.any() else 1
        magnitudes = np.maximum(magnitudes, largest_slope)
    # The prediction error that moves each coefficient by its own magnitude.
    critical_errors = magnitudes / problem.unscaled_standard_errors
    critical_error = float(np.fmin.reduce(critical_errors, initial=1.0))  # no intercept gives NaN
    if full_precision:
        return max(EPSILON**2, error_bounds.FULL_PRECISION_TOLERANCE * critical_error)
    df_residual = problem.summary.count - problem.parameter_count
    statistical = error_bounds.compute_statistical_tolerance(problem.residual_norm, df_residual)
    return max(EPSILON**2, error_bounds.RELATIVE_TOLERANCE * critical_error, statistical)


def _is_noise_free(problem: StandardizedProblem, magnitudes: Vector) -> bool:
    """Test whether the RMSE is within the rounding error of Xθ, given standardized |θ|."""
    slope_terms = magnitudes[1:].dot(problem.summary.rms_to_std_ratios)
    return bool(problem.residual_norm <= 2 * EPSILON * (1 + magnitudes[0] + slope_terms))


class _DoubleDoubleCoefficients:
    """The refinement iterate [intercept, slopes] as high + low, for (value − origin) / scale.

    That transformation is exact: scales are powers of two, and a column is shifted only if all
    its values are near the mean. `mean` and `std` describe the transformed columns of [X y].
    """

    def __init__(
        self,
        problem: StandardizedProblem,
        slopes: Vector,
        solution_norm: float,
        summary_error: float,
    ) -> None:
        """Start from standardized `slopes`, whose prediction error is `summary_error`."""
        self.problem, summary, kappa = problem, problem.summary, problem.kappa
        std = np.concatenate([problem.x_scale, [problem.y_scale]])
        # No unweighted value is more than √m standard deviations from the mean.
        is_shifted = abs(problem.mean) > 4 * math.sqrt(summary.count) * std
        self.origin = np.where(is_shifted, problem.mean, 0.0)
        self.scale = np.ldexp(1.0, np.frexp(std)[1])
        self.mean = ((summary.origin - self.origin) + summary.offset) / self.scale
        self.std = std / self.scale
        self.high = self._from_standard_units(slopes, self.mean[-1])
        self.low = np.zeros(len(self.high))

        centering_condition = max(1.0, *abs(self.mean).tolist())
        self.summary_error = summary_error * centering_condition
        residual_gain = (solution_norm + kappa * problem.residual_norm) * centering_condition
        self.float64_pass_error = error_bounds.NORMAL_RESIDUAL_ERROR * residual_gain
        # Each step is solved with R, so R's relative error is the fraction of the error it leaves.
        gram_kappa = min(kappa, error_bounds.MAX_CHOLESKY_KAPPA)
        relative_error = 4 * error_bounds.SUMMATION_ERROR * kappa * gram_kappa * centering_condition
        self.contraction_factor = min(relative_error, 1)

    def apply_correction(self, source: RowSource, tolerance: float) -> tuple[float, float]:
        """Take one step, in enough precision for `tolerance`. Return (error, residual norm)."""
        for slice_count in _SLICE_COUNTS:  # each Ozaki slice adds SLICE_BITS bits of precision
            pass_error = self.float64_pass_error * 2.0 ** (SLICE_BITS * (1 - slice_count))
            if pass_error < tolerance:
                break
        step_norm, residual_norm = self._take_newton_step(source, slice_count)
        change = max(step_norm, abs(residual_norm - self.problem.residual_norm))
        max_change = _CHANGED_DATA_FACTOR * (self.summary_error + pass_error)
        if change > max_change + _CHANGED_DATA_FRACTION * residual_norm:
            raise InputError(_CHANGED_DATA_MESSAGE)
        return max(step_norm * self.contraction_factor, pass_error), residual_norm

    def _take_newton_step(self, source: RowSource, slice_count: int) -> tuple[float, float]:
        """Add δ, from RᵀRδ = XᵀWr. Return ‖Rδ‖ and the new residual norm, in standard units."""
        problem, x_std, y_std = self.problem, self.std[:-1], self.std[-1]
        columns, theta = problem.independent_columns.tolist(), (self.high, self.low)
        normal_residual = source.map_reduce(
            partial(compute_normal_residual, columns, self.origin, self.scale, theta, slice_count)
        )
        if normal_residual.row_count != problem.summary.count:
            raise InputError(_CHANGED_DATA_MESSAGE)
        means = normal_residual.sums[0] / problem.summary.weight / y_std
        mean_residual, mean_products, cost = means[0], means[1:-1], means[-1] / y_std  # r, x·r, r²
        intercept_step = mean_residual if problem.has_intercept else 0.0
        negative_gradient = (mean_products - self.mean[:-1] * mean_residual) / x_std
        if problem.objective.ridge:
            ridge_scales = math.sqrt(problem.objective.ridge) * problem.divisors / problem.x_scale
            ridge_residuals = ridge_scales * self.high[1:] * x_std / y_std
            negative_gradient = negative_gradient - ridge_scales * ridge_residuals
            cost = cost + ridge_residuals.dot(ridge_residuals)
        whitened_step = negative_gradient.dot(problem.R_inverse)  # Rδ
        step = self._from_standard_units(
            problem.R_inverse.dot(whitened_step), intercept_step * y_std
        )
        high, error = two_sum(self.high, step)
        self.high, self.low = two_sum(high, self.low + error)
        cost_reduction = intercept_step * intercept_step + whitened_step.dot(whitened_step)
        return math.sqrt(cost_reduction), math.sqrt(max(cost - cost_reduction, 0))

    def _from_standard_units(self, slopes: Vector, mean_prediction: float) -> Vector:
        slopes = slopes * self.std[-1] / self.std[:-1]
        return np.concatenate([[mean_prediction - self.mean[:-1].dot(slopes)], slopes])

    def to_coefficients(self) -> Vector:
        """Return the intercept and slopes in the data's units, each rounded once."""
        x_scale, y_scale = self.scale[:-1], self.scale[-1]
        coefficients: Vector = self.high * (y_scale / np.concatenate([[1.0], x_scale]))
        if np.count_nonzero(self.origin):
            origin = self.origin / self.scale
            shifts = [*two_product(origin[:-1], self.high[1:]), origin[:-1] * self.low[1:]]
            terms = [origin[-1], self.high[0], self.low[0], *-np.concatenate(shifts)]
            coefficients[0] = math.fsum(terms) * y_scale
        return coefficients
