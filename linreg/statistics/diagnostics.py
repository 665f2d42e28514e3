"""Influence and collinearity diagnostics (Belsley, Kuh and Welsch, 1980)."""

import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import format_list
from linreg.foreign_names import ForeignAttributeHints
from linreg.inputs.arrays import Array, Vector
from linreg.inputs.row_block import RowBlock
from linreg.inputs.sources import RowSource
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import StandardizedProblem
from linreg.least_squares.summary import Summary, get_column_names, summarize_rows
from linreg.statistics.heteroscedasticity import HeteroscedasticityTest, compute_variance_test
from linreg.statistics.leverage import HIGH_LEVERAGE, compute_hat_factor, compute_leverage
from linreg.statistics.ols_fit import OLSFit
from linreg.statistics.pandas_export import import_pandas

_ROW_STATISTICS = ("fitted", "residuals", "leverage", "studentized", "cooks_distance")
_MIN_RSS_FRACTION = 1e-6  # below this, subtracting a row from the RSS loses more than 6 digits


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(TableDisplayMixin, ForeignAttributeHints):
    """Statistics of each training row that was used, on the fitted scale, and of each column.

    Attributes:
        labels: Each row's identifier: its line in a file, its pandas label or its index.
        unit: "line" for a file, and otherwise "row".
        fitted: The fitted values ŷ.
        residuals: y − ŷ.
        leverage: The diagonal of the hat matrix, ∂ŷᵢ/∂yᵢ, from 0 to 1.
        studentized: The externally studentized residuals. NaN for leverage 1 or a perfect fit.
        cooks_distance: The scaled change in ŷ when the row is deleted. NaN in the same cases.
        names: The column names.
        vif: Each column's variance inflation factor: the factor by which collinearity
            multiplies the variance of its coefficient. Infinite for a dependent column.
    """

    labels: Array
    unit: str
    fitted: Vector
    residuals: Vector
    leverage: Vector
    studentized: Vector
    cooks_distance: Vector
    names: list[str]
    vif: Vector
    _ols: OLSFit
    _source: RowSource | None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None}  # the rows may be large, or an open file

    def __deepcopy__(self, memo: dict[int, Any]) -> "Diagnostics":
        """Return a copy that refers to the same rows."""
        copied = copy.copy(self)
        vars(copied).update(copy.deepcopy(vars(copied), memo), _source=self._source)
        return copied

    @cached_property
    def breusch_pagan(self) -> HeteroscedasticityTest:
        """Koenker's form of the Breusch–Pagan test that the variance does not depend on X.

        The first access reads the training rows again.

        Raises:
            InputError: If the rows have changed or are too few, or the fit is perfect.
        """
        return compute_variance_test(self._ols, self._source, with_products=False)

    @cached_property
    def white(self) -> HeteroscedasticityTest:
        """White's test: `breusch_pagan` with the columns' squares and products too.

        Raises:
            InputError: As for `breusch_pagan`, or if X has more than 50 independent columns.
        """
        return compute_variance_test(self._ols, self._source, with_products=True)

    def most_influential(self, count: int = 5) -> Array:
        """Return the indices of `count` rows: any of leverage 1, then by Cook's distance."""
        influence = np.where(self.leverage == 1, np.inf, self.cooks_distance)
        largest = np.argpartition(-influence, min(count, len(influence) - 1))[:count]
        return largest[np.argsort(-influence[largest])]

    def table(self) -> Table:
        """Return a table of the most influential rows and the largest variance inflations."""
        rows = [
            [str(self.labels[row]), *(getattr(self, name)[row] for name in _ROW_STATISTICS)]
            for row in self.most_influential()
        ]
        header = [self.unit, "fitted", "residual", "leverage", "studentized", "Cook's distance"]
        largest = format_list(f"{self.names[j]} {self.vif[j]:.3g}" for j in np.argsort(-self.vif))
        notes = [f"Variance inflation factors: {largest}"] if self.names else []
        if (self.leverage == 1).any():
            notes.append("A row of leverage 1 has residual 0, which cannot be studentized.")
        return Table(header, rows, f"The most influential of {len(self.labels):,} rows", notes)

    def to_frame(self) -> Any:
        """Return the row statistics as a pandas DataFrame indexed by `labels`. Requires pandas."""
        pandas = import_pandas()
        columns = {name: getattr(self, name) for name in _ROW_STATISTICS}
        return pandas.DataFrame(columns, pandas.Index(self.labels, name=self.unit))


