"""Inspect a function or a class: its parameters' roles, its kind, and the code that it reaches."""

import ast
import dis
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from linreg.checks.roles import (
    COEFFICIENT_ROLES,
    FIT_PATTERN,
    SETTING_ROLES,
    assign_roles,
    get_named_kind,
    get_role,
    has_ones_column,
    to_snake_case,
)
from linreg.estimators.instrumentation import HOOKS, get_constant

Function = Callable[..., Any]
METRIC_KINDS = ("cost", "mse", "rmse", "mae", "sse", "r2")
STATISTIC_KINDS = ("mean", "variance", "covariance", "correlation")


@dataclass(eq=False)
class Definition:
    """One thing to check.

    Attributes:
        function: The function or method to check.
        owner: For a method, its class or an instance.
        setup: The method to call before `function`: `fit`, before `score` or `transform`.
        predict: The method that gives the result of `function`, if that is a model's `fit`.
    """

    name: str
    function: Function
    owner: Any = None
    setup: Function | None = None
    predict: Function | None = None

    @cached_property
    def calls(self) -> list[Function]:
        """The functions that the checker calls, in order."""
        constructor = self.owner.__init__ if inspect.isclass(self.owner) else None
        functions = [constructor, self.setup, self.function, self.predict]
        return [function for function in functions if inspect.isfunction(function)]

    @cached_property
    def reached(self) -> list[Function]:
        """`calls`, and the functions of the same module or class that they refer to."""
        functions = list(self.calls)
        for function in functions:
            for name, is_global in _list_references(function.__code__):
                value = (function.__globals__ if is_global else get_methods(self.owner)).get(name)
                if not inspect.isfunction(value) or value in functions:
                    continue
                if value.__module__ == function.__module__:
                    functions.append(value)
        return functions

    @property
    def tree(self) -> ast.AST:
        """The syntax tree of `function`."""
        return parse_function(self.function)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """The syntax nodes of the `reached` functions."""
        return [node for function in self.reached for node in ast.walk(parse_function(function))]

    @cached_property
    def text(self) -> str:
        """The source of the `reached` functions, without comments."""
        return "\n".join(ast.unparse(parse_function(function)) for function in self.reached)

    @cached_property
    def is_penalized(self) -> bool:
        """Whether the name says that `alpha` is a penalty."""
        return bool(re.search("ridge|lasso|elastic", self.name.lower()))

    @cached_property
    def constants(self) -> dict[str, float]:
        """The settings that are local constants, if the code was loaded so as to override them."""
        if not HOOKS.keys() <= self.function.__globals__.keys():
            return {}
        constants = dict(filter(None, map(get_constant, self.nodes)))
        return {name: value for name, value in constants.items() if is_setting(name, value)}

    @cached_property
    def global_roles(self) -> dict[str, str]:
        """The role of each global variable that the checker supplies, as it does parameters."""
        namespace, parameters = self.function.__globals__, get_parameters(self.function)
        names = [
            name
            for function in self.reached
            for name, is_global in _list_references(function.__code__)
            if is_global and not callable(namespace.get(name))
            if not inspect.ismodule(namespace.get(name))
            if name in namespace or name in namespace.get("__unavailable__", ())  # No misspelling.
        ]
        roles = assign_roles([*parameters, *names], self.is_penalized)
        # A function that reads a global y in place of its own parameter is not given one.
        own_names = {name for name, _ in _list_references(self.function.__code__)}
        is_model = self.owner is not None
        duplicate_roles = {roles.get(name) for name in parameters} - SETTING_ROLES
        return {
            name: roles[name]
            for name in names
            if name in roles
            if not (roles[name] in duplicate_roles and (is_model or name in own_names))
        }

    def bind_parameters(self, function: Function) -> dict[str, str]:
        """Return the role of each parameter of `function` that has one."""
        parameters = get_parameters(function)
        roles = assign_roles([*self.global_roles, *parameters], self.is_penalized)
        roles = {name: roles[name] for name in parameters if name in roles}
        # A penalty of None is already off, and may select a kind of penalty instead of its size.
        roles = {
            x: role
            for x, role in roles.items()
            if not (role == "penalty" and parameters[x] is None)
        }
        required = [name for name, default in parameters.items() if default is inspect._empty]
        named_kind = get_named_kind(self.name) if function is self.function else None
        if named_kind in METRIC_KINDS and len(required) == 2:
            known_roles = {roles.get(name) for name in required}
            if known_roles in ({None}, {"slope", "intercept"}) and not self.global_roles:
                return dict(zip(required, ("y", "y_pred"), strict=True))
            if known_roles == {"slope", "y"} and not self.global_roles:  # A is the activation.
                return {name: "y" if role == "y" else "y_pred" for name, role in roles.items()}
            if known_roles in ({None, "y"}, {None, "y_pred"}):
                missing_role = "y" if "y_pred" in known_roles else "y_pred"
                return dict.fromkeys(required, missing_role) | roles
        if named_kind in (*STATISTIC_KINDS, "standardize"):
            roles = {name: "X" if role == "rows" else role for name, role in roles.items()}
        if not {"X", "rows", "y_pred"} & {*roles.values(), *self.global_roles.values()}:
            unknown_names = [name for name in required if name not in roles]
            free_roles = [role for role in ("X", "y") if role not in roles.values()]
            if function.__name__ != "__init__":
                roles |= dict(zip(unknown_names, free_roles, strict=False))
        roles |= self.infer_setting_roles(parameters, roles)
        for name in parameters.keys() - required:
            is_start = roles.get(name) in COEFFICIENT_ROLES and named_kind in ("fit", None)
            if is_start or isinstance(parameters[name], bool | str):
                roles.pop(name, None)
        return roles

    def infer_setting_roles(self, names: Iterable[str], roles: dict[str, str]) -> dict[str, str]:
        """Return the count and the rate among `names`, where their use shows it and `roles` not."""
        inferred = {}
        for name in names:
            attributes = re.findall(rf"self\.(\w+) = {name}\n", f"{self.text}\n")
            variable = rf"(?:self\.)?\b(?:{'|'.join([name, *attributes])})\b"
            indices = re.findall(rf"for (\w+) in (?:\w+\()?range\((?:\d, )?{variable}", self.text)
            is_row_loop = any(re.search(rf"[xXyY]\w*\[{index}\b", self.text) for index in indices)
            is_factor = re.search(rf"(-=|\+=|[-+]) \(?{variable} [*/]", self.text)
            if indices and not is_row_loop and roles.get(name, "row_count") == "row_count":
                inferred[name] = "count"
            elif is_factor and name not in roles:
                inferred[name] = "rate"
        if not {"rate", "count"} <= {*roles.values(), *inferred.values()}:
            return {}
        return {name: role for name, role in inferred.items() if role not in roles.values()}

    @cached_property
    def bindings(self) -> dict[Function, dict[str, str]]:
        """The parameters' roles for each of `calls`."""
        return {function: self.bind_parameters(function) for function in self.calls}

    @cached_property
    def roles(self) -> set[str]:
        """Every role that the checker can supply, as a parameter, global, attribute or constant."""
        roles = {role for binding in self.bindings.values() for role in binding.values()}
        attributes = re.findall(r"self\.(\w+) = [\d.]*[1-9]", self.text)
        if self.owner is not None:
            attributes += get_setting_attributes(self.owner)
        settings = assign_roles([*attributes, *self.constants], self.is_penalized).values()
        return roles | {*self.global_roles.values()} | (SETTING_ROLES & {*settings})

    @cached_property
    def unbound_parameters(self) -> list[str]:
        """The parameters that have neither a role nor a default."""
        return [
            name
            for function, roles in self.bindings.items()
            for name, default in get_parameters(function).items()
            if name not in roles and default is inspect._empty
        ]

    @cached_property
    def kind(self) -> str | None:
        """What it computes: from its name if its roles allow that, or else from its roles."""
        kind, roles = get_named_kind(self.name), self.roles
        has_data = "rows" in roles or {"X", "y"} <= roles
        has_coefficients = bool(roles & COEFFICIENT_ROLES)
        if kind == "other":
            return None
        if kind in METRIC_KINDS:
            return kind if has_data or "y_pred" in roles else None
        if self.setup:
            if kind == "standardize":
                return "standardize test"
            if kind == "predict":
                return kind if "X" in roles else None
            return (
                "r2" if has_data and re.search("score|accuracy", self.function.__name__) else None
            )
        if kind == "standardize":
            return "standardize test" if "X_test" in roles else kind if "X" in roles else None
        if kind in STATISTIC_KINDS:
            return kind if "X" in roles else None
        if not has_data:
            return "predict" if "X" in roles and has_coefficients and "rate" not in roles else None
        if kind and "gradient" in kind and "y_pred" in roles and "rate" not in roles:
            return kind
        if roles & {"theta", "intercept"} and not roles & {"rate", "count"} and kind != "fit":
            return kind if kind and "gradient" in kind else "cost"
        if kind and "gradient" in kind and "rate" not in roles:
            return None
        name = self.name.lower()
        if ("slope" in name) != ("intercept" in name) and len(self.returned_roles) == 1:
            return "slope" if "slope" in name else "intercept"
        words = re.findall(r"range\(\d\d+|\w+", ast.unparse(self.tree))
        is_counted = any(get_role(word) == "count" for word in words)
        is_loop = is_counted or self.has_node(ast.While) or self.has_node(ast.Yield)
        return "step" if has_coefficients and not is_loop and not self.predict else "fit"

    @cached_property
    def is_kind_certain(self) -> bool:
        """Whether an unexplained wrong result is a fault, as it cannot be some other quantity."""
        named_kind, name = get_named_kind(self.name), to_snake_case(self.name)
        if self.kind in ("fit", "step"):
            has_fit_name = named_kind == "fit" or re.search(FIT_PATTERN, name)
            return bool(has_fit_name or self.predict or "rate" in self.roles)
        if self.kind in METRIC_KINDS and not self.roles & {"y_pred", *COEFFICIENT_ROLES}:
            return False
        if named_kind == "standardize":
            return bool(re.search("standard|z_?score", name))
        return self.kind == "slope" or bool(
            self.kind and self.kind == named_kind and not self.setup
        )

    @cached_property
    def returned_roles(self) -> list[str | None]:
        """The role of each element of the last `return`: `dj_db` is "intercept"."""
        nodes = ast.walk(self.tree)
        values = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
        if not values:
            return []
        value = max(values, key=lambda node: node.lineno)
        if isinstance(value, ast.Call) and value.args and "array" in ast.unparse(value.func):
            value = value.args[0]
        elements = getattr(value, "elts", None) or getattr(value, "values", None) or [value]
        derivative_affixes = r"^(d[a-zA-Z]?_?d|d)_?|_?(grad(ient)?|deriv(ative)?)s?_?"
        names = [re.sub(derivative_affixes, "", ast.unparse(element)) for element in elements]
        roles = assign_roles(name for name in names if re.fullmatch(r"[\w.]+", name))
        is_ambiguous = {"a", "b"} <= roles.keys()  # y = a + bx, or y = ax + b.
        return [None if is_ambiguous else roles.get(name) for name in names]

    @cached_property
    def has_own_intercept(self) -> bool:
        """Whether the intercept is a separate variable, so that X needs no column of ones."""
        names = re.findall(r"([\w.]+) [-+]?= (?!True|False)", self.text)
        has_variable = any(get_role(name) == "intercept" for name in names)
        is_in_theta = re.search(
            r"\[0(, 0)?\]", re.sub(r"shape\[0\]|len\(\w+\[0\]\)", "", self.text)
        )
        is_added = re.search(
            r"\+ (self\.)?(b|bias|intercept_?)\b|\b(b|bias|intercept_?) \+", self.text
        )
        return "intercept" in self.roles or bool(has_variable and is_added and not is_in_theta)

    @cached_property
    def has_ones_in_setup(self) -> bool:
        """Whether `setup` adds the column of ones, which `function` may then expect."""
        return bool(self.setup and has_ones_column(self.text))

    @cached_property
    def is_iterative(self) -> bool:
        """Whether it fits by repeated steps."""
        has_loop = self.roles & {"rate", "count"} or re.search(r"while |range\(\d\d", self.text)
        return self.kind == "step" or (self.kind == "fit" and bool(has_loop))

    @cached_property
    def is_step_method(self) -> bool:
        """Whether it is a method that takes one step, and stores the result in the model."""
        has_loop = "count" in self.roles or self.has_node(ast.While)
        return bool(self.predict and re.search("step|update", self.name) and not has_loop)

    @cached_property
    def is_score(self) -> bool:
        """Whether it is a method such as `score(X, y)`, which evaluates the fitted model."""
        return bool(self.setup) and {"X", "y"} <= {*self.bindings[self.function].values()}

    @cached_property
    def is_multivariate(self) -> bool:
        """Whether the code is evidently meant for any number of features."""
        text = re.sub(
            r"shape\[1\]|\w+, \w+ = \w+\.shape|len\(\w+\[0\]\)|dot\(|matmul", "@", self.text
        )
        has_fixed_size = re.search(
            r"[\[ ]1\]|\(\(?2[,)]|reshape\(-1, 1\).*ones|flatten|ravel", text
        )
        return "@" in text and not has_fixed_size

    def has_node(self, node_type: type[ast.AST]) -> bool:
        """Return whether the `reached` code contains a `node_type`."""
        return any(isinstance(node, node_type) for node in self.nodes)


