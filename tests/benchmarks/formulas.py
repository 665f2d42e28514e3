"""A formula fit with its coefficient table, against statsmodels and pyfixest.

Run it alone with `python tests/benchmarks/formulas.py`, followed by any numbers of rows.
"""

import sys

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.formula.api as smf
from timing import compare_times, is_close, measure_best_time, round_figure

import linreg
from linreg.display import Table

SIZES = (3_000, 30_000, 300_000, 1_000_000)
LINREG_FORMULA = "log(price) ~ area + area^2 + age + rooms + zone + kind + area:kind"
PEER_FORMULA = "np.log(price) ~ area + I(area**2) + age + rooms + zone + kind + area:kind"
SPLINE_FORMULA = "price ~ bs(area, df=8) + bs(age, df=5) + kind"  # the same in patsy


def make_frame(rows):
    """Three columns of numbers, and two of text with 20 and 4 categories: 29 columns in X."""
    rng = np.random.default_rng(0)
    area, age = rng.uniform(30, 200, rows), rng.uniform(0, 80, rows)
    rooms, zone, kind = (rng.integers(count, size=rows) for count in (6, 20, 4))
    log_price = 4 + area / 100 - age / 200 + zone / 40 + kind * area / 900
    log_price += rng.normal(0, 0.3, rows)
    return pd.DataFrame(
        {
            "price": np.exp(log_price),
            "area": area,
            "age": age,
            "rooms": rooms,
            "zone": np.array([f"zone {i:02}" for i in range(20)])[zone],
            "kind": np.array(["cabin", "flat", "house", "terrace"])[kind],
        }
    )


def make_fits(frame):
    """Each library's fit, as a call that returns its coefficients, standard errors and p-values."""

    def run_linreg():
        table = linreg.fit(LINREG_FORMULA, frame).inference()
        return table.coefficients, table.standard_errors, table.p_values

    def run_statsmodels():
        fit = smf.ols(PEER_FORMULA, frame).fit()
        return fit.params, fit.bse, fit.pvalues

    def run_pyfixest():
        fit = pyfixest.feols(PEER_FORMULA, frame, vcov="iid")
        return fit.coef(), fit.se(), fit.pvalue()

    return run_linreg, run_statsmodels, run_pyfixest


def compare_spline_fits(frame):
    """Return both times for a B-spline fit with its standard errors, and their ratio."""

    def run_linreg():
        return linreg.fit(SPLINE_FORMULA, frame).inference().standard_errors

    def run_statsmodels():
        return smf.ols(SPLINE_FORMULA, frame).fit().bse

    assert is_close(np.sort(run_linreg()), np.sort(run_statsmodels())), "the answers differ"
    return compare_times(run_linreg, run_statsmodels)


def benchmark_formulas(rng=None, sizes=SIZES):
    """Tabulate the times in milliseconds, and each peer's time divided by linreg's."""
    rows = []
    for size in sizes:
        calls = make_fits(make_frame(size))
        actual, *peer_results = (
            np.sort(call(), axis=1) for call in calls
        )  # each has its own order
        for peer in peer_results:
            assert all(map(is_close, actual, peer)), f"the answers differ on {size:,} rows"
        linreg_time, *peer_times = map(measure_best_time, calls)
        rows.append(
            [
                size,
                *map(
                    round_figure,
                    [linreg_time, *peer_times, *(other / linreg_time for other in peer_times)],
                ),
            ]
        )
    header = ["rows", "linreg, ms", "statsmodels, ms", "pyfixest, ms"]
    yield Table([*header, "× statsmodels", "× pyfixest"], rows)
    yield Table(
        ["rows, with splines", "linreg, ms", "statsmodels, ms", "× statsmodels"],
        [[size, *compare_spline_fits(make_frame(size))] for size in sizes],
    )


if __name__ == "__main__":
    print(*benchmark_formulas(sizes=[int(size) for size in sys.argv[1:]] or SIZES), sep="\n\n")
