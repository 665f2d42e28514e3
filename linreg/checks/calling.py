"""Call a definition under one convention, and read its output. A new layout is one entry."""

import copy
import inspect
import random
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from itertools import islice, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from linreg.checks.definitions import (
    METRIC_KINDS,
    STATISTIC_KINDS,
    Definition,
    Function,
    get_setting_attributes,
)
from linreg.checks.formulas import Sample, add_ones
from linreg.checks.roles import COEFFICIENT_ROLES, assign_roles, get_role
from linreg.estimators.instrumentation import ITERATION_LIMIT, limit_loops
from linreg.inputs.arrays import Matrix, Vector

Settings = Mapping[str, Any]  # By role. A setting that is absent keeps the code's own default.
Converter = Callable[[Any], Any]
_get_signature = lru_cache(maxsize=256)(inspect.signature)  # A step is called thousands of times.


def _to_column(values: Any) -> Any:
    return np.array(values).reshape(-1, 1)


def _to_row(values: Any) -> Any:
    return np.array(values).reshape(1, -1)


def _to_pandas(values: Any) -> Any:
    pandas = import_module("pandas")
    return pandas.DataFrame(values) if values.ndim == 2 else pandas.Series(values)


class Layout(NamedTuple):
    """How X, y and θ are converted from a matrix and two vectors."""

    text: str
    X: Converter = np.array
    y: Converter = np.array
    theta: Converter = np.array


LAYOUTS = [
    Layout("arrays"),
    Layout("arrays, with y and θ as columns", y=_to_column, theta=_to_column),
    Layout("arrays, with y as a column and θ as a row", y=_to_column, theta=_to_row),
    Layout("arrays, with θ as a column", theta=_to_column),
    Layout("arrays, with θ as a row", theta=_to_row),
    Layout("arrays, with y as a column", y=_to_column),
    Layout("lists", np.ndarray.tolist, np.ndarray.tolist, np.ndarray.tolist),
    Layout("np.matrix, with θ as a row", np.matrix, lambda y: np.matrix(y).T, np.matrix),
    Layout("np.matrix", np.matrix, lambda y: np.matrix(y).T, lambda theta: np.matrix(theta).T),
    Layout("arrays with one column for each example", np.transpose),
    Layout("arrays with one column for each example", np.transpose, _to_row, _to_column),
    Layout("arrays with one column for each example", np.transpose, _to_row, _to_row),
    Layout("pandas objects", _to_pandas, _to_pandas),
]
FEATURE_COUNTS = {"several features": 3, "one feature": 1, "one feature as a column": 1}


class Convention(NamedTuple):
    """How to pass the arguments, and how to read coefficients that are not named."""

    layout: Layout
    features: str
    has_ones: bool
    is_intercept_last: bool
    is_per_row: bool
    is_standardized: bool = False  # Whether the returned θ applies to standardized features.

    @property
    def feature_count(self) -> int:
        return FEATURE_COUNTS[self.features]


class UnreadableOutput(Exception):
    """The call returned, but not the numbers that its kind should."""


