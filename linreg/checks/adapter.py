"""Wrap a learner's fit in a `Solver`, so that `compare` can run it unchanged."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.checks.diagnosis import Experiment
from linreg.checks.formulas import Sample, make_samples
from linreg.checks.harness import isolate_global_state
from linreg.checks.submission import evaluate_source, follows_solver_protocol
from linreg.errors import SolverError
from linreg.estimators.model import Model
from linreg.estimators.solver import Solver
from linreg.estimators.solver_loading import accepts_data, as_solver, find_solver_definitions
from linreg.estimators.source_loading import LoadedSource
from linreg.inputs.arrays import Matrix, Vector

_REQUIRED_SETTINGS = {
    "rate": 0.05,
    "count": 1000,
    "batch_size": 32,
    "penalty": 0.0,
    "tolerance": 1e-9,
}


def adapt_source(source: LoadedSource) -> list[Solver]:
    """Return the solvers in `source`, or else one for each fit. Raise `SolverError` if none."""
    if solvers := find_solver_definitions(source.definitions):
        return [as_solver(solver) for solver in solvers]
    evaluations = [item for item in evaluate_source(source) if item[0].kind in ("fit", "step")]
    experiments = [experiment for _, _, experiment in evaluations if experiment]
    fits = [experiment for experiment in experiments if experiment.caller.definition.kind == "fit"]
    if not experiments:
        reasons = [*source.errors, *(result.message for _, result, _ in evaluations)]
        raise SolverError(" ".join(["There is no fit to run.", *reasons, "See linreg check."]))
    return [_make_solver(experiment) for experiment in fits or experiments]


def adapt_object(value: Any) -> list[Solver]:
    """Return a solver for each fit of a function, class or instance that is not already one."""
    if isinstance(value, str | os.PathLike | Model) or follows_solver_protocol(value):
        return []
    name = getattr(value, "__name__", type(value).__name__)
    if accepts_data(value):
        with suppress(Exception, SystemExit), isolate_global_state():
            sample = make_samples(3)[0]
            if np.shape(value(sample.A, sample.y.copy())) == sample.theta.shape:
                return []  # It can be run as `solve`.
    try:
        return adapt_source(LoadedSource(definitions={name: value}))
    except SolverError:
        if hasattr(value, "fit"):
            raise
        return []  # `as_solver` runs or rejects it.


def _make_solver(experiment: Experiment) -> Solver:
    """The code keeps its own settings, and gets `_REQUIRED_SETTINGS` where it has none."""
    caller = replace(experiment.caller, iteration_limit=np.inf)
    own_roles = {
        role for role, (_, value) in caller.defaults.items() if type(value) in (int, float)
    }
    settings = {role: value for role, value in _REQUIRED_SETTINGS.items() if role not in own_roles}

    def solve(self: Solver, X: Matrix, y: Vector) -> Any:
        features = X[:, 1:]
        if not self.fit_intercept:
            raise SolverError(f"{self.name} fits an intercept, so the model must have one.")
        if caller.convention.feature_count == 1 < features.shape[1]:
            raise SolverError(
                f"{self.name} takes one feature, and the data has {features.shape[1]}."
            )
        # θ is read from the predictions for the origin and each unit vector.
        basis = np.eye(X.shape[1] + 1, features.shape[1])
        return caller.run(Sample(features, y, np.zeros(X.shape[1]), basis), settings)

    solver: Solver = type(caller.definition.name, (Solver,), {"solve": solve})()
    return solver
