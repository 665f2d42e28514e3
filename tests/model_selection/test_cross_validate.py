"""Cross-validation, against explicit refitting."""

import warnings
from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from exact_reference import compute_exact_fit
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

import linreg
from linreg import cross_validate, get_solver
from linreg.model_selection import folds as folds_module

pytestmark = pytest.mark.filterwarnings("error::linreg.LinregWarning", "error::RuntimeWarning")


def make_data(rows=60, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) * rng.uniform(0.5, 9, columns) + 3
    y = X @ rng.normal(size=columns) + rng.normal(size=rows)
    return X, y, rng.uniform(0.2, 3, rows), np.arange(rows) * 7 // 3 % 4


def make_frame(rows=60):
    X, y, w, labels = make_data(rows)
    zone = np.array(["a", "b", "c"])[np.arange(rows) // 2 % 3]
    return pd.DataFrame(
        {"x": X[:, 0], "zone": zone, "price": np.exp(y / 20), "w": w, "site": labels}
    )


def compute_refit_mse(solver, X, y, labels, weights=None):
    weights, scores = np.ones(len(y)) if weights is None else weights, []
    for label in np.unique(labels):
        is_test = labels == label
        with warnings.catch_warnings(action="ignore"):
            solver.fit(X[~is_test], y[~is_test], weights[~is_test])
        scores.append(
            np.average((solver.predict(X[is_test]) - y[is_test]) ** 2, weights=weights[is_test])
        )
    return np.array(scores)


def make_batches(*columns, size=7, passes=None):
    def iter_batches():
        if passes is not None:
            passes.append(1)
        for start in range(0, len(columns[0]), size):
            yield tuple(column[start : start + size] for column in columns)

    return linreg.Batches(iter_batches)


class RowSolver(linreg.Solver):
    def solve(self, X, y):
        return np.linalg.lstsq(X, y)[0]


SOLVERS = [
    get_solver("qr"),
    get_solver("qr", fit_intercept=False),
    get_solver("qr", ridge=0.3),
    get_solver("normal_equation", ridge=0.3, standardize=False),
    get_solver("batch_gd", ridge=0.3),
    get_solver("coordinate_descent", lasso=0.5),
    get_solver("coordinate_descent", lasso=0.5, ridge=0.2),
    RowSolver(),
    RowSolver(ridge=0.3),
]


@pytest.mark.parametrize("solver", SOLVERS, ids=repr)
@pytest.mark.parametrize("weighted", [False, True])
def test_cross_validate_labels_and_loo_match_refitting(solver, weighted):
    X, y, w, labels = make_data(24)
    w = w if weighted else None
    actual = cross_validate(X, y, solver, labels, w)
    expected = compute_refit_mse(solver, X, y, labels, w)
    assert actual.fold_mse == pytest.approx(expected, rel=1e-8)
    assert actual.mse == pytest.approx(expected.mean(), rel=1e-8)
    assert actual.standard_error == pytest.approx(expected.std(ddof=1) / 2, rel=1e-7)

    actual = cross_validate(X, y, solver, "loo", w)
    expected = compute_refit_mse(solver, X, y, np.arange(24), w)
    assert actual.fold_mse == pytest.approx(expected, rel=1e-6)
    assert actual.mse == pytest.approx(np.average(expected, weights=w), rel=1e-8)
    assert actual.r2 == pytest.approx(1 - actual.mse / np.cov(y, aweights=w, ddof=0))


@pytest.mark.parametrize("ridge", [0, 0.25])
def test_cross_validate_offset_data_with_outlying_fold_matches_exact_fit(ridge):
    X, y, _, labels = make_data(24, 2)
    X[labels == 0] *= 1e7  # subtracting this fold from the total would cancel every digit
    X, y = X + 1e9, y + 1e9
    actual = cross_validate(X, y, get_solver(ridge=ridge), labels).fold_mse[0]
    intercept, *slopes = compute_exact_fit(X[labels > 0], y[labels > 0], ridge=ridge)
    residuals = [
        intercept
        + sum(Fraction(s) * Fraction(x) for s, x in zip(slopes, row, strict=True))
        - Fraction(target)
        for row, target in zip(X[labels == 0], y[labels == 0], strict=True)
    ]
    assert actual == pytest.approx(float(sum(x * x for x in residuals) / len(residuals)), rel=1e-11)


def test_cross_validate_labels_match_scikit_learn():
    X, y, _, labels = make_data()
    scores = cross_val_score(
        LinearRegression(), X, y, cv=PredefinedSplit(labels), scoring="neg_mean_squared_error"
    )
    assert cross_validate(X, y, folds=labels).fold_mse == pytest.approx(-scores, rel=1e-12)


def test_cross_validate_mtcars_loo_matches_reference_value(shared_data):
    cars = pd.read_csv(shared_data / "textbook" / "mtcars.csv")
    actual = cross_validate("mpg ~ wt * factor(cyl) + log(hp)", cars, folds="loo")
    assert actual.mse == pytest.approx(5.840052371, abs=1e-9)
    assert "5.84005" in str(actual)
    assert "<table>" in actual._repr_html_()


@pytest.mark.parametrize("fold_count", [2, 3, 5, 10, 200])
def test_assign_random_folds_is_balanced_and_uncorrelated(fold_count):
    codes = folds_module.assign_random_folds(fold_count, 12345, None, np.arange(100_003))
    assert np.ptp(np.bincount(codes, minlength=fold_count)) <= 1
    starts = codes[::fold_count].astype(int)
    assert np.mean(starts[1:] == starts[:-1]) == pytest.approx(1 / fold_count, abs=0.02)
    assert abs(np.corrcoef(starts[1:], starts[:-1])[0, 1]) < 4 / np.sqrt(len(starts))


def test_cross_validate_random_state_determines_folds():
    X, y, *_ = make_data()
    assert cross_validate(X, y).mse == cross_validate(X, y).mse
    seeds = [0, 1, 2, None, None]
    assert len({cross_validate(X, y, random_state=seed).mse for seed in seeds}) == len(seeds)


@pytest.mark.parametrize("folds", [5, "loo", make_data()[3]], ids=["count", "loo", "labels"])
def test_cross_validate_input_types_give_same_scores(folds, monkeypatch):
    X, y, w, _ = make_data()
    expected = cross_validate(X, y, folds=folds, sample_weight=w).fold_mse
    monkeypatch.setattr(folds_module, "_COPY_CELLS", 20)
    index = np.arange(60)[::-1]
    for *data, weights in [
        (make_batches(X, y, w), None, None),
        (da.from_array(X, chunks=11), da.from_array(y, chunks=17), w),
        (pd.DataFrame(X, index=index), pd.Series(y, index=index), w),
        (X.tolist(), y.tolist(), w.tolist()),
    ]:
        actual = cross_validate(*data, folds=folds, sample_weight=weights)
        assert actual.fold_mse == pytest.approx(expected, rel=1e-9)


def test_cross_validate_dask_with_zero_weights_assigns_same_folds():
    X, y, w, _ = make_data()
    w[[0, 9, 22]] = 0
    actual = cross_validate(da.from_array(X, chunks=11), y, sample_weight=w)
    assert actual.fold_mse == pytest.approx(cross_validate(X, y, sample_weight=w).fold_mse)


def test_cross_validate_block_size_does_not_change_folds(monkeypatch):
    X, y, *_ = make_data(9000)
    expected = cross_validate(make_batches(X, y, size=9000)).fold_mse
    monkeypatch.setattr(folds_module, "_COPY_CELLS", 20)
    assert cross_validate(X, y).fold_mse == pytest.approx(expected, rel=1e-11)
    assert cross_validate(X, y, RowSolver()).fold_mse == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("folds", [4, make_data()[3]], ids=["count", "labels"])
def test_cross_validate_batches_are_read_once(folds):
    passes = []
    cross_validate(make_batches(*make_data()[:2], passes=passes), folds=folds)
    assert len(passes) == 1


def test_cross_validate_zero_weights_keep_labels_aligned():
    X, y, w, labels = make_data()
    w[[0, 9, 59]] = 0
    expected = compute_refit_mse(get_solver(), X, y, labels, w)
    table = pd.DataFrame(X, index=np.arange(60) + 100)
    for actual in (
        cross_validate(table, y, folds=labels, sample_weight=w),
        cross_validate(table, y, RowSolver(), labels, w),
        cross_validate(make_batches(X, y, w), folds=labels),
    ):
        assert actual.fold_mse == pytest.approx(expected)


@pytest.mark.parametrize("target", ["price", "log(price)"])
@pytest.mark.parametrize("folds", ["site", "labels", "loo"])
def test_cross_validate_formula_matches_model_metrics(target, folds):
    data, formula = make_frame(24), f"{target} ~ x + zone"
    data.loc[5, "x"] = np.nan
    complete_rows = data.dropna()
    labels = complete_rows.index if folds == "loo" else complete_rows.site
    expected = []
    for label in np.unique(labels):
        model = linreg.fit(formula, complete_rows[labels != label], weights="w")
        with warnings.catch_warnings(action="ignore"):  # one row has no R²
            expected.append(model.metrics(complete_rows[labels == label]).mse)
    folds = data.site if folds == "labels" else folds
    actual = cross_validate(formula, data, folds=folds, sample_weight="w")
    assert actual.fold_mse == pytest.approx(expected, rel=1e-9)
    assert actual.target == "price"
    assert actual.r2 == pytest.approx(
        1 - actual.mse / np.cov(complete_rows.price, aweights=complete_rows.w, ddof=0)
    )


@pytest.mark.parametrize("folds", [5, "site", "loo"])
@pytest.mark.parametrize("streamed", [False, True])
def test_cross_validate_files_and_frames_give_same_scores(folds, streamed, tmp_path, monkeypatch):
    data, formula = make_frame(), "log(price) ~ x * zone"
    data.loc[5, "x"] = np.nan
    expected = cross_validate(formula, data, folds=folds).fold_mse
    data.to_csv(tmp_path / "homes.csv", index=False)
    if streamed:
        monkeypatch.setattr(
            "linreg.formula.design_matrix.DesignMatrixSource.row_source",
            property(lambda self: self),
        )
    sources = [tmp_path / "homes.csv", pl.from_pandas(data), dd.from_pandas(data, npartitions=4)]
    for source in sources:
        assert cross_validate(formula, source, folds=folds).fold_mse == pytest.approx(expected)


def test_cross_validate_dot_excludes_fold_and_weight_columns():
    with_dot, explicit = (
        cross_validate(formula, make_frame(), folds="site", sample_weight="w").mse
        for formula in ("price ~ .", "price ~ x + zone")
    )
    assert with_dot == explicit


def test_cross_validate_formula_without_intercept_matches_arrays():
    data = make_frame()
    actual = cross_validate("price ~ 0 + x", data, folds="site")
    assert actual.mse == cross_validate(data.x, data.price, SOLVERS[1], data.site).mse


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, make_batches])
def test_loo_unit_leverage_leaves_out_row_and_warns(container):
    X, y, *_ = make_data(20)
    X[:, 2] = np.arange(20) == 7
    X[3, 0] = 1e8  # its leverage is 1 to rounding, but the other rows can predict it
    data = (make_batches(X, y),) if container is make_batches else (container(X), y)
    with pytest.warns(linreg.DependentColumnWarning, match=r"\(row 7\).*leverage 1") as caught:
        actual = cross_validate(*data, folds="loo")
    assert [str(warning.message) for warning in caught] == actual.notes
    with warnings.catch_warnings(action="ignore"):
        expected = compute_refit_mse(get_solver(), X, y, np.arange(20))
    expected[7] = np.nan
    assert actual.fold_mse == pytest.approx(expected, rel=1e-6, nan_ok=True)
    assert actual.mse == pytest.approx(np.nanmean(expected), rel=1e-6)
    assert actual.r2 == pytest.approx(1 - actual.mse / np.delete(y, 7).var())


