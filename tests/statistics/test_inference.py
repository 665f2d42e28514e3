"""Standard errors, tests and intervals, against printed tables, NIST and statsmodels."""

import json
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from exact_reference import NIST_SETS, count_correct_digits, load_nist
from samples import ALL_SOLVERS, make_regression

import linreg

X, y = make_regression(40)
WEIGHTS = np.random.default_rng(5).uniform(0.2, 3, 40)


def matches_printed_value(value, text):
    if text.startswith("<"):
        return value < float(text[1:])
    return abs(value - float(text)) <= 0.5001 * 10.0 ** Decimal(text).as_tuple().exponent


@pytest.mark.parametrize("name", ["advertising", "mtcars", "LifeCycleSavings", "attitude"])
def test_inference_textbook_data_matches_published_values(shared_data, name):
    printed = json.loads((shared_data / "textbook" / "published.json").read_text())[name]
    table = pd.read_csv(shared_data / "textbook" / printed.pop("file"))
    result = linreg.get_solver().fit(table[printed.pop("x")], table[printed.pop("y")]).inference()
    del printed["source"]
    for key, texts in printed.items():
        values = getattr(
            result, {"t": "t_values", "p": "p_values", "r_squared": "r2"}.get(key, key)
        )
        for value, text in zip(np.atleast_1d(values), np.atleast_1d(texts), strict=True):
            assert matches_printed_value(value, str(text)), key


@pytest.mark.parametrize("name", NIST_SETS)
def test_inference_nist_data_matches_certified_values(shared_data, name):
    X, y, certified = load_nist(shared_data, name)
    result = linreg.get_solver(fit_intercept=certified["intercept"]).fit(X, y).inference()
    min_digits = 7 if name == "Filip" else 10
    assert count_correct_digits(result.standard_errors, certified["standard_errors"]) >= min_digits
    actual = [result.residual_sd, result.r2]
    assert (
        count_correct_digits(actual, [certified["residual_sd"], certified["r_squared"]])
        >= min_digits
    )
    assert result.f_statistic == pytest.approx(
        float(certified["f_statistic"]), rel=10.0**-min_digits
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("fit_intercept", [True, False])
class TestAgainstStatsmodels:
    def fit_both(self, weights, fit_intercept, **options):
        design_matrix = sm.add_constant(X + 3) if fit_intercept else X + 3
        reference = sm.WLS(y, design_matrix, 1.0 if weights is None else weights).fit(**options)
        return linreg.get_solver(fit_intercept=fit_intercept).fit(X + 3, y, weights), reference

    @pytest.mark.parametrize("errors", ["classical", "hc3"])
    def test_inference_table_matches_statsmodels(self, weights, fit_intercept, errors):
        is_robust = errors == "hc3"
        options = {"cov_type": "HC3", "use_t": True} if is_robust else {}
        model, reference = self.fit_both(weights, fit_intercept, **options)
        result = model.inference(*[X + 3, y, weights] * is_robust, errors=errors, level=0.9)
        for actual, expected in [
            (result.standard_errors, reference.bse),
            (result.t_values, reference.tvalues),
            (result.p_values, reference.pvalues),
            (result.confidence_intervals, reference.conf_int(0.1)),
            ((result.r2, result.adjusted_r2), (reference.rsquared, reference.rsquared_adj)),
            ((result.f_statistic, result.f_p_value), (reference.fvalue, reference.f_pvalue)),
            (
                (result.residual_sd**2, result.degrees_of_freedom),
                (reference.scale, reference.df_resid),
            ),
        ]:
            assert actual == pytest.approx(expected, rel=1e-9, abs=0)

    @pytest.mark.parametrize("kind", ["prediction", "confidence"])
    def test_predict_interval_matches_statsmodels(self, weights, fit_intercept, kind):
        model, reference = self.fit_both(weights, fit_intercept)
        X_new = 2 * X[:5]
        prediction = reference.get_prediction(
            sm.add_constant(X_new) if fit_intercept else X_new, weights=2
        )
        expected = prediction.conf_int(obs=kind == "prediction")
        assert model.predict_interval(X_new, kind, sample_weight=[2] * 5) == pytest.approx(expected)


@pytest.mark.parametrize("units", [1e-160, 1e160, [1e-100, 1, 1e100]])
def test_inference_rescaled_x_is_invariant(units):
    def compute_statistics(X):
        model = linreg.get_solver().fit(X, y)
        tables = model.inference(), model.inference(X, y, errors="hc3")
        return np.concatenate([*(t.t_values for t in tables), model.predict_interval(X).ravel()])

    assert compute_statistics(X * units) == pytest.approx(compute_statistics(X), rel=1e-10)


@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-7])
def test_standard_errors_small_noise_match_statsmodels(noise):
    X, y = make_regression(20_000, noise=noise)
    expected = sm.OLS(y, sm.add_constant(X)).fit().bse
    for model in (linreg.get_solver().fit(X, y), linreg.get_solver().partial_fit(X, y)):
        assert model.inference().standard_errors == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("name", ALL_SOLVERS)
