"""Fitting a model to a file, and comparing solvers on a file."""

from collections.abc import Callable, Sized
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from linreg.errors import InputError, NotConvergedError, ParameterError
from linreg.estimators.formula_fit import fit_design_matrix
from linreg.estimators.parameters import require_choice, require_number
from linreg.estimators.registry import make_solver
from linreg.estimators.saving import check_replaceable
from linreg.estimators.solver import Solver
from linreg.io.file_columns import FileColumns
from linreg.io.formats import FilePath, Progress, check_paths, hide_progress
from linreg.io.messages import format_option
from linreg.io.read_options import ReadOptions
from linreg.model_selection.splits import split_indices
from linreg.statistics.covariance import ERROR_KINDS, ErrorKind
from linreg.tables.report import FileFit
from linreg.tables.scoring import (
    compute_cv_score,
    count_test_rows,
    describe_overfitting,
    select_penalty,
)
from linreg.tables.selection import Names, read_design_matrix

if TYPE_CHECKING:
    from linreg.comparison import Comparison

MEMORY_NOTE_ROWS = 500_000  # above this, an option whose memory grows with the rows adds a note


def fit_file(
    path: FilePath,
    target: str | None = None,
    *,
    formula: str | None = None,
    weights: str | None = None,
    features: Names = None,
    exclude: Names = None,
    keep: Names = None,
    categorical: Names = None,
    baseline: dict[str, str] | None = None,
    solver: str | Solver | None = None,
    ridge: float | Literal["cv"] | None = None,
    lasso: float | Literal["cv"] | None = None,
    learning_rate: float | Literal["auto"] | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    batch_size: int | None = None,
    param: dict[str, Any] | None = None,
    no_intercept: bool = False,
    test_size: float | None = None,
    folds: int = 5,
    random_state: int = 42,
    seed: int | None = None,
    errors: ErrorKind = "classical",
    groups: str | None = None,
    level: float = 0.95,
    save: FilePath | None = None,
    plot: FilePath | None = None,
    progress: Progress | None = None,
    on_note: Callable[[str], None] | None = None,
    **read_options: Any,
) -> FileFit:
    """Fit one column of a CSV, TSV, xlsx or Parquet file on the others, or fit a formula to it.

    Each flag of `linreg fit` is a keyword. `features`, `exclude`, `keep` and `categorical` are
    lists of column names, and `baseline` maps a column name to its reference category. `ridge`,
    `lasso`, `learning_rate`, `max_iter`, `tol`, `batch_size` and the dict `param` set the solver's
    parameters; a penalty of "cv" is selected by cross-validation.

    Args:
        path: The file, a directory of Parquet files, or "-" for standard input.
        target: The column to predict.
        formula: Instead of `target`, a formula such as "log(price) ~ area + zone".
        weights: The column of sample weights.
        solver: A name, or a configured solver, which is copied. The default is "qr", or the exact
            path for the lasso.
        no_intercept: Whether to fit through the origin.
        test_size: The fraction or number of rows to hold out as a test set.
        folds: The number of cross-validation folds, or 0 for none.
        random_state: The seed of the split and the folds. `seed` overrides it.
        errors: "hc0" to "hc3" give heteroscedasticity-robust standard errors, and "cluster"
            clustered ones.
        groups: The column of cluster labels. It is a feature only if named as one.
        level: The confidence level of the intervals.
        save: The output path of the model.
        plot: The output path of a figure of the fit and its diagnostics.
        progress: Called with a label and a total for a large file. It returns a context manager
            whose value is a function that advances a progress bar.
        on_note: Called with each note immediately, so that it is seen even if the fit fails.
        **read_options: The attributes of `ReadOptions`.

    Raises:
        InputError: With all of the file's errors, and the option that resolves each.
        ParameterError: If an option is unknown or invalid, or an output would overwrite an input,
            or `save` a file that is not a model.
    """
    check_paths([path], [save, plot])
    if save:
        check_replaceable(save)
    require_choice("errors", errors, ERROR_KINDS)
    if (errors == "cluster") != (groups is not None):
        options = f"{format_option('errors', 'cluster')} and {format_option('groups')}"
        raise ParameterError(f"Clustered errors require both {options}. Pass both or neither.")
    require_number("folds", folds, whole=True, zero=True)
    seed = random_state if seed is None else seed
    parameters: dict[str, Any] = {"ridge": ridge, "lasso": lasso, "learning_rate": learning_rate}
    parameters |= {"max_iter": max_iter, "tol": tol, "batch_size": batch_size}
    parameters = {name: value for name, value in parameters.items() if value is not None}
    model, cv_penalty = _make_solver(solver, parameters | (param or {}), no_intercept)
    file = FileColumns(path, ReadOptions.from_keywords(read_options), progress)
    column_options = weights, features, exclude, keep, categorical, baseline
    data = read_design_matrix(file, target, formula, *column_options, model.fit_intercept, groups)
    notes: list[str] = []

    def add_notes(*texts: str) -> None:
        for text in texts:
            notes.append(text)
            if on_note:
                on_note(text)

    add_notes(*data.spec.notes)
    if data.row_count > MEMORY_NOTE_ROWS and (plot or test_size):
        add_notes("A plot or a test split keeps a few numbers per row in memory.")
    if data.row_count > MEMORY_NOTE_ROWS and model.needs_rows:
        add_notes(f"{model.name} needs all {data.row_count:,} rows in memory; qr does not.")
    train, test = data, None
    if test_size is not None:
        is_test = np.zeros(data.row_count, dtype=bool)
        is_test[split_indices(data.row_count, test_size, seed)[1]] = True
        train, test = data.split_rows(is_test)
    if cv_penalty:
        model, note = select_penalty(model, train, cv_penalty, folds or 5, seed)
        add_notes(note)
    else:
        model = fit_design_matrix(train, model)
    metrics, cv_score = model.metrics(train), compute_cv_score(model, train, folds, seed)
    add_notes(*describe_overfitting(metrics, cv_score, train))
    add_notes(*(text for text in (cv_score.notes if cv_score else []) if text not in notes))
    tested_count, test_exclusions = count_test_rows(model, test) if test else (0, [])
    add_notes(*(f"In the test set: {text}" for text in test_exclusions))
    columns_left_out = file.exclusion_reasons | train.spec.unused_columns
    groups = groups and file.resolve_name(groups)
    if groups and groups not in train.spec.columns:
        columns_left_out[groups] = "it labels the clusters"
    inference = None
    if errors != "classical":
        inference = model.inference(train, errors=errors, groups=groups, level=level)
    elif model.ridge or model.lasso:
        add_notes("No standard errors: penalized coefficients are biased.")
    else:
        try:
            inference = model.inference(level=level)
        except (NotConvergedError, InputError) as error:
            add_notes(f"No standard errors: {error}")
    if plot:
        from linreg import plot as plotting

        plotting.save(plotting.report(model, train), plot)
    result = FileFit(
        model=model,
        inference=inference,
        metrics=metrics,
        cross_validation=cv_score,
        test_metrics=model.metrics(test) if tested_count else None,
        recipe=train.spec,
        rows_used=data.row_count,
        rows_tested=tested_count,
        rows_left_out=file.converter.excluded_rows.row_count + data.excluded_rows.row_count,
        columns_left_out=columns_left_out,
        notes=notes,
    )
    if save:
        model.save(save)
    return result


