from pathlib import Path

import numpy as np
import pytest
from housing_files import write_package_files
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import linreg
from linreg import datasets, study
from linreg.housing import housing_bins

EXPECTED = {
    "median income alone": (0.7091157772, 0.4588591890),
    "all eight features": (0.5558926986, 0.5757868666),
    "scikit-learn, all eight": (0.5558915987, 0.5757877060),
}


@pytest.fixture
def summaries_only(monkeypatch, tmp_path):
    monkeypatch.delenv("LINREG_DATA", raising=False)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))


@pytest.fixture
def housing(monkeypatch, shared_data):
    monkeypatch.setenv("LINREG_DATA", str(shared_data))
    return datasets.california_housing()


@pytest.mark.parametrize("source", ["summaries_only", "housing"])
def test_study_rows_or_summaries_match_known_metrics(request, source):
    request.getfixturevalue(source)
    result = study.run()
    assert list(result.scores) == list(EXPECTED)
    for label, score in result.scores.items():
        assert (score.mse, score.r2) == pytest.approx(EXPECTED[label], abs=5e-11)
    assert (result.simple.n_iter_, result.multiple.n_iter_) == (2_000, 10_000)
    for model in (result.simple, result.multiple):
        assert model.history_.cost[0] == pytest.approx(5.629742, abs=5e-7)
    assert result.multiple.safe_rate_ == pytest.approx(0.4938, abs=5e-5)


def test_study_housing_rows_are_finite_and_split_like_scikit_learn(housing):
    assert np.isfinite(housing.X).all()
    assert np.isfinite(housing.y).all()
    test = study.run().test_rows
    assert_array_equal(test.X, housing.X[np.random.RandomState(42).permutation(20640)[:4128]])
    assert_array_equal(test.y, train_test_split(housing.y, test_size=0.2, random_state=42)[1])


def test_study_descent_predictions_match_scikit_learn(housing):
    result = study.run()
    assert result.prediction_gap == pytest.approx(6.179e-6, abs=5e-10)
    assert "6.179e-06" in str(result)
    assert result.scores[study.MULTIPLE].mae == pytest.approx(0.5332, abs=5e-5)


def test_study_iterates_match_reference_loop(housing):
    X, _, y, _ = linreg.train_test_split(*housing)
    X = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    thetas = [np.zeros(9)]
    for _ in range(10_000):
        thetas.append(thetas[-1] - 0.01 * (2 / len(X)) * (X.T @ (X @ thetas[-1] - y)))
    assert_allclose(study.run().multiple.history_.theta, thetas, rtol=0, atol=1e-11)


def test_study_without_rows_omits_row_level_metrics(summaries_only):
    result = study.run()
    assert result.prediction_gap is None
    assert [score.mae for score in result.scores.values()] == [None] * 3
    assert "MAE needs the rows" in str(result)
    assert "--download" in str(result)


def test_study_figure_without_rows_draws_every_panel(summaries_only):
    panels = study.run().figure().axes[2:6]
    assert [len(ax.collections[0].get_offsets()) > 300 for ax in panels] == [True] * 4


def test_housing_bins_match_housing_rows(housing, tmp_path):
    packaged = housing_bins()
    X_train, X_test, y_train, y_test = train_test_split(*housing, test_size=0.2, random_state=42)
    predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
    for bins, x, y, value in [
        (packaged.map, housing.X[:, 7], housing.X[:, 6], housing.y),
        (packaged.income, X_train[:, 0], y_train, y_train),
        (packaged.predictions, y_test, predicted, y_test),
    ]:
        assert bins.count.sum() == len(x)
        binned = [bins.x, bins.y, bins.mean]
        assert_allclose(np.average(binned, 1, bins.count), np.mean([x, y, value], 1), atol=0.01)
        assert_allclose(np.cov(binned[:2], fweights=bins.count), np.cov([x, y]), rtol=0.01)
    assert packaged.facts == {"missing": 0, "largest AveOccup": 1243.3, "at the cap": 0.0481}

    write_package_files(tmp_path)
    file = Path(linreg.__file__).with_name("housing_bins.json")
    assert (tmp_path / file.name).read_text() == file.read_text()


def test_study_failed_download_raises_data_unavailable_error(summaries_only, monkeypatch):
    def fetch_housing(download_if_missing):
        raise OSError("no connection")

    monkeypatch.setattr("sklearn.datasets.fetch_california_housing", fetch_housing)
    with pytest.raises(linreg.DataUnavailableError, match=r"downloaded \(no connection"):
        study.run(download=True)
