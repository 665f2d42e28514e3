"""Feature selection and resampling beside their peers. Run this file to print the tables.

Best subset is compared with R's leaps if Rscript is on PATH. Every answer is checked first.
"""

import shutil
import subprocess
from functools import partial

import numpy as np
import statsmodels.api as sm
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import learning_curve
from timing import (
    add_ones_column,
    compare_times,
    is_close,
    make_data,
    measure_best_time,
    round_figure,
)

from linreg import bootstrap_coefficients, compute_learning_curve, select_features
from linreg.display import Table

BOOTSTRAP_SHAPES = [(392, 2), (442, 10), (5_000, 10), (20_000, 30)]
STEPWISE_SHAPES = [(442, 10), (263, 19), (5_000, 30)]
CURVE_SHAPES = [(442, 10), (5_000, 20), (100_000, 20)]
SUBSET_COLUMN_COUNTS = [19, 30, 34]
RESAMPLE_COUNT, PEER_RESAMPLE_COUNT = 1000, 100
PEER_HEADER = ["rows", "columns", "linreg ms", "scikit-learn ms", "times as fast"]

# Reads [X y] from stdin. Prints the shortest of three times in milliseconds, then each size's RSS.
LEAPS_SCRIPT = """
data <- as.matrix(read.table(file("stdin")))
d <- ncol(data) - 1
search <- function() leaps::regsubsets(data[, 1:d], data[, d + 1], nvmax = d, really.big = TRUE)
measure <- function() { start <- Sys.time(); search(); as.numeric(Sys.time() - start, "secs") }
rss <- summary(search())$rss
cat(1000 * min(replicate(3, measure())), format(rss, digits = 15))
"""


def benchmark_selection(rng):
    header = ["rows", "columns", "linreg ms", "times a statsmodels loop", "times a lstsq loop"]
    note = f"The loops are timed on {PEER_RESAMPLE_COUNT} resamples, and scaled."
    rows = [time_bootstrap(*make_data(rng, *shape)) for shape in BOOTSTRAP_SHAPES]
    yield Table(header, rows, f"Bootstrap of {RESAMPLE_COUNT:,} resamples", [note])

    note = (
        "Both use 5 folds. scikit-learn cross-validates each step, and stops at half the columns."
    )
    rows = [time_stepwise(*make_data(rng, *shape)) for shape in STEPWISE_SHAPES]
    yield Table(PEER_HEADER, rows, "Forward selection, against SequentialFeatureSelector", [note])

    header = ["columns", "true slopes", "linreg ms", "leaps ms", "times as fast"]
    rows = [
        [column_count, name, *time_best_subset(rng, slopes)]
        for column_count in SUBSET_COLUMN_COUNTS
        for name, slopes in make_slopes(rng, column_count).items()
    ]
    yield Table(header, rows, "Best subset of every size, on 500 rows")

    rows = [time_learning_curve(*make_data(rng, *shape)) for shape in CURVE_SHAPES]
    yield Table(PEER_HEADER, rows, "Learning curve at 10 sizes, with 5 folds")


def time_bootstrap(X, y):
    design = add_ones_column(X)

    def run_loop(fit):
        rng = np.random.default_rng(42)
        draws = (rng.integers(len(y), size=len(y)) for _ in range(PEER_RESAMPLE_COUNT))
        return [fit(design[indices], y[indices]) for indices in draws]

    run_linreg, ratios = partial(bootstrap_coefficients, X, y, RESAMPLE_COUNT), []
    actual, linreg_time = run_linreg().coefficients, measure_best_time(run_linreg)
    for fit in lambda X, y: sm.OLS(y, X).fit().params, lambda X, y: np.linalg.lstsq(X, y)[0]:
        assert is_close(actual[:PEER_RESAMPLE_COUNT], run_loop(fit))
        peer_time = measure_best_time(partial(run_loop, fit)) * RESAMPLE_COUNT / PEER_RESAMPLE_COUNT
        ratios.append(round_figure(peer_time / linreg_time))
    return [*X.shape, round_figure(linreg_time), *ratios]


def time_stepwise(X, y):
    run_linreg = partial(select_features, X, y, "forward", "cv")
    all_rows = [(np.arange(len(y)),) * 2]  # scoring on the training rows ranks columns by RSS
    reference = SequentialFeatureSelector(LinearRegression(), cv=all_rows).fit(X, y)
    assert run_linreg().subsets[X.shape[1] // 2] == reference.get_feature_names_out().tolist()
    peer = SequentialFeatureSelector(LinearRegression(), cv=5)
    return [*X.shape, *compare_times(run_linreg, partial(peer.fit, X, y))]


def make_slopes(rng, column_count):
    return {
        "none": np.zeros(column_count),
        "five": 1.0 * (np.arange(column_count) < 5),
        "all": 0.2 * rng.normal(size=column_count),
    }


def time_best_subset(rng, slopes):
    X = rng.normal(size=(500, len(slopes))) + 0.5 * rng.normal(size=(500, 1))
    y = X @ slopes + rng.normal(size=500)
    linreg_time = measure_best_time(partial(select_features, X, y))
    if not shutil.which("Rscript"):
        return [round_figure(linreg_time), None, None]
    table = "\n".join(" ".join(map(repr, row)) for row in np.column_stack([X, y]).tolist())
    command = ["Rscript", "-e", LEAPS_SCRIPT]
    output = subprocess.check_output(command, input=table + "\n", text=True)
    leaps_time, *rss = map(float, output.split())
    assert is_close(select_features(X, y).rss[1:], rss, 1e-10)
    return [round_figure(x) for x in (linreg_time, leaps_time, leaps_time / linreg_time)]


def time_learning_curve(X, y):
    labels, order = np.arange(len(y)) % 5, np.random.default_rng(42).permutation(len(y))
    splits = [(order[labels[order] != k], np.flatnonzero(labels == k)) for k in range(5)]
    actual = compute_learning_curve(X, y, labels)
    options = {"train_sizes": actual.train_sizes, "scoring": "neg_mean_squared_error"}
    run_peer = partial(learning_curve, LinearRegression(), X, y, cv=splits, **options)
    assert is_close(actual.validation_mse, -run_peer()[2].mean(axis=1))
    return [*X.shape, *compare_times(partial(compute_learning_curve, X, y), run_peer)]


if __name__ == "__main__":
    for table in benchmark_selection(np.random.default_rng(0)):
        print(table, end="\n\n", flush=True)