@dataclass(eq=False)
class Caller:
    """Calls `definition` under `convention`.

    Attributes:
        functions: The file's cost and gradient functions by role, for a descent that takes them.
        log: The last run's calls, as (target, arguments).
        defaults: The code's own value of each setting that was overridden, as (name, value).
        is_recording: Whether `log` has copies of the arguments, which a call may modify.
    """

    definition: Definition
    convention: Convention
    functions: Mapping[str, Function]
    theta_type: type = float
    iteration_limit: float = ITERATION_LIMIT
    log: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    assignments: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, tuple[str, Any]] = field(default_factory=dict)
    output: Any = None
    model: Any = None
    is_recording: bool = False

    def run(self, sample: Sample, settings: Settings, seed: int = 0) -> Vector:
        """Return the result as a flat vector. θ and gradients have the intercept first."""
        random.seed(seed)
        np.random.seed(seed)
        try:
            with np.errstate(over="raise"):  # Ends a divergent loop that has no iteration limit.
                if self.definition.kind != "step":
                    return self._run_once(sample, settings)
                for _ in range(settings["count"]):
                    previous, theta = sample.theta, self._run_once(sample, settings)
                    sample = replace(sample, theta=theta)
                    if not abs(theta - previous).max() > 1e-5 * settings.get("rate", 1):
                        break
                return sample.theta
        except (FloatingPointError, OverflowError):
            return np.full(len(sample.theta), np.inf)

    def _run_once(self, sample: Sample, settings: Settings) -> Vector:
        definition, kind = self.definition, self.definition.kind
        values, self.log, self.assignments = self._make_values(sample) | {**settings}, [], {}
        overrides = self._override_settings(definition.constants, values, "the constant {}")
        with ExitStack() as cleanup, limit_loops(self.iteration_limit, overrides):
            self._set_globals(values, cleanup)
            model = self.model = self._make_model(values)
            if definition.setup:
                # Fitting exact predictions gives the model the sample's θ, for `score(X, y)`.
                targets = {"y": values["y_pred"]} if definition.is_score else {}
                if definition.has_ones_in_setup:
                    convention = self.convention._replace(has_ones=False)
                    targets["X"] = replace(self, convention=convention)._convert_X(sample.X)
                self._call_function(model, definition.setup, values | targets)
                if kind == "standardize test":
                    values["X"] = values["X_test"]
            if kind == "predict":
                return self._predict(model, definition.function, values, sample.X)
            variables: dict[str, Any] = {}
            if kind in ("fit", "step") and not definition.returned_roles and model is None:
                cleanup.callback(sys.setprofile, sys.getprofile())
                sys.setprofile(
                    lambda frame, event, _: self._record_variables(frame, event, variables)
                )
            output = self._call_function(model, definition.function, values)
            for _ in range(settings.get("count", 1) - 1 if definition.is_step_method else 0):
                self._call_function(model, definition.function, values)
                self.log.pop()
            if isinstance(output, Iterator):
                output = [None, *islice(output, settings.get("count", 1000))][-1]
            self.output = output
            if definition.predict:
                predictions = self._predict(model, definition.predict, values, sample.X_test)
                return _infer_theta(sample.X_test, predictions)
        if kind in ("fit", "step", "gradient"):
            if output is None or output is model:
                variables = getattr(model, "__dict__", variables)
                theta = self._read_variables(variables, sample)
            else:
                theta = self._read_coefficients(output, sample)
            if not self.convention.is_standardized:
                return theta
            slopes = theta[1:] / sample.X.std(axis=0)
            return np.append(theta[0] - sample.X.mean(axis=0) @ slopes, slopes)
        sizes = {"standardize": sample.X.size, "standardize test": sample.X_test.size}
        size = sizes.get(str(kind), sample.X.shape[1] if "slope" in str(kind) else 1)
        return find_part(output, size)

    def _make_values(self, sample: Sample) -> dict[str, Any]:
        """Return the argument for each role."""
        convention, layout = self.convention, self.convention.layout
        is_integral = self.definition.is_iterative and not (sample.theta % 1).any()
        theta: Any = sample.theta.astype(self.theta_type if is_integral else float)
        intercept, slopes = theta[0].item(), theta[1:]
        slope = slopes[0].item() if convention.features == "one feature" else layout.theta(slopes)
        parameter_names = {name for roles in self.definition.bindings.values() for name in roles}
        if convention.is_intercept_last and {"a", "b"} <= parameter_names:
            intercept, slope = slope, intercept  # y = a + bx.
        values = {
            "X": self._convert_X(sample.X),
            "X_test": self._convert_X(sample.X_test),
            "y": layout.y(sample.y.copy()),
            "y_test": layout.y(add_ones(sample.X_test) @ sample.theta),
            "y_pred": layout.y(sample.y_pred),
            "theta": layout.theta(np.roll(theta, -1) if convention.is_intercept_last else theta),
            "slope": slope,
            "intercept": intercept,
            "row_count": sample.m,
            "feature_count": sample.X.shape[1] + convention.has_ones,
            "x_mean": sample.X.mean(axis=0).squeeze()[()],
            "x_std": sample.X.std(axis=0).squeeze()[()],
            "y_mean": sample.y.mean(),
            "flag": False,
        }
        if "rows" in self.definition.roles:
            values["rows"] = self._convert_rows(sample.X, sample.y)
        if {"rows", "X_test"} <= self.definition.roles:
            values["X_test"] = self._convert_rows(sample.X_test, np.zeros(len(sample.X_test)))
        return values | {**self.functions}

    def _convert_X(self, X: Matrix) -> Any:
        if self.convention.has_ones:
            X = np.roll(add_ones(X), -self.convention.is_intercept_last, axis=1)
        is_flat = self.convention.features == "one feature"
        return self.convention.layout.X(X[:, 0].copy() if is_flat else X.copy())

    def _convert_rows(self, X: Matrix, y: Vector) -> Any:
        X = add_ones(X) if self.convention.has_ones else X
        rows = self.convention.layout.X(np.column_stack([X, y]))
        names = _find_column_names(self.definition)
        if hasattr(rows, "columns") and len(names) == rows.shape[1]:
            is_reversed = self.convention.is_intercept_last and get_role(names[-1]) != "y"
            rows.columns = names[::-1] if is_reversed else names
        return rows

    def _override_settings(
        self, variables: Settings, values: Settings, label: str
    ) -> dict[str, Any]:
        """Return the new value of each of `variables`, which hold settings, and record both."""
        overrides = {}
        for name, role in assign_roles(variables, self.definition.is_penalized).items():
            if role in values:
                self.defaults.setdefault(role, (name, variables[name]))
                overrides[name] = self.assignments[label.format(name)] = values[role]
        return overrides

    def _set_globals(self, values: Settings, cleanup: ExitStack) -> None:
        namespace = self.definition.function.__globals__
        for name, role in self.definition.global_roles.items():
            if role in values:
                cleanup.callback(
                    namespace.update, {name: namespace[name]} if name in namespace else {}
                )
                cleanup.callback(namespace.pop, name)
                self.defaults.setdefault(role, (name, namespace.get(name)))
                namespace[name] = self.assignments[name] = values[role]

    def _make_model(self, values: Settings) -> Any:
        owner = self.definition.owner
        if not inspect.isclass(owner):
            model = copy.deepcopy(owner)
        elif owner.__init__ in self.definition.bindings:
            model = owner(**self._bind_arguments(owner.__init__, values, owner.__name__))
        else:
            model = owner()
            self.log.append((owner.__name__, {}))
        attributes = get_setting_attributes(model)
        passed_values = [value for _, arguments in self.log for value in arguments.values()]
        for name, value in self._override_settings(attributes, values, "model.{}").items():
            setattr(model, name, value)
            if any(value is passed for passed in passed_values) and attributes[name] == value:
                del self.assignments[f"model.{name}"]
        return model

    def _bind_arguments(self, function: Function, values: Settings, target: str) -> dict[str, Any]:
        roles, signature = self.definition.bindings[function], _get_signature(function)
        arguments = {name: values[role] for name, role in roles.items() if role in values}
        for name in arguments:
            self.defaults.setdefault(roles[name], (name, signature.parameters[name].default))
        self.log.append((target, copy.deepcopy(arguments) if self.is_recording else arguments))
        return arguments

    def _call_function(self, model: Any, function: Function, values: Settings) -> Any:
        name = self.definition.name.rpartition(".")[2] if model is None else function.__name__
        arguments = self._bind_arguments(
            function, values, name if model is None else f"model.{name}"
        )
        first_name = next(iter(_get_signature(function).parameters), None)
        return function(*([model] if first_name in ("self", "cls") else []), **arguments)

    def _predict(self, model: Any, function: Function, values: Settings, X: Matrix) -> Vector:
        def predict(rows: Any, size: int) -> Vector:
            self.output = self._call_function(
                model, function, {**values, "X": rows, "X_test": rows, "rows": rows}
            )
            return find_part(self.output, size)

        if not self.convention.is_per_row:
            return predict(self._convert_X(X), len(X))
        has_target = "len(row) - 1" in self.definition.text  # Each row ends with its y.
        rows = [[*row, 0.0] if has_target else row for row in self._convert_X(X)]
        return np.concatenate([predict(row, 1) for row in rows])

    def _record_variables(self, frame: Any, event: str, variables: dict[str, Any]) -> None:
        """Copy the variables of a function that prints its result instead of returning it."""
        if event == "return" and frame.f_code is self.definition.function.__code__:
            variables.update(
                {
                    name: frame.f_globals[name]
                    for name in self.definition.global_roles
                    if name in frame.f_globals
                }
            )
            variables.update(frame.f_locals)

    def _read_variables(self, variables: Settings, sample: Sample) -> Vector:
        roles = assign_roles(variables)
        names = [name for name in roles if roles[name] in COEFFICIENT_ROLES]
        names = [name for name in names if _flatten_numbers(variables[name]).size]
        parts = [variables[name] for name in names]
        return self._read_parts(parts, [roles[name] for name in names], sample)

    def _read_coefficients(self, output: Any, sample: Sample) -> Vector:
        parts, roles = _split_output(output), self.definition.returned_roles
        if self.definition.kind == "fit" and not isinstance(output, tuple | dict):
            X = sample.X_test if "X_test" in self.definition.roles else sample.X
            if len(predictions := _flatten_numbers(output)) == len(X) > len(sample.theta):
                return _infer_theta(X, predictions)
        if len(roles) != len(parts):
            parts, roles = [output, *parts], [None] * (len(parts) + 1)
        return self._read_parts(parts, roles, sample)

    def _read_parts(self, parts: list[Any], roles: list[Any], sample: Sample) -> Vector:
        """Find θ among `parts`: by their `roles` if possible, or else by size and convention."""
        vectors, size = [_flatten_numbers(part) for part in parts], len(sample.theta)
        by_role = dict(zip(roles, vectors, strict=True))
        if {"intercept", "slope"} <= by_role.keys():
            theta = np.append(by_role["intercept"], by_role["slope"])
            if len(theta) == size:
                return theta
        pairs = [np.append(*pair) for pair in pairwise(vectors) if all(map(len, pair))]
        for theta in [by_role.get("theta", np.empty(0)), *vectors, *pairs]:
            if len(theta) == size:
                return np.roll(theta, self.convention.is_intercept_last)
        for X, vector in product([sample.X_test, sample.X], vectors):
            if len(vector) == len(X) and self.definition.kind == "fit":
                return _infer_theta(X, vector)
        raise UnreadableOutput

    def describe_call(self) -> str:
        """Return the last run's calls with symbolic arguments, and the convention."""
        convention, roles = self.convention, self.definition.roles
        calls = [
            f"{target}({_format_arguments(arguments, False)})" for target, arguments in self.log
        ]
        details = [f"on {convention.layout.text}"]
        if roles & {"X", "rows"}:
            details.append(convention.features)
        position = "last" if convention.is_intercept_last else "first"
        if convention.has_ones:
            details.append(f"a column of ones {position} in X")
        elif "theta" in roles or self.definition.kind in ("fit", "step", "gradient"):
            is_named = "intercept" in self.definition.returned_roles or self.definition.predict
            details += [] if is_named else [f"the intercept {position}"]
        details += ["θ for standardized features"] if convention.is_standardized else []
        details += ["one row at a time"] if convention.is_per_row else []
        details += [f"setting {', '.join(self.assignments)}"] if self.assignments else []
        return f"{'; '.join(dict.fromkeys(calls))} {', '.join(details)}"

    def format_call(self, sample: Sample, settings: Settings) -> str:
        """Return code that repeats the run on `sample`."""
        self.is_recording, is_step = True, self.definition.kind == "step"
        with suppress(Exception):
            self.run(sample, {**settings, "count": 1} if is_step else settings)
        self.is_recording = False
        lines = [
            f"{target}({_format_arguments(arguments, True)})" for target, arguments in self.log
        ]
        has_constructor = inspect.isclass(self.definition.owner)
        assignments = [
            f"{'# Set ' if ' ' in name else ''}{name} = {format_value(value)}"
            for name, value in self.assignments.items()
        ]
        if self.definition.is_step_method:
            assignments.append(f"# Repeat {settings['count']} times:")
        elif is_step and settings["count"] > 1:
            assignments.append(f"# Repeat {settings['count']} times, passing each result back in:")
        if self.definition.predict:
            lines[1 + has_constructor :] = ["# The coefficients that model.predict then uses:"]
        constructor = [f"model = {line}" for line in lines[:has_constructor]]
        return "\n".join([*constructor, *assignments, *lines[has_constructor:]])