def test_cross_validate_duplicate_columns_give_same_scores():
    X, y, *_ = make_data()
    for folds in (5, "loo"):
        duplicated = cross_validate(np.column_stack([X, X]), y, folds=folds)
        assert duplicated.fold_mse == pytest.approx(cross_validate(X, y, folds=folds).fold_mse)


def test_loo_unconverged_solver_matches_refitting():
    X, y, *_ = make_data(12)
    unconverged = get_solver("batch_gd", max_iter=3, tol=0)
    actual = cross_validate(X, y, unconverged, "loo")
    assert not hasattr(unconverged, "fit_")
    assert actual.fold_mse == pytest.approx(compute_refit_mse(unconverged, X, y, np.arange(12)))


def test_cross_validate_unconverged_solver_warns_once():
    with pytest.warns(linreg.ConvergenceWarning, match="In 5 of the fits") as caught:
        cross_validate(*make_data()[:2], get_solver("batch_gd", max_iter=3))
    assert len(caught) == 1


def test_cross_validate_high_degree_polynomial_matches_refitting():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1, 20)
    X, y, labels = x[:, None] ** np.arange(1, 13), rng.normal(size=20), np.arange(20) % 5
    for folds, reference_labels in (labels, labels), ("loo", np.arange(20)):
        expected = compute_refit_mse(get_solver(), X, y, reference_labels)
        assert cross_validate(X, y, folds=folds).fold_mse == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("folds", [1, 0, -3, 2.5, True, None, "LOO", "site", 10**30, make_frame()])
