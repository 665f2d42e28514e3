"""Check every definition of a submission, and decide whether it passes."""

import ast
import inspect
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from linreg.checks.definitions import STATISTIC_KINDS, Definition, find_definitions
from linreg.checks.diagnosis import DescentExperiment, Experiment, simulate_descent
from linreg.checks.evaluation import Context, evaluate_definition
from linreg.checks.formulas import compute_gradient, make_samples
from linreg.checks.harness import SolverHarness, isolate_global_state
from linreg.checks.mistakes import evaluate_as_fit, evaluate_with_tuning
from linreg.checks.report import CORRECT, INCORRECT, NOT_CHECKED, Curves, DefinitionResult, Report
from linreg.checks.roles import COEFFICIENT_ROLES, FIT_PATTERN, get_named_kind
from linreg.checks.solver_suite import collect_notes, find_failures
from linreg.errors import LinregError, ParameterError
from linreg.estimators.instrumentation import LoopLimitExceeded
from linreg.estimators.solver import Solver
from linreg.estimators.solver_loading import (
    accepts_data,
    find_solver_definitions,
    resolve_solver_argument,
)
from linreg.estimators.source_loading import LoadedSource, format_location, load_file
from linreg.estimators.timing import supervise_user_code

# For each kind that an assignment can require, the kinds of definition that provide it.
REQUIREMENTS = {
    "fit": ("fit", "solver"),
    "cost": ("cost", "mse", "sse"),
    "gradient": ("gradient", "slope gradient", "step"),
    "predict": ("predict",),
    "standardize": ("standardize", "standardize test"),
} | {kind: (kind,) for kind in ("r2", "mse", "rmse", "mae")}
_FIT_KINDS = ("fit", "step", "solver")
_DELEGATES = {
    "sklearn.linear_model": "scikit-learn",
    "statsmodels": "statsmodels",
    "linreg": "linreg",
}


def check_argument(
    argument: Any, entry: str | None = None, require: Sequence[str] = ()
) -> list[Report]:
    """Return a report for the name or object `argument`, or for each file at that path."""
    if not isinstance(argument, str | os.PathLike):
        return [_check_object(argument, entry)]
    reports = []
    for source in resolve_solver_argument(argument):
        if isinstance(source, Path):
            with supervise_user_code(None):
                reports.append(check_loaded_source(load_file(source), str(source), entry, require))
        else:
            reports.append(grade_report(Report(str(source), [_check_solver(source)]), require))
    return reports


def follows_solver_protocol(value: Any) -> bool:
    """Return whether `value` is a `Solver`, a subclass, `solve(X, y)` or a generator of θ."""
    if accepts_data(value):
        return value.__name__ in ("solve", "steps") or inspect.isgeneratorfunction(value)
    return issubclass(value if inspect.isclass(value) else type(value), Solver)


def _check_object(value: Any, entry: str | None) -> Report:
    name = getattr(value, "__name__", type(value).__name__)
    if not follows_solver_protocol(value) and any(find_definitions(name, value)):
        source = LoadedSource(definitions={name: value})
        with supervise_user_code(None):
            report = check_loaded_source(source, name, entry)
        is_decided = report.passed or any(
            result.status == INCORRECT for result in report.definitions
        )
        if (
            is_decided
            or not accepts_data(value)
            or (result := _check_solver(value)).status != CORRECT
        ):
            return report
    else:
        result = _check_solver(value)
    return grade_report(Report(result.name, [result]))


