"""Analysis of variance, against statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from samples import make_regression
from scipy import stats

import linreg

X, y = make_regression(40)
X = X + 0.5 * X[:, :1] + 1
WEIGHTS = np.random.default_rng(5).uniform(0.2, 3, 40)
FRAME = pd.DataFrame(X, columns=list("abc")).assign(y=y, w=WEIGHTS, g=list("pqrs") * 10)


def fit_model(X, y=y, weights=None, **parameters):
    return linreg.get_solver(**parameters).fit(X, y, weights)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        ("1", "a"),
        ("b", "a + b + g"),
        ("0 + a", "0 + a + c"),
        ("0 + a", "a"),
        ("0 + g", "g + a"),
        ("a:g", "a * g"),
        ("a + I(a * a)", "a + I(a ** 2) + I(a ** 3)"),
    ],
)
def test_anova_nested_formulas_match_statsmodels(smaller, larger, weights):
    formulas = f"y ~ {smaller}", f"y ~ {larger}"
    actual = linreg.anova(*(linreg.fit(formula, FRAME, weights=weights) for formula in formulas))
    reference = sm.stats.anova_lm(
        *(smf.wls(x, FRAME, weights=WEIGHTS if weights else 1).fit() for x in formulas)
    )
    assert (actual.f, actual.p_value) == pytest.approx(
        (reference.F[1], reference["Pr(>F)"][1]), rel=1e-9, abs=0
    )
    assert actual.degrees_of_freedom == (reference.df_diff[1], reference.df_resid[1])
    assert actual.sums_of_squares == pytest.approx(tuple(reference.ssr))


def test_anova_reordered_columns_match_by_value():
    table = fit_model(X).inference()
    assert linreg.anova(fit_model(X[:, [2, 0]]), fit_model(X)).f == pytest.approx(
        table.t_values[2] ** 2
    )


@pytest.mark.parametrize(
    ("smaller", "larger", "message"),
    [
        (fit_model(X[1:, :1], y[1:]), fit_model(X), r"different rows \(39 and 40\)"),
        (fit_model(X[:, :1], 2 * y), fit_model(X), "targets"),
        (fit_model(X[:, :1], y, WEIGHTS), fit_model(X), "weights"),
        (fit_model(X), fit_model(X[:, :1]), "smaller first"),
        (fit_model(X[:, :1] ** 2), fit_model(X), "values of 'x0'"),
        (fit_model(X[:, :1]), fit_model(X, fit_intercept=False), "intercept"),
        (X, y, "takes fitted models"),
    ],
)
def test_anova_incompatible_models_raise_input_error(smaller, larger, message):
    with pytest.raises(linreg.InputError, match=message):
        linreg.anova(smaller, larger)


def test_anova_same_term_with_different_values_raises_input_error():
    smaller = linreg.fit("y ~ a", FRAME.assign(a=FRAME.a**2))
    with pytest.raises(linreg.InputError, match="values of 'a'"):
        linreg.anova(smaller, linreg.fit("y ~ a + b + c", FRAME))


def test_anova_different_reference_level_is_nested():
    smaller = linreg.fit("y ~ g", FRAME)
    larger = linreg.fit("y ~ C(g, baseline='r') + a", FRAME)
    assert linreg.anova(smaller, larger).f == pytest.approx(larger.inference()["a"].t ** 2)


def test_anova_table_lists_residual_and_added_df():
    table = linreg.anova(fit_model(X[:, :1]), fit_model(X)).table()
    columns = dict(zip(table.header, zip(*table.rows, strict=True), strict=True))
    assert (columns["df"], columns["df added"]) == ((38, 36), (None, 2))


def save_and_load(model, path):
    model.save(path / "model.json")
    return linreg.load(path / "model.json")


def test_anova_common_slope_is_nested_in_separate_slopes(tmp_path):
    data = {"g": list("aaaabbbb"), "x": [1, 2, 3, 4] * 2, "y": [2, 4, 5, 8, 3, 7, 12, 15]}
    models = [linreg.fit(formula, data) for formula in ("y ~ g + x", "y ~ g + g:x")]
    for smaller, larger in (models, [save_and_load(model, tmp_path) for model in models]):
        result = linreg.anova(smaller=smaller, larger=larger)
        assert (round(result.f, 3), result.degrees_of_freedom) == (34.571, (1, 4))


@pytest.mark.parametrize("is_file", [False, True])
@pytest.mark.parametrize(
    ("smaller", "larger"),
    [("I(a + b)", "a + b"), ("total", "a + b"), ("k", "C(k)"), ("C(odd)", "C(k) + a")],
)
def test_anova_nested_column_spaces_match_statsmodels(smaller, larger, is_file, tmp_path):
    data = FRAME.assign(total=FRAME.a + FRAME.b, k=np.arange(40) % 4, odd=np.arange(40) % 2)
    data.to_csv(tmp_path / "data.csv", index=False)
    source, formulas = (
        tmp_path / "data.csv" if is_file else data,
        (f"y ~ {smaller}", f"y ~ {larger}"),
    )
    actual = linreg.anova(*(linreg.fit(x, source, weights="w") for x in formulas))
    expected = sm.stats.anova_lm(*(smf.wls(x, data, weights=WEIGHTS).fit() for x in formulas))
    assert actual.f == pytest.approx(expected.F[1])


@pytest.mark.parametrize("smaller", ["c", "I(a + b + c / 1e6)", "a:b", "g"])
def test_anova_other_column_space_raises_input_error(smaller):
    with pytest.raises(linreg.InputError, match=r"not nested.*Compare their AIC\.$"):
        linreg.anova(linreg.fit(f"y ~ {smaller}", FRAME), linreg.fit("y ~ b + a + a:g", FRAME))


def test_anova_assume_nested_accepts_combination_without_rows():
    models = fit_model(X[:, 0] + X[:, 1]), fit_model(X[:, :2])
    with pytest.raises(linreg.InputError, match="assume_nested"):
        linreg.anova(*models)
    expected = smf.ols("y ~ a + b", FRAME).fit().f_test("a = b").fvalue
    assert linreg.anova(*models, assume_nested=True).f == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_anova_many_models_match_statsmodels():
    formulas = ["y ~ 1", "y ~ a", "y ~ a + g", "y ~ a * g + b"]
    actual = linreg.anova(*(linreg.fit(x, FRAME, weights="w") for x in formulas))
    expected = sm.stats.anova_lm(*(smf.wls(x, FRAME, weights=WEIGHTS).fit() for x in formulas))
    # statsmodels takes each p-value's df from that row's model, and R from the largest.
    expected["Pr(>F)"] = stats.f.sf(expected.F, expected.df_diff, expected.df_resid.min())
    columns = ["df_diff", "ss_diff", "F", "Pr(>F)", "df_resid", "ssr"]
    assert_allclose([row[1:] for row in actual.rows[1:]], expected[columns][1:], rtol=1e-8)
    assert actual[0].rss == pytest.approx(expected.ssr[0])
    assert "3: y ~ a + g" in str(actual)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("terms", ["g + b + a + g:a", "0 + g + a"])
def test_anova_one_model_matches_sequential_fits(terms, weights):
    actual = linreg.anova(linreg.fit(f"y ~ {terms}", FRAME, weights=weights))
    scale = np.sqrt(WEIGHTS) if weights else np.ones(40)
    reference = smf.wls(f"y ~ {terms}", FRAME, weights=scale**2).fit()
    effects = np.linalg.qr(reference.model.wexog).Q.T @ reference.model.wendog
    assert [row.name for row in actual.rows] == terms.removeprefix("0 + ").split(" + ")
    for row in actual.rows:
        is_in_term = [re.sub(r"\[.*?\]", "", x) == row.name for x in reference.params.index]
        df, sum_of_squares = sum(is_in_term), np.sum(effects[is_in_term] ** 2)
        f = sum_of_squares / df / reference.scale
        assert_allclose(row[1:5], [df, sum_of_squares, f, stats.f.sf(f, df, reference.df_resid)])
    assert actual.table().rows[-1][1:3] == pytest.approx([reference.df_resid, reference.ssr])


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
def test_anova_array_model_tests_each_independent_column():
    actual = linreg.anova(fit_model(X[:, [0, 0, 1]]))
    assert [row.df for row in actual.rows] == [1, 0, 1]
    assert actual["x2"].f == pytest.approx(fit_model(X[:, :2]).inference()["x1"].t ** 2)
    assert "NaN" not in str(actual)


def test_anova_perfect_fit_gives_nan_for_unneeded_term():
    actual = linreg.anova(fit_model(X, 3 * X[:, 0]))
    assert actual["x0"].p_value == 0
    assert np.isnan(actual["x1"].p_value)


@pytest.mark.parametrize(
    ("smaller", "larger", "df_added"),
    [
        ("year", "ns(year, df=4)", 3),
        ("poly(year, 3)", "bs(year, df=6)", 3),
        ("scale(year)", "year + a", 1),
        ("cut(a, 2)", "cut(a, 4)", 2),
        ("ns(a, df=2) + g", "ns(a, df=4) + g", 2),
    ],
)
def test_anova_spline_and_step_terms_are_nested_by_span(smaller, larger, df_added):
    data = FRAME.assign(year=2000 + 3 * FRAME.b)
    models = [linreg.fit(f"y ~ {terms}", data) for terms in (smaller, larger)]
    assert linreg.anova(*models).degrees_of_freedom[0] == df_added


def test_anova_splines_with_other_knots_raise_input_error():
    with pytest.raises(linreg.InputError, match="not nested"):
        linreg.anova(*(linreg.fit(f"y ~ ns(a, df={df})", FRAME) for df in (3, 4)))
