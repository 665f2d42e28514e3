"""The base class of iterative solvers, and its iteration loop."""

from collections.abc import Iterator
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from linreg.errors import ConvergenceWarning, DivergenceError, SolverError, emit_warning
from linreg.estimators.iterative.convergence import ConvergenceMonitor, TerminationReason
from linreg.estimators.iterative.history import INITIAL_STEP_COUNT, History
from linreg.estimators.iterative.messages import format_divergence, format_non_convergence
from linreg.estimators.model import FittedAttribute
from linreg.estimators.parameters import require_number
from linreg.estimators.solver import Solver, SolverOutput
from linreg.inputs.arrays import Matrix, Vector
from linreg.inputs.sources import RowSource
from linreg.least_squares.coordinates import SolverCoordinates
from linreg.least_squares.problem import StandardizedProblem

# Conventions. A chunk is limited in steps, and in the total of the elements of X that they read.
_MAX_CHUNK_STEPS, _MAX_CHUNK_ELEMENTS = 512, 200_000
# Progress is first checked after the warm-up steps plus this many rows read, up to the maximum.
_WARM_UP_STEPS, _WARM_UP_ROWS, _MAX_WARM_UP_STEPS = 50, 500_000, 20_000


class IterativeSolver(Solver):
    """A solver that improves θ step by step. Subclass it and implement `steps`.

    Attributes:
        max_iter: The maximum number of steps (or epochs). A long run whose convergence rate cannot
            meet `tol` within them stops early, with a warning.
        tol: Stop once the gradient is small enough to prove that the predictions are within
            `tol` × RMSE of the optimum's, and so the cost within `tol`² of the minimum.
            If θ stops changing altogether, 1e-6 is sufficient. Under the lasso, the gradient is
            the violation of the optimality conditions. With 0, take exactly `max_iter` steps.
        history_: The `History` of the last fit.
        n_iter_: The number of steps that it took.
        converged_: Whether it met `tol` (the default one, if `tol` is 0).
    """

    max_iter: int = 500_000
    tol: float = 1e-10

    history_ = FittedAttribute[History]()
    n_iter_ = FittedAttribute[int]()
    converged_ = FittedAttribute[bool]()

    def steps(self, X: Matrix, y: Vector) -> Iterator[Any]:
        """Yield θ after each step or epoch, starting from θ = 0. `X` and `y` are as for `solve`.

        Raises:
            SolverError: If the subclass does not implement it.
        """
        raise SolverError(f"{self.name} has no steps(X, y) method. Write one that yields theta.")

    def check_parameters(self) -> None:
        """Validate `max_iter`, `tol` and, if the solver has one, `learning_rate`."""
        super().check_parameters()
        require_number("max_iter", self.max_iter, whole=True)
        require_number("tol", self.tol, zero=True)
        if hasattr(self, "learning_rate"):
            # A value such as "auto" is allowed if it is the default of the class or of a base.
            defaults = [vars(cls).get("learning_rate", 0) for cls in type(self).__mro__]
            defaults.append(self._get_defaults().get("learning_rate", 0))
            allowed_values = tuple({value for value in defaults if isinstance(value, str | None)})
            require_number("learning_rate", self.learning_rate, words=allowed_values)

    def _choose_coordinates(self, problem: StandardizedProblem) -> SolverCoordinates:
        return SolverCoordinates(problem, may_shift_y=self.tol > 0)

    def _run_solver(self, coordinates: SolverCoordinates, source: RowSource | None) -> SolverOutput:
        rate = getattr(self, "learning_rate", None)
        numeric_rate = float(rate) if isinstance(rate, Real) else None
        tol = self.tol or self._get_defaults().get("tol") or IterativeSolver.tol
        monitor = ConvergenceMonitor(coordinates, tol, numeric_rate)
        reason = self._run_monitored_loop(monitor, *self._get_solver_input(coordinates, source))
        recorder, converged = monitor.recorder, reason is TerminationReason.CONVERGED
        history = recorder.build_history()
        if reason is TerminationReason.DIVERGED:
            message = format_divergence(self.name, monitor, history)
            raise DivergenceError(message, history, coordinates.curvature.safe_rate)
        if self.tol and not converged:
            message = format_non_convergence(self.name, monitor, history, reason)
            emit_warning(message, ConvergenceWarning)
        attributes = {"history_": history, "n_iter_": recorder.step_count, "converged_": converged}
        return SolverOutput(recorder.last_iterate, converged, attributes)

    def _run_monitored_loop(
        self, monitor: ConvergenceMonitor, X: Matrix, y: Vector
    ) -> TerminationReason:
        next_check_step = min(_WARM_UP_STEPS + _WARM_UP_ROWS // len(X), _MAX_WARM_UP_STEPS)
        for thetas in self._iter_step_chunks(X, y) if X.size else ():
            if monitor.record_steps(thetas, stop_on_convergence=self.tol > 0):
                break
            step_count = monitor.recorder.step_count
            if step_count == INITIAL_STEP_COUNT and monitor.exceeds_stability_limit():
                break
            if self.tol and next_check_step <= step_count < self.max_iter:
                next_check_step = 2 * step_count
                if hasattr(self, "random_state") and monitor.is_at_noise_floor(self.max_iter):
                    return TerminationReason.TOO_SLOW
                if step_count + (monitor.estimate_remaining_iterations() or 0) > self.max_iter:
                    return TerminationReason.TOO_SLOW
        if monitor.has_converged:
            return TerminationReason.CONVERGED
        if monitor.has_diverged():
            return TerminationReason.DIVERGED
        if monitor.recorder.step_count == self.max_iter:
            return TerminationReason.MAX_ITER_REACHED
        return TerminationReason.ITERATOR_EXHAUSTED

    def _iter_step_chunks(self, X: Matrix, y: Vector) -> Iterator[Matrix]:
        """Yield the iterates as rows of growing matrices, to amortize the cost of monitoring."""
        iterates, p = self.steps(X, y), X.shape[1]
        if not isinstance(iterates, Iterator):
            raise SolverError(f"{self.name}.steps must yield theta after each step, not return it.")
        max_chunk_size = max(1, min(_MAX_CHUNK_STEPS, _MAX_CHUNK_ELEMENTS // X.size))
        step_count = 0
        while step_count < self.max_iter:
            chunk_size = min(step_count // 4 + 1, max_chunk_size, self.max_iter - step_count)
            if step_count < INITIAL_STEP_COUNT:  # end a chunk there, for the stability check
                chunk_size = min(chunk_size, INITIAL_STEP_COUNT - step_count)
            chunk, row_count = np.empty((chunk_size, p)), 0
            for theta in islice(iterates, chunk_size):
                skip_validation = step_count and type(theta) is np.ndarray and theta.shape == (p,)
                chunk[row_count] = theta if skip_validation else self._validate_theta(theta, p)
                row_count += 1
            if row_count == 0:
                break
            step_count += row_count
            yield chunk[:row_count]
        if step_count == 0:
            raise SolverError(f"{self.name}.steps ended without yielding a theta.")