@np.errstate(all="ignore")
def compute_diagnostics(fit: FitResult, solver_name: str, source: RowSource) -> Diagnostics:
    """Return the case-deletion diagnostics of `fit`, whose training rows are in `source`."""
    ols = OLSFit(fit, solver_name)
    id_kinds, *arrays = zip(*source.map_reduce(partial(_evaluate_rows, ols)), strict=True)
    row_ids, fitted, residuals, scaled_residuals, h, Z_high = map(np.concatenate, arrays)
    rss = scaled_residuals @ scaled_residuals
    ols.check_same_rows(len(residuals), rss, h.sum())

    r, one_minus_h, is_high = scaled_residuals.copy(), 1 - h, h > HIGH_LEVERAGE
    if is_high.any():
        r[is_high], one_minus_h[is_high] = ols.refine_high_leverage_rows(source, Z_high)
        h[is_high] = 1 - one_minus_h[is_high]
    one_minus_h[(h == 1) | (ols.rmse == 0)] = np.nan  # the statistics would be 0 / 0

    rss_reduction = r**2 / one_minus_h
    deleted_rss = rss - rss_reduction
    if ols.df_residual > 1:
        for row in np.flatnonzero(deleted_rss < _MIN_RSS_FRACTION * rss):
            deleted_rss[row] = _compute_deleted_rss(ols, source, scaled_residuals[row], h[row])
    deleted_variance = deleted_rss / (ols.df_residual - 1 or np.nan)
    studentized = r / np.sqrt(deleted_variance * one_minus_h)
    cooks = rss_reduction / (rss / ols.df_residual) * h / one_minus_h / ols.problem.parameter_count
    names, vif = get_column_names(fit.summary), _compute_vif(ols)
    row_statistics = fitted, residuals, h, studentized, cooks
    return Diagnostics(row_ids, id_kinds[0], *row_statistics, names, vif, ols, source)


def _evaluate_rows(ols: OLSFit, rows: RowBlock) -> list[tuple[Any, ...]]:
    """Return the per-row inputs of `compute_diagnostics`, in a list that `+` concatenates."""
    residuals = ols.predictor.compute_residuals(rows)
    fitted, scaled_residuals = rows.y - residuals, ols.scale_residuals(rows, residuals)
    h = compute_leverage(ols.problem, rows)
    Z_high = compute_hat_factor(ols.problem, rows[h > HIGH_LEVERAGE])
    return [(rows.row_id_kind, rows.get_row_ids(), fitted, residuals, scaled_residuals, h, Z_high)]


def _compute_deleted_rss(ols: OLSFit, source: RowSource, scaled_residual: float, h: float) -> float:
    """Return the scaled RSS of a refit without the row that has `scaled_residual` and `h`."""
    problem = ols.problem

    def summarize_remaining(rows: RowBlock) -> Summary | int:
        is_deleted = np.isclose(ols.compute_scaled_residuals(rows), scaled_residual, atol=0)
        is_deleted &= np.isclose(compute_leverage(problem, rows), h)
        return 0 if is_deleted.all() else summarize_rows(rows[~is_deleted])

    remaining = cast(Summary, source.map_reduce(summarize_remaining))
    refitted = StandardizedProblem(remaining, problem.objective)
    residual_norm = refitted.residual_norm * refitted.y_scale / problem.y_scale
    return residual_norm * residual_norm * remaining.weight / problem.full_summary.weight


def _compute_vif(ols: OLSFit) -> Vector:
    """Return 1 / (1 − R²) of each column on the others; R² is centred if they span a constant."""
    problem = ols.problem
    vif = problem.unscaled_standard_errors**2
    if ols.constant_columns:
        std_over_rms = problem.full_summary.spread[problem.independent_columns] / problem.x_scale
        std_over_rms[ols.constant_columns] = 1
        vif[1:] *= std_over_rms**2
    return problem.expand_coefficients(vif, np.inf)[1:]