def _check_solver(solver: Any) -> DefinitionResult:
    """Run the checks of the solver protocol."""
    harness = SolverHarness(solver)
    result = DefinitionResult(harness.solver.name, "solver", CORRECT, "It passes every check.")
    failures = list(find_failures(harness))
    if not failures:
        result.notes = collect_notes(harness)
        return result
    # A class is fitted with its defaults, so only a function is judged apart from its tuning.
    is_tuning = {failure.check for failure in failures} <= {
        "check_not_stopped_early",
        "check_best_fit",
    }
    if is_tuning and inspect.isfunction(solver):
        with isolate_global_state():
            tuned = evaluate_with_tuning(harness)
        if tuned and tuned.status == CORRECT:
            call = tuned.call.partition(" on ")[0]
            result.notes = [
                f"Its own settings miss the optimum. It converges when called as {call}."
            ]
            return result
    result.status, result.message = INCORRECT, "\n".join(map(str, failures))
    result.bug = " ".join(failure.check for failure in failures)
    return result


def check_loaded_source(
    source: LoadedSource, filename: str, entry: str | None = None, require: Sequence[str] = ()
) -> Report:
    """Return the report on `source`."""
    report = Report(filename, notes=list(source.notes))
    for error in source.errors:
        report.add_fault("runs", error)
    for solver in find_solver_definitions(source.definitions):
        if entry in (None, solver.__name__):
            try:
                result = _check_solver(solver)
            except LinregError as error:
                result = DefinitionResult(
                    solver.__name__, "solver", NOT_CHECKED, str(error), "runs"
                )
            result.notes += _describe_delegation([*find_definitions("", solver)])
            report.definitions.append(result)
            with suppress(Exception, LoopLimitExceeded), isolate_global_state():
                if experiment := evaluate_as_fit(SolverHarness(solver))[1]:
                    report.curves = report.curves or _compute_curves(experiment)
    evaluations = evaluate_source(source, entry)
    has_solver = bool(report.definitions)
    for definition, result, experiment in evaluations:
        result.is_graded &= not has_solver or result.status != NOT_CHECKED
        report.definitions.append(result)
        is_better = not report.curves or (result.status == INCORRECT and definition.kind == "fit")
        if experiment and definition.kind in _FIT_KINDS and is_better:
            with suppress(Exception, LoopLimitExceeded), isolate_global_state():
                report.curves = _compute_curves(experiment)
    if entry and not report.definitions:
        names = ", ".join(source.definitions) or "nothing"
        report.add_fault(
            "entry", f"There is no definition named '{entry}'. The file defines {names}."
        )
    elif not entry:
        _report_training_loop(report, source)
    return grade_report(report, require)


def evaluate_source(
    source: LoadedSource, entry: str | None = None
) -> list[tuple[Definition, DefinitionResult, Experiment | None]]:
    """Evaluate each definition that does not follow the solver protocol, in file order."""
    solvers = find_solver_definitions(source.definitions)
    definitions = [
        definition
        for name, value in source.definitions.items()
        if value not in solvers
        and (inspect.isfunction(value) or not follows_solver_protocol(value))
        for definition in find_definitions(name, value)
    ]
    context = _gather_context(source, definitions, bool(entry))
    if entry:
        definitions = [item for item in definitions if f".{entry}." in f".{item.name}."]
    evaluations = []
    for definition in sorted(definitions, key=lambda item: bool(item.setup)):
        with isolate_global_state():
            result, experiment = _make_result(definition, context)
        evaluations.append((definition, result, experiment))
        convention = experiment.caller.convention if experiment else None
        context.conventions[definition.function] = convention if result.status == CORRECT else None
    evaluations.sort(key=lambda evaluation: definitions.index(evaluation[0]))
    for definition, result, experiment in evaluations:
        callers = [
            other
            for other, other_result, _ in evaluations
            if other is not definition and other_result.status == CORRECT and not other.setup
            if definition.function in other.reached
        ]
        # A helper may return, say, minus the gradient. An unused cost cannot affect the fit.
        is_measure = definition.kind in ("cost", "mse", "rmse", "mae", "r2")
        is_mismatch = result.status == INCORRECT or (experiment and get_named_kind(result.name))
        if callers and result.status != CORRECT and not (is_mismatch and is_measure):
            message = f"It is checked only through {callers[0].name}, which is correct."
            vars(result).update(
                vars(DefinitionResult(result.name, "", NOT_CHECKED, message, is_graded=False))
            )
    return evaluations


