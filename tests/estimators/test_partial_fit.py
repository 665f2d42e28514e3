"""`partial_fit` in parts, with a save and load between them, equals one fit."""

import numpy as np
import pytest
from samples import make_regression, make_table

import linreg

PENALTIES = [{}, {"ridge": 0.3}, {"ridge": 0.3, "standardize": False}, {"lasso": 0.05}]
FORMULAS = [
    "y ~ x + z",
    "log(y) ~ x * group",
    "log(y + 1) ~ 0 + group + poly(x, 2)",
    "y ~ start * group + z",
    "y ~ 0 + I(end - start) + x",
    "log1p(y) ~ ns(x, knots=0, Boundary.knots=c(-2, 2)) + I(z > 0)",
]
SIX_ROWS = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 2, 3, 4, 5, 20], "w": [100] * 6}


def reload(model, directory):
    model.save(directory / "model.json")
    return linreg.load(directory / "model.json")


def select_rows(columns, rows, names="xyw"):
    return {name: columns[name][rows] for name in names}


@pytest.mark.parametrize("parameters", PENALTIES)
@pytest.mark.parametrize("seed", range(4))
def test_partial_fit_arrays_with_reloads_equals_one_fit(seed, parameters, tmp_path):
    rng = np.random.default_rng(seed)
    X, y = make_regression(90, 3, seed)
    weights = rng.uniform(10, 500, 90) if seed % 2 else None
    name = "coordinate_descent" if "lasso" in parameters else "qr"
    parameters = parameters | {"fit_intercept": seed < 3}
    model = linreg.get_solver(name, **parameters)
    for rows in np.split(np.arange(90), np.sort(rng.choice(range(10, 90), 3, replace=False))):
        model.partial_fit(X[rows], y[rows], None if weights is None else weights[rows])
        model = reload(model, tmp_path)
    expected = linreg.get_solver(name, **parameters).fit(X, y, weights)
    assert model.predict(X) == pytest.approx(expected.predict(X), abs=1e-8)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("parameters", PENALTIES)
@pytest.mark.parametrize(("seed", "formula"), list(enumerate(FORMULAS)))
def test_partial_fit_formula_with_reloads_equals_one_fit(
    seed, formula, parameters, weights, tmp_path
):
    table = make_table(seed)
    table.loc[[5, 50], "x"] = np.nan
    # Later parts precede the date origin, except where a penalized interaction depends on it.
    table = table.sort_values("start", ascending=bool(parameters) and "start *" in formula)
    model = linreg.fit(formula, table[:40], weights=weights, **parameters)
    for part in (table[40:41], table[41:70], table[70:]):
        model = reload(model, tmp_path).partial_fit(part)
    expected = linreg.fit(formula, table, weights=weights, **parameters)
    assert model.predict(table) == pytest.approx(expected.predict(table), rel=1e-7, nan_ok=True)
    assert model.encoding_.left_out == expected.encoding_.left_out
    if not parameters:
        intervals = expected.predict_interval(table)
        assert model.predict_interval(table) == pytest.approx(intervals, rel=1e-9, nan_ok=True)


def test_partial_fit_without_weights_column_raises_input_error():
    model = linreg.fit("y ~ x", select_rows(SIX_ROWS, slice(3)), weights="w")
    with pytest.raises(linreg.InputError, match="sample_weight or the column 'w'"):
        model.partial_fit(select_rows(SIX_ROWS, slice(3, 6), "xy"))
    assert model.partial_fit(select_rows(SIX_ROWS, slice(3, 6))).coef_ == pytest.approx([3])


@pytest.mark.parametrize("use_formula", [False, True])
def test_partial_fit_without_sample_weight_after_weighted_fit_raises_input_error(use_formula):
    x, y, weights = SIX_ROWS.values()
    model = linreg.get_solver().fit(x[:3], y[:3], weights[:3])
    if use_formula:
        model = linreg.fit("y ~ x", select_rows(SIX_ROWS, slice(3), "xy"), weights=weights[:3])
    with pytest.raises(linreg.InputError, match="requires each new row's weight"):
        model.partial_fit(x[3:], y[3:])
    assert model.partial_fit(x[3:], y[3:], weights[3:]).coef_ == pytest.approx([3])


def test_partial_fit_loaded_model_of_missing_plugin_uses_default_solver(tmp_path):
    class Unregistered(linreg.Solver):
        def solve(self, X, y):
            return np.linalg.lstsq(X, y)[0]

    columns = {"x": np.arange(6.0), "y": np.exp(np.arange(6.0))}
    model = linreg.fit("log(y) ~ x", select_rows(columns, slice(3), "xy"), Unregistered())
    model = reload(model, tmp_path).partial_fit(select_rows(columns, slice(3, 6), "xy"))
    assert (model.name, model.summary_.count) == ("qr", 6)
    assert model.coef_ == pytest.approx([1])


def test_partial_fit_with_fit_intercept_changed_raises_parameter_error():
    model = linreg.fit("y ~ x", SIX_ROWS).set_params(fit_intercept=False)
    with pytest.raises(linreg.ParameterError, match="contradicts the formula"):
        model.partial_fit(SIX_ROWS)
