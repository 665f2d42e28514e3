"""The solvers' lines, paths and costs for the charts of descent, and a status text for each run."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

import linreg
from linreg import Curvature, Matrix, Vector

# A run has converged once its predictions stay this close to the optimal ones across the chart
# for at least this many steps: gradient noise can pass through the optimum by chance.
CONVERGENCE_TOLERANCE = 0.01
CONVERGENCE_WINDOW = 10
DIVERGENCE_COST_RATIO = 1e6  # relative to the initial cost
MAX_BATCH_COUNT = 1200  # per mini-batch run, so that dragging stays responsive

# Display conventions, which select the axis ranges and the wording of a status.
VISIBLE_COST_RATIO = 3  # the θ axes cover iterates up to this multiple of the initial cost
JITTER_DISTANCE_RATIO = 1.2  # largest over smallest distance within the convergence window
SLOW_DISTANCE_RATIO = 0.7  # final distance over the distance halfway through the run

MIN_ADVICE_GAIN = 2  # advice must lead to convergence, or divide the distance by this
RATE_MARGIN = 0.95  # of the optimal rate, which can lie within a slider's step of the safe rate
NOISY_RATE_MARGIN = 0.25  # the same for mini-batches, whose curvature can exceed the data's


@dataclass
class Settings:
    """The values of the page's controls. The line chart runs from x = 0 to `width`."""

    x: list[float]
    y: list[float]
    width: float
    solvers: list[str]
    rate: float
    batch: int
    decay: bool
    standardize: bool
    steps: int
    controls: list[str]  # the settings that the reader can change, and so may be advised to


