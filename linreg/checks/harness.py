"""The test harness of `check_solver`. It calls `solve` or `steps` directly, bypassing `fit`."""

import copy
import math
import random
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from linreg.datasets import synthetic
from linreg.errors import SolverError
from linreg.estimators.iterative.solver import IterativeSolver
from linreg.estimators.solver_loading import SolverLike, as_solver
from linreg.inputs.arrays import Array, Matrix, Vector

# Common names of two parameters. A solver that has neither is checked by its results alone.
_LEARNING_RATE_PATTERN = r"(learn_?|learning_?)?rate|lr|alpha|eta|step_?size"
_STEP_COUNT_PATTERN = r"(n|num|max|number_of)?_?(iters?|iterations?|epochs?|steps)"

# The probe problem is y = PROBE_SLOPE·x with x = 1, −1, 1, −1, …, so XᵀX/m is the identity.
PROBE_SLOPE, PROBE_ROWS = 10.0, 256

# Conventions of this checker, as are the tolerances that are local to one method.
_MAX_COST_RATIO, _MAX_STOCHASTIC_COST_RATIO = 1.01, 5  # An accepted cost over the minimum.
_DIVERGENCE_COST_RATIO = 1e6  # A diverged cost over the initial cost.
_ROUNDING_TOLERANCE = 1e-9  # A smaller relative change counts as rounding error.
_EARLY_STOP_STEPS = (500, 5_000, 30_000, 150_000)  # When to test whether a run has stagnated.


