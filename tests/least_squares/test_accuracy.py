"""The accuracy of the direct solvers, measured against exact rational arithmetic."""

import numpy as np
import pandas as pd
import pytest
from exact_reference import (
    NIST_SETS,
    compute_exact_fit,
    compute_tolerance_ratio,
    count_correct_digits,
    get_coefficients,
    load_nist,
)
from samples import make_regression

import linreg

ROW_COUNTS = pytest.mark.parametrize("row_count", [40, 12_000])


def assert_digits(X, y, min_digits=12, weights=None, has_noise=True, **parameters):
    """Assert `min_digits` at full precision, and that the default fit meets its tolerance."""
    model = linreg.get_solver(every_digit=len(y) > 5_000, **parameters).fit(X, y, weights)
    exact = compute_exact_fit(X, y, weights, model.fit_intercept)
    assert count_correct_digits(get_coefficients(model), exact) >= min_digits
    actual = get_coefficients(model.set_params(every_digit=False).fit(X, y, weights))
    if count_correct_digits(actual, exact) < 12:
        assert compute_tolerance_ratio(actual, X, y, weights, model.fit_intercept, 1, has_noise) < 1


@pytest.mark.parametrize("name", NIST_SETS)
def test_qr_nist_dataset_is_within_half_digit_of_float64_limit(shared_data, name):
    X, y, certified = load_nist(shared_data, name)
    model = linreg.get_solver(fit_intercept=certified["intercept"]).fit(X, y)
    limit = count_correct_digits(
        compute_exact_fit(X, y, None, certified["intercept"]), certified["coefficients"]
    )
    assert count_correct_digits(get_coefficients(model), certified["coefficients"]) >= limit - 0.5
    assert not model.dependent_.any()


@ROW_COUNTS
@pytest.mark.parametrize("condition", [1, 1e2, 1e4, 1e7, 1e10])
@pytest.mark.parametrize("noise", [0, 1e-6, 1])
def test_qr_ill_conditioned_data_meets_tolerance(row_count, condition, noise):
    assert_digits(*make_regression(row_count, 5, condition=condition, noise=noise))


@ROW_COUNTS
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("condition", [3, 1e8])
def test_qr_weighted_with_any_options_meets_tolerance(
    row_count, standardize, fit_intercept, condition
):
    X, y = make_regression(row_count, condition=condition)
    weights = np.random.default_rng(1).lognormal(0, 3, row_count)
    assert_digits(X + 10, y, 12, weights, standardize=standardize, fit_intercept=fit_intercept)


@ROW_COUNTS
@pytest.mark.parametrize(
    ("units", "y_unit"),
    [
        (1e-160, 1),
        (1e160, 1),
        (1e160, 1e160),
        (1e-160, 1e-160),
        ([1e-160, 1, 1e160], 1),
        (1, 1e160),
    ],
)
def test_qr_extreme_scales_meets_tolerance(row_count, units, y_unit):
    X, y = make_regression(row_count)
    assert_digits(X * units, y * y_unit)


@ROW_COUNTS
@pytest.mark.parametrize("offset", [1e3, 1.8e9, 1e14])
def test_qr_large_offsets_meets_tolerance(row_count, offset):
    X, y = make_regression(row_count)
    assert_digits(X + offset, y)
    assert_digits(X, y + offset)
    assert_digits(X + offset, 7 + (X + offset) @ [3, 1, 2] + y)


@ROW_COUNTS
@pytest.mark.parametrize("order", ["C", "F", "strided"])
@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "int8", "uint8", "int64", "uint64", "bool"]
)
def test_qr_any_dtype_and_memory_order_meets_tolerance(row_count, dtype, order):
    X, y = make_regression(row_count)
    X = X > 0 if dtype == "bool" else (20 * abs(X)).astype(dtype)
    X = X.repeat(2, axis=1)[::-1, ::2] if order == "strided" else np.asarray(X, order=order)
    assert_digits(X, y.astype("float32"))


