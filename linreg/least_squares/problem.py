"""The least-squares problem as a standardized triangular system."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linreg.errors import DependentColumnWarning, emit_warning
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.least_squares.curvature import Curvature
from linreg.least_squares.rank import detect_rank, find_constant_columns, format_rank_warning
from linreg.least_squares.summary import Summary
from linreg.linalg.primitives import compute_column_norms, invert_upper_triangular


@dataclass(frozen=True)
class Objective:
    """The cost to minimise: MSE + ridge·Σθⱼ² + lasso·Σ|θⱼ|, over the solver's slopes θ.

    Attributes:
        has_intercept: Whether the model has an intercept, which is never penalised.
        standardize: Whether θ holds the slopes of the standardized columns.
    """

    has_intercept: bool = True
    standardize: bool = True
    ridge: float = 0.0
    lasso: float = 0.0

    @property
    def is_penalised(self) -> bool:
        return bool(self.ridge or self.lasso)


class StandardizedProblem:
    """An objective on a summary's independent columns, each scaled to standard deviation 1.

    In these standard units the cost of slopes u is ‖Ru − z‖² + residual_norm² + mean_residual² +
    2·lasso_thresholds·|u|. The ridge penalty is included in R. Dependent columns are detected,
    unless their indices are passed as `dependent`.

    Attributes:
        full_summary: The summary of all the columns.
        summary: That of the `independent_columns`, with ridge rows; uncentred if no intercept.
        dependent_columns: For each excluded column, the earlier columns it is collinear with.
        divisors: The factors by which the solver's columns are divided.
        x_scale: The standard deviation of each independent column.
        y_scale: The standard deviation of y, or 1 if y is constant.
        coefficient_scales: The factors from standard units to the data's, intercept first.
        R_inverse: R⁻¹. This and the next two are not set under the lasso, where R may be singular.
        unscaled_standard_errors: √diag((XᵀX/m)⁻¹), intercept first, which is √VIF for a slope.
        kappa: The largest √VIF (variance inflation factor), a condition number estimate.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, full_summary: Summary, objective: Objective, dependent: Iterable[int] | None = None
    ) -> None:
        self.full_summary, self.objective = full_summary, objective
        self.has_intercept = objective.has_intercept
        self.feature_count = len(full_summary.origin) - 1
        summary = full_summary if self.has_intercept else full_summary.uncentered
        divisors = summary.spread[:-1] if objective.standardize else np.ones(self.feature_count)
        if objective.ridge:
            summary = summary.append_ridge_rows(math.sqrt(objective.ridge) * divisors)

        factor, inverse = summary.correlation_factor, None
        if dependent is not None:
            self.dependent_columns: dict[int, list[int]] = {column: [] for column in dependent}
        elif objective.lasso:  # the lasso itself selects among collinear columns
            self.dependent_columns = find_constant_columns(summary)
        else:
            self.dependent_columns, inverse = detect_rank(summary, factor)
        columns: Array = np.arange(self.feature_count)
        if self.dependent_columns:
            columns = np.delete(columns, list(self.dependent_columns))
            summary, divisors = summary.select(columns.tolist()), divisors[columns]
            factor = summary.correlation_factor
        self.independent_columns, self.summary, self.divisors = columns, summary, divisors

        rank = len(columns)
        self.parameter_count = rank + self.has_intercept
        self.mean, self.x_scale = summary.mean, summary.spread[:-1]
        self.y_scale = float(summary.spread[-1]) or 1.0
        self.coefficient_scales: Vector = self.y_scale / np.concatenate([[1.0], self.x_scale])
        self.correlation_factor, self.R, self.z = factor, factor[:rank, :-1], factor[:rank, -1]
        self.residual_norm = abs(float(factor[rank, -1])) if len(factor) > rank else 0.0
        if objective.lasso:
            self.lasso_thresholds = objective.lasso / (2 * self.y_scale) * (divisors / self.x_scale)
        else:
            self.R_inverse = invert_upper_triangular(self.R) if inverse is None else inverse
            self.unscaled_standard_errors = compute_column_norms(self.covariance_factor.T)
            self.kappa: float = max(self.unscaled_standard_errors[1:].tolist(), default=1.0)

    @property
    def curvature(self) -> Curvature:
        """The extreme eigenvalues of RᵀR, which is half the Hessian in standard units."""
        return Curvature.of(math.sqrt(len(self.R)) * self.R) if self.R.size else Curvature(1, 1)

    @property
    def covariance_factor(self) -> Matrix:
        """The matrix F with FFᵀ = (XᵀX/m)⁻¹ in standard units. Row 0 is the intercept's."""
        factor = np.zeros((len(self.R) + 1, len(self.R) + 1))
        factor[0, 0] = self.has_intercept
        factor[0, 1:] = -(self.mean[:-1] / self.x_scale).dot(self.R_inverse)
        factor[1:, 1:] = self.R_inverse
        return factor

    def warn_if_rank_deficient(self) -> None:
        """Emit a `DependentColumnWarning` that names the dependent columns, if there are any."""
        if dependent := self.dependent_columns:
            message = format_rank_warning(self.full_summary, dependent, self.has_intercept)
            emit_warning(message, DependentColumnWarning)

    def to_coefficients(self, slopes: Array, mean_residual: Array | float = 0.0) -> Array:
        """Convert standardized `slopes` and mean(ŷ − y) to [intercept, slopes] in data units."""
        coefficients = np.empty((*slopes.shape[:-1], len(self.independent_columns) + 1))
        data_slopes = coefficients[..., 1:] = slopes * self.coefficient_scales[1:]
        optimal_intercept = self.mean[-1] - data_slopes.dot(self.mean[:-1])
        coefficients[..., 0] = optimal_intercept + mean_residual * self.y_scale
        return coefficients

    def expand_coefficients(self, coefficients: Array, filler: float = 0.0) -> Array:
        """Return `coefficients` (intercept first) with `filler` at each dependent column."""
        if not self.dependent_columns:
            return coefficients
        expanded = np.full((*coefficients.shape[:-1], self.feature_count + 1), filler)
        expanded[..., np.append(0, self.independent_columns + 1)] = coefficients
        return expanded
