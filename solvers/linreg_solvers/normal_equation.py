"""The normal equation: the cost is minimal where its gradient is zero."""

import numpy as np

from linreg import Matrix, Solver, Vector


class NormalEquation(Solver):
    """Solves XᵀXθ = Xᵀy as written.

    Forming XᵀX squares the condition number, so it loses twice as many digits as QR.
    """

    needs_rows = False

    def solve(self, X: Matrix, y: Vector) -> Vector:
        return np.linalg.solve(X.T @ X, X.T @ y)
