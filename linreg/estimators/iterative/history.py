"""The iterates of an iterative solver, recorded in bounded memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.least_squares.coordinates import SolverCoordinates

INITIAL_STEP_COUNT = 30  # enough to identify batch gradient descent, and to plot its divergence
_MAX_ITERATES, _MAX_VALUES = 20_000, 2_000_000  # a memory limit: 16 MB of float64


@dataclass(frozen=True, eq=False, repr=False)
class History(TableDisplayMixin):
    """The cost and θ after each step of an iterative solver. Entry 0 is the starting point.

    Past 20,000 steps (fewer with over 100 columns) every second, fourth, … step is recorded,
    and always the last. The start is θ = 0, except that if y's mean is over 1,000 standard
    deviations from zero (and `tol` is not 0), the intercept starts at that mean.

    Attributes:
        step: The number of each recorded step.
        cost: The mean squared error on the training rows after that step, plus any penalty.
        theta: θ after that step: the intercept, then the slopes of the standardized columns.
    """

    step: Array
    cost: Vector
    theta: Matrix
    coordinates: SolverCoordinates

    @property
    def coefficients(self) -> Matrix:
        """The intercept and slopes after each step, in the data's units."""
        problem = self.coordinates.problem
        with np.errstate(all="ignore"):
            slopes, mean_residuals = self.coordinates.to_standard_units(self.theta)
            return problem.expand_coefficients(problem.to_coefficients(slopes, mean_residuals))

    def cost_at(self, theta: Any) -> Array:
        """Return the cost at `theta`, which is one parameter vector or an array of them."""
        return _compute_cost(self.coordinates, np.asarray(theta, dtype=float))

    def __len__(self) -> int:
        return len(self.step)

    def table(self) -> Table:
        """Return a table of the cost at a few logarithmically spaced steps."""
        indices = np.unique(np.geomspace(1, len(self), 8).round().astype(int) - 1)
        rows = zip(self.step[indices], self.cost[indices], strict=True)
        return Table(["step", "cost"], list(rows))


class IterateRecorder:
    """Stores every `stride`-th iterate, and doubles the stride whenever it exceeds its capacity."""

    def __init__(self, coordinates: SolverCoordinates) -> None:
        parameter_count = coordinates.problem.parameter_count
        self.coordinates = coordinates
        self.capacity = min(_MAX_ITERATES, _MAX_VALUES // max(parameter_count, 1))
        self.step_count, self.stride = 0, 1
        self.last_iterate: Vector = np.zeros(parameter_count)
        self.initial_iterates: Matrix = self.last_iterate[None]
        self.chunks: list[Matrix] = [self.initial_iterates]

    def add_iterates(self, thetas: Matrix) -> None:
        """Record the next steps, one for each row of `thetas`."""
        if self.step_count < INITIAL_STEP_COUNT:
            self.initial_iterates = np.concatenate([self.initial_iterates, thetas])
        start = -(self.step_count + 1) % self.stride
        if start < len(thetas):
            self.chunks.append(thetas[start :: self.stride].copy())
        self.step_count += len(thetas)
        self.last_iterate = thetas[-1]
        while self.step_count // self.stride > self.capacity:
            self.chunks = [np.concatenate(self.chunks)[::2].copy()]
            self.stride *= 2

    def get_iterates(self) -> tuple[Array, Matrix]:
        """Return the numbers of the recorded steps and of the last step, and θ after each."""
        steps, thetas = np.arange(0, self.step_count + 1, self.stride), np.concatenate(self.chunks)
        if steps[-1] < self.step_count:
            return np.append(steps, self.step_count), np.vstack([thetas, self.last_iterate])
        return steps, thetas

    def build_history(self) -> History:
        """Return the iterates and their costs, with any shift of y added back to the intercept."""
        coordinates, problem = self.coordinates, self.coordinates.problem
        steps, thetas = self.get_iterates()
        costs = _compute_cost(coordinates, thetas)
        thetas[:, : coordinates.slope_start_index] += problem.mean[-1] - coordinates.mean[-1]
        return History(steps, costs, thetas, SolverCoordinates(problem, may_shift_y=False))


@np.errstate(all="ignore")
def _compute_cost(coordinates: SolverCoordinates, theta: Array) -> Array:
    """Return the cost at `theta` in the squared units of y."""
    standardized_cost, _ = coordinates.evaluate_cost_and_gradient_norm(theta)
    return standardized_cost * coordinates.problem.y_scale * coordinates.problem.y_scale
