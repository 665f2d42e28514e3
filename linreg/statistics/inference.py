"""Standard errors, t and F tests, and intervals of a least-squares fit, from its R factor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from linreg.display import Cell, Table, TableDisplayMixin, format_number, format_p_value
from linreg.errors import (
    ConvergenceWarning,
    DependentColumnWarning,
    InputError,
    ParameterError,
    emit_warning,
    format_choices,
)
from linreg.foreign_names import ForeignAttributeHints
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import StandardizedProblem
from linreg.least_squares.summary import Summary, get_column_names
from linreg.metrics import ErrorSums
from linreg.statistics.covariance import (
    SINGULAR_COVARIANCE_MESSAGE,
    Covariance,
    CovarianceEstimator,
)
from linreg.statistics.distributions import (
    compute_f_survival,
    compute_t_p_value,
    compute_t_quantile,
)
from linreg.statistics.leverage import compute_leverage, find_non_estimable_rows
from linreg.statistics.ols_fit import OLSFit
from linreg.statistics.pandas_export import import_pandas

# Conventions for when a solver's own solution differs enough from the optimum to be reported.
_COEFFICIENT_RTOL, _PREDICTION_RTOL, _MARGIN_FRACTION = 1e-6, 1e-9, 0.1
_ROUNDING_RTOL = 1e-13  # convention: the error of a perfect fit's ŷ, relative to the RMS of y


class Coefficient(NamedTuple):
    """One row of the coefficient table. `low` and `high` bound its confidence interval."""

    coefficient: float
    standard_error: float
    t: float
    p: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Inference(TableDisplayMixin, ForeignAttributeHints):
    """The coefficient table. Arrays start with the intercept, if the model has one.

    A dependent column is not estimated: its coefficient is 0 and its other statistics are NaN.

    Attributes:
        names: The name of each coefficient.
        coefficients: The least-squares estimates.
        standard_errors: Their standard errors.
        t_values: Each estimate divided by its standard error.
        p_values: The two-sided p-values for the hypothesis that the coefficient is 0.
        confidence_intervals: A lower and an upper bound for each coefficient.
        level: The intervals' confidence level.
        count: The number of rows with a positive weight.
        degrees_of_freedom: `count` minus the number of estimated coefficients.
        residual_sd: The estimated standard deviation of the error term, at weight 1.
        r2: R². As in R, it is uncentred without an intercept, unless the columns span a constant.
        adjusted_r2: R², adjusted for the number of coefficients.
        f_statistic: The F statistic for the hypothesis that every slope is 0.
        f_p_value: Its p-value.
        aic: Akaike's information criterion. As in R, the error variance counts as a parameter.
        bic: The Bayesian information criterion. Lower is better for both.
        errors: The kind of standard error: "classical", "hc0" to "hc3", or "cluster".
        cluster_count: The number of clusters, or None. The t and F tests then have one degree of
            freedom fewer than this, in place of `degrees_of_freedom`.
        has_intercept: Whether the first coefficient is the intercept.
        is_centred: Whether R² and F compare the fit with the mean of y, and not with 0.
        notes: Caveats, printed below the table.
    """

    names: list[str]
    coefficients: Vector
    standard_errors: Vector
    t_values: Vector
    p_values: Vector
    confidence_intervals: Matrix
    level: float
    count: int
    degrees_of_freedom: int
    residual_sd: float
    r2: float
    adjusted_r2: float
    f_statistic: float
    f_p_value: float
    aic: float
    bic: float
    errors: str
    cluster_count: int | None
    has_intercept: bool
    is_centred: bool
    notes: tuple[str, ...]
    _problem: StandardizedProblem
    _whitened_covariance: Covariance

    @cached_property
    @np.errstate(all="ignore")
    def covariance(self) -> Matrix:
        """The covariance matrix of the estimates, with NaN where `standard_errors` has it."""
        problem, reported = self._problem, slice(0 if self.has_intercept else 1, None)
        factor = self._whitened_covariance.factor @ problem.covariance_factor[:, reported].T
        factor = problem.expand_coefficients(factor * problem.coefficient_scales)[:, reported]
        factor[:, np.isnan(self.standard_errors)] = np.nan
        return factor.T @ factor

    def __getitem__(self, name: str) -> Coefficient:
        if name not in self.names:
            raise InputError(
                f"The table has no coefficient {name!r}.{format_choices(name, self.names)}"
            )
        return Coefficient(*self._to_matrix()[self.names.index(name)].tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def _to_matrix(self) -> Matrix:
        columns = [self.coefficients, self.standard_errors, self.t_values, self.p_values]
        return np.column_stack([*columns, self.confidence_intervals])

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one `Coefficient` row per name. Requires pandas."""
        return import_pandas().DataFrame(self._to_matrix(), self.names, list(Coefficient._fields))

    def table(self) -> Table:
        """Return a table with one row per coefficient, and the fit statistics below."""
        rows: list[list[Cell]] = []
        for name, (estimate, error, t, p, *bounds) in zip(self, self._to_matrix(), strict=True):
            if np.isnan(error) and not estimate:
                rows.append([name, "not estimated", *[None] * 5])
            else:
                rows.append([name, estimate, error, float(f"{t:.4g}"), format_p_value(p), *bounds])
        tail = 50 * (1 - self.level)
        error_name = format_error_name(self.errors)
        header = ["", "coefficient", error_name, "t", "p", f"{tail:g}%", f"{100 - tail:g}%"]
        df_residual = self.degrees_of_freedom
        notes = [
            f"Residual standard deviation {format_number(self.residual_sd)} on "
            f"{df_residual:,} degrees of freedom ({self.count:,} rows)",
            f"{'' if self.is_centred else 'No intercept, so uncentred '}"
            f"R² {format_number(self.r2)}, adjusted {format_number(self.adjusted_r2)}",
        ]
        if df_model := self.count - df_residual - self.is_centred:
            df = self.cluster_count - 1 if self.cluster_count else df_residual
            notes.append(format_f_test(self.f_statistic, (df_model, df), self.f_p_value))
        notes.append(f"AIC {format_number(self.aic)}, BIC {format_number(self.bic)}")
        return Table(header, rows, notes=[*notes, *self.notes])


