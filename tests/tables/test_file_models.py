"""Formulas, penalties and the cross-validated score, from a file."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from sklearn.linear_model import Lasso, Ridge

import linreg
from linreg.cli import main
from linreg.io import delimited, file_columns
from linreg.tables import open_file


@pytest.fixture(params=["whole", "streamed"])
def sales(request, write_file, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS_PER_COLUMN", 0)
        monkeypatch.setattr(file_columns.FileColumns, "max_cells", 100)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": random.uniform(30, 200, 300).round(2),
            "noise": random.normal(size=300).round(2),
            "zone": random.choice(["coast", "hill", "inland"], 300),
        }
    )
    frame["price"] = (
        90 + frame.area * (1 + (frame.zone == "coast")) + random.normal(0, 9, 300)
    ).round(1)
    return frame, write_file("Sales\n" + frame.to_csv(index=False, sep=";", decimal=","))


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def run_json(*arguments):
    return json.loads(run_command("fit", *arguments, "--json").stdout)


def test_fit_command_log_formula_matches_statsmodels(sales, tmp_path):
    frame, path = sales
    reference = smf.ols("np.log(price) ~ area * zone", frame).fit()
    actual = run_json(path, "--formula", "log(price) ~ area * zone", "--save", tmp_path / "m.json")
    assert actual["coefficients"]["area:zone=hill"] == pytest.approx(
        reference.params["area:zone[T.hill]"]
    )
    expected = pytest.approx(np.exp(reference.fittedvalues).to_numpy())
    assert linreg.predict_file(tmp_path / "m.json", path).predictions == expected
    assert linreg.fit("log(price) ~ area * zone", path).predict(path) == expected


def test_fit_command_target_equals_dot_formula(sales):
    _, path = sales
    assert run_json(path, "--target", "price") == run_json(path, "--formula", "price ~ .")


def test_open_file_repeated_reads_match_frame(sales):
    frame, path = sales
    data = open_file(path, decimal=",")
    model = linreg.fit("price ~ .", data)
    assert model.predict(data) == pytest.approx(model.predict(frame))
    assert model.metrics(data).rmse == pytest.approx(model.metrics(frame).rmse)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--target", "price", "--features", "zone", "--baseline", "Zone=HILL"],
        ["--formula", "price ~ C(zone, baseline='hill')"],
    ],
)
def test_fit_command_baseline_sets_reference_category(sales, arguments):
    frame, path = sales
    actual, means = run_json(path, *arguments), frame.groupby("zone").price.mean()
    assert actual["baselines"] == {"zone": "hill"}
    assert actual["coefficients"]["zone=coast"] == pytest.approx(means["coast"] - means["hill"])


def test_fit_file_log_of_zero_error_names_line(write_file):
    with pytest.raises(linreg.InputError, match="line 4"):
        linreg.fit_file(write_file("Title\nx,y\n1,3\n0,5\n4,9\n"), formula="y ~ log(x)")


@pytest.mark.parametrize(
    ("kind", "reference"), [("ridge", Ridge(300 * 2.0)), ("lasso", Lasso(2.0 / 2, tol=1e-12))]
)
def test_fit_command_penalty_matches_scikit_learn(sales, kind, reference):
    frame, path = sales
    X = pd.get_dummies(frame.drop(columns="price"), drop_first=True, dtype=float)
    expected = reference.fit(X / X.std(ddof=0), frame.price).coef_ / X.std(ddof=0)
    actual = run_json(path, "--target", "price", f"--{kind}", 2)
    assert list(actual["coefficients"].values()) == pytest.approx(list(expected), rel=1e-5)
    assert (actual[kind], actual["inference"]) == (2, None)


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_fit_command_cv_penalty_matches_choose_penalty(sales, kind):
    frame, path = sales
    expected = linreg.choose_penalty("price ~ .", frame, kind)
    actual = run_json(path, "--target", "price", f"--{kind}", "cv")
    assert actual[kind] == pytest.approx(expected.penalty)
    assert list(actual["coefficients"].values()) == pytest.approx(expected.model.coef_, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ridge": "cv", "lasso": "cv"}, "Only one"),
        ({"ridge": "much"}, "ridge"),
        ({"lasso": -1}, "lasso"),
        ({"lasso": 1, "solver": "qr"}, "coordinate_descent"),
        ({"folds": 1}, "folds"),
        ({"delimiter": 5}, "delimiter=5"),
        ({"encoding": 1252}, "encoding=1252"),
        ({"no_header": True}, "no_header"),
        ({"level": 2}, "level"),
        ({"tol": "cv", "solver": "batch_gd"}, "tol"),
        ({"formula": "y ~ x"}, "not both"),
    ],
)
def test_fit_file_invalid_option_raises_parameter_error(fit, options, message):
    with pytest.raises(linreg.ParameterError, match=message):
        fit("x,y\n1,3\n2,5\n4,8\n5,12\n7,15\n9,18\n", **options)


def test_fit_command_cv_score_matches_cross_validate(sales):
    frame, path = sales
    expected = linreg.cross_validate("price ~ .", frame)
    assert run_json(path, "--target", "price")["cross_validation"]["mse"] == pytest.approx(
        expected.mse
    )
    result = run_command("fit", path, "--target", "price")
    assert f"Cross-validated over 5 folds: RMSE {expected.rmse:.6g}" in result.stdout
    assert "overfits" not in result.stderr
    assert run_json(path, "--target", "price", "--folds", 0)["cross_validation"] is None


def test_fit_file_overfitting_note_names_column(fit):
    random = np.random.default_rng(0)
    names = [f"car{i % 147}" for i in range(205)]
    frame = pd.DataFrame({"model": names, "x": random.normal(size=205)})
    result = fit(frame.assign(y=frame.x + random.normal(size=205)).to_csv(index=False))
    assert result.cross_validation.r2 < 0.3 < 0.8 < result.metrics.r2
    assert "'model' has 147 categories" in " ".join(result.notes)


def test_compare_file_formula_matches_compare(sales):
    frame, path = sales
    expected = linreg.compare("log(price) ~ area", frame, ["qr"])["qr"].test.mse
    actual = linreg.compare_file(path, formula="log(price) ~ area", solvers=["qr"], on_note=id)
    assert actual["qr"].test.mse == pytest.approx(expected)
    assert "qr" in run_command("compare", path, "qr", "--formula", "price ~ area").stdout


def test_file_model_missing_codes_apply_to_frame(fit):
    with pytest.warns(linreg.DependentColumnWarning):
        model = fit(
            "k,day,y\n7,2024-01-13,3\n7,2024-01-14,5\n7,1900-01-01,8\n7,2024-01-16,9\n",
            missing="1900-01-01",
        ).model
    days = np.array(["2024-01-15", "1900-01-01"], dtype="datetime64[ns]")
    assert model.predict({"k": [np.nan, 7], "day": days}) == pytest.approx([7, np.nan], nan_ok=True)


def test_file_fit_log_target_states_score_units(write_file):
    path = write_file("x,y\n1,3\n2,5\n3,11\n4,19\n")
    sentence = "in the units of y itself"
    assert sentence in str(linreg.fit_file(path, formula="log(y) ~ x"))
    assert sentence not in str(linreg.fit_file(path, formula="y ~ x"))
