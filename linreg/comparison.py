"""Compare solvers' accuracy and speed on one train/test split."""

import copy
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from linreg.checks.adapter import adapt_object, adapt_source
from linreg.display import Cell, Table, TableDisplayMixin
from linreg.errors import ConvergenceWarning, InputError, LinregError, SolverError
from linreg.estimators.input_adapter import NON_ESTIMABLE_REASON
from linreg.estimators.iterative.history import History
from linreg.estimators.parameters import require_number
from linreg.estimators.registry import available_solvers, get_solver
from linreg.estimators.solver import Solver
from linreg.estimators.solver_loading import (
    SolverLike,
    as_solver,
    resolve_solver_argument,
)
from linreg.estimators.source_loading import describe_error, load_file
from linreg.estimators.timing import FitTimer, SolverTimeout, supervise_user_code
from linreg.formula.design_matrix import DesignMatrixSource, is_formula
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.row_block import RowBlock, is_dask
from linreg.inputs.sources import Batches, make_row_source
from linreg.metrics import ErrorSums, Metrics, rmse
from linreg.model_selection.splits import split_indices

SCIKIT_LEARN = "scikit-learn"
_EXTERNAL_SOLVERS = [SCIKIT_LEARN] if find_spec("sklearn") else []
# A first call is often slow, so by convention a fit is repeated within these limits.
_MAX_TIMED_FITS, _REPEAT_SECONDS = 3, 0.15


@dataclass(frozen=True)
class Result:
    """One solver's result. If the fit failed, `error` is set and the measurements are None.

    Attributes:
        model: The fitted model.
        test: Its `Metrics` on the test rows.
        distance: The RMS difference between its predictions and the least-squares fit's on the
            training rows, in standard deviations of y.
        steps: The number of steps or epochs. None for a direct solver.
        seconds: The fit's elapsed time: the minimum of up to three runs.
        timed_out: Whether its iteration was stopped at `time_limit`.
        on_summary: Whether it ran on the summary's pseudo-observations instead of the rows.
        history: The iterates of an iterative solver, even if it diverged.
        warnings: The messages of its warnings.
        error: The exception that it raised.
    """

    model: Any = None
    test: Metrics | None = None
    distance: float | None = None
    steps: int | None = None
    seconds: float | None = None
    timed_out: bool = False
    on_summary: bool = False
    history: History | None = None
    warnings: tuple[str, ...] = ()
    error: BaseException | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(TableDisplayMixin):
    """The outcome of `compare`. It prints as a table, and `comparison["qr"]` is one `Result`.

    Attributes:
        results: Each solver's `Result`, by its label.
        best: The least-squares fit that distances are measured from.
        train: The training rows, as `.X`, `.y` and `.weights`: with a formula, the design matrix.
        test: The test rows.
        notes: Descriptions of the rows that a formula excluded, and of non-estimable test rows.
    """

    results: dict[str, Result]
    best: Solver
    train: RowBlock
    test: RowBlock
    notes: Sequence[str] = ()

    def __getitem__(self, label: str) -> Result:
        return self.results[label]

    @property
    def histories(self) -> dict[str, History]:
        """Each iterative solver's `History` by label, for `plot.cost_curves`."""
        return {label: result.history for label, result in self.results.items() if result.history}

    def table(self) -> Table:
        """Return one row for each solver, with errors and warnings as notes."""
        rows = [[label, *_format_cells(result)] for label, result in self.results.items()]
        labels_by_message: dict[str, list[str]] = {}
        for label, result in self.results.items():
            errors = [describe_error(result.error)] if result.error else []
            for message in [*errors, *result.warnings]:
                labels_by_message.setdefault(message, []).append(label)
        notes = ["distance: from the least-squares predictions, in standard deviations of y."]
        if any(result.on_summary for result in self.results.values()):
            notes.append(
                "summary: the rows are read once, and each step runs on a few pseudo-observations."
            )
        for message, labels in labels_by_message.items():
            prefix = ", ".join(labels)
            notes.append(message if message.startswith(f"{prefix} ") else f"{prefix}: {message}")
        header = ["solver", "test MSE", "test R²", "distance", "steps", "time (ms)", "ran on"]
        title = f"Fitted on {len(self.train):,} rows and tested on {len(self.test):,}"
        return Table(header, rows, title, [*notes, *self.notes])


