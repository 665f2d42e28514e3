"""The extreme Hessian eigenvalues of the cost, which determine the stable learning rates."""

import math
from dataclasses import dataclass

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.inputs.arrays import Matrix
from linreg.inputs.row_block import RowBlock

_MIN_EIGENVALUE_RATIO = 1e-8  # about √ε: below it, XᵀX has lost half the digits of λmin


@dataclass(frozen=True, repr=False)
class Curvature(TableDisplayMixin):
    """The extreme eigenvalues of XᵀX/m, which is half the Hessian of the MSE.

    Attributes:
        smallest: λmin, the curvature along the flattest direction.
        largest: λmax, the curvature along the steepest direction.
    """

    smallest: float
    largest: float

    @staticmethod
    @np.errstate(all="ignore")
    def of(X: Matrix) -> "Curvature":
        """Return the curvature of `X` as given. Include the column of ones, if there is one."""
        rows = RowBlock.from_data(X)
        X = np.asarray(rows.X, dtype=float)
        gram = X.T @ X / len(X)
        if np.isfinite(gram).all():
            eigenvalues = np.linalg.eigvalsh(gram)
            if eigenvalues[0] > _MIN_EIGENVALUE_RATIO * eigenvalues[-1]:
                return Curvature(float(eigenvalues[0]), float(eigenvalues[-1]))
        rows.check_finite()
        eigenvalues = np.linalg.svd(X, compute_uv=False) ** 2 / len(X)
        smallest = float(eigenvalues[-1]) if len(X) >= X.shape[1] else 0.0
        return Curvature(smallest, float(eigenvalues[0]))

    @property
    def condition_number(self) -> float:
        """κ = √(λmax / λmin), the condition number of X. Iteration counts grow as κ²."""
        return math.sqrt(self.largest) / math.sqrt(self.smallest) if self.smallest else math.inf

    @property
    def safe_rate(self) -> float:
        """1 / λmax, the stability limit: batch gradient descent converges only below this rate."""
        return 1 / self.largest if self.largest else math.inf

    @property
    def best_rate(self) -> float:
        """1 / (λmax + λmin), the optimal fixed learning rate for batch gradient descent."""
        return 1 / (self.largest + self.smallest) if self.largest else math.inf

    def table(self) -> Table:
        """Return a table of the eigenvalues, the condition number and the two learning rates."""
        header = ["smallest", "largest", "condition number", "safe rate", "best rate"]
        row = [self.smallest, self.largest, self.condition_number, self.safe_rate, self.best_rate]
        return Table(header, [row], "Curvature of the cost")
