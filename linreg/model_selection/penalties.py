"""Selection of a ridge or lasso penalty by cross-validation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from linreg.display import Cell, Table, TableDisplayMixin
from linreg.errors import (
    IllConditionedError,
    LinregWarning,
    NeedsRowsError,
    ParameterError,
    PrecisionWarning,
    capture_warnings,
    emit_warning,
)
from linreg.estimators.exact_lasso import LassoPath
from linreg.estimators.parameters import require_choice, require_number
from linreg.estimators.solver import Solver
from linreg.foreign_names import explain_foreign_keywords
from linreg.inputs.arrays import Matrix, Vector
from linreg.inputs.sources import RowSource
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary, get_column_names
from linreg.metrics import compute_residual_norms
from linreg.model_selection.arguments import resolve_arguments
from linreg.model_selection.cross_validation import average_scores
from linreg.model_selection.estimability import HeldOutRows, report_excluded_rows
from linreg.model_selection.folds import get_fold_weights
from linreg.model_selection.penalty_paths import build_path_problem, solve_path

_MAX_FINAL_MSE_RATIO = 0.999  # convention: a last step that lowers the MSE more widens the grid


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyChoice(TableDisplayMixin):
    """The cross-validated error and the coefficients at each penalty, and the best model.

    Attributes:
        kind: "ridge" or "lasso".
        penalty: The penalty with the lowest error.
        one_se_penalty: The largest penalty whose error is within one standard error of the lowest.
        model: The model fitted to all the rows with `penalty`.
        penalties: The grid of penalties.
        mse: The cross-validated MSE at each penalty.
        standard_errors: The standard error of each MSE.
        coefficients: A row of slopes for each penalty, fitted to all the rows.
        intercepts: The intercept for each penalty.
        names: The column names.
        scale: The factors that convert `coefficients` to the slopes that are penalised.
        target: The scored variable, on the fitted scale: "log(price)" for `log(price) ~ …`.
        notes: Messages, printed below the table.
        left_out_count: The number of rows with no score, because the other folds lack their
            category.
    """

    kind: str
    penalty: float
    one_se_penalty: float
    model: Solver
    penalties: Vector
    mse: Vector
    standard_errors: Vector
    coefficients: Matrix
    intercepts: Vector
    names: list[str]
    scale: Vector
    target: str
    notes: list[str]
    left_out_count: int

    def table(self) -> Table:
        """Return a table with a row each for `penalty` and `one_se_penalty`."""
        rows: list[list[Cell]] = []
        for name, penalty in ("best", self.penalty), ("one standard error", self.one_se_penalty):
            index = (self.penalties == penalty).argmax()
            nonzeros = int(np.count_nonzero(self.coefficients[index]))
            rows.append([name, penalty, self.mse[index], self.standard_errors[index], nonzeros])
        title = f"Cross-validated error in {self.target}, over {len(self.penalties):,} penalties"
        header = ["choice", self.kind, "MSE", "standard error", "nonzero slopes"]
        return Table(header, rows, title, self.notes)


@explain_foreign_keywords
@np.errstate(all="ignore")
def choose_penalty(
    X: Any,
    y: Any = None,
    kind: Literal["lasso", "ridge"] = "lasso",
    folds: Any = 5,
    penalties: Any = None,
    solver: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 42,
) -> PenaltyChoice:
    """Cross-validate the exact regularization path, and refit all the rows at the best penalty.

    Args:
        X: Any input of `Solver.fit`, or a formula.
        y: The targets, or the formula's data.
        kind: Which penalty to choose.
        folds: As for `cross_validate`.
        penalties: The grid. By default, 100 values from slopes near 0 to nearly no penalty.
        solver: The solver of the refit: by default "qr" for ridge, and LARS for the lasso.
            Its `fit_intercept` and `standardize` apply throughout. So does its `ridge` when
            `kind` is "lasso", which gives the elastic net.
        sample_weight: The row weights for fitting and scoring, or a column's name.
        random_state: The seed of the fold assignment.

    Raises:
        ParameterError: If `kind`, `folds` or a penalty is invalid, or unsupported by `solver`.
        RegistryError: If no solver has that name.
        InputError: If the data is invalid, a fold would be empty, or under 2 folds can be scored.
        IllConditionedError: If rounding prevents an accurate path or refit.
        NeedsRowsError: If the solver needs rows in memory, and X is not in memory.
        SolverError: If the solver's output in the refit is invalid.
        DivergenceError: If an iterative solver diverges in the refit.

    Warns:
        LinregWarning: If the best of the given `penalties` is their smallest or largest.
        DependentColumnWarning: If rows are left out, because the other folds lack their category.
    """
    require_choice("kind", kind, ("lasso", "ridge"))
    user_grid = None if penalties is None else _validate_penalties(penalties)
    solver = solver or ("qr" if kind == "ridge" else LassoPath())
    model, splitter, spec = resolve_arguments(X, y, sample_weight, solver, folds, random_state)
    model.set_params(**{kind: 1.0}).check_parameters()
    if kind == "ridge" and model.lasso:
        raise ParameterError("For the elastic net, set the solver's ridge and pass kind='lasso'.")
    fixed_ridge = model.ridge if kind == "lasso" else 0.0
    objective = Objective(model.fit_intercept, model.standardize, fixed_ridge)

    summary, splits = splitter.summarize_splits()
    problem = build_path_problem(summary, objective)
    held_out, trains = HeldOutRows(splitter, spec), {}
    for fold, test_summary, train_summary in splits:
        trains[fold] = build_path_problem(train_summary, objective)
        held_out.add_fold(fold, test_summary, trains[fold])
    tests = held_out.summarize()
    notes = report_excluded_rows(held_out.excluded, len(tests))
    weights = get_fold_weights(held_out.summaries, tests)
    for grid in _iter_default_grids(problem, kind) if user_grid is None else [user_grid]:
        scores = [
            compute_test_mse(test, trains[fold], solve_path(trains[fold], kind, grid)[:, 1:])
            for fold, test in tests.items()
        ]
        mse, errors = average_scores(np.array(scores), weights)
        if not mse[-1] < _MAX_FINAL_MSE_RATIO * mse[:-1].min(initial=np.inf):
            break

    best = np.lexsort((-grid, mse))[0]  # ties go to the largest penalty
    penalty, one_se = float(grid[best]), float(grid[mse <= mse[best] + errors[best]].max())
    notes += _describe_grid_edge(penalty, grid, should_warn=user_grid is not None)
    notes += spec.notes if spec else ()
    _refit_model(model.set_params(**{kind: penalty}), summary, splitter.source)
    if splitter.design:
        model._set_design(splitter.design.spec, splitter.design)
    path = solve_path(problem, kind, grid)
    scale = problem.expand_coefficients(np.append(1.0, problem.divisors), 1.0)[1:]
    return PenaltyChoice(
        kind=kind,
        penalty=penalty,
        one_se_penalty=one_se,
        model=model,
        penalties=grid,
        mse=mse,
        standard_errors=errors,
        coefficients=path[:, 1:],
        intercepts=path[:, 0],
        names=get_column_names(summary),
        scale=scale,
        target=spec.formula.target.label if spec else "y",
        notes=notes,
        left_out_count=len(held_out.excluded),
    )


def _validate_penalties(penalties: Any) -> Vector:
    values = np.asarray(penalties, dtype=object)
    if values.ndim != 1 or not len(values):
        raise ParameterError(f"penalties must be a list, such as [0.1, 1], not {penalties!r:.60}.")
    for value in values:
        require_number("Each penalty", value, zero=True)
    return values.astype(float)


def _iter_default_grids(problem: StandardizedProblem, kind: str) -> Iterator[Vector]:
    """Yield three ever wider grids of 100 log-spaced penalties. The ranges are conventions."""
    scales = problem.x_scale / problem.divisors if len(problem.independent_columns) else np.ones(1)
    if kind == "ridge":
        largest, unit, ratio = 1e3 * scales.max() ** 2, scales.min() ** 2, 1e-6
    else:  # start at the first knot
        largest = (abs(problem.z @ problem.R) / problem.lasso_thresholds).max(initial=0) or 1.0
        unit, ratio = largest * scales.min() / scales.max(), 1e-4
    for exponent in 1, 2, 3:
        yield np.geomspace(largest, unit * ratio**exponent, 100)


def compute_test_mse(test: Summary, train: StandardizedProblem, slopes: Matrix) -> Vector:
    """Return the MSE on `test` of each row of `slopes`, with the intercept fitted on `train`."""
    means, train_summary = test.mean, train.full_summary
    if train.has_intercept:  # the fit passes through the training means, so centre on them
        means = (test.origin - train_summary.origin) + (test.offset - train_summary.offset)
    return compute_residual_norms(test, slopes, means[-1] - slopes @ means[:-1]) ** 2 / test.weight


def _refit_model(model: Solver, summary: Summary, source: RowSource) -> None:
    """Fit `model` to `summary`, or to `source` if the solver or its accuracy requires the rows."""
    with suppress(NeedsRowsError, IllConditionedError):
        with capture_warnings(PrecisionWarning) as precision_warnings:
            model.fit(summary)
        if not precision_warnings:
            return
    model.fit(source)


def _describe_grid_edge(penalty: float, grid: Vector, should_warn: bool) -> list[str]:
    if 0 < penalty == grid.min():
        edge, implication = "smallest", "a smaller one, or none, may do as well or better"
    elif penalty == grid.max() > 0:
        edge, implication = "largest", "the columns may predict no better than a constant"
    else:
        return []
    note = f"The best penalty is the {edge} that was tried, at the edge of the grid: {implication}."
    if should_warn:
        note += " Widen the range of penalties."
        emit_warning(note, LinregWarning)
    return [note]