def test_inference_dependent_column_is_not_estimated(name):
    with pytest.warns(linreg.DependentColumnWarning):
        result = linreg.get_solver(name).fit(X[:, [0, 0, 1, 2]], y).inference()
    expected = linreg.get_solver().fit(X, y).inference()
    assert np.delete(result.t_values, 2) == pytest.approx(expected.t_values)
    assert np.isnan(result.standard_errors[2])
    assert "not estimated" in str(result)


def test_inference_invalid_requests_raise_errors():
    with pytest.raises(linreg.NotConvergedError, match="max_iter"):
        linreg.get_solver("batch_gd", max_iter=3, tol=0).fit(X, y).inference()
    with pytest.raises(linreg.InputError, match="no degrees of freedom"):
        linreg.get_solver().fit([1, 2], [1, 3]).inference()
    model = linreg.get_solver().fit(X, y)
    with pytest.raises(linreg.ParameterError, match="training rows"):
        model.inference(errors="hc3")
    for other_data in ((X[1:], y[1:]), (X, y[::-1]), (X, y, WEIGHTS)):
        with pytest.raises(linreg.InputError, match="not the rows"):
            model.inference(*other_data, errors="hc3")
    with pytest.raises(linreg.ParameterError, match="between 0 and 1"):
        model.predict_interval(X, level=95)
    with_indicator = np.column_stack([X, np.arange(40) == 7])
    with pytest.raises(linreg.InputError, match=r"row 7 has leverage 1 .* of 'x3'\."):
        model.fit(with_indicator, y).inference(with_indicator, y, errors="hc3")


def test_inference_perfect_fit_gives_nan_for_zero_coefficient():
    result = linreg.get_solver().fit(X[:, :2], 1.8 * X[:, 0] + 32).inference()
    assert result.p_values[:2].tolist() == [0, 0]
    assert np.isnan(result.p_values[2])
    assert "The fit is perfect" in str(result)


def test_inference_lookup_and_to_frame_match_statsmodels():
    frame = pd.DataFrame(X, columns=["area", "age", "rooms"])
    table = linreg.get_solver().fit(frame, y).inference()
    reference = sm.OLS(y, sm.add_constant(frame)).fit().summary2().tables[1]
    assert table["age"] == pytest.approx(tuple(reference.loc["age"]))
    assert table.to_frame().to_numpy() == pytest.approx(reference.to_numpy())
    assert table.to_frame().loc["age", "p"] == table["age"].p
    assert "area" in table
    with pytest.raises(linreg.InputError, match="Did you mean 'area'"):
        table["aera"]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_information_criteria_count_variance_as_parameter(weights, fit_intercept):
    design_matrix = sm.add_constant(X) if fit_intercept else X
    reference = sm.WLS(y, design_matrix, 1.0 if weights is None else weights).fit()
    table = linreg.get_solver(fit_intercept=fit_intercept).fit(X, y, weights).inference()
    assert (table.aic, table.bic) == pytest.approx((reference.aic + 2, reference.bic + np.log(40)))


@pytest.mark.parametrize("errors", ["classical", "hc3"])
@pytest.mark.parametrize("constant", [np.full((40, 1), 3.0), np.eye(4)[np.arange(40) % 4]])
def test_inference_constant_in_column_span_acts_as_intercept(constant, errors):
    def compute_statistics(X, fit_intercept):
        model = linreg.get_solver(fit_intercept=fit_intercept).fit(X, y + 50, WEIGHTS)
        table = model.inference(*[X, y + 50, WEIGHTS] * (errors == "hc3"), errors=errors)
        assert "uncentred" not in str(table)
        return table.r2, table.adjusted_r2, table.f_statistic, table.f_p_value, table.aic

    expected = compute_statistics(np.c_[X, constant[:, 1:]], True)
    assert compute_statistics(np.c_[X, constant], False) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("dependent_column", [2 * X[:, 0], X[:, 0] - 1e3 * X[:, 1], 0 * y])
