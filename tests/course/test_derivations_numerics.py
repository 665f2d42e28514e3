"""The identities that lessons 7 to 11 derive, checked on numbers and against the library."""

import math
import runpy
from fractions import Fraction
from itertools import islice, product

import numpy as np
import pytest
from exact_reference import compute_exact_fit, count_correct_digits
from numpy.linalg import inv, norm
from numpy.testing import assert_allclose

import linreg
from linreg.datasets import synthetic


def make_problem(kappa=5, row_count=40, feature_count=3, seed=0):
    X, y = synthetic(row_count, feature_count, kappa, random_state=seed)
    return np.column_stack([np.ones(row_count), X]), y


def solve(X, y, name="qr"):
    return linreg.get_solver(name).solve(X, y)


def enumerate_noise_vectors(row_count):
    """Return all ±1 vectors. A mean over them is an exact expectation for white noise, σ = 1."""
    return np.array(list(product([-1.0, 1.0], repeat=row_count)))


# Lesson 7


def test_perturbation_worst_case_grows_by_kappa_or_kappa_squared():
    X, _ = make_problem(kappa=100)
    max_singular_vector, *_, min_singular_vector = np.linalg.svd(X).Vh
    kappa = linreg.Curvature.of(X).condition_number
    # The worst case: θ and Δθ are the singular vectors at opposite ends, both of norm 1.
    y, perturbation = X @ max_singular_vector, X @ min_singular_vector
    assert norm(solve(X, perturbation)) / norm(solve(X, y)) == pytest.approx(
        kappa * norm(perturbation) / norm(y)
    )
    assert kappa**2 * norm(X.T @ perturbation) / norm(X.T @ y) == pytest.approx(1)
    for other in np.random.default_rng(0).normal(size=(20, len(y))):
        assert norm(solve(X, other)) <= kappa * norm(other) / norm(y)


def test_r_factor_of_augmented_matrix_determines_fit():
    X, y = make_problem()
    Q, R = np.linalg.qr(X)
    theta, augmented_R = solve(X, y), np.linalg.qr(np.column_stack([X, y]), mode="r")
    assert_allclose(R @ theta, Q.T @ y)
    assert_allclose(augmented_R[:-1, -1], Q.T @ y)
    assert abs(augmented_R[-1, -1]) == pytest.approx(norm(y - X @ theta))
    assert np.linalg.cond(R) == pytest.approx(np.linalg.cond(X))


@pytest.mark.parametrize("power", [2, 4, 6])
@pytest.mark.parametrize(
    ("name", "digits_per_decade"), [("normal_equation", 2), ("qr", 1), ("list_least_squares", 1)]
)
def test_direct_solver_ill_conditioned_loses_predicted_digits(name, digits_per_decade, power):
    problems = [make_problem(10.0**power, seed=seed) for seed in range(5)]
    correct_digits = [
        count_correct_digits(solve(X, y, name), compute_exact_fit(X, y, intercept=False))
        for X, y in problems
    ]
    assert np.median(correct_digits) == pytest.approx(16 - digits_per_decade * power, abs=1.5)


def test_iterative_refinement_only_with_exact_residuals_recovers_digits():
    X, y = make_problem(kappa=1e7)
    R, exact_theta = np.linalg.qr(X, mode="r"), compute_exact_fit(X, y, intercept=False)

    def count_refined_digits(convert):
        theta = solve(X, y)
        for _ in range(3):
            normal_residual = (convert(X).T @ (convert(y) - convert(X) @ convert(theta))).astype(
                float
            )
            theta = theta + np.linalg.solve(R, np.linalg.solve(R.T, normal_residual))
        return count_correct_digits(theta, exact_theta)

    assert count_refined_digits(np.array) < 12
    assert count_refined_digits(np.vectorize(Fraction, otypes=[object])) > 14.5


# Lesson 8


def test_expected_mse_training_and_test_differ_by_derived_optimism():
    X, _ = make_problem(row_count=6, feature_count=2)
    (m, p), noises = X.shape, enumerate_noise_vectors(6)
    ys = X @ [1, 2, 3] + noises
    fitted = np.array([X @ solve(X, y) for y in ys])
    assert np.mean((ys - fitted) ** 2) == pytest.approx(1 - p / m)
    assert np.mean((ys[:, None] - fitted) ** 2) == pytest.approx(1 + p / m)


def test_coefficient_variance_equal_or_unequal_noise_matches_formula():
    X, _ = make_problem(row_count=7, feature_count=2)
    W, sigma = inv(X.T @ X) @ X.T, np.arange(1, 8)
    equal, unequal = ([solve(X, s * e) for e in enumerate_noise_vectors(7)] for s in (1, sigma))
    assert_allclose(np.var(equal, axis=0), np.diag(inv(X.T @ X)))
    assert_allclose(np.var(unequal, axis=0), W**2 @ sigma**2)


