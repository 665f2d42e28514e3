"""Iterative solvers: convergence, history, stopping rules and their messages."""

import pickle
import re

import numpy as np
import pytest
from exact_reference import count_correct_digits, get_coefficients
from samples import DIRECT_SOLVERS, make_regression

import linreg
from linreg_solvers.batch_gd import BatchGD


@pytest.fixture(scope="module")
def housing(shared_data):
    table = np.loadtxt(shared_data / "california_housing.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


@pytest.fixture(scope="module")
def housing_training(housing):
    return linreg.train_test_split(*housing)[::2]


@pytest.fixture(params=["diabetes", "housing", "housing_training"])
def real_data(request):
    if request.param == "diabetes":
        return tuple(linreg.datasets.diabetes())
    return request.getfixturevalue(request.param)


def test_solvers_default_parameters_agree_on_real_data(real_data):
    expected = get_coefficients(linreg.get_solver().fit(*real_data))
    for name in DIRECT_SOLVERS:
        assert (
            count_correct_digits(
                get_coefficients(linreg.get_solver(name).fit(*real_data)), expected
            )
            >= 10
        )
    assert (
        count_correct_digits(
            get_coefficients(linreg.get_solver("batch_gd").fit(*real_data)), expected
        )
        >= 6
    )


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 20), marks=pytest.mark.sweep)])
def test_minibatch_real_data_reaches_minimum_cost_within_tenth_percent(real_data, seeds):
    min_cost = linreg.get_solver().fit(*real_data).metrics(*real_data).mse
    for seed in seeds:
        model = linreg.get_solver("minibatch_gd", random_state=seed).fit(*real_data)
        assert model.converged_
        assert model.metrics(*real_data).mse <= 1.001 * min_cost


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_batch_gd_pseudo_observations_match_raw_row_iterates(fit_intercept, standardize):
    class RawRowsGD(BatchGD):
        needs_rows = True

    X, y = make_regression()
    weights = np.arange(1, len(y) + 1)
    parameters = {"learning_rate": 0.05, "max_iter": 200, "tol": 0, "standardize": standardize}
    from_summary, from_rows = (
        solver(fit_intercept=fit_intercept, **parameters).fit(X + 1, y, weights).history_
        for solver in (BatchGD, RawRowsGD)
    )
    assert from_summary.theta == pytest.approx(from_rows.theta, abs=1e-13)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_history_fixed_rate_matches_reference_loop(offset):
    X, y = make_regression()
    y += offset
    model = BatchGD(learning_rate=0.01, max_iter=700, tol=0).fit(X, y)
    Z = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    theta = np.zeros(4)
    for step in range(701):
        assert model.history_.theta[step] == pytest.approx(theta, abs=1e-8)
        assert model.history_.cost[step] == pytest.approx(np.mean((Z @ theta - y) ** 2))
        theta = theta - 0.01 * (2 / len(y)) * Z.T @ (Z @ theta - y)
    assert model.n_iter_ == 700
    assert model.history_.coefficients[-1] == pytest.approx(get_coefficients(model))


def test_history_long_run_is_subsampled_and_keeps_endpoints():
    X, y = make_regression(condition=100)
    long = BatchGD(learning_rate=1e-4, max_iter=50_001, tol=0).fit(X, y).history_
    short = BatchGD(learning_rate=1e-4, max_iter=20_000, tol=0).fit(X, y).history_
    assert len(short) == 20_001 > len(long)
    assert long.step.tolist() == [*range(0, 50_001, 4), 50_001]
    assert np.array_equal(long.theta[:5_001], short.theta[::4])


@pytest.mark.parametrize("rate", [0.494, 0.5, 3, 1e300])
def test_batch_gd_unstable_rate_raises_early_with_safe_rate(housing_training, rate):
    with pytest.raises(linreg.DivergenceError, match=r"must be below 0\.4938") as raised:
        BatchGD(learning_rate=rate).fit(*housing_training)
    error = pickle.loads(pickle.dumps(raised.value))
    assert 1 < len(error.history) <= 31
    assert error.history.cost[0] == pytest.approx(5.629742)
    assert error.safe_rate == pytest.approx(0.4938, abs=5e-5)


def test_batch_gd_rate_below_stability_limit_converges(housing_training):
    assert BatchGD(learning_rate=0.493).fit(*housing_training).converged_


def test_curvature_attributes_unstandardized_match_eigenvalues():
    X, y = make_regression()
    model = linreg.get_solver(standardize=False).fit(X + 2, y)
    design_matrix = np.column_stack([np.ones(len(X)), X + 2])
    eigenvalues = np.linalg.eigvalsh(design_matrix.T @ design_matrix / len(X))
    assert model.condition_number_ == pytest.approx(np.linalg.cond(design_matrix))
    assert model.safe_rate_ == pytest.approx(1 / eigenvalues[-1])
    assert model.best_rate_ == pytest.approx(1 / (eigenvalues[0] + eigenvalues[-1]))


