"""The X and y that a solver receives, and the map from its θ to standard units."""

import math
from functools import cached_property

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.curvature import Curvature
from linreg.least_squares.problem import StandardizedProblem
from linreg.least_squares.summary import make_pseudo_observations

# A convention, in standard deviations. A larger mean of y would cost the slopes over 3 digits.
_MAX_UNCENTERED_Y_MEAN = 1e3


class SolverCoordinates:
    """A problem in the solver's coordinates: a column of ones, then the (standardized) columns.

    Attributes:
        slope_start_index: The index of the first slope in θ.
        mean: The mean of each column of [X y] in these coordinates.
        std: The corresponding standard deviations.
    """

    def __init__(self, problem: StandardizedProblem, may_shift_y: bool = True) -> None:
        self.problem, self.slope_start_index = problem, int(problem.has_intercept)
        self.mean, self.std = problem.mean.copy(), problem.summary.spread.copy()
        self.std[:-1] /= problem.divisors
        if problem.objective.standardize:
            self.mean[:-1] = 0
            if may_shift_y and abs(self.mean[-1]) > _MAX_UNCENTERED_Y_MEAN * self.std[-1]:
                self.mean[-1] = 0

    def make_pseudo_observations(self) -> tuple[Matrix, Vector]:
        """Return at most 2(d+1) rows X, y with the same cost and gradient as the data."""
        factor = self.problem.correlation_factor * self.std
        return self._split_table(make_pseudo_observations(self.mean, factor))

    def transform_rows(self, rows: RowBlock) -> tuple[Matrix, Vector]:
        """Return X, y whose unweighted MSE equals the weighted, ridge-penalised cost on `rows`."""
        problem, summary = self.problem, self.problem.full_summary
        table = rows.subtract_origin(summary.origin)
        table -= summary.offset
        if rows.weights is not None:
            _apply_weights(table, rows.weights)
        if not problem.has_intercept:
            table += summary.mean
        if problem.dependent_columns:
            table = table[:, [*problem.independent_columns, -1]]
        table[:, :-1] /= problem.divisors
        if problem.objective.ridge:
            table = _append_ridge_rows(table, problem.objective.ridge)
        table += self.mean
        return self._split_table(table)

    def _split_table(self, table: Matrix) -> tuple[Matrix, Vector]:
        X = np.empty((len(table), self.problem.parameter_count))
        X[:, : self.slope_start_index], X[:, self.slope_start_index :] = 1, table[:, :-1]
        return X, table[:, -1].copy()

    def to_standard_units(self, theta: Array) -> tuple[Array, Array]:
        """Return the standardized slopes and mean residual, mean(ŷ − y), of each θ in `theta`."""
        slopes, y_scale = theta[..., self.slope_start_index :], self.problem.y_scale
        mean_residual = slopes.dot(self.mean[:-1])
        if self.slope_start_index:
            mean_residual = mean_residual + (theta[..., 0] - self.mean[-1])
        return slopes * self.std[:-1] / y_scale, mean_residual / y_scale

    def from_standard_units(self, slopes: Vector) -> Vector:
        """Return the θ that has these standardized `slopes` and a mean residual of 0."""
        slopes = slopes * self.problem.y_scale / self.std[:-1]
        if not self.problem.has_intercept:
            return slopes
        return np.append(self.mean[-1] - slopes.dot(self.mean[:-1]), slopes)

    def evaluate_cost_and_gradient_norm(self, theta: Array) -> tuple[Array, Array]:
        """Return the cost and half the gradient norm, in standard units, of each θ in `theta`.

        Under the lasso the gradient is the minimum-norm subgradient, which is 0 at the optimum.
        """
        problem = self.problem
        slopes, mean_residual = self.to_standard_units(theta)
        residuals, squared_mean = slopes @ problem.R.T - problem.z, mean_residual * mean_residual
        gradient = residuals @ problem.R
        cost = np.vecdot(residuals, residuals) + squared_mean + problem.residual_norm**2
        if problem.objective.lasso:
            thresholds = problem.lasso_thresholds
            cost = cost + 2 * abs(slopes) @ thresholds
            subgradient_at_zero = np.clip(-gradient, -thresholds, thresholds)
            gradient += np.where(slopes == 0, subgradient_at_zero, np.sign(slopes) * thresholds)
        return cost, np.sqrt(np.vecdot(gradient, gradient) + squared_mean)

    @cached_property
    def curvature(self) -> Curvature:
        """The extreme eigenvalues of XᵀX/m in these coordinates."""
        if not self.problem.parameter_count:
            return Curvature(1, 1)
        return Curvature.of(self.make_pseudo_observations()[0])

    @property
    def centering_condition_numbers(self) -> Vector:
        """√(1 + (mean/std)²) for each column of [X y]. Centring loses log10 of this in digits."""
        nonzero_std = np.where(self.std, self.std, self.problem.y_scale)
        return np.asarray(np.hypot(1, self.mean / nonzero_std))


def _apply_weights(table: Matrix, weights: Vector) -> None:
    """Scale each row of the centred `table` by √weight in place, keeping the column means at 0.

    A Householder reflection maps √weights to a constant vector, and preserves the Gram matrix.
    """
    sqrt_weights = np.sqrt(weights / weights.mean())
    table *= sqrt_weights[:, None]
    reflector = sqrt_weights + 1
    table -= np.outer(reflector, 2 * (reflector @ table) / (reflector @ reflector))


def _append_ridge_rows(table: Matrix, ridge: float) -> Matrix:
    """Append two penalty rows per slope, and rescale so that the MSE still averages over m rows."""
    m, d = len(table), table.shape[1] - 1
    penalty_rows = math.sqrt(m * ridge / 2) * np.eye(d, d + 1)
    return np.vstack([table, penalty_rows, -penalty_rows]) * math.sqrt((m + 2 * d) / m)
