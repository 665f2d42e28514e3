"""The bootstrap and the learning curve, against loops of statsmodels and scikit-learn fits."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import learning_curve
from test_cross_validate import RowSolver, make_batches, make_data, make_frame

import linreg
from linreg import bootstrap_coefficients, compute_learning_curve, select_features
from linreg.model_selection import bootstrap
from linreg.plot import selection as plots


def draw_resamples(resample_count, row_count):
    return np.random.default_rng(42).integers(row_count, size=(resample_count, row_count))


@pytest.mark.parametrize("batch_bytes", [1, 2**25])
@pytest.mark.parametrize("intercept", [0, 1])
def test_bootstrap_matches_statsmodels_loop(intercept, batch_bytes, monkeypatch):
    monkeypatch.setattr(bootstrap, "_BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(bootstrap, "BLOCK_CELLS", 400)
    X, y, w, _ = make_data(150)
    data = pd.DataFrame(X, columns=list("abc")).assign(y=y, w=w)
    actual = bootstrap_coefficients(f"y ~ {intercept} + a + b + c", data, 30, 0.9, "w")
    X = sm.add_constant(X) if intercept else X
    expected = np.array([sm.WLS(y[i], X[i], w[i]).fit().params for i in draw_resamples(30, 150)])
    assert actual.names == ["intercept"] * intercept + ["a", "b", "c"]
    assert actual.estimates == pytest.approx(sm.WLS(y, X, w).fit().params)
    assert actual.coefficients == pytest.approx(expected, rel=1e-9)
    assert actual.standard_errors == pytest.approx(expected.std(axis=0, ddof=1))
    assert actual.confidence_intervals == pytest.approx(np.percentile(expected, [5, 95], axis=0).T)
    assert "90% low" in str(actual)


@pytest.mark.parametrize(
    ("rare_label", "missing"), [("z", ["g=z"]), ("a", ["intercept", "g=m", "g=n"])]
)
def test_bootstrap_resample_without_category_gives_nan(rare_label, missing):
    X, y, *_ = make_data(21)
    data = pd.DataFrame({"x": X[:, 0], "g": [rare_label, *"mn" * 10], "y": y})
    with pytest.warns(linreg.DependentColumnWarning, match=f"'{missing[0]}' in "):
        actual = bootstrap_coefficients("y ~ x + g", data, 60)
    design = sm.add_constant(pd.get_dummies(data[["x", "g"]], drop_first=True, dtype=float)).values
    draws = draw_resamples(60, 21)
    expected = np.array([np.linalg.lstsq(design[i], y[i])[0] for i in draws])
    expected[np.ix_((draws > 0).all(axis=1), np.isin(actual.names, missing))] = np.nan
    assert actual.coefficients == pytest.approx(expected, nan_ok=True)
    assert actual.standard_errors == pytest.approx(np.nanstd(expected, axis=0, ddof=1))
    assert actual.resample_counts.tolist() == np.isfinite(expected).sum(axis=0).tolist()


def test_bootstrap_extreme_outlier_keeps_every_resample():
    X, y, *_ = make_data(20, 1)
    X[0] = 1e9
    expected = [np.polyfit(X[i, 0], y[i], 1)[::-1] for i in draw_resamples(30, 20)]
    assert bootstrap_coefficients(X, y, 30).coefficients == pytest.approx(np.array(expected))


def test_bootstrap_duplicate_column_is_nan_in_every_resample():
    X, y, *_ = make_data()
    with pytest.warns(linreg.DependentColumnWarning):
        actual = bootstrap_coefficients(X[:, [0, 0, 1]], y, 20)
    expected = bootstrap_coefficients(X[:, :2], y, 20).standard_errors
    assert actual.standard_errors == pytest.approx(np.insert(expected, 2, np.nan), nan_ok=True)


@pytest.mark.parametrize("arguments", [{"resample_count": 1}, {"level": 95}, {"level": 0}])
def test_bootstrap_invalid_arguments_raise_parameter_error(arguments):
    with pytest.raises(linreg.ParameterError, match=next(iter(arguments))):
        bootstrap_coefficients(*make_data()[:2], **arguments)


@pytest.mark.parametrize("function", [bootstrap_coefficients, compute_learning_curve])
def test_resampling_reads_files_and_rejects_streams(function, tmp_path, monkeypatch):
    X, y, *_ = make_data()
    for data in (make_batches(X, y),), (da.from_array(X), y):
        with pytest.raises(linreg.InputError, match=f"{function.__name__} .* in memory"):
            function(*data)
    make_frame().to_csv(tmp_path / "homes.csv", index=False)
    expected = function("price ~ x + w", make_frame())
    lazy = property(lambda self: self)
    monkeypatch.setattr("linreg.formula.design_matrix.DesignMatrixSource.row_source", lazy)
    assert str(function("price ~ x + w", tmp_path / "homes.csv")) == str(expected)


@pytest.mark.parametrize("solver", [None, RowSolver(), linreg.get_solver(ridge=0.5)], ids=repr)
@pytest.mark.parametrize("train_sizes", [[6, 20, 42], [0.25, 1.0]])
def test_learning_curve_matches_scikit_learn(solver, train_sizes):
    X, y, *_ = make_data(56)
    labels, order = np.arange(56) % 4, np.random.default_rng(42).permutation(56)
    splits = [(order[labels[order] != k], np.flatnonzero(labels == k)) for k in range(4)]
    options = {"train_sizes": train_sizes, "cv": splits, "scoring": "neg_mean_squared_error"}
    sizes, train, test = learning_curve(solver or LinearRegression(), X, y, **options)
    actual = compute_learning_curve(X, y, labels, train_sizes, solver)
    assert actual.train_sizes.tolist() == sizes.tolist()
    assert actual.train_mse == pytest.approx(-train.mean(axis=1))
    assert actual.validation_mse == pytest.approx(-test.mean(axis=1))


@pytest.mark.parametrize("folds", [5, "loo"])
@pytest.mark.parametrize("formula", ["price ~ 0 + x", "log(price) ~ x + zone"])
def test_learning_curve_last_size_matches_cross_validate(formula, folds):
    arguments = formula, make_frame(20)
    actual = compute_learning_curve(*arguments, folds, [1.0], sample_weight="w")
    expected = linreg.cross_validate(*arguments, folds=folds, sample_weight="w")
    assert actual.validation_mse == pytest.approx([expected.mse])


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_learning_curve_default_matches_weighted_refitting(outlier):
    X, y, w, _ = make_data(200)
    y[0] += outlier
    actual, expected = (
        compute_learning_curve(X + 1e6, y, solver=solver, sample_weight=w)
        for solver in (None, "qr")
    )
    assert actual.train_mse == pytest.approx(expected.train_mse, rel=1e-8)
    assert actual.validation_mse == pytest.approx(expected.validation_mse, rel=1e-8)


def test_learning_curve_fewer_rows_than_coefficients_gives_nan():
    with pytest.warns(linreg.DependentColumnWarning, match="up to size 3"):
        actual = compute_learning_curve(*make_data()[:2], train_sizes=[1, 3, 4])
    assert np.isnan(actual.validation_mse).tolist() == [True, True, False]
    assert actual.left_out_counts.tolist() == [60, 60, 0]
    assert actual.train_mse == pytest.approx([0, 0, 0])


@pytest.mark.parametrize("train_sizes", [[], 5, [0], [49], [2.5], [-0.5], ["9"], [np.nan]])
def test_learning_curve_invalid_train_sizes_raise_parameter_error(train_sizes):
    with pytest.raises(linreg.ParameterError, match=r"train_sizes .* 1 to 48"):
        compute_learning_curve(*make_data()[:2], train_sizes=train_sizes)


def test_selection_plots_draw_their_results():
    X, y, *_ = make_data()
    _, axes = linreg.plot.panels(1, 3)
    selection, curve = select_features(X, y), compute_learning_curve(X, y)
    scores, choice = plots.selection_scores(selection, axes[0]).lines
    assert scores.get_ydata() == pytest.approx(selection.scores)
    assert choice.get_xdata() == [len(selection.selected)]
    validation, training = plots.learning_curve(curve, axes[1]).lines
    assert validation.get_ydata() == pytest.approx(curve.validation_mse)
    assert training.get_ydata() == pytest.approx(curve.train_mse)
    result = bootstrap_coefficients(X, y, 50)
    ax = plots.bootstrap_distribution(result, "x1", axes[2])
    assert sum(bar.get_height() for bar in ax.patches) == 50
    expected = [result.estimates[2], *result.confidence_intervals[2]]
    assert [line.get_xdata()[0] for line in ax.lines] == expected
    with pytest.raises(linreg.ParameterError, match="no coefficient 'age'"):
        plots.bootstrap_distribution(result, "age")
