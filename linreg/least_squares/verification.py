"""Verification of a direct solver's θ, which is then refined, accepted unchanged or rejected."""

import math

import numpy as np

from linreg import errors
from linreg.inputs.arrays import EPSILON, Vector
from linreg.inputs.sources import RowSource
from linreg.least_squares.coordinates import SolverCoordinates
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import StandardizedProblem
from linreg.least_squares.refinement import RefinedSolution, refine_solution
from linreg.linalg.error_bounds import BACKWARD_ERROR, MAX_RELATIVE_ERROR, NEGLIGIBLE
from linreg.linalg.primitives import compute_norm

# Conventions.
_MAX_SMALL_CELLS, _MAX_SMALL_ROWS = 20_000, 5_000  # small data is refined to full precision
_MAX_INSTABILITY = 1e4  # the cap on the κ² allowance, so that it cannot hide an incorrect solver


def refine_and_verify(
    solver_name: str,
    coordinates: SolverCoordinates,
    theta: Vector,
    source: RowSource | None,
    full_precision: bool,
) -> FitResult:
    """Return `theta` after iterative refinement. Reject it if its error is more than rounding."""
    problem, row_count = coordinates.problem, coordinates.problem.summary.count
    slopes, mean_residual = coordinates.to_standard_units(theta)
    if not _is_within_backward_error(coordinates, slopes, float(mean_residual)):
        raise errors.SolverError(
            f"{solver_name}'s theta is further from the optimum than rounding explains: "
            f"{_format_suboptimality(coordinates, theta)}. Debug it with linreg.check_solver, or "
            "set polish = False if it minimises a different cost."
        )
    if source is not None and row_count <= _MAX_SMALL_ROWS:
        full_precision |= row_count * problem.parameter_count <= _MAX_SMALL_CELLS
    solution = refine_solution(problem, slopes, source, full_precision)
    fit = FitResult.from_refined(problem, solution)
    if solution.meets_tolerance:
        return fit
    remedy = "fit(X, y) or fit(Batches(...)), which can read the rows again"
    if not _has_four_digits(problem, solution, solution.coefficients):
        alternative = f", or use {remedy}" if source is None else ""
        advice = f"Remove a nearly collinear column{alternative}"
        raise make_ill_conditioned_error(solver_name, coordinates, advice)
    if source is None:
        errors.emit_warning(
            f"From a summary alone, a coefficient's rounding error may reach "
            f"{solution.errors.max():.1g}, which exceeds {solver_name}'s tolerance. Use {remedy}.",
            errors.PrecisionWarning,
        )
    return fit


def verify_solution(
    solver_name: str, coordinates: SolverCoordinates, theta: Vector, source: RowSource | None
) -> FitResult:
    """Return `theta` unchanged. If it is not optimal, raise if rounding is the cause, or warn."""
    problem = coordinates.problem
    slopes, mean_residual = coordinates.to_standard_units(theta)
    if problem.objective.lasso:
        gradient_norm = coordinates.evaluate_cost_and_gradient_norm(theta)[1]
        is_optimal = gradient_norm < NEGLIGIBLE * coordinates.centering_condition_numbers.max()
    else:
        coefficients = problem.to_coefficients(slopes, mean_residual)
        is_optimal = _has_four_digits(problem, refine_solution(problem), coefficients)
        if not is_optimal:  # the summary's own error may be the cause
            reference = refine_solution(problem, source=source, full_precision=True)
            is_optimal = _has_four_digits(problem, reference, coefficients)
        if not is_optimal and _is_within_backward_error(coordinates, slopes, float(mean_residual)):
            raise make_ill_conditioned_error(solver_name, coordinates)
    if not is_optimal:
        message = (
            f"{solver_name}'s theta is not the best fit: "
            f"{_format_suboptimality(coordinates, theta)}. If that is unintended, debug it with "
            "linreg.check_solver. For a penalty, every solver accepts ridge=."
        )
        if not problem.objective.lasso and EPSILON * problem.kappa**2 > NEGLIGIBLE:
            message += " The columns are nearly collinear, so rounding may also be the cause."
        errors.emit_warning(message, errors.ConvergenceWarning)
    return FitResult.from_solution(problem, slopes, float(mean_residual), bool(is_optimal))


def make_ill_conditioned_error(
    solver_name: str, coordinates: SolverCoordinates, advice: str = ""
) -> errors.IllConditionedError:
    """Return the error that reports the condition number, then `advice` or a default remedy."""
    problem, condition_number = coordinates.problem, coordinates.curvature.condition_number
    cause = f"the condition number of X is {condition_number:.3g}"
    if problem.objective.standardize and problem.unscaled_standard_errors[0] > condition_number:
        cause = (
            "the columns lie so far from zero that the intercept's condition number is "
            f"{problem.unscaled_standard_errors[0]:.3g}"
        )
    alternative = "" if problem.objective.standardize else ", or set standardize=True"
    advice = advice or f"Use the more accurate 'qr' solver{alternative}"
    return errors.IllConditionedError(
        f"Rounding leaves {solver_name} fewer than four correct digits: {cause}. {advice}."
    )


def _is_within_backward_error(
    coordinates: SolverCoordinates, slopes: Vector, mean_residual: float
) -> bool:
    """Test whether rounding in a correct solver explains the gradient at standardized `slopes`."""
    R, z, kappa = coordinates.problem.R, coordinates.problem.z, coordinates.problem.kappa
    gradient_norm = math.hypot(compute_norm((R.dot(slopes) - z).dot(R)), mean_residual)
    *x_conditions, y_condition = coordinates.centering_condition_numbers.tolist()
    x_condition = max(x_conditions, default=1.0)
    term_magnitude = y_condition + x_condition * compute_norm(slopes)
    stable_bound = BACKWARD_ERROR * (len(slopes) + 1) * x_condition * term_magnitude
    # An explicit inverse of XᵀX is not backward stable, and loses a further factor of κ².
    return bool(gradient_norm <= stable_bound * min(kappa**2, _MAX_INSTABILITY))


def _has_four_digits(
    problem: StandardizedProblem, reference: RefinedSolution, coefficients: Vector
) -> bool:
    """Test whether `coefficients` match `reference` to MAX_RELATIVE_ERROR, despite its errors."""
    magnitudes, scales = abs(reference.coefficients), problem.coefficient_scales
    max_errors = abs(coefficients - reference.coefficients) + reference.errors
    if (max_errors <= MAX_RELATIVE_ERROR * magnitudes).all():
        return True
    # A zero has no significant digits, so compare its error with the largest standardized slope.
    typical = scales * max([1.0, *(magnitudes / scales)[1:].tolist()])
    typical[0] += NEGLIGIBLE * problem.unscaled_standard_errors[0] * typical[0]
    magnitudes = np.where(magnitudes < NEGLIGIBLE * typical, typical, magnitudes)
    return bool((max_errors <= MAX_RELATIVE_ERROR * magnitudes).all())


def _format_suboptimality(coordinates: SolverCoordinates, theta: Vector) -> str:
    problem = coordinates.problem
    cost, gradient_norm = coordinates.evaluate_cost_and_gradient_norm(theta)
    if problem.objective.lasso:
        return f"it violates the lasso's optimality conditions by {gradient_norm:.3g}"
    cost, minimum = np.array([cost, problem.residual_norm**2]) * problem.y_scale * problem.y_scale
    return f"the cost is {cost:.6g} where {minimum:.6g} is possible"
