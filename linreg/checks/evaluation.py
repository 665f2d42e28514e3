"""Evaluate one definition: search the conventions, without letting a convention excuse a bug."""

import re
import traceback
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from linreg.checks.calling import Caller, Convention, UnreadableOutput, list_conventions
from linreg.checks.definitions import Definition, Function
from linreg.checks.diagnosis import DescentExperiment, Experiment, Finding, is_close
from linreg.checks.formulas import make_samples
from linreg.checks.report import CORRECT, INCORRECT, NOT_CHECKED, DefinitionResult
from linreg.checks.roles import has_ones_column
from linreg.estimators.instrumentation import LoopLimitExceeded
from linreg.estimators.source_loading import explain_error
from linreg.inputs.arrays import Vector

# A wrong convention can produce these from correct code, so any other bug takes precedence.
_CONVENTION_BUGS = ("no_intercept", "broadcast", "swapped")
# No convention produces these from correct code, so the search ends.
_CONCLUSIVE_BUGS = (
    "missing_factor_x",
    "flipped_sign",
    "early_return",
    "shuffled_apart",
    "parentheses",
    "doubled_mean",
)
_UNSCREENED_ATTEMPTS = 2  # Later conventions get the long runs only if they are plausible.
_INTEGER_THETA_PATTERN = r"(?m)^\w*theta\w* = np.array\(\[[-\d, \[\]]+\]\)"
_COLUMN_PATTERN = r"reshape|newaxis|None\]|\[\[|matrix|, 1\)|:\d*\]|\.T\b|expand_dims|vstack"


@dataclass
class Context:
    """What the rest of the file says about a definition.

    Attributes:
        text: The whole source.
        script: Its top-level code, and its functions without parameters.
        functions: Its cost and gradient functions, by role.
        unavailable: The reason why each global name has no value.
        allows_sums: Whether the cost and the gradient are both sums, with no 1/m.
        is_entry: Whether the user named the definition, which confirms its kind and convention.
        convention: The only convention to try, if it is known.
        conventions: The convention of each function evaluated so far, or None if it failed.
    """

    text: str = ""
    script: str = ""
    functions: dict[str, Function] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    allows_sums: bool = False
    is_entry: bool = False
    convention: Convention | None = None
    conventions: dict[Function | None, Convention | None] = field(default_factory=dict)


def evaluate_definition(
    definition: Definition, context: Context
) -> tuple[DefinitionResult, Experiment | None]:
    """Return the result, and the experiment of the convention that it reports."""
    result = DefinitionResult(definition.name, str(definition.kind), NOT_CHECKED)
    if names := definition.unbound_parameters:
        result.message = (
            f"The role of parameter '{names[0]}' is unknown. Rename it or give it a default."
        )
        return result, None
    attempts: list[tuple[Experiment, Finding]] = []
    errors: list[tuple[Caller, BaseException]] = []
    seen_values: list[Vector] = []  # Conventions that give the same value are evaluated once.
    theta_type = int if re.search(_INTEGER_THETA_PATTERN, context.script) else float
    experiment_type = DescentExperiment if definition.is_iterative else Experiment
    conventions = [context.convention] if context.convention else [*list_conventions(definition)]
    if known := context.conventions.get(definition.setup):  # A method takes data as `fit` does.
        conventions = [
            item
            for item in conventions
            if item.layout is known.layout and item.features == known.features
        ]
    for convention in conventions:
        caller = Caller(definition, convention, context.functions, theta_type)
        experiment = experiment_type(caller, context.allows_sums)
        try:
            value = experiment.run(experiment.samples[0])
            if any(_is_same(value, other_value) for other_value in seen_values):
                continue
            seen_values.append(value)
            if len(attempts) >= _UNSCREENED_ATTEMPTS and not experiment.is_plausible():
                continue
            attempts.append((experiment, experiment.evaluate_results()))
        except LoopLimitExceeded as error:
            result.message = (
                f"{explain_error(error, {})} Check its condition, or limit its iterations."
            )
            result.bug = "time_limit"
            return result, None
        except (Exception, SystemExit) as error:
            errors.append((caller, error))
            continue
        finding = attempts[-1][1]
        if finding.status == CORRECT or finding.is_conclusive or finding.bug in _CONCLUSIVE_BUGS:
            break
    is_solved = any(finding.status == CORRECT for _, finding in attempts)
    is_scalar = any(isinstance(caller.output, float) for caller, _ in errors)
    if definition.kind == "fit" and is_scalar and not (is_solved or definition.is_kind_certain):
        message = "It returns one number, so it is not a fit."
        return replace(result, kind="", message=message), None
    if not attempts:
        return _report_error(result, errors, context), None
    experiment, finding = _choose_attempt(attempts)
    if finding.status == CORRECT:
        finding = _find_unmet_assumption(experiment, attempts, errors, context) or _check_integers(
            experiment, finding
        )
    elif not (finding.bug or definition.is_kind_certain or context.is_entry):
        message = (
            f"It does not match the formula for '{result.kind}', but may compute something else."
        )
        finding = Finding(
            NOT_CHECKED, f"{message} If it should match, pass --entry {definition.name}."
        )
    with suppress(Exception):
        experiment.run(experiment.samples[0], finding.settings)
    result = replace(result, status=finding.status, message=finding.message, bug=finding.bug)
    result.call, result.notes = experiment.caller.describe_call(), finding.notes
    result.example = _make_example(experiment, finding) if finding.references else ""
    return result, experiment


