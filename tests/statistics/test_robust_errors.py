"""Sandwich covariances, against statsmodels and against exact arithmetic."""

from fractions import Fraction
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from inference_samples import KINDS, fit_reference, get_options, make_panel
from numpy.testing import assert_allclose

import linreg

INTERVALS = ("confidence", "prediction")
PANEL = make_panel(0)
X, y, WEIGHTS = PANEL[["a", "b"]].to_numpy(), PANEL.y.to_numpy(), PANEL.w.to_numpy()
FIRMS = PANEL.firm.to_numpy()


def compute_cluster_errors(model, *data, groups):
    return model.inference(*data, errors="cluster", groups=groups).standard_errors


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("seed", "terms"), [(0, "a + b"), (1, "0 + a + b"), (2, "g + a + a:b")])
def test_inference_each_kind_matches_statsmodels(seed, terms, weights, kind):
    data = make_panel(seed)
    table = linreg.fit(f"y ~ {terms}", data, weights=weights).inference(**get_options(kind))
    expected = fit_reference(f"y ~ {terms}", data, weights, kind)
    assert_allclose(table.covariance, expected.cov_params(), rtol=1e-8)
    assert_allclose(table.standard_errors, expected.bse, rtol=1e-9)
    assert_allclose(table.p_values, expected.pvalues, rtol=1e-7)
    assert_allclose(table.confidence_intervals, expected.conf_int(), rtol=1e-8)
    assert_allclose(
        [table.f_statistic, table.f_p_value], [expected.fvalue, expected.f_pvalue], 1e-7
    )
    assert (table.errors, table.cluster_count) == (kind, 15 if kind == "cluster" else None)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_inference_many_blocks_match_statsmodels(kind):
    data = make_panel(1, 50_000)
    table = linreg.fit("y ~ a + b", data, weights="w").inference(**get_options(kind))
    assert_allclose(table.standard_errors, fit_reference("y ~ a + b", data, "w", kind).bse, 1e-9)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("container", ["file", "dask", "polars"])
def test_inference_table_with_excluded_rows_matches_statsmodels(container, kind, tmp_path):
    data = PANEL.copy()
    data.loc[3, ["a", "firm"]], data.loc[[5, 119], "w"] = np.nan, 0
    data.to_csv(tmp_path / "panel.csv", index=False)
    source = {
        "file": tmp_path / "panel.csv",
        "dask": dd.from_pandas(data, npartitions=3),
        "polars": pl.from_pandas(data),
    }[container]
    table = linreg.fit("y ~ a + b", source, weights="w").inference(**get_options(kind))
    expected = fit_reference("y ~ a + b", data.drop([3, 5, 119]), "w", kind)
    assert_allclose(table.standard_errors, expected.bse, rtol=1e-9)


@pytest.mark.parametrize("container", ["array", "frame", "batches", "dask", "dask labels"])
def test_cluster_errors_label_array_skips_zero_weight_rows(container):
    weights = WEIGHTS * (np.arange(120) % 17 != 0)  # including the first and the last row
    parts = [np.split(array, 6) for array in (X, y, weights)]
    data = {
        "array": (X, y, weights),
        "frame": (pd.DataFrame(X, index=np.arange(120)[::-1]), y, weights),
        "batches": (linreg.Batches(lambda: zip(*parts, strict=True)),),
    }.get(container, (da.from_array(X, (50, 2)), y, weights))
    groups = da.from_array(FIRMS, 33) if container == "dask labels" else FIRMS
    model = linreg.get_solver().fit(X, y, weights)
    expected = fit_reference("y ~ a + b", PANEL[weights > 0], "w", "cluster").bse
    assert_allclose(compute_cluster_errors(model, *data, groups=groups), expected, rtol=1e-9)
    with pytest.raises(linreg.InputError, match="121"):
        compute_cluster_errors(model, *data, groups=np.append(FIRMS, "extra"))


def test_cluster_errors_label_type_does_not_matter():
    codes = pd.factorize(PANEL.firm)[0]
    model = linreg.fit("y ~ a + b", PANEL)
    expected = compute_cluster_errors(model, groups="firm")
    unused_category = pd.Categorical(FIRMS, ["unused", *set(FIRMS)])
    dates = np.datetime64("2020-01-01") + codes
    for groups in (codes + 2**60, codes / 7, list(FIRMS), dates, pd.Series(unused_category)):
        assert_allclose(compute_cluster_errors(model, groups=groups), expected, rtol=1e-12)


