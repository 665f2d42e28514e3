"""Run the checks of the solver protocol, `solve(X, y)` or `steps(X, y)`, in order."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from linreg.checks import mistakes
from linreg.checks.harness import SolverHarness, isolate_global_state
from linreg.errors import SolverCheckError
from linreg.estimators.instrumentation import LoopLimitExceeded, limit_loops
from linreg.estimators.source_loading import describe_error

Check = Callable[[SolverHarness], str | None]  # Returns a failure message, or None for a pass.

INTERFACE_CHECKS: list[Check] = [mistakes.check_shape, mistakes.check_input_unchanged]
DEFECT_CHECKS: list[Check] = [
    mistakes.check_no_state,
    mistakes.check_intercept,
    mistakes.check_sign,
    mistakes.check_mean,
    mistakes.check_factor_two,
    mistakes.check_no_penalty,
    mistakes.check_every_row,
]
# A defect also fails these, and each of them also fails the later ones.
RESULT_CHECKS: list[Check] = [
    mistakes.check_not_stopped_early,
    mistakes.check_best_fit,
    mistakes.check_ridge,
    mistakes.check_lasso,
]
ALL_CHECKS = INTERFACE_CHECKS + DEFECT_CHECKS + RESULT_CHECKS


class CheckFailure(NamedTuple):
    """A failed check. `solver` is empty if the whole file failed."""

    solver: str
    check: str
    message: str

    def __str__(self) -> str:
        return f"{self.solver} fails {self.check}. {self.message}" if self.solver else self.message


def find_failures(harness: SolverHarness) -> Iterator[CheckFailure]:
    """Run the checks in order, and yield each failure that no earlier one explains."""
    failed_checks: list[Check] = []
    for check in ALL_CHECKS:
        if check in RESULT_CHECKS and _explains_result(failed_checks, harness):
            return
        has_invalid_shape = mistakes.check_shape in failed_checks
        if has_invalid_shape and check not in INTERFACE_CHECKS and not harness.has_valid_size():
            return
        try:
            message = run_check(check, harness)
        except SolverCheckError as error:
            # Any other earlier failure may have caused the exception.
            if failed_checks in ([], [mistakes.check_input_unchanged]):
                yield CheckFailure(harness.solver.name, check.__name__, str(error))
            return
        if message:
            yield CheckFailure(harness.solver.name, check.__name__, message)
            failed_checks.append(check)


def _explains_result(failed_checks: list[Check], harness: SolverHarness) -> bool:
    """Return whether `failed_checks` account for an incorrect θ."""
    defects = set(failed_checks) - set(INTERFACE_CHECKS)
    if defects and defects <= {mistakes.check_intercept, mistakes.check_every_row}:
        # These barely change the slopes, so a large slope error has another cause.
        slope_tolerance = 1 if harness.is_stochastic else 0.05  # Heuristic.
        return np.allclose(harness.theta[1:], harness.optimum[1:], atol=slope_tolerance)
    return bool(defects)


def collect_notes(harness: SolverHarness) -> list[str]:
    """Return the informational messages for a solver that passes."""
    note = (
        f"{harness.solver.name} uses the 1/(2m) cost convention, which is also correct: its "
        "gradient is half of linreg's, so its learning rate is equivalent to half that rate here."
    )
    with isolate_global_state():
        return [note] if harness.uses_half_cost else []


def run_check(check: Check, harness: SolverHarness) -> str | None:
    try:
        with isolate_global_state(), limit_loops(20_000_000):
            return check(harness)
    except (Exception, SystemExit, LoopLimitExceeded) as error:
        raise SolverCheckError(f"The solver raised an error. {describe_error(error)}") from error
