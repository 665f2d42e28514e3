import pickle
import random
import re
from itertools import islice

import numpy as np
import pytest

import linreg
from linreg import IterativeSolver, Solver, SolverCheckError, check_solver, checks

BUILT_IN = linreg.available_solvers()


def compute_gradient(X, y, theta):
    return (2 / len(y)) * X.T @ (X @ theta - y)


def compute_mae_gradient(X, y, theta):
    return X.T @ np.sign(X @ theta - y) / len(y)


def make_direct(formula):
    class Direct(Solver):
        def solve(self, X, y):
            return formula(X, y)

    return Direct()


def make_descent(gradient_function=compute_gradient, **parameters):
    class Descent(IterativeSolver):
        learning_rate: float = 0.1

        def steps(self, X, y):
            theta = np.zeros(X.shape[1])
            while True:
                theta -= self.learning_rate * gradient_function(X, y, theta)
                yield theta

    return Descent(**parameters)


def make_loop_solver(gradient_function=compute_gradient, **parameters):
    class LoopSolver(Solver):
        lr: float = 0.05
        epochs: int = 1000

        def solve(self, X, y):
            theta = np.zeros(X.shape[1])
            for _ in range(self.epochs):
                theta -= self.lr * gradient_function(X, y, theta)
            return theta

    return LoopSolver(**parameters)


def make_opaque_loop(gradient_function=compute_gradient, **parameters):
    """Return a looping solver that exposes no learning rate or step count."""
    return make_direct(make_loop_solver(gradient_function, **parameters).solve)


def make_sgd(gradient_function=compute_gradient, **parameters):
    class Stochastic(IterativeSolver):
        learning_rate: float = 0.01
        batch_size: int = 1
        seed: int | None = 0

        def steps(self, X, y):
            rng, theta = np.random.default_rng(self.seed), np.zeros(X.shape[1])
            while True:
                order = rng.permutation(len(y))
                for start in range(0, len(y), self.batch_size):
                    rows = order[start : start + self.batch_size]
                    theta = theta - self.learning_rate * gradient_function(X[rows], y[rows], theta)
                yield theta

    return Stochastic(**parameters)


def make_momentum(gradient_function=compute_gradient, **parameters):
    class Momentum(IterativeSolver):
        learning_rate: float = 0.05
        beta: float = 0.9
        averaged: bool = False

        def steps(self, X, y):
            theta = velocity = np.zeros(X.shape[1])
            while True:
                gradient_weight = 1 - self.beta if self.averaged else 1
                velocity = self.beta * velocity + gradient_weight * gradient_function(X, y, theta)
                theta = theta - self.learning_rate * velocity
                yield theta

    return Momentum(**parameters)


def make_random_start(gradient_function=compute_gradient):
    def solve(X, y, alpha=0.1, num_iters=1000):
        theta = np.random.randn(X.shape[1])
        for _ in range(num_iters):
            theta -= alpha * gradient_function(X, y, theta)
        return theta

    return solve