def test_cluster_errors_groups_column_in_formula_matches_statsmodels():
    data = PANEL.assign(firm=pd.factorize(PANEL.firm)[0])
    actual = compute_cluster_errors(linreg.fit("y ~ a + firm", data), groups="firm")
    assert_allclose(actual, fit_reference("y ~ a + firm", data, None, "cluster").bse, rtol=1e-9)


def test_cluster_errors_fixed_effects_have_no_overall_f():
    table = linreg.fit("y ~ a + firm", PANEL).inference(errors="cluster", groups="firm")
    expected = fit_reference("y ~ a + firm", PANEL, None, "cluster")
    assert table["a"].standard_error == pytest.approx(expected.bse["a"])
    assert np.isnan(table.f_statistic)
    assert "singular" in str(table)
    assert "15 clusters, so the tests have 14 degrees" in str(table)


def test_cluster_errors_zero_variance_is_nan_and_not_significant():
    table = linreg.fit("y ~ firm", PANEL).inference(errors="cluster", groups="firm")
    assert np.isnan(table.p_values).all()
    assert "not estimated" not in str(table)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"errors": "hc4"}, linreg.ParameterError, "one of 'classical', 'hc0'"),
        ({"errors": "cluster"}, linreg.ParameterError, "requires groups"),
        ({"errors": "hc1", "groups": "firm"}, linreg.ParameterError, "requires groups"),
        ({"groups": "firm"}, linreg.ParameterError, "requires groups"),
        ({"errors": "cluster", "groups": "frim"}, linreg.InputError, "'firm'"),
        ({"errors": "cluster", "groups": ["x"] * 120}, linreg.InputError, "at least two"),
        ({"errors": "cluster", "groups": FIRMS[1:]}, linreg.InputError, "119"),
        ({"errors": "cluster", "groups": PANEL.firm[::-1]}, linreg.InputError, "orders"),
        ({"errors": "cluster", "groups": [*FIRMS[1:], None]}, linreg.InputError, "at row 119"),
    ],
)
def test_inference_invalid_errors_or_groups_raise_error(options, error, message):
    with pytest.raises(error, match=message):
        linreg.fit("y ~ a + b", PANEL).inference(**options)


def test_cluster_errors_missing_label_in_file_names_line(tmp_path):
    PANEL.assign(firm=PANEL.firm.mask(PANEL.index == 7)).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(linreg.InputError, match="no label at line 9"):
        compute_cluster_errors(linreg.fit("y ~ a", tmp_path / "p.csv"), groups="firm")


def compute_exact_slope_statistics(x, y):
    """Return each row's influence on the slope, residual and leverage, as fractions."""
    x, y = (np.array(list(map(Fraction, values))) for values in (x, y))
    x, y = x - x.sum() / len(x), y - y.sum() / len(y)
    return x / (x @ x), y - x * (x @ y) / (x @ x), Fraction(1, len(x)) + x * x / (x @ x)


@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("far_x", [1e3, 1e6])
@pytest.mark.parametrize(("kind", "power"), [("hc0", 0), ("hc2", 1), ("hc3", 2)])
def test_robust_errors_one_far_x_match_exact_arithmetic(kind, power, far_x, slope):
    rng = np.random.default_rng(3)
    x = np.append(rng.normal(size=20), far_x)
    y = slope * x + rng.normal(size=21)
    influence, residuals, h = compute_exact_slope_statistics(x, y)
    expected = float(np.sum((influence * residuals) ** 2 / (1 - h) ** power)) ** 0.5
    table = linreg.get_solver().fit(x, y).inference(x, y, errors=kind)
    assert_allclose(table.standard_errors[1], expected, rtol=1e-7)


def test_cooks_distance_far_x_on_the_line_matches_exact_arithmetic():
    rng = np.random.default_rng(3)
    x = np.append(rng.normal(size=20), 1e8)
    y = 2 * x + rng.normal(size=21)
    _, residuals, h = compute_exact_slope_statistics(x, y)
    expected = residuals[-1] ** 2 * h[-1] / (1 - h[-1]) ** 2 / (2 * (residuals @ residuals) / 19)
    actual = linreg.get_solver().fit(x, y).diagnostics(x, y).cooks_distance[-1]
    assert_allclose(actual, float(expected), rtol=1e-5)