def compare(
    X: Any,
    y: Any,
    solvers: SolverLike | Iterable[SolverLike] | Mapping[str, SolverLike] | None = None,
    *,
    sample_weight: Any = None,
    names: Sequence[str] | None = None,
    test_size: float = 0.2,
    random_state: int | None = 42,
    time_limit: float | None = 3.0,
    on_progress: Callable[[int], None] | None = None,
) -> Comparison:
    """Fit solvers on one training split, and score them on the test split.

    A solver that fails, warns or is slow is reported in the table, and the others still run.

    Args:
        X: The feature matrix, in memory. Or a formula, such as "log(price) ~ area + zone".
        y: The target values. With a formula, the table of raw columns.
        solvers: Names, solvers, any fitting function or class that `check_solver` takes, and paths
            of scripts, notebooks or directories, in a list or a dict by label. Files run in this
            process. Solvers are copied, and their output is discarded. The default is
            `default_solvers()`.
        sample_weight: The weight of each row, in fitting and in scoring. With a formula, it
            may be a column's name.
        names: The names of X's columns, if it is not a frame.
        test_size: The fraction or the number of rows in the test split.
        random_state: The seed of the split.
        time_limit: The seconds after which iteration stops and the last iterate is scored, or
            None for no limit. In the main thread on Linux and macOS, a solver that is still inside
            `solve` or a single step after `2 * time_limit + 1` seconds is interrupted, and fails.
        on_progress: Called with 1 after each solver. Without it, iteration that takes over a
            second prints its progress to standard error.

    Returns:
        A `Comparison`. With a formula, its test metrics are in the target's original units.

    Raises:
        InputError: If the data cannot be fitted or split.
        ParameterError: If an element of `solvers` is not a solver, or a parameter is invalid.
        RegistryError: If a solver's name is unknown.
    """
    loaded_solvers = load_solvers(solvers, time_limit)
    if is_formula(X):
        X = DesignMatrixSource.from_formula(X, y, sample_weight)
    if isinstance(X, DesignMatrixSource):
        comparison = _prepare_formula_comparison(X, test_size, random_state)
    else:
        rows = _validate_rows(X, y, sample_weight, names)
        train_indices, test_indices = split_indices(len(rows), test_size, random_state)
        train = rows[train_indices]
        comparison = Comparison({}, _fit_reference(train), train, rows[test_indices])
    comparison = _exclude_non_estimable_rows(comparison)
    for label, solver in loaded_solvers.items():
        timer = FitTimer(time_limit, progress_label=None if on_progress else label)
        comparison.results[label] = _run_solver(solver, comparison, timer)
        if on_progress:
            on_progress(1)
    return comparison


def default_solvers() -> list[str]:
    """Return every registered name, then "scikit-learn" (its `LinearRegression`) if installed."""
    return available_solvers() + _EXTERNAL_SOLVERS


def is_solver_argument(argument: str) -> bool:
    """Return whether a command-line `argument` is a solver or a misspelled name, and not data."""
    try:
        return bool(resolve_solver_argument(argument, _EXTERNAL_SOLVERS))
    except LinregError:
        return argument.isidentifier() and not Path(argument).exists()


def load_solvers(solvers: Any, time_limit: float | None) -> dict[str, Any]:
    """Map each label to a solver, a name (loaded at fit time), or a file's load error."""
    require_number("time_limit", time_limit, words=(None,))
    if solvers is None:
        solvers = default_solvers()
    elif not isinstance(solvers, Iterable) or isinstance(solvers, str):
        solvers = [solvers]
    pairs = solvers.items() if isinstance(solvers, Mapping) else [(None, item) for item in solvers]
    loaded: list[tuple[str, Any]] = []
    for label, argument in pairs:
        if isinstance(argument, BaseException):  # From an earlier call of this function.
            loaded.append((str(label), argument))
            continue
        try:
            with supervise_user_code(time_limit):  # Finding its calling convention runs the code.
                adapted_solvers = adapt_object(argument)
        except (SolverError, SolverTimeout) as error:
            name = getattr(argument, "__name__", get_label(argument))
            loaded.append((str(label or name), error))
            continue
        sources = adapted_solvers or resolve_solver_argument(argument, _EXTERNAL_SOLVERS)
        for source in sources:
            if isinstance(source, Path):
                file_label = label if label and len(sources) == 1 else source
                loaded += _load_file(source, str(file_label), time_limit)
            else:
                loaded.append((get_label(source) if label is None else str(label), source))
    return index_by_label(loaded)


def _load_file(file: Path, label: str, time_limit: float | None) -> list[tuple[str, Any]]:
    try:
        with supervise_user_code(time_limit):
            solvers = adapt_source(load_file(file))
    except (Exception, SolverTimeout) as error:
        return [(label, error)]
    if len(solvers) == 1:
        return [(label, solvers[0])]
    return [(f"{label}: {solver.name}", solver) for solver in solvers]