def _make_result(
    definition: Definition, context: Context
) -> tuple[DefinitionResult, Experiment | None]:
    is_theta_given = definition.roles & {"y_pred", *COEFFICIENT_ROLES}
    if (
        definition.setup
        and not context.conventions.get(definition.setup, True)
        and not is_theta_given
    ):
        message = f"It uses the result of {definition.setup.__name__}. Fix that first."
        return DefinitionResult(definition.name, "", NOT_CHECKED, message, is_graded=False), None
    if definition.kind:
        result, experiment = evaluate_definition(definition, context)
        if definition.kind == "fit":
            result.notes += _describe_delegation([definition])
    else:
        message = "It is not recognized as a fit, cost, gradient, prediction, scaling or metric."
        result, experiment = DefinitionResult(definition.name, "", NOT_CHECKED, message), None
    if result.status == NOT_CHECKED and not (
        experiment or definition.is_kind_certain or context.is_entry
    ):
        # It could still hide a bug, if it is named as part of a regression and does arithmetic.
        name, own_text = definition.name.rpartition(".")[2], ast.unparse(definition.tree)
        has_fit_name = re.search(f"{FIT_PATTERN}|^score", name.lower())
        kind = get_named_kind(name) or ("fit" if has_fit_name else "other")
        has_arithmetic = bool(re.search(r" (-|\*\*?|@|-=) ", own_text))
        is_script = not (definition.owner or definition.roles) and len(definition.reached) > 1
        result.is_graded = kind != "other" and has_arithmetic and not is_script
    is_base_class = inspect.isclass(definition.owner) and definition.owner.__subclasses__()
    if is_base_class and result.status == NOT_CHECKED:
        result.is_graded = False  # Its methods are checked in each subclass.
    return result, experiment


def _gather_context(source: LoadedSource, definitions: list[Definition], is_entry: bool) -> Context:
    script = [
        ast.unparse(node)
        for _, node in source.statements
        if not isinstance(node, ast.ClassDef)
        and not (isinstance(node, ast.FunctionDef) and node.args.args)
    ]
    functions = {f"{item.kind}_function": item.function for item in definitions if not item.owner}
    kinds = ("cost", "sse", "gradient", "slope gradient", "intercept gradient")
    parts = [item for item in definitions if item.kind in kinds or item.is_iterative]
    text = "\n".join(item.text for item in parts)
    has_descent = any(item.is_iterative or "gradient" in str(item.kind) for item in definitions)
    # A sum is intended if nothing takes a mean, and there is a summed cost or no row count.
    has_mean = re.search(r"mean|average|/=? \D", text)
    has_cost = re.search(r"\*\* 2|square|power", text)
    has_row_count = re.search(r"(?i)\b(m|n|n_samples)\b.* = .*(len\(|shape|size)", text)
    allows_sums = bool(has_descent and not has_mean and (has_cost or not has_row_count))
    return Context(
        source.text, "\n".join(script), functions, source.unavailable, allows_sums, is_entry
    )


def _describe_delegation(definitions: list[Definition]) -> list[str]:
    libraries = set()
    for definition in definitions:
        libraries |= set(re.findall(r"\b(lstsq|polyfit|linregress|curve_fit)\(", definition.text))
        origins = re.findall(r"(?:from|import) ([\w.]+)", definition.text)
        for name, attribute in re.findall(r"\b(\w+)((?:\.\w+)*)\(", definition.text):
            value = definition.function.__globals__.get(name)
            module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
            origins.append(f"{module}{attribute}")
        libraries |= {
            label
            for prefix, label in _DELEGATES.items()
            for origin in origins
            if re.match(rf"{prefix}(\.|$)", origin)
        }
    return [f"It delegates the fit to {library}." for library in sorted(libraries)]


