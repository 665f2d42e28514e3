"""Solvers in students' styles: no solution is replaced, and no correct one is rejected."""

import numpy as np
import pytest
from samples import make_regression

import linreg
from linreg_solvers.batch_gd import BatchGD
from linreg_solvers.qr import QR

X, y = make_regression(200)


def test_subclass_inherits_flags_and_keeps_its_solution():
    class PenalizedSolver(QR):
        def solve(self, X, y):
            return np.linalg.solve(X.T @ X + len(X) * np.eye(X.shape[1]), X.T @ y)

    class UnrefinedSolver(PenalizedSolver):
        polish = False

    assert (PenalizedSolver.polish, PenalizedSolver.needs_rows) == (True, False)
    with pytest.raises(linreg.SolverError, match="polish = False"):
        PenalizedSolver().fit(X, y)
    with pytest.warns(linreg.ConvergenceWarning, match="not the best fit.*ridge="):
        model = UnrefinedSolver().fit(X, y)
    assert model.intercept_ + X.mean(axis=0) @ model.coef_ == pytest.approx(y.mean() / 2)
    for method in (model.inference, lambda: model.predict_interval(X)):
        with pytest.raises(linreg.NotConvergedError):
            method()


def test_momentum_above_safe_rate_converges():
    class MomentumGD(BatchGD):
        def steps(self, X, y):
            theta = velocity = np.zeros(X.shape[1])
            while True:
                velocity = 0.9 * velocity + 0.1 * (2 / len(y)) * X.T @ (X @ theta - y)
                theta = theta - self.learning_rate * velocity
                yield theta

    model = MomentumGD(learning_rate=1.5).fit(X, y)
    assert model.converged_
    assert model.safe_rate_ < 1.5


def test_parameter_default_without_annotation_is_overridden():
    class SevenStepGD(BatchGD):
        learning_rate = 0.001
        max_iter = 7
        tol = 0

    assert SevenStepGD().fit(X, y).n_iter_ == 7
    assert SevenStepGD(learning_rate="auto").fit(X, y).n_iter_ == 7
    assert SevenStepGD().learning_rate == 0.001
    with pytest.raises(linreg.ParameterError, match="only keyword arguments"):
        SevenStepGD(0.01)


def test_get_params_renamed_attribute_raises_parameter_error():
    class RenamedParameter(linreg.IterativeSolver):
        def __init__(self, learning_rate=0.1):
            self.lr, self.name = learning_rate, "renamed"

        def steps(self, X, y):
            return BatchGD(learning_rate=self.lr).steps(X, y)

    assert linreg.compare(X, y, [RenamedParameter()])["renamed"].distance < 1e-9
    with pytest.raises(linreg.ParameterError, match=r"Add self\.learning_rate = learning_rate"):
        linreg.check_solver(RenamedParameter())


def test_line_search_stagnation_counts_as_convergence():
    class Backtracking(linreg.IterativeSolver):
        max_iter = 5_000

        def steps(self, X, y):
            theta = np.zeros(X.shape[1])
            while True:
                step, cost = (2 / len(y)) * X.T @ (X @ theta - y), np.mean((X @ theta - y) ** 2)
                candidates = (theta - step / 2**k for k in range(30))
                theta = next((t for t in candidates if np.mean((X @ t - y) ** 2) < cost), theta)
                yield theta

    model = Backtracking().fit(X, y)
    assert model.converged_
    assert model.coef_ == pytest.approx(QR().fit(X, y).coef_, rel=1e-6)


def test_convergence_warning_noisy_descent_suggests_lower_rate():
    parameters = {"batch_size": 1, "learning_rate": 0.05, "schedule": "constant", "max_iter": 50}
    with pytest.warns(linreg.ConvergenceWarning, match="lower or decaying learning_rate"):
        linreg.get_solver("minibatch_gd", **parameters).fit(X, y)


def test_check_solver_row_order_dependence_is_diagnosed():
    class RowIndexWeighted(linreg.Solver):
        def solve(self, X, y):
            weights = np.arange(1, len(y) + 1) ** 2
            return np.linalg.lstsq(X * weights[:, None], y * weights)[0]

    class PenalizedSGD(linreg.IterativeSolver):
        max_iter = 300

        def steps(self, X, y):
            theta, rng = np.zeros(X.shape[1]), np.random.default_rng(0)
            while True:
                for rows in np.array_split(rng.permutation(len(y)), 4):
                    gradient = (2 / len(rows)) * X[rows].T @ (X[rows] @ theta - y[rows])
                    theta = theta - 0.05 * (gradient + 0.01 * theta)
                yield theta

    with pytest.raises(linreg.SolverCheckError, match="is possible"):
        linreg.check_solver(RowIndexWeighted())
    with pytest.raises(linreg.SolverCheckError, match="penalty"):
        linreg.check_solver(PenalizedSGD())


def test_monitor_constant_step_length_is_not_stopped_early():
    class Clipped(linreg.IterativeSolver):
        def steps(self, X, y):
            theta = np.zeros(X.shape[1])
            while True:
                theta = theta - 0.1 * np.clip((2 / len(y)) * X.T @ (X @ theta - y), -1, 1)
                yield theta

    X, y = make_regression(9_000)
    assert Clipped(max_iter=5_000).fit(X, y + 300).converged_


def test_plugin_private_methods_do_not_override_fit_stages():
    class WithPrivateMethods(linreg.Solver):
        def solve(self, X, y):
            return self._solve(self._compute_gram(X), X.T @ y)

        def _compute_gram(self, X):
            return X.T @ X

        def _solve(self, A, b):
            return np.linalg.solve(A, b)

    assert WithPrivateMethods().fit(X, y).coef_ == pytest.approx(QR().fit(X, y).coef_)


def test_verification_penalty_on_ill_conditioned_x_warns():
    class PenalizedSolver(linreg.Solver):
        def solve(self, X, y):
            return np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ y)

    x = np.linspace(0, 1, 50)
    with pytest.warns(linreg.ConvergenceWarning, match="not the best fit"):
        PenalizedSolver().fit(x[:, None] ** np.arange(1, 11), np.sin(6 * x))