class LineProblem:
    """The least-squares problem ŷ = θ₀ + θ₁z, where z is x, optionally standardized."""

    def __init__(self, settings: Settings) -> None:
        self.x, self.y = np.array(settings.x, dtype=float), np.array(settings.y, dtype=float)
        self.x_mean = float(self.x.mean()) if settings.standardize else 0.0
        self.x_std = float(self.x.std()) if settings.standardize else 1.0
        self.X = self.build_design_matrix(self.x)
        self.X_endpoints = self.build_design_matrix(np.array([0, settings.width]))
        self.curvature = Curvature.of(self.X)
        self.optimal_theta = self.fit_theta(linreg.get_solver("qr"))

    def build_design_matrix(self, x: Vector) -> Matrix:
        return np.column_stack([np.ones(len(x)), (x - self.x_mean) / self.x_std])

    def fit_theta(self, solver: linreg.Solver) -> Vector:
        solver.fit(self.X[:, 1], self.y)
        return np.array([solver.intercept_, *solver.coef_])

    def compute_costs(self, path: Matrix) -> Vector:
        costs: Vector = np.mean((path @ self.X.T - self.y) ** 2, axis=1)
        return costs

    def compute_distances(self, path: Matrix) -> Vector:
        """Return max |ŷ − optimal ŷ| over the chart's x range, for each θ in `path`."""
        distances: Vector = np.abs((path - self.optimal_theta) @ self.X_endpoints.T).max(axis=1)
        return distances

    def compute_contours(self, extent: float) -> Matrix:
        """Return ten level sets of the cost, scaled by `extent`: ellipses on the axes of XᵀX."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.X.T @ self.X)
        angles = np.linspace(0, 2 * np.pi, 73)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        unit_ellipse = (circle * np.sqrt(eigenvalues[-1] / eigenvalues)) @ eigenvectors.T
        radii = extent * np.linspace(0.2, 1.35, 10) ** 2
        return np.array([self.optimal_theta + radius * unit_ellipse for radius in radii]).round(3)


def handle_request(request: str) -> str:
    response = build_scene(Settings(**json.loads(request)))
    return json.dumps(response, default=np.ndarray.tolist, allow_nan=False)


def build_scene(settings: Settings) -> dict[str, Any]:
    if len(set(settings.x)) == 1:
        return {"problem": "Every point has the same x, so no slope is better than another."}
    problem = LineProblem(settings)
    runs = {name: run_solver(name, problem, settings) for name in settings.solvers}

    # The axes cover the origin, the optimum, and each path until it diverges.
    initial_cost, best_cost = problem.compute_costs(np.array([[0, 0], problem.optimal_theta]))
    paths = [
        run["theta"][run["cost"] <= VISIBLE_COST_RATIO * initial_cost] for run in runs.values()
    ]
    visible_thetas = np.vstack([[0, 0], problem.optimal_theta, *paths])
    extent = max(np.ptp(visible_thetas, axis=0).max(), 0.1)
    theta_ranges = np.column_stack(
        [visible_thetas.min(axis=0) - extent / 7, visible_thetas.max(axis=0) + extent / 7]
    )
    max_cost = max([initial_cost, 1, *(run["cost"].max() for run in runs.values())])
    log_min_cost, log_max_cost = np.log10([max(best_cost, 1e-6) / 1.1, min(max_cost, 1e9) * 1.1])
    return {
        "runs": runs,
        "best": {"theta": problem.optimal_theta, "cost": best_cost},
        "x_mean": problem.x_mean,
        "x_std": problem.x_std,
        "contours": problem.compute_contours(extent),
        "theta_ranges": theta_ranges,
        "cost_range": [math.floor(log_min_cost), math.ceil(log_max_cost)],
        "safe_rate": round_rate_down(problem.curvature.safe_rate),
        "condition_number": problem.curvature.condition_number,
    }


def run_solver(name: str, problem: LineProblem, settings: Settings) -> dict[str, Any]:
    solver = linreg.get_solver(name)
    if isinstance(solver, linreg.IterativeSolver):
        path, status = trace_descent(name, problem, settings)
    else:
        path, status = np.array([problem.fit_theta(solver)]), "Solves it directly, with no steps."
    return {"theta": path, "cost": problem.compute_costs(path), "status": status}


@np.errstate(all="ignore")  # the path is truncated before any overflow
def compute_path(name: str, problem: LineProblem, settings: Settings) -> Matrix:
    """Return the iterates of the solver `name` from θ = 0, up to any that has diverged."""
    solver, steps = linreg.get_solver(name), settings.steps
    if name == "batch_gd":
        solver.set_params(learning_rate=settings.rate)
    elif name == "minibatch_gd":
        schedule = "decay" if settings.decay else "constant"
        solver.set_params(learning_rate=settings.rate, batch_size=settings.batch, schedule=schedule)
        steps = min(steps, MAX_BATCH_COUNT // math.ceil(len(problem.y) / settings.batch))
    path = np.array([np.zeros(2), *islice(solver.steps(problem.X, problem.y), steps)])
    cost = problem.compute_costs(path)
    diverged_steps = np.flatnonzero(cost > DIVERGENCE_COST_RATIO * cost[0])
    return path[: diverged_steps[0] + 1] if diverged_steps.size else path


def trace_descent(name: str, problem: LineProblem, settings: Settings) -> tuple[Matrix, str]:
    """Return the iterates of the solver `name` up to convergence, and a status text."""
    if not problem.y.any():
        return np.zeros((1, 2)), "Starts on the best line, so it has nowhere to go."
    path, safe_rate = compute_path(name, problem, settings), problem.curvature.safe_rate
    is_noisy = name == "minibatch_gd" and settings.batch < len(problem.y)
    is_fixed_step = name == "batch_gd" or (
        name == "minibatch_gd" and not is_noisy and not settings.decay
    )
    if is_fixed_step and (warning := describe_unstable_rate(settings.rate, safe_rate)):
        return path, warning

    # Above half the safe rate, the steep direction's factor 1 − 2αλ is negative.
    zigzags = is_fixed_step and settings.rate > (0.5 + 1e-9) * safe_rate
    if measure_final_distance(path, problem) <= CONVERGENCE_TOLERANCE:
        is_far = problem.compute_distances(path) > CONVERGENCE_TOLERANCE
        step_count = 1 + max(np.flatnonzero(is_far), default=0)
        verb = "Zigzags, and converges" if zigzags and step_count > 1 else "Converges"
        return path[: step_count + 1], f"{verb} in {step_count} step{'s' * int(step_count > 1)}."
    status = describe_unconverged_run(path, problem, is_noisy, zigzags)
    if status.startswith("Blows up") and settings.rate < safe_rate:
        status += " The safe mark holds only for a batch of all the points."
    return path, f"{status} {find_advice(name, path, problem, settings)}".strip()


def measure_final_distance(path: Matrix, problem: LineProblem) -> float:
    """Return the largest distance from the best line within the convergence window."""
    return float(problem.compute_distances(path[-CONVERGENCE_WINDOW - 1 :]).max())


def describe_unstable_rate(rate: float, safe_rate: float) -> str | None:
    """Describe fixed-step descent at `rate`, or return None if it is below `safe_rate`."""
    advice = f"Lower the learning rate below {round_rate_down(safe_rate):g}."
    if math.isclose(rate, safe_rate):
        return f"Bounces for ever: on the safe mark, each step overshoots just as far. {advice}"
    if rate > safe_rate:
        return f"Diverges: past the safe mark, each step overshoots more than the last. {advice}"
    return None


def describe_unconverged_run(
    path: Matrix, problem: LineProblem, is_noisy: bool, zigzags: bool
) -> str:
    steps, distance = len(path) - 1, problem.compute_distances(path)
    cost, recent_distance = problem.compute_costs(path), distance[-CONVERGENCE_WINDOW - 1 :]
    progress = f"after {steps} steps its line is still {distance[-1]:,.3f} from the best"
    if cost[-1] > DIVERGENCE_COST_RATIO * cost[0]:
        return f"Blows up: by step {steps} the cost has grown a millionfold."
    if cost[-1] > cost[0]:
        return f"Ends worse than it began: {progress}."
    has_cost_risen = is_noisy and (np.diff(cost[-CONVERGENCE_WINDOW - 1 :]) > 0).any()
    if has_cost_risen and recent_distance.max() > JITTER_DISTANCE_RATIO * recent_distance.min():
        return (
            f"Jitters: in the last {CONVERGENCE_WINDOW} of {steps} steps, its line still strays "
            f"up to {recent_distance.max():,.3f} from the best."
        )
    if zigzags:
        return f"Zigzags: {progress}."
    if distance[-1] <= CONVERGENCE_TOLERANCE:
        return f"Only just reaches the best line in {steps} steps."
    is_slow = distance[-1] > SLOW_DISTANCE_RATIO * distance[steps // 2]
    return f"{'Crawls' if is_slow else 'Closes in'}: {progress}."


def find_advice(name: str, path: Matrix, problem: LineProblem, settings: Settings) -> str:
    """Return the first advice that a trial run shows to improve on `path`, or ""."""
    distance = min(measure_final_distance(path, problem), problem.compute_distances(path)[0])
    required_distance = max(distance / MIN_ADVICE_GAIN, CONVERGENCE_TOLERANCE)
    for advice, changes in propose_changes(name, problem, settings):
        changed = replace(settings, **changes)
        if changed == settings or not changes.keys() <= set(settings.controls):
            continue
        changed_problem = LineProblem(changed) if "standardize" in changes else problem
        changed_path = compute_path(name, changed_problem, changed)
        if measure_final_distance(changed_path, changed_problem) <= required_distance:
            return advice
    return ""


def propose_changes(
    name: str, problem: LineProblem, settings: Settings
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (advice, changed settings), single changes first."""
    has_rate = name != "coordinate_descent"
    noise_free = {"batch": len(problem.y), "decay": False}
    if name == "minibatch_gd":
        noise_free_advice = "Use a batch of all the points" + ", with no decay" * settings.decay
        yield f"{noise_free_advice}.", noise_free
    if has_rate:
        margin = NOISY_RATE_MARGIN if name == "minibatch_gd" else RATE_MARGIN
        rate = round_rate_down(margin * problem.curvature.best_rate)
        verb = "Raise" if rate > settings.rate else "Lower"
        yield f"{verb} the learning rate to about {rate:g}.", {"rate": rate}
    yield "Standardize x.", {"standardize": True}
    if has_rate:
        # On standardized x, one full-batch step at the rate 0.5 reaches the optimum.
        one_step = {"standardize": True, "rate": 0.5}
        advice = "Set" if settings.standardize else "Standardize x, and set"
        advice += " the learning rate to about 0.5."
        if name == "batch_gd":
            yield advice, one_step
        else:
            yield f"{advice} {noise_free_advice}.", one_step | noise_free


def round_rate_down(rate: float) -> float:
    """Round `rate` down to three significant digits, so that a stability limit stays stable."""
    decimals = 2 - math.floor(math.log10(rate))
    return round(math.floor(rate * 10.0**decimals + 1e-9) / 10.0**decimals, decimals)
