"""Regression metrics: MSE, RMSE, MAE and R²."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import InputError, UndefinedMetricWarning, emit_warning
from linreg.foreign_names import ForeignAttributeHints, raise_missing_module_attribute
from linreg.inputs.arrays import Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.predictor import LinearPredictor
from linreg.least_squares.summary import Summary
from linreg.linalg.primitives import compute_column_norms, compute_dot, compute_norm

if TYPE_CHECKING:  # a fit to arrays then loads no formula code
    from linreg.formula.design_spec import DesignSpec


@dataclass(frozen=True, repr=False)
class Metrics(TableDisplayMixin, ForeignAttributeHints):
    """The metrics of a set of predictions.

    Attributes:
        mse: The mean squared error.
        rmse: Its square root, in the units of y.
        mae: The mean absolute error. None for a `Summary`, which does not determine it.
        r2: 1 − MSE / (the variance of y): the fraction of that variance that is explained.
        scale: For a logged target, the quantity that was scored: "price" or "log(price)".
    """

    mse: float
    rmse: float
    mae: float | None
    r2: float
    scale: str = ""

    @staticmethod
    def of(y: Any, predictions: Any, sample_weight: Any = None) -> "Metrics":
        """Score `predictions` against the true `y`, weighted by `sample_weight`.

        Raises:
            InputError: If they are not finite numbers, one per row.
        """
        return _sum_errors(y, predictions, sample_weight).to_metrics()

    def table(self) -> Table:
        """Return the four metrics as a one-row table."""
        title = f"On the scale of {self.scale}" if self.scale else ""
        rows = [[self.mse, self.rmse, self.mae, self.r2]]
        return Table(["MSE", "RMSE", "MAE", "R²"], rows, title)


@dataclass(frozen=True)
class ErrorSums:
    """Mergeable sums that determine `Metrics`. Squares are stored as norms, to avoid overflow."""

    weight: float
    residual_norm: float  # √Σ w·(y − ŷ)²
    absolute_sum: float | None  # Σ w·|y − ŷ|
    centered_y_norm: float  # √Σ w·(y − ȳ)²
    shift: float = 0.0  # ȳ = shift + shifted_mean
    shifted_mean: float = 0.0

    @staticmethod
    @np.errstate(all="ignore")
    def from_residuals(
        rows: RowBlock, residuals: Vector, spec: "DesignSpec | None" = None
    ) -> "ErrorSums":
        """Return the sums of `rows` in the units of `spec`'s target. May overwrite `residuals`."""
        rows, residuals = convert_to_target_units(rows, residuals, spec)
        weights, total_weight, low_order = rows.weights, rows.total_weight, rows.low_order_part
        sqrt_weights = None if weights is None else np.sqrt(weights)

        def compute_weighted_sum(values: Vector) -> float:
            return float(values.sum()) if weights is None else compute_dot(weights, values)

        def compute_weighted_norm(values: Vector) -> float:
            return compute_norm(values if sqrt_weights is None else sqrt_weights * values)

        buffer = np.abs(residuals, out=residuals)
        residual_norm, absolute_sum = compute_weighted_norm(buffer), compute_weighted_sum(buffer)
        if not math.isfinite(absolute_sum):
            rows.check_finite()
        shift_row = 0 if weights is None else weights.argmax()
        shift = float(rows.y[shift_row])  # a constant y then has a norm of exactly 0
        np.subtract(rows.y, shift, out=buffer)
        if low_order is not None:
            buffer += low_order[:, -1] - low_order[shift_row, -1]
        shifted_mean = compute_weighted_sum(buffer) / total_weight
        buffer -= shifted_mean
        shifted_mean += 0.0 if low_order is None else low_order[shift_row, -1]
        y_norm = compute_weighted_norm(buffer)
        return ErrorSums(total_weight, residual_norm, absolute_sum, y_norm, shift, shifted_mean)

    @staticmethod
    @np.errstate(all="ignore")
    def from_summary(summary: Summary, predictor: LinearPredictor) -> "ErrorSums":
        """Return the sums of `predictor` on the rows behind `summary`, without `absolute_sum`."""
        shift, shifted_mean = summary.origin, summary.offset
        x_mean = (shift[:-1] - predictor.origin) + shifted_mean[:-1]
        y_mean = (shift[-1] - predictor.y_origin) + shifted_mean[-1]
        mean_residual = y_mean - (predictor.shifted_intercept + x_mean @ predictor.coef)
        residual_norm = compute_residual_norms(summary, predictor.coef[None], mean_residual).item()
        y_norm = math.sqrt(summary.weight) * float(summary.spread[-1])
        return ErrorSums(summary.weight, residual_norm, None, y_norm, shift[-1], shifted_mean[-1])

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        """Merge by the pairwise variance update (Chan, Golub and LeVeque, 1983)."""
        weight = self.weight + other.weight
        weight_fraction = other.weight / weight
        mean_difference = (other.shift - self.shift) + (other.shifted_mean - self.shifted_mean)
        between_norm = math.sqrt(self.weight * weight_fraction) * mean_difference
        return ErrorSums(
            weight,
            math.hypot(self.residual_norm, other.residual_norm),
            None if self.absolute_sum is None else self.absolute_sum + (other.absolute_sum or 0.0),
            math.hypot(self.centered_y_norm, other.centered_y_norm, between_norm),
            self.shift,
            self.shifted_mean + weight_fraction * mean_difference,
        )

    @property
    def rmse(self) -> float:
        return self.residual_norm / math.sqrt(self.weight)

    @property
    def mae(self) -> float | None:
        return None if self.absolute_sum is None else self.absolute_sum / self.weight

    @property
    def r2(self) -> float:
        if self.centered_y_norm == 0:
            message = "R² is NaN: y is constant, so there is no variance to explain. Use the RMSE."
            emit_warning(message, UndefinedMetricWarning)
            return math.nan
        ratio = self.residual_norm / self.centered_y_norm
        return 1 - ratio * ratio

    def to_metrics(self, scale: str = "") -> Metrics:
        return Metrics(self.rmse * self.rmse, self.rmse, self.mae, self.r2, scale)


