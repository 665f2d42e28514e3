"""Time a fit and enforce a timeout without threads or subprocesses, which the browser lacks."""

import io
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

from linreg.estimators.iterative.solver import IterativeSolver
from linreg.estimators.solver import Solver
from linreg.inputs.row_block import RowBlock

_MAX_ALARM_SECONDS = 1e8  # setitimer rejects an infinite delay.


class SolverTimeout(BaseException):
    """A timeout. It is not an `Exception`, so a solver's `except Exception` cannot catch it."""


@dataclass
class FitTimer:
    """A timer that ends iteration after `time_limit` seconds. `progress_label` enables progress."""

    time_limit: float | None
    progress_label: str | None = None
    timed_out: bool = False

    def time_fit(self, model: Any, rows: RowBlock) -> float:
        """Fit `model`, a solver or a scikit-learn estimator, and return the elapsed seconds."""
        arguments: Any = [rows] if isinstance(model, Solver) else [rows.X, rows.y, rows.weights]
        with supervise_user_code(self.time_limit), ExitStack() as cleanup:
            if isinstance(model, IterativeSolver):
                steps = model.steps
                vars(model)["steps"] = lambda X, y: self._apply_timeout(steps(X, y))
                cleanup.callback(delattr, model, "steps")
            start = time.perf_counter()
            model.fit(*arguments)
            return time.perf_counter() - start

    def _apply_timeout(self, steps: Any) -> Any:
        return self._iterate_until_timeout(steps) if isinstance(steps, Iterator) else steps

    def _iterate_until_timeout(self, steps: Iterator[Any]) -> Iterator[Any]:
        """Yield `steps` until the timeout, which leaves an unconverged fit with its history."""
        start, next_report_time = time.perf_counter(), 1.0
        for step_count, theta in enumerate(steps, start=1):
            yield theta
            elapsed = time.perf_counter() - start
            if self.time_limit and elapsed > self.time_limit:
                self.timed_out = True
                return
            if self.progress_label and elapsed > next_report_time:
                progress = f"{step_count:,} steps after {elapsed:.0f} s…"
                print(f"{self.progress_label}: {progress}", file=sys.stderr)
                next_report_time = 4 * elapsed


@contextmanager
def supervise_user_code(time_limit: float | None) -> Iterator[None]:
    """Discard stdout and empty stdin. Raise `SolverTimeout` after `2 * time_limit + 1` seconds.

    The timeout needs SIGALRM, so it is skipped on Windows, in the browser, outside the main thread
    and while the caller has a timer of its own.
    """
    with open(os.devnull, "w", encoding="utf-8") as null_stream, ExitStack() as cleanup:
        cleanup.enter_context(redirect_stdout(null_stream))
        cleanup.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = io.StringIO()
        with suppress(AttributeError, ValueError, OSError):
            if time_limit and not signal.getitimer(signal.ITIMER_REAL)[0]:
                previous_handler = signal.signal(signal.SIGALRM, _raise_timeout)
                cleanup.callback(signal.signal, signal.SIGALRM, previous_handler)
                signal.setitimer(signal.ITIMER_REAL, min(2 * time_limit + 1, _MAX_ALARM_SECONDS), 1)
                cleanup.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        yield


def _raise_timeout(*_: object) -> None:
    raise SolverTimeout("Timed out. Look for an infinite loop, or increase the time limit.")
