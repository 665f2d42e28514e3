"""The Wald F test of linear restrictions Lθ = c on the coefficients θ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import InputError, InputTypeError
from linreg.foreign_names import ForeignAttributeHints
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import EPSILON, Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import StandardizedProblem
from linreg.statistics.covariance import SINGULAR_COVARIANCE_MESSAGE, CovarianceEstimator
from linreg.statistics.distributions import compute_f_survival
from linreg.statistics.inference import format_error_name, format_f_test, get_coefficient_names
from linreg.statistics.leverage import find_non_estimable_rows
from linreg.statistics.ols_fit import OLSFit
from linreg.statistics.restrictions import drop_redundant, parse_restrictions


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(TableDisplayMixin, ForeignAttributeHints):
    """The F test that linear restrictions on the coefficients all hold.

    Attributes:
        f: The Wald statistic, divided by the number of restrictions. For one, it is t².
        p_value: The probability of an F at least this large if the restrictions hold.
        degrees_of_freedom: The number of restrictions, and the residual df or clusters minus 1.
        restrictions: The equations that were tested, without any that the others imply.
        estimates: The estimate of each one's left side minus its right side.
        standard_errors: Their standard errors.
        errors: The kind of standard error.
    """

    f: float
    p_value: float
    degrees_of_freedom: tuple[int, int]
    restrictions: list[str]
    estimates: Vector
    standard_errors: Vector
    errors: str

    def table(self) -> Table:
        """Return a table with one row per restriction, and the joint test below."""
        header = ["restriction", "left − right", format_error_name(self.errors)]
        rows = list(zip(self.restrictions, self.estimates, self.standard_errors, strict=True))
        note = format_f_test(self.f, self.degrees_of_freedom, self.p_value)
        return Table(header, rows, notes=[note])


@np.errstate(all="ignore")
def compute_wald_test(
    fit: FitResult,
    solver_name: str,
    hypothesis: str | Sequence[str],
    estimator: CovarianceEstimator,
    spec: DesignSpec | None = None,
) -> HypothesisTest:
    """Test `hypothesis`, one string or a list of them, with the covariance from `estimator`."""
    ols = OLSFit(fit, solver_name)
    problem, names = ols.problem, get_coefficient_names(fit.summary)[ols.reported]
    texts: Any = hypothesis if isinstance(hypothesis, list | tuple) else [hypothesis]
    if not all(isinstance(text, str) for text in texts):
        raise InputTypeError("hypothesis must be text, such as 'a = 0, b = 2 * c'.")
    terms = {
        label: [names[problem.has_intercept + column] for column in columns]
        for label, columns in (spec.term_columns.items() if spec else ())
    }
    parsed = [x for text in texts for x in parse_restrictions(text, names, terms)]
    restrictions = drop_redundant(parsed)
    forms = np.array([restriction.form for restriction in restrictions], dtype=float)
    L = np.zeros((len(forms), problem.feature_count + 1))
    L[:, ols.reported] = forms[:, :-1]
    if problem.dependent_columns and (mask := _find_non_estimable(problem, L)).any():
        row, column = np.argwhere(mask)[0]
        raise InputError(
            f"{restrictions[row].text!r} is not estimable, because column "
            f"{names[column + problem.has_intercept]!r} is constant or collinear with others. "
            "Remove that column from the model."
        )
    estimates = L @ ols.coefficients + forms[:, -1]
    standardized = L[:, np.append(0, problem.independent_columns + 1)] * problem.coefficient_scales
    combinations = standardized @ problem.covariance_factor[:, ols.reported]  # of whitened θ
    covariance = estimator.estimate(ols)
    basis, R = np.linalg.qr(combinations.T)
    f = covariance.compute_f(basis, np.linalg.solve(R.T, estimates))
    if math.isnan(f):
        cause = SINGULAR_COVARIANCE_MESSAGE if ols.rmse else "The residual variance is 0."
        advice = "Test fewer or other restrictions" if ols.rmse else "Read the coefficients"
        raise InputError(f"The test is undefined. {cause} {advice}.")
    df = len(restrictions), covariance.df
    texts = [restriction.text for restriction in restrictions]
    errors = covariance.compute_standard_errors(combinations)
    return HypothesisTest(
        f, compute_f_survival(f, *df), df, texts, estimates, errors, estimator.kind
    )


def _find_non_estimable(problem: StandardizedProblem, L: Matrix) -> Matrix:
    """Return a mask of the dependent columns that make each row of `L` not estimable.

    A row is estimable if the prediction is, one standard deviation from the mean in its direction.
    """
    summary = problem.full_summary if problem.has_intercept else problem.full_summary.uncentered
    mean, spread = summary.mean[:-1], summary.spread[:-1]
    directions = L[:, 1:] - L[:, :1] * mean
    lengths = abs(directions / np.where(spread, spread, 1 + abs(mean))).max(axis=1, keepdims=True)
    X = mean + directions / np.where(lengths, lengths, 1)
    rows = RowBlock(X, np.empty(0), None, None, [EPSILON] * L.shape[1])
    return find_non_estimable_rows(problem, rows)
