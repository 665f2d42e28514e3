"""Metrics, splitting and standardizing, against scikit-learn's."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import make_regression
from sklearn import metrics as sklearn_metrics
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import linreg
from linreg import metrics

X, y = make_regression()


@pytest.mark.parametrize("weights", [None, np.arange(60)])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("mse", sklearn_metrics.mean_squared_error),
        ("rmse", sklearn_metrics.root_mean_squared_error),
        ("mae", sklearn_metrics.mean_absolute_error),
        ("r2", sklearn_metrics.r2_score),
    ],
)
def test_metrics_match_scikit_learn(name, reference, weights):
    model = linreg.get_solver().fit(X, y)
    expected = pytest.approx(reference(y, model.predict(X), sample_weight=weights))
    assert getattr(metrics, name)(y, model.predict(X), weights) == expected
    assert getattr(model.metrics(X, y, weights), name) == expected


@pytest.mark.parametrize("repeats", [1, 200])
@pytest.mark.parametrize("unit", [1, 1e-170, 1e170])
def test_metrics_extreme_units_scale_without_overflow(unit, repeats):
    unscaled = linreg.Metrics.of(y, X[:, 0])
    scaled = linreg.Metrics.of(np.tile(y, repeats) * unit, np.tile(X[:, 0], repeats) * unit)
    assert (scaled.rmse / unit, scaled.r2) == pytest.approx((unscaled.rmse, unscaled.r2))


def test_mae_unsigned_integers_do_not_wrap():
    assert metrics.mae(np.array([1, 200], "uint8"), np.array([3, 0], "uint8")) == 101


@pytest.mark.parametrize("predictions", [[1, 2], [1, np.nan, 3], [[1, 2]] * 3])
def test_mse_invalid_predictions_raise_input_error(predictions):
    with pytest.raises(linreg.InputError, match="predictions"):
        metrics.mse([1, 2, 3], predictions)


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("test_size", [0.2, 0.33, 7])
def test_train_test_split_matches_scikit_learn(container, test_size):
    actual = linreg.train_test_split(container(X), y, test_size)
    assert type(actual[0]) is type(container(X))
    expected = train_test_split(X, y, test_size=test_size, random_state=42)
    assert all(np.array_equal(a, b) for a, b in zip(actual, expected, strict=True))


@pytest.mark.parametrize("test_size", [0, 1.0, 60, -0.1, "half"])
def test_train_test_split_invalid_test_size_raises_error(test_size):
    with pytest.raises(linreg.LinregError, match="test_size"):
        linreg.train_test_split(X, y, test_size)


def test_standardizer_uses_training_statistics():
    expected = StandardScaler().fit(X[:40]).transform(X[40:])
    assert linreg.Standardizer.of(X[:40]).transform(X[40:]) == pytest.approx(expected)


def test_r2_outlier_with_negligible_weight_stays_accurate():
    assert metrics.r2([1e17, 1, 2, 3], [1e17, 1, 2, 4], [1e-60, 1, 1, 1]) == pytest.approx(0.5)


def test_metrics_logged_target_names_its_scale():
    data = {"x": [1, 2, 3, 4], "price": [2, 5, 9, 30]}
    model = linreg.fit("log(price) ~ x", data)
    assert str(model.metrics(data)).startswith("On the scale of price\n")
    assert model.metrics(data, back_transform=False).scale == "log(price)"
    assert "scale" not in str(linreg.fit("price ~ x", data).metrics(data))