def find_definitions(name: str, value: Any) -> Iterator[Definition]:
    """Yield a definition for the function `value`, or for each method of a class or an instance."""
    if inspect.isfunction(value):
        yield Definition(name, inspect.unwrap(value))
        return
    methods = {key: method for key, method in get_methods(value).items() if key[:2] != "__"}
    fit_names = [key for key in methods if re.match(r"(fit|train)(?!_transform|_test|_step)", key)]
    fit_names = fit_names or [key for key in methods if get_named_kind(key) == "fit"][-1:]
    source = "".join(ast.unparse(parse_function(method)) for method in methods.values())
    for key, method in methods.items():  # An alternative to `fit`, which no other method calls.
        has_data = {"X", "y"} <= {*assign_roles(get_parameters(method)).values()}
        is_fit = get_named_kind(key) == "fit" and "transform" not in key
        if is_fit and has_data and f".{key}" not in source and key not in fit_names:
            fit_names.append(key)
    predict_names = [key for key in methods if get_named_kind(key) == "predict"]
    predict = methods.get("predict") or next((methods[key] for key in predict_names), None)
    if predict:  # It shows the fitted state only if it takes X, and no coefficients.
        parameters = get_parameters(predict)
        if not parameters or COEFFICIENT_ROLES & {*assign_roles(parameters).values()}:
            predict = None
    if get_named_kind(name) == "other":
        fit_names = []
    for key, method in methods.items():
        if key in fit_names and (predict or "transform" not in methods):
            yield Definition(f"{name}.{key}", method, value, predict=predict)
        elif not (fit_names and method is predict) and key not in fit_names:
            uses_state = fit_names and "self." in ast.unparse(parse_function(method))
            setup = methods[fit_names[0]] if uses_state else None
            yield Definition(f"{name}.{key}", method, value, setup)


