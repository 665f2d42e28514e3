"""Stopping rules: convergence, divergence, and progress too slow to converge within max_iter."""

import math
from enum import Enum, auto

import numpy as np

from linreg.estimators.iterative.history import IterateRecorder
from linreg.inputs.arrays import EPSILON, Array, Matrix
from linreg.least_squares.coordinates import SolverCoordinates

# These thresholds are conventions of this library, not derived bounds.
_MAX_COST_RATIO = 1e6  # to the initial cost, at any step; momentum overshoots, but by less
_MAX_FINAL_COST_RATIO = 10  # to the initial cost, at the last step
_EXACT_FIT_TOLERANCE = 1e-12  # on the predictions, in standard deviations of y
_STAGNATION_TOLERANCE = 1e-6  # replaces a smaller tol once θ stops changing
_MIN_LASSO_EIGENVALUE = 1e-4  # the lasso allows collinear columns, so λmin may be 0
_GRADIENT_ROUNDING_ERROR = 256 * EPSILON  # per unit of the condition number of centring
_MAX_ROUNDING_ALLOWANCE = 1e-7  # times λmin: caps the gradient that is accepted as rounding error
_STEP_MATCH_TOLERANCE = 1e-9  # relative, between an iterate and an exact gradient step
_NOISE_FLOOR_RATIO = 0.8  # of the median gradient norms of the last and second quarters of a run
_RATE_SAMPLE_COUNT = 5  # iterates, from the second half of a run, that give the convergence rate
_STEADY_RATE_TOLERANCE = 0.2  # on the range of that rate, relative to its maximum
_LINEAR_RATE_TOLERANCE = 0.05  # on the same, per factor of e by which the error has decreased


class TerminationReason(Enum):
    CONVERGED = auto()
    DIVERGED = auto()
    TOO_SLOW = auto()
    MAX_ITER_REACHED = auto()
    ITERATOR_EXHAUSTED = auto()


