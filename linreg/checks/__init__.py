"""Test the mathematics of linear regression code as it was written, and name the bug.

`check_source` reports on a script or notebook, and `check_solver` on a file or an object. Each of
`CHECKS` tests a solver for one defect, and raises `SolverCheckError` if it is present. With pytest:

    @pytest.mark.parametrize("check", linreg.checks.CHECKS)
    def test_my_solver(check):
        check(MySolver())
"""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

from linreg.checks.harness import SolverHarness
from linreg.checks.report import CORRECT, Report
from linreg.checks.solver_suite import ALL_CHECKS, Check, CheckFailure, run_check
from linreg.checks.submission import check_argument, check_loaded_source
from linreg.display import Table
from linreg.errors import SolverCheckError, SolverError
from linreg.estimators.solver_loading import (
    SolverLike,
    find_solver_definitions,
    resolve_solver_argument,
)
from linreg.estimators.source_loading import load_file, load_source
from linreg.estimators.timing import supervise_user_code


def check_source(
    source: str, filename: str = "code.py", entry: str | None = None, require: Sequence[str] = ()
) -> Report:
    """Check each definition in a script or notebook. A fault is reported, and never raised.

    Args:
        source: The text of the file. Its definitions are run in this process.
        filename: Its name, which ends in .ipynb for a notebook.
        entry: The name of the only function or class to check.
        require: The kinds of definition that must be present and correct, such as "cost".

    Raises:
        ParameterError: If an element of `require` is not a kind.
    """
    with supervise_user_code(None):
        return check_loaded_source(load_source(source, filename), filename, entry, require)


def check_solver(solver: Any, entry: str | None = None) -> Table:
    """Check `solver`, and return a table of what passed.

    Args:
        solver: A function, or a class or instance with `fit`, as its author wrote it; a solver or
            its registered name; or the path of a .py file, a notebook or a directory of them.
        entry: The name of the only function or class to check. It also confirms the checker's
            assumptions, such as that X comes with a column of ones.

    Raises:
        SolverCheckError: With the report, if anything is incorrect or could not be checked.
        ParameterError: If `solver` is none of those, or has an invalid parameter.
        RegistryError: If the name is not registered.
    """
    reports = check_argument(solver, entry)
    if failed_reports := [report for report in reports if not report.passed]:
        raise SolverCheckError("\n\n".join(map(str, failed_reports)))
    results = [result for report in reports for result in report.definitions]
    title = "; ".join(
        f"{result.name} passes every check" for result in results if result.status == CORRECT
    )
    notes = [note for report in reports for note in report.list_notes()]
    if all(result.kind == "solver" for result in results):
        rows = [[check.__name__, str(check.__doc__)] for check in CHECKS]
        return Table(["check", "what holds"], rows, title, notes)
    rows = [[result.name, result.status, result.call or result.message] for result in results]
    return Table(["definition", "result", "call"], rows, title, notes)


def _load_solvers(argument: SolverLike) -> list[Any]:
    solvers: list[Any] = []
    for source in resolve_solver_argument(argument):
        found = (
            find_solver_definitions(load_file(source).definitions)
            if isinstance(source, Path)
            else [source]
        )
        if not found:
            raise SolverError(
                f"{source} has no solve(X, y), steps(X, y) or Solver. Use check_solver."
            )
        solvers += found
    return solvers


def _make_public_check(check: Check) -> Callable[[SolverLike], None]:
    @wraps(check)
    def check_each_solver(solver: SolverLike) -> None:
        for harness in map(SolverHarness, _load_solvers(solver)):
            if message := run_check(check, harness):
                failure = CheckFailure(harness.solver.name, check.__name__, message)
                raise SolverCheckError(str(failure))

    return check_each_solver


CHECKS = [_make_public_check(check) for check in ALL_CHECKS]
"""Every check, with those for a specific defect before those for an incorrect result."""

globals().update({check.__name__: check for check in CHECKS})  # Defines linreg.checks.check_sign, …