def _is_same(value: Vector, other_value: Vector) -> bool:
    return value.shape == other_value.shape and np.allclose(value, other_value, 1e-12, 0, True)


def _choose_attempt(attempts: list[tuple[Experiment, Finding]]) -> tuple[Experiment, Finding]:
    """Return the correct attempt, or else the failure that says most."""
    experiment, finding = attempts[-1]
    if finding.status == CORRECT:
        multivariate = [pair for pair in attempts if pair[0].caller.convention.feature_count > 1]
        is_excuse = experiment.caller.convention.feature_count == 1 and multivariate
        if not (is_excuse and experiment.caller.definition.is_multivariate):
            return experiment, finding
        experiment, finding = min(multivariate, key=_rank_failure)
        message = f"It is correct with one feature, but not with several. {finding.message}"
        return experiment, replace(finding, message=message)
    return min(attempts, key=_rank_failure)


def _rank_failure(attempt: tuple[Experiment, Finding]) -> tuple[bool, bool, bool, int, float]:
    experiment, finding = attempt
    expected = np.ravel(experiment.formulas[0].compute(experiment.samples[0]))
    distance = np.nan_to_num(abs(experiment.values[0] - expected).max(), nan=np.inf)
    feature_count = experiment.caller.convention.feature_count
    is_certain = finding.status == INCORRECT
    return not finding.bug, finding.bug in _CONVENTION_BUGS, is_certain, feature_count, distance


def _find_unmet_assumption(
    experiment: Experiment,
    attempts: list[tuple[Experiment, Finding]],
    errors: list[tuple[Caller, BaseException]],
    context: Context,
) -> Finding | None:
    """Return a finding if the convention needs input that the file evidently does not supply."""
    definition, convention = experiment.caller.definition, experiment.caller.convention
    is_called = f"{definition.function.__name__}(" in context.script
    advice = f"If your data is like that, pass --entry {definition.name}."
    if context.is_entry:
        return None
    needs_ones = convention.has_ones and definition.kind in ("fit", "step")
    if needs_ones and (is_called or definition.predict) and not has_ones_column(context.text):
        message = "It fits no intercept unless X has a column of ones, and nothing here adds one."
        return Finding(NOT_CHECKED, f"{message} {advice}", "no_intercept")
    is_broadcast = any(finding.bug == "broadcast" for _, finding in attempts) or any(
        isinstance(error, UnreadableOutput)
        and caller.convention == convention._replace(layout=caller.convention.layout)
        for caller, error in errors
    )
    needs_column = is_broadcast and "with y" in convention.layout.text
    if needs_column and is_called and not re.search(_COLUMN_PATTERN, context.script):
        message = (
            "It needs y of shape (m, 1), and nothing here reshapes y. Shape (m,) is broadcast."
        )
        return Finding(NOT_CHECKED, f"{message} {advice}", "broadcast")
    return None