class ConvergenceMonitor:
    """Records the iterates of one run, and applies the stopping rules to them.

    By strong convexity, a gradient g puts the predictions within ‖g‖ / (2·√λmin) of the optimum's
    (Boyd and Vandenberghe, Convex Optimization, §9.1.2). A small step alone proves nothing.
    """

    def __init__(self, coordinates: SolverCoordinates, tol: float, learning_rate: float | None):
        problem = coordinates.problem
        self.coordinates, self.tol, self.learning_rate = coordinates, tol, learning_rate
        self.recorder = IterateRecorder(coordinates)
        self.has_converged = problem.parameter_count == 0
        self._initial_cost = max(float(self._compute_last_cost()), 1.0)
        min_eigenvalue = problem.curvature.smallest
        if problem.objective.lasso:
            min_eigenvalue = max(min_eigenvalue, _MIN_LASSO_EIGENVALUE)
        self._min_singular_value = math.sqrt(min_eigenvalue)
        rounding_error = _GRADIENT_ROUNDING_ERROR * coordinates.centering_condition_numbers.max()
        rounding_error = min(rounding_error, _MAX_ROUNDING_ALLOWANCE * min_eigenvalue)
        self._min_tolerance = max(_EXACT_FIT_TOLERANCE * self._min_singular_value, rounding_error)

    def compute_gradient_tolerance(self, cost: Array, tol: Array | float) -> Array:
        """Return the ‖g‖/2, in standard units, that bounds the prediction error by `tol`·√cost."""
        tolerance = tol * self._min_singular_value * np.sqrt(cost)
        return np.asarray(np.maximum(tolerance, self._min_tolerance))

    def record_steps(self, thetas: Matrix, stop_on_convergence: bool) -> bool:
        """Record `thetas` up to the first that ends the run, and return whether one does."""
        costs, gradient_norms = self.coordinates.evaluate_cost_and_gradient_norm(thetas)
        diverged = ~(costs <= _MAX_COST_RATIO * self._initial_cost)  # true for NaN
        # A line search stagnates where rounding hides any further decrease in the cost.
        stagnated = (thetas == np.vstack([self.recorder.last_iterate, thetas[:-1]])).all(axis=1)
        tols = np.where(stagnated, max(self.tol, _STAGNATION_TOLERANCE), self.tol)
        converged = ~diverged & (gradient_norms <= self.compute_gradient_tolerance(costs, tols))
        terminated = diverged | converged if stop_on_convergence else diverged
        last_index = int(terminated.argmax()) if terminated.any() else len(thetas) - 1
        self.recorder.add_iterates(thetas[: last_index + 1])
        self.has_converged = bool(converged[last_index])
        return bool(terminated[last_index])

    def has_diverged(self) -> bool:
        """Return whether the cost is NaN, is far above its initial value, or is certain to be."""
        is_bounded = self._compute_last_cost() <= _MAX_FINAL_COST_RATIO * self._initial_cost
        return not is_bounded or self.exceeds_stability_limit()

    def exceeds_stability_limit(self) -> bool:
        """Return whether this is batch gradient descent with `learning_rate` ≥ 1 / λmax."""
        is_unstable = (self.learning_rate or 0) >= self.coordinates.curvature.safe_rate
        return is_unstable and self.is_fixed_step_descent(self.learning_rate)

    def is_fixed_step_descent(self, learning_rate: float | None) -> bool:
        """Return whether each initial step was −`learning_rate` times the full gradient."""
        if learning_rate is None:
            return False
        X, y = self.coordinates.make_pseudo_observations()
        before, after = self.recorder.initial_iterates[:-1], self.recorder.initial_iterates[1:]
        expected = before - learning_rate * (2 / len(y)) * ((before @ X.T - y) @ X)
        differences = abs(after - expected).max(axis=1)
        return not (differences > _STEP_MATCH_TOLERANCE * abs(expected).max(axis=1)).any()

    def infer_learning_rate(self) -> float | None:
        """Return the α that the iterates imply if they are batch gradient descent's, else None."""
        X, y = self.coordinates.make_pseudo_observations()
        direction = (2 / len(y)) * (y @ X)  # the negative gradient at θ = 0
        rate = float(self.recorder.initial_iterates[1] @ direction / (direction @ direction))
        return rate if rate > 0 and self.is_fixed_step_descent(rate) else None

    def is_at_noise_floor(self, max_iter: int) -> bool:
        """Return whether SGD's gradient noise cannot decay to the tolerance within `max_iter`.

        Shuffled epochs leave noise proportional to α^1.5, and α decays no faster than 1 / steps.
        """
        _, thetas = self.recorder.get_iterates()
        costs, gradient_norms = self.coordinates.evaluate_cost_and_gradient_norm(thetas)
        _, earlier, _, latest = np.array_split(gradient_norms, 4)
        has_plateaued = np.median(latest) > _NOISE_FLOOR_RATIO * np.median(earlier)
        is_noisy = (np.diff(latest) > 0).any()
        required_reduction = latest.min() / self.compute_gradient_tolerance(costs[-1], self.tol)
        possible_reduction = (max_iter / self.recorder.step_count) ** 1.5
        return bool(has_plateaued and is_noisy and required_reduction > possible_reduction)

    def estimate_remaining_iterations(self) -> float | None:
        """Extrapolate a lower bound on the steps to convergence. Return None if no rate is steady.

        Along each left singular vector of X, the convergence rate is the decrease in log|error|
        per step. Each direction whose rate was steady in the second half of the run gives a bound.
        """
        problem = self.coordinates.problem
        steps, thetas = self.recorder.get_iterates()
        if len(steps) < 2 * _RATE_SAMPLE_COUNT - 1 or problem.objective.lasso:
            return None
        sample = np.linspace(len(steps) // 2, len(steps) - 1, _RATE_SAMPLE_COUNT).astype(int)
        X, y = self.coordinates.make_pseudo_observations()
        U = np.linalg.svd(X, full_matrices=False).U
        errors = abs((thetas[sample] @ X.T - y) @ U) / (problem.y_scale * math.sqrt(len(y)))
        rates = -np.diff(np.log(errors), axis=0) / np.diff(steps[sample])[:, None]
        max_rate, rate_range = rates.max(axis=0), np.ptp(rates, axis=0)
        gradient_tolerance = self.compute_gradient_tolerance(self._compute_last_cost(), self.tol)
        error_tolerance = gradient_tolerance / self._min_singular_value
        is_steady = rate_range <= _STEADY_RATE_TOLERANCE * max_rate + EPSILON
        gives_bound = is_steady & (errors[-1] > error_tolerance)
        # Steps of constant length, like Adam's, show as a rising rate, and need 1 / rate more.
        is_linear = rate_range <= _LINEAR_RATE_TOLERANCE * max_rate * np.log(errors[0] / errors[-1])
        log_reduction = np.log(errors[-1] / error_tolerance)
        log_reduction = np.where(is_linear, log_reduction, np.minimum(log_reduction, 1))
        step_counts = log_reduction / np.maximum(max_rate + rate_range, 0)
        return float(step_counts[gives_bound].max()) if gives_bound.any() else None

    def _compute_last_cost(self) -> Array:
        return self.coordinates.evaluate_cost_and_gradient_norm(self.recorder.last_iterate)[0]
