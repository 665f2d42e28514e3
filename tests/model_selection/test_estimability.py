"""Rows that their fold cannot estimate, and the invariances of every score."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from test_cross_validate import make_data

import linreg
from linreg import (
    bootstrap_coefficients,
    choose_penalty,
    compute_learning_curve,
    cross_validate,
    select_features,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::linreg.DependentColumnWarning", "ignore:The best penalty is"
)

FORMULAS = ["y ~ g * h + x + day", "log(y) ~ x + day * h + g", "y ~ 0 + g + h + x:h"]


def make_trees(rare_label):
    x = np.array([3, 1, 2, 3, 4, 5, 1, 2, 3, 4])
    noise = np.array([2, 1, -2, 0, 2, -1, -1, 2, 1, -2]) / 10
    y = np.repeat([10, 10, 100], [1, 5, 4]) + x + noise
    return pd.DataFrame({"g": np.repeat([rare_label, "elm", "yew"], [1, 5, 4]), "x": x, "y": y})


def make_table(seed, row_count=70):
    """Return rows with a category that occurs once, and another that occurs three times."""
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.append([0, 1, 1, 1], rng.integers(2, 4, row_count - 4)))
    h, x = rng.integers(0, 3, row_count), rng.normal(size=row_count)
    days = rng.integers(0, 900, row_count)
    y = 30 + 3 * g - 2 * h + x + days / 300 + rng.normal(size=row_count)
    columns = {"g": np.array(list("abcd"))[g], "h": np.array(list("pqr"))[h], "x": x, "y": y}
    day = pd.Timestamp("2001-01-01") + pd.to_timedelta(days, "D")
    return pd.DataFrame(columns | {"day": day, "w": rng.uniform(0.5, 2, row_count)})


def respell(data):
    return data.assign(
        g=data.g.map(dict(zip("abcd", "zybx", strict=True))),
        h=data.h.map(dict(zip("pqr", "NML", strict=True))),
    )


def shift_dates_and_scale_weights(data):
    return data.assign(day=data.day + pd.Timedelta(days=9000), w=data.w * 1e6)


@pytest.mark.parametrize("rare_label", ["ash", "fir", "zelkova"])
@pytest.mark.parametrize("folds", [np.arange(10) % 5, "loo"], ids=["labels", "loo"])
def test_cross_validate_single_row_category_is_left_out(rare_label, folds):
    data = make_trees(rare_label)
    labels, expected = np.arange(10) if isinstance(folds, str) else folds, []
    X = np.column_stack([pd.get_dummies(data.g), data.x]).astype(float)
    for label in np.unique(labels[1:]):
        theta = np.linalg.lstsq(X[labels != label], data.y[labels != label])[0]
        expected.append(np.mean((data.y - X @ theta)[1:][labels[1:] == label] ** 2))
    with pytest.warns(linreg.DependentColumnWarning, match=r"1 of the rows \(row 0\)"):
        actual = cross_validate("y ~ g + x", data, folds=folds)
    assert actual.mse == pytest.approx(np.mean(expected))
    assert actual.rmse < 0.3
    assert actual.left_out_count == 1
    assert "leaves out 1" in str(actual)


@pytest.mark.parametrize("rare_label", ["ash", "fir"])
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
@pytest.mark.parametrize("folds", [5, "loo"])
def test_choose_penalty_single_row_category_is_left_out(rare_label, kind, folds):
    data = make_trees(rare_label)
    with pytest.warns(linreg.DependentColumnWarning, match=r"1 of the rows \(row 0\)"):
        choice = choose_penalty("y ~ g + x", data, kind, folds, penalties=[0, 1e-9, 0.1])
    assert choice.left_out_count == 1
    least_squares = cross_validate("y ~ g + x", data, folds=folds)
    assert choice.mse[:2] == pytest.approx(least_squares.mse, rel=1e-5)
    solver = linreg.get_solver("coordinate_descent", **{kind: 0.1})
    assert choice.mse[2] == pytest.approx(cross_validate("y ~ g + x", data, solver, folds).mse)


def test_choose_penalty_single_row_interval_is_left_out():
    data = make_table(0)
    data.loc[0, "x"] = 9
    assert choose_penalty("y ~ cut(x, 2) + w", data).left_out_count == 1


def test_cross_validate_streams_leave_out_same_rows(monkeypatch):
    data = make_table(0).assign(fold=np.arange(70) % 4)
    expected = cross_validate(FORMULAS[0], data, folds="fold")
    lazy = property(lambda self: self)
    monkeypatch.setattr("linreg.formula.design_matrix.DesignMatrixSource.row_source", lazy)
    actual = cross_validate(FORMULAS[0], dd.from_pandas(data, npartitions=3), folds="fold")
    assert actual.fold_mse == pytest.approx(expected.fold_mse)
    assert actual.left_out_count == expected.left_out_count > 0


def test_cross_validate_wide_data_raises_unless_penalised():
    X, y, *_ = make_data(20, 30)
    with pytest.raises(linreg.InputError, match="more columns than training rows"):
        cross_validate(X, y)
    assert cross_validate(X, y, linreg.get_solver(ridge=0.1)).left_out_count == 0


SCORES = {
    "folds": lambda *data: cross_validate(*data, sample_weight="w").fold_mse,
    "loo": lambda *data: cross_validate(*data, folds="loo", sample_weight="w").fold_mse,
    "curve": lambda *data: compute_learning_curve(*data, sample_weight="w").validation_mse,
    "best": lambda *data: select_features(*data, sample_weight="w").scores,
    "forward": lambda *data: select_features(*data, "forward", "cv", sample_weight="w").scores,
    "backward": lambda *data: select_features(*data, "backward", "cp", sample_weight="w").scores,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("name", SCORES)
def test_scores_do_not_depend_on_spelling_origin_or_weight_scale(name, formula, seed):
    data = make_table(seed)
    actual = SCORES[name](formula, respell(shift_dates_and_scale_weights(data)))
    expected = SCORES[name](formula, data)
    assert np.isfinite(expected).sum() > 2
    assert actual == pytest.approx(expected, rel=1e-7, nan_ok=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_choose_penalty_does_not_depend_on_spelling_origin_or_weight_scale(kind, seed):
    data, formula = make_table(seed), 'y ~ C(g, baseline="{}") + x + day'
    changed = respell(shift_dates_and_scale_weights(data))  # the penalty depends on the baseline
    actual = choose_penalty(formula.format("b"), changed, kind, sample_weight="w")
    expected = choose_penalty(formula.format("c"), data, kind, sample_weight="w")
    assert actual.mse == pytest.approx(expected.mse, rel=1e-7)
    assert actual.left_out_count == expected.left_out_count > 0


@pytest.mark.parametrize("seed", range(2))
def test_bootstrap_slopes_do_not_depend_on_spelling_origin_or_weight_scale(seed):
    data = make_table(seed)
    actual, expected = (
        bootstrap_coefficients("y ~ x + day + g", table, 40, sample_weight="w").coefficients[:, 1:3]
        for table in (respell(shift_dates_and_scale_weights(data)), data)
    )
    assert actual == pytest.approx(expected, rel=1e-7)
