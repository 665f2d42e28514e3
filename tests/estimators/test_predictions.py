"""Predictions and intervals: their invariances, weights, scales and estimability."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from samples import make_regression, make_table

import linreg
from linreg.formula.design_matrix import DesignMatrixSource

FORMULAS = ["y ~ x * group + start", "log(y) ~ group * start + poly(end, 2)", "y ~ 0 + group + z"]
TOWNS = {
    "x": [1, 2, 3, 4, 5, 6],
    "y": [2.1, 3.9, 6.2, 7.8, 10.1, 12],
    "people": [9000, 12000, 8000, 15000, 11000, 10000],
}
PLANTS = pd.DataFrame(
    {
        "soil": ["clay"] * 4 + ["loam"] * 4 + ["sand"] * 2,
        "feed": ["no", "no", "yes", "yes"] * 2 + ["no", "no"],
        "y": [10, 11, 14, 15, 20, 21, 40, 41, 11, 12],
    }
)
EMPTY_CELL = pd.DataFrame({"soil": ["clay", "sand"], "feed": ["yes", "yes"], "y": [15, 20]})


def compute_outputs(formula, table):
    """Fit the first 70 rows, and return the others' predictions and both kinds of interval."""
    model, new = linreg.fit(formula, table[:70], weights="w"), table[70:]
    intervals = [model.predict_interval(new, kind) for kind in ("prediction", "confidence")]
    return np.column_stack([model.predict(new), *intervals])


def scale_weights(table, rng):
    return table.assign(w=table.w * 10 ** rng.uniform(-9, 9))


def respell_categories(table, rng):
    labels = dict(zip(["ash", "elm", "yew"], ["Zelkova 2", "fir", "10 é"], strict=True))
    return table.assign(group=table.group.map(labels))


def change_baseline(table, rng):
    return table.assign(group=pd.Categorical(table.group, ["yew", "ash", "elm"], ordered=True))


def shift_dates(table, rng):
    shift = pd.Timedelta(days=rng.uniform(-40_000, 40_000)).round("s")
    return table.assign(start=table.start + shift, end=table.end + shift)


@pytest.mark.parametrize(
    "change", [scale_weights, respell_categories, change_baseline, shift_dates]
)
@pytest.mark.parametrize("formula", [*FORMULAS, "y ~ 0 + I(end - start)", "y ~ ns(start, df=3)"])
@pytest.mark.parametrize("seed", range(2))
def test_predictions_and_intervals_under_recoding_are_invariant(seed, formula, change):
    table = make_table(seed)
    actual = compute_outputs(formula, change(table, np.random.default_rng(seed)))
    assert actual == pytest.approx(compute_outputs(formula, table), rel=1e-8)


@pytest.mark.parametrize("scale", [1e-7, 1e9])
def test_predict_interval_arrays_with_scaled_weights_is_invariant(scale):
    X, y = make_regression()
    weights = np.random.default_rng(0).uniform(1, 9, len(y))
    actual, expected = (
        linreg.get_solver().fit(X, y, w).predict_interval(X, sample_weight=w)
        for w in (scale * weights, weights)
    )
    assert actual == pytest.approx(expected)


def test_predict_interval_with_weights_column_matches_statsmodels(tmp_path):
    model, new = linreg.fit("y ~ x", TOWNS, weights="people"), {"x": [3.5], "people": [10000]}
    reference = smf.wls("y ~ x", pd.DataFrame(TOWNS), weights=TOWNS["people"]).fit()
    expected = reference.get_prediction(pd.DataFrame(new), weights=10000).conf_int(obs=True)
    assert expected[0] == pytest.approx([6.47, 7.51], abs=0.005)
    pd.DataFrame(new).to_csv(tmp_path / "new.csv", index=False)
    assert model.predict_interval(new) == pytest.approx(expected)
    assert model.predict_interval(tmp_path / "new.csv") == pytest.approx(expected)
    overridden = model.predict_interval(new | {"people": [1]}, sample_weight=10000)
    assert overridden == pytest.approx(expected)


@pytest.mark.parametrize("weights", ["people", TOWNS["people"], None])
def test_predict_interval_weighted_model_without_weight_raises_input_error(weights):
    model, new = linreg.fit("y ~ x", TOWNS, weights=weights), {"x": [3.5]}
    if weights is None:
        model, new = linreg.get_solver().fit(*TOWNS.values()), [3.5]
    with pytest.raises(linreg.InputError, match="requires each new row's weight"):
        model.predict_interval(new)
    assert np.isfinite(model.predict_interval(new, "confidence")).all()


@pytest.mark.parametrize("method", ["predict", "predict_interval", "metrics"])
@pytest.mark.parametrize("soil", ["soil", "C(soil, baseline='loam')", "C(soil, baseline='sand')"])
def test_predict_empty_interaction_cell_raises_input_error(soil, method):
    with pytest.warns(linreg.DependentColumnWarning):
        model = linreg.fit(f"y ~ {soil} * feed", PLANTS)
    with pytest.raises(linreg.InputError, match="row 1 is not estimable"):
        getattr(model, method)(EMPTY_CELL)
    assert model.predict(PLANTS) == pytest.approx(np.repeat([10.5, 14.5, 20.5, 40.5, 11.5], 2))


def test_metrics_held_out_split_skips_empty_interaction_cell():
    with pytest.warns(linreg.DependentColumnWarning):
        model = linreg.fit("y ~ soil * feed", PLANTS)
    source = DesignMatrixSource.from_spec(model.encoding_, EMPTY_CELL)
    with pytest.warns(linreg.UndefinedMetricWarning):
        metrics = model.metrics(DesignMatrixSource(source.spec, source.data, strict=False))
    assert metrics.rmse == pytest.approx(0.5)


def test_predict_non_estimable_array_row_warns():
    with pytest.warns(linreg.DependentColumnWarning):
        model = linreg.get_solver().fit([[1, 2], [2, 4], [3, 6]], [1, 2, 3])
    assert model.predict([[5, 10]]) == pytest.approx([5])
    with pytest.warns(linreg.DependentColumnWarning, match="row 1 is not estimable"):
        model.predict([[5, 10], [5, 11]])


def test_back_transform_false_gives_log_scale():
    table = make_table(0)
    model = linreg.fit("log10(y) ~ x", table)
    expected = linreg.fit("y ~ x", table.assign(y=np.log10(table.y)))
    for method in ("predict", "predict_interval"):
        actual = getattr(model, method)(table, back_transform=False)
        assert actual == pytest.approx(getattr(expected, method)(table))
        assert getattr(model, method)(table) == pytest.approx(10**actual)
    assert model.metrics(back_transform=False).rmse == pytest.approx(expected.metrics().rmse)
    scales = [model.metrics(back_transform=flag).scale for flag in (True, False)]
    assert (scales, expected.metrics().scale) == (["y", "log10(y)"], "")