def test_hc1_unit_leverage_row_matches_statsmodels():
    design = np.c_[X, np.arange(120) == 7]
    model = linreg.get_solver().fit(design, y)
    expected = sm.OLS(y, sm.add_constant(design)).fit(cov_type="HC1").bse
    assert_allclose(model.inference(design, y, errors="HC1").standard_errors, expected, rtol=1e-9)
    with pytest.raises(linreg.InputError, match=r"HC2 .* row 7 has leverage 1"):
        model.inference(design, y, errors="hc2")


def test_hc0_very_unequal_noise_keeps_small_variance():
    is_noisy = np.arange(120) % 2
    target = (y - y.mean()) * np.where(is_noisy, 1, 1e-6)
    table = linreg.get_solver().fit(is_noisy, target).inference(is_noisy, target, errors="hc0")
    assert_allclose(table.standard_errors[0], target[::2].std() / 60**0.5, rtol=1e-8)


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
def test_covariance_dependent_column_is_nan():
    covariance = linreg.get_solver().fit(X[:, [0, 0, 1]], y).inference().covariance
    assert np.isnan([covariance[2], covariance[:, 2]]).all()
    expected = sm.OLS(y, sm.add_constant(X)).fit().cov_params()
    assert_allclose(covariance[np.ix_([0, 1, 3], [0, 1, 3])], expected, rtol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_statistics_do_not_depend_on_weight_scale(seed):
    def compute_statistics(scale):
        data = make_panel(seed).assign(w=lambda frame: frame.w * scale)
        smaller, model = (linreg.fit(f"y ~ {x}", data, weights="w") for x in ("a", "a + b + g"))
        result = model.diagnostics()
        values = [result.leverage, result.studentized, result.cooks_distance, result.vif]
        values += [result.breusch_pagan.statistic, result.white.statistic]
        values += [linreg.anova(smaller, model).f, [row.f for row in linreg.anova(model).rows]]
        values += [model.predict_interval(data, kind, sample_weight="w") for kind in INTERVALS]
        for options in map(get_options, KINDS):
            table = model.inference(**options)
            values += [table.covariance, table.p_values, table.r2, table.f_statistic, table.aic]
            values.append(model.test_hypothesis("a = b, g=q = 0", **options).f)
        return np.concatenate([np.ravel(value) for value in values])

    scale = 10 ** np.random.default_rng(seed).uniform(-30, 30)
    assert_allclose(compute_statistics(scale), compute_statistics(1), rtol=1e-7)


@pytest.mark.parametrize("kind", ["hc1", "cluster", "diagnostics"])
def test_changed_column_with_zero_coefficient_raises_input_error(kind):
    target = y - linreg.get_solver().fit(X, y).coef_[1] * X[:, 1]
    model, changed = linreg.get_solver().fit(X, target), X.copy()
    changed[0, 1] = 100
    options = {"errors": kind, "groups": FIRMS if kind == "cluster" else None}
    call = model.diagnostics if kind == "diagnostics" else partial(model.inference, **options)
    with pytest.raises(linreg.InputError, match="not the rows"):
        call(changed, target)


def test_cluster_errors_dask_frame_accepts_dask_and_pandas_labels():
    frame, model = dd.from_pandas(PANEL, npartitions=3), linreg.get_solver().fit(X, y)
    expected = fit_reference("y ~ a + b", PANEL, None, "cluster").bse
    for groups in (frame.firm, PANEL.firm):
        actual = compute_cluster_errors(model, frame[["a", "b"]], frame.y, groups=groups)
        assert_allclose(actual, expected, rtol=1e-9)


def test_hc3_unit_leverage_is_detected_among_correlated_columns():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        design = rng.normal(size=(2000, 20)) + 70 * rng.normal(size=(2000, 1))
        design = np.c_[design, design[:, 0] + 128 * (np.arange(2000) == 7)]
        target = design[:, 0] + rng.normal(size=2000)
        with pytest.raises(linreg.InputError, match="row 7 has leverage 1"):
            linreg.get_solver().fit(design, target).inference(design, target, errors="hc3")
