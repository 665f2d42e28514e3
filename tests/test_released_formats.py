"""Saved models and `--json` output, against fixtures that release 0.2.0 wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import linreg
from linreg.cli import main

FIXTURES = Path(__file__).parent / "fixtures" / "version-2"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def read_input(input_name):
    frame = pd.read_csv(FIXTURES / "stays.csv", parse_dates=["start", "end"])
    arrays = frame.dropna()[["area", "floor"]].to_numpy()
    return {"frame": frame, "arrays": arrays}.get(input_name, FIXTURES / input_name)


def list_key_paths(document, prefix=()):
    if not isinstance(document, dict):
        return {prefix}
    nested = (list_key_paths(value, (*prefix, key)) for key, value in document.items())
    return {prefix}.union(*nested)


@pytest.mark.parametrize("name", EXPECTED)
def test_load_version_2_reproduces_predictions_and_standard_errors(name, tmp_path):
    expected = EXPECTED[name]
    model = linreg.load(FIXTURES / f"{name}.json")
    model.save(tmp_path / "resaved.json")
    for loaded in (model, linreg.load(tmp_path / "resaved.json")):
        predictions = loaded.predict(read_input(expected["input"]))
        np.testing.assert_allclose(predictions, np.array(expected["predictions"], float), 1e-13)
        if "standard_errors" in expected:
            standard_errors = np.array(expected["standard_errors"], float)
            np.testing.assert_allclose(loaded.inference().standard_errors, standard_errors, 1e-10)


def test_fit_json_keeps_released_keys_and_values():
    released = json.loads((FIXTURES / "fit-output.json").read_text())
    options = ["--formula", "cost~area+zone+start", "--test-size", "0.25", "--json"]
    actual = json.loads(CliRunner().invoke(main, ["fit", f"{FIXTURES}/stays.csv", *options]).stdout)
    assert list_key_paths(released) <= list_key_paths(actual)
    for key in ("coefficients", "metrics", "test_metrics"):
        for name, value in released[key].items():
            assert actual[key][name] == pytest.approx(value, rel=1e-10)


def test_check_json_keeps_released_keys(tmp_path):
    submission = tmp_path / "submission.py"
    submission.write_text("def solve(X, y):\n    return X[0] * 0\n")
    (row,) = json.loads(CliRunner().invoke(main, ["check", str(submission), "--json"]).stdout)
    assert {"file", "passed", "solvers", "faults", "notes"} <= row.keys()
    assert {"solver", "check", "message"} <= row["faults"][0].keys()
