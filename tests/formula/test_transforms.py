"""Splines, `cut`, `scale` and comparisons, against R and statsmodels."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf

import linreg
from linreg.formula.design_matrix import DesignMatrixSource

INDEX = np.arange(60)
FRAME = pd.DataFrame({"x": 18 + INDEX * 37 % 61, "z": INDEX * 7 % 11})
FRAME["g"], FRAME["h"] = np.array([*"abc"])[INDEX % 3], np.array([*"pq"])[INDEX // 4 % 2]
FRAME["y"] = INDEX**2 % 17 + FRAME.x / 10
NEW_ROWS = {"x": [10, 40, 95], "z": [1, 5, 9], "g": [*"abc"], "h": [*"pqp"]}  # x is 18 to 78
# The terms, and R 4.5.3's coef(lm(y ~ terms, FRAME)) and its predictions for NEW_ROWS.
R_FITS = [
    (
        "bs(x, df=5)",
        [7.398160016, 5.344045296, 6.004378672, 1.968611288, 14.22600958, 1.626181258],
        [-1.900435345, 12.38635144, -79.58819958],
    ),
    (
        "bs(x, knots=c(40, 25), degree=1)",
        [7.171405583, 5.025080459, 5.073173354, 7.682625591],
        [1.428456488, 12.24457894, 16.0214177],
    ),
    (
        "0 + bs(x, df=4, degree=2, intercept=TRUE)",
        [9.479204697, 12.09537682, 14.40142096, 14.15522006],
        [8.007445808, 12.50209038, 13.41317901],
    ),
    (
        "bs(x, df=4, Boundary.knots=c(25, 70))",
        [11.51918848, 2.517756815, -3.401803985, 5.176447451, 3.867240552],
        [-3.068302271, 11.96023565, -23.55529373],
    ),
    (
        "ns(x, 4)",
        [8.983385459, 1.998164659, 6.081603517, 8.895448348, 1.707710931],
        [6.666738661, 12.2088858, 9.520718323],
    ),
    ("ns(x)", [10.38976832, 5.851318228], [9.764236085, 12.10998195, 16.41051603]),
    (
        "ns(x, knots=c(30, 30, 50), Boundary.knots=c(20, 70))",
        [8.682856441, 0.7790425851, 4.228627006, 10.70810274, 2.207071797],
        [0.2631147776, 11.2994922, 13.81405546],
    ),
    (
        "0 + ns(x, df=3, intercept=TRUE)",
        [8.083919086, 26.69894832, 6.012437782],
        [8.663705467, 12.43199354, 14.78821735],
    ),
    (
        "ns(log(x), 2) * h",
        [8.685434501, 6.082697956, 4.901313456, 1.412417612, 2.340659566, -3.332963784],
        [7.441294494, 14.33296395, 15.77941012],
    ),
    (
        "cut(x, c(-Inf, 0, 40, 60, Inf))",
        [10.72608696, 2.421281465, 4.168357488],
        [10.72608696, 10.72608696, 14.89444444],
    ),
    (
        "cut(x, c(0, 40, 95), right=FALSE, include.lowest=TRUE)",
        [10.30454545, 3.850717703],
        [10.30454545, 14.15526316, 14.15526316],
    ),
    (
        "scale(x) + scale(z, center=FALSE)",
        [13.20565167, 1.427997664, -0.5522876724],
        [10.07153584, 12.09815351, 16.12080749],
    ),
    (
        "h/x",
        [6.968359526, 4.546362216, 0.09804354629, 0.05113156087],
        [7.948794989, 13.55998418, 16.28249642],
    ),
    (
        "z:I(x >= 40)",
        [12.97690561, -0.3509528114, 0.1262474978],
        [12.6259528, 13.6081431, 14.11313309],
    ),
    (
        "I((x > 40) * (x - 40)) + I(g == 'b')",
        [11.30404527, 0.09552116709, 0.7883570796],
        [11.30404527, 12.09240235, 16.55770946],
    ),
    (
        "abs(x - 50) + log1p(z) + sin(2 * pi * x / 12) + cos(z)",
        [14.16758305, -0.06086207515, -0.3121275806, -0.287470415, -0.5453506446],
        [11.47105216, 12.59605271, 11.35071003],
    ),
    (
        "poly(x, 2, raw=TRUE)",
        [5.868444764, 0.2286349604, -0.001568566056],
        [7.997937762, 12.50413749, 13.43245734],
    ),
]


@pytest.mark.parametrize(
    ("terms", "coefficients", "predictions"), R_FITS, ids=[x[0] for x in R_FITS]
)
def test_fit_saved_and_loaded_matches_r(terms, coefficients, predictions, tmp_path):
    model = linreg.fit(f"y ~ {terms}", FRAME)
    actual = np.append(model.intercept_, model.coef_)[-len(coefficients) :]
    assert actual == pytest.approx(coefficients, rel=1e-8)
    model.save(tmp_path / "model.json")
    loaded = linreg.load(tmp_path / "model.json")
    assert loaded.encoding_ == model.encoding_
    assert loaded.predict(NEW_ROWS) == pytest.approx(predictions, rel=1e-8)


def test_cut_count_matches_r_and_keeps_training_breaks():
    model = linreg.fit("y ~ cut(x, 4)", FRAME)
    assert model.coef_ == pytest.approx([0.8910714286, 0.4458333333, 3.745833333])
    assert model.feature_names_in_[-1] == "cut(x, breaks=4)=(63, 78.06]"
    assert model.predict({"x": [20, 33]}) == pytest.approx([11.4875, 11.4875])
    with pytest.raises(
        linreg.InputError, match=r"outside the intervals.*row 1, where x is 95.*Inf"
    ):
        model.predict({"x": [20, 95]})


def test_cut_float32_value_equal_to_break_is_in_lower_interval():
    table = {"x": np.array([0.05, 0.1, 0.2, 0.3], "f"), "y": [1, 1, 5, 5]}
    for term in ("cut(x, c(0, 0.1, 1))", "I(x > 0.1)"):
        assert linreg.fit(f"y ~ {term}", table).coef_ == pytest.approx([4])


@pytest.mark.parametrize("seed", range(12))
def test_fit_random_splines_match_statsmodels(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.gamma(3, size=(300, 4)), columns=[*"xzwy"])
    frame["g"], degree = rng.choice([*"ab"], 300), int(rng.integers(1, 5))
    terms = f"bs(x, df={degree + rng.integers(4)}, degree={degree}) * g + z"
    table = linreg.fit(f"y ~ {terms}", frame, weights="w").inference()
    reference = smf.wls(f"y ~ {terms}", frame, weights=frame.w).fit()
    assert np.sort(table.coefficients) == pytest.approx(np.sort(reference.params), rel=1e-7)
    assert np.sort(table.standard_errors) == pytest.approx(np.sort(reference.bse), rel=1e-7)

    # patsy's cr() is another basis of the natural cubic splines, and includes the intercept.
    df, new = int(rng.integers(2, 7)), {"x": np.linspace(-3, 20, 9)}
    basis = patsy.dmatrix(
        f"0 + cr(x, knots={frame.x.quantile(np.arange(1, df) / df).tolist()})", frame
    )
    (new_basis,) = patsy.build_design_matrices([basis.design_info], new)
    expected = np.asarray(new_basis) @ np.linalg.lstsq(basis, frame.y)[0]
    assert linreg.fit(f"y ~ ns(x, df={df})", frame).predict(new) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["dask", "csv", "parquet"])
def test_fit_partitioned_data_learns_knots_of_complete_rows(kind, tmp_path):
    frame = FRAME.assign(y=FRAME.y.where(FRAME.x < 70)).sort_values("x")
    data = dd.from_pandas(frame, npartitions=5, sort=False)
    if kind != "dask":
        getattr(frame, f"to_{kind}")(data := tmp_path / f"data.{kind}", index=False)
    formula = "log1p(y) ~ ns(scale(x), df=3) + cut(z, 3) + I(g == 'b')"
    expected = linreg.fit(formula, frame.dropna()).coef_
    assert linreg.fit(formula, data).coef_ == pytest.approx(expected)


def test_split_rows_learns_knots_from_training_rows_only():
    formula, is_test = "y ~ bs(x, df=5) + scale(z)", FRAME.x.to_numpy() > 60
    train, test = DesignMatrixSource.from_formula(formula, FRAME).split_rows(is_test)
    expected = DesignMatrixSource.from_formula(formula, FRAME[~is_test])
    assert train.spec.formula == test.spec.formula == expected.spec.formula
    assert test.row_count == is_test.sum()


def test_partial_fit_keeps_first_knots():
    model = linreg.fit("y ~ ns(x, df=2)", FRAME[:21]).partial_fit(FRAME[21:])
    low, middle, high = FRAME.x[:21].quantile([0, 0.5, 1])
    expected = linreg.fit(f"y ~ ns(x, knots={middle}, Boundary.knots=c({low}, {high}))", FRAME)
    assert model.coef_ == pytest.approx(expected.coef_)


def test_cross_validate_spline_matches_refits_with_same_knots():
    formula = "log1p(y) ~ ns(x, knots=45, Boundary.knots=c(18, 78)) + cut(z, c(-1, 5, 10))"
    errors = [
        linreg.fit(formula, FRAME[FRAME.g != label]).predict(rows) - rows.y
        for label, rows in FRAME.groupby("g")
    ]
    result = linreg.cross_validate(formula, FRAME, folds="g")
    assert result.rmse == pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def test_predict_log1p_target_returns_original_units():
    x = np.arange(5.0)
    model = linreg.fit("log1p(y) ~ x", {"x": x, "y": np.expm1(2 * x)})
    assert model.encoding_.target == "y"
    assert model.predict({"x": [0.5]}) == pytest.approx([np.e - 1])


@pytest.mark.parametrize(
    ("target", "expected"), [("I(x > 48)", (FRAME.x > 48).mean()), ("I(g != 'a')", 2 / 3)]
)
def test_fit_comparison_target_is_zero_or_one(target, expected):
    assert linreg.fit(f"{target} ~ 1", FRAME).intercept_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("bs(x, df=2)", r"In bs\(x, df=2\), .* at least 3"),
        ("bs(x, degree=4000)", "limit of 20"),
        ("ns(x, df=3, knots=40)", "either knots"),
        ("ns(x, knots=c(40, 90))", "between 18 and 78, but are 40, 90"),
        ("ns(x * (x > 60), df=4)", "strictly between 0 and 78"),
        ("ns(x, Boundary.knots=3)", "two numbers"),
        ("bs(x, df=4) + scale(0 * x)", "two distinct"),
        ("ns(log(z), df=2)", "not a finite number at row 0, where z is 0"),
        ("I(log(z - 1) > 0)", "not a finite number at row 0"),
        ("cut(x)", "breaks must be"),
        ("cut(x, 2.5)", "breaks must be"),
        ("cut(x, c(0, 0, 99))", "breaks must be"),
        ("cut(x, c(20, 50, 99))", "outside the intervals"),
        ("cut(x, c(0, 1, 2))", "no value is between"),
        ("ns(g)", "where numbers are needed"),
        ("I(g == 'A')", "no category 'A'. Did you mean 'a'"),
        ("I(g > 'a')", "== or !="),
        ("I(x == '40')", "without quotes"),
    ],
)
def test_fit_invalid_transform_raises_input_error(terms, message):
    with pytest.raises(linreg.InputError, match=message):
        linreg.fit(f"y ~ {terms}", FRAME)


def test_knots_lists_learned_knots_and_breaks():
    knots = linreg.fit("y ~ ns(x, 3) + cut(z, 2) + g", FRAME).encoding_.knots
    assert list(knots) == ["ns(x, df=3)", "cut(z, breaks=2)"]
    assert knots["ns(x, df=3)"] == pytest.approx(np.quantile(FRAME.x, [0, 1 / 3, 2 / 3, 1]))
    assert knots["cut(z, breaks=2)"] == pytest.approx([-0.01, 5, 10.01])