@ROW_COUNTS
@pytest.mark.parametrize("spacing", [1, 10**13 + 1])
def test_qr_nanosecond_timestamps_are_not_rounded(row_count, spacing):
    random = np.random.default_rng(0)
    start = 1_800_000_000_000_000_001 + spacing * random.permutation(row_count)
    X = np.column_stack([start, start + random.integers(0, max(spacing // 10**4, 50), row_count)])
    y = X[:, 1] - X[:, 0] + random.normal(size=row_count)
    exact = compute_exact_fit(X, y)
    for X_input in (X, X.astype("uint64"), X.tolist(), pd.DataFrame(X)):
        model = linreg.get_solver(every_digit=True).fit(X_input, y)
        assert count_correct_digits(get_coefficients(model), exact) >= 12
        assert model.metrics(X_input, y).rmse < 1.5 + 1e-15 * spacing * row_count
    assert_digits(y, start)


@ROW_COUNTS
@pytest.mark.parametrize("row", [0, 3])
def test_qr_outlier_in_first_rows_meets_tolerance(row_count, row):
    X, y = make_regression(row_count)
    X[row, 0] = 1e12
    assert_digits(X, y)
    X[row], y[row] = 1e8, -1e8
    assert_digits(X, y)


@pytest.mark.parametrize("seed", range(4))
def test_qr_tiny_coefficient_meets_tolerance(seed):
    X, _ = make_regression(12_000, seed=seed)
    assert_digits(X, X @ [1, 10.0 ** -(2 + 2 * seed), 3] + 1e-3, has_noise=False)


@pytest.mark.parametrize("condition", [2, 1e3, 1e10])
def test_qr_threaded_partitions_give_12_digits(condition):
    X, y = make_regression(1_000, 4, condition=condition)
    model = linreg.get_solver().fit(np.tile(X, (400, 1)), np.tile(y, 400))
    assert count_correct_digits(get_coefficients(model), compute_exact_fit(X, y)) >= 12


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.sweep) for s in range(12, 60))]
)
def test_every_digit_repeated_rows_give_12_digits(seed):
    random = np.random.default_rng(seed)
    columns = random.integers(1, 6)
    X, _ = make_regression(columns + 3, columns, seed, condition=random.choice([1, 30]))
    slopes = random.normal(size=columns) * random.choice([1, 0.1, 1e-3], columns)
    y = (
        X @ slopes
        + random.choice([0, 3])
        + random.choice([0, 1e-3, 1]) * random.normal(size=len(X))
    )
    order = (np.tile if seed % 2 else np.repeat)(np.arange(len(X)), 9_000)
    model = linreg.get_solver(every_digit=True).fit(X[order], y[order])
    assert count_correct_digits(get_coefficients(model), compute_exact_fit(X, y)) >= 12


@pytest.mark.parametrize("seed", range(10))
def test_every_digit_binary_columns_give_12_digits(seed):
    random = np.random.default_rng(seed)
    X = 0.1 * random.integers(2, size=(60, 16)) + random.normal(size=16)
    y = X @ np.geomspace(1, 0.02, 16) + 1e-4 * random.normal(size=60)
    model = linreg.get_solver(every_digit=True).fit(X.repeat(300, axis=0), y.repeat(300))
    assert count_correct_digits(get_coefficients(model), compute_exact_fit(X, y)) >= 12


def test_qr_zero_coefficient_is_exactly_zero():
    model = linreg.get_solver().fit([[1, 5], [2, 3], [3, 8], [5, 1]], [2, 4, 6, 10])
    assert get_coefficients(model).tolist() == [0, 2, 0]


def test_qr_many_columns_matches_lstsq():
    X, y = make_regression(4_000, 120, condition=50)
    expected = np.linalg.lstsq(np.column_stack([np.ones(len(X)), X]), y)[0]
    assert get_coefficients(linreg.get_solver().fit(X, y)) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("name", ["normal_equation", "list_least_squares"])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("condition", np.geomspace(1e2, 1e12, 11))
def test_unrefined_solver_ill_conditioned_data_gives_four_digits_or_raises(
    name, standardize, condition
):
    X, y = make_regression(50, 4, condition=condition, noise=1e-3)
    model, message = linreg.get_solver(name, standardize=standardize), ""
    try:
        model.fit(X + 3, y)
    except linreg.IllConditionedError as error:
        message = str(error)
    if message:
        assert condition > 1e4
        assert "condition number" in message
        assert "'qr'" in message
    else:
        assert count_correct_digits(get_coefficients(model), compute_exact_fit(X + 3, y)) >= 3.9


def test_normal_equation_ill_conditioned_data_is_not_refined():
    X, y = make_regression(condition=1e5)
    model = linreg.get_solver("normal_equation").fit(X, y)
    assert 4 < count_correct_digits(get_coefficients(model), compute_exact_fit(X, y)) < 9


def test_normal_equation_filip_raises_ill_conditioned_error(shared_data):
    X, y, _ = load_nist(shared_data, "Filip")
    with pytest.raises(linreg.IllConditionedError, match=r"condition number of X is \d"):
        linreg.get_solver("normal_equation").fit(X, y)


@pytest.mark.parametrize("name", ["normal_equation", "list_least_squares"])
def test_unrefined_solver_zero_coefficient_passes_verification(name):
    X, _ = make_regression(condition=1e3)
    model = linreg.get_solver(name).fit(X, 2 * X[:, 0])
    assert get_coefficients(model) == pytest.approx([0, 2, 0, 0], abs=1e-8)


def test_fit_coefficient_overflow_raises_input_error():
    X, y = make_regression()
    with pytest.raises(linreg.InputError, match="too large"):
        linreg.get_solver().fit(X * 1e-160, y * 1e160)
