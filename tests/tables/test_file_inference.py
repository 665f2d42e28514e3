"""Robust errors, weighted intervals, non-estimable rows and --save, through the file commands."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner

import linreg
from linreg.cli import main

WEIGHTED = {
    "x": [1, 2, 3, 4, 5, 6],
    "y": [2.1, 3.9, 6.2, 7.8, 10.1, 12],
    "people": [9000, 12000, 8000, 15000, 11000, 10000],
}
EMPTY_CELL = {
    "soil": ["clay"] * 6 + ["sand"] * 3,
    "feed": ["no", "yes"] * 3 + ["no"] * 3,
    "y": [10, 20, 11, 21, 12, 22, 5, 6, 7],
}


@pytest.fixture
def write_csv(tmp_path):
    def write_columns(columns, name="table.csv"):
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    return write_columns


@pytest.mark.parametrize("errors", ["hc0", "hc1", "hc2", "hc3", "cluster"])
def test_fit_command_robust_errors_match_statsmodels(write_csv, errors):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"firm": np.repeat(np.arange(8), 5), "x": rng.normal(size=40)})
    frame["y"] = frame.x + rng.normal(size=8)[frame.firm] + frame.x * rng.normal(size=40)
    is_clustered = errors == "cluster"
    options = ["--errors", errors, "--groups" if is_clustered else "--exclude", "firm", "--json"]
    result = CliRunner().invoke(main, ["fit", write_csv(frame), "--target", "y", *options])
    actual = json.loads(result.stdout)
    keywords = {"groups": frame.firm} if is_clustered else {}
    expected = smf.ols("y ~ x", frame).fit(cov_type=errors, cov_kwds=keywords, use_t=True)
    np.testing.assert_allclose(actual["inference"]["covariance"], expected.cov_params())
    np.testing.assert_allclose(actual["inference"]["p_values"], expected.pvalues)
    assert ("firm" in actual["columns_left_out"]) == is_clustered


@pytest.mark.parametrize("options", [{"errors": "cluster"}, {"groups": "people"}])
def test_fit_file_cluster_option_alone_raises(write_csv, options):
    with pytest.raises(linreg.ParameterError, match="both"):
        linreg.fit_file(write_csv(WEIGHTED), "y", **options)


@pytest.mark.parametrize("options", [[], ["--test-size", "2"]])
def test_fit_command_cluster_errors_from_stdin_match_file(write_csv, options):
    frame = pd.DataFrame(WEIGHTED).assign(people=list("aabbcc"))
    options = [*options, "--target", "y", "--errors", "cluster", "--groups", "people"]
    expected = CliRunner().invoke(main, ["fit", write_csv(frame), *options])
    command = [sys.executable, "-X", "utf8", "-m", "linreg", "fit", "-", *options]
    actual = subprocess.check_output(command, input=frame.to_csv(index=False), encoding="utf-8")
    assert actual == expected.stdout


def test_predict_file_weighted_interval_uses_new_rows_weights(write_csv):
    model = linreg.fit_file(write_csv(WEIGHTED), "y", weights="people").model
    new = write_csv({"x": [3.5, 3.5], "people": [10000, None]}, "new.csv")
    result = linreg.predict_file(model, new, interval="prediction")
    assert result.intervals[0] == pytest.approx([6.47, 7.51], abs=0.005)
    assert np.isnan(result.intervals[1]).all()
    assert result.predictions[1] == result.predictions[0]
    assert "No interval for 1 row" in result.notes[-1]

    renamed = write_csv({"x": [3.5], "size": [10000]}, "renamed.csv")
    with pytest.raises(linreg.InputError, match="weights="):
        linreg.predict_file(model, renamed, interval="prediction")
    named = linreg.predict_file(model, renamed, interval="prediction", weights="size")
    assert named.intervals[0] == pytest.approx(result.intervals[0])


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
def test_predict_file_empty_interaction_cell_has_no_prediction(write_csv):
    model = linreg.fit_file(write_csv(EMPTY_CELL), formula="y ~ soil * feed").model
    new = write_csv({"soil": ["sand", "clay"], "feed": ["yes", "yes"]}, "new.csv")
    result = linreg.predict_file(model, new, interval="confidence")
    np.testing.assert_allclose(result.predictions, [np.nan, 21])
    assert "not seen in fitting (line 2)" in result.notes[-1]


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
def test_fit_file_non_estimable_test_row_is_not_counted(write_csv):
    table = pd.DataFrame(EMPTY_CELL)
    test_index = linreg.train_test_split(range(10), range(10), test_size=2)[1][0]
    rare_row = pd.DataFrame({"soil": ["sand"], "feed": ["yes"], "y": [99]})
    path = write_csv(pd.concat([table[:test_index], rare_row, table[test_index:]]))
    with pytest.warns(linreg.UndefinedMetricWarning):  # R² of one row
        result = linreg.fit_file(path, formula="y ~ soil * feed", test_size=2)
    assert result.rows_tested == 1
    assert any(note.startswith("In the test set: Left out 1 row") for note in result.notes)


def test_fit_file_score_ignores_rare_label_spelling(write_csv):
    x = [3, 1, 2, 3, 4, 5, 1, 2, 3, 4]
    y = [13.2, 11.1, 11.9, 13.2, 13.9, 15.1, 101.2, 101.9, 103.1, 103.8]
    results = [
        linreg.fit_file(write_csv({"g": [label] + ["elm"] * 5 + ["yew"] * 4, "x": x, "y": y}), "y")
        for label in ("ash", "fir")
    ]
    assert results[0].cross_validation.rmse == pytest.approx(results[1].cross_validation.rmse)
    assert results[0].to_dict()["cross_validation"]["left_out_count"] == 1
    assert any("leaves out 1 of the rows" in note for note in results[0].notes)
    assert not any("overfits" in note for note in results[0].notes)


def test_fit_file_column_made_constant_by_missing_values_is_reported(write_csv):
    columns = {"dept": ["pack"] * 2 + ["ship"] * 4, "stock": [None, None, 1, 2, 4, 7]}
    result = linreg.fit_file(write_csv(columns | {"y": [1, 2, 3, 5, 8, 15]}), "y")
    assert "dept" in result.columns_left_out


def test_fit_command_save_over_other_file_refuses_before_fitting(write_csv, tmp_path):
    other = write_csv(EMPTY_CELL, "other.csv")
    content = (tmp_path / "other.csv").read_bytes()
    arguments = ["fit", write_csv(WEIGHTED), "--target", "absent", "--save", other]
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, "other.csv" in result.stderr) == (1, True)
    assert (tmp_path / "other.csv").read_bytes() == content
