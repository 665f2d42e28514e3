"""Every benchmark, printed as the Markdown tables of docs/benchmarks.md and docs/accuracy.md.

    python tests/benchmarks/run.py [--seed N] [SECTION ...]

Each answer is checked before it is timed. A peer whose answer is wrong is not timed.
"""

import argparse
import os
import sys
import tracemalloc
import warnings
from pathlib import Path

# Before NumPy loads, let BLAS pick its own kernel. Let child processes keep bytecode, as installed
# packages do.
for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(setting, None)
sys.path.append(str(Path(__file__).parents[1]))

import checker
import commands
import default_fit
import diagnostics
import formulas
import numpy as np
import pandas as pd
import penalties
import polars as pl
import robust_errors
import selection
import statsmodels.api as sm
from default_fit import format_shape
from exact_reference import (
    NIST_SETS,
    compute_exact_fit,
    count_correct_digits,
    get_coefficients,
    load_nist,
)
from sklearn import metrics
from sklearn.linear_model import LinearRegression, SGDRegressor
from timing import (
    add_ones_column,
    compare_times,
    fit_linreg,
    get_theta,
    is_close,
    make_data,
    measure_best_time,
    round_figure,
)

import linreg
from linreg.display import Table, format_number

TIMING_HEADER = ["linreg (ms)", "peer (ms)", "times as fast"]
INFERENCE_SHAPES = [(100, 5), (442, 10), (2_000, 9), (10_000, 5), (100_000, 30), (1_000_000, 8)]
SHARED = commands.HOUSING.parent


