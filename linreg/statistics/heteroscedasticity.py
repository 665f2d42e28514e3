"""Tests of constant variance: Breusch and Pagan's in Koenker's (1981) form, and White's (1980)."""

from dataclasses import dataclass

import numpy as np

from linreg.display import Table, TableDisplayMixin, format_p_value
from linreg.errors import InputError
from linreg.foreign_names import ForeignAttributeHints
from linreg.inputs.arrays import EPSILON
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock, sum_pairwise
from linreg.inputs.sources import RowSource
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary, summarize_rows
from linreg.statistics.distributions import compute_chi2_survival, compute_f_survival
from linreg.statistics.leverage import iter_whitened_blocks
from linreg.statistics.ols_fit import OLSFit

_MAX_WHITE_COLUMNS = 50  # a documented limit: their squares and products make 1,325 regressors


@dataclass(frozen=True, repr=False)
class HeteroscedasticityTest(TableDisplayMixin, ForeignAttributeHints):
    """A regression of the weighted squared residuals, which fits nothing if they have one variance.

    Attributes:
        name: "Breusch–Pagan" or "White".
        statistic: The Lagrange multiplier statistic: the number of rows times that regression's R².
        degrees_of_freedom: The number of its independent regressors, without the intercept.
        p_value: The χ² probability of a statistic at least this large if the variance is constant.
        f: That regression's F statistic.
        f_p_value: Its p-value.
    """

    name: str
    statistic: float
    degrees_of_freedom: int
    p_value: float
    f: float
    f_p_value: float

    def table(self) -> Table:
        """Return the test as a one-row table."""
        row = (self.name, self.statistic, self.degrees_of_freedom, format_p_value(self.p_value))
        return Table(["test of constant variance", "χ²", "df", "p"], [row])


@np.errstate(all="ignore")
def compute_variance_test(
    ols: OLSFit, source: RowSource | None, with_products: bool
) -> HeteroscedasticityTest:
    """Regress the squared residuals on X, and on its squares and products if `with_products`."""
    name = "White" if with_products else "Breusch–Pagan"
    if source is None:
        raise InputError(f"Pickled diagnostics have no rows. Run the {name} test before pickling.")
    column_count = len(ols.problem.independent_columns)
    if with_products and column_count > _MAX_WHITE_COLUMNS:
        raise InputError(
            f"White's test is limited to {_MAX_WHITE_COLUMNS} columns, and X has {column_count:,}. "
            "Use breusch_pagan."
        )
    if not (ols.rmse and column_count):
        raise InputError(f"The {name} test requires a feature, and residuals that are not all 0.")
    summary = source.map_reduce(lambda rows: _summarize_regressors(ols, rows, with_products))
    ols.check_same_rows(summary.count, summary.count * summary.mean[-1])
    auxiliary = StandardizedProblem(summary, Objective())
    df, df_residual = len(auxiliary.z), summary.count - auxiliary.parameter_count
    if df < 1 or df_residual < 1:
        raise InputError(
            f"The {name} test has {df:,} regressors for {summary.count:,} rows, which leaves no "
            "degrees of freedom. Add rows, or use fewer columns."
        )
    # Squared residuals that differ only by rounding have no variance to explain.
    rounding = ols.estimate_residual_error() * ols.rmse / ols.problem.y_scale / summary.count
    r2 = auxiliary.z @ auxiliary.z if summary.spread[-1] > rounding else np.float64(0)
    statistic, f = float(summary.count * r2), float(r2 / df / max(1 - r2, 0) * df_residual)
    p_value = compute_chi2_survival(statistic, df)
    f_p_value = compute_f_survival(f, df, df_residual)
    return HeteroscedasticityTest(name, statistic, df, p_value, f, f_p_value)


@np.errstate(all="ignore")
def _summarize_regressors(ols: OLSFit, rows: RowBlock, with_products: bool) -> Summary:
    """Summarize the auxiliary regression. Whitened columns span the same space, more accurately."""
    problem = ols.problem
    input_errors = problem.summary.precision[:-1] * problem.summary.rms_to_std_ratios + EPSILON
    # A product has the errors of two columns. The other factor of 2 is a safety margin.
    precision = 4 * float((input_errors @ abs(problem.R_inverse)).max())
    column_count = len(problem.independent_columns)
    width = column_count * (column_count + 3) // 2 + 1 if with_products else column_count + 1

    def summarize_block(block: RowBlock) -> Summary:
        Z = np.vstack([Z for _, Z in iter_whitened_blocks(problem, block)])
        # Adding 1 keeps each product's RMS near 1, which makes `precision` an absolute error.
        X = Z[:, problem.has_intercept :] + 1
        if with_products:
            X = np.hstack([X, *(X[:, [j]] * X[:, j:] for j in range(column_count))])
        squares = ols.compute_scaled_residuals(block) ** 2
        return summarize_rows(RowBlock(X, squares, None, None, [precision] * width))

    block_size = max(8 * BLOCK_CELLS // width, 4 * width)  # amortizes the merges
    return sum_pairwise(map(summarize_block, rows.iter_blocks(block_size)))
