import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linreg
from linreg import datasets


@pytest.fixture(autouse=True)
def hide_housing_rows(monkeypatch, tmp_path):
    monkeypatch.delenv("LINREG_DATA", raising=False)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))


def test_lecture_fit_matches_known_line():
    X, y = datasets.lecture()
    model = linreg.get_solver().fit(X, y)
    assert (model.intercept_, model.coef_[0], model.score(X, y)) == pytest.approx(
        (2.5, 0.1, 1 / 28)
    )


def test_diabetes_features_are_unscaled():
    data = datasets.diabetes()
    assert data.X.shape == (442, 10)
    assert dict(zip(data.names, data.X[0], strict=True))["age"] == 59
    assert repr(data).startswith("Dataset(442 rows: progression from age, sex")


def test_penguins_missing_values_are_none_or_nan():
    data = datasets.penguins()
    assert {len(column) for column in data.values()} == {344}
    assert set(data["sex"]) == {"female", "male", None}
    assert np.isnan(data["body_mass_g"]).sum() == 2
    assert np.nanmean(data["body_mass_g"]) == pytest.approx(4201.754386)


def test_diabetes_browser_copy_replaces_scikit_learn(monkeypatch, tmp_path):
    expected = datasets.diabetes()
    (tmp_path / "diabetes.json").write_text(json.dumps(datasets._load_diabetes_columns()))
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    monkeypatch.setattr(datasets.resources, "files", lambda package: tmp_path)
    np.testing.assert_equal(vars(datasets.diabetes()), vars(expected))


def test_diabetes_without_scikit_learn_names_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    with pytest.raises(linreg.DataUnavailableError, match="install scikit-learn"):
        datasets.diabetes()


@pytest.mark.parametrize("columns", [2, 3, 8, 21])
@pytest.mark.parametrize("condition", [1, 30, 1e6])
def test_synthetic_condition_number_matches_fit(columns, condition):
    X, y = datasets.synthetic(100, columns, condition_number=condition)
    assert linreg.get_solver().fit(X, y).condition_number_ == pytest.approx(condition, rel=1e-6)
    assert_allclose(X.std(axis=0), 1)


@pytest.mark.parametrize("columns", [1, 4])
def test_synthetic_target_follows_true_coefficients(columns):
    exact = datasets.synthetic(30, columns, noise=0)
    model = linreg.get_solver().fit(*exact)
    assert_allclose([model.intercept_, *model.coef_], [exact.intercept, *exact.coef])
    noisy = datasets.synthetic(20_000, columns, noise=3)
    assert np.std(noisy.y - noisy.intercept - noisy.X @ noisy.coef) == pytest.approx(3, rel=0.02)


def test_synthetic_same_seed_is_reproducible():
    assert_array_equal(datasets.synthetic(9, 2).y, datasets.synthetic(9, 2).y)
    assert not np.allclose(datasets.synthetic(9, 2).y, datasets.synthetic(9, 2, random_state=1).y)


@pytest.mark.parametrize(
    "invalid_parameters",
    [
        {"rows": 2},
        {"rows": 9.5},
        {"columns": 0},
        {"condition_number": 0.5},
        {"columns": 1, "condition_number": 2},
        {"noise": -1},
        {"random_state": "a"},
    ],
)
def test_synthetic_invalid_parameter_raises_parameter_error(invalid_parameters):
    with pytest.raises(linreg.ParameterError):
        datasets.synthetic(**{"rows": 9, "columns": 2} | invalid_parameters)


def test_housing_summaries_match_housing_rows(shared_data, monkeypatch):
    monkeypatch.setenv("LINREG_DATA", str(shared_data))
    X_train, X_test, y_train, y_test = linreg.train_test_split(*datasets.california_housing())
    tables = np.column_stack([X_train, y_train]), np.column_stack([X_test, y_test])
    for packaged, table in zip(datasets.housing_summaries(), tables, strict=True):
        assert (packaged.count, packaged.names) == (len(table), datasets.HOUSING_FEATURES)
        assert_allclose(packaged.mean, table.mean(axis=0), rtol=1e-12)
        assert_allclose(packaged.R.T @ packaged.R / len(table), np.cov(table.T, ddof=0), rtol=1e-10)


def test_california_housing_missing_rows_error_names_next_step():
    with pytest.raises(linreg.DataUnavailableError, match=r"--download.*LINREG_DATA"):
        datasets.california_housing()


@pytest.mark.parametrize("download", [False, True])
def test_california_housing_download_flag_is_forwarded(monkeypatch, download):
    download_flags = []

    def fetch_housing(download_if_missing):
        download_flags.append(download_if_missing)
        return SimpleNamespace(data=np.ones((3, 8)), target=np.ones(3))

    monkeypatch.setattr("sklearn.datasets.fetch_california_housing", fetch_housing)
    assert len(datasets.california_housing(download).y) == 3
    assert download_flags == [download]


@pytest.mark.parametrize("text", [None, "a,b\n1,2\n", "a,b\n1,x\n"])
def test_california_housing_invalid_file_error_names_path(monkeypatch, tmp_path, text):
    monkeypatch.setenv("LINREG_DATA", str(tmp_path))
    if text is not None:
        (tmp_path / "california_housing.csv").write_text(text)
    with pytest.raises(linreg.DataUnavailableError, match=r"california_housing\.csv"):
        datasets.california_housing()


def test_import_scikit_learn_loader_name_gives_linreg_call():
    with pytest.raises(ImportError, match=r"linreg\.datasets\.diabetes\(\)"):
        from linreg.datasets import load_diabetes  # noqa: F401
