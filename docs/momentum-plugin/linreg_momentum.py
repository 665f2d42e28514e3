"""Gradient descent with momentum: a solver in a separate package."""

from collections.abc import Iterator

import numpy as np

from linreg import Curvature, IterativeSolver, Matrix, Vector, require_number


class Momentum(IterativeSolver):
    """Repeats v ← β·v − α·gradient and θ ← θ + v: the heavy-ball method.

    Where batch descent needs about κ² steps, this needs about κ.

    Attributes:
        learning_rate: α. "auto" is half of batch descent's safe rate.
        momentum: β, the fraction of the last step that is kept. "auto" suits the "auto" rate.
    """

    learning_rate: float | str = "auto"
    momentum: float | str = "auto"

    # Only the gradient is used, so the summary's pseudo-observations are sufficient.
    needs_rows = False

    def check_parameters(self) -> None:
        super().check_parameters()
        require_number("momentum", self.momentum, zero=True, words=("auto",))

    def steps(self, X: Matrix, y: Vector) -> Iterator[Vector]:
        m, p = X.shape
        curvature = Curvature.of(X)
        kappa = curvature.condition_number
        # With this α, this β gives the fastest convergence along the eigenvector of λmin.
        rate = self.learning_rate
        alpha = curvature.safe_rate / 2 if rate == "auto" else rate
        beta = (1 - 1 / kappa) ** 2 if self.momentum == "auto" else self.momentum

        theta, velocity = np.zeros(p), np.zeros(p)
        while True:
            gradient = (2 / m) * (X.T @ (X @ theta - y))
            velocity = float(beta) * velocity - float(alpha) * gradient
            theta = theta + velocity
            yield theta