def test_inference_classical_and_hc3_match_derived_formulas():
    X, y = make_problem()
    X[:, 1:] = 3 * X[:, 1:] + 10
    (m, p), W = X.shape, inv(X.T @ X) @ X.T
    r, h = y - X @ W @ y, np.diag(X @ W)
    s = norm(r) / math.sqrt(m - p)
    model = linreg.get_solver().fit(X[:, 1:], y)
    table = model.inference()
    assert_allclose(table.standard_errors, s * norm(W, axis=1))
    assert table.adjusted_r2 == pytest.approx(1 - s**2 / np.var(y, ddof=1))
    robust = model.inference(X[:, 1:], y, errors="hc3")
    assert_allclose(robust.standard_errors**2, W**2 @ (r / (1 - h)) ** 2)
    t = np.ptp(table.confidence_intervals[0]) / (2 * table.standard_errors[0])
    for kind, variance in [("confidence", h), ("prediction", 1 + h)]:
        widths = np.ptp(model.predict_interval(X[:, 1:], kind), axis=1)
        assert_allclose(widths, 2 * t * s * np.sqrt(variance))


def test_loo_residual_any_row_matches_leverage_formula():
    X, y = make_problem(row_count=12)
    r, h = y - X @ solve(X, y), np.diag(X @ inv(X.T @ X) @ X.T)
    loo_residuals = [y[i] - X[i] @ solve(np.delete(X, i, 0), np.delete(y, i)) for i in range(12)]
    assert_allclose(loo_residuals, r / (1 - h))


# Lesson 9


def test_batch_gd_at_best_rate_gains_digit_in_predicted_steps():
    X, y = make_problem(kappa=10)
    best, factor = solve(X, y), 1 - 2 / (10**2 + 1)
    solver = linreg.get_solver("batch_gd", learning_rate=linreg.Curvature.of(X).best_rate)
    errors = [norm(theta - best) for theta in islice(solver.steps(X, y), 316)]
    assert errors[201] / errors[200] == pytest.approx(factor)
    assert errors[315] / errors[200] == pytest.approx(0.1, rel=0.01)


# Lesson 10


def test_summary_and_pseudo_observations_any_theta_reproduce_cost():
    X, y = synthetic(50, 3, 5)
    X = X + 4
    summary = linreg.Summary.of(X, y)
    deviations = math.sqrt(4 / 50) * summary.R
    pseudo_observations = np.vstack([summary.mean + deviations, summary.mean - deviations])
    assert_allclose(np.column_stack(summary.equivalent_rows()), pseudo_observations)
    for intercept, *slopes in np.random.default_rng(0).normal(size=(5, 4)):
        v, cost = np.append(slopes, -1), np.mean((intercept + X @ slopes - y) ** 2)
        error_at_mean = intercept + summary.mean @ v
        assert error_at_mean**2 + norm(summary.R @ v) ** 2 / 50 == pytest.approx(cost)
        assert np.mean((intercept + pseudo_observations @ v) ** 2) == pytest.approx(cost)


def test_summary_addition_different_means_adds_between_group_scatter():
    X, y = synthetic(50, 3, 5)
    X[:10] += 3
    A, B = linreg.Summary.of(X[:10], y[:10]), linreg.Summary.of(X[10:], y[10:])
    table, mean_difference = np.column_stack([X, y]), B.mean - A.mean
    stacked = np.vstack([A.R, B.R, math.sqrt(10 * 40 / 50) * mean_difference])
    assert_allclose(A.mean + 40 / 50 * mean_difference, table.mean(axis=0))
    for factor in (stacked, (A + B).R):
        assert_allclose(factor.T @ factor, 50 * np.cov(table.T, bias=True))


# Lesson 11


def test_momentum_default_settings_contract_by_sqrt_beta(pytestconfig):
    plugin = runpy.run_path(str(pytestconfig.rootpath / "docs/momentum-plugin/linreg_momentum.py"))
    X, y = make_problem(kappa=10, feature_count=5)
    lambdas, directions = np.linalg.eigh(X.T @ X / len(X))
    alpha, beta = 1 / (2 * lambdas[-1]), (1 - 1 / 10) ** 2
    c = 1 + beta - 2 * alpha * lambdas
    e = (np.array(list(islice(plugin["Momentum"]().steps(X, y), 30))) - solve(X, y)) @ directions
    assert_allclose(e[2:], c * e[1:-1] - beta * e[:-2], atol=1e-10)
    assert_allclose([abs(np.roots([1, -c_j, beta])) for c_j in c], math.sqrt(beta), rtol=1e-6)


def test_momentum_optimal_settings_give_double_roots():
    lambdas, root = np.array([0.02, 2.0]), (10 - 1) / (10 + 1)
    alpha = (1 + root) ** 2 / (2 * lambdas[-1])
    assert_allclose((1 + root**2 - 2 * alpha * lambdas) ** 2, 4 * root**2)
