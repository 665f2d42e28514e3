"""Polynomials fitted to a few noisy points, for the charts of overfitting and of penalties."""

import json
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

import linreg
from linreg import Matrix, Vector
from linreg.model_selection.penalty_paths import compute_penalty_path

TRAINING_COUNT = 15
HELD_OUT_COUNT = 40
NOISE_STD = 0.3
NEAR_BEST_MSE_RATIO = 1.2  # a convention: within 20% of the lowest held-out MSE
DEGREES = list(range(1, 13))
PENALTIES = [
    0,
    *(float(f"{mantissa}e{exponent}") for exponent in range(-6, 1) for mantissa in (1, 2, 5)),
    10,
]
X_GRID = np.linspace(-1, 1, 201)


def handle_request(request: str) -> str:
    response = build_scene(**json.loads(request))
    return json.dumps(response, default=np.ndarray.tolist, allow_nan=False)


def build_scene(
    sample: int, degree: int, kind: str, penalty: float, against: str
) -> dict[str, Any]:
    """Return the chart data for one polynomial fit to the points with the seed `sample`.

    `kind` is "ridge" or "lasso". `against`, "degree" or "penalty", is the error curves' x axis.
    """
    training, held_out = generate_points(sample)
    if against == "degree":
        coefficients, selected_index = fit_each_degree(sample), DEGREES.index(degree)
    else:
        coefficients, selected_index = (
            fit_each_penalty(sample, degree, kind),
            PENALTIES.index(penalty),
        )
    errors = np.array([compute_mse(coefficients, training), compute_mse(coefficients, held_out)])
    predictions = polyval(X_GRID, coefficients[selected_index])
    theta = coefficients[selected_index, 1 : degree + 1] * build_polynomial_features(
        training[:, 0], degree
    ).std(axis=0)

    status = describe_fit(errors, selected_index, against)
    if against == "penalty":
        best_degree = DEGREES[compute_mse(fit_each_degree(sample), held_out).argmin()]
        status += f" With no penalty, degree {best_degree} does best."
    if kind == "lasso":
        dropped_powers = ", ".join(map(str, np.flatnonzero(theta == 0) + 1))
        status += f" Powers of x that the lasso drops: {dropped_powers or 'none'}."
    return {
        "scales": {"degree": DEGREES, "penalty": PENALTIES},
        "training": training,
        "held_out": held_out,
        "truth": np.column_stack([X_GRID, evaluate_true_function(X_GRID)]).round(3),
        "curve": np.column_stack([X_GRID, predictions]).round(3),
        "theta": theta,
        "errors": errors,
        "error_range": [math.floor(np.log10(errors.min())), math.ceil(np.log10(errors.max()))],
        "stop": selected_index,
        "status": status,
    }


def evaluate_true_function(x: Vector) -> Vector:
    y: Vector = np.sin(np.pi * x)
    return y


def generate_points(sample: int) -> tuple[Matrix, Matrix]:
    """Return training and held-out (x, y) rows for the seed `sample`, x stratified on [-1, 1]."""
    rng = np.random.default_rng(sample)

    def sample_points(count: int) -> Matrix:
        x = 2 * (np.arange(count) + rng.uniform(0.1, 0.9, count)) / count - 1
        return np.column_stack([x, evaluate_true_function(x) + rng.normal(0, NOISE_STD, count)])

    return sample_points(TRAINING_COUNT), sample_points(HELD_OUT_COUNT)


def build_polynomial_features(x: Vector, degree: int) -> Matrix:
    return np.vander(x, degree + 1, increasing=True)[:, 1:]


@lru_cache(maxsize=1)
def fit_each_degree(sample: int) -> Matrix:
    """Return one row per degree in DEGREES: the intercept, then the coefficients of x, x², …."""
    x, y = generate_points(sample)[0].T
    coefficients = np.zeros((len(DEGREES), DEGREES[-1] + 1))
    for row, degree in zip(coefficients, DEGREES, strict=True):
        model = linreg.get_solver("qr").fit(build_polynomial_features(x, degree), y)
        row[: degree + 1] = [model.intercept_, *model.coef_]
    return coefficients


@lru_cache(maxsize=1)
def fit_each_penalty(sample: int, degree: int, kind: str) -> Matrix:
    """Return one row per penalty in PENALTIES: the intercept, then the coefficients of x, x², …."""
    x, y = generate_points(sample)[0].T
    summary = linreg.Summary.of(build_polynomial_features(x, degree), y)
    return compute_penalty_path(summary, kind, np.array(PENALTIES))


def compute_mse(coefficients: Matrix, xy_rows: Matrix) -> Vector:
    x, y = xy_rows.T
    errors: Vector = np.mean((polyval(x, coefficients.T) - y) ** 2, axis=1)
    return errors


def describe_fit(errors: Matrix, selected_index: int, against: str) -> str:
    """Compare the held-out MSE at `selected_index` with the lowest in `errors`, in words."""
    training, held_out = errors
    best_index = int(held_out.argmin())
    if held_out[selected_index] == held_out[best_index]:
        return f"No other {against} does better on these held-out points."
    if against == "degree":
        name = f"Degree {DEGREES[best_index]}"
    else:
        name = f"A penalty of {np.format_float_positional(PENALTIES[best_index], trim='-')}"
    best_description = f"{name} does best on the held-out points, with {held_out[best_index]:.3g}."
    if held_out[selected_index] < NEAR_BEST_MSE_RATIO * held_out[best_index]:
        return f"Nearly the best. {best_description}"
    diagnosis = "Overfits" if training[selected_index] < training[best_index] else "Underfits"
    return f"{diagnosis}. {best_description}"
