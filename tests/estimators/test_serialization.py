"""Saved models."""

import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ALL_SOLVERS, make_regression

import linreg
from linreg.estimators import saving
from linreg.inputs.arrays import MAX_COLUMNS

VERSION_1_MODEL = Path(__file__).parents[1] / "fixtures" / "model-version-1.json"


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
@pytest.mark.parametrize("name", ALL_SOLVERS)
@pytest.mark.parametrize(("offset", "fit_intercept"), [(0, True), (1e9, True), (0, False)])
def test_save_load_round_trip_is_bitwise_identical(tmp_path, name, offset, fit_intercept):
    X, y = make_regression()
    X = pd.DataFrame(X[:, [0, 1, 1, 2]] + offset, columns=["a", "größe", "copy", 'q"'])
    model = linreg.get_solver(name, fit_intercept=fit_intercept).fit(X, y, range(60))
    model.save(tmp_path / "model.json")
    loaded = linreg.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    intervals = model.predict_interval(X, sample_weight=30)
    assert loaded.predict_interval(X, sample_weight=30) == pytest.approx(intervals, rel=1e-13)
    assert str(loaded.inference()) == str(model.inference())
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()


def test_load_version_1_without_plugin_predicts():
    model = linreg.load(VERSION_1_MODEL)
    assert model.name not in linreg.available_solvers()
    assert model.predict(pd.DataFrame({"x": [0, 10]})) == pytest.approx([2.5, 3.5])
    assert model.inference().standard_errors == pytest.approx([0.99**0.5, 0.3])


# Models that release 0.1.0 saved, and the results that it computed from them.
VERSION_1_DIRECTORY = VERSION_1_MODEL.parent / "version-1"
EXPECTED = json.loads((VERSION_1_DIRECTORY / "answers.json").read_text())


def read_sales():
    """Return the version 1 models' training data, with the unit suffix removed."""
    frame = pd.read_csv(VERSION_1_DIRECTORY / "sales.csv", keep_default_na=False)
    return frame.assign(**{"area, m2": frame["area, m2"].str.removesuffix(" m").astype(float)})


@pytest.mark.parametrize("name", EXPECTED)
def test_load_version_1_reproduces_released_results(name, tmp_path):
    expected = {key: np.array(value, dtype=float) for key, value in EXPECTED[name].items()}
    original = linreg.load(VERSION_1_DIRECTORY / f"{name}.json")
    original.save(tmp_path / "new.json")
    for model in (original, linreg.load(tmp_path / "new.json")):
        for data in (
            [expected["X"]]
            if "X" in expected
            else [read_sales(), VERSION_1_DIRECTORY / "sales.csv"]
        ):
            actual = model.predict(data), model.predict_interval(data, sample_weight=1)[:, 1]
            assert actual[0] == pytest.approx(expected["predictions"], rel=1e-14, nan_ok=True)
            assert actual[1] == pytest.approx(expected["upper"], rel=1e-9, nan_ok=True)
        errors = model.inference().standard_errors
        assert errors == pytest.approx(expected["standard_errors"], rel=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    "convert_dates",
    [lambda x: x, lambda x: x.dt.strftime("%F"), lambda x: x.dt.strftime("%Y%m%d").map(int)],
)
def test_predict_file_model_accepts_frame_dates_and_categories(convert_dates):
    frame = read_sales().drop(columns="country")
    frame["sold"] = convert_dates(pd.to_datetime(frame.sold, dayfirst=True))
    frame["zone"] = " " + frame.zone.str.title()
    expected = np.array(EXPECTED["file"]["predictions"], dtype=float)
    assert linreg.load(VERSION_1_DIRECTORY / "file.json").predict(frame) == pytest.approx(
        expected, nan_ok=True
    )


def test_load_version_1_corrupt_source_raises_model_file_error(tmp_path):
    text, path = (VERSION_1_DIRECTORY / "file.json").read_text(), tmp_path / "corrupt.json"
    for old, new in [('["coast", "hills"', '["hills", "coast"'), ("2024-01-13", "soon")]:
        path.write_text(text.replace(old, new))
        with pytest.raises(linreg.ModelFileError, match="is corrupt"):
            linreg.load(path)


def fit_formula_model(**parameters):
    frame = read_sales().assign(sold=lambda x: pd.to_datetime(x.sold, dayfirst=True))
    formula = "log(price) ~ sold + I(`area, m2` / 10) * garden + C(zone, baseline='hills')"
    return linreg.fit(formula, frame, linreg.get_solver(**parameters), weights="share"), frame


@pytest.mark.parametrize("parameters", [{}, {"ridge": 0.1}])
def test_save_formula_and_penalty_round_trip(parameters, tmp_path):
    model, frame = fit_formula_model(**parameters)
    model.save(tmp_path / "model.json")
    loaded = linreg.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(frame), model.predict(frame))
    assert (loaded.encoding_, loaded.fit_.objective) == (model.encoding_, model.fit_.objective)
    assert loaded.source_ == json.loads((tmp_path / "model.json").read_text())["source"]


def test_load_any_changed_digit_raises_model_file_error(tmp_path):
    fit_formula_model()[0].save(path := tmp_path / "model.json")
    text = path.read_text()
    assert linreg.load(path).encoding_
    for match in re.finditer(r'[ "\[][0-9]', text[: text.index('"checksum"')]):
        digit = "2" if match[0][1] == "1" else "1"
        path.write_text(text[: match.end() - 1] + digit + text[match.end() :])
        with pytest.raises(linreg.ModelFileError):
            linreg.load(path)


