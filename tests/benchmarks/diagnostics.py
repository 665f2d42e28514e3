"""Diagnostics beside statsmodels, and their time for each row. Run this file to print the table."""

import numpy as np
import statsmodels.api as sm
from timing import (
    add_ones_column,
    compare_times,
    fit_linreg,
    is_close,
    make_data,
    measure_best_time,
    round_figure,
)

from linreg.display import Table

SIZES = [(1_000, 8), (10_000, 8), (100_000, 8), (1_000_000, 8), (100_000, 50)]


def benchmark_diagnostics(rng):
    header = ["rows", "columns", "linreg ms", "statsmodels ms", "times as fast", "ns a row"]
    note = (
        "Each side fits, then finds leverage and Cook's distance. linreg also finds the externally "
        "studentized residuals and the VIFs. The last column leaves out the fit."
    )
    yield Table(header, [time_diagnostics(rng, *size) for size in SIZES], notes=[note])


def time_diagnostics(rng, count, columns):
    X, y = make_data(rng, count, columns)
    design, model = add_ones_column(X), fit_linreg(X, y)

    def run_statsmodels():
        return sm.OLS(y, design).fit().get_influence().cooks_distance[0]

    assert is_close(model.diagnostics(X, y).cooks_distance, run_statsmodels())
    times = compare_times(lambda: fit_linreg(X, y).diagnostics(X, y), run_statsmodels)
    diagnostics_time = measure_best_time(lambda: model.diagnostics(X, y))
    return [count, columns, *times, round_figure(1e6 * diagnostics_time / count)]


if __name__ == "__main__":
    print(*benchmark_diagnostics(np.random.default_rng(0)))