def compare_file(
    path: FilePath,
    target: str | None = None,
    *,
    formula: str | None = None,
    weights: str | None = None,
    features: Names = None,
    exclude: Names = None,
    keep: Names = None,
    categorical: Names = None,
    baseline: dict[str, str] | None = None,
    solvers: Any = None,
    time_limit: float | None = 3.0,
    test_size: float = 0.2,
    random_state: int = 42,
    seed: int | None = None,
    progress: Progress | None = None,
    on_note: Callable[[str], None] = print,
    **read_options: Any,
) -> "Comparison":
    """Run `linreg.compare` on a file, with all of its rows in memory.

    `solvers`, `time_limit` and `test_size` are as for `compare`. `path`, `target`, `formula`,
    `weights`, `features`, `exclude`, `keep`, `categorical`, `baseline`, `random_state`, `seed`,
    `progress`, `on_note` and `read_options` are as for `fit_file`.

    Raises:
        InputError: With all of the file's errors, and the option that resolves each.
        ParameterError: If an option is unknown or invalid.
    """
    from linreg.comparison import compare, default_solvers

    check_paths([path])
    file = FileColumns(path, ReadOptions.from_keywords(read_options), progress)
    column_options = weights, features, exclude, keep, categorical, baseline
    data = read_design_matrix(file, target, formula, *column_options)
    for text in data.spec.notes:
        on_note(text)
    if data.row_count > MEMORY_NOTE_ROWS:
        on_note(f"compare needs all {data.row_count:,} rows in memory; fit does not.")
    solvers = solvers or default_solvers()
    is_collection = isinstance(solvers, Sized) and not isinstance(solvers, str)
    with (progress or hide_progress)("Fitting", len(solvers) if is_collection else 1) as advance:
        result = compare(
            data,
            None,
            solvers,
            test_size=test_size,
            random_state=random_state if seed is None else seed,
            time_limit=time_limit,
            on_progress=advance,
        )
    return replace(result, notes=[note for note in result.notes if note not in data.spec.notes])


def _make_solver(
    solver: str | Solver | None, parameters: dict[str, Any], no_intercept: bool
) -> tuple[Solver, str | None]:
    """Return the configured solver, and the name of the penalty that is "cv", if there is one."""
    if no_intercept:
        parameters["fit_intercept"] = False
    cv_penalties = [name for name in ("ridge", "lasso") if parameters.get(name) == "cv"]
    if len(cv_penalties) > 1:
        raise ParameterError(f"Only one penalty can be cv. Give {format_option('ridge')} a number.")
    parameters |= dict.fromkeys(cv_penalties, 1.0)  # a placeholder that passes validation
    model = make_solver(solver, **parameters)
    model.check_parameters()
    return model, cv_penalties[0] if cv_penalties else None
