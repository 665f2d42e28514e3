"""The charts' scenes and status texts, verified with NumPy. These need no browser."""

import importlib
import json
import os
import re
from collections import Counter

import numpy as np
import pytest

import linreg

STATE_COUNT = int(os.environ.get("LINREG_STATES", 300))
ITERATIVE_SOLVERS = ["batch_gd", "minibatch_gd", "coordinate_descent"]
DIRECT_SOLVERS = ["list_least_squares", "normal_equation", "qr"]


@pytest.fixture
def request_scene(tooling):
    def send_request(module, settings):
        handle_request = importlib.import_module(f"tooling.browser.{module}").handle_request
        return json.loads(handle_request(json.dumps(settings)))

    return send_request


def make_settings(x, y, **overrides):
    settings = {
        "x": x,
        "y": y,
        "width": 4,
        "solvers": ITERATIVE_SOLVERS + DIRECT_SOLVERS,
        "rate": 0.1,
        "controls": ["rate", "batch", "decay", "standardize"],
    }
    return settings | {"batch": 1, "decay": False, "standardize": False, "steps": 200} | overrides


def make_random_settings(rng):
    """Return random controls, with points that are scattered, clustered, constant or collinear."""
    m = int(rng.choice([2, 2, 3, 5, 12, 60]))
    x = np.clip(rng.uniform(0, 4) + rng.choice([0.01, 0.3, 3]) * rng.normal(size=m), 0, 4)
    if np.ptp(x.round(2)) == 0:
        x[0] += 0.02 if x[0] < 2 else -0.02
    slope, noise = rng.choice([0, 1, -2]), rng.choice([0, 0.01, 2])
    y = np.clip(rng.choice([0, 3, 8]) + slope * x + noise * rng.normal(size=m), 0, 8)
    settings = make_settings(
        x.round(2).tolist(), y.round(2).tolist(), batch=int(rng.choice([1, 2, m // 2 + 1, m]))
    )
    settings |= {"decay": bool(rng.integers(2)), "standardize": bool(rng.integers(2))}
    rate_near_limit = compute_stability_limit(settings) * rng.choice([0.5, 0.9, 0.99, 1, 1.01])
    rate = rng.choice([rate_near_limit, 10 ** rng.uniform(-3, 0.3)])
    return settings | {"rate": float(f"{rate:.3g}")}


def build_design_matrix(settings, x_values=None):
    x = np.array(settings["x"])
    x_values = x if x_values is None else np.array(x_values)
    return np.vander(
        (x_values - x.mean()) / x.std() if settings["standardize"] else x_values, 2, True
    )


def compute_stability_limit(settings):
    X = build_design_matrix(settings)
    return len(X) / np.linalg.norm(X, 2) ** 2


def compute_distances(settings, path):
    best = np.polyval(np.polyfit(settings["x"], settings["y"], 1), [0, 4])
    return np.abs(np.array(path) @ build_design_matrix(settings, [0, 4]).T - best).max(axis=1)


def compute_eigenbasis_error(settings, steps):
    """Return batch descent's |θ − θ*| along each eigenvector after `steps`, in closed form."""
    X = build_design_matrix(settings)
    eigenvalues, eigenvectors = np.linalg.eigh(X.T @ X / len(X))
    start = eigenvectors.T @ np.linalg.lstsq(X, settings["y"])[0]
    with np.errstate(all="ignore"):
        return np.abs(start * (1 - 2 * settings["rate"] * eigenvalues) ** steps)


def assert_status_is_accurate(settings, name, run):
    status, distance, cost = (
        run["status"],
        compute_distances(settings, run["theta"]),
        np.array(run["cost"]),
    )
    description = status.split(". ")[0]
    category = re.match(r"\w+(, and converges)?", status)[0]
    reported_numbers = [
        float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", description)
    ]
    errors = np.array(run["theta"]) @ build_design_matrix(settings).T - settings["y"]
    assert cost == pytest.approx(np.mean(errors**2, axis=1))
    assert (category == "Solves") == (name in DIRECT_SOLVERS)

    if category in ("Solves", "Starts"):
        assert distance.max() < 1e-6
    elif category in ("Converges", "Zigzags, and converges"):
        assert reported_numbers == [len(distance) - 1]
        assert distance[-1] <= 0.01 + 1e-9
        assert len(distance) == 2 or distance[-2] > 0.01 - 1e-9
        assert ("1 step." in status) == (len(distance) == 2)
    elif category == "Diverges":
        assert np.nanmax(compute_eigenbasis_error(settings, 10**8)) > 1e6
    elif category == "Bounces":
        assert compute_eigenbasis_error(settings, 1000)[1] == pytest.approx(
            compute_eigenbasis_error(settings, 0)[1]
        )
    elif category == "Blows":
        assert cost[-1] > 1e6 * cost[0]
    elif category == "Jitters":
        assert name == "minibatch_gd"
        assert reported_numbers[-1] == pytest.approx(distance[-11:].max(), abs=6e-4)
    elif category == "Only":
        assert distance[-1] <= 0.01 + 1e-9 < distance[-11:].max() + 2e-9
    else:
        assert category in ("Crawls", "Closes", "Zigzags", "Ends")
        assert reported_numbers == pytest.approx([len(distance) - 1, distance[-1]], abs=6e-4)
        assert (cost[-1] > cost[0]) == (category == "Ends")

    if name == "batch_gd" and category != "Starts":
        is_safe = settings["rate"] < compute_stability_limit(settings) * (1 - 1e-9)
        assert is_safe == (category not in ("Diverges", "Bounces"))
        is_oscillating = is_safe and settings["rate"] > 0.5001 * compute_stability_limit(settings)
        if category in ("Converges", "Crawls", "Closes") and len(distance) > 2:
            assert not is_oscillating
        if category.startswith("Zigzags"):
            assert settings["rate"] > compute_stability_limit(settings) / 2
    return category


def test_descent_status_random_settings_matches_numpy(request_scene):
    rng, category_counts = np.random.default_rng(0), Counter()
    for _ in range(STATE_COUNT):
        settings = make_random_settings(rng)
        scene = request_scene("playground", settings)
        assert 0.99 < scene["safe_rate"] / compute_stability_limit(settings) < 1 + 1e-9
        for name, run in scene["runs"].items():
            try:
                category_counts[assert_status_is_accurate(settings, name, run)] += 1
            except AssertionError as error:
                error.add_note(f"{name}: {run['status']}\n{settings}")
                raise
    assert len(category_counts) >= 11, category_counts


def parse_advice(status, settings):
    """Return the changes to `settings` that a reader would make after reading `status`."""
    changes = {}
    if match := re.search(r"(\w+) the learning rate to about ([\d.]*\d)", status):
        changes["rate"] = float(match[2])
        assert match[1] != ("Lower" if changes["rate"] > settings["rate"] else "Raise")
    if "Standardize x" in status:
        changes["standardize"] = True
    if "Use a batch of all the points" in status:
        changes["batch"] = len(settings["x"])
    if "no decay" in status:
        changes["decay"] = False
    return changes


@pytest.mark.parametrize("name", ITERATIVE_SOLVERS)
def test_descent_advice_when_followed_reduces_distance(request_scene, name):
    rng, advice_count = np.random.default_rng(1), 0
    nearly_constant_x = make_settings([2, 2.1, 2], [1, 7, 3], rate=0.08)
    for settings in [nearly_constant_x, *(make_random_settings(rng) for _ in range(60))]:
        settings = settings | {"solvers": [name]}
        run = request_scene("playground", settings)["runs"][name]
        changes = parse_advice(run["status"], settings)
        needs_advice = run["status"].startswith(("Crawls", "Closes", "Jitters", "Blows", "Ends"))
        assert changes or not needs_advice, run["status"]
        if changes:
            advice_count += 1
            improved = request_scene("playground", settings | changes)["runs"][name]
            distance = compute_distances(settings | changes, improved["theta"])[-1]
            limit = max(compute_distances(settings, run["theta"])[-11:].max() / 2, 0.01)
            assert distance <= limit + 1e-9, run["status"]
    assert advice_count >= 10


def test_rate_chart_every_slider_stop_agrees_with_lesson(request_scene):
    from tooling.initial_scenes import INITIAL_SETTINGS

    statuses = {}
    for thousandths in range(1, 101):
        settings = INITIAL_SETTINGS["rate"][1] | {"rate": thousandths / 1000}
        statuses[thousandths] = request_scene("playground", settings)["runs"]["batch_gd"]["status"]
    for prefix, expected in [("Zigzags", range(43, 85)), ("Diverges", range(85, 101))]:
        assert [rate for rate in statuses if statuses[rate].startswith(prefix)] == list(expected)
    assert statuses[3].startswith("Crawls")
    assert statuses[40].startswith("Converges")
    assert not any("Standardize" in status for status in statuses.values())


def test_penalty_chart_status_names_best_degree(request_scene):
    for sample in (1, 2, 9):
        settings = {"sample": sample, "kind": "ridge", "penalty": 0, "degree": 12}
        held_out_errors = request_scene("curves", settings | {"against": "degree"})["errors"][1]
        status = request_scene("curves", settings | {"against": "penalty"})["status"]
        assert f"degree {np.argmin(held_out_errors) + 1} does best" in status


def test_descent_path_matches_fit_history(request_scene):
    x, y = [0.5, 1, 2.5, 3, 4], [2, 3, 4, 2, 3]
    runs = request_scene("playground", make_settings(x, y, rate=0.02, batch=2))["runs"]
    minibatch = {"learning_rate": 0.02, "batch_size": 2, "schedule": "constant"}
    for name, parameters in zip(
        ITERATIVE_SOLVERS, [{"learning_rate": 0.02}, minibatch, {}], strict=True
    ):
        model = linreg.get_solver(name, standardize=False, tol=0, max_iter=9, **parameters)
        assert model.fit(x, y).history_.theta == pytest.approx(np.array(runs[name]["theta"][:10]))


@pytest.mark.parametrize("sample", range(1, 2 + STATE_COUNT // 100))
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_penalized_curve_satisfies_optimality_and_reports_mse(request_scene, sample, kind):
    settings = {"sample": sample, "kind": kind, "against": "penalty"}
    scales = request_scene("curves", settings | {"degree": 1, "penalty": 0})["scales"]
    for degree in scales["degree"]:
        for penalty in scales["penalty"][sample % 3 :: 3]:
            scene = request_scene("curves", settings | {"degree": degree, "penalty": penalty})
            (x, y), (new_x, new_y) = (
                np.transpose(scene["training"]),
                np.transpose(scene["held_out"]),
            )
            X, new_X = (np.vander(inputs, degree + 1, True)[:, 1:] for inputs in (x, new_x))
            Z, new_Z = ((columns - X.mean(axis=0)) / X.std(axis=0) for columns in (X, new_X))
            theta = np.array(scene["theta"])
            residuals = y - y.mean() - Z @ theta

            # Optimality: the MSE's negative gradient equals a subgradient of the penalty.
            negative_gradient = 2 * Z.T @ residuals / len(y)
            if kind == "ridge":
                assert negative_gradient == pytest.approx(2 * penalty * theta, abs=1e-8)
            else:
                penalty_subgradient = np.where(
                    theta, penalty * np.sign(theta), negative_gradient.clip(-penalty, penalty)
                )
                assert negative_gradient == pytest.approx(penalty_subgradient, abs=1e-8)
                dropped = re.findall(r"\d+", scene["status"].partition("drops:")[2])
                assert dropped == [str(power) for power in np.flatnonzero(theta == 0) + 1]

            errors = [np.mean(residuals**2), np.mean((new_y - y.mean() - new_Z @ theta) ** 2)]
            assert [curve[scene["stop"]] for curve in scene["errors"]] == pytest.approx(errors)
            is_best = scene["errors"][1][scene["stop"]] == min(scene["errors"][1])
            assert scene["status"].startswith("No other penalty does better") == is_best


def test_curve_errors_each_degree_match_polyfit(request_scene):
    settings = {"sample": 7, "kind": "ridge", "penalty": 0, "against": "degree"}
    for degree in range(1, 13):
        scene = request_scene("curves", settings | {"degree": degree})
        fitted = np.polyfit(*np.transpose(scene["training"]), degree)
        for points, errors in zip(["training", "held_out"], scene["errors"], strict=True):
            x, y = np.transpose(scene[points])
            assert errors[degree - 1] == pytest.approx(np.mean((np.polyval(fitted, x) - y) ** 2))
        x, predictions = np.transpose(scene["curve"])
        assert predictions == pytest.approx(np.polyval(fitted, x), abs=1e-3)
