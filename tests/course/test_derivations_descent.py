"""The identities that lessons 1 to 6 derive, and the values that their prose quotes."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

import linreg

FIVE_X = np.arange(1.0, 6.0)
FIVE_Y = np.array([2.0, 3, 4, 2, 3])


def add_intercept(features):
    return np.column_stack([np.ones(len(features)), features])


def compute_cost(X, y, theta):
    return np.mean((X @ theta - y) ** 2)


def compute_gradient(X, y, theta):
    return (2 / len(y)) * X.T @ (X @ theta - y)


def compute_optimum(X, y):
    model = linreg.get_solver().fit(X[:, 1:], y)
    return np.append(model.intercept_, model.coef_)


def make_descent_solver(rate, steps, name="batch_gd", **params):
    return linreg.get_solver(name, learning_rate=rate, max_iter=steps, tol=0, **params)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def problem(rng):
    """X (9 rows, 3 uncentred features of different scales), y and a non-optimal theta."""
    X = add_intercept(rng.normal([1, -2, 0], [1, 2, 0.5], (9, 3)))
    return X, rng.normal(3, 2, 9), rng.normal(size=4)


# Lesson 1


def test_line_rss_any_coefficients_matches_completed_square(rng):
    x, y = rng.normal(2, 3, (2, 12))
    theta_0, theta_1 = rng.normal(size=2)
    u, v = x - x.mean(), y - y.mean()
    S_xx, S_xy, S_yy = u @ u, u @ v, v @ v
    c = y.mean() - theta_0 - theta_1 * x.mean()
    squares = len(x) * c**2 + S_xx * (theta_1 - S_xy / S_xx) ** 2
    assert np.sum((y - theta_0 - theta_1 * x) ** 2) == approx(squares + S_yy - S_xy**2 / S_xx)

    model = linreg.get_solver("list_least_squares").fit(x, y)
    assert model.coef_[0] == approx(S_xy / S_xx)
    assert model.predict([x.mean()])[0] == approx(y.mean())
    assert model.score(x, y) == approx(S_xy**2 / (S_xx * S_yy))


@pytest.mark.parametrize(("outlier_index", "slope"), [(2, 0.1), (4, 2.1)])
def test_slope_one_outlier_changes_with_distance_from_mean(outlier_index, slope):
    y = FIVE_Y + 10 * (np.arange(5) == outlier_index)
    assert linreg.get_solver().fit(FIVE_X, y).coef_[0] == approx(slope)


# Lesson 2


def test_worked_example_six_homes_matches_quoted_values():
    X = add_intercept([[50, 30], [60, 10], [70, 40], [80, 20], [100, 50], [120, 30]])
    y, guess = np.array([150, 215, 205, 265, 275, 365]), np.array([40, 3, -1])
    assert (X[:3].T @ (X @ guess - y)[:3]).tolist() == [10, 550, 450]
    assert compute_gradient(X, y, guess)[:2] == approx([8.33, 750], abs=0.005)
    assert compute_cost(X, y, guess - [1, 0, 0]) == approx(63.5)
    assert compute_optimum(X, y)[1:] == approx([3.0, -1.5], abs=0.05)


def test_cost_after_any_step_equals_quadratic_expansion(problem, rng):
    X, y, theta = problem
    delta = rng.normal(size=4)
    change = compute_gradient(X, y, theta) @ delta + np.mean((X @ delta) ** 2)
    assert compute_cost(X, y, theta + delta) == approx(compute_cost(X, y, theta) + change)


def test_residuals_at_optimum_are_orthogonal_to_columns(problem):
    X, y, _ = problem
    predicted = linreg.get_solver("normal_equation").fit(X[:, 1:], y).predict(X[:, 1:])
    assert_allclose(X.T @ (y - predicted), 0, atol=1e-10)


def test_orthogonalization_against_first_column_preserves_solution(problem):
    X, y, _ = problem
    first_column, other_columns = X[:, 0], np.column_stack([X[:, 1:], y])
    slopes = first_column @ other_columns / (first_column @ first_column)
    orthogonalized = other_columns - np.outer(first_column, slopes)
    other_coefficients = np.linalg.lstsq(orthogonalized[:, :-1], orthogonalized[:, -1])[0]
    assert_allclose(
        [slopes[-1] - other_coefficients @ slopes[:-1], *other_coefficients], compute_optimum(X, y)
    )


# Lesson 3


def test_batch_gd_first_two_steps_match_worked_example():
    history = make_descent_solver(0.05, 2, standardize=False).fit(FIVE_X, FIVE_Y).history_
    assert_allclose(history.theta, [[0, 0], [0.28, 0.86], [0.274, 0.69]])


def test_batch_gd_halved_cost_needs_double_learning_rate():
    X, theta = add_intercept(FIVE_X), np.zeros(2)
    for _ in range(5):
        theta = theta - 0.1 * X.T @ (X @ theta - FIVE_Y) / len(X)
    history = make_descent_solver(0.05, 5, standardize=False).fit(FIVE_X, FIVE_Y).history_
    assert_allclose(history.theta[-1], theta)


# Lesson 4


def test_batch_gd_in_eigenbasis_contracts_each_component_independently(problem):
    X, y, _ = problem
    best, (eigenvalues, eigenvectors) = compute_optimum(X, y), np.linalg.eigh(X.T @ X / len(X))
    rate = 0.9 / eigenvalues[-1]
    history = make_descent_solver(rate, 20, standardize=False).fit(X[:, 1:], y).history_
    components = (1 - 2 * rate * eigenvalues) ** history.step[:, None] * (eigenvectors.T @ -best)
    assert_allclose(history.theta, best + components @ eigenvectors.T, atol=1e-10)
    assert_allclose(history.cost, compute_cost(X, y, best) + components**2 @ eigenvalues)


def test_best_rate_any_problem_minimizes_spectral_radius(problem):
    X, _, _ = problem
    curvature, eigenvalues = linreg.Curvature.of(X), np.linalg.eigvalsh(X.T @ X / len(X))

    def compute_spectral_radius(rate):
        return np.abs(1 - 2 * rate * eigenvalues).max()

    best = curvature.best_rate
    assert compute_spectral_radius(curvature.safe_rate) == approx(1)
    assert compute_spectral_radius(best) == approx(1 - 2 / (np.linalg.cond(X) ** 2 + 1))
    assert compute_spectral_radius(best) < min(
        compute_spectral_radius(0.999 * best), compute_spectral_radius(1.001 * best)
    )


def test_curvature_five_points_matches_closed_form_eigenvalues():
    curvature = linreg.Curvature.of(add_intercept(FIVE_X))
    assert (curvature.smallest, curvature.largest) == approx((6 - 34**0.5, 6 + 34**0.5))


@pytest.mark.parametrize("kappa", [3, 10, 30])
def test_batch_gd_iteration_count_grows_as_kappa_squared(kappa):
    model = linreg.get_solver("batch_gd").fit(*linreg.datasets.synthetic(200, 4, kappa))
    assert model.n_iter_ == approx(10 * 1.15 * kappa**2, rel=0.2)


def test_batch_gd_one_standardized_feature_converges_in_one_step(rng):
    x, y = rng.normal(50, 7, (2, 12))
    model = linreg.get_solver("batch_gd", learning_rate=0.5).fit(x, y)
    theta_0, theta_1 = model.history_.theta[-1]
    assert model.n_iter_ == 1
    assert model.coef_[0] == approx(theta_1 / x.std())
    assert model.intercept_ == approx(theta_0 - theta_1 * x.mean() / x.std())


def test_gradient_norm_any_theta_bounds_prediction_error(problem):
    X, y, theta = problem
    best, min_eigenvector = compute_optimum(X, y), np.linalg.eigh(X.T @ X).eigenvectors[:, 0]

    def compute_distance_and_bound(theta):
        bound = (
            np.linalg.norm(compute_gradient(X, y, theta))
            / 2
            / linreg.Curvature.of(X).smallest ** 0.5
        )
        return np.sqrt(np.mean((X @ (theta - best)) ** 2)), bound

    distance, bound = compute_distance_and_bound(theta)
    assert compute_cost(X, y, theta) - compute_cost(X, y, best) == approx(distance**2)
    assert distance < bound
    distance, bound = compute_distance_and_bound(best + min_eigenvector)
    assert distance == approx(bound)


@pytest.mark.parametrize("name", ["batch_gd", "minibatch_gd"])
def test_descent_with_tolerance_stops_at_first_iterate_within_bound(problem, name):
    X, y, _ = problem
    Z = add_intercept(linreg.Standardizer.of(X[:, 1:]).transform(X[:, 1:]))
    history = linreg.get_solver(name, tol=1e-3).fit(X[:, 1:], y).history_
    gradient_norms = np.array(
        [np.linalg.norm(compute_gradient(Z, y, theta)) for theta in history.theta]
    )
    is_converged = gradient_norms / (2 * linreg.Curvature.of(Z).smallest ** 0.5) <= 1e-3 * np.sqrt(
        history.cost
    )
    assert np.flatnonzero(is_converged).tolist() == [len(history) - 1]


# Lesson 5


@pytest.mark.parametrize("b", [1, 2, 5, 9])
def test_minibatch_gradient_any_batch_size_is_unbiased_with_derived_variance(problem, b):
    X, y, theta = problem
    m, full_gradient = len(y), compute_gradient(X, y, theta)

    def enumerate_gradient_errors(size):
        batches = map(list, combinations(range(m), size))
        return np.array(
            [compute_gradient(X[rows], y[rows], theta) - full_gradient for rows in batches]
        )

    variance = np.sum(enumerate_gradient_errors(1) ** 2, axis=1).mean()
    assert_allclose(enumerate_gradient_errors(b).mean(axis=0), 0, atol=1e-10)
    assert np.sum(enumerate_gradient_errors(b) ** 2, axis=1).mean() == approx(
        variance / b * (m - b) / (m - 1)
    )


@pytest.mark.parametrize(("rate", "b"), [(0.3, 1), (0.05, 1), (0.3, 4)])
def test_sgd_constant_rate_reaches_derived_noise_floor(rate, b):
    # 20,000 runs of an intercept-only model: the curvature is 1, and a row's gradient is 2(θ − y).
    rng, theta = np.random.default_rng(0), np.zeros(20_000)
    for _ in range(80):
        theta -= rate * 2 * (theta - rng.choice(FIVE_Y, (len(theta), b)).mean(axis=1))
    floor = rate * np.var(2 * FIVE_Y) / (4 * b * (1 - rate))
    assert np.mean((theta - FIVE_Y.mean()) ** 2) == approx(floor, rel=0.05)


def test_minibatch_gd_auto_rate_matches_derived_schedule(problem):
    X, y, _ = problem
    m, b, curvature = len(y), 2, linreg.Curvature.of(X)
    initial_rate = 1 / (2 * (curvature.largest + np.sum(X**2, axis=1).max() / b))
    decay = 4 * min(1, initial_rate * curvature.smallest * m / b)
    shuffle_rng, theta, costs = np.random.default_rng(0), np.zeros(4), []
    for _ in range(200):
        cost_increase_count = np.sum(np.diff(costs) > 0)
        for rows in np.split(shuffle_rng.permutation(m), range(b, m, b)):
            step = compute_gradient(X[rows], y[rows], theta) * len(rows) / b
            theta = theta - initial_rate / (1 + decay * cost_increase_count) * step
        costs.append(compute_cost(X, y, theta))

    model = make_descent_solver("auto", 200, "minibatch_gd", batch_size=b, standardize=False)
    assert cost_increase_count > 0
    assert_allclose(model.fit(X[:, 1:], y).history_.cost[1:], costs)


def test_minibatch_gd_default_tolerance_bounds_cost_but_not_slopes():
    patients = linreg.datasets.diabetes()
    exact, approximate = (linreg.get_solver(name).fit(*patients) for name in ("qr", "minibatch_gd"))
    assert approximate.metrics(*patients).mse <= 1.0001 * exact.metrics(*patients).mse
    relative_errors = dict(
        zip(patients.names, abs(approximate.coef_ / exact.coef_ - 1), strict=True)
    )
    assert relative_errors["s3"] == approx(0.15, abs=0.005)


# Lesson 6


def test_housing_descent_on_summary_matches_quoted_values():
    train, _ = linreg.datasets.housing_summaries()
    model = make_descent_solver(0.01, 10_000).fit_summary(train)
    assert model.history_.cost[0] == approx(train.mean[-1] ** 2 + train.spread[-1] ** 2)
    assert model.history_.theta[-1, 0] == approx(train.mean[-1])
    assert model.curvature_.smallest == approx(0.0473, abs=5e-5)
    best = linreg.get_solver().fit_summary(train).coef_
    assert 1e-5 < np.linalg.norm((model.coef_ - best) * train.spread[:-1]) < 1e-4
    assert not model.converged_


def test_housing_rows_default_split_match_quoted_values(shared_data, monkeypatch):
    monkeypatch.setenv("LINREG_DATA", str(shared_data))
    X, y = linreg.datasets.california_housing()
    X_train, X_test, y_train, _ = linreg.train_test_split(X, y)
    predicted = linreg.get_solver().fit(X_train, y_train).predict(X_test)
    assert y.max() == approx(5, abs=1e-4)
    assert predicted.min() < 0
    assert X_test[predicted > 10, 2].tolist() == [approx(132.5, abs=0.1)]
    row_norms = np.linalg.norm(linreg.Standardizer.of(X_train).transform(X_train), axis=1)
    assert row_norms.max() == approx(107, abs=0.5)