def _report_training_loop(report: Report, source: LoadedSource) -> None:
    """Report a top-level loop that updates coefficients, which is not run and may hide a bug."""
    for cell_name, node in source.statements:
        update_pattern = r"(?m)^\s+(\S+) (-=|= \1 [-+]) .*\*"
        if isinstance(node, ast.For | ast.While) and re.search(update_pattern, ast.unparse(node)):
            message = (
                f"The top-level loop ({format_location(cell_name, node.lineno)}) was not checked. "
                "Move it into a function, such as fit(X, y, learning_rate, iterations), that "
                "returns the coefficients."
            )
            if any(result.kind in _FIT_KINDS for result in report.definitions):
                report.notes.append(message)
            else:
                report.add_fault("not_checked", message)


def validate_requirements(require: Sequence[str]) -> None:
    """Raise `ParameterError` if an element of `require` is not a key of `REQUIREMENTS`."""
    for kind in set(require) - REQUIREMENTS.keys():
        raise ParameterError(f"Cannot require '{kind}'. Choose from {', '.join(REQUIREMENTS)}.")


def grade_report(report: Report, require: Sequence[str] = ()) -> Report:
    """Add the faults of `report`'s definitions and of missing requirements, and set its score."""
    validate_requirements(require)
    graded = [result for result in report.definitions if result.is_graded]
    if not report.faults and all(result.kind in STATISTIC_KINDS for result in graded):
        report.add_fault(
            "no_definition",
            "There is no fit, cost, gradient, prediction, scaling or metric to check. Top-level "
            "code is not run: move it into a function, such as fit(X, y), that returns its result.",
        )
    marks = [result.status == CORRECT for result in graded] + [False] * len(report.faults)
    for result in graded:
        if result.status != CORRECT:
            default = "wrong_result" if result.status == INCORRECT else "not_checked"
            for check, message in zip(
                (result.bug or default).split(), result.message.splitlines(), strict=False
            ):
                report.add_fault(
                    check, message.removeprefix(f"{result.name} fails {check}. "), result.name
                )
    marks = [] if require else marks
    for kind in dict.fromkeys(require):
        providers = [
            result
            for result in graded
            if result.kind in REQUIREMENTS[kind] or f".{kind}(" in result.call
        ]
        marks.append(bool(providers) and all(result.status == CORRECT for result in providers))
        if not providers:
            report.add_fault(
                "missing", f"A definition of kind '{kind}' is required, and none was found."
            )
    report.score = round(sum(marks) / len(marks), 3)
    return report


def _compute_curves(experiment: Experiment) -> Curves:
    """Fit one feature, and for a descent record the cost after each of the first steps."""
    sample = make_samples(1)[0]
    line = experiment.run(sample, {"rate": 0.02, "count": 1000})
    name = experiment.caller.definition.name
    curves = Curves(
        name, sample.X.ravel().tolist(), sample.y.tolist(), line.tolist(), sample.optimum.tolist()
    )
    if isinstance(experiment, DescentExperiment) and experiment.is_tunable:
        start, path, counts = experiment.find_start(sample), [], [0]
        for count in (1, 2, 3, 5, 7, *range(10, 101, 10)):
            with suppress(ZeroDivisionError):  # From printing progress every `count // 10` steps.
                path.append(experiment.run(sample, {"rate": 0.02, "count": count}))
                counts.append(count)
        # The reference takes 1/m or 2/m, whichever is nearer to the first step here.
        references = [
            [
                simulate_descent(compute_gradient, sample, start, 0.02 * scale, count)
                for count in counts
            ]
            for scale in (1, 2)
        ]
        reference = min(references, key=lambda thetas: abs(thetas[1][0] - path[0][0]))
        costs = np.mean(
            (np.array([[start, *path], reference]) @ sample.A.T - sample.y) ** 2, axis=2
        )
        curves.iterations, (curves.costs, curves.reference_costs) = counts, costs.tolist()
    return curves
