"""The core refines or rejects a solver's solution, and never replaces it."""

import numpy as np
import pytest
from exact_reference import compute_exact_fit, count_correct_digits, get_coefficients
from samples import ALL_SOLVERS, DIRECT_SOLVERS, SUMMARY_SOLVERS, make_regression

import linreg
from linreg_solvers.list_least_squares import fit_line
from linreg_solvers.qr import QR

X, y = make_regression(200)


def build_standardized_design(X):
    return np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("condition", [3, 1e4, 1e9])
@pytest.mark.parametrize("rows", [40, 12_000])
@pytest.mark.parametrize(
    "perturb",
    [np.zeros_like, np.negative, np.flip, lambda theta: theta * [1.001, 1, 1, 1]],
    ids=["zeros", "sign", "order", "intercept"],
)
def test_refinement_rejects_incorrect_solution(monkeypatch, perturb, rows, condition, standardize):
    solve = QR.solve
    monkeypatch.setattr(QR, "solve", lambda self, X, y: perturb(solve(self, X, y)))
    data = make_regression(rows, condition=condition, noise=0.5 / condition)
    for fit in (lambda m: m.fit(*data), lambda m: m.fit_summary(linreg.Summary.of(*data))):
        with pytest.raises(linreg.SolverError, match="than rounding explains"):
            fit(QR(standardize=standardize))


def test_refinement_corrects_rounding_of_unstable_solver():
    class Inverting(linreg.Solver):
        polish = True

        def solve(self, X, y):
            return np.linalg.inv(X.T @ X) @ X.T @ y

    data = make_regression(condition=1e3)
    assert (
        count_correct_digits(get_coefficients(Inverting().fit(*data)), compute_exact_fit(*data))
        > 14.5
    )


def test_fit_incorrect_unrefined_solution_is_kept_with_warning(tmp_path):
    class Halved(linreg.Solver):
        def solve(self, X, y):
            return np.linalg.lstsq(X, y)[0] * [1, 0.5, 0.5, 0.5]

    with pytest.warns(linreg.ConvergenceWarning, match="not the best fit"):
        model = Halved().fit(X, y)
    assert model.coef_ == pytest.approx(QR().fit(X, y).coef_ / 2)
    model.save(tmp_path / "model.json")
    for candidate in (model, linreg.load(tmp_path / "model.json")):
        with pytest.raises(linreg.NotConvergedError):
            candidate.inference()


@pytest.mark.parametrize("name", DIRECT_SOLVERS)
def test_direct_solver_matches_exact_solution(name):
    assert (
        count_correct_digits(
            get_coefficients(linreg.get_solver(name).fit(X, y)), compute_exact_fit(X, y)
        )
        > 12
    )


@pytest.mark.parametrize("name", ALL_SOLVERS)
def test_partial_fit_exists_only_on_summary_solvers(name):
    assert hasattr(linreg.get_solver(name), "partial_fit") == (name in SUMMARY_SOLVERS)


@pytest.mark.parametrize("condition", [1.5, 30])
def test_batch_gd_steps_match_derivation(condition):
    X, y = make_regression(200, condition=condition)
    Z = build_standardized_design(X)
    min_eigenvalue, *_, max_eigenvalue = np.linalg.eigvalsh(Z.T @ Z / 200)
    alpha = min(1 / (min_eigenvalue + max_eigenvalue), 0.95 / max_eigenvalue)
    thetas = linreg.get_solver("batch_gd", max_iter=5, tol=0).fit(X, y).history_.theta
    assert not thetas[0].any()
    assert thetas[1:] == pytest.approx(thetas[:-1] - alpha / 100 * (thetas[:-1] @ Z.T - y) @ Z)


def test_coordinate_descent_steps_match_derivation():
    Z, theta = build_standardized_design(X), np.zeros(4)
    model = linreg.get_solver("coordinate_descent", lasso=1.0, max_iter=3, tol=0).fit(X, y)
    for recorded in model.history_.theta[1:]:
        for j in range(4):
            theta[j] = 0
            rho = Z[:, j] @ (y - Z @ theta) / 200
            theta[j] = np.sign(rho) * max(abs(rho) - 0.5, 0) if j else rho
        assert recorded == pytest.approx(theta)


@pytest.mark.parametrize(
    ("rows", "condition", "batch_size"), [(200, 9, 32), (2_080, 1, 65), (20, 3, 20)]
)
def test_minibatch_steps_match_derivation(rows, condition, batch_size):
    X, y = make_regression(rows, condition=condition, noise=3)
    Z, theta, rng = build_standardized_design(X), np.zeros(4), np.random.default_rng(0)
    min_eigenvalue, *_, max_eigenvalue = np.linalg.eigvalsh(Z.T @ Z / rows)
    initial_rate = 0.5 / (max_eigenvalue + (Z**2).sum(axis=1).max() / batch_size)
    decay = 4 * min(1, initial_rate * min_eigenvalue * rows / batch_size)
    history = linreg.get_solver("minibatch_gd", max_iter=30, tol=0).fit(X, y).history_
    for epoch in range(1, 31):
        alpha = initial_rate / (1 + decay * (np.diff(history.cost[1:epoch]) > 0).sum())
        for batch in np.split(rng.permutation(rows), range(batch_size, rows, batch_size)):
            theta = theta - alpha * 2 / batch_size * Z[batch].T @ (Z[batch] @ theta - y[batch])
        assert history.theta[epoch] == pytest.approx(theta)


def test_fit_line_matches_list_solver():
    model = linreg.get_solver("list_least_squares").fit(X[:, 0], y)
    assert fit_line(X[:, 0], y) == pytest.approx((model.coef_[0], model.intercept_))


def test_minibatch_defaults_stop_within_hundredth_percent_of_minimum_cost():
    model = linreg.get_solver("minibatch_gd").fit(X, y)
    assert 1 < model.history_.cost[-1] / QR().fit(X, y).metrics(X, y).mse <= 1.0001
    assert (model.max_iter, model.random_state) == (100_000, 0)