def solve_with_progress(X, y, lr=0.1, epochs=1000):
    theta = np.zeros(X.shape[1])
    for epoch in range(epochs):
        theta -= lr * compute_gradient(X, y, theta)
        if epoch % (epochs // 10) == 0:
            print(epoch)
    return theta


def yield_finite_steps(X, y, max_iter=1e3, tol=2):
    """`max_iter` and `tol` here are unrelated to the `IterativeSolver` parameters."""
    yield from islice(make_descent().steps(X, y), int(max_iter))


def yield_theta_and_cost(X, y):
    for theta in make_descent().steps(X, y):
        yield theta, np.mean((X @ theta - y) ** 2)


def solve_lstsq(X, y):
    return np.linalg.lstsq(X, y)[0]


def make_tolerance_loop(gradient_function=compute_gradient):
    def solve(X, y):
        theta = np.zeros(X.shape[1])
        while np.linalg.norm(step := gradient_function(X, y, theta)) > 1e-9:
            theta = theta - 0.1 * step
        return theta

    return make_direct(solve)


class CoordinateDescent(IterativeSolver):
    def steps(self, X, y):
        theta = np.zeros(X.shape[1])
        while True:
            for j, column in enumerate(X.T):
                theta[j] += column @ (y - X @ theta) / (column @ column)
            yield theta


class ConjugateGradient(IterativeSolver):
    def steps(self, X, y):
        theta = np.zeros(X.shape[1])
        direction = residual = X.T @ y
        for _ in range(X.shape[1]):
            gram_direction = X.T @ (X @ direction)
            step_size = residual @ residual / (direction @ gram_direction)
            theta, previous_residual, residual = (
                theta + step_size * direction,
                residual,
                residual - step_size * gram_direction,
            )
            direction = (
                residual
                + (residual @ residual) / (previous_residual @ previous_residual) * direction
            )
            yield theta


class Adam(IterativeSolver):
    learning_rate: float = 0.05

    def steps(self, X, y):
        theta = mean = square = np.zeros(X.shape[1])
        for t in range(1, self.max_iter + 1):
            grad = compute_gradient(X, y, theta)
            mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad**2
            size = np.sqrt(square / (1 - 0.999**t)) + 1e-8
            theta = theta - self.learning_rate * mean / (1 - 0.9**t) / size
            yield theta


class DecayWithInitialYield(IterativeSolver):
    learning_rate: float = 0.6

    def steps(self, X, y):
        theta = np.zeros(X.shape[1])
        for t in range(1, self.max_iter + 1):
            yield theta
            theta = theta - self.learning_rate / (1 + t**0.25) * compute_gradient(X, y, theta)


class SingleRowSGD(IterativeSolver):
    def steps(self, X, y):
        rng, theta = np.random.default_rng(0), np.zeros(X.shape[1])
        while True:
            row = rng.integers(len(y), size=1)
            theta = theta - 0.01 * compute_gradient(X[row], y[row], theta)
            yield theta


class CustomInit(Solver):
    def __init__(self, cutoff=1e-12):
        self.cutoff = cutoff

    def solve(self, X, y):
        self.inverse_ = np.linalg.pinv(X, self.cutoff)
        return list(self.inverse_ @ y)


CORRECT_SOLVERS = {
    "lstsq": make_direct(solve_lstsq),
    "pinv": make_direct(lambda X, y: np.linalg.pinv(X) @ y),
    "inverse": make_direct(lambda X, y: np.linalg.inv(X.T @ X) @ X.T @ y),
    "jitter": make_direct(
        lambda X, y: np.linalg.solve(X.T @ X + 1e-10 * np.eye(len(X.T)), X.T @ y)
    ),
    "float32": make_direct(lambda X, y: solve_lstsq(X.astype("f4"), y.astype("f4"))),
    "centred": make_direct(lambda X, y: np.append(y.mean(), solve_lstsq(X[:, 1:], y - y.mean()))),
    "own init": CustomInit(),
    "descent": make_descent(),
    "slow descent": make_descent(learning_rate=1e-4),
    "large-rate descent": make_descent(learning_rate=0.4),
    "own loop": make_loop_solver(),
    "hidden loop": make_opaque_loop(lr=0.01),
    "gradient norm criterion": make_tolerance_loop(),
    "random start": make_random_start(),
    "its own max_iter and tol": yield_finite_steps,
    "cannot take a single step": solve_with_progress,
    "summed, with a rate to match": make_descent(
        lambda X, y, t: X.T @ (X @ t - y) * 2 / np.linalg.norm(X, 2) ** 2
    ),
    "coordinate descent": CoordinateDescent(),
    "conjugate gradient": ConjugateGradient(),
    "momentum": make_momentum(),
    "averaged momentum": make_momentum(averaged=True, beta=0.5),
    "oscillating momentum": make_momentum(beta=0.999, learning_rate=0.01),
    "large-rate sgd": make_sgd(learning_rate=0.05),
    "newton": make_descent(lambda X, y, t: np.linalg.solve(X.T @ X, X.T @ (X @ t - y))),
    "adam": Adam(),
    "decay": DecayWithInitialYield(),
    "sgd": make_sgd(),
    "mini-batch": make_sgd(batch_size=16),
    "one row at a time": SingleRowSGD(),
    "long hidden sgd": make_direct(lambda X, y: [*islice(make_sgd().steps(X, y), 200)][-1]),
    "hidden sgd": make_direct(
        lambda X, y: [*zip(range(50), make_sgd().steps(X, y), strict=False)][-1][1]
    ),
}


class WarmStart(IterativeSolver):
    def steps(self, X, y):
        self.theta = getattr(self, "theta", np.zeros(X.shape[1]))
        while True:
            self.theta = self.theta - 0.1 * compute_gradient(X, y, self.theta)
            yield self.theta


class Accumulating(Solver):
    def solve(self, X, y):
        self.A = getattr(self, "A", 0) + X.T @ X
        self.b = getattr(self, "b", 0) + X.T @ y
        return np.linalg.solve(self.A, self.b)


def make_caching_solver():
    cache = {}
    return make_direct(lambda X, y: cache.setdefault(X.shape, solve_lstsq(X, y)))


def center_y_in_place(X, y):
    mean = y.mean()
    y -= mean
    return solve_lstsq(X, y) + mean * (np.arange(len(X.T)) == 0)


def scale_x_in_place(X, y):
    X *= 2
    return 2 * solve_lstsq(X, y)


def make_ridge(penalty):
    return lambda X, y: np.linalg.solve(X.T @ X + penalty * np.eye(len(X.T)), X.T @ y)


class Refined(Solver):
    polish = True

    def solve(self, X, y):
        return make_ridge(5)(X, y)


class ReturningSteps(IterativeSolver):
    def steps(self, X, y):
        return solve_lstsq(X, y)


GRADIENT_DEFECTS = [
    (
        "check_intercept",
        "no intercept",
        lambda X, y, t: np.append(0, compute_gradient(X, y, t)[1:]),
    ),
    ("check_sign", "sign is probably flipped", lambda X, y, t: -compute_gradient(X, y, t)),
    ("check_mean", "1/m is probably missing", lambda X, y, t: compute_gradient(X, y, t) * len(y)),
    ("check_no_penalty", "penalty", lambda X, y, t: compute_gradient(X, y, t) + 0.02 * t),
]
DEFECTIVE_SOLVERS = [
    pytest.param(make_solver(defect), name, expected_message, id=f"{name}-{make_solver.__name__}")
    for name, expected_message, defect in GRADIENT_DEFECTS
    for make_solver in (
        make_descent,
        make_loop_solver,
        make_opaque_loop,
        make_tolerance_loop,
        make_momentum,
        make_sgd,
        make_random_start,
    )
    # Gradient noise masks a small penalty.
    if not (name == "check_no_penalty" and make_solver is make_sgd)
] + [
    (make_direct(lambda X, y: solve_lstsq(X[:, 1:], y)), "check_shape", "no intercept"),
    (make_direct(lambda X, y: solve_lstsq(np.c_[X[:, 0], X], y)), "check_shape", "already has"),
    (make_direct(lambda X, y: solve_lstsq(X, y[:, None])), "check_shape", "one-dimensional"),
    (make_direct(lambda X, y: None), "check_shape", "return or a yield"),
    (make_direct(lambda X, y: X @ y), "check_shape", "ValueError: matmul"),
    (ReturningSteps(), "check_shape", "must yield"),
    (yield_theta_and_cost, "check_shape", "is a tuple"),
    (make_direct(center_y_in_place), "check_input_unchanged", "modified its input y"),
    (make_direct(scale_x_in_place), "check_input_unchanged", "modified its input X"),
    (WarmStart(), "check_no_state", "state between fits"),
    (Accumulating(), "check_no_state", "state between fits"),
    (make_caching_solver(), "check_no_state", "state between fits"),
    (make_direct(lambda X, y: solve_lstsq(X, y - y.mean())), "check_intercept", "no intercept"),
    (
        make_direct(lambda X, y: np.append(1, solve_lstsq(X, y)[1:])),
        "check_intercept",
        "stays at 1 ",
    ),
    (make_direct(lambda X, y: -solve_lstsq(X, y)), "check_sign", "flipped"),
    (make_direct(lambda X, y: np.linalg.solve(X.T @ X / len(y), X.T @ y)), "check_mean", "1/m"),
    (make_direct(lambda X, y: np.linalg.solve(X.T @ X, X.T @ y / len(y))), "check_mean", "1/m"),
    (make_descent(lambda X, y, t: 2 * X.T @ (X @ t - y), learning_rate=1e-3), "check_mean", "1/m"),
    (make_direct(lambda X, y: np.linalg.solve(2 * X.T @ X, X.T @ y)), "check_factor_two", "of 2"),
    (make_direct(make_ridge(1)), "check_no_penalty", "penalty"),
    (make_direct(make_ridge(1e-3)), "check_no_penalty", "penalty"),
    (Refined(), "check_no_penalty", "penalty"),
    (
        make_descent(lambda X, y, t: compute_gradient(X, y, t) + 0.01 * np.sign(t)),
        "check_no_penalty",
        "penalty",
    ),
    (make_direct(lambda X, y: solve_lstsq(X[:-1], y[:-1])), "check_every_row", "last row"),
    (
        make_random_start(lambda X, y, t: compute_gradient(X[1:], y[1:], t)),
        "check_every_row",
        "first row",
    ),
    (make_loop_solver(compute_mae_gradient, lr=0.01, epochs=5000), "check_best_fit", "formula"),
    (make_descent(max_iter=10), "check_not_stopped_early", "stopped early"),
    (make_descent(tol=2), "check_not_stopped_early", "stopped early"),
    (make_loop_solver(epochs=50), "check_not_stopped_early", "stopped early"),
    (make_opaque_loop(epochs=5), "check_not_stopped_early", "stopped early"),
    (make_sgd(max_iter=2), "check_not_stopped_early", "stopped early"),
    (make_descent(learning_rate=0.9), "check_best_fit", "too high"),
    (make_opaque_loop(lr=0.9), "check_best_fit", "the cost is nan"),
    (make_direct(lambda X, y: X.T @ y / (X * X).sum(axis=0)), "check_best_fit", "formula"),
    (make_direct(lambda X, y: solve_lstsq(X, y) * np.nan), "check_best_fit", "the cost is nan"),
    (make_direct(lambda X, y: np.zeros(len(X.T))), "check_best_fit", "formula"),
    (make_sgd(lambda X, y, t: compute_gradient(X, y, t) + 0.2 * t), "check_no_penalty", "penalty"),
]


def get_failed_checks(solver):
    with pytest.raises(SolverCheckError) as exc_info:
        check_solver(solver)
    return re.findall(r"fails (check_\w+)\.", str(exc_info.value))


@pytest.mark.parametrize(("solver", "check", "expected_message"), DEFECTIVE_SOLVERS)
def test_check_solver_single_defect_reports_only_matching_check(solver, check, expected_message):
    assert get_failed_checks(solver) == [check]
    [run_check] = [function for function in checks.CHECKS if function.__name__ == check]
    with pytest.raises(SolverCheckError, match=expected_message):
        run_check(solver)


def center_y_without_intercept(X, y):
    y -= y.mean()
    return solve_lstsq(X, y)


@pytest.mark.parametrize(
    ("solver", "expected_checks"),
    [
        (make_descent(lambda X, y, t: -len(y) * compute_gradient(X, y, t)), "sign mean"),
        (
            make_descent(lambda X, y, t: np.append(0, -compute_gradient(X, y, t)[1:])),
            "intercept sign",
        ),
        (make_random_start(lambda X, y, t: -len(y) * compute_gradient(X, y, t)), "sign mean"),
        (make_direct(center_y_without_intercept), "input_unchanged intercept"),
        (make_direct(lambda X, y: make_ridge(1)(X, y - y.mean())), "intercept no_penalty"),
        (make_direct(lambda X, y: -solve_lstsq(X, y[:, None])), "shape sign"),
        (
            make_loop_solver(lambda X, y, t: compute_gradient(X[1:], y[1:], t), epochs=9),
            "every_row not_stopped_early",
        ),
    ],
)
def test_check_solver_independent_defects_reports_all(solver, expected_checks):
    assert get_failed_checks(solver) == [f"check_{suffix}" for suffix in expected_checks.split()]


@pytest.mark.parametrize(
    "make_solver", [make_descent, make_loop_solver, make_sgd, make_random_start]
)
def test_check_solver_half_cost_convention_passes_with_note(make_solver):
    assert "1/(2m)" in str(check_solver(make_solver(lambda X, y, t: compute_gradient(X, y, t) / 2)))
    assert not check_solver(make_solver()).notes


def test_check_solver_broken_default_solver_fails_against_independent_optimum(monkeypatch):
    qr = type(linreg.get_solver("qr"))
    monkeypatch.setattr(qr, "solve", lambda self, X, y: np.zeros(X.shape[1]))
    assert (
        get_failed_checks("qr") == get_failed_checks(type("Child", (qr,), {})) == ["check_best_fit"]
    )


def test_check_best_fit_refined_solver_requires_rounding_level_error():
    def solve_with_offset(self, X, y):
        return solve_lstsq(X, y) + 1e-3

    check_solver(type("Unrefined", (Solver,), {"solve": solve_with_offset}))
    refined = type("Refined", (Solver,), {"solve": solve_with_offset, "polish": True})
    assert get_failed_checks(refined) == ["check_best_fit"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_check_solver_builtin_with_ridge_passes(name):
    assert "passes" in check_solver(linreg.get_solver(name, ridge=0.5)).title


def test_check_ridge_penalty_applied_twice_fails():
    class DoubleRidge(Solver):
        def solve(self, X, y):
            return make_ridge(len(y) * self.ridge)(X, y)

    assert get_failed_checks(DoubleRidge(ridge=0.5)) == ["check_ridge"]


def make_proximal_class(penalty_scale=1.0, intercept=0.0, jitter=0.0):
    class ProximalGradient(IterativeSolver):
        handles_lasso = True
        max_iter = 2000

        def steps(self, X, y):
            theta = np.zeros(X.shape[1])
            threshold = (
                0.1 * self.lasso * penalty_scale * np.append(intercept, np.ones(len(theta) - 1))
            )
            while True:
                theta = theta - 0.1 * compute_gradient(X, y, theta)
                theta = theta - np.clip(theta, -threshold, threshold)
                yield theta + jitter * self.lasso

    return ProximalGradient


def test_check_lasso_correct_solver_passes_for_any_penalty():
    for solver in (
        make_proximal_class(),
        make_proximal_class()(lasso=0.2),
        make_proximal_class()(lasso=0.2, ridge=0.1),
    ):
        assert "passes" in check_solver(solver).title


@pytest.mark.parametrize(
    ("defect", "expected_message"),
    [
        ({"penalty_scale": 0}, "ignores the penalty"),
        ({"penalty_scale": 2}, "is 2 times"),
        ({"penalty_scale": 0.5}, "is 0.5 times"),
        ({"intercept": 1}, "intercept is shrunk"),
        ({"jitter": 1e-6}, "exactly 0"),
    ],
)
def test_check_lasso_defective_solver_names_defect(defect, expected_message):
    with pytest.raises(SolverCheckError, match=f"fails check_lasso.*{expected_message}"):
        check_solver(make_proximal_class(**defect))


@pytest.mark.parametrize("name", CORRECT_SOLVERS)
def test_check_solver_correct_solver_passes(name):
    assert "passes every check" in str(check_solver(CORRECT_SOLVERS[name]))


@pytest.mark.parametrize("check", checks.CHECKS)
@pytest.mark.parametrize("name", BUILT_IN)
def test_check_builtin_solver_passes(name, check):
    assert check(linreg.get_solver(name)) is None


def test_check_solver_name_class_function_or_file_is_accepted(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy\nsolve = lambda X, y: numpy.linalg.lstsq(X, y)[0]"
    )
    assert "passes" in check_solver(tmp_path / "mine.py").title
    assert check_solver(solve_lstsq).title == "solve_lstsq passes every check"
    assert len(check_solver("qr").rows) == len(check_solver(CustomInit).rows) == len(checks.CHECKS)


def test_check_solver_configured_instance_is_not_modified():
    solver = linreg.get_solver("batch_gd", standardize=False, fit_intercept=False)
    before = dict(vars(solver))
    check_solver(solver)
    assert vars(solver) == before


def test_check_solver_random_solver_is_deterministic_and_restores_rng():
    def solve_randomly(X, y):
        return np.random.rand(X.shape[1]) + random.random()

    def get_failure_message():
        with pytest.raises(SolverCheckError) as exc_info:
            check_solver(solve_randomly)
        return str(exc_info.value)

    before = pickle.dumps((random.getstate(), np.random.get_state()))
    assert get_failure_message() == get_failure_message()
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before


def test_check_solver_non_solver_raises_parameter_error():
    with pytest.raises(linreg.ParameterError, match="not a solver"):
        check_solver(3)
    with pytest.raises(linreg.ParameterError, match="other parameters defaults"):
        checks.check_shape(compute_gradient)


def test_check_solver_class_without_defaults_raises_parameter_error():
    class RequiredParameter(Solver):
        rate: float

    with pytest.raises(linreg.ParameterError, match="default"):
        check_solver(RequiredParameter)


def test_checks_module_check_name_is_callable():
    linreg.checks.check_sign("qr")
    with pytest.raises(linreg.SolverCheckError, match="check_shape"):
        linreg.checks.check_shape(lambda X, y: None)
