"""The exact lasso solution, by the LARS-lasso homotopy."""

import math

import numpy as np

from linreg.errors import IllConditionedError
from linreg.inputs.arrays import Matrix, Vector
from linreg.least_squares.problem import StandardizedProblem
from linreg.linalg.primitives import compute_norm

_TIE_RATIO = 1 - 1e-12  # convention: knots in this ratio are tied
_ZERO_TOLERANCE = 1e-14  # convention: about 50 ε, for standardized slopes and correlations
_EXACT_VIOLATION = 1e-9  # convention: a solution with a larger KKT violation is solved again
_RANK_TOLERANCE = 1e-8  # about √ε: a column this close to the active columns' span is in it


def solve_lasso_path(problem: StandardizedProblem, penalties: Vector) -> Matrix:
    """Return a row of standardized slopes for each of `penalties`, in multiples of `problem`'s.

    The homotopy's slopes are corrected where rounding has misplaced a knot, and then verified.
    """
    slopes = _compute_lasso_path(problem, penalties)
    is_inexact = ~(_compute_kkt_violations(problem, penalties, slopes) < _EXACT_VIOLATION)
    if not is_inexact.any():
        return slopes
    for index in np.flatnonzero(is_inexact):
        slopes[index] = _solve_with_signs(problem, penalties[index], np.sign(slopes[index]))
    is_optimal = _compute_kkt_violations(problem, penalties, slopes) < 10 * _RANK_TOLERANCE
    if not is_optimal.all():
        lasso = problem.objective.lasso * penalties[~is_optimal].max()
        raise IllConditionedError(
            f"The path violates the KKT conditions at lasso={lasso:.3g} "
            "because of rounding. Use larger penalties, or drop a nearly collinear column."
        )
    return slopes


def _compute_lasso_path(problem: StandardizedProblem, penalties: Vector) -> Matrix:
    """Return standardized slopes at `penalties` by the LARS-lasso homotopy (Efron et al., 2004).

    As the penalty t falls from ∞, the slopes are linear in t between knots. An active column's
    correlation with the residuals is ±t·threshold. At a knot, either another column reaches that
    bound and enters the active set, or a slope reaches 0 and its column leaves.
    """
    active, t, thresholds = _ActiveSet(problem), np.inf, problem.lasso_thresholds
    a, b, p, q, signs = active.a, active.b, active.p, active.q, active.signs
    segments = np.zeros((len(penalties), 3, len(a)))  # a, b and the signs, at each penalty
    pending = sorted(zip(penalties.tolist(), range(len(penalties)), strict=True))
    for _ in range(100 * len(a)):  # a guard against cycling, which the KKT check would report
        knots = (abs(p) - _ZERO_TOLERANCE) / abs(thresholds - np.sign(p) * q)
        knots[active.is_spanned] = 0
        np.divide(a, b, out=knots, where=a * signs < -_ZERO_TOLERANCE)
        t = min(knots[knots.argmax()], t)
        while pending and pending[-1][0] >= t:
            segments[pending.pop()[1]] = active.segment
        if not pending:
            break
        column = int((knots >= t * _TIE_RATIO).argmax())  # the least index prevents cycling on ties
        if signs[column]:
            active.remove_column(column)
        else:
            active.add_column(column)
    slopes: Matrix = segments[:, 0] - penalties[:, None] * segments[:, 1]
    slopes[slopes * segments[:, 2] <= _ZERO_TOLERANCE] = 0
    return slopes


class _ActiveSet:
    """The active columns of R, with slopes a − t·b and all columns' correlations p + t·q.

    The first `rank` rows of Q are an orthonormal basis of the active columns, and Q = T·Rᵀ.
    """

    def __init__(self, problem: StandardizedProblem) -> None:
        self.columns, self.z = np.ascontiguousarray(problem.R.T), problem.z
        self.thresholds, self.rank = problem.lasso_thresholds, 0
        column_count, row_count = self.columns.shape
        self.Q, self.T = np.zeros((row_count, row_count)), np.zeros((row_count, column_count))
        self.segment = np.zeros((3, column_count))
        self.a, self.b, self.signs = self.segment
        self.p, self.q = self.columns @ self.z, np.zeros(column_count)
        self.is_spanned = np.zeros(column_count, dtype=bool)

    def add_column(self, column: int) -> None:
        """Extend the basis by Gram–Schmidt, and add the new direction's share to a, b, p and q."""
        Q, T, values = self.Q[: self.rank], self.T[: self.rank], self.columns[column]
        components = Q.dot(values)
        direction = values - components.dot(Q)
        if direction.dot(direction) < 0.5:  # after cancellation, orthogonalize again
            direction -= Q.dot(direction).dot(Q)
        norm, self.is_spanned[column] = math.sqrt(direction.dot(direction)), True
        if norm <= _RANK_TOLERANCE:
            return
        direction /= norm
        weights = components.dot(T) / -norm
        weights[column], self.signs[column] = 1 / norm, math.copysign(1, self.p[column])
        self.Q[self.rank], self.T[self.rank] = direction, weights
        self.rank += 1
        projection, shrinkage = direction.dot(self.z), weights.dot(self.signs * self.thresholds)
        correlations = self.columns.dot(direction)
        self.a += projection * weights
        self.b += shrinkage * weights
        self.p -= projection * correlations
        self.q += shrinkage * correlations

    def remove_column(self, column: int) -> None:
        """Reflect the basis so that only its last row involves `column`, and delete that row."""
        Q, T = self.Q[: self.rank], self.T[: self.rank]
        reflector = T[:, column] / compute_norm(T[:, column])
        reflector[-1] += math.copysign(1, reflector[-1])
        for basis in Q, T:
            basis -= np.outer(reflector, reflector.dot(basis) / abs(reflector[-1]))
        T[:, column] = self.signs[column] = 0
        self.rank, self.is_spanned = self.rank - 1, self.signs != 0
        Q, T = Q[:-1], T[:-1]  # subtracting the row's share instead could cancel every digit
        projections, shrinkages = Q.dot(self.z), T.dot(self.signs * self.thresholds)
        self.a[:], self.b[:] = projections.dot(T), shrinkages.dot(T)
        self.p[:] = self.columns.dot(self.z - projections.dot(Q))
        self.q[:] = self.columns.dot(shrinkages.dot(Q))


def _solve_with_signs(problem: StandardizedProblem, penalty: float, signs: Vector) -> Vector:
    """Solve the KKT equations for `signs`, removing any column whose slope gets the other sign."""
    slopes = np.zeros(len(signs))
    while len(columns := np.flatnonzero(signs)):
        Q, R = np.linalg.qr(problem.R[:, columns])
        shrinkages = np.linalg.solve(R.T, (signs * problem.lasso_thresholds)[columns])
        solution = np.linalg.solve(R, problem.z @ Q - penalty * shrinkages)
        if (solution * signs[columns]).min() > 0:
            slopes[columns] = solution
            break
        signs[columns[(solution * signs[columns]).argmin()]] = 0
    return slopes


def _compute_kkt_violations(
    problem: StandardizedProblem, penalties: Vector, slopes: Matrix
) -> Vector:
    """Return the largest violation at each penalty, relative to the size of the slopes."""
    correlations = (problem.z - slopes @ problem.R.T) @ problem.R
    bounds = penalties[:, None] * problem.lasso_thresholds
    violations = abs(correlations - bounds * np.sign(slopes)) - bounds * (slopes == 0)
    return np.asarray(violations.max(axis=1) / (1 + abs(slopes).sum(axis=1)))
