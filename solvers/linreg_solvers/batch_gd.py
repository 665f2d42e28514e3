"""Batch gradient descent: each step uses the gradient over all the rows."""

from collections.abc import Iterator

import numpy as np

from linreg import Curvature, IterativeSolver, Matrix, Vector


class BatchGD(IterativeSolver):
    """Repeats θ ← θ − α·(2/m)·Xᵀ(Xθ − y), from θ = 0.

    Attributes:
        learning_rate: α. "auto" is the optimal rate, capped at 95% of the stability limit.
    """

    learning_rate: float | str = "auto"

    needs_rows = False

    def steps(self, X: Matrix, y: Vector) -> Iterator[Vector]:
        m, p = X.shape
        if self.learning_rate == "auto":
            curvature = Curvature.of(X)
            alpha = min(curvature.best_rate, 0.95 * curvature.safe_rate)
        else:
            alpha = float(self.learning_rate)

        theta = np.zeros(p)
        while True:
            theta = theta - alpha * (2 / m) * (X.T @ (X @ theta - y))
            yield theta
