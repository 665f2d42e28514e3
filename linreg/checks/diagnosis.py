"""Compare one caller's numbers with the formulas. A bug is named only if both samples match it."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from linreg.checks.calling import Caller, Settings, UnreadableOutput, find_part
from linreg.checks.formulas import FORMULAS, Formula, Sample, compute_gradient, make_samples
from linreg.checks.report import CORRECT, INCORRECT, NOT_CHECKED
from linreg.checks.roles import COEFFICIENT_ROLES, get_role
from linreg.inputs.arrays import Vector

# Conventions of this checker. Each tolerance is relative to the largest expected value.
_EXACT, _CONVERGED, _STOCHASTIC = 1e-6, 2e-3, 0.04
BASE_SETTINGS = {"penalty": 0.0, "tolerance": 1e-12, "seed": 0}
_SHORT_RUN = {"rate": 0.001, "count": 100}
_LONG_RUNS = [{"rate": 0.2, "count": 200}, {"rate": 0.02, "count": 2000}]
_LOW_NOISE_RUNS = [{"rate": 0.01, "count": 400}, {"rate": 0.001, "count": 20_000}]
_MINI_BATCH = {"batch_size": 4}
_EARLY_RETURN = "A loop stops after one iteration: return is inside it."
_UPDATE_RULE = "θ ← θ − α·(1/m)·Σ(ŷ − y)·x, with x = 1 for the intercept; 2/m is also correct"


@dataclass
class Finding:
    """The outcome under one convention. `settings` and `references` reproduce a failure."""

    status: str
    message: str = ""
    bug: str = ""
    settings: Settings = field(default_factory=dict)
    references: Sequence[Callable[[Sample], Vector]] = ()
    notes: list[str] = field(default_factory=list)
    is_conclusive: bool = False  # Whether no other convention can explain the failure.


def is_close(actual: Vector, expected: Vector, tolerance: float = _EXACT) -> bool:
    """Return whether `actual` equals `expected`, allowing for output rounded to 2 to 5 decimals."""
    expected = np.ravel(expected)
    if actual.shape != expected.shape:
        return False
    is_rounded = any(np.array_equal(actual, expected.round(digits)) for digits in range(2, 6))
    return is_rounded or bool(abs(actual - expected).max() <= tolerance * abs(expected).max())


def simulate_descent(
    gradient: Callable[[Sample], Vector], sample: Sample, start: Vector, rate: float, count: int
) -> Vector:
    """Return θ after `count` steps along `gradient`, which is affine in θ."""
    offset = gradient(replace(sample, theta=0 * start))
    columns = [gradient(replace(sample, theta=unit)) - offset for unit in np.eye(len(start))]
    jacobian, theta = np.transpose(columns), start
    for _ in range(count):
        theta = theta - rate * (jacobian @ theta + offset)
    return theta


@dataclass(eq=False)
class Experiment:
    """Evaluates a definition that returns one value. `allows_sums` accepts a missing 1/m."""

    caller: Caller
    allows_sums: bool = False

    @cached_property
    def samples(self) -> list[Sample]:
        definition = self.caller.definition
        samples = make_samples(self.caller.convention.feature_count)
        is_theta_given = definition.roles & {"y_pred", *COEFFICIENT_ROLES} or definition.is_score
        if definition.kind == "intercept" or not is_theta_given:  # The code fits θ itself.
            return [replace(sample, theta=sample.optimum) for sample in samples]
        return list(samples)

    @cached_property
    def formulas(self) -> list[Formula]:
        """The formulas of the definition's kind, with the correct ones first."""
        kind = str(self.caller.definition.kind)
        return sorted(
            FORMULAS["fit" if kind == "step" else kind], key=lambda entry: bool(entry.bug)
        )

    @cached_property
    def values(self) -> list[Vector]:
        """The result of the shortest run on each sample."""
        return [self.run(sample) for sample in self.samples]

    def run(self, sample: Sample, settings: Settings | None = None) -> Vector:
        return self.caller.run(sample, self.get_settings(sample, settings))

    def get_settings(self, sample: Sample, settings: Settings | None = None) -> Settings:
        is_fitted = self.caller.definition.setup is not None
        return BASE_SETTINGS | (_LONG_RUNS[1] if is_fitted else {}) | {**(settings or {})}

    def match_formula(self, values: Sequence[Vector], tolerance: float) -> Formula | None:
        """Return the first formula that gives `values` on every sample."""
        for formula in self.formulas:
            pairs = zip(values, self.samples, strict=True)
            if all(is_close(value, formula.compute(sample), tolerance) for value, sample in pairs):
                return formula
        return None

    def is_plausible(self) -> bool:
        """Return False if a short run shows that a full evaluation would explain nothing."""
        return True

    def evaluate_results(self) -> Finding:
        formula = self.match_formula(
            self.values, _CONVERGED if self.caller.definition.setup else _EXACT
        )
        if formula and formula.bug == "missing_mean" and self.allows_sums:
            return Finding(CORRECT, "It sums over the rows, as both the cost and the gradient do.")
        if formula and not formula.bug:
            failure = self.check_penalty({}) or self.check_training_rows()
            return failure or Finding(CORRECT, f"It computes {formula.text}.")
        if formula:
            return self.make_failure(formula.text, formula.bug)
        if self.has_return_in_loop:
            return self.make_failure(_EARLY_RETURN, "early_return")
        return self.find_ignored_rows() or self.make_failure()

    def make_failure(
        self, text: str = "", bug: str = "", settings: Settings | None = None
    ) -> Finding:
        message = f"{text or 'The result is wrong.'} The formula is {self.formulas[0].text}."
        references = [formula.compute for formula in self.formulas if not formula.bug]
        return Finding(INCORRECT, message, bug, settings or {}, references)

    @cached_property
    def has_return_in_loop(self) -> bool:
        loops = [
            node for node in self.caller.definition.nodes if isinstance(node, ast.For | ast.While)
        ]
        return any(isinstance(node, ast.Return) for loop in loops for node in loop.body)

    def find_ignored_rows(self, settings: Settings | None = None) -> Finding | None:
        """Change each y in turn, and name the bug if some rows never affect the result."""
        patterns = set()
        for sample in self.samples:
            baseline, pattern = self.run(sample, settings), ""
            for unit in np.eye(sample.m):
                changed = self.run(replace(sample, y=sample.y + 50 * unit), settings)
                pattern += "0" if np.array_equal(changed, baseline) else "1"
            patterns.add(re.sub(r"(.)\1+", r"\1+", pattern) if np.isfinite(baseline).all() else "")
        bugs = {
            "01+": ("The first row does not affect the result: it is skipped.", "skipped_row"),
            "1+0": ("The last row does not affect the result: it is skipped.", "skipped_row"),
            "0+1": ("Only the last row affects the result: nothing is accumulated.", "skipped_row"),
            "10+": ("Only the first row affects the result.", "skipped_row"),
        }
        if self.has_return_in_loop:
            bugs["10+"] = ("Only the first row is used: return is inside the loop.", "early_return")
        is_found = len(patterns) == 1 and patterns <= bugs.keys()
        return self.make_failure(*bugs[patterns.pop()], settings) if is_found else None

    def check_training_rows(self) -> Finding | None:
        """Return a failure if a function that scales test rows also returns wrong training rows."""
        if self.caller.definition.kind != "standardize test":
            return None
        sample = self.samples[0]
        self.run(sample)
        with suppress(UnreadableOutput):
            actual = find_part(self.caller.output, sample.X.size)
            formulas = [formula for formula in FORMULAS["standardize"] if not formula.bug]
            if not any(is_close(actual, formula.compute(sample)) for formula in formulas):
                message = f"The training rows are wrong. The formula is {formulas[0].text}."
                return Finding(INCORRECT, message)
        return None

    def check_penalty(self, settings: Settings) -> Finding | None:
        """Return a failure unless a penalty parameter shrinks the slopes, and only those."""
        if "penalty" not in self.caller.definition.roles:
            return None
        sample, penalized = self.samples[0], {**settings, "penalty": 0.3}
        theta, kind = sample.theta, self.caller.definition.kind

        def compute_penalty(theta: Vector) -> Vector:
            point = replace(sample, theta=theta)
            return self.run(point, penalized) - self.run(point, settings)

        if kind in ("fit", "step"):  # At the optimum, the two gradients cancel.
            theta = self.run(sample, penalized)
            gradient = -compute_gradient(replace(sample, theta=theta))
        elif kind == "gradient":
            gradient = compute_penalty(theta)
        else:
            steps = 0.5 * np.eye(len(theta))
            gradient = np.array(
                [compute_penalty(theta + h)[0] - compute_penalty(theta - h)[0] for h in steps]
            )
        if abs(gradient).max() < 0.005:
            return None  # The parameter has no effect, which leaves least squares.
        for penalized_theta in (np.append(0, theta[1:]), theta):
            basis = np.column_stack([penalized_theta, np.sign(penalized_theta)])  # Ridge, lasso.
            fitted = basis @ np.linalg.pinv(basis) @ gradient
            if is_close(gradient, fitted, 0.05) and gradient @ penalized_theta > 0:
                message = "The penalty is applied to the intercept. Penalize only the slopes."
                return (
                    Finding(INCORRECT, message, "penalized_intercept")
                    if penalized_theta[0]
                    else None
                )
        message = "It is correct with a penalty of 0, but a penalty of 0.3 is not ridge or lasso."
        return Finding(INCORRECT, message, "penalty")


