"""One check for each common defect. Each docstring states the property that must hold."""

import math

import numpy as np

from linreg.checks.calling import LAYOUTS, Convention
from linreg.checks.definitions import Definition
from linreg.checks.diagnosis import Experiment
from linreg.checks.evaluation import Context, evaluate_definition
from linreg.checks.harness import PROBE_ROWS, PROBE_SLOPE, SolverHarness
from linreg.checks.report import CORRECT, INCORRECT, DefinitionResult
from linreg.inputs.arrays import Matrix, Vector

# Every threshold here is a convention of this checker, and not derived.
_STATE_NOISE_FACTOR = 20  # A refit may differ by this multiple of the run-to-run variation.
_PENALTY_TOLERANCE, _STOCHASTIC_PENALTY_TOLERANCE = 1e-3, 0.12  # Relative to the gradient's norm.
_MIN_SLOPE_NORM_RATIO = 0.8  # Slopes further below the optimum may be due to slow convergence.
_OPTIMALITY_TOLERANCE = 0.01  # For the gradient at a ridge or lasso solution.


def check_shape(harness: SolverHarness) -> str | None:
    """θ has one real number for each column of X."""
    for column_count in (len(harness.optimum), 3):
        X = harness.X[:, :column_count].copy()
        try:
            theta = harness.run_model(harness.copy_solver(), X, harness.y.copy())
        except np.linalg.LinAlgError as error:
            return f"LinAlgError: {error}. X already has a column of ones, and only XᵀX is square."
        if isinstance(theta, tuple) and any(np.ndim(element) for element in theta):
            return "The output is a tuple. Return only θ, as one array with the intercept first."
        if np.asarray(theta).dtype.kind not in "fiu":
            return f"The output is {theta!r:.60} instead of θ. Is a return or a yield missing?"
        if np.shape(theta) != (column_count,):
            hint = {
                (column_count - 1,): "There is no intercept: θ[0] multiplies X's column of ones.",
                (column_count + 1,): "X already has a column of ones, so do not add another.",
            }.get(np.shape(theta), "Keep y and θ one-dimensional, with X.shape[1] elements in θ.")
            return f"θ has shape {np.shape(theta)}, and X has {column_count} columns. {hint}"
    return None


def check_input_unchanged(harness: SolverHarness) -> str | None:
    """X and y are not modified."""
    X, y = harness.X.copy(), harness.y.copy()
    harness.run_model(harness.copy_solver(), X, y, step_count=3)
    for name, actual, original in (("X", X, harness.X), ("y", y, harness.y)):
        if not np.array_equal(actual, original):
            return (
                f"The solver modified its input {name}. Look for -=, /=, an in-place shuffle or an "
                f"assignment to {name}[...], and use {name}.copy()."
            )
    return None


def check_no_state(harness: SolverHarness) -> str | None:
    """A second fit is independent of the first."""
    X, y, model, norm = harness.X, harness.y, harness.copy_solver(), np.linalg.norm
    expected = harness.compute_theta(X, y, step_count=3)
    variation = norm(harness.compute_theta(X, y, step_count=3) - expected)  # 0 unless unseeded.
    first_fit = np.array(harness.run_model(model, X.copy(), -100 * y, step_count=3)).ravel()
    refit = np.array(harness.run_model(model, X.copy(), y.copy(), step_count=3)).ravel()
    is_affected = norm(refit - expected) > _STATE_NOISE_FACTOR * variation + 1e-12 * norm(expected)
    is_cached = norm(refit - first_fit) < 1e-9 * norm(refit[1:])
    if is_affected or is_cached:
        return (
            "The solver keeps state between fits, so θ depends on earlier data. Initialize θ, and "
            "any velocity, counter or random generator, in each call."
        )
    return None


def check_intercept(harness: SolverHarness) -> str | None:
    """The intercept is fitted."""
    change = abs(harness.theta - harness.compute_theta(harness.X, -harness.y))
    if change[0] < 1e-6 and change.max() > 1e-3:  # Negating y changes the slopes but not θ[0].
        return (
            f"There is no intercept: θ[0] stays at {round(harness.theta[0], 6):z.4g} instead of "
            f"{harness.optimum[0]:.4g}. X's first column is all ones; treat it like the others, "
            "and do not centre X or y."
        )
    return None


def check_sign(harness: SolverHarness) -> str | None:
    """θ moves in a descent direction."""
    row_count = PROBE_ROWS if harness.steps_parameter else 2
    if harness.has_diverged and harness.probe_slope(row_count) < 0:
        return (
            "θ moves away from the optimum, so a sign is probably flipped. The error is Xθ − y, "
            "a step subtracts the gradient, and the normal equation is XᵀXθ = +Xᵀy."
        )
    return None