def benchmark_interfaces(rng):
    """Fit, predict and metrics against scikit-learn, through each kind of input."""
    kinds = {
        "C order": np.ascontiguousarray,
        "Fortran order": np.asfortranarray,
        "float32": lambda X: X.astype("float32"),
        "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
        "Polars": lambda X: pl.DataFrame(X, orient="row"),
        "lists": np.ndarray.tolist,
    }

    def compute_sklearn_metrics(model, X, y):
        predictions = model.predict(X)
        scores = (metrics.mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
        return [score(y, predictions) for score in scores]

    def measure_speedups(X, y):
        model, peer = fit_linreg(X, y), LinearRegression().fit(X, y)
        scores, single_row = model.metrics(X, y), X[:1]
        assert is_close(model.predict(X), peer.predict(X), 1e-3)
        assert is_close(
            [scores.mse, scores.mae, scores.r2], compute_sklearn_metrics(peer, X, y), 1e-3
        )
        return [
            compare_times(lambda: fit_linreg(X, y), lambda: LinearRegression().fit(X, y))[-1],
            compare_times(lambda: model.predict(X), lambda: peer.predict(X))[-1],
            compare_times(lambda: model.predict(single_row), lambda: peer.predict(single_row))[-1],
            compare_times(lambda: model.metrics(X, y), lambda: compute_sklearn_metrics(peer, X, y))[
                -1
            ],
        ]

    rows = []
    for count, columns in [(100, 5), (rng.integers(200_000, 600_000), rng.integers(6, 20))]:
        X, y = make_data(rng, count, columns)
        for kind, convert in kinds.items():
            target = y.tolist() if kind == "lists" else y
            rows.append([format_shape(X), kind, *measure_speedups(convert(X), target)])
    header = ["shape", "input", "fit", "predict", "predict one row", "metrics"]
    yield Table(header, rows, "Times as fast as scikit-learn")


def benchmark_features(rng):
    """Ill-conditioned fits, inference, the descents and `compare`, each beside its peer."""
    rows = [time_ill_conditioned(rng, condition) for condition in (1e5, 1e10)]
    rows += [time_inference(rng, *size) for size in INFERENCE_SHAPES]
    rows += [time_study_descent(rng), time_minibatch(rng), time_comparison()]
    yield Table(["work", "peer", *TIMING_HEADER], rows)


def time_ill_conditioned(rng, condition):
    X, y = linreg.datasets.synthetic(1_000_000, 8, condition, random_state=int(rng.integers(99)))
    design = add_ones_column(X)
    digit_count = count_correct_digits(
        get_theta(fit_linreg(X, y, every_digit=True)), compute_exact_fit(X, y)
    )
    assert digit_count >= 12
    label = (
        f"Fit with every_digit, {format_shape(X)}, κ = {condition:.0e} ({digit_count:.0f} digits)"
    )
    times = compare_times(
        lambda: fit_linreg(X, y, every_digit=True), lambda: sm.OLS(y, design).fit(method="qr")
    )
    return [label, "statsmodels' QR", *times]


def time_inference(rng, count, columns):
    X, y = make_data(rng, count, columns)
    design = add_ones_column(X)

    def run_statsmodels():
        fit = sm.OLS(y, design).fit()
        return fit.bse, fit.pvalues, fit.conf_int(), fit.rsquared_adj, fit.f_pvalue

    assert is_close(fit_linreg(X, y).inference().standard_errors, run_statsmodels()[0])
    times = compare_times(lambda: fit_linreg(X, y).inference(), run_statsmodels)
    return [f"Fit and inference, {format_shape(X)}", "statsmodels", *times]


def time_study_descent(rng):
    """On rows of the study's shape, so that it runs without the housing data."""
    X, y = make_data(rng, 16_512, 8)
    design = add_ones_column((X - X.mean(axis=0)) / X.std(axis=0))
    model = linreg.get_solver("batch_gd", learning_rate=0.01, max_iter=10_000, tol=0)

    def run_numpy_loop():
        point, costs = np.zeros(9), []
        for _ in range(10_000):
            errors = design @ point - y
            costs.append(errors @ errors / len(y))
            point = point - 0.01 * (2 / len(y)) * (design.T @ errors)
        return costs

    assert is_close(model.fit(X, y).history_.cost[:-1], run_numpy_loop(), 1e-12)
    label = f"10,000 steps with history, {format_shape(X)} (on the summary)"
    return [label, "plain NumPy loop", *compare_times(lambda: model.fit(X, y), run_numpy_loop)]


def time_minibatch(rng):
    X, y = make_data(rng, 1_000_000, 8)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert (
        fit_linreg(X, y, name="minibatch_gd").metrics(X, y).mse
        < 1.001 * fit_linreg(X, y).metrics(X, y).mse
    )
    times = compare_times(
        lambda: fit_linreg(X, y, name="minibatch_gd"),
        lambda: SGDRegressor(random_state=0).fit(X, y),
    )
    return [f"Mini-batch to 0.1% of the lowest cost, {format_shape(X)}", "SGDRegressor", *times]


def time_comparison():
    X, y = linreg.datasets.diabetes()
    assert all(result.distance < 0.01 for result in linreg.compare(X, y).results.values())
    return [
        "compare, diabetes",
        "",
        round_figure(measure_best_time(lambda: linreg.compare(X, y))),
        None,
        None,
    ]


def benchmark_footprint(rng):
    """The time to a first fit in a new process, and the memory that a fit adds."""
    first_fit = "import linreg; linreg.get_solver().fit([1, 2, 3], [2, 3, 5])"
    python = [sys.executable, "-c"]
    linreg_time, numpy, _ = commands.compare_commands(
        [*python, first_fit], [*python, "import numpy"], 20
    )
    rows = [["Import and a first fit, in times `import numpy`", round_figure(linreg_time / numpy)]]
    for count, columns, dtype in [(2_000_000, 8, "f8"), (2_000_000, 8, "f4"), (100_000, 200, "f8")]:
        X, y = make_data(rng, count, columns)
        X = X.astype(dtype)
        tracemalloc.start()
        fit_linreg(X, y)
        percentage = 100 * tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        rows.append(
            [f"Extra memory, % of a {format_shape(X)} {X.dtype} array", round_figure(percentage)]
        )
    yield Table(["measure", "value"], rows)


def benchmark_files(rng):
    """The command line, as whole processes."""
    yield commands.benchmark_against_peers()
    yield commands.benchmark_against_polars()
    yield commands.benchmark_scaling()


def benchmark_accuracy(rng):
    """The correct digits of the worst coefficient on NIST's sets. Needs the reference data."""
    if not SHARED.is_dir():
        return
    rows = []
    for name in NIST_SETS:
        X, y, certified = load_nist(SHARED, name)
        intercept, expected = certified["intercept"], certified["coefficients"]
        answers = [compute_exact_fit(X, y, None, intercept)]
        for solver in ("qr", "normal_equation", "list_least_squares"):
            try:
                model = linreg.get_solver(solver, fit_intercept=intercept).fit(X, y)
                answers.append(get_coefficients(model))
            except linreg.IllConditionedError:
                answers.append(None)
        answers.append(sm.OLS(y, add_ones_column(X) if intercept else X).fit(method="qr").params)
        answers.append(
            get_theta(LinearRegression(fit_intercept=intercept).fit(X, y))[1 - intercept :]
        )
        actual = [
            "refuses" if a is None else f"{max(0, count_correct_digits(a, expected)):.1f}"
            for a in answers
        ]
        rows.append([name, *actual])
    header = ["set", "limit", "qr", "normal_equation", "list_least_squares", "statsmodels' QR"]
    yield Table([*header, "scikit-learn"], rows)


def format_markdown(table):
    def format_row(cells):
        shown = (c if isinstance(c, str) else "–" if c is None else format_number(c) for c in cells)
        return f"| {' | '.join(shown)} |"

    sides = ["---" if isinstance(cell, str) else "--:" for cell in table.rows[0]]
    grid = "\n".join(map(format_row, [table.header, sides, *table.rows]))
    return "\n\n".join(filter(None, [table.title, grid, *table.notes]))


if __name__ == "__main__":
    sections = [
        default_fit.benchmark_large,
        default_fit.benchmark_collinear,
        default_fit.benchmark_small,
        default_fit.benchmark_phases,
        default_fit.benchmark_nonconvergence,
        benchmark_interfaces,
        benchmark_features,
        formulas.benchmark_formulas,
        diagnostics.benchmark_diagnostics,
        robust_errors.benchmark_robust_errors,
        penalties.benchmark_cross_validation,
        selection.benchmark_selection,
        checker.benchmark_checker,
        benchmark_footprint,
        benchmark_files,
        benchmark_accuracy,
    ]
    known = {section.__name__.removeprefix("benchmark_"): section for section in sections}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes and the data")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(known):
        parser.error(f"there is no section {unknown.pop()!r}")
    warnings.simplefilter("ignore", linreg.LinregWarning)  # some tables trigger them on purpose
    for name in arguments.sections or known:
        print(f"## {name}\n")
        for table in known[name](np.random.default_rng(arguments.seed)):
            print(format_markdown(table), end="\n\n", flush=True)