def list_conventions(definition: Definition) -> Iterator[Convention]:
    """Yield the conventions that `definition` may follow, the most usual first."""
    kind, roles = definition.kind, definition.roles
    uses_pandas = _find_column_names(definition) or re.search(
        r"\.(i?loc|values|to_numpy|columns|iterrows|drop|insert|assign)\b|pd\.", definition.text
    )
    layouts = LAYOUTS if uses_pandas and find_spec("pandas") else LAYOUTS[:-1]
    if not roles & {"y", "y_pred", "theta"}:  # Layouts that differ only in y or θ are the same.
        layouts = list({layout.X: layout for layout in reversed(layouts)}.values())
        layouts.sort(key=LAYOUTS.index)
    is_linear = (
        kind in ("fit", "step", "gradient")
        or "theta" in roles
        or (definition.setup and kind in METRIC_KINDS)
    )
    allows_ones = is_linear and not definition.has_own_intercept
    is_univariate = kind in (*STATISTIC_KINDS, "intercept") or not roles & {"X", "rows"}
    for features, is_per_row, is_last, has_ones, layout in product(
        ["one feature"] if is_univariate else FEATURE_COUNTS,
        [False, True] if kind == "predict" or definition.predict else [False],
        [False, True],
        [False, True] if allows_ones else [False],
        layouts,
    ):
        if not (has_ones and features == "one feature"):
            yield Convention(layout, features, has_ones, is_last, is_per_row)
            if kind == "fit" and not definition.predict and "std(" in definition.text:
                yield Convention(layout, features, has_ones, is_last, is_per_row, True)