def get_methods(owner: Any) -> dict[str, Function]:
    """Return the methods of a class or an instance, except those inherited from a library."""
    cls = owner if inspect.isclass(owner) else type(owner)
    bases = [base for base in reversed(cls.__mro__) if base.__module__ == cls.__module__]
    members = {name: value for base in bases for name, value in vars(base).items()}
    functions = {name: getattr(value, "__func__", value) for name, value in members.items()}
    return {name: value for name, value in functions.items() if inspect.isfunction(value)}


def get_parameters(function: Function) -> dict[str, Any]:
    """Return the default of each named parameter other than `self`."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("self", "cls") and "VAR" not in parameter.kind.name
    }


def is_setting(name: str, value: Any) -> bool:
    """Return whether variable `name` holds a setting, and not a counter that starts at 0 or 1."""
    role = get_role(name)
    minimum = 1 if role in ("count", "batch_size") else 0
    return role in SETTING_ROLES and type(value) in (int, float) and value > minimum


def get_setting_attributes(model: Any) -> dict[str, float]:
    """Return the attributes of a class or an instance that hold settings."""
    attributes = {**vars(type(model)), **getattr(model, "__dict__", {})}
    return {name: value for name, value in attributes.items() if is_setting(name, value)}


@lru_cache(maxsize=256)
def parse_function(function: Function) -> ast.AST:
    """Return the syntax tree of `function`, which is empty if its source is unavailable."""
    with suppress(OSError, SyntaxError):
        source = inspect.getsource(function)
        return ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    return ast.Module([], [])


def _list_references(code: CodeType) -> Iterator[tuple[str, bool]]:
    """Yield each global or attribute name that `code` reads, and whether it is a global."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD"):
            yield instruction.argval, instruction.opname == "LOAD_GLOBAL"
        elif isinstance(instruction.argval, CodeType):
            yield from _list_references(instruction.argval)