def test_predict_interval_non_estimable_row_is_infinite(dependent_column, fit_intercept, dtype):
    X_dependent = np.c_[X, dependent_column].astype(dtype)
    with pytest.warns(linreg.DependentColumnWarning):
        model = linreg.get_solver(fit_intercept=fit_intercept).fit(X_dependent, y)
    expected = linreg.get_solver(fit_intercept=fit_intercept).fit(X, y).predict_interval(X)
    X_dependent[5, 3] += 0.1
    expected[5] = -np.inf, np.inf
    with pytest.warns(linreg.DependentColumnWarning, match="1 of these rows .* At row 5, 'x3'"):
        assert model.predict_interval(X_dependent) == pytest.approx(expected, abs=1e-4)


def test_hc3_nanosecond_timestamps_match_statsmodels():
    steps, noise = 10**6 * np.arange(100), np.random.default_rng(0).integers(-50, 50, 100)
    times = 1_700_000_000_000_000_000 + steps
    model = linreg.get_solver().fit(times, times + noise)
    expected = sm.OLS(noise, sm.add_constant(steps / 1e6)).fit(cov_type="HC3").bse[1] / 1e6
    actual = model.inference(times, times + noise, errors="hc3").standard_errors[1]
    assert actual == pytest.approx(expected, rel=1e-6, abs=0)


def test_hc3_singleton_category_error_names_line_and_column(tmp_path):
    path = tmp_path / "zones.csv"
    path.write_text("x,zone,y\n1,a,2\n,a,3\n2,a,5\n3,b,4\n4,c,9\n5,b,7\n7,b,7\n")
    with pytest.raises(linreg.InputError, match=r"line 6 has leverage 1 .* of 'zone=c'\."):
        linreg.fit("y ~ x + zone", path).inference(path, errors="hc3")


class ShrinkingSolver(linreg.Solver):
    def solve(self, X, y):
        return np.linalg.lstsq(X, y)[0] / 2


@pytest.mark.filterwarnings("ignore::linreg.ConvergenceWarning")
@pytest.mark.parametrize(
    ("solver", "error", "message"),
    [
        (linreg.get_solver(ridge=0.1), linreg.ParameterError, "penalty"),
        (linreg.get_solver("coordinate_descent", lasso=0.1), linreg.ParameterError, "penalty"),
        (ShrinkingSolver(), linreg.NotConvergedError, "has not converged"),
    ],
)
def test_inference_non_ols_model_raises_error(solver, error, message):
    model, smaller = solver.fit(X, y), linreg.get_solver().fit(X[:, :1], y)
    for call in (
        model.inference,
        lambda: model.predict_interval(X),
        lambda: model.diagnostics(X, y),
        lambda: linreg.anova(smaller, model),
    ):
        with pytest.raises(error, match=message):
            call()


def test_inference_column_named_intercept_keeps_name():
    table = {"y": y, "intercept": X[:, 0]}
    model = linreg.fit("y ~ intercept", table)
    actual = model.inference()
    assert actual.names == [row[0] for row in model.table().rows] == ["(intercept)", "intercept"]
    assert actual["intercept"].coefficient == model.coef_[0]
    assert linreg.fit("y ~ 0 + intercept", table).inference().names == ["intercept"]


def test_inference_level_near_zero_raises_parameter_error():
    with pytest.raises(linreg.ParameterError, match="level must"):
        linreg.get_solver().fit(X, y).inference(level=1e-20)


@pytest.mark.parametrize("seed", range(5))
def test_inference_intercept_only_has_zero_r2_and_no_f_test(seed):
    table = {"y": np.random.default_rng(seed).normal(20, 9, 500)}
    model = linreg.fit("y ~ 1", table)
    actual = model.inference()
    assert (actual.r2, actual.adjusted_r2) == (0, 0)
    assert "F(" not in str(actual)
    assert "inflation" not in str(model.diagnostics(table))


def test_to_frame_without_pandas_raises_error_with_install_command(monkeypatch):
    model = linreg.get_solver().fit(X, y)
    results = model.inference(), model.diagnostics(X, y)
    monkeypatch.setitem(sys.modules, "pandas", None)
    for result in results:
        with pytest.raises(linreg.LinregError, match="pip install pandas"):
            result.to_frame()
