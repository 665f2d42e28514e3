"""Cyclic coordinate descent: minimize the cost over one θⱼ at a time, with the others fixed."""

from collections.abc import Iterator

import numpy as np

from linreg import IterativeSolver, Matrix, Vector


def soft_threshold(value: float, threshold: float) -> float:
    """Return sign(value)·max(|value| − threshold, 0)."""
    return max(value - threshold, 0.0) + min(value + threshold, 0.0)


class CoordinateDescent(IterativeSolver):
    """Minimizes the cost over each θⱼ in turn. It is the solver for the lasso.

    A step is one sweep over all of θ. With no penalty it finds the least-squares fit.
    """

    needs_rows = False
    handles_lasso = True

    def steps(self, X: Matrix, y: Vector) -> Iterator[Vector]:
        m, p = X.shape
        G, c = X.T @ X / m, X.T @ y / m  # G is the Gram matrix
        theta = np.zeros(p)
        while True:
            for j in range(p):
                # Column j times the partial residual, which omits column j's own term, over m.
                rho = c[j] - G[j] @ theta + G[j, j] * theta[j]
                is_intercept = j == 0 and self.fit_intercept
                theta[j] = soft_threshold(rho, 0.0 if is_intercept else self.lasso / 2) / G[j, j]
            yield theta.copy()
