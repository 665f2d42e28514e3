"""Cross-validation for `fit_file`: penalty selection, scoring and overfitting detection."""

from contextlib import suppress
from typing import Any

from linreg.errors import DependentColumnWarning, InputError, LinregWarning, capture_warnings
from linreg.estimators.input_adapter import NON_ESTIMABLE_REASON
from linreg.estimators.registry import get_solver
from linreg.estimators.solver import Solver
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.row_block import RowBlock
from linreg.io.messages import format_option
from linreg.metrics import Metrics
from linreg.model_selection.cross_validation import CrossValidation, cross_validate

# Heuristic thresholds for the overfitting note.
MAX_R2_DROP = 0.05
MAX_RMSE_RATIO = 1.25
MAX_UNSCORED_FRACTION = 0.2
MIN_ROWS_PER_CATEGORY = 20  # for each category beyond the first four


def select_penalty(
    model: Solver, data: DesignMatrixSource, penalty_name: Any, folds: int, seed: int
) -> tuple[Solver, str]:
    """Return the model fitted at the best "ridge" or "lasso" penalty, and a note of its value."""
    from linreg.model_selection.penalties import choose_penalty  # keeps start-up fast

    model.fit_intercept = data.spec.has_intercept
    with capture_warnings(DependentColumnWarning):  # `choice.notes` repeats it
        choice = choose_penalty(data, None, penalty_name, folds, solver=model, random_state=seed)
    option = format_option(penalty_name, float(f"{choice.penalty:.6g}"))
    notes = [note for note in choice.notes if note not in data.spec.notes]
    return choice.model, " ".join([f"Cross-validation chose {option}.", *notes])


def compute_cv_score(
    model: Solver, data: DesignMatrixSource, folds: int, seed: int
) -> CrossValidation | None:
    """Cross-validate a converged model's objective in one pass. Return None if that fails."""
    if not folds or not model.fit_.converged or data.row_count < 3:
        return None
    objective = {name: getattr(model, name) for name in ("fit_intercept", "standardize", "ridge")}
    solver = model if model.lasso else get_solver("qr", **objective)
    with suppress(InputError, ArithmeticError), capture_warnings(LinregWarning):
        return cross_validate(data, None, solver, min(folds, data.row_count), random_state=seed)
    return None


def count_test_rows(model: Solver, test: DesignMatrixSource) -> tuple[int, list[str]]:
    """Return the number of `test` rows that `model` can predict, and notes on the others."""

    def log_non_estimable(rows: RowBlock) -> ExclusionLog:
        log = ExclusionLog()
        log.record(NON_ESTIMABLE_REASON, rows.row_ids[adapter.find_non_estimable(rows)])
        return log

    adapter = model._input_adapter
    log = test.map_reduce(log_non_estimable) if test.row_count else ExclusionLog()
    notes = [*test.describe_exclusions(), *log.format_notes(test.data.row_id_kind)]
    return test.row_count - log.row_count, notes


def describe_overfitting(
    train: Metrics, cv: CrossValidation | None, data: DesignMatrixSource
) -> list[str]:
    """Return a note if the `cv` score is much worse than `train`, or omits many rows."""
    if not cv:
        return []
    if cv.r2 < train.r2 - MAX_R2_DROP and cv.rmse > MAX_RMSE_RATIO * train.rmse:
        evidence = f"R² is {train.r2:.3g} on the training rows and {cv.r2:.3g} in cross-validation"
    elif cv.left_out_count > MAX_UNSCORED_FRACTION * data.row_count:
        evidence = f"{cv.left_out_count:,} rows cannot be predicted from the other folds"
    else:
        return []
    max_categories = 4 + data.row_count / MIN_ROWS_PER_CATEGORY
    columns = [x for x in data.spec.input_columns if len(x.categories) > max_categories]
    advice = f"Use more rows or fewer columns, or try {format_option('ridge', 'cv')}."
    if columns:
        counts = ", ".join(f"{x.name!r} has {len(x.categories):,}" for x in columns)
        advice = f"For {data.row_count:,} rows, {counts} categories. "
        advice += f"Merge some, or pass {format_option('exclude')}."
    return [f"The model overfits: {evidence}. {advice}"]