class OLSInference(OLSFit):
    """The sampling distribution of a least-squares fit under the normal linear model."""

    def __init__(self, fit: FitResult, solver_name: str, level: float) -> None:
        if not (isinstance(level, float | np.floating) and 0 < 1 - float(level) < 1):
            raise ParameterError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        super().__init__(fit, solver_name)
        self.fit, self.solver_name, self.level = fit, solver_name, float(level)

    @np.errstate(all="ignore")
    def compute_inference(self, estimator: CovarianceEstimator, notes: Sequence[str]) -> Inference:
        """Return the coefficient table, with the kind of standard error that `estimator` gives."""
        problem, df_residual, sigma = self.problem, self.df_residual, self.sigma
        covariance, reported = estimator.estimate(self), self.reported
        errors: Vector = sigma * problem.unscaled_standard_errors
        if is_robust := estimator.kind != "classical":
            errors = covariance.compute_standard_errors(problem.covariance_factor[:, reported])

        estimates = self.coefficients[reported]
        errors = problem.expand_coefficients(errors * problem.coefficient_scales, np.nan)[reported]
        t = estimates / errors
        if not sigma:  # dividing by 0 would make a rounding error significant
            t[abs(estimates) <= self._estimate_rounding_errors()[reported]] = np.nan

        df_model = problem.parameter_count - self.has_constant
        r2 = self._compute_r2() if df_model else 0.0
        f = self._compute_overall_f(covariance if is_robust else None)
        margins = compute_t_quantile(1 - self.level, covariance.df) * errors
        likelihood_arguments = problem.full_summary, self.rmse, problem.parameter_count
        return Inference(
            names=get_coefficient_names(problem.full_summary)[reported],
            coefficients=estimates,
            standard_errors=errors,
            t_values=t,
            p_values=np.array([compute_t_p_value(value, covariance.df) for value in t.tolist()]),
            confidence_intervals=np.array([estimates - margins, estimates + margins]).T,
            level=self.level,
            count=problem.summary.count,
            degrees_of_freedom=df_residual,
            residual_sd=self.residual_sd,
            r2=r2,
            adjusted_r2=1 - (1 - r2) * (df_residual + df_model) / df_residual,
            f_statistic=f,
            f_p_value=compute_f_survival(f, df_model, covariance.df),
            aic=float(compute_information_criterion("aic", *likelihood_arguments)),
            bic=float(compute_information_criterion("bic", *likelihood_arguments)),
            errors=estimator.kind,
            cluster_count=covariance.cluster_count,
            has_intercept=problem.has_intercept,
            is_centred=self.has_constant,
            notes=(*covariance.list_notes(), *self._iter_caveats(errors, f, df_model), *notes),
            _problem=problem,
            _whitened_covariance=covariance,
        )

    @np.errstate(all="ignore")
    def compute_intervals(self, rows: RowBlock, kind: str) -> Matrix:
        """Return ŷ ± t·s·√h for `rows`, with 1 + h in place of h if `kind` is "prediction"."""
        problem, predictions = self.problem, self.predictor.predict(rows)
        relative_variances = compute_leverage(problem, rows) + (kind == "prediction")
        if rows.weights is not None:
            relative_variances /= rows.weights
        t_critical = compute_t_quantile(1 - self.level, self.df_residual)
        margins = t_critical * self.residual_sd * np.sqrt(relative_variances)
        if problem.dependent_columns and (mask := find_non_estimable_rows(problem, rows)).any():
            margins[mask.any(axis=1)] = np.inf
            row, column = np.argwhere(mask)[0]
            name = get_column_names(problem.full_summary)[column]
            emit_warning(
                f"{mask.any(axis=1).sum():,} of these rows are not estimable, so their intervals "
                f"are infinite. At {rows.format_row(row)}, {name!r} violates the collinearity of "
                "the training rows. Fit to rows in which it varies independently.",
                DependentColumnWarning,
            )
        if self.predictor is not self.fit.predictor:
            differences = abs(self.fit.predictor.predict(rows) - predictions)
            tolerances = _MARGIN_FRACTION * margins + _PREDICTION_RTOL * abs(predictions)
            if (differences > tolerances).any():
                emit_warning(
                    "These intervals are centred on the exact least-squares fit, which "
                    f"{self.solver_name} approximates. Fit with 'qr' to predict their centres.",
                    ConvergenceWarning,
                )
        return np.column_stack([predictions - margins, predictions + margins])

    def _iter_caveats(self, errors: Vector, f: float, df_model: int) -> Iterator[str]:
        has_zero_variance = np.isnan(errors).sum() > len(self.problem.dependent_columns)
        if not self.rmse:
            yield "The fit is perfect: the residual variance is 0."
        elif has_zero_variance or (df_model and math.isnan(f)):
            yield f"NaN marks a test that is undefined. {SINGULAR_COVARIANCE_MESSAGE}"
        if self.predictor is self.fit.predictor:
            return
        if not np.allclose(self.fit.coefficients, self.coefficients, _COEFFICIENT_RTOL, atol=0):
            yield f"This is the exact least-squares fit, which {self.solver_name} approximates."

    def _estimate_rounding_errors(self) -> Vector:
        """Return the magnitude below which each coefficient is indistinguishable from 0."""
        problem = self.problem
        y_rms = math.hypot(problem.y_scale, problem.mean[-1]) / problem.y_scale
        errors = _ROUNDING_RTOL * y_rms * problem.unscaled_standard_errors
        return problem.expand_coefficients(errors * problem.coefficient_scales)

    def _compute_r2(self) -> float:
        summary = self.problem.full_summary if self.has_constant else self.problem.summary
        return ErrorSums(1.0, self.rmse, None, float(summary.spread[-1])).r2

    def _compute_overall_f(self, robust_covariance: Covariance | None) -> float:
        """Return the F statistic for the hypothesis that the whitened slopes z are all 0."""
        problem = self.problem
        z, basis = problem.z, np.eye(problem.parameter_count)[:, problem.has_intercept :]
        if self.constant_columns:  # project out the direction in which ŷ is constant
            means = problem.full_summary.mean[problem.independent_columns] / problem.x_scale
            basis = np.linalg.svd([means @ problem.R_inverse]).Vh[1:].T
            z = z @ basis
        if robust_covariance and self.sigma:
            return robust_covariance.compute_f(basis, z)
        return float(z @ z / self.sigma**2 / len(z))


