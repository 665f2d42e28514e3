"""Rank detection, relative to the precision of the input."""

import numpy as np
import pytest
from exact_reference import compute_tolerance_ratio, get_coefficients
from samples import make_regression

import linreg


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("weighted", [False, True])
def test_rank_large_table_excludes_collinear_and_constant_columns(layout, weighted):
    X, y = make_regression(9_001, 3)
    dummies = np.eye(4)[np.arange(9_001) % 4]
    weights = np.arange(1.0, 9_002) if weighted else None
    table = np.column_stack([X[:, 0], np.full(9_001, 0.1), dummies, X[:, 1:], 1.8 * X[:, 0] + 32])
    with pytest.warns(linreg.DependentColumnWarning):
        model = linreg.get_solver().fit(np.asarray(table, order=layout), y, weights)
    assert np.flatnonzero(model.dependent_).tolist() == [1, 5, 8]
    actual = get_coefficients(model)[np.append(True, ~model.dependent_)]
    assert compute_tolerance_ratio(actual, table[:, ~model.dependent_], y, weights) < 1


@pytest.mark.parametrize("repeats", [1, 3_000])
@pytest.mark.parametrize("years", [3, 4])
def test_rank_float32_integers_count_as_exact(years, repeats):
    x = np.tile(np.arange(2020, 2020 + years, dtype="float32"), repeats)
    model = linreg.get_solver().fit(np.column_stack([x, x * x]), (x - 2021) ** 2)
    assert get_coefficients(model) == pytest.approx([2021**2, -4042, 1], rel=1e-12)


@pytest.mark.parametrize("count", [12, 1_000, 20_000])
@pytest.mark.parametrize("outlier", [1e8, 1e11])
def test_rank_float32_outlier_keeps_independent_columns(count, outlier):
    X = np.random.default_rng(0).normal(size=(count, 3)).astype("float32")
    X[0] = outlier
    y = X.astype(float) @ [1, 2, 3]
    batches = linreg.Batches(lambda: [(X[::2], y[::2]), (X[1::2], y[1::2])])
    for model in (linreg.get_solver().fit(X, y), linreg.get_solver().fit(batches)):
        assert model.coef_ == pytest.approx([1, 2, 3], rel=1e-9)
    with pytest.warns(linreg.DependentColumnWarning, match="'x3' is collinear with 'x0'"):
        linreg.get_solver().fit(np.column_stack([X, 1.8 * X[:, 0] + 32]), y)


@pytest.mark.parametrize("seed", range(5))
def test_rank_float32_rescaled_heavy_tailed_column_is_dependent(seed):
    size = np.random.default_rng(seed).lognormal(0, 4, 20_000)
    with pytest.warns(linreg.DependentColumnWarning, match="'x1' is collinear with 'x0'"):
        linreg.get_solver().fit(np.column_stack([size, size / 1000]).astype("float32"), size)


@pytest.mark.parametrize("repeats", [1, 3_000])
@pytest.mark.parametrize("value_count", [3, 4, 10])
@pytest.mark.parametrize("start", [2_895, 3_000, 4_087])  # the squares reach 2**23, and 2**24
def test_rank_float32_exact_squares_up_to_2_24_are_independent(start, value_count, repeats):
    t = np.tile(np.arange(start, start + value_count, dtype="float32"), repeats)
    model = linreg.get_solver(every_digit=True).fit(np.column_stack([t, t * t]), (t - start) ** 2)
    assert get_coefficients(model) == pytest.approx([start**2, -2 * start, 1], rel=1e-12)


@pytest.mark.parametrize("row_count", [12, 10_000])
@pytest.mark.parametrize("seed", range(5))
def test_rank_float32_column_rounded_to_integers_is_dependent(seed, row_count):
    x = np.random.default_rng(seed).integers(5_000_000, 5_001_000, row_count).astype("float32")
    with pytest.warns(linreg.DependentColumnWarning, match="'x1' is collinear with 'x0'"):
        linreg.get_solver().fit(np.column_stack([x, 1.8 * x + 32.3]), x)
