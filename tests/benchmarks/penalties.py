"""Cross-validation and penalty paths against scikit-learn: python tests/benchmarks/penalties.py."""

import tracemalloc
import warnings
from functools import partial
from itertools import combinations
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_score
from timing import compare_times, is_close, make_data, round_figure

import linreg
from linreg.display import Table

SHAPES = [(5_000, 20), (20_000, 50), (100_000, 20), (1_000_000, 10), (50_000, 200)]
LARGE_BYTES = 50e6  # bytes


def generate_tables():
    """Standardized columns, so that both libraries penalise the same slopes."""
    rng = np.random.default_rng(0)
    yield standardize_columns(*load_diabetes(return_X_y=True))
    for shape in SHAPES:
        yield standardize_columns(*make_data(rng, *shape))


def standardize_columns(X, y):
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def score_with_sklearn(model, X, y, folds):
    return -cross_val_score(model, X, y, cv=folds, scoring="neg_mean_squared_error")


def prepare_lasso(X, y):
    labels, solver = (
        np.arange(len(y)) % 5,
        linreg.get_solver("coordinate_descent", standardize=False),
    )
    actual = linreg.choose_penalty(X, y, "lasso", labels, solver=solver)
    reference = LassoCV(
        alphas=actual.penalties / 2, cv=PredefinedSplit(labels), tol=1e-12, max_iter=10**6
    )
    assert is_close(actual.mse, reference.fit(X, y).mse_path_.mean(axis=1))
    assert is_close(actual.model.coef_, reference.coef_)
    peer = LassoCV(cv=KFold(5, shuffle=True, random_state=0))
    return partial(linreg.choose_penalty, X, y, "lasso"), partial(peer.fit, X, y)


def prepare_ridge(X, y):
    labels, solver = np.arange(len(y)) % 5, linreg.get_solver(standardize=False)
    actual = linreg.choose_penalty(X, y, "ridge", labels, solver=solver)
    assert is_close(actual.model.coef_, Ridge(len(y) * actual.penalty).fit(X, y).coef_)
    scores = []
    for is_test in (labels == fold for fold in range(5)):
        model = Ridge((~is_test).sum() * actual.penalties[50]).fit(X[~is_test], y[~is_test])
        scores.append(np.mean((model.predict(X[is_test]) - y[is_test]) ** 2))
    assert is_close(actual.mse[50], np.mean(scores))
    peer = RidgeCV(alphas=len(y) * actual.penalties)
    return partial(linreg.choose_penalty, X, y, "ridge"), partial(peer.fit, X, y)


def prepare_least_squares(X, y):
    labels = np.arange(len(y)) % 10
    expected = score_with_sklearn(LinearRegression(), X, y, PredefinedSplit(labels))
    assert is_close(linreg.cross_validate(X, y, folds=labels).fold_mse, expected)
    folds = KFold(10, shuffle=True, random_state=0)
    peer = partial(score_with_sklearn, LinearRegression(), X, y, folds)
    return partial(linreg.cross_validate, X, y, folds=10), peer


WORKLOADS = {
    "Lasso, 100 penalties, 5 folds, against LassoCV": prepare_lasso,
    "Ridge, 100 penalties, 5 folds, against RidgeCV": prepare_ridge,
    "10-fold least squares, against cross_val_score": prepare_least_squares,
}


def generate_wide_tables():
    """Lesson 15's products of up to three features, and more columns than rows."""
    X, y = linreg.datasets.diabetes()
    terms = [list(term) for order in (1, 2, 3) for term in combinations(range(10), order)]
    yield standardize_columns(np.column_stack([X[:, term].prod(axis=1) for term in terms]), y)
    noise = np.random.default_rng(0).normal(size=(100, 501))
    yield standardize_columns(noise[:, 1:], noise[:, :6].sum(axis=1))


def time_wide_lasso(X, y):
    """LassoCV is inexact here, so the answer is checked by the KKT conditions."""
    choice = linreg.choose_penalty(X, y)
    gradient = 2 * (y - choice.model.predict(X)) @ X / len(y)
    signs = np.sign(choice.model.coef_)
    bounded = gradient.clip(-choice.penalty, choice.penalty)
    assert is_close(gradient, np.where(signs, signs * choice.penalty, bounded))
    peer = LassoCV(cv=KFold(5, shuffle=True, random_state=0))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        times = compare_times(partial(linreg.choose_penalty, X, y), partial(peer.fit, X, y))
    return [f"{len(X):,} × {X.shape[1]}", *times]


def measure_extra_memory(call, X):
    """The most that the call holds at once, as a percentage of X."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round_figure(100 * peak / X.nbytes)


def benchmark_cross_validation(rng=None):
    """A table for each kind of work. Every answer is checked before it is timed."""
    header = ["rows × columns", "linreg ms", "scikit-learn ms", "times as fast", "extra memory, %"]
    for title, calls in WORKLOADS.items():
        rows = []
        for X, y in generate_tables():
            linreg_call, peer = calls(X, y)
            memory = measure_extra_memory(linreg_call, X) if X.nbytes > LARGE_BYTES else None
            rows.append([f"{len(X):,} × {X.shape[1]}", *compare_times(linreg_call, peer), memory])
        mean = round_figure(geometric_mean(row[3] for row in rows))
        yield Table(header, [*rows, ["geometric mean", None, None, mean, None]], title)
    rows = [time_wide_lasso(X, y) for X, y in generate_wide_tables()]
    note = "linreg's path is exact. LassoCV's is approximate, and ends at 10 times the penalty."
    yield Table(header[:-1], rows, "Lasso on wide tables, against LassoCV", [note])


if __name__ == "__main__":
    for table in benchmark_cross_validation():
        print(table, end="\n\n", flush=True)