def check_mean(harness: SolverHarness) -> str | None:
    """Duplicating every row does not change θ."""
    slope = abs(harness.probe_slope(PROBE_ROWS))
    ratio = abs(harness.probe_slope(2 * PROBE_ROWS)) / slope if slope else 1
    is_doubled = math.isclose(ratio, 2)
    is_halved = math.isclose(ratio, 0.5) and not harness.is_near_optimal(harness.theta)
    # If single steps are not observable, a summed gradient shows as divergence on many rows only.
    diverges_on_many_rows = (
        not (harness.steps_parameter or harness.is_stochastic)
        and not abs(harness.probe_slope(4096)) <= 2 * PROBE_SLOPE
        and 0 < harness.probe_slope(2) <= 2 * PROBE_SLOPE
    )
    if is_doubled or is_halved or diverges_on_many_rows:
        return (
            "θ depends on the row count m, so a 1/m is probably missing, or applied twice. The "
            "cost is a mean, and its gradient is (2/m)·Xᵀ(Xθ − y)."
        )
    return None


def check_factor_two(harness: SolverHarness) -> str | None:
    """The factor 2 from differentiating the square is on both sides, or on neither."""
    if any(np.allclose(abs(harness.theta), factor * abs(harness.optimum)) for factor in (0.5, 2)):
        return "θ is off by a factor of 2. The 2 cancels from both sides of XᵀXθ = Xᵀy."
    return None


def check_no_penalty(harness: SolverHarness) -> str | None:
    """No penalty shrinks the slopes towards zero."""
    if harness.has_diverged or np.allclose(harness.theta, harness.optimum, rtol=1e-6):
        return None
    y, theta, tolerance, norm = harness.y, harness.theta, _PENALTY_TOLERANCE, np.linalg.norm
    if harness.is_stochastic:  # With zero residuals, gradient noise vanishes but a penalty remains.
        y, tolerance = harness.X @ harness.optimum, _STOCHASTIC_PENALTY_TOLERANCE
        theta = harness.compute_tail_average(y)
        if norm(theta[1:]) < _MIN_SLOPE_NORM_RATIO * norm(harness.optimum[1:]):
            return None
    # At a penalized optimum, the negative gradient of the MSE equals the penalty's gradient:
    # a multiple of the slopes for ridge, and of their signs for lasso.
    negative_gradient, slopes = _compute_negative_gradient(harness, y, theta)[1:], theta[1:]
    basis = np.column_stack([slopes, np.sign(slopes)])
    residual = negative_gradient - basis @ np.linalg.lstsq(basis, negative_gradient)[0]
    if negative_gradient @ slopes > 1e-10 and norm(residual) < tolerance * norm(negative_gradient):
        return (
            "The slopes are shrunk towards zero as by a penalty, which least squares does not "
            "have. Look for a λ·I added to XᵀX, or a λ·θ added to the gradient."
        )
    return None


def check_every_row(harness: SolverHarness) -> str | None:
    """The first and the last row both affect θ."""
    X, y = harness.X, harness.y

    def is_ignored(row_index: int, step_count: int) -> bool:
        perturbation = np.zeros(len(y))
        perturbation[row_index] = 100  # Large enough to change the sign of the row's residual.
        raised = harness.compute_theta(X, y + perturbation, step_count)
        lowered = harness.compute_theta(X, y - perturbation, step_count)
        return np.array_equal(raised, lowered) and 0 < math.hypot(*raised) < math.inf

    if np.array_equal(harness.compute_theta(X, y), harness.compute_theta(X, -y)):
        return None  # No row affects θ, which is a different defect.
    for label, index in (("first", 0), ("last", -1)):
        if is_ignored(index, 3) and is_ignored(index, 800):  # Random sampling needs many steps.
            return f"The {label} row does not affect θ. Look for a range or slice that skips it."
    return None


def check_not_stopped_early(harness: SolverHarness) -> str | None:
    """Iteration continues until convergence."""
    if harness.is_near_optimal(harness.theta) or harness.has_diverged:
        return None
    if harness.is_iterative:
        is_converging = harness.is_cost_decreasing(harness.path)
    else:  # Along each Hessian eigenvector, descent covers a fraction of the way to the optimum.
        eigenvectors = np.linalg.svd(harness.X, full_matrices=False).Vh
        fractions = (eigenvectors @ harness.theta) / (eigenvectors @ harness.optimum)
        is_converging = bool(((fractions > 0) & (fractions < 1.001)).all())
    if is_converging:
        return (
            f"The solver stopped early, before convergence: {_format_costs(harness)}. Take more "
            "steps, increase the learning rate or tighten the stopping criterion."
        )
    return None