class DescentExperiment(Experiment):
    """Evaluates an iterative fit: by its first steps, and then by where it converges."""

    @cached_property
    def is_tunable(self) -> bool:
        definition = self.caller.definition
        has_count = (
            "count" in definition.roles or definition.kind == "step" or definition.is_step_method
        )
        return "rate" in definition.roles and (has_count or definition.has_node(ast.Yield))

    def get_settings(self, sample: Sample, settings: Settings | None = None) -> Settings:
        run = _SHORT_RUN if self.is_tunable else {"rate": 0.02, "count": 100}
        return BASE_SETTINGS | run | {"batch_size": sample.m} | {**(settings or {})}

    def find_start(self, sample: Sample) -> Vector:
        """Return the initial θ, from a run whose steps are too small to change it."""
        return self.run(sample, {"rate": 1e-300})

    @cached_property
    def starts(self) -> list[Vector]:
        return [self.find_start(sample) for sample in self.samples]

    @cached_property
    def is_order_dependent(self) -> bool:
        reversed_sample = self.samples[0].select_rows(slice(None, None, -1))
        return not is_close(self.run(reversed_sample), self.values[0])

    def match_steps(self, scale: float = 0, tolerance: float = _EXACT) -> Formula | None:
        """Return the gradient formula that explains the short run. `scale` = 1 is for SGD."""
        for formula in sorted(FORMULAS["gradient"], key=lambda entry: bool(entry.bug)):
            for sample, start, value in zip(self.samples, self.starts, self.values, strict=True):
                rate, count = _SHORT_RUN["rate"] * sample.m**scale, int(_SHORT_RUN["count"])
                expected = simulate_descent(formula.compute, sample, start, rate, count)
                if not is_close(value - start, expected - start, tolerance):
                    break
            else:
                return formula
        return None

    def is_plausible(self) -> bool:
        if self.is_tunable and self.match_steps():
            return True
        sample = self.samples[0]
        return is_close(self.run(sample, {"rate": 0.02, "count": 300}), sample.optimum, 0.25)

    def evaluate_results(self) -> Finding:
        formula = self.match_steps() if self.is_tunable else None
        is_summed = bool(formula and formula.bug == "missing_mean" and self.allows_sums)
        if formula and formula.bug == "intercept_not_updated" and self.has_unused_intercept():
            text = "The prediction leaves out the intercept."
            return replace(self.make_step_failure(text, "no_intercept"), is_conclusive=True)
        if formula and formula.bug and not is_summed:
            return self.make_step_failure(formula.text, formula.bug)
        is_stochastic = not formula and self.is_order_dependent
        if is_stochastic and (finding := self.find_ignored_rows({"count": 200})):
            return replace(finding, settings=_LONG_RUNS[1])
        settings = (
            self.find_stochastic_settings() if is_stochastic else self.find_settings(self.samples)
        )
        if settings is None:
            return self.diagnose_failure(is_stochastic, has_correct_steps=bool(formula))
        if "batch_size" in self.caller.definition.roles and not self.find_stochastic_settings(
            _MINI_BATCH
        ):
            text = "It is correct when a batch has every row, but not with batches of 4 rows."
            return self.make_failure(text, settings=_LONG_RUNS[1] | _MINI_BATCH)
        if not (formula or is_stochastic or self.allows_sums) and self.is_tunable:
            sample, start = self.samples[0], self.starts[0]
            doubled = self.run(sample.select_rows(np.tile(np.arange(sample.m), 2)))
            if not is_close(doubled - start, self.values[0] - start, 0.01):
                text = "Repeating every row changes the step, so the gradient is not a mean."
                return self.make_step_failure(text, "missing_mean")
        if not is_stochastic and (finding := self.check_penalty(settings)):
            return finding
        message = "It converges to the least-squares fit."
        if formula and not is_summed:
            message += f" Each step follows the gradient {formula.text.partition(',')[0]}."
        notes = self.describe_defaults(settings)
        if is_summed:
            notes.append(
                "Its gradient is a sum over the rows, not a mean, so more rows need a lower "
                "learning rate."
            )
        if self.is_tunable and not formula and self.has_sequential_updates():
            notes.append(
                "It updates one coefficient at a time, using the new value of the previous one. "
                "That converges, but gradient descent computes the whole gradient first."
            )
        return Finding(CORRECT, message, settings=settings, notes=notes)

    def find_settings(
        self,
        samples: Sequence[Sample],
        runs: Sequence[Settings] = (),
        tolerance: float = _CONVERGED,
    ) -> Settings | None:
        """Return the first of `runs` that reaches the optimum of every sample."""
        has_fixed_rate = "rate" not in self.caller.definition.roles
        for run in runs or [*_LONG_RUNS, *([{"count": 20_000}] if has_fixed_rate else [])]:
            if all(is_close(self.run(s, run), s.optimum, tolerance) for s in samples):
                return run
        return None

    def find_stochastic_settings(self, batch: Settings | None = None) -> Settings | None:
        """SGD must solve noiseless data exactly, and come close on noisy data at a low rate."""
        noiseless = [replace(sample, y=sample.A @ sample.optimum) for sample in self.samples]
        runs = [{**run, **(batch or {})} for run in [_LOW_NOISE_RUNS[0], *_LONG_RUNS[::-1]]]
        if not self.find_settings(noiseless, runs):
            return None
        runs = [
            {**run, **(batch or {})}
            for run in [_LOW_NOISE_RUNS[0], *_LONG_RUNS, _LOW_NOISE_RUNS[1]]
        ]
        return self.find_settings(self.samples, runs, _STOCHASTIC)

    def diagnose_failure(self, is_stochastic: bool, has_correct_steps: bool) -> Finding:
        """Explain why the descent does not reach the optimum, if the numbers allow."""
        run, sample = _LONG_RUNS[1], self.samples[0]
        results = [self.run(sample, run) for sample in self.samples]
        if (
            self.is_tunable
            and self.has_return_in_loop
            and is_close(self.values[0], self.run(sample, {"count": 200}))
        ):
            return self.make_failure(_EARLY_RETURN, "early_return", run)
        if self.has_integer_slopes():
            text = "Each update is truncated to an integer, as in an integer array. Use floats."
            return self.make_failure(text, "integer_truncation", _LONG_RUNS[0])
        formula = (
            self.match_steps(scale=1, tolerance=0.03) if is_stochastic and self.is_tunable else None
        )
        if not (formula and formula.bug) or "mean" in formula.bug:
            formula = self.match_formula(results, _CONVERGED)
        if formula and formula.bug:
            return self.make_failure(formula.text, formula.bug, run)
        if is_stochastic and self.has_mismatched_rows():
            text = "Rows of X are paired with other rows' y. Shuffle both with one permutation."
            return self.make_failure(text, "shuffled_apart", run)
        errors = [
            abs(theta - sample.optimum).max()
            for theta in (self.run(sample, run | {"count": 500}), results[0])
        ]
        is_unfinished = errors[1] < 0.9 * errors[0] or (has_correct_steps and errors[1] < 0.2)
        if is_unfinished or not self.is_tunable:
            message = (
                f"It ends {errors[1]:.2g} away from the least-squares coefficients, which may be "
                "due to its settings. Make its learning rate, iteration count and tolerance "
                "parameters, so that the checker can set them."
            )
            return Finding(NOT_CHECKED, message)
        return self.make_failure("It does not converge to the least-squares fit.", settings=run)

    def has_unused_intercept(self) -> bool:
        """Return whether the model stores a nonzero intercept, while its predictions have none."""
        intercept = self.run(self.samples[0])[0]
        attributes = getattr(self.caller.model, "__dict__", {})
        stored = [value for name, value in attributes.items() if get_role(name) == "intercept"]
        return bool(abs(intercept) < 1e-9 and any(np.any(value) for value in stored))

    def has_integer_slopes(self) -> bool:
        """Return whether the slopes move, but only to integers. A large y makes the steps large."""
        for sample, start in zip(self.samples, self.starts, strict=True):
            slopes = self.run(replace(sample, y=37.3 * sample.y), _LONG_RUNS[0])[1:]
            has_moved = 0.5 < abs(slopes).max() < 1e6 and not is_close(slopes, start[1:])
            if not (has_moved and abs(slopes - slopes.round()).max() < 1e-8):
                return False
        return True

    def has_mismatched_rows(self) -> bool:
        """Return whether it shuffles, and is exact only for a constant y, which has no order."""
        if not re.search("shuffle|permutation", self.caller.definition.text):
            return False
        constant = [replace(sample, y=np.full(sample.m, 3.0)) for sample in self.samples]
        noiseless = [replace(sample, y=sample.A @ sample.optimum) for sample in self.samples]
        is_far = not self.find_settings(noiseless, _LONG_RUNS[1:], tolerance=0.2)
        is_reordered = not any(
            is_close(self.caller.run(s, self.get_settings(s), seed=1), value)
            for s, value in zip(self.samples, self.values, strict=True)
        )
        has_slopes = abs(self.run(noiseless[0], _LONG_RUNS[1])[1:]).max() > 1e-6
        return bool(
            is_far and is_reordered and has_slopes and self.find_settings(constant, _LONG_RUNS[1:])
        )

    def has_sequential_updates(self) -> bool:
        """Return whether the short run updates the coefficients in turn (Gauss–Seidel)."""
        sample, indices = self.samples[0], list(range(len(self.starts[0])))
        orders = [[[j] for j in indices], [indices[1:], [0]], [[0], indices[1:]]]
        for order in orders:
            for scale in (1, 2):
                theta = self.starts[0].copy()
                for block in order * int(_SHORT_RUN["count"]):
                    gradient = compute_gradient(replace(sample, theta=theta))
                    theta[block] -= _SHORT_RUN["rate"] * scale * gradient[block]
                if is_close(self.values[0], theta, 1e-9):
                    return True
        return False

    def describe_defaults(self, settings: Settings) -> list[str]:
        """Return a note if the code's own learning rate and iteration count miss the optimum."""
        defaults = {
            role: (name, value)
            for role, (name, value) in self.caller.defaults.items()
            if role in ("rate", "count") and type(value) in (int, float)
        }
        own_settings = {**settings} | {role: value for role, (_, value) in defaults.items()}
        if not defaults or own_settings["count"] > 5000:
            return []
        if is_close(self.run(self.samples[0], own_settings), self.samples[0].optimum, _STOCHASTIC):
            return []
        own_text = " and ".join(f"{name}={value:g}" for name, value in defaults.values())
        rate = f"a learning rate of {settings['rate']:g} and " if self.is_tunable else ""
        return [
            f"With its own {own_text}, it does not reach the optimum of the checker's data. It "
            f"does with {rate}{settings['count']:,} iterations."
        ]

    def make_step_failure(self, text: str, bug: str) -> Finding:
        """Return a failure whose example is two steps from the code's own initial θ."""

        def make_reference(rate: float) -> Callable[[Sample], Vector]:
            return lambda s: simulate_descent(compute_gradient, s, self.find_start(s), rate, 2)

        message, references = (
            f"{text} The update is {_UPDATE_RULE}.",
            [*map(make_reference, (0.1, 0.2))],
        )
        return Finding(INCORRECT, message, bug, {"rate": 0.1, "count": 2}, references)