def test_load_malformed_document_raises_model_file_error(tmp_path):
    document, path = json.loads(VERSION_1_MODEL.read_text()), tmp_path / "corrupt.json"
    texts = ["", "[]", VERSION_1_MODEL.read_text()[:-20], "\x80", "[" * 100_000]
    for key in document:
        texts.append(json.dumps({k: v for k, v in document.items() if k != key}))
        texts += [
            json.dumps(document | {key: invalid}) for invalid in ([1, 2, 3], [None], float("nan"))
        ]
    for key in document["summary"]:
        texts.append(json.dumps(document | {"summary": document["summary"] | {key: [[0]]}}))
    texts.append(VERSION_1_MODEL.read_text().replace("3.16", "3.17"))
    for text in texts:
        path.write_text(text, encoding="latin-1")
        with pytest.raises(linreg.ModelFileError, match=r"corrupt\.json is (corrupt|not a linreg)"):
            linreg.load(path)


def test_load_newer_version_raises_model_file_error(tmp_path):
    path = tmp_path / "newer.json"
    path.write_text(json.dumps({"format": "linreg-model", "format_version": 4}))
    with pytest.raises(linreg.ModelFileError, match="newer linreg"):
        linreg.load(path)


def test_open_atomic_interrupted_write_keeps_existing_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")

    def write_partially():
        with saving.open_atomic(path) as file:
            file.write("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_partially()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_save_after_set_params_records_parameters_of_fit(tmp_path):
    model = linreg.get_solver(ridge=1).fit(*make_regression()).set_params(ridge=5)
    model.save(tmp_path / "model.json")
    assert linreg.load(tmp_path / "model.json").get_params()["ridge"] == 1


def test_load_version_2_with_parameters_set_after_fit_restores_those_of_fit(tmp_path):
    document = json.loads((VERSION_1_MODEL.parent / "version-2" / "arrays.json").read_text())
    document["parameters"]["ridge"] = 5
    del document["checksum"]
    path = tmp_path / "model.json"
    path.write_text(json.dumps(document | {"checksum": saving.compute_checksum(document)}))
    linreg.load(path).save(path)
    migrated = json.loads(path.read_text())
    assert (migrated["format_version"], migrated["parameters"]["ridge"]) == (3, document["ridge"])


@pytest.mark.parametrize("contents", ["x,y\n1,2\n", '{"format": "other"}', "linreg-model"])
def test_save_over_other_file_raises_parameter_error(contents, tmp_path):
    (path := tmp_path / "other.json").write_text(contents)
    with pytest.raises(linreg.ParameterError, match="not a linreg model"):
        linreg.get_solver().fit(*make_regression()).save(path)
    assert path.read_text() == contents


@pytest.mark.parametrize("contents", ["", VERSION_1_MODEL.read_text()], ids=["empty", "model"])
def test_save_over_model_or_empty_file_replaces_it(contents, tmp_path):
    (path := tmp_path / "model.json").write_text(contents)
    linreg.get_solver().fit(*make_regression()).save(path)
    assert linreg.load(path).n_features_in_ == 3


@pytest.mark.parametrize(
    ("start", "size", "message"),
    [
        ("[[],[],", 90_000_000, "not a linreg model"),
        ('{"format": "linreg-model",', saving.MAX_FILE_BYTES + 1, "at most 400,000,000"),
    ],
)
def test_load_large_file_is_rejected_without_reading_it(start, size, message, tmp_path):
    with (path := tmp_path / "large.json").open("w") as file:
        file.write(start)
        file.truncate(size)  # a sparse file
    tracemalloc.start()
    try:
        with pytest.raises(linreg.ModelFileError, match=message):
            linreg.load(path)
        assert tracemalloc.get_traced_memory()[1] < 3 * saving.HEADER_BYTES
    finally:
        tracemalloc.stop()


def test_load_model_longer_than_header_with_sorted_keys_predicts(tmp_path):
    X, y = make_regression(400, 330)
    model, path = linreg.get_solver().fit(X, y), tmp_path / "model.json"
    model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert path.stat().st_size > saving.HEADER_BYTES
    assert np.array_equal(linreg.load(path).predict(X), model.predict(X))


def test_save_size_limit_admits_widest_factor_and_is_enforced(tmp_path, monkeypatch):
    longest_number, factor_size = "-1.2345678901234567e-100, ", (MAX_COLUMNS + 2) ** 2 / 2
    assert len(longest_number) * factor_size < saving.MAX_FILE_BYTES
    monkeypatch.setattr(saving, "MAX_FILE_BYTES", 100)
    with pytest.raises(linreg.ModelFileError, match="the limit is 100"):
        linreg.get_solver().fit(*make_regression()).save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_summary_from_dict_malformed_values_raise_input_error():
    valid = linreg.Summary.of(*make_regression()).to_dict()
    assert linreg.Summary.from_dict(valid).to_dict() == valid
    malformed = [{}, None, [], valid | {"names": ["a"]}, valid | {"weight": 0}]
    malformed += [valid | {key: value} for key in valid for value in ("x", [[0]], [np.nan] * 4)]
    for values in malformed:
        with pytest.raises(linreg.InputError, match=r"Summary\.to_dict"):
            linreg.Summary.from_dict(values)
