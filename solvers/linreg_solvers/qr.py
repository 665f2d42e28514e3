"""Least squares by QR factorization: reduce the problem to an upper triangular system."""

import numpy as np

from linreg import Matrix, Solver, Vector


class QR(Solver):
    """The default: QR on a summary of the rows, which is usually computed from the Gram matrix.

    It factors the summary's pseudo-observations as X = QR, and solves Rθ = Qᵀy. The core then
    applies iterative refinement, which corrects only the rounding error in that solution.
    """

    needs_rows = False
    polish = True

    def solve(self, X: Matrix, y: Vector) -> Vector:
        p = X.shape[1]
        # Factoring [X y] applies Qᵀ to y as well, so Q itself is never formed.
        R_augmented = np.asarray(np.linalg.qr(np.column_stack([X, y]), mode="r"))
        R, Qty = R_augmented[:p, :p], R_augmented[:p, p]
        # Back substitution: the last equation has one unknown, the one above it two, and so on.
        theta = np.zeros(p)
        for j in reversed(range(p)):
            theta[j] = (Qty[j] - R[j] @ theta) / R[j, j]
        return theta
