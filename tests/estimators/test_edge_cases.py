"""Edge cases that commonly break regression software, run on every solver."""

import math

import numpy as np
import pandas as pd
import pytest
from exact_reference import get_coefficients
from samples import ALL_SOLVERS, DIRECT_SOLVERS

import linreg

pytestmark = pytest.mark.parametrize("name", ALL_SOLVERS)


def assert_fit(name, X, y, expected, weights=None, *, noisy=False):
    model = linreg.get_solver(name).fit(X, y, weights)
    # With noise in y, minibatch_gd's tol bounds the cost to 0.01%, not each coefficient.
    tolerance = {"abs": 0.05} if noisy and name == "minibatch_gd" else {"rel": 1e-5}
    assert get_coefficients(model) == pytest.approx(expected, **tolerance)
    return model


def test_fit_lecture_data_matches_known_line(name):
    x, y = [1, 2, 3, 4, 5], [2, 3, 4, 2, 3]
    model = assert_fit(name, x, y, [2.5, 0.1], noisy=True)
    assert model.score(x, y) == pytest.approx(1 / 28, abs=1e-4 if name == "minibatch_gd" else 1e-12)


def test_fit_mixed_scales_recovers_coefficients(name):
    u, v = np.arange(1, 7) * 1e7, np.array([0, 1, 1, 0, 1, 0])
    assert_fit(name, np.column_stack([u, v]), 2 + 1e-7 * u + 5 * v, [2, 1e-7, 5])


def test_fit_year_and_square_is_exact_or_warns(name):
    x = np.arange(2015, 2025)
    X, y = np.column_stack([x, x**2]), (x - 2020) ** 2
    if name not in DIRECT_SOLVERS:
        with pytest.warns(linreg.ConvergenceWarning, match="'qr'"):
            assert not linreg.get_solver(name, max_iter=2_000).fit(X, y).converged_
    else:
        assert_fit(name, X, y, [4080400, -4040, 1])


def test_fit_float32_many_rows_recovers_coefficients(name):
    u, v = 1e6 + np.arange(1, 7), np.array([2, 0, 1, 3, 0, 1])
    X = np.tile(np.column_stack([u, v]), (20_000, 1)).astype("float32")
    assert_fit(name, X, np.tile(7 + 3 * u - 2 * v, 20_000).astype("float32"), [7, 3, -2])


def test_fit_unix_timestamps_predicts_accurately(name):
    x, y = 1.8e9 + 60 * np.arange(5), np.arange(10, 15)
    model = assert_fit(name, x, y, [-29999990, 1 / 60])
    assert model.predict(x) == pytest.approx(y, abs=1e-10)


def test_fit_unstandardized_columns_is_exact_or_diverges(name):
    x = np.array([100, 200, 300, 400])
    if name.endswith("gd"):
        with pytest.raises(linreg.DivergenceError, match=r"must be below 1\.333e-05"):
            linreg.get_solver(name, learning_rate=0.01, standardize=False).fit(x, 5 + 2 * x)
    else:
        model = linreg.get_solver(name, standardize=False).fit(x, 5 + 2 * x)
        assert get_coefficients(model) == pytest.approx([5, 2])


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_fit_column_vector_y_is_flattened(name):
    x = np.arange(4)
    y = (1 + 2 * x).reshape(4, 1)
    assert assert_fit(name, x, y, [1, 2]).metrics(x, y).mse == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_fit_collinear_column_gets_zero_coefficient(name, dtype):
    celsius = np.array([0, 10, 15, 20, 30])
    X = pd.DataFrame({"C": celsius, "F": 1.8 * celsius + 32}, dtype=dtype)
    with pytest.warns(linreg.DependentColumnWarning, match="'F' is collinear with 'C'"):
        assert_fit(name, X, [1, 4, 4, 7, 9], [0.95, 0.27, 0], noisy=True)


def test_fit_full_dummy_set_zeroes_last_dummy(name):
    with pytest.warns(linreg.DependentColumnWarning, match="'x1' is collinear with 'x0'"):
        assert_fit(
            name, [[1, 0], [1, 0], [0, 1], [0, 1]], [9, 11, 19, 21], [20, -10, 0], noisy=True
        )


@pytest.mark.parametrize("x", [[0.1, 0.1, 0.1], [0.3, 0.1 + 0.2, 0.3], [0, 0, 0]])
def test_fit_constant_x_gets_zero_coefficient(name, x):
    with pytest.warns(linreg.DependentColumnWarning, match="'x0' is constant"):
        model = assert_fit(name, x, [1, 2, 4], [7 / 3, 0], noisy=True)
    assert model.coef_[0] == 0


def test_score_constant_y_is_nan(name):
    model = assert_fit(name, [1, 2, 4], [0.1] * 3, [0.1, 0])
    with pytest.warns(linreg.UndefinedMetricWarning, match="y is constant"):
        assert math.isnan(model.score([1, 2, 4], [0.1] * 3))


def test_predict_reordered_columns_raises_input_error(name):
    X = pd.DataFrame({"u": [1, 2, 3, 4], "v": [1, 0, 2, 5]})
    model = assert_fit(name, X, 1 + 10 * X.u + X.v, [1, 10, 1])
    reordered = pd.DataFrame({"v": [0, 1], "u": [5, 6]})
    with pytest.raises(linreg.InputError, match=r"order 'v', 'u'.*X\[\['u', 'v'\]\]"):
        model.predict(reordered)
    assert model.predict(reordered[["u", "v"]]) == pytest.approx([51, 62])


def test_fit_without_intercept_reports_uncentred_r2(name):
    x, y = [1, 2, 3, 4], [101, 99, 102, 98]
    model = linreg.get_solver(name, fit_intercept=False).fit(x, y)
    assert model.intercept_ == 0
    assert model.score(x, y) == pytest.approx(-686.6, abs=0.1)
    assert "uncentred R² 0.828" in str(model.inference())


def test_fit_weights_match_known_values(name):
    weights = [1, 4, 1, 2]
    model = assert_fit(name, [1, 2, 3, 4], [1, 3, 2, 6], [-0.21875, 1.4375], weights, noisy=True)
    assert model.inference().standard_errors[1] == pytest.approx(0.578, abs=5e-4)


def test_inference_zero_weights_reduce_degrees_of_freedom(name):
    model = linreg.get_solver(name).fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 6, 0, 0], [1, 1, 1, 1, 0, 0])
    assert model.inference().degrees_of_freedom == 2
    assert model.inference().standard_errors[1] == pytest.approx(0.648, abs=5e-4)


def test_fit_missing_value_raises_input_error(name):
    with pytest.raises(linreg.InputError, match=r"y holds NaN .* at row 1"):
        linreg.get_solver(name).fit([1, 2, 3, 4], [2, math.nan, 6, 8])


def test_fit_unequal_lengths_raises_input_error(name):
    with pytest.raises(linreg.InputError, match="X has 5 rows but y has 4"):
        linreg.get_solver(name).fit([1, 2, 3, 4, 5], [1, 2, 3, 4])
