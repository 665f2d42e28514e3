"""`test_hypothesis`, against statsmodels' F test."""

import numpy as np
import pytest
from inference_samples import KINDS, fit_reference, get_options, make_panel
from numpy.testing import assert_allclose

import linreg

PANEL = make_panel(0)
MODEL = linreg.fit("y ~ a + b", PANEL)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("intercept", ["1", "0"])
def test_hypothesis_random_restrictions_match_statsmodels(intercept, weights, kind):
    formula, rng = f"y ~ {intercept} + g + a + b + a:b", np.random.default_rng(KINDS.index(kind))
    model = linreg.fit(formula, PANEL, weights=weights)
    names = model.inference().names
    L, c = rng.normal(size=(3, 6)).round(2), rng.normal(size=3).round(2)
    sides = [" + ".join(f"{x} * {name}" for x, name in zip(row, names, strict=True)) for row in L]
    hypothesis = ", ".join(f"{side} = {value}" for side, value in zip(sides, c, strict=True))
    actual = model.test_hypothesis(hypothesis, **get_options(kind))
    reference = fit_reference(formula, PANEL, weights, kind)
    expected = reference.f_test((L, c))
    assert_allclose([actual.f, actual.p_value], [expected.fvalue, expected.pvalue], rtol=1e-7)
    assert actual.degrees_of_freedom == (expected.df_num, expected.df_denom)
    assert_allclose(actual.estimates, L @ reference.params - c, rtol=1e-8)
    assert_allclose(actual.standard_errors, reference.t_test(L).sd, rtol=1e-8)


def test_hypothesis_every_printed_name_gives_its_t_test():
    data = PANEL.assign(g=PANEL.g.map({"p": "A", "q": "New York, NY", "r": "b = (1-5)"}))
    data = data.assign(**{"a b": data.w, "a.b": data.w**2, "in": np.sin(data.w), "2020": data.b**3})
    data["v"] = np.cos(data.a * data.b)
    formula = "y ~ log(a) + a*b + a^2 + I(a * b^2 + 1) + g*b + `a b` + a.b + in + `2020`"
    formula += " + ns(v, df=2) + cut(b, 3) + I(a > 2)"
    model = linreg.fit(formula, data)
    table = model.inference()
    for name in table:
        actual = model.test_hypothesis("`2020` = 0" if name == "2020" else f"{name} = 0")
        assert (actual.f, actual.p_value) == pytest.approx((table[name].t ** 2, table[name].p))


@pytest.mark.parametrize(
    "hypothesis",
    [
        "a=0,b=0",
        "a = b = 0",
        ["a == 0", "-b = 0"],
        "(a + b) / 2 = 0, a * 3 = 1e-3 * b",
        "a = 0, b = 0, a + b = 0, 0.1 * a + 0.2 * a = 0.3 * a",
    ],
)
def test_hypothesis_equivalent_spellings_give_overall_f(hypothesis):
    actual = MODEL.test_hypothesis(hypothesis)
    assert actual.f == pytest.approx(MODEL.inference().f_statistic)
    assert actual.degrees_of_freedom == (2, 117)
    assert "F(2, 117) = " in str(actual)


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("a = 0, b = 1, a = b", "contradictory: 'a = b'"),
        ("a = 1e12, b = 0, b = 1e-9", "contradictory"),
        ("1 = 2", "contradictory"),
        ("a = a", "restricts no coefficient"),
        ("aa = 0", "no coefficient 'aa'"),
        ("log(a) = 0", r"no coefficient 'log\(a\)'"),
        ("a > 0", "no coefficient '>'"),
        ([[0, 1, 0]], "must be text"),
        *[(x, "Cannot read") for x in ("", "a", "a * b = 0", "1 / a = 1", "a / 0 = 1", "2 a = 1")],
        *[(x, "Cannot read") for x in ("a = 1e999", "a(b) = 0", "a ** 2 = 1", "a + () = 0")],
    ],
)
def test_hypothesis_invalid_text_raises_input_error(hypothesis, message):
    with pytest.raises(linreg.InputError, match=message):
        MODEL.test_hypothesis(hypothesis)


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_hypothesis_collinear_columns_allow_only_estimable_restrictions(scale):
    data = PANEL.assign(c=2 * PANEL.a + 3, k=5.0)
    model = linreg.fit("y ~ a + b + c + k", data)
    for estimable, expected in [
        ("b", "b"),
        ("a + 2 * c", "a"),
        ("intercept + 3 * c + 5 * k", "intercept"),
    ]:
        actual = model.test_hypothesis(f"{scale} * ({estimable}) = 0")
        assert actual.f == pytest.approx(MODEL.inference()[expected].t ** 2)
    for non_estimable in ("a", "c", "k", "intercept", "a + c"):
        with pytest.raises(linreg.InputError, match="not estimable"):
            model.test_hypothesis(f"{scale} * ({non_estimable}) = 0")


def test_hypothesis_singular_covariance_raises_input_error():
    with pytest.raises(linreg.InputError, match="singular"):
        MODEL.test_hypothesis("a = b = 0", errors="cluster", groups=np.arange(120) % 2)
    with pytest.raises(linreg.InputError, match="residual variance is 0"):
        linreg.fit("y ~ a + b", PANEL.assign(y=PANEL.a)).test_hypothesis("b = 0")


def test_hypothesis_array_model_uses_default_names():
    X, y = PANEL[["a", "b"]].to_numpy(), PANEL.y
    actual = linreg.get_solver().fit(X, y).test_hypothesis("x0 = 2 * x1", X, y, errors="hc3")
    assert actual.f == pytest.approx(MODEL.test_hypothesis("a = 2 * b", errors="hc3").f)


@pytest.mark.parametrize("kind", ["classical", "hc3", "cluster"])
@pytest.mark.parametrize(("term", "columns"), [("g", [1, 2]), ("poly(a, 2)", [3, 4])])
def test_hypothesis_term_restricts_all_its_coefficients(term, columns, kind):
    model = linreg.fit("y ~ g + poly(a, 2) + b", PANEL, weights="w")
    actual = model.test_hypothesis(f"{term} = 0", **get_options(kind))
    reference = fit_reference("y ~ g + a + I(a ** 2) + b", PANEL, "w", kind)
    assert actual.f == pytest.approx(reference.f_test(np.eye(6)[columns]).fvalue)
    assert actual.restrictions == [f"{model.inference().names[j]} = 0" for j in columns]


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("k=1 = k=0", "'k=0'.*A baseline has no coefficient"),
        ("k + a = 0", "Cannot read"),
        ("I(a ^ 2) = 0", r"no coefficient 'I\(a \^ 2\)'"),
        ("b:a = 0", "no coefficient 'b:a'"),
        ("a^3 = 0", r"no coefficient 'a\^3'"),
    ],
)
def test_hypothesis_invalid_term_error_names_whole_operand(hypothesis, message):
    data = PANEL.assign(k=[*"012"] * 40)
    with pytest.raises(linreg.InputError, match=message):
        linreg.fit("y ~ k + a * b + a^2", data).test_hypothesis(hypothesis)
