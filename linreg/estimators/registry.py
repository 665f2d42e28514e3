"""The solver registry: lookup by name, among installed plugins and registered classes."""

import copy
import inspect
from functools import cache
from typing import Any

from linreg.display import Table
from linreg.errors import RegistryError, format_suggestion
from linreg.estimators.exact_lasso import LassoPath
from linreg.estimators.parameters import check_parameter_names
from linreg.estimators.plugins import get_entry_points, registered_solvers
from linreg.estimators.solver import Solver
from linreg.foreign_names import format_equivalent


def available_solvers() -> list[str]:
    """Return the name of every solver, in alphabetical order."""
    return sorted({*get_entry_points(), *registered_solvers})


def get_solver(name: str = "qr", **parameters: Any) -> Any:
    """Return a new, unfitted `Solver`.

    Args:
        name: One of `available_solvers()`.
        **parameters: The solver's parameters, such as `learning_rate=0.01`.

    Raises:
        RegistryError: If no solver has that name, or its plugin does not load.
        ParameterError: If the solver has no such parameter.
    """
    solver_class = get_solver_class(name)
    check_parameter_names(solver_class, parameters)  # an inherited __init__ names the base class
    return solver_class(**parameters)


def make_solver(solver: str | Solver | None, **parameters: Any) -> Solver:
    """Return the named solver or a copy of `solver`, with `parameters` set.

    If `solver` is None, return the default solver that supports the penalty in `parameters`.
    """
    if isinstance(solver, Solver):
        return copy.deepcopy(solver).set_params(**parameters)
    if solver is None and parameters.get("lasso"):
        if not parameters.keys() & {"max_iter", "tol"}:
            return LassoPath(**parameters)
        solver = "coordinate_descent"
    new_solver: Solver = get_solver("qr" if solver is None else solver, **parameters)
    return new_solver


def register(name: str, solver: type[Solver]) -> None:
    """Make `get_solver(name)` instantiate `solver`, a subclass of `Solver`, in this process.

    A package declares an entry point instead. Registering a name again replaces it, so that a
    notebook's cell can be run twice.

    Raises:
        RegistryError: If an installed package has that name, or the class is not a solver.
    """
    if not (isinstance(name, str) and name):
        raise RegistryError(f"name must be a non-empty string, such as 'my_solver', not {name!r}.")
    if name in get_entry_points():
        raise RegistryError(f"{name!r} is taken by {_describe_origin(name)}. Use another name.")
    registered_solvers[name] = _validate_solver_class(name, solver)


def get_solver_class(name: str) -> type[Solver]:
    """Return the solver class for `name`, importing its plugin if necessary."""
    if not isinstance(name, str):
        raise RegistryError(
            f"solver must be a name or a Solver, such as get_solver(ridge=0.1), not {name!r}."
        )
    if name not in (get_entry_points().keys() | registered_solvers):
        names = available_solvers()
        hint = format_equivalent(name.lower(), "solver") or format_suggestion(name, names)
        raise RegistryError(
            f"There is no solver {name!r}. The solvers are {', '.join(names)}.{hint}"
        )
    return registered_solvers.get(name) or _load_plugin(name)


def describe_solvers() -> Table:
    """Return a table of each solver's summary line and origin, or the error from loading it."""
    rows = []
    for name in available_solvers():
        try:
            summary = inspect.cleandoc(get_solver_class(name).__doc__ or "").partition("\n")[0]
        except RegistryError as error:
            summary = str(error)
        rows.append([name, summary, _describe_origin(name)])
    return Table(["solver", "summary", "origin"], rows)


@cache
def _load_plugin(name: str) -> type[Solver]:
    entry, *duplicates = get_entry_points()[name]
    if duplicates:
        origin = _describe_origin(name)
        raise RegistryError(f"{name!r} is defined by {origin}. Uninstall all but one.")
    try:
        solver = entry.load()
    except (Exception, SystemExit) as error:
        raise RegistryError(
            f"{name!r} from {_describe_origin(name)} does not load "
            f"({type(error).__name__}: {error}). Repair or uninstall that package."
        ) from error
    return _validate_solver_class(name, solver)


def _validate_solver_class(name: str, solver: object) -> type[Solver]:
    if not (isinstance(solver, type) and issubclass(solver, Solver)):
        raise RegistryError(
            f"{name!r} is {solver!r}. A solver is a class that inherits from linreg.Solver; "
            "pass the class itself."
        )
    return solver


def _describe_origin(name: str) -> str:
    if name in registered_solvers:
        return f"registered in {registered_solvers[name].__module__}"
    packages = (entry.dist for entry in get_entry_points()[name])
    return " and ".join(f"{package.name} {package.version}" for package in packages if package)
