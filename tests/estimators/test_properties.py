"""Invariants of a fit, on seeded random problems."""

import numpy as np
import pytest
from exact_reference import get_coefficients
from samples import PRECISE_SOLVERS, SUMMARY_SOLVERS, make_regression

import linreg
from linreg import Summary


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def data(rng):
    return make_regression(rng.integers(20, 200), rng.integers(1, 7), rng.integers(1_000))


def fit_coefficients(name, *data, **parameters):
    return get_coefficients(linreg.get_solver(name, **parameters).fit(*data))


def make_approx(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-8)


@pytest.mark.parametrize("name", PRECISE_SOLVERS)
class TestEverySolver:
    @pytest.mark.parametrize("fit_intercept", [True, False])
    @pytest.mark.parametrize("standardize", [True, False])
    def test_fit_random_data_matches_lstsq(self, name, data, fit_intercept, standardize):
        X, y = data
        design_matrix = np.column_stack([*[np.ones(len(X))] * fit_intercept, X])
        actual = fit_coefficients(name, X, y, fit_intercept=fit_intercept, standardize=standardize)
        assert actual == make_approx(np.linalg.lstsq(design_matrix, y)[0])

    def test_fit_affine_transform_is_equivariant(self, name, data, rng):
        X, y = data
        scale, shift = 10 ** rng.uniform(-30, 30, X.shape[1]), rng.normal(0, 9, X.shape[1])
        before, after = (
            fit_coefficients(name, X, y),
            fit_coefficients(name, (X + shift) * scale, 3 * y + 5),
        )
        assert after[1:] * scale == make_approx(3 * before[1:])
        assert after[0] == make_approx(3 * (before[0] - shift @ before[1:]) + 5)

    def test_fit_permuted_rows_and_columns_is_equivariant(self, name, data, rng):
        X, y = data
        rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
        expected = fit_coefficients(name, X, y)[[0, *columns + 1]]
        assert fit_coefficients(name, X[rows][:, columns], y[rows]) == make_approx(expected)

    @pytest.mark.parametrize("fit_intercept", [True, False])
    def test_fit_integer_weights_equal_repeated_rows(self, name, data, rng, fit_intercept):
        X, y = data
        weights = rng.integers(0, 5, len(y))
        repeated = fit_coefficients(
            name, X.repeat(weights, axis=0), y.repeat(weights), fit_intercept=fit_intercept
        )
        assert fit_coefficients(name, X, y, weights, fit_intercept=fit_intercept) == make_approx(
            repeated
        )

    def test_fit_residuals_are_orthogonal_to_columns(self, name, data):
        X, y = data
        residuals = y - linreg.get_solver(name).fit(X, y).predict(X)
        assert [residuals.mean(), *residuals @ X / len(X)] == make_approx(np.zeros(X.shape[1] + 1))

    def test_fit_collinear_column_at_any_scale_gets_zero(self, name, data, rng):
        X, y = data
        collinear_column = (X @ rng.uniform(1, 2, X.shape[1]) + 40) * 10 ** rng.uniform(-100, 100)
        independent_column = rng.normal(size=len(y))
        with pytest.warns(
            linreg.DependentColumnWarning, match=f"'x{X.shape[1]}' is collinear with 'x0'"
        ):
            actual = fit_coefficients(
                name, np.column_stack([X, collinear_column, independent_column]), y
            )
        assert actual[-2] == 0
        assert np.delete(actual, -2) == make_approx(
            fit_coefficients(name, np.column_stack([X, independent_column]), y)
        )


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_fit_more_columns_than_rows_interpolates(rng, fit_intercept):
    rows = rng.integers(1, 9)
    X, y = rng.normal(size=(rows, 12)), rng.normal(size=rows)
    with pytest.warns(linreg.DependentColumnWarning, match="Add rows"):
        model = linreg.get_solver(fit_intercept=fit_intercept).fit(X, y)
    assert model.dependent_.tolist() == [j >= rows - fit_intercept for j in range(12)]
    assert model.predict(X) == make_approx(y)


@pytest.mark.parametrize("name", PRECISE_SOLVERS)
def test_fit_all_zero_column_without_intercept_returns_zero(name):
    with pytest.warns(linreg.DependentColumnWarning, match="all zeros"):
        assert fit_coefficients(name, [0, 0], [1, 2], fit_intercept=False).tolist() == [0]


def test_summary_addition_in_any_order_is_equal(data, rng):
    X, y = data[0] + 1e9, data[1]
    weights = rng.uniform(0.1, 2, len(y))
    partitions = np.split(rng.permutation(len(y)), [1, 3, 12])
    summaries = [
        Summary.of(X[partition], y[partition], weights[partition]) for partition in partitions
    ]
    expected = Summary.of(X, y, weights)
    for order in (summaries, summaries[::-1], [sum(summaries[::2]), sum(summaries[1::2])]):
        total = sum(order)
        assert total.count == len(y)
        assert total.mean == pytest.approx(expected.mean, rel=1e-13)
        assert pytest.approx(expected.R.T @ expected.R, abs=1e-10) == total.R.T @ total.R


def test_equivalent_rows_preserve_cost(data, rng):
    X, y = data
    pseudo_X, pseudo_y = Summary.of(X, y).equivalent_rows()
    slopes = rng.normal(size=X.shape[1])
    assert len(pseudo_X) <= 2 * (X.shape[1] + 1)
    assert np.mean((1 + pseudo_X @ slopes - pseudo_y) ** 2) == make_approx(
        np.mean((1 + X @ slopes - y) ** 2)
    )


@pytest.mark.parametrize("name", SUMMARY_SOLVERS)
def test_partial_fit_and_batches_equal_single_fit(name, data, rng):
    X, y = data
    weights = rng.integers(1, 4, len(y))
    partitions = [
        (X[partition], y[partition], weights[partition])
        for partition in np.split(np.arange(len(y)), [15, 16])
    ]
    model, expected = linreg.get_solver(name), linreg.get_solver(name).fit(X, y, weights)
    for partition in partitions:
        model.partial_fit(*partition)
    assert get_coefficients(model) == make_approx(get_coefficients(expected))
    batches = linreg.Batches(lambda: [(X[:0], y[:0]), *partitions])
    assert fit_coefficients(name, batches) == make_approx(get_coefficients(expected))
    assert model.metrics(batches).table().rows[0] == make_approx(
        expected.metrics(X, y, weights).table().rows[0]
    )
    assert model.metrics(Summary.of(X, y, weights)).r2 == make_approx(expected.score(X, y, weights))
