"""Diagnostics, against statsmodels and against refitting."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from samples import make_regression
from statsmodels.stats.outliers_influence import variance_inflation_factor

import linreg

X, y = make_regression(40)
X = X + 0.5 * X[:, :1] + 1
WEIGHTS = np.random.default_rng(5).uniform(0.2, 3, 40)


def fit_model(X, y=y, weights=None, **parameters):
    return linreg.get_solver(**parameters).fit(X, y, weights)


@pytest.mark.parametrize("weights", [np.ones(40), WEIGHTS])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_diagnostics_row_statistics_match_statsmodels(weights, fit_intercept):
    design_matrix, sqrt_weights = sm.add_constant(X) if fit_intercept else X, np.sqrt(weights)
    reference = (
        sm.OLS(y * sqrt_weights, design_matrix * sqrt_weights[:, None]).fit().get_influence()
    )
    actual = fit_model(X, y, weights, fit_intercept=fit_intercept).diagnostics(X, y, weights)
    assert actual.residuals * sqrt_weights == pytest.approx(reference.resid)
    assert actual.fitted + actual.residuals == pytest.approx(y)
    assert actual.leverage == pytest.approx(reference.hat_matrix_diag)
    assert actual.studentized == pytest.approx(reference.resid_studentized_external)
    assert actual.cooks_distance == pytest.approx(reference.cooks_distance[0])
    assert list(actual.most_influential(3)) == list(np.argsort(-reference.cooks_distance[0])[:3])


def test_vif_matches_statsmodels():
    design_matrix = sm.add_constant(X)
    expected = [variance_inflation_factor(design_matrix, column) for column in (1, 2, 3)]
    assert fit_model(X).diagnostics(X, y).vif == pytest.approx(expected)
    assert fit_model(design_matrix, fit_intercept=False).diagnostics(design_matrix, y).vif[
        1:
    ] == pytest.approx(expected)
    uncentred = 1 / (1 - sm.OLS(X[:, 0], X[:, 1:]).fit().rsquared)
    assert fit_model(X, fit_intercept=False).diagnostics(X, y).vif[0] == pytest.approx(uncentred)
    duplicated = X[:, [0, 0, 1, 2]]
    with pytest.warns(linreg.DependentColumnWarning):
        assert fit_model(duplicated).diagnostics(duplicated, y).vif[1] == np.inf


def test_diagnostics_zero_weight_row_preserves_labels_and_order():
    weights = WEIGHTS * (np.arange(40) != 3)
    model = fit_model(X, y, weights)
    expected = model.diagnostics(X, y, weights).to_frame()
    assert expected.index.tolist() == [0, 1, 2, *range(4, 40)]
    batches = linreg.Batches(lambda: zip(*(np.split(a, 5) for a in (X, y, weights)), strict=True))
    pd.testing.assert_frame_equal(model.diagnostics(batches).to_frame(), expected)
    labelled_frame = pd.DataFrame(X, [f"house {row}" for row in range(40)])
    text = str(model.diagnostics(labelled_frame, y, weights))
    assert f"house {expected.cooks_distance.idxmax()}" in text


def test_diagnostics_unit_leverage_or_perfect_fit_gives_nan():
    with_indicator = np.c_[X, np.arange(40) == 7]
    actual = fit_model(with_indicator).diagnostics(with_indicator, y)
    assert (actual.leverage[7], actual.most_influential()[0]) == (1, 7)
    assert np.flatnonzero(np.isnan(actual.studentized)).tolist() == [7]
    assert np.flatnonzero(np.isnan(actual.cooks_distance)).tolist() == [7]
    for exact_y in (X[:, 0] * 1.8 + 32, X[:, 0] + 1e9):
        assert np.isnan(fit_model(X, exact_y).diagnostics(X, exact_y).studentized).all()


def test_diagnostics_non_training_rows_raise_input_error():
    for other_data in ((X[1:], y[1:]), (X, y[::-1]), (X, y, WEIGHTS)):
        with pytest.raises(linreg.InputError, match="not the rows"):
            fit_model(X).diagnostics(*other_data)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("outlier", [999.0, 9_999_999.0])
def test_studentized_residual_gross_outlier_matches_refit(outlier, weighted):
    x = np.arange(40.0)
    y = 2 * x + 0.01 * np.random.default_rng(0).normal(size=40)
    y[0], weights = outlier, x + 1 if weighted else np.ones(40)
    deleted = linreg.get_solver().fit(x[1:], y[1:], weights[1:]).inference()
    error = np.hypot(deleted.standard_errors[0], deleted.residual_sd)
    batches = [
        (x[rows], y[rows], weights[rows]) for rows in (slice(1, 9), slice(0, 1), slice(9, 40))
    ]
    model = linreg.get_solver().fit(x, y, weights)
    for actual in (
        model.diagnostics(x, y, weights),
        model.diagnostics(linreg.Batches(lambda: batches)),
    ):
        assert actual.studentized.max() == pytest.approx(
            (outlier - deleted.coefficients[0]) / error
        )


@pytest.mark.parametrize("weights", [np.ones(40), WEIGHTS])
@pytest.mark.parametrize("noise", [1e-3, 30])
def test_diagnostics_leverage_near_one_matches_refit(noise, weights):
    x = np.arange(40.0)
    y = 2 * x + noise * np.random.default_rng(0).normal(size=40)
    x[0] = 99_999_999
    design_matrix = np.c_[x, np.arange(40) == 7]  # row 7's leverage is exactly 1
    model, deleted = (
        fit_model(design_matrix, y, weights),
        fit_model(design_matrix[1:], y[1:], weights[1:]),
    )
    prediction_changes = model.predict(design_matrix) - deleted.predict(design_matrix)
    cooks = weights @ prediction_changes**2 / (3 * model.inference().residual_sd ** 2)
    table = deleted.inference()
    error = table.standard_errors[1] * (x[0] - x[1:].mean())
    batches = [
        (design_matrix[rows], y[rows], weights[rows]) for rows in (slice(0, 5), slice(5, 40))
    ]
    for actual in (
        model.diagnostics(design_matrix, y, weights),
        model.diagnostics(linreg.Batches(lambda: batches)),
    ):
        assert actual.cooks_distance[0] == pytest.approx(cooks, rel=1e-5)
        assert actual.studentized[0] == pytest.approx(prediction_changes[0] / error, rel=1e-5)
        assert np.flatnonzero(actual.leverage == 1).tolist() == [7]
        assert np.flatnonzero(np.isnan(actual.cooks_distance)).tolist() == [7]


def test_diagnostics_ill_conditioned_columns_detect_unit_leverage():
    table = {"y": y, "year": 70 + np.arange(40) % 13, "lone": np.arange(40) == 7}
    actual = linreg.fit("y ~ lone + poly(year, 6)", table).diagnostics(table)
    assert np.flatnonzero(np.isnan(actual.cooks_distance)).tolist() == [7]
