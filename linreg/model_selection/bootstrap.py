"""The pairs bootstrap of least-squares coefficients (Efron and Tibshirani, 1993, chapter 9)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import DependentColumnWarning, ParameterError, emit_warning, format_list
from linreg.estimators.parameters import require_number
from linreg.foreign_names import explain_foreign_keywords
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import StandardizedProblem
from linreg.least_squares.summary import summarize_rows
from linreg.linalg.primitives import compute_column_norms
from linreg.model_selection.arguments import load_rows, resolve_arguments
from linreg.model_selection.progress import show_progress
from linreg.model_selection.subsamples import compute_basis_and_residuals, solve_corrections
from linreg.statistics.inference import get_coefficient_names
from linreg.statistics.leverage import find_non_estimable_rows
from linreg.statistics.ols_fit import OLSFit

_BATCH_BYTES = 2**25  # bounds a batch's row counts, and its Gram matrices


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(TableDisplayMixin):
    """The coefficients of each resample. Arrays start with the intercept, if the model has one.

    Attributes:
        names: The name of each coefficient.
        estimates: The coefficients of the original rows.
        coefficients: A row for each resample, with NaN where it cannot estimate a coefficient.
        standard_errors: Each coefficient's standard deviation, over the resamples that estimate it.
        confidence_intervals: Its lower and upper percentile over those resamples.
        level: The intervals' confidence level.
        resample_counts: The number of those resamples.
        notes: Messages, printed below the table.
    """

    names: list[str]
    estimates: Vector
    coefficients: Matrix
    standard_errors: Vector
    confidence_intervals: Matrix
    level: float
    resample_counts: Array
    notes: list[str]

    def table(self) -> Table:
        """Return a table with a row for each coefficient."""
        bounds = [f"{100 * self.level:g}% {end}" for end in ("low", "high")]
        columns = self.estimates, self.standard_errors, *self.confidence_intervals.T
        rows = list(zip(self.names, *columns, self.resample_counts, strict=True))
        header = ["", "coefficient", "standard error", *bounds, "resamples"]
        return Table(header, rows, f"Bootstrap of {len(self.coefficients):,} resamples", self.notes)


@explain_foreign_keywords
@np.errstate(all="ignore")
def bootstrap_coefficients(
    X: Any,
    y: Any = None,
    resample_count: int = 1000,
    level: float = 0.95,
    sample_weight: Any = None,
    random_state: int | None = 42,
) -> Bootstrap:
    """Fit least squares to `resample_count` resamples of the rows, drawn with replacement.

    Args:
        X: Rows in memory, or a formula.
        y: The targets, or the formula's data.
        resample_count: The number of resamples.
        level: The confidence level of the percentile intervals.
        sample_weight: The row weights, or a column's name. A drawn row keeps its weight.
        random_state: The seed of the draws.

    Raises:
        ParameterError: If `resample_count`, `level` or `random_state` is invalid.
        InputError: If the data is invalid or not in memory, or has no more rows than coefficients.
        IllConditionedError: If rounding leaves the fit with fewer than about four correct digits.

    Warns:
        DependentColumnWarning: If X or a resample cannot estimate a coefficient.
    """
    require_number("resample_count", resample_count, whole=True)
    require_number("level", level)
    if resample_count < 2 or level >= 1:
        raise ParameterError(
            f"resample_count must be at least 2 and level below 1, such as 0.95; got "
            f"resample_count={resample_count} and level={level}."
        )
    model, splitter, spec = resolve_arguments(X, y, sample_weight, "qr", "loo", random_state)
    rows = load_rows(splitter, "bootstrap_coefficients")
    fit, rng = OLSFit(model.fit(rows).fit_, model.name), np.random.default_rng(random_state)
    coefficients = _fit_resamples(model.fit_, rows, resample_count, rng)[:, fit.reported]

    names = get_coefficient_names(model.summary_)[fit.reported]
    counts = np.count_nonzero(~np.isnan(coefficients), axis=0)
    errors, intervals = np.full(len(names), np.nan), np.full((len(names), 2), np.nan)
    usable = coefficients[:, counts > 1]
    deviations = np.nan_to_num(usable - np.nanmean(usable, axis=0))
    errors[counts > 1] = compute_column_norms(deviations) / np.sqrt(counts[counts > 1] - 1)
    intervals[counts > 1] = np.nanquantile(usable, [(1 - level) / 2, (1 + level) / 2], axis=0).T
    notes = [
        *_report_missing(names, counts, resample_count),
        *(spec.statistics_notes if spec else ()),
    ]
    estimates = fit.coefficients[fit.reported]
    return Bootstrap(names, estimates, coefficients, errors, intervals, level, counts, notes)


def _fit_resamples(
    fit: FitResult, rows: RowBlock, resample_count: int, rng: np.random.Generator
) -> Matrix:
    """Return [intercept, *slopes] for each resample."""
    problem, table = fit.problem, np.asfortranarray(compute_basis_and_residuals(fit, rows))
    to_data_units = problem.covariance_factor.T[1 - problem.has_intercept :]
    to_data_units = to_data_units * problem.coefficient_scales
    row_count, rank = len(rows), problem.parameter_count
    batch_size = max(1, _BATCH_BYTES // max(row_count, 32 * rank * rank))
    batches = []
    with show_progress("Resampling") as advance:
        for first in range(0, resample_count, batch_size):
            counts = _draw_row_counts(rng, min(batch_size, resample_count - first), row_count)
            corrections, is_accurate = solve_corrections(_compute_gram_matrices(table.T, counts))
            changes = problem.expand_coefficients(corrections @ to_data_units, np.nan)
            batch = fit.coefficients + changes
            for index in np.flatnonzero(~is_accurate):
                batch[index] = _refit_resample(problem, rows, counts[index])
            batches.append(batch)
            advance(len(batch) / resample_count)
    return np.concatenate(batches)


def _draw_row_counts(rng: np.random.Generator, resample_count: int, row_count: int) -> Array:
    """Return how often each resample draws each row. A count of 256 has probability < 1e-500."""
    counts = np.empty((resample_count, row_count), dtype=np.uint8)
    block_size = max(1, BLOCK_CELLS // row_count)
    for block in np.split(counts, range(block_size, resample_count, block_size)):
        draws = rng.integers(row_count, size=block.shape)
        draws += row_count * np.arange(len(block))[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=block.size).reshape(block.shape)
    return counts


def _compute_gram_matrices(A: Matrix, counts: Array) -> Array:
    """Return A·diag(c)·Aᵀ for each row c of `counts`, by one matrix product per block of A."""
    if len(A) > 2 * len(counts):  # too few resamples to amortize the products of A's rows
        scaled_copies = (A * np.sqrt(row_counts, dtype=float) for row_counts in counts)
        return np.array([scaled @ scaled.T for scaled in scaled_copies])
    i, j = np.triu_indices(len(A))
    block_size = max(64, 4 * BLOCK_CELLS // (len(i) + len(counts)))
    triangles = np.zeros((len(counts), len(i)))
    for start in range(0, A.shape[1], block_size):
        block = slice(start, start + block_size)
        triangles += counts[:, block].astype(float) @ (A[i, block] * A[j, block]).T
    grams = np.empty((len(counts), len(A), len(A)))
    grams[:, i, j] = grams[:, j, i] = triangles
    return grams


def _refit_resample(full: StandardizedProblem, rows: RowBlock, counts: Array) -> Vector:
    """Return [intercept, *slopes] from the drawn rows, with NaN for those that are not unique."""
    drawn = rows[np.repeat(np.arange(len(rows)), counts)]
    summary = summarize_rows(drawn).select(full.independent_columns.tolist())
    problem = StandardizedProblem(summary, full.objective)
    slopes = problem.R_inverse @ problem.z
    coefficients = problem.expand_coefficients(problem.to_coefficients(slopes), np.nan)
    for collinear_columns in problem.dependent_columns.values():
        coefficients[1:][collinear_columns] = np.nan
    zeros = np.zeros((1, len(coefficients)))
    zero_row = RowBlock(zeros[:, 1:], zeros[:, 0], None, None, zeros[0].tolist())
    if find_non_estimable_rows(problem, zero_row).any():  # its prediction is the intercept
        coefficients[0] = np.nan
    return full.expand_coefficients(coefficients, np.nan)


def _report_missing(names: list[str], counts: Array, resample_count: int) -> list[str]:
    cases = [
        f"{name!r} in {resample_count - count:,}"
        for name, count in zip(names, counts, strict=True)
        if count < resample_count
    ]
    if not cases:
        return []
    note = (
        f"Some of the {resample_count:,} resamples cannot estimate a coefficient: "
        f"{format_list(cases)}. It is NaN there, and its statistics use the other resamples. "
        "Merge rare categories, or remove collinear columns."
    )
    emit_warning(note, DependentColumnWarning)
    return [note]