class SolverHarness:
    """Runs copies of a solver on a well-conditioned problem: 60 rows, 5 features, low noise."""

    def __init__(self, solver: SolverLike) -> None:
        self.solver = as_solver(solver)
        self.solver.check_parameters()
        self.is_iterative = isinstance(self.solver, IterativeSolver)
        self.rate_parameter = self._find_parameter(_LEARNING_RATE_PATTERN)

        data = synthetic(60, 5, condition_number=2.5, noise=0.05, random_state=3)
        self.X, self.y = np.column_stack([np.ones(60), data.X]), data.y - data.intercept + 5
        self.optimum: Vector = np.linalg.lstsq(self.X, self.y)[0]  # Independent of our solvers.

    def _find_parameter(self, pattern: str) -> str | None:
        names = self.solver.get_params()
        return next((name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)), None)

    @cached_property
    def steps_parameter(self) -> str | None:
        """The name of the step count parameter, if the solver accepts a value of 1 for it."""
        if self.is_iterative:
            return "max_iter"
        if name := self._find_parameter(_STEP_COUNT_PATTERN):
            with suppress(Exception):  # For example, `epoch % (epochs // 10)` divides by zero.
                self.copy_solver(**{name: 1}).solve(self.X.copy(), self.y.copy())
                return name
        return None

    def copy_solver(self, **parameters: Any) -> Any:
        """Return a copy configured for ordinary least squares, then updated with `parameters`."""
        model = copy.deepcopy(self.solver)
        ols_parameters = {"fit_intercept": True, "standardize": True, "ridge": 0.0, "lasso": 0.0}
        vars(model).update(ols_parameters | parameters)
        return model

    def iterate_model(self, model: Any, X: Matrix, y: Vector) -> Iterator[Any]:
        """Seed the global generators and return `model`'s iterates. `solve` counts as one step."""
        random.seed(0)
        np.random.seed(0)
        iterates = model.steps(X, y) if self.is_iterative else iter([model.solve(X, y)])
        if not isinstance(iterates, Iterator):
            raise SolverError("steps must yield theta after each step, not return it.")
        return map(copy.copy, iterates)  # The solver may update one array in place.

    def run_model(self, model: Any, X: Matrix, y: Vector, step_count: int = 1) -> Any:
        """Return `model`'s unvalidated output, after `step_count` steps if that is configurable."""
        if self.steps_parameter and not self.is_iterative:
            setattr(model, self.steps_parameter, step_count)
        iterates = list(islice(self.iterate_model(model, X, y), step_count + 1))
        if len(iterates) > 1 and np.array_equal(iterates[0], np.zeros(X.shape[1])):
            del iterates[0]  # The initial θ is not a step.
        return iterates[:step_count][-1] if iterates else None

    def compute_theta(self, X: Matrix, y: Vector, step_count: int = 1, **parameters: Any) -> Vector:
        """Return θ after `step_count` steps of a new copy of the solver, on copies of X and y."""
        model = self.copy_solver(**parameters)
        return _to_vector(self.run_model(model, X.copy(), y.copy(), step_count))

    def has_valid_size(self) -> bool:
        """Return whether the output has one number per column of X, in any shape."""
        with suppress(Exception):
            return len(self.compute_theta(self.X, self.y)) == len(self.optimum)
        return False

    def probe_slope(self, row_count: int, step_count: int = 1, **parameters: Any) -> float:
        """Return θ[1] after full-batch steps on the probe problem: −∞ on overflow, 0 on error."""
        if hasattr(self.solver, "batch_size"):
            parameters["batch_size"] = row_count
        x = np.resize([1.0, -1.0], row_count)
        X, y = np.column_stack([np.ones(row_count), x]), PROBE_SLOPE * x
        try:
            with np.errstate(over="raise"):  # Ends a divergent loop that has no iteration limit.
                slope = self.compute_theta(X, y, step_count, **parameters)[1]
                if self.steps_parameter:  # Subtracting the run on −y cancels a nonzero initial θ.
                    slope = (slope - self.compute_theta(X, -y, step_count, **parameters)[1]) / 2
                return float(slope)
        except FloatingPointError:
            return -np.inf
        except (ArithmeticError, IndexError, ValueError):
            return 0.0

    def compute_tail_average(self, y: Vector, step_count: int = 300) -> Vector:
        """Return the mean of the second half of the iterates on `y` (Polyak–Ruppert averaging)."""
        iterates = self.iterate_model(self.copy_solver(), self.X.copy(), y.copy())
        path = list(islice(iterates, step_count))
        return _to_vector(np.mean(path[len(path) // 2 :], axis=0))

    def fit_penalized(self, **penalty: float) -> Vector:
        """Return θ from `fit`, which applies `penalty`. X is already standardized."""
        model = self.copy_solver(polish=False, **penalty)
        if self.is_iterative:
            model.set_params(max_iter=min(model.max_iter, 30_000), tol=min(model.tol, 1e-6))
        model.fit(self.X[:, 1:], self.y)
        return np.append(model.intercept_, model.coef_)

    @cached_property
    def path(self) -> Matrix:
        """θ = 0, then every iterate until convergence, divergence, stagnation or `max_iter`."""
        path, model = [np.zeros_like(self.optimum)], self.copy_solver()
        iterates = map(_to_vector, self.iterate_model(model, self.X.copy(), self.y.copy()))
        if not self.is_iterative:
            return np.array([*path, *iterates])
        # As in `fit`, convergence is a relative excess cost of at most tol².
        converged_cost = self.compute_cost(self.optimum) * (1 + max(model.tol, 1e-6) ** 2)
        diverged_cost = _DIVERGENCE_COST_RATIO * self.compute_cost(path[0])
        for theta in islice(iterates, model.max_iter):
            path.append(theta)
            if not converged_cost < self.compute_cost(theta) < diverged_cost:
                break
            if len(path) in _EARLY_STOP_STEPS and (
                self.is_near_optimal(theta) or not self.is_cost_decreasing(np.array(path))
            ):
                break
        return np.array(path)

    @property
    def theta(self) -> Vector:
        """The final iterate."""
        return _to_vector(self.path[-1])

    def is_cost_decreasing(self, path: Matrix) -> bool:
        """Return whether the cost decreases over the second half of `path`."""
        costs = self.compute_cost(path[len(path) // 2 - 1 :])
        if self.is_stochastic:  # Noise alone often makes one interval lower than the previous one.
            return bool((np.diff(costs) < 0).all())
        earlier, later = np.array_split(costs, 2)  # Momentum oscillates, so compare the maxima.
        return bool(later.max() < (1 - _ROUNDING_TOLERANCE) * earlier.max())

    @cached_property
    def is_stochastic(self) -> bool:
        """Whether the solver is iterative and depends on the row order, as SGD does."""
        order = np.random.default_rng(0).permutation(len(self.y))
        theta = self.compute_theta(self.X, self.y)
        difference = theta - self.compute_theta(self.X[order], self.y[order])
        if not np.linalg.norm(difference) > _ROUNDING_TOLERANCE * np.linalg.norm(theta):
            return False
        # A direct method that weights rows unequally also depends on their order. Unlike SGD, it
        # solves a consistent, ill-conditioned system exactly.
        X = np.column_stack([self.X[:, :-1], self.X[:, 1] + 1e-3 * self.X[:, -1]])
        is_direct = np.allclose(self.compute_theta(X, X @ self.optimum), self.optimum)
        return bool(self.steps_parameter or self.rate_parameter or not is_direct)

    @cached_property
    def uses_half_cost(self) -> bool:
        """Whether the steps follow the gradient of (1/2m)·Σ(ŷ − y)², as in some courses."""
        if not (self.rate_parameter and self.steps_parameter):
            return False
        rate = 1e-9  # Small enough that the gradient is constant over two steps.
        first = self.probe_slope(PROBE_ROWS, 1, **{self.rate_parameter: rate})
        second = self.probe_slope(PROBE_ROWS, 2, **{self.rate_parameter: rate})
        # A step is one update, or an epoch of one per row. Momentum lengthens the second step.
        expected_slopes = rate * PROBE_SLOPE * np.array([1, PROBE_ROWS])
        is_half_step = any(math.isclose(first, slope, rel_tol=1e-5) for slope in expected_slopes)
        return is_half_step and math.isclose(second, 2 * first, rel_tol=1e-5)

    def compute_cost(self, theta: Array) -> Any:
        """Return the mean squared error of `theta`, or of each row if it is a matrix."""
        residuals = theta @ self.X.T - self.y
        return np.vecdot(residuals, residuals) / len(self.y)

    def is_near_optimal(self, theta: Vector) -> bool:
        """Return whether the cost of `theta` is within the accepted ratio of the minimum."""
        max_ratio = _MAX_STOCHASTIC_COST_RATIO if self.is_stochastic else _MAX_COST_RATIO
        return bool(self.compute_cost(theta) <= max_ratio * self.compute_cost(self.optimum))

    @property
    def has_diverged(self) -> bool:
        """Whether the final cost is NaN or exceeds the cost of θ = 0."""
        return not self.compute_cost(self.theta) <= self.compute_cost(self.path[0])


@contextmanager
def isolate_global_state() -> Iterator[None]:
    """Suppress warnings, and on exit restore the state of the global random generators."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _to_vector(theta: Any) -> Vector:
    return np.array(theta, dtype=float).ravel()
