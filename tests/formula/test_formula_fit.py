"""Formula fits, compared with statsmodels and R."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linreg
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.inputs.columns import ColumnSource

# Each variable in linreg's syntax and in patsy's.
VARIABLES = {
    "a": "a",
    "b": "b",
    "flag": "flag",
    "C(k)": "C(k)",
    "x": "x",
    "z": "z",
    "log(u)": "np.log(u)",
    "sqrt(v)": "np.sqrt(v)",
    "t^2": "I(t**2)",
    "I(t / u - 1)": "I(t / u - 1)",
}
SWEEP_SEEDS = [pytest.param(seed, marks=pytest.mark.sweep) for seed in range(15, 60)]


def make_frame(seed=0, row_count=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.uniform(0.5, 4, row_count) for name in "xzuvtw"})
    frame["a"], frame["b"] = rng.choice([*"pqr"], row_count), rng.choice(["no", "yes"], row_count)
    frame["flag"], frame["k"] = rng.random(row_count) < 0.5, rng.choice([2, 10], row_count)
    frame["y"] = np.exp(frame.x / 3 + (frame.a == "q") + rng.normal(0, 0.3, row_count))
    return frame


def make_random_formula(rng):
    names = list(VARIABLES)
    terms = [rng.choice(names, rng.integers(1, 4), replace=False) for _ in range(4)]
    terms = [(rng.choice([":", "*"]), term) for term in terms[: rng.integers(1, 5)]]
    start = rng.choice(["", "", "0 + "])
    linreg_formula = " + ".join(sign.join(term) for sign, term in terms)
    patsy_formula = " + ".join(sign.join(map(VARIABLES.get, term)) for sign, term in terms)
    return f"log(y) ~ {start}{linreg_formula}", f"np.log(y) ~ {start}{patsy_formula}"


@pytest.mark.parametrize("seed", [*range(15), *SWEEP_SEEDS])
def test_fit_random_formula_matches_statsmodels(seed):
    rng, frame, new = np.random.default_rng(seed), make_frame(seed), make_frame(seed + 1, 20)
    frame.loc[rng.choice(400, 9), "x"] = np.nan
    frame.loc[rng.choice(400, 9), "a"] = None
    linreg_formula, patsy_formula = make_random_formula(rng)
    weights = "w" if seed % 2 else None
    model = linreg.fit(linreg_formula, frame, weights=weights)
    reference = smf.wls(patsy_formula, frame, weights=frame.w if weights else 1.0).fit()
    table, first = model.inference(), 0 if model.fit_intercept else -len(model.coef_)

    assert model.summary_.count == reference.nobs
    for actual, expected in [
        (table.coefficients, reference.params),
        (table.standard_errors, reference.bse),
    ]:
        assert np.sort(actual[first:]) == pytest.approx(np.sort(expected), rel=1e-7, abs=1e-10)
    assert model.predict(new) == pytest.approx(np.exp(reference.predict(new)), rel=1e-9)
    bounds = reference.get_prediction(new, weights=1.0).conf_int(obs=True)
    assert model.predict_interval(new, sample_weight=1.0) == pytest.approx(np.exp(bounds), rel=1e-8)


def test_fit_mtcars_matches_r(shared_data):
    cars = pd.read_csv(shared_data / "textbook" / "mtcars.csv")
    model = linreg.fit("mpg ~ wt * factor(cyl) + log(hp)", cars)
    table, diagnostics = model.inference(), model.diagnostics(cars)
    actual = [table[name].coefficient for name in ["intercept", "wt", "log(hp)", "wt:cyl=8"]]
    assert actual == pytest.approx(
        [59.877090017, -5.210401231, -4.859580799, 3.141402142], abs=1e-9
    )
    assert (table.aic, table.bic) == pytest.approx((149.1891152, 160.9150024), abs=1e-7)
    assert diagnostics.leverage.max() == pytest.approx(0.4842610498, abs=1e-10)
    assert diagnostics.cooks_distance.max() == pytest.approx(0.1785823308, abs=1e-10)
    assert linreg.anova(linreg.fit("mpg ~ wt", cars), model).f == pytest.approx(6.56748, abs=1e-5)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("x * a", "x a=q a=r x:a=q x:a=r"),
        ("x:a", "x:a=p x:a=q x:a=r"),
        ("0 + a + b", "a=p a=q a=r b=yes"),
        ("a + a:b", "a=q a=r a=p:b=yes a=q:b=yes a=r:b=yes"),
        ("C(a, baseline='r') + x + x:a", "a=p a=q x x:a=p x:a=q"),
        ("poly(x, 3) + flag", "x x^2 x^3 flag=True"),
        ("C(k) + x:k", "k=10 x:k"),
    ],
)
def test_design_matrix_terms_expand_to_expected_names(terms, names):
    assert list(linreg.fit(f"y ~ {terms}", make_frame()).feature_names_in_) == names.split()


@pytest.mark.parametrize("name", linreg.available_solvers())
def test_fit_each_solver_matches_statsmodels(name):
    frame = make_frame()
    expected = smf.ols("y ~ x + a", frame).fit().fittedvalues
    solver = linreg.get_solver(name)
    assert linreg.fit("y ~ x + a", frame, solver).predict(frame) == pytest.approx(expected, abs=0.1)
    assert not hasattr(solver, "coef_")


@pytest.mark.parametrize("solver", ["qr", "list_least_squares"])
@pytest.mark.parametrize("kind", ["blocks", "dask", "file"])
def test_fit_partitioned_data_matches_in_memory_fit(kind, solver, monkeypatch, tmp_path):
    frame = make_frame(row_count=2500).sort_values("a").drop(columns="flag")
    frame.iloc[[3, 2000], 0] = np.nan
    formula = "log(y) ~ x * a + C(k)"
    expected, data = linreg.fit(formula, frame, weights="w"), frame
    if kind == "blocks":
        monkeypatch.setattr(ColumnSource, "max_cells", 1)
    elif kind == "dask":
        data = dd.from_pandas(frame, npartitions=7, sort=False)
    else:
        frame.to_csv(data := tmp_path / "data.csv", index=False)
    model = linreg.fit(formula, data, solver, weights="w")
    assert model.coef_ == pytest.approx(expected.coef_, rel=1e-9)
    assert model.encoding_.left_out == {"no value for 'x'": 2}
    assert np.asarray(model.predict(data)) == pytest.approx(expected.predict(frame), nan_ok=True)
    assert model.metrics(data).mae == pytest.approx(expected.metrics(frame).mae)
    robust = [m.inference(d, errors="hc3") for m, d in [(model, data), (expected, frame)]]
    assert robust[0].standard_errors == pytest.approx(robust[1].standard_errors)


def test_predict_raw_columns_resolves_by_name():
    frame = make_frame()
    model = linreg.fit("y ~ x + a", frame)
    new = {"note": [object(), []], "a": ["r", None], "x": [2, 1]}
    expected = model.intercept_ + 2 * model.coef_[0] + model.coef_[2]
    assert model.predict(new) == pytest.approx([expected, np.nan], nan_ok=True)
    assert np.isnan(model.predict_interval(new)).tolist() == [[False, False], [True, True]]
    with pytest.raises(linreg.InputError, match=r"no column 'x'. Did you mean 'X'"):
        model.predict({"a": ["r"], "X": [2]})
    with pytest.raises(linreg.InputError, match=r"'R' at row 1, a category.*Did you mean 'r'"):
        model.predict({"a": ["r", "R"], "x": [2, 1]})
    with pytest.raises(linreg.InputError, match="'x' holds 'two', where numbers"):
        model.predict({"a": ["r"], "x": ["two"]})


def test_predict_array_input_requires_identity_spec():
    frame = make_frame()
    identity_model = linreg.fit("y ~ x + z", frame)
    assert identity_model.predict(frame[["x", "z"]].to_numpy()) == pytest.approx(
        identity_model.predict(frame)
    )
    assert identity_model.metrics(frame[["x", "z"]].to_numpy(), frame.y) == identity_model.metrics(
        frame
    )
    identity_model.partial_fit([[9.0, 1.0]], [5.0])
    assert (identity_model.summary_.count, identity_model.encoding_.columns["x"].maximum) == (
        401,
        9,
    )
    with pytest.raises(linreg.InputError, match="by name"):
        linreg.fit("y ~ log(x)", frame).predict([[2.0]])


@pytest.mark.parametrize("target", ["log(y)", "log10(y)", "log2(y)", "log(y + 1)", "log(y - 0.1)"])
def test_predict_log_target_returns_original_units(target):
    frame = make_frame()
    model = linreg.fit(f"{target} ~ x + a", frame)
    argument = target[target.index("(") :]
    shift = frame.eval(argument) - frame.y
    expected = np.exp(smf.ols(f"np.log{argument} ~ x + a", frame).fit().fittedvalues) - shift
    assert model.predict(frame) == pytest.approx(expected)
    rmse = np.sqrt(np.mean((frame.y - expected) ** 2))
    assert model.metrics(frame).rmse == pytest.approx(rmse)
    assert model.metrics(frame.drop(columns="y"), frame.y).rmse == pytest.approx(rmse)
    with pytest.raises(linreg.InputError, match="overflows"):
        model.predict({"x": [1e9], "a": ["p"]})


def test_fit_weights_by_name_or_value_gives_same_model():
    frame = make_frame()[["y", "x", "a", "w"]]
    frame.loc[frame.a == "p", "w"] = 0
    by_name = linreg.fit("y ~ .", frame, weights="w")
    by_value = linreg.fit("y ~ x + a", frame, weights=frame.w.to_numpy())
    assert list(by_name.feature_names_in_) == ["x", "a=r"]
    assert by_name.coef_ == pytest.approx(by_value.coef_)
    assert by_name.metrics(frame) == by_value.metrics(frame, sample_weight=frame.w)
    new = frame[frame.w > 0]
    wide, narrow = (by_name.predict_interval(new[:1], sample_weight=[w]) for w in (1, 4))
    assert np.ptp(narrow) < 0.6 * np.ptp(wide)
    with pytest.raises(linreg.InputError, match="weight at row 1 is -1"):
        linreg.fit("y ~ x", frame[:3], weights=[1, -1, 1])


def test_tables_missing_values_show_exclusion_note():
    frame = make_frame()
    frame.loc[[4, 9], "x"] = np.nan
    model = linreg.fit("y ~ x", frame)
    for result in (model, model.inference()):
        assert "Left out 2 rows: no value for 'x' (rows 4, 9)." in str(result)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ log(x)", r"log\(x\) is not a finite number at row 2, where x is 0"),
        ("log(x) ~ y", "at row 2, where x is 0"),
        ("y ~ I(y / x)", "where y is 4 and x is 0"),
        ("g ~ x", "'g' holds 'a', where numbers"),
        ("y ~ g^2", "'g' holds 'a', where numbers"),
        ("y ~ y + x", "both sides"),
        ("y ~ C(g, baseline='B')", "no category 'B'. Did you mean 'b'"),
        ("y ~ 0", "No feature"),
    ],
)
def test_fit_formula_incompatible_with_data_raises_input_error(formula, message):
    with pytest.raises(linreg.InputError, match=message):
        linreg.fit(formula, {"y": [1, 2, 4, 3], "x": [1, 2, 0, 5], "g": [*"abab"]})


def test_fit_too_many_columns_raises_before_allocation():
    table = {name: np.arange(3000) for name in "yabc"}
    tracemalloc.start()
    with pytest.raises(linreg.InputError, match="limit is 5,000"):
        linreg.fit("y ~ C(a) * C(b) * C(c)", table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
def test_predict_constant_columns_absent_succeeds():
    table = {"y": [3, 5, 7], "x": [1, 2, 3], "one": [9] * 3, "country": ["NO"] * 3}
    assert linreg.fit("y ~ .", table).predict({"x": [4]}) == pytest.approx([9])


def test_split_rows_category_only_in_test_set_is_excluded():
    table = {"y": [1, 9, 2, 3, 4, 5], "g": ["b", "a", None, "b", "c", "c"]}
    train, test = DesignMatrixSource.from_formula("y ~ g", table).split_rows(
        np.array([0, 1, 0, 0, 1], dtype=bool)
    )
    assert train.spec.names == ("g=c",)
    assert test.materialize().row_ids.tolist() == test.get_row_ids().tolist() == [5]
    assert test.describe_exclusions() == [
        "Left out 1 row: a category of 'g' that was not seen in fitting (row 1)."
    ]


def test_spec_after_refit_survives_only_partial_fit():
    frame, formula = make_frame(), "log(y) ~ x * a"
    model = linreg.fit(formula, frame[:100], weights="w").partial_fit(frame[100:])
    full_model = linreg.fit(formula, frame, weights="w")
    assert model.predict(frame) == pytest.approx(full_model.predict(frame))
    assert model.encoding_.columns == full_model.encoding_.columns
    model.fit([1, 2, 3], [2, 4, 6])
    assert model.source_ is None
    assert model.predict([4]) == pytest.approx([8])


def test_fit_intercept_only_matches_statsmodels(tmp_path):
    frame = make_frame()
    linreg.fit("y ~ 1", frame).save(tmp_path / "mean.json")
    model, reference = linreg.load(tmp_path / "mean.json"), smf.ols("y ~ 1", frame).fit()
    assert model.predict_interval(frame) == pytest.approx(
        reference.get_prediction().conf_int(obs=True)
    )
    frame.assign(x=frame.x.where(frame.flag)).to_csv(tmp_path / "new.csv", index=False)
    assert model.predict(tmp_path / "new.csv") == pytest.approx(reference.fittedvalues)
    larger = linreg.fit("y ~ x", frame)
    assert linreg.anova(model, larger).f == pytest.approx(smf.ols("y ~ x", frame).fit().fvalue)


def test_diagnostics_filtered_frame_preserves_index():
    frame = make_frame().query("a != 'p'").assign(x=lambda rows: rows.x.where(rows.flag))
    actual = linreg.fit("y ~ x", frame).diagnostics(frame).to_frame()
    expected = smf.ols("y ~ x", frame).fit().resid
    assert actual.index.tolist() == expected.index.tolist()
    assert actual.residuals.to_numpy() == pytest.approx(expected.to_numpy())


def test_fit_large_integers_preserves_precision():
    x = 1_700_000_000_000_000_000 + np.arange(20)
    model = linreg.fit("y ~ x", {"x": x, "y": 3 * np.arange(20)})
    assert model.coef_ == pytest.approx([3])


def test_fit_intercept_conflict_raises_parameter_error():
    with pytest.raises(linreg.ParameterError, match=r"0 \+ x"):
        linreg.fit("y ~ x", make_frame(), linreg.get_solver(fit_intercept=False))


def test_fit_extra_keywords_configure_solver():
    data = {"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}
    assert linreg.fit("y ~ x", data, ridge=1.0).coef_ == pytest.approx([1])
    with pytest.raises(linreg.ParameterError, match="Did you mean 'ridge'"):
        linreg.fit("y ~ x", data, rigde=1.0)


def test_fit_dataset_input_matches_array_fit():
    data = linreg.datasets.diabetes()
    model, expected = linreg.fit("progression ~ .", data), linreg.get_solver().fit(*data)
    assert model.coef_ == pytest.approx(expected.coef_)
    assert model.predict(data) == pytest.approx(expected.predict(data.X))
    assert model.metrics(data).r2 == pytest.approx(expected.score(*data))


def test_predict_frame_row_as_series_raises_input_error():
    frame = make_frame()[["x", "z", "y"]]
    for model in (linreg.fit("y ~ x", frame), linreg.get_solver().fit(frame[["x"]], frame.y)):
        with pytest.raises(linreg.InputError, match=r"one row.*iloc\[\[0\]\]"):
            model.predict(frame.iloc[0])
        assert model.predict(frame[["x"]].iloc[0]) == pytest.approx(model.predict(frame.x)[:1])


@pytest.mark.parametrize("target", ["sqrt(y)", "I(y / u)", "log(y / u)"])
def test_metrics_y_for_computed_target_raises_input_error(target):
    frame = make_frame()
    with pytest.raises(linreg.InputError, match="Pass no y"):
        linreg.fit(f"{target} ~ x", frame).metrics(frame, frame.z)


def test_predict_interval_scalar_weight_broadcasts():
    model, new = linreg.fit("y ~ x + a", make_frame()), {"x": [1, 2], "a": ["p", "q"]}
    expected = model.predict_interval(new, sample_weight=[4, 4])
    assert model.predict_interval(new, sample_weight=4) == pytest.approx(expected)
    for weight in (0, -1, np.inf, np.nan):
        with pytest.raises(linreg.InputError, match="positive"):
            model.predict_interval(new, sample_weight=weight)
