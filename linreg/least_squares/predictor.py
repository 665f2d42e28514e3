"""The linear predictor: predictions and residuals without catastrophic cancellation."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from linreg.errors import InputError
from linreg.inputs.arrays import Vector
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock
from linreg.least_squares.problem import StandardizedProblem
from linreg.linalg.threads import map_partitions

_MAX_CANCELLATION = 1e3  # a convention: an unshifted residual may lose up to 3 digits


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """ŷ = y_origin + shifted_intercept + (x − origin)·coef.

    Both origins are 0, unless the data lies so far from zero (as timestamps do) that
    intercept + x·coef − y would suffer cancellation.
    """

    coef: Vector
    origin: Vector
    shifted_intercept: float
    y_origin: float = 0.0

    @staticmethod
    def from_coefficients(
        problem: StandardizedProblem, coefficients: Vector, mean_residual: float
    ) -> "LinearPredictor":
        """Build the predictor for `coefficients`, whose standardized mean(ŷ − y) is given."""
        summary, coef = problem.full_summary, coefficients[1:]
        origin, y_origin = summary.origin[:-1], float(summary.origin[-1])
        term_magnitude = abs(coef).dot(abs(origin)) + abs(y_origin)
        if term_magnitude <= _MAX_CANCELLATION * summary.spread[-1]:
            return LinearPredictor(coef, np.zeros(len(coef)), float(coefficients[0]))
        if problem.has_intercept:
            optimal_intercept = summary.offset[-1] - summary.offset[:-1].dot(coef)
            shifted_intercept = optimal_intercept + mean_residual * problem.y_scale
        else:
            at_origin = sum(Fraction(x) * Fraction(c) for x, c in zip(origin, coef, strict=True))
            shifted_intercept = at_origin - Fraction(y_origin)
        return LinearPredictor(coef, origin, float(shifted_intercept), y_origin)

    def predict(self, rows: RowBlock) -> Vector:
        """Return ŷ for each of `rows`."""
        predictions = self._predict_shifted(rows)
        if self.y_origin:
            predictions += self.y_origin
        return predictions

    def compute_residuals(self, rows: RowBlock) -> Vector:
        """Return y − ŷ for each of `rows`, including the low-order part of a large integer y."""
        y = rows.y - self.y_origin if self.y_origin else rows.y
        if rows.low_order_part is not None:
            y = y + rows.low_order_part[:, -1]
        residuals = self._predict_shifted(rows)
        np.subtract(y, residuals, out=residuals)
        return residuals

    @cached_property
    def _has_zero_coefficient(self) -> bool:
        return not self.coef.all()

    @cached_property
    def _has_nonzero_origin(self) -> bool:
        return bool(self.origin.any())

    @np.errstate(all="ignore")
    def _predict_shifted(self, rows: RowBlock) -> Vector:
        """Return ŷ − y_origin. Raise `InputError` if a row or its prediction is not finite."""
        if self._has_zero_coefficient:
            rows.check_finite()  # BLAS may skip a zero coefficient's column, and a NaN in it
        is_shifted = rows.low_order_part is not None or self._has_nonzero_origin
        if rows.X.size <= BLOCK_CELLS and not is_shifted:
            predictions: Vector = rows.X.dot(self.coef) + self.shifted_intercept
            total = np.add.reduce(predictions)
        else:
            predictions = np.empty(len(rows))
            write = partial(self._write_partition, predictions, rows.first_row)
            total = sum(map_partitions(write, rows))
        # A finite sum proves that every prediction is finite, with no further pass.
        if not math.isfinite(total) and not np.isfinite(predictions).all():
            rows.check_finite()
            row = rows.first_row + int(np.isfinite(predictions).argmin())
            raise InputError(f"The prediction for row {row} overflows. Check that row's units.")
        return predictions

    def _write_partition(self, predictions: Vector, first_row: int, partition: RowBlock) -> float:
        """Write ŷ − y_origin into `predictions`, which starts at `first_row`. Return its sum."""
        out = predictions[partition.first_row - first_row :][: len(partition)]
        block_size = BLOCK_CELLS // max(len(self.coef), 1)
        for start in range(0, len(partition), block_size):
            index = slice(start, start + block_size)
            np.matmul(partition.get_shifted_features(self.origin, index), self.coef, out=out[index])
        out += self.shifted_intercept
        return float(out.sum())
