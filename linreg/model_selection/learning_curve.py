"""The learning curve: training and validation error by the number of training rows."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import (
    ConvergenceWarning,
    DependentColumnWarning,
    LinregWarning,
    ParameterError,
    capture_warnings,
    emit_warning,
)
from linreg.estimators.solver import Solver
from linreg.foreign_names import explain_foreign_keywords
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import RowBlock, sum_pairwise
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary
from linreg.metrics import ErrorSums
from linreg.model_selection.arguments import load_rows, resolve_arguments
from linreg.model_selection.cross_validation import report_unconverged_fits
from linreg.model_selection.estimability import find_estimable_rows, find_rank_deficiencies
from linreg.model_selection.folds import get_fold_weights, require_squarable_target
from linreg.model_selection.progress import show_progress
from linreg.model_selection.subsamples import compute_basis_and_residuals, solve_corrections
from linreg.statistics.leverage import compute_weight_fractions

_MIN_RSS_RATIO = 1e-4  # below this, a subset's RSS is a difference that loses over 4 digits


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(TableDisplayMixin):
    """The errors at each training size, averaged over the folds as in `cross_validate`.

    Attributes:
        train_sizes: The numbers of training rows, in ascending order.
        train_mse: The MSE on those rows.
        validation_mse: The MSE on the held-out rows that they can estimate, or NaN if on none.
        left_out_counts: The number of held-out rows that they cannot estimate.
        target: The scored variable, in its own units: "price", even for `log(price) ~ …`.
        notes: Messages, printed below the table.
    """

    train_sizes: Array
    train_mse: Vector
    validation_mse: Vector
    left_out_counts: Array
    target: str
    notes: list[str]

    def table(self) -> Table:
        """Return a table with a row for each training size."""
        header = ["training rows", "training MSE", "validation MSE", "rows left out"]
        columns = self.train_sizes, self.train_mse, self.validation_mse, self.left_out_counts
        title = f"Learning curve for {self.target}"
        return Table(header, list(zip(*columns, strict=True)), title, self.notes)


@explain_foreign_keywords
@np.errstate(all="ignore")
def compute_learning_curve(
    X: Any,
    y: Any = None,
    folds: Any = 5,
    train_sizes: Any = None,
    solver: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 42,
) -> LearningCurve:
    """Cross-validate fits to nested random subsets of each fold's training rows.

    Args:
        X: Rows in memory, or a formula.
        y: The targets, or the formula's data.
        folds: As for `cross_validate`.
        train_sizes: Row counts, or fractions of the smallest training set. By default, ten evenly
            spaced counts up to that set's size.
        solver: As for `cross_validate`. By default, least squares.
        sample_weight: The row weights for fitting and scoring, or a column's name.
        random_state: The seed of the fold assignment and of the subsets.

    Raises:
        ParameterError: If `folds`, `train_sizes` or a parameter of the solver is invalid.
        InputError: If the data is invalid or not in memory, or a fold would be empty.
        LinregError: If the solver fails, as for `cross_validate`.

    Warns:
        DependentColumnWarning: If rows are left out, because a subset cannot estimate them.
        ConvergenceWarning: If the solver does not converge on some subset.
    """
    arguments = X, y, sample_weight, solver or "qr", folds, random_state
    model, splitter, spec = resolve_arguments(*arguments)
    rows = load_rows(splitter, "compute_learning_curve")
    tests = splitter.summarize_folds()
    summary = sum_pairwise(tests.values())
    require_squarable_target(summary)
    max_size = len(rows) - max(test.count for test in tests.values())
    sizes = _resolve_train_sizes(train_sizes, max_size, rows.X.shape[1])

    is_plain = solver is None and not (spec and spec.has_log_target)
    codes = splitter.assign_folds(rows, np.arange(len(rows)))
    order, scores = np.random.default_rng(random_state).permutation(len(rows)), []
    with (
        show_progress("Fitting subsets") as advance,
        capture_warnings(LinregWarning),
        capture_warnings(ConvergenceWarning) as messages,
    ):
        corrector = _SubsetCorrector(rows, summary, model.fit_intercept) if is_plain else None
        for fold in tests:
            train, test = order[codes[order] != fold], np.flatnonzero(codes == fold)
            fold_scores = corrector.score_subsets(train, test, sizes) if corrector else None
            if fold_scores is None:
                fold_scores = _score_by_refitting(model, rows[train], rows[test], sizes, spec)
            scores.append(fold_scores)
            advance(1 / len(tests))
    report_unconverged_fits(messages)
    train_mse, test_mse, left_out = np.transpose(scores, (2, 0, 1))
    weights = get_fold_weights(tests, tests)
    validation_mse = weights @ np.nan_to_num(test_mse) / (weights @ ~np.isnan(test_mse))
    counts, notes = left_out.sum(axis=0).astype(int), []
    if counts.any():
        notes.append(
            f"Subsets up to size {sizes[counts > 0].max():,} cannot estimate some held-out rows, "
            "as with an unseen category or fewer rows than coefficients, so the validation MSE "
            "leaves those out. Increase train_sizes, merge rare categories, or use a penalty."
        )
        emit_warning(notes[0], DependentColumnWarning)
    target, notes = (spec.target, [*notes, *spec.notes]) if spec else ("y", notes)
    return LearningCurve(sizes, train_mse.mean(axis=0), validation_mse, counts, target, notes)


def _resolve_train_sizes(train_sizes: Any, max_size: int, column_count: int) -> Array:
    if train_sizes is None:  # start above the column count, below which a fit is not unique
        min_size = max(max_size / 10, min(2 * column_count + 2, max_size / 2), 1)
        return np.unique(np.linspace(min_size, max_size, 10).astype(int))
    sizes = np.asarray(train_sizes, dtype=object)
    is_numeric = sizes.ndim == 1 and len(sizes) and all(isinstance(x, Real) for x in sizes)
    if is_numeric and not all(isinstance(x, Integral) for x in sizes) and max(sizes) <= 1:
        sizes = sizes * max_size // 1
    if not (is_numeric and all(1 <= x <= max_size and x % 1 == 0 for x in sizes)):
        raise ParameterError(
            f"train_sizes must list row counts from 1 to {max_size:,} (the smallest training set), "
            f"or fractions of it; got {train_sizes!r:.60}."
        )
    return np.unique(sizes.astype(int))


def _score_by_refitting(
    model: Solver, train: RowBlock, test: RowBlock, sizes: Array, spec: DesignSpec | None
) -> Matrix:
    """Return [training MSE, validation MSE, rows left out] for the first `sizes` of `train`."""

    def compute_mse(fit: FitResult, rows: RowBlock) -> float:
        return ErrorSums.from_residuals(rows, fit.predictor.compute_residuals(rows), spec).rmse ** 2

    scores = []
    for size in sizes:
        fit, scored = model.fit(train[:size]).fit_, test
        if deficiencies := find_rank_deficiencies(fit.problem, spec):
            scored = test[find_estimable_rows(test, deficiencies)]
        test_mse = compute_mse(fit, scored) if len(scored) else np.nan
        scores.append([compute_mse(fit, train[:size]), test_mse, len(test) - len(scored)])
    return np.array(scores)


class _SubsetCorrector:
    """Least-squares scores from the Gram matrices of `subsamples`, with no fit to a subset."""

    def __init__(self, rows: RowBlock, summary: Summary, has_intercept: bool) -> None:
        problem = StandardizedProblem(summary, Objective(has_intercept))
        fit = FitResult.from_solution(problem, problem.R_inverse @ problem.z, 0.0, converged=True)
        self.table = compute_basis_and_residuals(fit, rows)
        self.weights = np.broadcast_to(compute_weight_fractions(problem, rows), len(rows))
        self.y_variance = problem.y_scale**2

    def score_subsets(self, train: Array, test: Array, sizes: Array) -> Matrix | None:
        """Return what `_score_by_refitting` would for these row indices, or None if inaccurate."""
        blocks = (self.table.take(indices, axis=0) for indices in np.split(train, sizes)[:-1])
        grams = np.cumsum([block.T @ block for block in blocks], axis=0)
        corrections, is_accurate = solve_corrections(grams)
        train_rss = grams[:, -1, -1] - np.vecdot(grams[:, -1, :-1], corrections)
        if not (is_accurate & (train_rss > _MIN_RSS_RATIO * grams[:, -1, -1])).all():
            return None
        held_out = self.table.take(test, axis=0)
        test_rss = np.sum((held_out[:, -1] - corrections @ held_out[:, :-1].T) ** 2, axis=1)
        train_mse = train_rss / self.weights[train].cumsum()[sizes - 1]
        test_mse = test_rss / self.weights[test].sum()
        return np.column_stack([train_mse, test_mse, np.zeros(len(sizes))]) * self.y_variance