def test_convergence_warning_at_max_iter_estimates_remaining_steps():
    X, y = make_regression(condition=30)
    with pytest.warns(linreg.ConvergenceWarning, match="learning_rate near.*'qr'") as caught:
        model = BatchGD(learning_rate=0.05, max_iter=2_000).fit(X, y)
    assert not model.converged_
    assert caught[0].filename == __file__
    estimate = re.search(r"about ([\d,]+) more", str(caught[0].message))[1]
    remaining_steps = float(estimate.replace(",", ""))
    assert 2_000 + remaining_steps == pytest.approx(
        BatchGD(learning_rate=0.05).fit(X, y).n_iter_, rel=0.1
    )


@pytest.mark.parametrize("name", ["batch_gd", "minibatch_gd"])
@pytest.mark.parametrize(
    ("parameters", "suggestion"),
    [({"standardize": False}, "standardize=True"), ({"learning_rate": 1e-14}, "learning_rate")],
)
def test_monitor_tiny_steps_do_not_count_as_convergence(name, parameters, suggestion):
    X, y = make_regression()
    with pytest.warns(linreg.ConvergenceWarning, match=suggestion):
        model = linreg.get_solver(name, max_iter=500, **parameters).fit(X * [1e-7, 1, 1e7], y)
    assert not model.converged_


@pytest.mark.parametrize("name", ["batch_gd", "minibatch_gd"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 900), (1, 1e12), (1e-160, 0), (1e160, 0)])
def test_monitor_scaled_or_shifted_y_keeps_accuracy(name, scale, offset):
    X, y = make_regression(noise=0)
    y = scale * y + offset
    model = linreg.get_solver(name).fit(X, y)
    assert (
        count_correct_digits(
            get_coefficients(model), get_coefficients(linreg.get_solver().fit(X, y))
        )
        >= 5
    )


def test_minibatch_same_seed_is_reproducible_and_reshuffles():
    X, y = make_regression(200)

    def fit_iterates(**parameters):
        solver = linreg.get_solver("minibatch_gd", max_iter=40, tol=0, **parameters)
        return solver.fit(X, y).history_.theta

    assert np.array_equal(fit_iterates(), fit_iterates())
    assert not np.array_equal(fit_iterates(), fit_iterates(random_state=1))
    # A fixed order would converge to a limit cycle, ending each epoch at the same point.
    noisy = fit_iterates(schedule="constant", batch_size=1)
    assert abs(noisy[-1] - noisy[-2]).max() > 1e-3
    full_batch = fit_iterates(schedule="constant", batch_size=200, learning_rate=0.1)
    assert full_batch == pytest.approx(
        BatchGD(learning_rate=0.1, max_iter=40, tol=0).fit(X, y).history_.theta
    )


@pytest.mark.parametrize("batch_size", [1, 7, 59, 1_000])
def test_minibatch_any_batch_size_converges(batch_size):
    assert (
        linreg.get_solver("minibatch_gd", batch_size=batch_size).fit(*make_regression()).converged_
    )


def test_steps_in_place_update_and_exhaustion_are_recorded():
    class FiftyStepGD(linreg.IterativeSolver):
        def steps(self, X, y):
            theta = np.zeros(X.shape[1])
            for _ in range(50):
                theta -= 0.01 * (2 / len(y)) * X.T @ (X @ theta - y)
                yield theta

    with pytest.warns(linreg.ConvergenceWarning, match="stopped yielding after 50"):
        model = FiftyStepGD().fit(*make_regression())
    assert (np.diff(model.history_.cost) < 0).all()


def test_history_shifted_y_reports_unshifted_intercept():
    X, y = make_regression()
    history = BatchGD().fit(X, y + 1e6).history_
    assert history.theta[-1, 0] == pytest.approx(y.mean() + 1e6, abs=1e-8)
    assert history.cost_at(history.theta) == pytest.approx(history.cost)


@pytest.mark.parametrize("name", ["batch_gd", "minibatch_gd", "coordinate_descent"])
def test_monitor_slow_convergence_stops_early(name):
    X, y = linreg.datasets.synthetic(1_000, 8, condition_number=1e4)
    with pytest.warns(linreg.ConvergenceWarning, match="too slow.*more steps"):
        model = linreg.get_solver(name).fit(X, y)
    assert model.n_iter_ < model.max_iter / 20
    assert not model.converged_


def test_monitor_convergence_at_max_iter_is_not_stopped_early():
    X, y = linreg.datasets.synthetic(100, 4, condition_number=60)
    required_steps = BatchGD().fit(X, y).n_iter_
    assert required_steps > 25_000
    assert BatchGD(max_iter=required_steps).fit(X, y).converged_
    with pytest.warns(linreg.ConvergenceWarning, match="too slow"):
        BatchGD(max_iter=int(0.9 * required_steps)).fit(X, y)


def test_monitor_noise_floor_stops_early():
    solver = linreg.get_solver("minibatch_gd", schedule="constant", learning_rate=0.2, tol=1e-9)
    with pytest.warns(linreg.ConvergenceWarning, match="too slow.*decaying"):
        assert solver.fit(*make_regression(1_000)).n_iter_ < 3_000


def test_convergence_warning_without_visible_progress_estimates_from_curvature():
    X, y = linreg.datasets.synthetic(500, 8, condition_number=1e8)
    with pytest.warns(linreg.ConvergenceWarning, match=r"about \de\+17 more steps"):
        BatchGD(max_iter=200).fit(X, y)
