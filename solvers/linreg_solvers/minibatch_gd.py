"""Mini-batch gradient descent: each step uses the gradient over a random batch of rows."""

from collections.abc import Iterator

import numpy as np

from linreg import Curvature, IterativeSolver, Matrix, Vector, require_choice, require_number


class MinibatchGD(IterativeSolver):
    """Descends on small batches of rows, reshuffled each epoch.

    Attributes:
        batch_size: Rows per step; 1 is plain SGD. "auto" is 1/32 of the rows, at least 32.
        learning_rate: The initial α. "auto" is stable even for the row of largest norm.
        schedule: "decay" lowers α after each epoch that increased the cost; "constant" never.
        random_state: The seed of the shuffles, or None for different ones each time.
        max_iter: The maximum number of epochs.
        tol: The default stops within 0.01% of the minimum cost.
    """

    batch_size: int | str = "auto"
    learning_rate: float | str = "auto"
    schedule: str = "decay"
    random_state: int | None = 0
    max_iter: int = 100_000
    tol: float = 0.01

    def check_parameters(self) -> None:
        super().check_parameters()
        require_number("batch_size", self.batch_size, whole=True, words=("auto",))
        require_choice("schedule", self.schedule, ("decay", "constant"))
        require_number("random_state", self.random_state, whole=True, zero=True, words=(None,))

    def steps(self, X: Matrix, y: Vector) -> Iterator[Vector]:
        m, p = X.shape
        b = min(m, max(32, m // 32) if self.batch_size == "auto" else int(self.batch_size))
        curvature = Curvature.of(X)
        default_rate = 1 / (2 * (curvature.largest + np.vecdot(X, X).max() / b))
        alpha_0 = default_rate if self.learning_rate == "auto" else float(self.learning_rate)
        # If λmin is small, α must decay slowly, or θ would stall before the minimum.
        decay = 4 * min(1, alpha_0 * curvature.smallest * m / b)

        rng = np.random.default_rng(self.random_state)
        theta, cost, cost_increases = np.zeros(p), np.inf, 0
        while True:
            alpha = alpha_0 / (1 + decay * cost_increases) if self.schedule == "decay" else alpha_0
            order = rng.permutation(m)
            for start in range(0, m, b):
                batch = order[start : start + b]
                X_b, y_b = X.take(batch, axis=0), y.take(batch)
                theta = theta - alpha * (2 / b) * (X_b.T @ (X_b @ theta - y_b))
            yield theta
            previous_cost, cost = cost, float(np.mean((X @ theta - y) ** 2))
            if cost > previous_cost:
                cost_increases += 1