def check_best_fit(harness: SolverHarness) -> str | None:
    """θ minimizes the cost."""
    if harness.is_near_optimal(harness.theta):
        if harness.solver.polish:  # `fit` then rejects any error larger than rounding error.
            harness.copy_solver().fit(harness.X[:, 1:], harness.y)
        return None
    tuned = evaluate_with_tuning(harness)
    if tuned and tuned.status == CORRECT:
        hint = "It converges with other settings, so the mathematics is correct."
        hint += " The learning rate is too high." if harness.has_diverged else ""
    elif tuned and tuned.status == INCORRECT and tuned.bug:
        hint = tuned.message
    else:
        hint = "Compare each line with the formula."
    actual = ", ".join(f"{value:.4g}" for value in harness.theta)
    expected = ", ".join(f"{value:.4g}" for value in harness.optimum)
    return f"θ is [{actual}] but the optimum is [{expected}]: {_format_costs(harness)}. {hint}"


def check_ridge(harness: SolverHarness) -> str | None:
    """If ridge is set, θ minimizes the penalized cost."""
    ridge = harness.solver.ridge
    if not ridge or harness.is_stochastic:
        return None
    theta = harness.fit_penalized(ridge=ridge)
    negative_gradient = _compute_negative_gradient(harness, harness.y, theta)[1:]
    if np.allclose(negative_gradient, 2 * ridge * theta[1:], rtol=0.05, atol=_OPTIMALITY_TOLERANCE):
        return None
    return (
        f"With ridge={ridge:g}, θ is not the optimum. The penalty is passed as extra rows of X and "
        "y, so treat every row alike and do not apply self.ridge again."
    )


def check_lasso(harness: SolverHarness) -> str | None:
    """If the solver supports the lasso, θ satisfies the optimality (KKT) conditions."""
    if not harness.solver.handles_lasso:
        return None
    tolerance = _OPTIMALITY_TOLERANCE
    for lasso in (0.3, 3.0):  # The second value sets some slopes to zero.
        theta = harness.fit_penalized(lasso=lasso)
        # −∇MSE / lasso must be a subgradient of Σ|θⱼ|: sign(θⱼ) for a nonzero slope, within
        # [−1, 1] for a zero slope, and 0 for the intercept.
        subgradient = _compute_negative_gradient(harness, harness.y, theta) / lasso
        active = (subgradient * np.sign(theta))[1:][theta[1:] != 0]
        inactive = abs(subgradient[1:][theta[1:] == 0])
        if abs(subgradient[0]) > tolerance:
            hint = "The intercept is shrunk too. Exclude θ[0] from the penalty."
        elif np.allclose(active, 1, atol=tolerance) and (inactive < 1 + tolerance).all():
            continue
        elif np.allclose(subgradient, 0, atol=tolerance):
            hint = "The solver ignores the penalty. Read self.lasso."
        elif len(active) and np.ptp(active) < tolerance:
            hint = f"The penalty is {active[0]:.3g} times that of MSE + lasso·Σ|θⱼ|."
        else:
            hint = "A slope with |∂MSE/∂θⱼ| < lasso must be exactly 0."
        return f"With lasso={lasso:g}, θ violates the optimality conditions. {hint}"
    return None


def evaluate_with_tuning(harness: SolverHarness) -> DefinitionResult | None:
    """Evaluate the solver with the checker's learning rate and step count, if it accepts them."""
    if not (harness.rate_parameter and harness.steps_parameter):
        return None
    return evaluate_as_fit(harness)[0]


def evaluate_as_fit(harness: SolverHarness) -> tuple[DefinitionResult, Experiment | None]:
    """Evaluate the solver as a fitting function whose X has a column of ones."""
    rate_parameter = harness.rate_parameter

    def fit(X: Matrix, y: Vector) -> Vector:
        return harness.compute_theta(X, y, step_count=1000)

    def descend(X: Matrix, y: Vector, learning_rate: float, iterations: int) -> Vector:
        return harness.compute_theta(X, y, iterations, **{str(rate_parameter): learning_rate})

    is_tunable = rate_parameter and harness.steps_parameter
    definition = Definition(harness.solver.name, descend if is_tunable else fit)
    context = Context(
        is_entry=True, convention=Convention(LAYOUTS[0], "several features", True, False, False)
    )
    return evaluate_definition(definition, context)


def _compute_negative_gradient(harness: SolverHarness, y: Vector, theta: Vector) -> Vector:
    return (2 / len(y)) * harness.X.T @ (y - harness.X @ theta)


def _format_costs(harness: SolverHarness) -> str:
    cost, minimum = harness.compute_cost(harness.theta), harness.compute_cost(harness.optimum)
    return f"the cost is {cost:.4g}, where {minimum:.4g} is possible"