def convert_to_target_units(
    rows: RowBlock, residuals: Vector, spec: "DesignSpec | None"
) -> tuple[RowBlock, Vector]:
    """Return `rows` and their `residuals` with `spec`'s log transform of y, if any, inverted."""
    if not (spec and spec.has_log_target):
        return rows, residuals
    y = spec.inverse_transform_target(rows.y)
    predictions = spec.inverse_transform_target(rows.y - residuals)
    return replace(rows, y=y, low_order_part=None), y - predictions


def compute_residual_norms(summary: Summary, slopes: Matrix, mean_residuals: Vector) -> Vector:
    """Return √RSS on the rows behind `summary`, for each row of `slopes` and its mean residual.

    RSS = ‖R·[slopes, −1]‖² + Σw·(mean residual)², where R is the factor of the centred [X y].
    """
    centered_norms = compute_column_norms(summary.R[:, :-1] @ slopes.T - summary.R[:, -1:])
    norms: Vector = np.hypot(centered_norms, math.sqrt(summary.weight) * mean_residuals)
    return norms


def mse(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Return the mean of (`y` − `predictions`)², weighted by `sample_weight`.

    Raises:
        InputError: If the arguments are not finite numbers, one per row.
    """
    root = rmse(y, predictions, sample_weight)
    return root * root


def rmse(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Return the root of the `mse` of `predictions` against `y`, weighted by `sample_weight`.

    Raises:
        InputError: If the arguments are not finite numbers, one per row.
    """
    return _sum_errors(y, predictions, sample_weight).rmse


def mae(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Return the mean of |`y` − `predictions`|, weighted by `sample_weight`.

    Raises:
        InputError: If the arguments are not finite numbers, one per row.
    """
    return _sum_errors(y, predictions, sample_weight).mae or 0.0


def r2(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Return 1 − Σ(y − ŷ)² / Σ(y − ȳ)² for `y` and `predictions` ŷ, weighted by `sample_weight`.

    It is NaN, with a warning, if `y` is constant.

    Raises:
        InputError: If the arguments are not finite numbers, one per row.
    """
    return _sum_errors(y, predictions, sample_weight).r2


def _sum_errors(y: Any, predictions: Any, sample_weight: Any) -> ErrorSums:
    try:
        rows = RowBlock.from_data(predictions, y, sample_weight)
        if rows.X.shape[1] > 1 or not len(rows.y):
            raise InputError("Pass y, and one prediction for each of its values.")
        with np.errstate(all="ignore"):
            residuals = rows.y - rows.X[:, 0]
        if rows.low_order_part is not None:
            residuals = residuals + rows.low_order_part @ [-1, 1]
        return ErrorSums.from_residuals(rows, residuals)
    except InputError as error:
        raise type(error)(f"In scoring predictions (X) against y: {error}") from None


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise_missing_module_attribute(__name__, name)
