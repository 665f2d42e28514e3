"""The messages for a run that diverged or did not converge."""

import math

from linreg.estimators.iterative.convergence import ConvergenceMonitor, TerminationReason
from linreg.estimators.iterative.history import History

# Conventions. The optimal rate can lie just below the stability limit, so a lower one is suggested.
_SUGGESTED_RATE_FRACTION = 0.95
_COST_INCREASE_TOLERANCE = 1e-9  # a smaller relative increase is treated as rounding error
_EVENT_BY_REASON = {
    TerminationReason.TOO_SLOW: "is too slow to converge within max_iter, so it stopped",
    TerminationReason.MAX_ITER_REACHED: "did not converge: it reached max_iter",
    TerminationReason.ITERATOR_EXHAUSTED: "did not converge: it stopped yielding",
}


def format_divergence(name: str, monitor: ConvergenceMonitor, history: History) -> str:
    """Return the message that says why solver `name` diverged, and which rates are stable."""
    problem, curvature = monitor.coordinates.problem, monitor.coordinates.curvature
    rate, safe_rate = monitor.learning_rate, curvature.safe_rate
    change = f"the cost went from {history.cost[0]:.4g} to {history.cost[-1]:.4g}"
    if rate is not None and rate >= safe_rate:
        change += "" if history.cost[-1] > history.cost[0] else ", and will increase"
        cause = (
            f"With learning_rate={rate:g}, each step overshoots by more than the last. On this "
            f"data the rate must be below {safe_rate:.4g}."
        )
    else:
        is_nan = math.isnan(history.cost[-1])
        alternative = "it yields NaN from a division by 0" if is_nan else "they have the wrong sign"
        cause = (
            f"Its steps are too large, or {alternative}. Batch gradient descent is stable below "
            f"a rate of {safe_rate:.4g}; a stochastic descent needs a lower one."
        )
    advice = "Lower the learning rate"
    if monitor.is_fixed_step_descent(rate):
        advice = f"Try learning_rate={_SUGGESTED_RATE_FRACTION * curvature.best_rate:.2g}"
    if not problem.objective.standardize:
        advice += f", or set standardize=True (stable below {problem.curvature.safe_rate:.4g})"
    return f"{name} diverges: after {history.step[-1]:,} steps {change}. {cause} {advice}."


def format_non_convergence(
    name: str, monitor: ConvergenceMonitor, history: History, reason: TerminationReason
) -> str:
    """Return the message that says how far solver `name` is from `tol`, and what to change."""
    coordinates, problem = monitor.coordinates, monitor.coordinates.problem
    cost, gradient_norm = coordinates.evaluate_cost_and_gradient_norm(monitor.recorder.last_iterate)
    reduction = float(gradient_norm / monitor.compute_gradient_tolerance(cost, monitor.tol))
    suggestions = _suggest_parameters(monitor, history)
    if reason is not TerminationReason.ITERATOR_EXHAUSTED:
        suggestions.append(f"a higher max_iter{_format_remaining_steps(monitor, reduction)}")
    if problem.objective.lasso:
        state = "and the violation of the optimality conditions"
        suggestions.append("a larger lasso, or a small ridge")
    else:
        min_rmse = problem.residual_norm * problem.y_scale
        state = f"its minimum is {min_rmse * min_rmse:.6g}, and the gradient norm"
        suggestions.append("the direct solver 'qr'")
    return (
        f"{name} {_EVENT_BY_REASON[reason]} after {history.step[-1]:,} steps. The cost is "
        f"{history.cost[-1]:.6g}, {state} must still decrease by a factor of {reduction:.3g}. "
        f"Try: {'; '.join(suggestions)}."
    )


def _suggest_parameters(monitor: ConvergenceMonitor, history: History) -> list[str]:
    problem, curvature = monitor.coordinates.problem, monitor.coordinates.curvature
    kappa, standardized_kappa = curvature.condition_number, problem.curvature.condition_number
    suggestions = []
    if not problem.objective.standardize and kappa > 2 * standardized_kappa:
        change = f"from {kappa:.3g} to {standardized_kappa:.3g}"
        suggestions.append(f"standardize=True, which lowers the condition number {change}")
    if monitor.learning_rate is None:
        return suggestions
    if not monitor.is_fixed_step_descent(monitor.learning_rate):
        costs = history.cost[len(history) // 2 :]
        is_noisy = (costs[1:] > (1 + _COST_INCREASE_TOLERANCE) * costs[:-1]).any()
        suggestions.append(f"a {'lower or decaying' if is_noisy else 'higher'} learning_rate")
    elif not curvature.best_rate / 2 < monitor.learning_rate <= curvature.best_rate:
        suggested_rate = _SUGGESTED_RATE_FRACTION * curvature.best_rate
        suggestions.append(f"a learning_rate near {suggested_rate:.2g}")
    return suggestions


def _format_remaining_steps(monitor: ConvergenceMonitor, reduction: float) -> str:
    """Return " (about N more steps)" to divide the gradient by `reduction`, or "" if unknown."""
    if rate := monitor.infer_learning_rate():
        curvature = monitor.coordinates.curvature
        # 1 − max|1 − 2αλ|: the fraction of the slowest error component that one step removes.
        decrease = min(2 * rate * curvature.smallest, 2 - 2 * rate * curvature.largest, 1)
        qualifier, count = "about", math.log(reduction) / decrease if decrease > 0 else math.inf
    else:
        qualifier, count = "at least", monitor.estimate_remaining_iterations() or math.inf
    return f" ({qualifier} {_format_two_digits(count)} more steps)" if count < math.inf else ""


def _format_two_digits(count: float) -> str:
    rounded = float(f"{math.ceil(count):.2g}")
    return f"{rounded:,.0f}" if rounded < 1e12 else f"{rounded:.0e}"