def _check_integers(experiment: Experiment, finding: Finding) -> Finding:
    """Return `finding`, unless the same numbers give another result when typed as integers."""
    sample = experiment.samples[0]
    floats = replace(sample, X=sample.X.round(), y=sample.y.round())
    integers = replace(sample, X=floats.X.astype(int), y=floats.y.astype(int))
    with suppress(Exception):
        first, actual, second = (experiment.run(data) for data in (floats, integers, floats))
        if is_close(first, second) and not is_close(actual, first):
            message = (
                "Integer data gives another result than the same values as floats. Convert it."
            )
            definition = experiment.caller.definition
            if definition.is_iterative or definition.kind == "gradient":
                return Finding(INCORRECT, message, "integer_truncation")
            finding.notes.append(message)
    return finding


def _report_error(
    result: DefinitionResult, errors: list[tuple[Caller, BaseException]], context: Context
) -> DefinitionResult:
    """Report the call that ran furthest, for a definition that no convention could call."""

    def measure_progress(pair: tuple[Caller, BaseException]) -> list[float]:
        caller, error = pair
        if isinstance(error, UnreadableOutput):
            return [np.inf, caller.output is None]
        namespace = caller.definition.function.__globals__
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_globals is namespace]
        return [len(caller.log), *lines, isinstance(error, NameError)]

    caller, error = max(errors, key=measure_progress)
    definition, result.call = caller.definition, caller.describe_call()
    if isinstance(error, UnreadableOutput):
        is_fault = caller.output is None and (definition.predict or definition.kind != "fit")
        name = (definition.predict or definition.function).__name__
        result.message = f"{name} returns None. Return its result."
        is_per_row = getattr(caller.output, "size", 0) == make_samples(1)[0].m
        if is_per_row and definition.kind in ("r2", "mse", "rmse", "mae"):
            result.message = "It returns one value for each row. Sum over the rows."
            is_fault = True
        elif not is_fault:
            output = " ".join(repr(caller.output).split())
            result.message = (
                f"Its output cannot be read as a result of kind '{result.kind}': {output:.80}"
            )
    else:
        result.message = explain_error(error, context.unavailable)
        is_fault = _is_misspelling(error, definition, context)
        if not is_fault and not isinstance(error, NameError | ImportError):
            result.message = f"It raised an error under every calling convention. {result.message}"
    if is_fault and definition.is_kind_certain:
        result.status = INCORRECT
    result.bug = "runs"
    return result


def _is_misspelling(error: BaseException, definition: Definition, context: Context) -> bool:
    """Return whether `error` is for a name that nothing in the file defines, whatever the input."""
    if not isinstance(error, NameError | AttributeError) or error.name in context.unavailable:
        return False
    if isinstance(error, NameError):
        return bool(context.text) and not re.search(rf"\b{error.name} = ", context.script)
    is_assigned = re.search(rf"\.{error.name}\b[\w., ]*=", context.text)
    is_own_attribute = type(error.obj) is definition.owner
    return error.obj is np or (is_own_attribute and bool(definition.predict or not is_assigned))


def _make_example(experiment: Experiment, finding: Finding) -> str:
    """Return the failing call with the fewest rows, and its expected and actual values."""
    sample, caller = experiment.samples[-1], experiment.caller
    minimum_count = len(sample.theta) + 1
    if caller.definition.is_iterative and finding.settings.get("count") != 2:
        minimum_count = sample.m  # Fewer rows could be ill conditioned, and converge slowly.
    for row_count in range(minimum_count, sample.m + 1):
        with suppress(Exception):
            rows = sample.select_rows(slice(row_count))
            actual = experiment.run(rows, finding.settings)
            expected = [np.ravel(reference(rows)) for reference in finding.references[:2]]
            if not any(is_close(actual, value, 1e-3) for value in expected):
                is_theta = caller.definition.kind in ("fit", "step", "gradient")
                expected_text = " or ".join(_format_vector(value, is_theta) for value in expected)
                lines = [
                    caller.format_call(rows, experiment.get_settings(rows, finding.settings)),
                    f"# expected {expected_text}",
                    f"# actual   {_format_vector(actual, is_theta)}",
                ]
                return "\n".join(lines)
    return ""


def _format_vector(values: Vector, is_theta: bool) -> str:
    if is_theta:
        return f"intercept {values[0]:z.5g}, slope {_format_vector(values[1:], False)}"
    text = ", ".join(f"{value:z.5g}" for value in values)
    return text if len(values) == 1 else f"[{text}]"