def compute_information_criterion(
    criterion: str, summary: Summary, rmse: Array | float, parameter_count: Array | int
) -> Array:
    """Return "aic" or "bic": −2·log(likelihood) plus a penalty per coefficient and the variance."""
    log_variance = 2 * np.log(rmse) + math.log(summary.weight / summary.count)
    deviance = summary.count * (math.log(math.tau) + log_variance + 1) - summary.log_weight
    penalty = 2 if criterion == "aic" else math.log(summary.count)
    return np.asarray(deviance + penalty * (parameter_count + 1))


def get_coefficient_names(summary: Summary) -> list[str]:
    """Return "intercept", in parentheses if a column has that name, then `summary`'s names."""
    names = get_column_names(summary)
    return ["(intercept)" if "intercept" in names else "intercept", *names]


def format_error_name(kind: str) -> str:
    """Return the column header for standard errors of this `kind`."""
    names = {"classical": "std error", "cluster": "clustered error"}
    return names.get(kind, f"{kind.upper()} error")


def format_f_test(f: float, degrees_of_freedom: tuple[int, int], p_value: float) -> str:
    """Return a line such as "F(2, 97) = 3.5, p = 0.034"."""
    p = format_p_value(0) if p_value == 0 else f"= {p_value:.4g}"
    return f"F{degrees_of_freedom} = {format_number(f)}, p {p}"
