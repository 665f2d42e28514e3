"""k-fold and leave-one-out cross-validation."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import (
    ConvergenceWarning,
    IllConditionedError,
    LinregWarning,
    capture_warnings,
    emit_warning,
)
from linreg.estimators.solver import Solver
from linreg.foreign_names import explain_foreign_keywords
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import RowBlock, sum_pairwise
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.summary import Summary
from linreg.linalg.primitives import compute_column_norms
from linreg.metrics import ErrorSums, convert_to_target_units
from linreg.model_selection.arguments import resolve_arguments
from linreg.model_selection.estimability import HeldOutRows, report_excluded_rows
from linreg.model_selection.folds import Fold, FoldSplitter, can_square_target, get_fold_weights
from linreg.statistics.leverage import compute_leverage

_MAX_LEVERAGE = 0.999  # above this, the subtraction 1 − h loses more than 3 digits


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(TableDisplayMixin):
    """A model's prediction error on held-out rows.

    Attributes:
        mse: The mean of `fold_mse`, weighted by the row weights if each fold is one row.
        standard_error: The standard error of that mean.
        rmse: The square root of `mse`.
        r2: 1 − `mse` / (the variance of y over the scored rows), or NaN if y is constant.
        fold_mse: The MSE on each fold, in the order of their labels, or of the rows. It is NaN
            for a fold whose rows are all left out.
        target: The scored variable, in its own units: "price", even for `log(price) ~ …`.
        notes: Messages, printed below the table.
        left_out_count: The number of rows with no score, because the other folds cannot estimate
            their predictions.
    """

    mse: float
    standard_error: float
    rmse: float
    r2: float
    fold_mse: Vector
    target: str
    notes: list[str]
    left_out_count: int

    def table(self) -> Table:
        """Return the scores as a one-row table."""
        title = f"Cross-validated error in {self.target}, over {len(self.fold_mse):,} folds"
        scores = [self.mse, self.standard_error, self.rmse, self.r2]
        return Table(["MSE", "standard error", "RMSE", "R²"], [scores], title, self.notes)


@explain_foreign_keywords
@np.errstate(all="ignore")
def cross_validate(
    X: Any,
    y: Any = None,
    solver: Any = "qr",
    folds: Any = 5,
    sample_weight: Any = None,
    random_state: int | None = 42,
) -> CrossValidation:
    """Score a solver on each fold of the rows, after fitting it to the other folds.

    Args:
        X: Any input of `Solver.fit`, or a formula.
        y: The targets, or the formula's data.
        solver: A name, a configured solver (which is copied), a class or a `solve` function.
        folds: The number of random folds; a label for each row; with a formula, the name of a
            column of labels; or "loo" for leave-one-out.
        sample_weight: The row weights for fitting and scoring, or a column's name.
        random_state: The seed of the fold assignment.

    Raises:
        ParameterError: If `folds` or a parameter of the solver is invalid.
        RegistryError: If no solver has that name.
        InputError: If the data is invalid, a fold would be empty, or under 2 folds can be scored.
        NeedsRowsError: If the solver needs rows in memory, and X is not in memory.
        SolverError: If the solver's output is invalid in some fold.
        IllConditionedError: If rounding leaves a fit with fewer than about four correct digits.
        DivergenceError: If an iterative solver diverges.

    Warns:
        DependentColumnWarning: If rows are left out, because the other folds cannot estimate them.
        ConvergenceWarning: If the solver does not converge in some fold.
    """
    model, splitter, spec = resolve_arguments(X, y, sample_weight, solver, folds, random_state)
    is_leave_one_out = not (splitter.fold_count or splitter.labels)
    if is_leave_one_out and not (model.ridge or model.lasso):
        with capture_warnings(LinregWarning):
            fit = model.fit(splitter.source).fit_
        if fit.converged and can_square_target(fit.summary):
            return _compute_loo_from_leverage(fit, model, splitter, spec).to_result(spec)
    return _score_by_refitting(model, splitter, spec).to_result(spec)


def average_scores(scores: Matrix, weights: Vector) -> tuple[Vector, Vector]:
    """Return the weighted mean of `scores` over its rows (the folds), and its standard error."""
    weight_fractions = weights / weights.sum()
    mean = weight_fractions @ scores
    deviation_norms = compute_column_norms(weight_fractions[:, None] * (scores - mean))
    return mean, deviation_norms * math.sqrt(len(scores) / (len(scores) - 1))


class _FoldScores(NamedTuple):
    mse: Vector  # NaN for a fold with no estimable row
    weights: Vector  # of the folds in the mean
    sums: list[ErrorSums]  # of the scored rows, for the variance of y
    excluded: list[str]

    def to_result(self, spec: DesignSpec | None) -> CrossValidation:
        is_scored = ~np.isnan(self.mse)
        notes = report_excluded_rows(self.excluded, int(is_scored.sum()))
        notes += spec.notes if spec else ()
        averages = average_scores(self.mse[is_scored, None], self.weights[is_scored])
        mse, error = (x.item() for x in averages)
        totals = sum_pairwise(self.sums)
        y_norm = totals.centered_y_norm
        r2 = 1 - mse * totals.weight / y_norm / y_norm if y_norm else math.nan
        target, left_out_count = spec.target if spec else "y", len(self.excluded)
        return CrossValidation(
            mse, error, math.sqrt(mse), r2, self.mse, target, notes, left_out_count
        )


def _score_by_refitting(
    model: Solver, splitter: FoldSplitter, spec: DesignSpec | None
) -> _FoldScores:
    _, splits = splitter.summarize_splits()
    predictors, held_out = {}, HeldOutRows(splitter, spec)
    # A score does not need full precision, and non-estimable rows are reported once, later.
    with capture_warnings(LinregWarning), capture_warnings(ConvergenceWarning) as messages:
        for fold, test_summary, train_summary in splits:
            fit = _fit_without_fold(model, splitter, fold, train_summary)
            predictors[fold] = fit.predictor
            held_out.add_fold(fold, test_summary, fit.problem)
    report_unconverged_fits(messages)

    def sum_errors(fold: Fold, rows: RowBlock) -> ErrorSums:
        return ErrorSums.from_residuals(rows, predictors[fold].compute_residuals(rows), spec)

    if spec and spec.has_log_target:  # a summary of log(y) does not determine the errors in y
        errors = held_out.map_reduce(sum_errors)
    else:
        tests = held_out.summarize()
        errors = {fold: ErrorSums.from_summary(tests[fold], predictors[fold]) for fold in tests}
    rmse = np.array([errors[fold].rmse if fold in errors else np.nan for fold in predictors])
    weights = get_fold_weights(held_out.summaries, predictors)
    return _FoldScores(rmse**2, weights, list(errors.values()), held_out.excluded)


def report_unconverged_fits(messages: list[str]) -> None:
    """Emit one `ConvergenceWarning` for the captured `messages` of repeated fits."""
    if messages:
        emit_warning(f"In {len(messages):,} of the fits, {messages[0]}", ConvergenceWarning)


def _fit_without_fold(
    model: Solver, splitter: FoldSplitter, fold: Fold, train_summary: Summary
) -> FitResult:
    rows = splitter.source
    if not isinstance(rows, RowBlock):
        return model.fit(train_summary).fit_
    if not model.needs_rows:
        with suppress(IllConditionedError):  # refinement against the rows may still succeed
            return model.fit(train_summary).fit_
    return model.fit(rows[splitter.assign_folds(rows, np.arange(len(rows))) != fold]).fit_


def _compute_loo_from_leverage(
    fit: FitResult, model: Solver, splitter: FoldSplitter, spec: DesignSpec | None
) -> _FoldScores:
    """Return leave-one-out scores from one `fit`, by PRESS residuals r / (1 − h) (Allen, 1974)."""

    def score_rows(rows: RowBlock) -> list[_FoldScores]:
        h, residuals = compute_leverage(fit.problem, rows), fit.predictor.compute_residuals(rows)
        is_stable = h < _MAX_LEVERAGE
        press_residuals = np.where(is_stable, residuals / (1 - h), np.nan)
        _, press_residuals = convert_to_target_units(rows, press_residuals, spec)
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        if not is_stable.all():
            rows, residuals = rows[is_stable], residuals[is_stable]
        sums = [ErrorSums.from_residuals(rows, residuals, spec)] if len(rows) else []
        return [_FoldScores(press_residuals**2, weights, sums, [])]

    def hold_out_high_leverage(rows: RowBlock, indices: Array) -> Array:
        return np.where(compute_leverage(fit.problem, rows) < _MAX_LEVERAGE, -1, indices)

    blocks = splitter.source.map_reduce(score_rows)
    fold_mse, excluded = np.concatenate([block.mse for block in blocks]), list[str]()
    weights = np.concatenate([block.weights for block in blocks])
    sums = [x for block in blocks for x in block.sums]
    if (is_high_leverage := np.isnan(fold_mse)).any():
        splitter = replace(splitter, assign_folds=hold_out_high_leverage)
        refitted = _score_by_refitting(model, splitter, spec)
        fold_mse[is_high_leverage], excluded = refitted.mse, refitted.excluded
        sums += refitted.sums
    return _FoldScores(fold_mse, weights, sums, excluded)
