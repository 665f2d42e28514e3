"""A formula model's default solver, its reference to its data, and `summary`."""

import copy
import pickle

import numpy as np
import pytest
from samples import make_regression, make_table

import linreg


@pytest.mark.parametrize("weights", [None, "w", np.arange(100) % 7])
def test_formula_model_without_data_argument_uses_training_data(weights):
    table = make_table(0).set_axis(range(500, 600))
    model = linreg.fit("log(y) ~ x + group", table, weights=weights)
    data = (table, None, weights)
    assert model.metrics() == model.metrics(*data)
    assert str(model.inference(errors="hc3")) == str(model.inference(*data, errors="hc3"))
    assert model.diagnostics().to_frame().equals(model.diagnostics(*data).to_frame())
    assert model.diagnostics().labels[-1] == 599
    assert copy.deepcopy(model).metrics() == model.metrics()


def test_formula_model_of_file_without_data_argument_reads_file_again(tmp_path):
    make_table(0).to_csv(path := tmp_path / "table.csv", index=False)
    for model in (linreg.fit("y ~ x", path), linreg.fit_file(path, formula="y ~ x").model):
        assert model.metrics().r2 == pytest.approx(model.inference().r2)


@pytest.mark.parametrize("column", ["x", "y", "w"])
@pytest.mark.parametrize("method", ["metrics", "diagnostics"])
def test_formula_model_with_modified_data_raises_input_error(method, column):
    table = make_table(0)
    model = linreg.fit("y ~ x", table, weights="w")
    table.loc[3, column] *= 50
    with pytest.raises(linreg.InputError, match=r"has changed|not the rows"):
        getattr(model, method)()


def test_formula_model_after_pickle_load_or_refit_requires_data(tmp_path):
    table = make_table(0).assign(comment="confidential")
    model = linreg.fit("y ~ x", table)
    assert b"confidential" not in pickle.dumps(model)
    model.save(tmp_path / "model.json")
    for other in (
        pickle.loads(pickle.dumps(model)),
        linreg.load(tmp_path / "model.json"),
        copy.deepcopy(model).partial_fit(table),
        copy.deepcopy(model).fit(*make_regression()),
    ):
        with pytest.raises(linreg.ParameterError, match="requires the training rows"):
            other.diagnostics()


def test_summary_level_sets_confidence_bounds():
    model = linreg.fit("y ~ x + z", make_table(0))
    assert model.summary(level=0.9).rows == model.inference(level=0.9).table().rows
    with pytest.raises(linreg.ParameterError, match="level must"):
        model.summary(level=90)


def test_fit_with_lasso_selects_exact_solver():
    table = make_table(0)
    assert linreg.fit("y ~ x + z", table, lasso=0.1).name == "LassoPath"
    assert linreg.fit("y ~ x + z", table, lasso=0, ridge=0.1).name == "qr"
    with pytest.raises(linreg.ParameterError, match="qr does not support lasso"):
        linreg.fit("y ~ x + z", table, "qr", lasso=0.1)


def test_summary_least_squares_shows_formula_and_inference():
    model = linreg.fit("log(y) ~ x + group", make_table(0))
    assert str(model.summary()) == f"log(y) ~ x + group\n{model.inference()}"
    assert str(model.summary(errors="hc1")).endswith(str(model.inference(errors="hc1")))
    with pytest.raises(linreg.ParameterError, match="errors must be"):
        model.summary(errors="sandwich")


def test_summary_penalised_shows_coefficients_and_fit_statistics():
    X, y = make_regression()
    model = linreg.get_solver(ridge=0.5).fit(X, y)
    metrics, summary = model.metrics(X, y), model.set_params(ridge=9).summary()
    assert summary.title == "QR(ridge=0.5)"
    assert [row[1] for row in summary.rows] == [model.intercept_, *model.coef_]
    assert f"RMSE {metrics.rmse:.6g}, R² {metrics.r2:.6g} (60 rows)" in summary.notes[0]
    assert summary.notes[-1].startswith("No standard errors")
