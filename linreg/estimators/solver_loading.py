"""Resolve a solver argument: a registered name, an instance, a class, a function or a path."""

import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from linreg.errors import ParameterError, RegistryError, format_suggestion
from linreg.estimators.iterative.solver import IterativeSolver
from linreg.estimators.model import Model
from linreg.estimators.registry import available_solvers, get_solver_class
from linreg.estimators.solver import Solver
from linreg.estimators.source_loading import SOURCE_SUFFIXES

SolverLike = str | os.PathLike[str] | Solver | type[Solver] | Callable[..., Any]


def resolve_solver_argument(
    argument: SolverLike, extra_names: Sequence[str] = ()
) -> Sequence[str | Path | Solver]:
    """Return the name, Python files or instance that `argument` denotes, without running a file.

    A registered name, or one of `extra_names`, takes precedence over a directory of that name.
    """
    if not isinstance(argument, str | os.PathLike):
        return [as_solver(argument)]
    names = [*available_solvers(), *extra_names]
    if argument in names:
        return [str(argument)]
    if files := find_python_files(argument):
        return files
    if not isinstance(argument, str) or os.path.exists(argument):
        raise ParameterError(f"There is no Python file at {argument}. Check the path.")
    raise RegistryError(
        f"There is no solver {argument!r}.{format_suggestion(argument, names)} "
        f"Choose from {', '.join(names)}, or pass a .py file, a notebook or a directory."
    )


def as_solver(solver: Any) -> Solver:
    """Convert a registered name, a class or a function to a `Solver`. An instance is not copied."""
    if isinstance(solver, Solver):
        return solver
    if isinstance(solver, Model):  # Such as linreg.Ridge, whose alpha depends on the row count.
        raise ParameterError(
            f"{solver!r} is an estimator, not a solver. Pass linreg.get_solver(), "
            'get_solver(ridge=…) or get_solver("coordinate_descent", lasso=…). Their penalties '
            "are on another scale than alpha: choose one with linreg.choose_penalty."
        )
    if isinstance(solver, str):
        solver = get_solver_class(solver)
    elif inspect.isfunction(solver):
        solver = _make_solver_class(solver)
    if not (isinstance(solver, type) and issubclass(solver, Solver)):
        raise ParameterError(
            f"{solver!r} is not a solver. Pass a name such as 'qr', a function solve(X, y) or "
            "steps(X, y), a subclass of linreg.Solver, or a .py file that defines one."
        )
    try:
        return solver()
    except TypeError as error:
        raise ParameterError(f"{error}. Give every parameter a default.") from error


def _make_solver_class(function: Callable[..., Any]) -> type[Solver]:
    """Wrap `function` in a solver class whose parameters are the function's numeric defaults."""
    signature = inspect.signature(function)
    if not accepts_data(function):
        raise ParameterError(
            f"{function.__name__}{signature} must accept (X, y). Give other parameters defaults."
        )
    is_iterative = inspect.isgeneratorfunction(function) or function.__name__ == "steps"
    base, method_name = (IterativeSolver, "steps") if is_iterative else (Solver, "solve")
    defaults = {
        name: parameter.default
        for name, parameter in signature.parameters.items()
        if type(parameter.default) in (int, float) and not hasattr(base, name)
    }

    def call_function(self: Solver, X: Any, y: Any) -> Any:
        return function(X, y, **{name: getattr(self, name) for name in defaults})

    members = {"__annotations__": dict.fromkeys(defaults, float), method_name: call_function}
    return type(function.__name__, (base,), defaults | members)


def find_python_files(path: str | os.PathLike[str]) -> list[Path]:
    """Return the scripts and notebooks under the directory `path`, or `path` if it is one."""
    files = list_files(Path(path)) if os.path.isdir(path) else [Path(path)]
    return [file for file in files if file.suffix.lower() in SOURCE_SUFFIXES]


def list_files(directory: Path) -> list[Path]:
    """List `directory` recursively, skipping names that start with "." or "__"."""
    return [
        file
        for file in sorted(directory.rglob("*"))
        if file.is_file()
        and not any(name.startswith((".", "__")) for name in file.relative_to(directory).parts)
    ]


def find_solver_definitions(definitions: dict[str, Any]) -> list[Any]:
    """Return a file's solver classes, or else its `solve` and `steps`, or else imported classes."""
    own_values = [value for name, value in definitions.items() if "." not in name]
    classes = [value for value in own_values if _is_concrete_solver_class(value)]
    functions = [definitions[name] for name in ("solve", "steps") if name in definitions]
    imported_classes = filter(_is_concrete_solver_class, definitions.values())
    return list(dict.fromkeys(classes or [*filter(accepts_data, functions)] or imported_classes))


def accepts_data(function: Any) -> bool:
    """Return whether `function(X, y)` is a valid call."""
    try:
        inspect.signature(function).bind("X", "y")
    except (TypeError, ValueError):
        return False
    return inspect.isfunction(function)


def _is_concrete_solver_class(value: Any) -> bool:
    if not (isinstance(value, type) and issubclass(value, Solver)):
        return False
    is_abstract = getattr(value, "steps", value.solve) in (Solver.solve, IterativeSolver.steps)
    return not (is_abstract and value.__subclasses__())