def test_cross_validate_invalid_folds_raise_parameter_error(folds):
    with pytest.raises(linreg.ParameterError, match="folds must be"):
        cross_validate(*make_data()[:2], folds=folds)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (61, "60 usable rows fill 60 of the 61 folds"),
        ([0] * 60, "fill 1 of the 2 folds"),
        ([0, 1] * 29, "60 rows but folds has 58"),
        ([0, 1] * 31, "60 rows but folds has 62"),
        ([0, 1] * 29 + [None, 1], "missing value for row 58"),
        ([None] * 60, "no labels"),
    ],
)
def test_cross_validate_folds_incompatible_with_rows_raise_input_error(folds, message, streamed):
    data = make_data()[:2]
    with pytest.raises(linreg.InputError, match=message):
        cross_validate(*((make_batches(*data),) if streamed else data), folds=folds)


@pytest.mark.parametrize("folds", [5, "loo"])
def test_cross_validate_extreme_units_scale_or_raise(folds):
    X, y, *_ = make_data()
    unscaled, scaled = (cross_validate(X, y * unit, folds=folds) for unit in (1, 1e100))
    assert scaled.standard_error == pytest.approx(unscaled.standard_error * 1e200)
    with pytest.raises(linreg.InputError, match="Rescale y"):
        cross_validate(X, y * 1e-200, folds=folds)


def test_cross_validate_invalid_inputs_raise_errors():
    X, y, *_ = make_data()
    with pytest.raises(linreg.NeedsRowsError):
        cross_validate(make_batches(X, y), solver=RowSolver())
    with pytest.raises(linreg.InputError, match="Did you mean 'site'"):
        cross_validate("price ~ x", make_frame(), folds="sites")
    with pytest.raises(linreg.InputError, match="different orders"):
        cross_validate("price ~ x", make_frame(), folds=make_frame().site.sort_values())
    with pytest.raises(linreg.InputError, match="fill 1 of the 2"):
        cross_validate([1], [1], folds="loo")
    with pytest.raises(linreg.InputError, match="Summary"):
        cross_validate(linreg.Summary.of(X, y))
    X[41, 1] = np.nan
    with pytest.raises(linreg.InputError, match="row 41"):
        cross_validate(X, y)
