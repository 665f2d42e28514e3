"""The default solver for the lasso."""

import numpy as np

from linreg.estimators.solver import Solver, SolverOutput
from linreg.inputs.sources import RowSource
from linreg.least_squares.coordinates import SolverCoordinates
from linreg.least_squares.lasso_path import solve_lasso_path


class LassoPath(Solver):
    """Solves the lasso and the elastic net exactly, by the LARS-lasso homotopy.

    It takes about one step for each nonzero slope, however correlated the columns are.
    """

    needs_rows = False
    handles_lasso = True

    def _run_solver(self, coordinates: SolverCoordinates, source: RowSource | None) -> SolverOutput:
        problem = coordinates.problem
        if not problem.R.size:
            slopes = np.zeros(0)
        elif self.lasso:
            (slopes,) = solve_lasso_path(problem, np.ones(1))
        else:
            slopes = problem.R_inverse @ problem.z
        return SolverOutput(coordinates.from_standard_units(slopes), converged=True, attributes={})
