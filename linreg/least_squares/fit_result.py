"""The fitted state of a model."""

from dataclasses import dataclass

import numpy as np

from linreg.errors import InputError
from linreg.inputs.arrays import Vector
from linreg.least_squares.predictor import LinearPredictor
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.refinement import RefinedSolution, refine_solution
from linreg.least_squares.summary import Summary


@dataclass(frozen=True, eq=False)
class FitResult:
    """A problem and its computed solution.

    Attributes:
        coefficients: The intercept, then a slope for every column, in the data's units.
        rmse: The square root of the minimum cost if the solution was refined, or else None.
        converged: False if the solution does not minimise the problem's cost.
    """

    problem: StandardizedProblem
    coefficients: Vector
    predictor: LinearPredictor
    rmse: float | None = None
    converged: bool = True

    @staticmethod
    def from_solution(
        problem: StandardizedProblem, slopes: Vector, mean_residual: float, converged: bool
    ) -> "FitResult":
        """Build the result for unrefined `slopes` and `mean_residual`, in standard units."""
        coefficients = _expand_finite(problem, problem.to_coefficients(slopes, mean_residual))
        predictor = LinearPredictor.from_coefficients(problem, coefficients, mean_residual)
        return FitResult(problem, coefficients, predictor, None, converged)

    @staticmethod
    def from_refined(problem: StandardizedProblem, solution: RefinedSolution) -> "FitResult":
        """Build the result for a `solution` from iterative refinement."""
        coefficients = _expand_finite(problem, solution.coefficients)
        predictor = LinearPredictor.from_coefficients(problem, coefficients, 0.0)
        return FitResult(problem, coefficients, predictor, solution.rmse)

    @property
    def summary(self) -> Summary:
        """The summary of the training rows."""
        return self.problem.full_summary

    @property
    def objective(self) -> Objective:
        return self.problem.objective

    @np.errstate(all="ignore")
    def compute_optimum(self) -> "FitResult":
        """Return the minimiser of the cost, which is `self` if refined. Requires lasso=0."""
        if self.rmse is not None:
            return self
        return FitResult.from_refined(self.problem, refine_solution(self.problem))


def _expand_finite(problem: StandardizedProblem, coefficients: Vector) -> Vector:
    if not np.isfinite(coefficients).all():
        raise InputError("A coefficient is too large for float64. Rescale X or y.")
    return problem.expand_coefficients(coefficients)