def format_value(value: Any) -> str:
    """Return a Python expression for `value`."""
    if hasattr(value, "iloc"):
        data = value.to_dict("list") if value.ndim == 2 else value.tolist()
        return f"pd.{type(value).__name__}({data})"
    if isinstance(value, np.ndarray):
        constructor = "matrix" if isinstance(value, np.matrix) else "array"
        return f"np.{constructor}({value.round(10).tolist()})"
    return str(getattr(value, "__name__", value))


def _format_arguments(arguments: Settings, has_data: bool) -> str:
    return ", ".join(
        f"{name}={format_value(value)}" if has_data or get_role(name) in ("rate", "count") else name
        for name, value in arguments.items()
    )


def _find_column_names(definition: Definition) -> list[str]:
    """Return the column names in expressions such as `points.iloc[i].hours` or `data["y"]`."""
    matches = re.findall(
        r"iloc\[\w+\]\.(\w+)|\['(\w[\w ]*)'\]|(?:data|df|points)\.([xyXY])\b", definition.text
    )
    names = dict.fromkeys("".join(groups) for groups in matches)
    return sorted(names, key=lambda name: get_role(name) == "y")


def _split_output(output: Any) -> list[Any]:
    if isinstance(output, dict):
        return list(output.values())
    is_sequence = isinstance(output, tuple | list) or (
        isinstance(output, np.ndarray) and output.ndim
    )
    return list(output) if is_sequence else [output]


def _flatten_numbers(value: Any) -> Vector:
    """Return the numbers in `value`, which may be nested, or none if it holds anything else."""
    if isinstance(value, tuple | list | dict):
        parts = [_flatten_numbers(part) for part in _split_output(value)]
        return np.concatenate(parts) if parts and all(map(len, parts)) else np.empty(0)
    array = np.asarray(value)
    return array.astype(float).ravel() if array.dtype.kind in "fiu" else np.empty(0)


def find_part(output: Any, size: int) -> Vector:
    """Return `output`, or else the first element of a tuple or dict, that has `size` numbers."""
    for part in [output, *(_split_output(output) if isinstance(output, tuple | dict) else [])]:
        if len(vector := _flatten_numbers(part)) == size:
            return vector
    raise UnreadableOutput


def _infer_theta(X: Matrix, predictions: Vector) -> Vector:
    """Return the θ for which `predictions` is θ₀ + Xθ, or NaN if they are not linear in X."""
    theta: Vector = np.linalg.pinv(add_ones(X)) @ predictions
    is_linear = np.allclose(add_ones(X) @ theta, predictions, rtol=1e-4, atol=0.02)
    return theta if is_linear else theta * np.nan