def index_by_label(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return a dict of `pairs`, in which a duplicate label gets its position as a suffix."""
    labelled: dict[str, Any] = {}
    for label, item in pairs:
        labelled[f"{label} #{len(labelled) + 1}" if label in labelled else label] = item
    return labelled


def get_label(item: object) -> str:
    """Return a solver's name with its non-default parameters, a string itself, or a type name."""
    if isinstance(item, Solver):
        return repr(item).replace(type(item).__name__, item.name, 1).removesuffix("()")
    return item if isinstance(item, str) else type(item).__name__


def _prepare_formula_comparison(
    source: DesignMatrixSource, test_size: float, random_state: int | None
) -> Comparison:
    """Split `source` and fit the reference model. The returned comparison has no results yet."""
    _, test_indices = split_indices(source.row_count, test_size, random_state)
    train, test = source.split_rows(np.isin(np.arange(source.row_count), test_indices))
    notes = list(dict.fromkeys([*source.describe_exclusions(), *test.describe_exclusions()]))
    train_rows = train.materialize()
    reference = _fit_reference(train_rows, fit_intercept=train.spec.has_intercept)
    reference.encoding_ = train.spec
    return Comparison({}, reference, train_rows, test.materialize(), notes)


def _exclude_non_estimable_rows(comparison: Comparison) -> Comparison:
    """Remove the test rows on which equally good fits of a rank-deficient X would disagree."""
    test, log = comparison.test, ExclusionLog()
    is_non_estimable = comparison.best._input_adapter.find_non_estimable(test)
    if not is_non_estimable.any():
        return comparison
    if is_non_estimable.all():
        raise InputError(
            f"No test row can be predicted: each has {NON_ESTIMABLE_REASON}. "
            "Use fewer columns, or more training rows."
        )
    log.record(NON_ESTIMABLE_REASON, np.sort(test.get_row_ids()[is_non_estimable]))
    notes = [*comparison.notes, *log.format_notes(test.row_id_kind)]
    return replace(comparison, test=test[~is_non_estimable], notes=notes)


def _fit_reference(rows: RowBlock, fit_intercept: bool = True) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Each solver emits the same warnings.
        return get_solver(fit_intercept=fit_intercept).fit(rows)


def _validate_rows(X: Any, y: Any, sample_weight: Any, names: Sequence[str] | None) -> RowBlock:
    if is_dask(X) or isinstance(X, Batches):
        raise InputError("compare needs X in memory to split it. Pass a sample of its rows.")
    rows = make_row_source(X, y, sample_weight)
    assert isinstance(rows, RowBlock)
    if names is not None:
        if len(names) != rows.X.shape[1]:
            raise InputError(f"X has {rows.X.shape[1]} columns, but len(names) is {len(names)}.")
        rows = replace(rows, names=tuple(map(str, names)))
    rows.check_finite()  # Before shuffling, so that an error has the caller's row number
    return rows


def _run_solver(solver: Any, comparison: Comparison, timer: FitTimer) -> Result:
    """Fit and score `solver`, recording its exception and warnings in the result."""
    if isinstance(solver, BaseException):
        return Result(error=solver)
    with warnings.catch_warnings(record=True, action="always") as records:
        try:
            result = _fit_and_score(solver, comparison, timer)
        except (Exception, SystemExit, SolverTimeout) as error:
            result = Result(error=error, history=getattr(error, "history", None))
    messages = [str(record.message) for record in records]
    if result.timed_out:  # The fit's ConvergenceWarning does not know the cause, so replace it.
        messages = [str(w.message) for w in records if w.category is not ConvergenceWarning]
        messages.append(f"Timed out after {timer.time_limit:g} s. Increase the time limit.")
    return replace(result, warnings=tuple(dict.fromkeys(messages)))


def _fit_and_score(solver: Any, comparison: Comparison, timer: FitTimer) -> Result:
    reference, train, test = comparison.best, comparison.train, comparison.test
    model = _make_model(solver, reference)
    times = [timer.time_fit(model, train)]
    timed_out = timer.timed_out and not model.converged_
    with warnings.catch_warnings(action="ignore"):
        while len(times) < _MAX_TIMED_FITS and sum(times) < _REPEAT_SECONDS and not timer.timed_out:
            times.append(timer.time_fit(_make_model(solver, reference), train))
    expected = reference.fit_.predictor.predict(train)
    rms_difference = rmse(expected, model.predict(train.X), train.weights)
    residuals = test.y - model.predict(test.X)
    if isinstance(model, Solver):  # Set last: with a DesignSpec, `predict` expects raw columns.
        model.encoding_ = reference.encoding_
    return Result(
        model=model,
        test=ErrorSums.from_residuals(test, residuals, reference.encoding_).to_metrics(),
        distance=rms_difference / (float(reference.summary_.spread[-1]) or 1.0),
        steps=getattr(model, "n_iter_", None),
        seconds=min(times),
        timed_out=timed_out,
        on_summary=not getattr(model, "needs_rows", True),
        history=getattr(model, "history_", None),
    )


def _make_model(solver: Any, reference: Solver) -> Any:
    """Return an unfitted copy of `solver`, without an intercept if `reference` has none."""
    if solver == SCIKIT_LEARN:
        from sklearn.linear_model import LinearRegression

        model = LinearRegression()
    else:
        model = copy.deepcopy(as_solver(solver))
    if not reference.fit_intercept:
        model.fit_intercept = False
    return model


def _format_cells(result: Result) -> list[Cell]:
    if result.test is None or result.seconds is None:
        return [None, None, None, None, None, "failed"]
    distance, milliseconds = (float(f"{x:.2g}") for x in (result.distance, 1000 * result.seconds))
    status = "summary" if result.on_summary else "rows"
    if result.timed_out:
        status += ", timed out"
    return [result.test.mse, result.test.r2, distance, result.steps, milliseconds, status]
