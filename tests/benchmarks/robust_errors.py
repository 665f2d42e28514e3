"""Robust and clustered errors beside statsmodels and pyfixest. Run this file to print the table."""

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from timing import add_ones_column, fit_linreg, is_close, make_data, measure_best_time, round_figure

import linreg
from linreg.display import Table

SIZES = [(10_000, 8), (100_000, 8), (1_000_000, 8), (100_000, 50)]
ROWS_PER_CLUSTER = 50


def benchmark_robust_errors(rng):
    header = ["rows", "columns", "errors", "linreg ms", "linreg, formula ms"]
    header += ["statsmodels ms", "pyfixest ms", "times as fast"]
    note = (
        "Each side fits, then finds the standard errors. statsmodels takes arrays, and pyfixest a "
        "formula and a pandas frame. The last column is the faster peer's time over linreg's on "
        f"arrays. A cluster has {ROWS_PER_CLUSTER} rows on average."
    )
    rows = [row for size in SIZES for row in time_robust_errors(rng, *size)]
    yield Table(header, rows, notes=[note])


def time_robust_errors(rng, count, columns):
    X, y = make_data(rng, count, columns)
    groups = rng.integers(count // ROWS_PER_CLUSTER, size=count)
    for kind in ("hc1", "hc3", "cluster"):
        calls = make_calls(X, y, kind, groups if kind == "cluster" else None)
        expected = calls[0]()
        assert all(is_close(call() / expected, 1) for call in calls[1:])
        times = [measure_best_time(call) for call in calls]
        yield [count, columns, kind, *map(round_figure, [*times, min(times[2:]) / times[0]])]


def make_calls(X, y, kind, groups):
    """Each library's fit as a call that returns the standard errors, in the header's order."""
    design, frame = add_ones_column(X), pd.DataFrame(X).add_prefix("x")
    formula = f"y ~ {' + '.join(frame.columns)}"
    frame = frame.assign(y=y) if groups is None else frame.assign(y=y, firm=groups)

    def run_arrays():
        return fit_linreg(X, y).inference(X, y, errors=kind, groups=groups).standard_errors

    def run_formula():
        column = None if groups is None else "firm"
        return linreg.fit(formula, frame).inference(errors=kind, groups=column).standard_errors

    def run_statsmodels():
        options = None if groups is None else {"groups": groups}
        cov_type = kind.upper() if groups is None else kind
        return sm.OLS(y, design).fit(cov_type=cov_type, cov_kwds=options).bse

    def run_pyfixest():
        vcov = kind.upper() if groups is None else {"CRV1": "firm"}
        correction = pyfixest.ssc(k_adj=kind != "hc3")  # by default it also scales HC3 by n/(n−k)
        options = {"ssc": correction, "copy_data": False, "store_data": False}
        return pyfixest.feols(formula, frame, vcov=vcov, **options).se().to_numpy()

    return run_arrays, run_formula, run_statsmodels, run_pyfixest


if __name__ == "__main__":
    print(*benchmark_robust_errors(np.random.default_rng(0)))
